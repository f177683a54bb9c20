/* Finds which dimensions can share an axis, by union-find. */
#include "lowering/ttir/import/importer.h"

/* A free value is built by recursion, which this bounds. */
enum { DEEPEST_FREE = 200 };

#define EVERY_DIMENSION UINT32_MAX

struct rival {
    struct dimension *dimension;
    struct rival *next;
};

struct dimension {
    struct dimension *parent;
    struct rival *rivals; /* dimensions of the same tensor, which need axes of their own */
    int rival_count;
    struct axis *axis;
};

struct namer {
    struct importer *importer;
    GPtrArray *wishes; /* pairs that may as well share an axis, once all that must do */
};

static struct dimension *root(struct dimension *dimension)
{
    while (dimension->parent)
        dimension = dimension->parent;
    return dimension;
}

static void unite(struct dimension *a, struct dimension *b)
{
    a = root(a);
    b = root(b);
    struct dimension *small = a->rival_count <= b->rival_count ? a : b, *large = small == a ? b : a;
    struct rival **end = &small->rivals;
    for (; *end; end = &(*end)->next)
        if (root((*end)->dimension) == large)
            return;
    if (small == large)
        return;
    *end = large->rivals;
    large->rivals = small->rivals;
    large->rival_count += small->rival_count;
    small->parent = large;
}

struct shadow *shadow_of(struct importer *importer, MlirValue value)
{
    return g_hash_table_lookup(importer->shadows, value.ptr);
}

struct shadow *statement_shadow(struct importer *importer, MlirOperation op)
{
    return g_hash_table_lookup(importer->shadows, op.ptr);
}

static struct shadow *cast_shadow(struct namer *n, const void *key, struct shape shape)
{
    struct shadow *shadow = g_new0(struct shadow, 1);
    shadow->shape = shape;
    shadow->dimensions = NEW(n->importer->compilation, struct dimension *, shape.rank + 1);
    g_hash_table_insert(n->importer->shadows, (void *)key, shadow);
    return shadow;
}

static void add_rival(struct namer *n, struct dimension *to, struct dimension *other)
{
    struct rival *rival = NEW(n->importer->compilation, struct rival, 1);
    *rival = (struct rival){other, to->rivals};
    to->rivals = rival;
    to->rival_count++;
}

/* With new dimensions where `varying` has a bit. */
static struct shadow *new_shadow(struct namer *n, const void *key, struct shape shape,
                                 uint32_t varying)
{
    struct shadow *shadow = cast_shadow(n, key, shape);
    struct dimension **all = shadow->dimensions;
    for (int i = 0; i < shape.rank; i++) {
        if (shape.at[i] == 1 || !(varying >> i & 1))
            continue;
        all[i] = NEW(n->importer->compilation, struct dimension, 1);
        all[i]->rival_count = 1;
        for (int j = 0; j < i; j++)
            if (all[j] && shape.at[j] == shape.at[i]) {
                add_rival(n, all[i], all[j]);
                add_rival(n, all[j], all[i]);
            }
    }
    return shadow;
}

static struct shape value_shape(MlirValue value)
{
    return shape_of(mlirValueGetType(value));
}

static struct shadow *operand_shadow(struct namer *n, MlirOperation op, int index)
{
    return shadow_of(n->importer, ir_operand(op, index));
}

static uint32_t varying_in(const struct shadow *shadow)
{
    uint32_t bits = 0;
    for (int i = 0; i < shadow->shape.rank; i++)
        bits |= (uint32_t)(shadow->dimensions[i] != NULL) << i;
    return bits;
}

static uint32_t varying_in_operands(struct namer *n, MlirOperation op)
{
    uint32_t bits = 0;
    for (int i = 0; i < operand_count(op); i++)
        bits |= varying_in(operand_shadow(n, op, i));
    return bits;
}

