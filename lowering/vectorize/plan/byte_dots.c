/* Finds the forms in which a dot of bytes can use the runtime's kernels, and read memory in place.
 *
 * The dot's axis k is split by substituting k = size * outer + inner, after which the folder
 * resolves k / size and k % size. A convolution's left operand then shows its runs:
 *
 *     load(x + row * 64 + k / 192 * 3712 + k % 192)   =>   192 bytes at x + row * 64 + tap * 3712
 *
 * With the columns split as well, a right operand shows whether it is already packed. */
#include "lowering/graph/affine.h"
#include "lowering/graph/fold.h"
#include "lowering/vectorize/plan/plan.h"

enum { STEP_BYTES = 8, STEP_ZERO_BITS = 3, GROUP_BYTES = 4 };

/* value = bytes + addend, with the bytes extended as `is_unsigned` says. */
struct byte_form {
    struct node *bytes; /* NULL if the value is not of this form */
    bool is_unsigned;
    int64_t addend;
};

static struct byte_form byte_form_of(struct node *value)
{
    struct byte_form form = {0};
    bool has_addend = value->type != TYPE_I8 && (value->op == OP_ADD || value->op == OP_SUB) &&
                      operand(value, 1)->op == OP_CONSTANT && ABS(operand(value, 1)->value) <= 255;
    if (has_addend) {
        form.addend = operand(value, 1)->value * (value->op == OP_SUB ? -1 : 1);
        value = operand(value, 0);
    }
    if (value->type != TYPE_I8 && (value->op == OP_EXTEND_S || value->op == OP_EXTEND_U)) {
        form.is_unsigned = value->op == OP_EXTEND_U;
        value = operand(value, 0);
    }
    form.bytes = value->type == TYPE_I8 ? value : NULL;
    return form;
}

void plan_bytes(struct dot_plan *product)
{
    struct byte_form left = byte_form_of(product->left), right = byte_form_of(product->right);
    if (!left.bytes || !right.bytes || left.addend)
        return;
    product->kernel = dot_kernel_for(TYPE_I8, left.is_unsigned ? DOT_UNSIGNED : DOT_PLAIN);
    product->left = left.bytes;
    product->right = right.bytes;
    product->flip = right.is_unsigned ? 0 : 0x80;
    product->offset = product->flip - (int)right.addend;
}

static bool is_indexed_load(const struct node *value)
{
    return value->op == OP_LOAD && !operand(value, 0)->is_tile_data &&
           !operand(value, 1)->is_tile_data && operand(value, 2)->op == OP_CONSTANT;
}

/* Two axes in place of one. */
struct axis_split {
    struct axis *outer, *inner;
};

static struct axis_split split_axis(struct graph *graph, GHashTable *replacements,
                                    struct axis *axis, int64_t size)
{
    struct axis_split split = {graph_axis(graph, divide_up(axis->capacity, size), NULL),
                               graph_axis(graph, size, NULL)};
    struct node *start = graph_binary(graph, OP_MUL, graph_iota(graph, split.outer),
                                      graph_constant(graph, TYPE_I32, size));
    g_hash_table_insert(replacements, graph_iota(graph, axis),
                        graph_binary(graph, OP_ADD, start, graph_iota(graph, split.inner)));
    return split;
}

static bool has_stride(struct graph *graph, struct node *address, struct axis *axis, int64_t bytes)
{
    struct node *stride = stride_throughout(graph, address, axis);
    return stride && node_equals(stride, bytes);
}

/* The length of a run: what divides the periods of all the load's breakpoints, or 0 for none. */
static int64_t run_length(struct nest_plan *plan, struct node *load, struct axis *axis)
{
    g_autoptr(GPtrArray) nodes = expression_nodes(NODES(operand(load, 0), operand(load, 1)));
    int64_t run = 0;
    EACH_NODE (node, nodes)
        if (node->operands.count == 2 && operand(node, 0) == graph_iota(plan->graph, axis))
            run =
                greatest_common_divisor(run, MAX(quotient_divisor(node), remainder_divisor(node)));
    return run;
}

struct row_table plan_row_table(struct nest_plan *plan, const struct node *dot,
                                struct dot_plan product)
{
    struct graph *graph = plan->graph;
    if (!is_indexed_load(product.left))
        return (struct row_table){0};
    struct axis *within = dot->axis;
    struct row_table table = {NULL, within->extent, operand(product.left, 0),
                              operand(product.left, 1)};
    int64_t run = run_length(plan, product.left, within);
    if (run > 0) {
        if (run % STEP_BYTES || within->capacity % run || within->extent->op != OP_CONSTANT)
            return (struct row_table){0};
        g_autoptr(GHashTable) replacements = g_hash_table_new(NULL, NULL);
        struct axis_split split = split_axis(graph, replacements, within, run);
        within = split.inner;
        table = (struct row_table){split.outer, within->extent,
                                   graph_substitute(graph, table.start, replacements),
                                   graph_substitute(graph, table.mask, replacements)};
    }
    if (axes_have(table.mask->axes, within) || !has_stride(graph, table.start, within, 1))
        return (struct row_table){0};
    table.start = value_at_origin(graph, table.start, within);
    return table.start->range.trailing_zeros >= STEP_ZERO_BITS ? table : (struct row_table){0};
}

struct packed_view plan_packed_view(struct nest_plan *plan, const struct node *dot,
                                    struct dot_plan product)
{
    struct graph *graph = plan->graph;
    if (!is_indexed_load(product.right) || product.flip ||
        !node_equals(operand(product.right, 1), 1) ||
        dot->axis->extent->range.trailing_zeros < STEP_ZERO_BITS)
        return (struct packed_view){0};
    g_autoptr(GHashTable) replacements = g_hash_table_new(NULL, NULL);
    struct axis_split rows = split_axis(graph, replacements, dot->axis, GROUP_BYTES);
    struct axis_split columns = split_axis(graph, replacements, product.columns, WORD_LANES);
    struct node *address = graph_substitute(graph, operand(product.right, 0), replacements);
    struct node *panel_bytes = stride_throughout(graph, address, columns.outer);
    if (!has_stride(graph, address, rows.inner, 1) ||
        !has_stride(graph, address, rows.outer, VECTOR_BYTES) ||
        !has_stride(graph, address, columns.inner, GROUP_BYTES) || !panel_bytes ||
        panel_bytes->axes.count)
        return (struct packed_view){0};
    struct axis *all[] = {rows.inner, rows.outer, columns.inner, columns.outer};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        address = value_at_origin(graph, address, all[i]);
    bool is_on_lines =
        MIN(address->range.trailing_zeros, panel_bytes->range.trailing_zeros) >= LINE_ZERO_BITS;
    return is_on_lines ? (struct packed_view){address, panel_bytes} : (struct packed_view){0};
}
