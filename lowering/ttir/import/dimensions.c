/* Names dimensions. TTIR numbers each tensor's dimensions, but a graph node varies along named
 * axes, so broadcasts and transposes cost nothing once the right dimensions share an axis.
 *
 * This is coalescing, as in a register allocator, by union-find. Each dimension along which a value
 * varies starts in a class of its own, and each class ends as an axis. An op merges the classes of
 * the equal-sized dimensions that it lines up, unless they interfere: two dimensions of one tensor
 * need two axes. Where a merge is refused, elements.c reads the operand through an extract.
 *
 * A value made only of ranges and scalars is rematerializable: it is built again on the axes of
 * each user, and so forces no merge. If it uses a run-time scalar, its users have an affinity for
 * its dimensions, which is honored last, so that accesses at one index tend to share axes.
 *
 * Requires the core TTIR of canonicalize.h. With 8x8 tensors:
 *
 *     %x = tt.load %p                     x[i, j] = load p[i, j]
 *     %t = tt.trans %x                    no node: t's dimensions are x's, as (j, i)
 *     %s = arith.addf %x, %t              s[i, j] = x[i, j] + extract(x, j, i)
 *
 * The sum takes (i, j) from %x. Lining it up with %t too would merge i with j, which interfere. */
#include "lowering/ttir/import/importer.h"

/* Rematerialization recurses through operands, so its depth is bounded. */
enum { MAX_REMAT_DEPTH = 200 };

#define EVERY_DIMENSION UINT32_MAX

struct interference {
    struct dimension *dimension;
    struct interference *next;
};

struct dimension {
    struct dimension *parent;
    struct interference *interferences; /* classes that must not share its axis */
    int weight;                         /* for union by size: its members and their interferences */
    struct axis *axis;
};

struct dim_namer {
    struct importer *importer;
    GPtrArray *affinities; /* pairs of dimensions, to merge after all the others */
};

static struct dimension *root(struct dimension *dimension)
{
    while (dimension->parent)
        dimension = dimension->parent;
    return dimension;
}

/* Merges two classes, unless they interfere. */
static void unite(struct dimension *a, struct dimension *b)
{
    a = root(a);
    b = root(b);
    struct dimension *small = a->weight <= b->weight ? a : b, *large = small == a ? b : a;
    struct interference **end = &small->interferences;
    for (; *end; end = &(*end)->next)
        if (root((*end)->dimension) == large)
            return;
    if (small == large)
        return;
    *end = large->interferences;
    large->interferences = small->interferences;
    large->weight += small->weight;
    small->parent = large;
}

struct dim_info *dim_info_of(struct importer *importer, MlirValue value)
{
    return g_hash_table_lookup(importer->dim_infos, value.ptr);
}

struct dim_info *statement_dim_info(struct importer *importer, MlirOperation op)
{
    return g_hash_table_lookup(importer->dim_infos, op.ptr);
}

static struct dim_info *empty_info(struct dim_namer *n, const void *key, struct tensor_shape shape)
{
    struct dim_info *info = g_new0(struct dim_info, 1);
    info->shape = shape;
    info->dimensions = NEW(n->importer->compilation, struct dimension *, shape.rank + 1);
    g_hash_table_insert(n->importer->dim_infos, (void *)key, info);
    return info;
}

static void add_interference(struct dim_namer *n, struct dimension *to, struct dimension *other)
{
    struct interference *edge = NEW(n->importer->compilation, struct interference, 1);
    *edge = (struct interference){other, to->interferences};
    to->interferences = edge;
    to->weight++;
}

/* Makes a new class for each dimension that has a bit in `varying` and a size above 1. */
static struct dim_info *new_info(struct dim_namer *n, const void *key, struct tensor_shape shape,
                                 uint32_t varying)
{
    struct dim_info *info = empty_info(n, key, shape);
    struct dimension **all = info->dimensions;
    for (int i = 0; i < shape.rank; i++) {
        if (shape.at[i] == 1 || !(varying >> i & 1))
            continue;
        all[i] = NEW(n->importer->compilation, struct dimension, 1);
        all[i]->weight = 1;
        for (int j = 0; j < i; j++)
            if (all[j] && shape.at[j] == shape.at[i]) {
                add_interference(n, all[i], all[j]);
                add_interference(n, all[j], all[i]);
            }
    }
    return info;
}