static void meet(struct namer *n, const struct shadow *user, int index, const struct shadow *used,
                 int used_index)
{
    struct dimension *a = user->dimensions[index], *b = used->dimensions[used_index];
    if (!a || !b || user->shape.at[index] != used->shape.at[used_index])
        return;
    if (!used->is_free) {
        unite(a, b);
    } else if (used->is_placed) {
        g_ptr_array_add(n->wishes, a);
        g_ptr_array_add(n->wishes, b);
    }
}

static void meet_all(struct namer *n, const struct shadow *user, const struct shadow *used)
{
    for (int i = 0; i < MIN(user->shape.rank, used->shape.rank); i++)
        meet(n, user, i, used, i);
}

static void meet_operands(struct namer *n, const struct shadow *user, MlirOperation op)
{
    for (int i = 0; i < operand_count(op); i++)
        meet_all(n, user, operand_shadow(n, op, i));
}

static void inherit_freedom(struct namer *n, struct shadow *shadow, MlirOperation op)
{
    shadow->is_free = shadow->shape.rank > 0;
    for (int i = 0; i < operand_count(op); i++) {
        const struct shadow *input = operand_shadow(n, op, i);
        bool is_scalar = input->shape.rank == 0;
        shadow->is_free &= is_scalar || input->is_free;
        shadow->is_placed |=
            input->is_placed ||
            (is_scalar && !ir_is(ir_definition(ir_operand(op, i)), "arith.constant"));
        shadow->depth = MAX(shadow->depth, is_scalar ? 0 : input->depth + 1);
    }
    shadow->is_free &= shadow->depth < DEEPEST_FREE;
}

bool is_view(MlirOperation op)
{
    static const char *const names[] = {
        "tt.splat", "tt.broadcast", "tt.expand_dims", "tt.trans", "tt.reshape", "tt.split", NULL};
    return g_strv_contains(names, op_name(op));
}

int64_t elements_after(struct shape shape, int index)
{
    int64_t product = 1;
    for (int i = index + 1; i < shape.rank; i++)
        product *= shape.at[i];
    return product;
}

/* The operand's dimension that is a view's dimension `index`, or -1. */
static int viewed_dimension(MlirOperation op, struct shape from, struct shape to, int index)
{
    if (ir_is(op, "tt.trans"))
        return mlirDenseI32ArrayGetElement(ir_attribute(op, "order"), index);
    if (ir_is(op, "tt.broadcast") || ir_is(op, "tt.split"))
        return index;
    for (int i = 0; i < from.rank; i++)
        if (from.at[i] == to.at[index] && elements_after(from, i) == elements_after(to, index))
            return i;
    return -1;
}

static void name_view(struct namer *n, MlirOperation op, MlirValue result)
{
    const struct shadow *source = operand_shadow(n, op, 0);
    struct shape shape = value_shape(result);
    uint32_t varying = 0;
    for (int i = 0; i < shape.rank; i++) {
        int viewed = viewed_dimension(op, source->shape, shape, i);
        varying |= (uint32_t)(viewed < 0 ? varying_in(source) != 0 : !!source->dimensions[viewed])
                   << i;
    }
    struct shadow *shadow = new_shadow(n, result.ptr, shape, varying);
    inherit_freedom(n, shadow, op);
    for (int i = 0; i < shape.rank; i++) {
        int viewed = viewed_dimension(op, source->shape, shape, i);
        if (viewed >= 0)
            meet(n, shadow, i, source, viewed);
    }
}

static void name_pure(struct namer *n, MlirOperation op, MlirValue result)
{
    struct shape shape = value_shape(result);
    uint64_t bits;
    bool is_table = ir_is(op, "arith.constant") && !ir_constant_bits(result, &bits);
    uint32_t varying = varying_in_operands(n, op);
    if (is_table || ir_is(op, "tt.make_range"))
        varying = EVERY_DIMENSION;
    else if (ir_is(op, "tt.join") || ir_is(op, "tt.cat"))
        varying |= ir_is(op, "tt.cat") ? 1 : 1U << (shape.rank - 1);
    struct shadow *shadow = new_shadow(n, result.ptr, shape, varying);
    inherit_freedom(n, shadow, op);
    shadow->is_free &= !is_table;
    if (!ir_is(op, "tt.gather")) {
        meet_operands(n, shadow, op);
        return;
    }
    meet_all(n, shadow, operand_shadow(n, op, 1));
    for (int i = 0; i < shape.rank; i++)
        if (i != ir_int(op, "axis", 0))
            meet(n, shadow, i, operand_shadow(n, op, 0), i);
}

