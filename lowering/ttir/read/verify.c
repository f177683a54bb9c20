/* Checks a function's types, and its tt ops against their rules. MLIR has checked the rest. */
#include "lowering/ttir/read/read.h"
#include "lowering/ttir/read/rules.h"

#include <string.h>

static const char *const other_ops[] = {
    "func.return", "ub.poison", "cf.br",         "cf.cond_br", "cf.switch",        "scf.for",
    "scf.if",      "scf.while", "scf.condition", "scf.yield",  "scf.index_switch", NULL,
};

static bool is_number(MlirType type)
{
    if (mlirTypeIsAShaped(type) || (mlirTypeIsAInteger(type) && !mlirIntegerTypeIsSignless(type)))
        return false;
    return type_from_mlir(type) != TYPE_NONE;
}

static bool verify_type(struct compilation *compilation, MlirLocation where, MlirType type)
{
    MlirType tile = block_pointer_of(type).tile.ptr ? block_pointer_of(type).tile : type;
    MlirType element = element_of(tile);
    if (!is_number(element) && pointee_of(element) == TYPE_NONE && !mlirTypeIsAIndex(type))
        return fail(compilation, where, "%s is not a type of TTIR; docs/ops.md lists them",
                    type_text(compilation, type));
    if (!mlirTypeIsARankedTensor(tile))
        return true;
    if (mlirRankedTensorTypeGetEncoding(tile).ptr)
        return fail(compilation, where,
                    "%s has a layout, as in TritonGPU IR (ttg); compile the .ttir file instead",
                    type_text(compilation, type));
    if (mlirShapedTypeGetRank(tile) > MAX_RANK)
        return fail(compilation, where, "a tensor has more dimensions than the limit of %d",
                    MAX_RANK);
    struct tensor_shape shape = shape_of(tile);
    bool is_sized = shape.rank > 0;
    for (int i = 0; i < shape.rank; i++)
        is_sized = is_sized && shape.at[i] > 0;
    if (!is_sized)
        return fail(compilation, where, "%s needs constant dimensions of 1 or more",
                    type_text(compilation, type));
    return shape_size(shape) <= MAX_TILE_ELEMENTS ||
           fail(compilation, where, "%s has more elements than the limit of %d",
                type_text(compilation, type), MAX_TILE_ELEMENTS);
}

/* Every operand is some op's result or some block's argument. */
static bool verify_definitions(struct compilation *compilation, MlirOperation op)
{
    MlirLocation where = mlirOperationGetLocation(op);
    for (int i = 0; i < result_count(op); i++)
        if (!verify_type(compilation, where, result_type(op, i)))
            return false;
    for (int region = 0; region < mlirOperationGetNumRegions(op); region++) {
        int blocks = 0;
        for (MlirBlock block = ir_body(op, region); block.ptr;
             block = mlirBlockGetNextInRegion(block)) {
            if (++blocks > MAX_BLOCKS)
                return fail(compilation, where, "a region has more blocks than the limit of %d",
                            MAX_BLOCKS);
            for (int i = 0; i < mlirBlockGetNumArguments(block); i++)
                if (!verify_type(compilation, where,
                                 mlirValueGetType(mlirBlockGetArgument(block, i))))
                    return false;
        }
    }
    return true;
}

static bool fits_letter(MlirType type, char letter)
{
    struct block_pointer_type block = block_pointer_of(type);
    if (block.tile.ptr)
        return strchr(block.is_descriptor ? "Dx" : "Bmx", letter);
    if (mlirTypeIsAIndex(type))
        return letter == 'x';
    if (strchr(mlirTypeIsARankedTensor(type) ? "BDsPwl" : "BDtnI", letter))
        return false;
    if (pointee_of(type) != TYPE_NONE)
        return strchr("apPsmtx", letter);
    enum type element = type_from_mlir(type);
    const char *exact = element == TYPE_I1    ? "b"
                        : element == TYPE_I32 ? "w"
                        : element == TYPE_I64 ? "lq"
                                              : "";
    return strchr("astnx", letter) || strchr(type_is_float(element) ? "f" : "iI", letter) ||
           strchr(exact, letter);
}

static const char *describe_letter(char letter)
{
    static const char *const descriptions[128] = {
        ['a'] = "a scalar or a tensor",
        ['p'] = "pointers",
        ['i'] = "integers",
        ['f'] = "floats",
        ['b'] = "i1",
        ['q'] = "i64",
        ['s'] = "a scalar",
        ['P'] = "a scalar pointer",
        ['w'] = "a scalar i32",
        ['l'] = "a scalar i64",
        ['t'] = "a tensor",
        ['n'] = "a tensor of numbers",
        ['I'] = "a tensor of integers",
        ['B'] = "a block pointer",
        ['D'] = "a descriptor from tl.make_tensor_descriptor",
        ['m'] = "pointers or a block pointer",
    };
    return descriptions[(int)letter];
}

