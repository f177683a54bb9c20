/* The pass `butterflies`: turns reductions over pairs into exchanges of lanes.
 *
 * Triton has no shuffle, so tl.sort, tl.topk, tl.flip and Inductor's sort reshape a tensor until
 * one dimension is a bit of the index, and reduce over that. Axes of length 2 would leave vectors
 * empty. So the reshape that ends such a sequence is moved up through it, and each reduction
 * becomes a gather in the final shape. For a row of 8:
 *
 *     h = reshape x to 2x2x2
 *     s = broadcast (reduce h along 1)        =>       y = x + gather(x, iota ^ 2)
 *     y = reshape s to 8
 *
 * Reshapes are row-major, so a value has one meaning in every shape of its size. */
#include "lowering/ttir/canonicalize/build.h"
#include "lowering/ttir/canonicalize/canonicalize.h"

enum { DEEPEST_NETWORK = 4000, DEEPEST_PARTNER = 4 };

/* The rows are the result's, and a value that is larger has longer rows. */
struct network {
    struct compilation *compilation;
    struct builder b;
    struct tensor_shape shape;
    GHashTable *moved; /* a value -> its form in those rows */
    int depth;
    bool has_pairs;
};

static struct tensor_shape rows_for(const struct network *n, MlirValue value)
{
    struct tensor_shape shape = n->shape;
    int64_t rows = shape_size(shape) / shape.at[shape.rank - 1];
    shape.at[shape.rank - 1] = shape_size(value_shape(value)) / rows;
    return shape;
}

static bool is_lanewise(MlirOperation op)
{
    if (!op.ptr || !g_str_has_prefix(op_name(op), "arith.") || !operand_count(op))
        return false;
    for (int i = 0; i < operand_count(op); i++)
        if (!value_shape(ir_operand(op, i)).rank)
            return false;
    return result_count(op) == 1;
}

static MlirValue copy_with(const struct builder *b, MlirOperation op, struct values operands)
{
    MlirOperation copy = mlirOperationClone(op);
    mlirOperationSetOperands(copy, operands.count, operands.at);
    mlirValueSetType(ir_result(copy, 0), retyped(operands.at[0], element_type(ir_result(op, 0))));
    mlirBlockInsertOwnedOperationBefore(b->block, b->before, copy);
    return ir_result(copy, 0);
}

/* Pairs */

/* The one op of a combiner that takes its two arguments in either order; or null. */
static MlirOperation commutative_combiner(MlirOperation reduction)
{
    MlirBlock body = ir_body(reduction, 0);
    MlirOperation op = mlirBlockGetFirstOperation(body), end = last_op(body);
    bool is_plain = IS_ANY(op, "arith.addi", "arith.xori", "arith.ori", "arith.andi", "arith.minsi",
                           "arith.maxsi", "arith.minui", "arith.maxui", "arith.minnumf",
                           "arith.maxnumf", "arith.minimumf", "arith.maximumf") &&
                    mlirOperationEqual(mlirOperationGetNextInBlock(op), end) &&
                    mlirValueEqual(ir_operand(end, 0), ir_result(op, 0)) &&
                    !mlirValueEqual(ir_operand(op, 0), ir_operand(op, 1));
    for (int i = 0; i < 2 && is_plain; i++)
        is_plain = mlirValueIsABlockArgument(ir_operand(op, i)) &&
                   mlirBlockEqual(mlirBlockArgumentGetOwner(ir_operand(op, i)), body);
    return is_plain ? op : (MlirOperation){NULL};
}