/* Results have the statement's dimensions, but for `dropped` if that is not -1. */
static void name_results(struct namer *n, MlirOperation op, const struct shadow *statement,
                         int dropped)
{
    for (int i = 0; i < result_count(op); i++) {
        struct shadow *result = cast_shadow(n, ir_result(op, i).ptr, value_shape(ir_result(op, i)));
        for (int j = 0; j < result->shape.rank; j++)
            result->dimensions[j] = statement->dimensions[j + (dropped >= 0 && j >= dropped)];
    }
}

static void name_dot(struct namer *n, MlirOperation op)
{
    const struct shadow *a = operand_shadow(n, op, 0), *b = operand_shadow(n, op, 1);
    struct shape shape = value_shape(ir_result(op, 0));
    int rows = shape.rank - 2, columns = rows + 1, summed = shape.rank++;
    shape.at[summed] = a->shape.at[columns];
    struct shadow *dot = new_shadow(n, op.ptr, shape, EVERY_DIMENSION);
    meet_all(n, dot, operand_shadow(n, op, 2));
    for (int batch = 0; batch < rows; batch++) {
        meet(n, dot, batch, a, batch);
        meet(n, dot, batch, b, batch);
    }
    meet(n, dot, rows, a, rows);
    meet(n, dot, columns, b, columns);
    meet(n, dot, summed, a, columns);
    meet(n, dot, summed, b, rows);
    name_results(n, op, dot, -1);
}

static void name_block(struct namer *n, MlirBlock body);

static void name_arguments(struct namer *n, MlirBlock body)
{
    for (int i = 0; i < mlirBlockGetNumArguments(body); i++) {
        MlirValue argument = mlirBlockGetArgument(body, i);
        new_shadow(n, argument.ptr, value_shape(argument), EVERY_DIMENSION);
    }
}

static void name_statement(struct namer *n, MlirOperation op)
{
    bool combines = ir_is(op, "tt.reduce") || ir_is(op, "tt.scan");
    int axis = (int)ir_int(op, "axis", 0);
    uint32_t varying = g_str_has_prefix(op_name(op), "tt.atomic")
                           ? EVERY_DIMENSION
                           : varying_in_operands(n, op) | (uint32_t)combines << axis;
    struct shadow *statement = new_shadow(n, op.ptr, value_shape(ir_operand(op, 0)), varying);
    meet_operands(n, statement, op);
    name_results(n, op, statement, ir_is(op, "tt.reduce") ? axis : -1);
    if (mlirOperationGetNumRegions(op) > 0) {
        name_arguments(n, ir_body(op, 0));
        name_block(n, ir_body(op, 0));
    }
}

/* Each of `body`'s last arguments meets one of the op's last operands. */
static void meet_arguments(struct namer *n, MlirBlock body, MlirOperation op, int count)
{
    for (int i = 1; i <= count; i++) {
        MlirValue argument = mlirBlockGetArgument(body, mlirBlockGetNumArguments(body) - i);
        meet_all(n, shadow_of(n->importer, argument), operand_shadow(n, op, operand_count(op) - i));
    }
}

static void name_results_like(struct namer *n, MlirOperation op, MlirBlock body, int first)
{
    for (int i = 0; i < result_count(op); i++) {
        const struct shadow *model = shadow_of(n->importer, mlirBlockGetArgument(body, first + i));
        cast_shadow(n, ir_result(op, i).ptr, model->shape)->dimensions = model->dimensions;
    }
}