static bool verify_letters(struct compilation *compilation, MlirOperation op, const char *noun,
                           const char *letters, struct values values)
{
    MlirLocation where = mlirOperationGetLocation(op);
    bool may_end = false;
    for (int i = 0;; i++) {
        may_end |= *letters == '?';
        letters += *letters == '?';
        bool is_end = *letters == '>' || *letters == '\0';
        if (i == values.count)
            return is_end || may_end || letters[1] == '*' ||
                   fail(compilation, where, "'%s' has too few %ss", op_name(op), noun);
        if (is_end)
            return fail(compilation, where, "'%s' has too many %ss", op_name(op), noun);
        MlirType type = mlirValueGetType(values.at[i]);
        if (!fits_letter(type, *letters))
            return fail(compilation, where, "%s %d of '%s' must be %s, not %s", noun, i + 1,
                        op_name(op), describe_letter(*letters), type_text(compilation, type));
        letters += letters[1] != '*';
    }
}

static const char *check_agreement(MlirOperation op, unsigned agreement)
{
    int operands = operand_count(op);
    for (int i = 1; agreement && operands > 0 && i < operands + result_count(op); i++) {
        MlirType first = operand_type(op, 0);
        MlirType type = i < operands ? operand_type(op, i) : result_type(op, i - operands);
        if ((agreement & SAME_SHAPE) && !shape_equal(shape_of(first), shape_of(type)))
            return "needs operands and results of one shape";
        if ((agreement & SAME_ELEMENT) && !mlirTypeEqual(element_of(first), element_of(type)))
            return "needs operands and results of one element type";
    }
    return NULL;
}

static bool verify_attribute(struct compilation *compilation, MlirOperation op,
                             const struct attribute_rule *rule)
{
    static const struct {
        bool (*test)(MlirAttribute);
        const char *description;
    } kinds[] = {
        [NUMBER] = {mlirAttributeIsAInteger, "an integer"},
        [FLAG] = {mlirAttributeIsABool, "true or false"},
        [TEXT] = {mlirAttributeIsAString, "a string"},
        [SYMBOL] = {mlirAttributeIsAFlatSymbolRef, "a function's name"},
        [NUMBERS] = {mlirAttributeIsADenseI32Array, "an array of i32"},
    };
    MlirLocation where = mlirOperationGetLocation(op);
    MlirAttribute attribute = ir_attribute(op, rule->name);
    if (mlirAttributeIsNull(attribute))
        return rule->is_optional ||
               fail(compilation, where, "'%s' lacks its '%s'", op_name(op), rule->name);
    if (!kinds[rule->kind].test(attribute))
        return fail(compilation, where, "the '%s' of '%s' must be %s", rule->name, op_name(op),
                    kinds[rule->kind].description);
    int64_t value = ir_int(op, rule->name, 0);
    return rule->kind != NUMBER || (rule->min <= value && value <= rule->max) ||
           fail(compilation, where, "the '%s' of '%s' is out of range", rule->name, op_name(op));
}

static const char *check_regions(MlirOperation op, const struct op_rule *rule)
{
    if (mlirOperationGetNumSuccessors(op) > 0)
        return "cannot branch";
    if (!rule->terminator)
        return mlirOperationGetNumRegions(op) == 0 ? NULL : "takes no region";
    if (mlirOperationGetNumRegions(op) != 1 || !ir_body(op, 0).ptr)
        return "needs one region";
    bool returns = false;
    for (MlirBlock block = ir_body(op, 0); block.ptr; block = mlirBlockGetNextInRegion(block)) {
        MlirOperation last = last_op(block);
        returns |= ir_is(last, rule->terminator);
        if (!ir_is(last, rule->terminator) && !(last.ptr && mlirOperationGetNumSuccessors(last)))
            return "needs a region that ends in its own return op";
    }
    return returns ? NULL : "needs a region that ends in its own return op";
}