/* How far apart the elements are that `op` reduces in pairs within a row; or 0. */
static int64_t pair_distance(const struct network *n, MlirOperation op)
{
    if (!ir_is(op, "tt.reduce") || operand_count(op) != 1 || !commutative_combiner(op).ptr)
        return 0;
    struct tensor_shape shape = value_shape(ir_operand(op, 0)),
                        rows = rows_for(n, ir_operand(op, 0));
    int axis = (int)ir_int(op, "axis", 0);
    int64_t distance = 1;
    for (int i = axis + 1; i < shape.rank; i++)
        distance *= shape.at[i];
    bool fits =
        shape_size(rows) == shape_size(shape) && rows.at[rows.rank - 1] % (2 * distance) == 0;
    return shape.at[axis] == 2 && fits && !(distance & (distance - 1)) ? distance : 0;
}

static MlirValue gather(const struct builder *b, MlirValue x, MlirValue indices)
{
    MlirAttribute axis = ir_int_attribute(b, TYPE_I32, value_shape(x).rank - 1);
    return ir_result(IR_OP(b, "tt.gather", .operands = VALUES(x, indices),
                           .results = TYPES(retyped(indices, element_type(x))),
                           .attributes = ATTRIBUTES({"axis", axis})),
                     0);
}

static MlirValue positions(const struct builder *b, struct tensor_shape shape)
{
    return tt_spread(b, tt_range(b, shape.at[shape.rank - 1]), shape.rank - 1, shape);
}

static bool is_made_of_ranges(MlirValue value, int depth)
{
    MlirOperation op = ir_definition(value);
    if (IS_ANY(op, "tt.make_range", "tt.splat", "arith.constant"))
        return true;
    bool is_pure = is_lanewise(op) || IS_ANY(op, "tt.broadcast", "tt.expand_dims", "tt.reshape");
    for (int i = 0; is_pure && i < operand_count(op); i++)
        is_pure = depth > 0 && is_made_of_ranges(ir_operand(op, i), depth - 1);
    return is_pure;
}

/* Gathers ahead of casts and masks, so that the two halves of a pair share one exchange. */
static MlirValue partner(const struct builder *b, MlirValue x, MlirValue indices, int depth)
{
    MlirOperation op = ir_definition(x);
    bool is_cast = IS_ANY(op, "arith.bitcast", "arith.extsi", "arith.extui");
    bool is_masked = ir_is(op, "arith.muli") && is_made_of_ranges(ir_operand(op, 1), 12);
    if (depth == 0 || !(is_cast || is_masked))
        return gather(b, x, indices);
    MlirValue source = partner(b, ir_operand(op, 0), indices, depth - 1);
    return copy_with(
        b, op, is_cast ? VALUES(source) : VALUES(source, gather(b, ir_operand(op, 1), indices)));
}

/* Moving the reshape */

static MlirValue in_rows(struct network *n, MlirValue value);

/* The reduction whose result a broadcast gives back to both elements of each pair; or null. A
 * truncation may come between the two. */
static MlirOperation spread_reduction(MlirValue broadcast)
{
    MlirOperation expand = defined_by(ir_operand(ir_definition(broadcast), 0), "tt.expand_dims");
    MlirOperation op = expand.ptr ? ir_definition(ir_operand(expand, 0)) : expand;
    if (ir_is(op, "arith.trunci"))
        op = ir_definition(ir_operand(op, 0));
    bool is_undone = ir_is(op, "tt.reduce") && ir_int(op, "axis", 0) == ir_int(expand, "axis", 0) &&
                     shape_equal(value_shape(ir_operand(op, 0)), value_shape(broadcast));
    return is_undone ? op : (MlirOperation){NULL};
}

static MlirValue exchange(struct network *n, MlirOperation reduction, enum type type)
{
    MlirValue x = in_rows(n, ir_operand(reduction, 0));
    const struct builder *b = &n->b;
    MlirValue indices = ir_binary_with(b, "arith.xori", positions(b, value_shape(x)),
                                       (uint64_t)pair_distance(n, reduction));
    MlirValue other = partner(b, x, indices, DEEPEST_PARTNER);
    n->has_pairs = true;
    return ir_cast(b, "arith.trunci",
                   copy_with(b, commutative_combiner(reduction), VALUES(x, other)), type);
}