static void name_for(struct namer *n, MlirOperation op)
{
    MlirBlock body = ir_body(op, 0);
    name_arguments(n, body);
    name_block(n, body);
    meet_arguments(n, body, last_op(body), result_count(op));
    meet_arguments(n, body, op, result_count(op));
    name_results_like(n, op, body, 1);
}

static void name_while(struct namer *n, MlirOperation op)
{
    MlirBlock before = ir_body(op, 0), after = ir_body(op, 1);
    name_arguments(n, before);
    name_arguments(n, after);
    name_block(n, before);
    name_block(n, after);
    meet_arguments(n, after, last_op(before), result_count(op));
    meet_arguments(n, before, last_op(after), operand_count(op));
    meet_arguments(n, before, op, operand_count(op));
    name_results_like(n, op, after, 0);
}

static void name_if(struct namer *n, MlirOperation op)
{
    for (int arm = 0; arm < 2 && ir_body(op, arm).ptr; arm++)
        name_block(n, ir_body(op, arm));
    for (int i = 0; i < result_count(op); i++) {
        const struct shadow *yes = operand_shadow(n, last_op(ir_body(op, 0)), i);
        const struct shadow *no = operand_shadow(n, last_op(ir_body(op, 1)), i);
        struct shadow *result =
            new_shadow(n, ir_result(op, i).ptr, yes->shape, varying_in(yes) | varying_in(no));
        meet_all(n, result, yes);
        meet_all(n, result, no);
    }
}

static void name_op(struct namer *n, MlirOperation op)
{
    static const char *const statements[] = {
        "tt.load",       "tt.store",  "tt.atomic_rmw",      "tt.reduce", "tt.scan",
        "tt.atomic_cas", "tt.assert", "tt.map_elementwise", NULL};
    if (ir_is(op, "scf.for"))
        name_for(n, op);
    else if (ir_is(op, "scf.while"))
        name_while(n, op);
    else if (ir_is(op, "scf.if"))
        name_if(n, op);
    else if (ir_is(op, "tt.dot"))
        name_dot(n, op);
    else if (g_strv_contains(statements, op_name(op)))
        name_statement(n, op);
    else
        for (int i = 0; i < result_count(op); i++)
            (is_view(op) ? name_view : name_pure)(n, op, ir_result(op, i));
}

static void name_block(struct namer *n, MlirBlock body)
{
    EACH_OP (op, body)
        name_op(n, op);
}

void name_dimensions(struct importer *importer, MlirBlock body)
{
    g_autoptr(GPtrArray) wishes = g_ptr_array_new();
    struct namer n = {importer, wishes};
    name_arguments(&n, body);
    name_block(&n, body);
    /* Users first, so that a whole index counts for more than the range that it shares. */
    for (guint i = wishes->len; i > 0; i -= 2)
        unite(wishes->pdata[i - 2], wishes->pdata[i - 1]);
}

struct axis *own_axis(struct importer *importer, const struct shadow *shadow, int index)
{
    if (!shadow->dimensions[index])
        return NULL;
    struct dimension *dimension = root(shadow->dimensions[index]);
    if (!dimension->axis)
        dimension->axis = graph_axis(importer->graph, shadow->shape.at[index], NULL);
    return dimension->axis;
}

struct axes own_axes(struct importer *importer, const struct shadow *shadow)
{
    struct axes axes = {0};
    for (int i = 0; i < shadow->shape.rank; i++)
        axes = axes_union(importer->graph, axes,
                          axes_of(importer->graph, own_axis(importer, shadow, i)));
    return axes;
}

struct position own_position(struct importer *importer, const struct shadow *shadow)
{
    struct position position = {0};
    for (int i = 0; i < shadow->shape.rank; i++) {
        struct axis *axis = own_axis(importer, shadow, i);
        position.at[i] = axis ? graph_iota(importer->graph, axis) : word(importer, 0);
    }
    return position;
}