static bool verify_triton_op(struct compilation *compilation, MlirOperation op,
                             const struct op_rule *rule)
{
    MlirLocation where = mlirOperationGetLocation(op);
    if (rule->refusal)
        return fail(compilation, where, "'%s' %s", rule->name, rule->refusal);
    struct values operands = operands_of(compilation, op);
    struct values results = results_of(compilation, op);
    if (!verify_letters(compilation, op, "operand", rule->signature, operands) ||
        !verify_letters(compilation, op, "result", strchr(rule->signature, '>') + 1, results))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(rule->attributes) && rule->attributes[i].name; i++)
        if (!verify_attribute(compilation, op, &rule->attributes[i]))
            return false;
    const char *fault = check_regions(op, rule);
    fault = fault ? fault : check_agreement(op, rule->agreement);
    fault = fault || !rule->check ? fault : rule->check(op);
    if (!fault)
        return true;
    MlirType type = mlirFunctionTypeGet(compilation->context, operands.count,
                                        types_of(compilation, operands).at, results.count,
                                        types_of(compilation, results).at);
    return fail(compilation, where, "'%s' %s; here it is %s", rule->name, fault,
                type_text(compilation, type));
}

static bool verify_op(struct compilation *compilation, MlirOperation op)
{
    const char *name = op_name(op);
    const struct op_rule *rule = find_op_rule(name);
    if (rule)
        return verify_triton_op(compilation, op, rule);
    bool is_arithmetic = g_str_has_prefix(name, "arith.") || g_str_has_prefix(name, "math.");
    bool is_registered = !mlirTypeIDIsNull(mlirOperationGetTypeID(op));
    if (!(is_arithmetic && is_registered) && !g_strv_contains(other_ops, name))
        return fail(compilation, mlirOperationGetLocation(op),
                    "unknown op '%s'; docs/ops.md lists the ops of TTIR", name);
    MlirAttribute value = ir_attribute(op, "value");
    if (ir_is(op, "arith.constant") && mlirTypeIsAShaped(result_type(op, 0)) &&
        !mlirAttributeIsADenseElements(value))
        return fail(compilation, mlirOperationGetLocation(op), "a constant must be written dense");
    return true;
}

/* MLIR lets the ops in an unregistered op's only block stand in any order. */
static bool verify_order(struct compilation *compilation, MlirOperation function)
{
    g_autoptr(GHashTable) finished = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) ops = ops_within(function, MlirWalkPostOrder);
    for (guint i = 0; i < ops->len; i++) {
        MlirOperation op = op_at(ops, i);
        for (int j = 0; j < operand_count(op); j++) {
            MlirOperation definition = ir_definition(ir_operand(op, j));
            if (!definition.ptr || g_hash_table_contains(finished, definition.ptr))
                continue;
            MlirRegion region = mlirBlockGetParentRegion(mlirOperationGetBlock(definition));
            if (!mlirBlockGetNextInRegion(mlirRegionGetFirstBlock(region)).ptr)
                return fail(compilation, mlirOperationGetLocation(op),
                            "operand %d of '%s' is used before it is defined", j + 1, op_name(op));
        }
        g_hash_table_add(finished, op.ptr);
    }
    return true;
}

static void keep_known_attributes(struct compilation *compilation, MlirOperation op,
                                  const struct op_rule *rule)
{
    struct builder builder = ir_before(op);
    struct attribute kept[G_N_ELEMENTS(rule->attributes)];
    int count = 0;
    for (; count < (int)G_N_ELEMENTS(kept) && rule->attributes[count].name; count++) {
        const struct attribute_rule *known = &rule->attributes[count];
        int64_t number = ir_int(op, known->name, known->absent);
        kept[count].name = known->name;
        kept[count].value = known->kind == NUMBER ? ir_int_attribute(&builder, TYPE_I32, number)
                            : known->kind == FLAG ? mlirBoolAttrGet(builder.context, (int)number)
                                                  : ir_attribute(op, known->name);
    }
    struct op_parts parts = {.operands = operands_of(compilation, op),
                             .results = types_of(compilation, results_of(compilation, op)),
                             .attributes = {count, kept}};
    ir_replace(op, results_of(compilation, remake_op(op, parts)));
}

bool verify_function(struct compilation *compilation, MlirOperation function)
{
    g_autoptr(GPtrArray) ops = ops_within(function, MlirWalkPreOrder);
    for (guint i = 0; i < ops->len; i++)
        if (!verify_definitions(compilation, op_at(ops, i)))
            return false;
    for (guint i = 1; i < ops->len; i++)
        if (!verify_op(compilation, op_at(ops, i)))
            return false;
    if (!verify_order(compilation, function))
        return false;
    for (guint i = 1; i < ops->len; i++) {
        const struct op_rule *rule = find_op_rule(op_name(op_at(ops, i)));
        if (rule)
            keep_known_attributes(compilation, op_at(ops, i), rule);
    }
    return true;
}