static struct dim_info *operand_info(struct dim_namer *n, MlirOperation op, int index)
{
    return dim_info_of(n->importer, ir_operand(op, index));
}

static uint32_t varying_in(const struct dim_info *info)
{
    uint32_t bits = 0;
    for (int i = 0; i < info->shape.rank; i++)
        bits |= (uint32_t)(info->dimensions[i] != NULL) << i;
    return bits;
}

static uint32_t varying_in_operands(struct dim_namer *n, MlirOperation op)
{
    uint32_t bits = 0;
    for (int i = 0; i < operand_count(op); i++)
        bits |= varying_in(operand_info(n, op, i));
    return bits;
}

/* Lines up a dimension of `user` with one of its operand `used`. */
static void match(struct dim_namer *n, const struct dim_info *user, int index,
                  const struct dim_info *used, int used_index)
{
    struct dimension *a = user->dimensions[index], *b = used->dimensions[used_index];
    if (!a || !b || user->shape.at[index] != used->shape.at[used_index])
        return;
    if (!used->can_remat) {
        unite(a, b);
    } else if (used->uses_scalar) {
        g_ptr_array_add(n->affinities, a);
        g_ptr_array_add(n->affinities, b);
    }
}

static void match_all(struct dim_namer *n, const struct dim_info *user, const struct dim_info *used)
{
    for (int i = 0; i < MIN(user->shape.rank, used->shape.rank); i++)
        match(n, user, i, used, i);
}

static void match_operands(struct dim_namer *n, const struct dim_info *user, MlirOperation op)
{
    for (int i = 0; i < operand_count(op); i++)
        match_all(n, user, operand_info(n, op, i));
}

static void inherit_remat(struct dim_namer *n, struct dim_info *info, MlirOperation op)
{
    info->can_remat = info->shape.rank > 0;
    for (int i = 0; i < operand_count(op); i++) {
        const struct dim_info *input = operand_info(n, op, i);
        bool is_scalar = input->shape.rank == 0;
        info->can_remat &= is_scalar || input->can_remat;
        info->uses_scalar |=
            input->uses_scalar ||
            (is_scalar && !ir_is(ir_definition(ir_operand(op, i)), "arith.constant"));
        info->depth = MAX(info->depth, is_scalar ? 0 : input->depth + 1);
    }
    info->can_remat &= info->depth < MAX_REMAT_DEPTH;
}

bool is_view_op(MlirOperation op)
{
    static const char *const names[] = {
        "tt.splat", "tt.broadcast", "tt.expand_dims", "tt.trans", "tt.reshape", "tt.split", NULL};
    return g_strv_contains(names, op_name(op));
}

int64_t row_major_stride(struct tensor_shape shape, int index)
{
    int64_t product = 1;
    for (int i = index + 1; i < shape.rank; i++)
        product *= shape.at[i];
    return product;
}

/* The operand's dimension that is a view's dimension `index`, or -1. */
static int viewed_dimension(MlirOperation op, struct tensor_shape from, struct tensor_shape to,
                            int index)
{
    if (ir_is(op, "tt.trans"))
        return mlirDenseI32ArrayGetElement(ir_attribute(op, "order"), index);
    if (ir_is(op, "tt.broadcast") || ir_is(op, "tt.split"))
        return index;
    for (int i = 0; i < from.rank; i++)
        if (from.at[i] == to.at[index] && row_major_stride(from, i) == row_major_stride(to, index))
            return i;
    return -1;
}

static void name_view(struct dim_namer *n, MlirOperation op, MlirValue result)
{
    const struct dim_info *source = operand_info(n, op, 0);
    struct tensor_shape shape = value_shape(result);
    uint32_t varying = 0;
    for (int i = 0; i < shape.rank; i++) {
        int viewed = viewed_dimension(op, source->shape, shape, i);
        varying |= (uint32_t)(viewed < 0 ? varying_in(source) != 0 : !!source->dimensions[viewed])
                   << i;
    }
    struct dim_info *info = new_info(n, result.ptr, shape, varying);
    inherit_remat(n, info, op);
    for (int i = 0; i < shape.rank; i++) {
        int viewed = viewed_dimension(op, source->shape, shape, i);
        if (viewed >= 0)
            match(n, info, i, source, viewed);
    }
}