/* A reduction that halves the rows, as in tl.topk. */
static MlirValue halve(struct network *n, MlirOperation reduction)
{
    MlirValue x = in_rows(n, ir_operand(reduction, 0));
    const struct builder *b = &n->b;
    uint64_t distance = (uint64_t)pair_distance(n, reduction);
    MlirValue at = positions(b, rows_for(n, ir_result(reduction, 0)));
    MlirValue pairs = ir_binary_with(b, "arith.divui", at, distance);
    at = ir_binary(b, "arith.addi", at, ir_binary_with(b, "arith.muli", pairs, distance));
    MlirValue left = gather(b, x, at);
    MlirValue right = gather(b, x, ir_binary_with(b, "arith.addi", at, distance));
    return copy_with(b, commutative_combiner(reduction), VALUES(left, right));
}

static MlirValue move(struct network *n, MlirValue value)
{
    MlirOperation op = ir_definition(value);
    struct tensor_shape rows = rows_for(n, value);
    if (shape_equal(rows, value_shape(value)))
        return value;
    if (n->depth > DEEPEST_NETWORK)
        return tt_reshape(&n->b, value, rows);
    if (IS_ANY(op, "tt.reshape", "tt.expand_dims"))
        return in_rows(n, ir_operand(op, 0));
    if (ir_is(op, "tt.broadcast") && pair_distance(n, spread_reduction(value)))
        return exchange(n, spread_reduction(value), element_type(value));
    if (pair_distance(n, op))
        return halve(n, op);
    if (!is_lanewise(op))
        return tt_reshape(&n->b, value, rows);
    MlirValue *operands = NEW(n->compilation, MlirValue, operand_count(op));
    for (int i = 0; i < operand_count(op); i++)
        operands[i] = in_rows(n, ir_operand(op, i));
    return copy_with(&n->b, op, (struct values){operand_count(op), operands});
}

static MlirValue in_rows(struct network *n, MlirValue value)
{
    MlirValue moved = {g_hash_table_lookup(n->moved, value.ptr)};
    if (moved.ptr)
        return moved;
    n->depth++;
    moved = move(n, value);
    n->depth--;
    g_hash_table_insert(n->moved, (void *)value.ptr, (void *)moved.ptr);
    return moved;
}

static bool reduces_pairs(const GPtrArray *ops)
{
    for (guint i = 0; i < ops->len; i++) {
        MlirOperation op = op_at(ops, i);
        if (ir_is(op, "tt.reduce") && value_shape(ir_operand(op, 0)).at[ir_int(op, "axis", 0)] == 2)
            return true;
    }
    return false;
}

/* What a reshape without a network leaves is dead code. */
bool form_butterflies(struct compilation *compilation)
{
    g_autoptr(GPtrArray) ops = ops_within(kernel_of(compilation), MlirWalkPreOrder);
    if (!reduces_pairs(ops))
        return true;
    bool is_reported = false;
    for (guint i = 0; i < ops->len; i++) {
        MlirOperation op = op_at(ops, i);
        if (!ir_is(op, "tt.reshape") || holds_pointers(ir_result(op, 0)) ||
            value_shape(ir_result(op, 0)).rank >= value_shape(ir_operand(op, 0)).rank ||
            !value_shape(ir_result(op, 0)).rank)
            continue;
        g_autoptr(GHashTable) moved = g_hash_table_new(NULL, NULL);
        struct network n = {compilation, ir_before(op), value_shape(ir_result(op, 0)),
                            .moved = moved};
        MlirValue result = in_rows(&n, ir_operand(op, 0));
        if (!n.has_pairs)
            continue;
        if (!is_reported)
            report(compilation, n.b.location, "reductions of pairs: become exchanges of lanes");
        is_reported = true;
        mlirValueReplaceAllUsesOfWith(ir_result(op, 0), result);
    }
    return true;
}