static void name_pure(struct dim_namer *n, MlirOperation op, MlirValue result)
{
    struct tensor_shape shape = value_shape(result);
    uint64_t bits;
    bool is_table = ir_is(op, "arith.constant") && !ir_constant_bits(result, &bits);
    uint32_t varying = varying_in_operands(n, op);
    if (is_table || ir_is(op, "tt.make_range"))
        varying = EVERY_DIMENSION;
    else if (ir_is(op, "tt.join") || ir_is(op, "tt.cat"))
        varying |= ir_is(op, "tt.cat") ? 1 : 1U << (shape.rank - 1);
    struct dim_info *info = new_info(n, result.ptr, shape, varying);
    inherit_remat(n, info, op);
    info->can_remat &= !is_table;
    if (!ir_is(op, "tt.gather")) {
        match_operands(n, info, op);
        return;
    }
    match_all(n, info, operand_info(n, op, 1));
    for (int i = 0; i < shape.rank; i++)
        if (i != ir_int(op, "axis", 0))
            match(n, info, i, operand_info(n, op, 0), i);
}

/* Results have the statement's dimensions, but for `dropped` if that is not -1. */
static void name_results(struct dim_namer *n, MlirOperation op, const struct dim_info *statement,
                         int dropped)
{
    for (int i = 0; i < result_count(op); i++) {
        struct dim_info *result =
            empty_info(n, ir_result(op, i).ptr, value_shape(ir_result(op, i)));
        for (int j = 0; j < result->shape.rank; j++)
            result->dimensions[j] = statement->dimensions[j + (dropped >= 0 && j >= dropped)];
    }
}

static void name_dot(struct dim_namer *n, MlirOperation op)
{
    const struct dim_info *a = operand_info(n, op, 0), *b = operand_info(n, op, 1);
    struct tensor_shape shape = value_shape(ir_result(op, 0));
    int rows = shape.rank - 2, columns = rows + 1, summed = shape.rank++;
    shape.at[summed] = a->shape.at[columns];
    struct dim_info *dot = new_info(n, op.ptr, shape, EVERY_DIMENSION);
    match_all(n, dot, operand_info(n, op, 2));
    for (int batch = 0; batch < rows; batch++) {
        match(n, dot, batch, a, batch);
        match(n, dot, batch, b, batch);
    }
    match(n, dot, rows, a, rows);
    match(n, dot, columns, b, columns);
    match(n, dot, summed, a, columns);
    match(n, dot, summed, b, rows);
    name_results(n, op, dot, -1);
}

static void name_block(struct dim_namer *n, MlirBlock body);

static void name_arguments(struct dim_namer *n, MlirBlock body)
{
    for (int i = 0; i < mlirBlockGetNumArguments(body); i++) {
        MlirValue argument = mlirBlockGetArgument(body, i);
        new_info(n, argument.ptr, value_shape(argument), EVERY_DIMENSION);
    }
}

static void name_statement(struct dim_namer *n, MlirOperation op)
{
    bool combines = ir_is(op, "tt.reduce") || ir_is(op, "tt.scan");
    int axis = (int)ir_int(op, "axis", 0);
    uint32_t varying = g_str_has_prefix(op_name(op), "tt.atomic")
                           ? EVERY_DIMENSION
                           : varying_in_operands(n, op) | (uint32_t)combines << axis;
    struct dim_info *statement = new_info(n, op.ptr, value_shape(ir_operand(op, 0)), varying);
    match_operands(n, statement, op);
    name_results(n, op, statement, ir_is(op, "tt.reduce") ? axis : -1);
    if (mlirOperationGetNumRegions(op) > 0) {
        name_arguments(n, ir_body(op, 0));
        name_block(n, ir_body(op, 0));
    }
}

/* Lines up the last `count` arguments of `body` with the op's last `count` operands. */
static void match_arguments(struct dim_namer *n, MlirBlock body, MlirOperation op, int count)
{
    for (int i = 1; i <= count; i++) {
        MlirValue argument = mlirBlockGetArgument(body, mlirBlockGetNumArguments(body) - i);
        match_all(n, dim_info_of(n->importer, argument),
                  operand_info(n, op, operand_count(op) - i));
    }
}

static void name_results_like(struct dim_namer *n, MlirOperation op, MlirBlock body, int first)
{
    for (int i = 0; i < result_count(op); i++) {
        const struct dim_info *model =
            dim_info_of(n->importer, mlirBlockGetArgument(body, first + i));
        empty_info(n, ir_result(op, i).ptr, model->shape)->dimensions = model->dimensions;
    }
}

static void name_for(struct dim_namer *n, MlirOperation op)
{
    MlirBlock body = ir_body(op, 0);
    name_arguments(n, body);
    name_block(n, body);
    match_arguments(n, body, last_op(body), result_count(op));
    match_arguments(n, body, op, result_count(op));
    name_results_like(n, op, body, 1);
}

static void name_while(struct dim_namer *n, MlirOperation op)
{
    MlirBlock before = ir_body(op, 0), after = ir_body(op, 1);
    name_arguments(n, before);
    name_arguments(n, after);
    name_block(n, before);
    name_block(n, after);
    match_arguments(n, after, last_op(before), result_count(op));
    match_arguments(n, before, last_op(after), operand_count(op));
    match_arguments(n, before, op, operand_count(op));
    name_results_like(n, op, after, 0);
}

static void name_if(struct dim_namer *n, MlirOperation op)
{
    for (int arm = 0; arm < 2 && ir_body(op, arm).ptr; arm++)
        name_block(n, ir_body(op, arm));
    for (int i = 0; i < result_count(op); i++) {
        const struct dim_info *yes = operand_info(n, last_op(ir_body(op, 0)), i);
        const struct dim_info *no = operand_info(n, last_op(ir_body(op, 1)), i);
        struct dim_info *result =
            new_info(n, ir_result(op, i).ptr, yes->shape, varying_in(yes) | varying_in(no));
        match_all(n, result, yes);
        match_all(n, result, no);
    }
}

static void name_op(struct dim_namer *n, MlirOperation op)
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
            (is_view_op(op) ? name_view : name_pure)(n, op, ir_result(op, i));
}

static void name_block(struct dim_namer *n, MlirBlock body)
{
    EACH_OP (op, body)
        name_op(n, op);
}

void name_dimensions(struct importer *importer, MlirBlock body)
{
    g_autoptr(GPtrArray) affinities = g_ptr_array_new();
    struct dim_namer n = {importer, affinities};
    name_arguments(&n, body);
    name_block(&n, body);
    /* Latest first, so that a complete index expression outranks a range that several share. */
    for (guint i = affinities->len; i > 0; i -= 2)
        unite(affinities->pdata[i - 2], affinities->pdata[i - 1]);
}

struct axis *dim_axis(struct importer *importer, const struct dim_info *info, int index)
{
    if (!info->dimensions[index])
        return NULL;
    struct dimension *dimension = root(info->dimensions[index]);
    if (!dimension->axis)
        dimension->axis = graph_axis(importer->graph, info->shape.at[index], NULL);
    return dimension->axis;
}

struct axes dim_axes(struct importer *importer, const struct dim_info *info)
{
    struct axes axes = {0};
    for (int i = 0; i < info->shape.rank; i++)
        axes = axes_union(importer->graph, axes,
                          axes_of(importer->graph, dim_axis(importer, info, i)));
    return axes;
}

struct element_index dim_position(struct importer *importer, const struct dim_info *info)
{
    struct element_index position = {0};
    for (int i = 0; i < info->shape.rank; i++) {
        struct axis *axis = dim_axis(importer, info, i);
        position.at[i] = axis ? graph_iota(importer->graph, axis) : index_constant(importer, 0);
    }
    return position;
}
