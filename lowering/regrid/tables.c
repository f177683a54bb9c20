/* The pass `stage-tables`: turns a gather from a small table into a contiguous load of the table
 * and an extract, which HVX does by permuting registers.
 *
 * The range of an index bounds the table's size, but the table may be shorter. So only the part
 * from the lowest index in use to the highest is loaded. For bytes x:
 *
 *     y[i] = load(p + x[i])     =>     lowest = reduce(min, x);  highest = reduce(max, x)
 *                                      table[t] = load(p + t) where lowest <= t <= highest
 *                                      y[i] = extract(table, x[i])
 *
 * That part is shorter than a page and both its ends can be read, so all of it can.
 *
 * A row that is resampled, reflected or repeated is a table too, of any length: its index is
 * computed from the position, and has a small span (span.h). The copy starts at the lowest index.
 */
#include "lowering/analysis/ptr_analysis.h"
#include "lowering/analysis/span.h"
#include "lowering/regrid/regrid.h"
#include "lowering/target/lookups.h"

#include <inttypes.h>

enum {
    SHORTEST_ROW = 16,    /* that is worth a vector */
    FEWEST_LOOKUPS = 64,  /* for each table, to repay its load */
    FEWEST_IN_TILE = 256, /* to repay the reductions */
    LONG_SEGMENT = 128,   /* from which a loop is better split where its address jumps */
    WIDEST_SPAN = 256,    /* in bytes, of one register's lanes */
    MOST_FOLDED = 256,    /* positions at which an index is worked out while compiling */
    PAGE_BYTES = 4096,
};

/* A load of base + size * index. */
struct table_load {
    struct node *load, *base;
    struct node *index; /* an i32 from 0 to entries - 1 */
    int64_t entries;
    struct axes along; /* the axes that the index has, and the base lacks */
    /* The conjuncts of the mask that vary along those axes, and the others. */
    struct node *lane_mask, *row_mask;
    const GPtrArray *nodes; /* of the kernel */
};

static bool axes_overlap(struct axes a, struct axes b)
{
    for (int i = 0; i < a.count; i++)
        if (axes_have(b, a.at[i]))
            return true;
    return false;
}

/* The index takes the terms that have the axis `lanes`; or if that is NULL, those of tile data. */
static bool split_address(struct graph *graph, struct table_load *t, const struct axis *lanes)
{
    int size = type_bytes(t->load->type);
    struct affine form = affine_form(graph, operand(t->load, 0));
    t->base = graph_constant(graph, TYPE_I32, form.constant);
    t->index = graph_constant(graph, TYPE_I32, 0);
    for (int i = 0; i < form.count; i++) {
        struct affine_term term = form.terms[i];
        bool is_index = lanes ? axes_have(term.atom->axes, lanes) : term.atom->is_tile_data;
        if (is_index && term.factor % size)
            return false;
        term.factor /= is_index ? size : 1;
        struct node **sum = is_index ? &t->index : &t->base;
        *sum = graph_binary(graph, OP_ADD, *sum, affine_term_value(graph, term));
    }
    int64_t first = t->index->range.min;
    t->entries = t->index->range.max - first + 1;
    t->base = binary_const(graph, OP_ADD, t->base, first * size);
    t->index = binary_const(graph, OP_SUB, t->index, first);
    t->along = t->index->axes;
    for (int i = 0; i < t->base->axes.count; i++)
        t->along = axes_without(graph, t->along, t->base->axes.at[i]);
    return t->entries > 1 && t->entries <= INT32_MAX;
}

static void split_mask(struct graph *graph, struct table_load *t)
{
    g_autoptr(GPtrArray) conjuncts = g_ptr_array_new();
    mask_conjuncts(operand(t->load, 1), conjuncts);
    t->lane_mask = t->row_mask = graph_constant(graph, TYPE_I1, 1);
    EACH_NODE (conjunct, conjuncts) {
        struct node **part = axes_overlap(conjunct->axes, t->along) ? &t->lane_mask : &t->row_mask;
        *part = graph_binary(graph, OP_AND, *part, conjunct);
    }
}

/* Whether the vectors are likely to run along another axis, where each lane has its own table. */
static bool has_better_lanes(struct graph *graph, const struct table_load *t)
{
    EACH_NODE (access, t->nodes)
        for (int i = 0; i < access->axes.count && is_access(access); i++) {
            struct axis *axis = access->axes.at[i];
            if (!axes_have(t->base->axes, axis) || axis->usual < SHORTEST_ROW ||
                !axes_include(access->axes, t->along))
                continue;
            const struct node *stride = stride_throughout(graph, operand(access, 0), axis);
            if (stride && node_equals(stride, type_bytes(accessed_type(access))))
                return true;
        }
    return false;
}

static bool is_table(struct graph *graph, struct table_load *t)
{
    if (!split_address(graph, t, NULL) || axes_usual(t->along) < FEWEST_LOOKUPS ||
        has_better_lanes(graph, t))
        return false;
    int64_t bytes = t->entries * type_bytes(t->load->type);
    if (bytes > WIDEST_LOOKUP && bytes <= PAGE_BYTES)
        report(graph->compilation, t->load->location,
               "idiom: almost a table lookup, but its index may reach %" PRId64 " bytes, not %d",
               bytes, WIDEST_LOOKUP);
    return bytes <= WIDEST_LOOKUP;
}

static bool feeds_dot(const struct table_load *t)
{
    EACH_NODE (node, t->nodes)
        for (int i = 0; node->op == OP_DOT && i < 2; i++)
            if (expression_uses(operand(node, i), t->load))
                return true;
    return false;
}

/* A matmul's columns wrap around with `% N`, but only in its last block. */
static bool has_stride(struct graph *graph, const struct table_load *t, struct axis *axis)
{
    struct breakpoint_policy policy = {.min_period = feeds_dot(t) ? SHORTEST_ROW : LONG_SEGMENT};
    struct ptr_analysis *strides = ptr_analysis_create(graph, axis, policy);
    bool has = stride_of(strides, operand(t->load, 0));
    ptr_analysis_destroy(strides);
    return has;
}

/* How many entries a tile's lookups can span. */
static int64_t entries_spanned(const struct table_load *t)
{
    double entries = 1;
    for (int i = 0; i < t->along.count; i++)
        entries += span_of(t->index, t->along.at[i], INT32_MAX).most;
    return (int64_t)MIN(entries, (double)t->entries);
}

/* Whether the load reads a row slowly enough for each vector along `lanes` to be a lookup. */
static bool is_row(struct graph *graph, struct table_load *t, struct axis *lanes)
{
    int size = type_bytes(t->load->type);
    if (lanes->usual < SHORTEST_ROW || has_stride(graph, t, lanes) ||
        repetition_of(graph, t->load, lanes).times || !split_address(graph, t, lanes) ||
        t->index->is_tile_data)
        return false;
    split_mask(graph, t);
    int64_t entries = entries_spanned(t);
    /* A mask could hide a hole in the row, though none of less than a page. */
    return span_of(t->index, lanes, MAX(VECTOR_BYTES / size, WORD_LANES)).most * size <
               WIDEST_SPAN &&
           (node_equals(t->lane_mask, 1) || entries * size <= PAGE_BYTES) &&
           entries <= 4 * axes_capacity(t->along) && !has_better_lanes(graph, t);
}

/* The lowest and the highest of the live indices, as i32; with none, the lowest is the higher. The
 * two reductions stand side by side, so that they share their loops. */
static struct nodes append_bounds(struct graph *graph, struct block *into,
                                  const struct table_load *t, struct node *index)
{
    struct nodes bounds = graph_nodes(graph, 2, NULL);
    for (int i = 0; i < 2; i++)
        bounds.at[i] = graph_select(graph, t->lane_mask, index,
                                    graph_constant(graph, index->type, i ? 0 : t->entries - 1));
    for (int j = 0; j < t->along.count; j++)
        for (int i = 0; i < 2; i++)
            bounds.at[i] = reduce_by(graph, into, (struct node){.op = i ? OP_MAX_U : OP_MIN_U},
                                     bounds.at[i], axes_of(graph, t->along.at[j]));
    for (int i = 0; i < 2; i++)
        bounds.at[i] =
            binary_const(graph, OP_MIN_U, graph_cast(graph, OP_EXTEND_U, TYPE_I32, bounds.at[i]),
                         t->entries - 1);
    return bounds;
}

/* Loads the entries at `base` where `mask` holds, along `axis`, and picks the one at `index`. */
static struct node *append_lookup(struct graph *graph, struct block *into,
                                  const struct table_load *t, struct axis *axis, struct node *mask)
{
    enum type type = t->load->type;
    struct node *offset = binary_const(graph, OP_MUL, graph_iota(graph, axis), type_bytes(type));
    struct node pattern = {.op = OP_LOAD,
                           .type = type,
                           .operands = NODES(graph_binary(graph, OP_ADD, t->base, offset),
                                             graph_binary(graph, OP_AND, t->row_mask, mask),
                                             graph_constant(graph, type, 0))};
    struct node *table = graph_append(graph, into, &pattern);
    struct nodes operands = graph_nodes(graph, 1 + table->axes.count, NULL);
    operands.at[0] = table;
    for (int i = 0; i < table->axes.count; i++)
        operands.at[1 + i] =
            table->axes.at[i] == axis ? t->index : graph_iota(graph, table->axes.at[i]);
    return graph_pure(graph, &(struct node){.op = OP_EXTRACT, .type = type, .operands = operands});
}

static struct node *stage_table(struct graph *graph, struct block *into, struct table_load t)
{
    enum type narrow = t.entries <= 256 ? TYPE_I8 : TYPE_I16;
    struct node *index = graph_cast(graph, OP_TRUNCATE, narrow, t.index);
    struct nodes bounds = append_bounds(graph, into, &t, index);
    /* An assert vouches for the range of live indices alone. */
    index = graph_select(graph, operand(t.load, 1), index, graph_constant(graph, narrow, 0));
    t.index = assume_range(graph, graph_cast(graph, OP_EXTEND_U, TYPE_I32, index),
                           (struct value_range){0, t.entries - 1, 0, false});
    struct axis *axis = graph_axis(graph, t.entries, NULL);
    struct node *entry = graph_iota(graph, axis);
    struct node *is_used =
        graph_binary(graph, OP_AND, graph_compare(graph, I_SGE, entry, bounds.at[0]),
                     graph_compare(graph, I_SLE, entry, bounds.at[1]));
    return append_lookup(graph, into, &t, axis, is_used);
}

static struct node *index_at(struct graph *graph, const struct table_load *t, struct node *position)
{
    g_autoptr(GHashTable) replacements = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(replacements, graph_iota(graph, t->along.at[0]), position);
    return graph_substitute(graph, t->index, replacements);
}

/* The bounds of an index that folds to a constant at every position; or none. */
static struct nodes constant_bounds(struct graph *graph, const struct table_load *t)
{
    const struct node *extent = t->along.at[0]->extent;
    if (extent->op != OP_CONSTANT || extent->value > MOST_FOLDED)
        return (struct nodes){0};
    struct nodes bounds = graph_nodes(graph, 2, NULL);
    for (int i = 0; i < extent->value; i++) {
        struct node *index = index_at(graph, t, graph_constant(graph, TYPE_I32, i));
        if (index->op != OP_CONSTANT)
            return (struct nodes){0};
        for (int j = 0; j < 2; j++)
            bounds.at[j] =
                i ? graph_binary(graph, j ? OP_MAX_S : OP_MIN_S, bounds.at[j], index) : index;
    }
    return bounds;
}

/* Reductions find the bounds only where nothing simpler does. */
static struct nodes row_bounds(struct graph *graph, struct block *into, const struct table_load *t)
{
    struct axis *axis = t->along.at[0];
    if (t->along.count > 1 || !node_equals(t->lane_mask, 1) || axis->extent->range.min < 1)
        return append_bounds(graph, into, t, t->index);
    if (span_of(t->index, axis, INT32_MAX).may_fall) {
        struct nodes bounds = constant_bounds(graph, t);
        return bounds.count ? bounds : append_bounds(graph, into, t, t->index);
    }
    struct node *ends[] = {index_at(graph, t, graph_constant(graph, TYPE_I32, 0)),
                           index_at(graph, t, binary_const(graph, OP_SUB, axis->extent, 1))};
    return graph_nodes(graph, 2, ends);
}

static struct node *stage_row(struct graph *graph, struct block *into, struct table_load t)
{
    struct nodes bounds = row_bounds(graph, into, &t);
    t.entries = entries_spanned(&t);
    if (bounds.at[0]->op == OP_CONSTANT && bounds.at[1]->op == OP_CONSTANT)
        t.entries = bounds.at[1]->value - bounds.at[0]->value + 1;
    struct node *start = binary_const(graph, OP_MUL, bounds.at[0], type_bytes(t.load->type));
    t.base = graph_binary(graph, OP_ADD, t.base, start);
    t.index = graph_binary(graph, OP_SUB, t.index, bounds.at[0]);
    /* Only a dead lane can lie before the copy. */
    if (!node_equals(t.lane_mask, 1))
        t.index = binary_const(graph, OP_MAX_S, t.index, 0);
    t.index = assume_range(graph, t.index, (struct value_range){0, t.entries - 1, 0, false});
    struct axis *axis = graph_axis(graph, t.entries, NULL);
    struct node *last = graph_binary(graph, OP_SUB, bounds.at[1], bounds.at[0]);
    return append_lookup(graph, into, &t, axis,
                         graph_compare(graph, I_SLE, graph_iota(graph, axis), last));
}

/* The axis along which the load is best looked up in a copy of its row; or NULL. */
static struct axis *row_axis(struct graph *graph, struct table_load *t)
{
    for (int i = t->load->axes.count - 1; i >= 0; i--)
        if (is_row(graph, t, t->load->axes.at[i]))
            return t->load->axes.at[i];
    return NULL;
}

/* Whether the block runs once an element, or hardly ever. */
static bool is_scalar_or_rare(const struct block *block)
{
    for (; block->owner; block = block->parent) {
        const struct node *owner = block->owner;
        if (!is_control_flow(owner) ||
            (owner->op == OP_IF && owner->value & BRANCH_IS_RARE && block == owner->bodies[0]))
            return true;
    }
    return false;
}

static bool stage_load(struct rewriter *r, struct node *old, struct block *into)
{
    if (old->op != OP_LOAD || axes_usual(old->axes) < FEWEST_IN_TILE ||
        is_scalar_or_rare(old->block))
        return false;
    struct graph *graph = r->graph;
    struct table_load t = {.load = old, .nodes = r->context};
    graph->location = old->location;
    bool is_small = is_table(graph, &t);
    struct axis *lanes = is_small ? NULL : row_axis(graph, &t);
    if (!is_small && !lanes)
        return false;
    t.base = rewrite_value(r, t.base);
    t.index = rewrite_value(r, t.index);
    t.along = rewrite_axes(r, t.along);
    struct node load = *old;
    load.operands = rewrite_values(r, old->operands);
    t.load = &load;
    split_mask(graph, &t);
    graph->location = old->location;
    struct node *found = (is_small ? stage_table : stage_row)(graph, into, t);
    replace_node(r, old, graph_select(graph, operand(&load, 1), found, operand(&load, 2)));
    report(graph->compilation, old->location, "load: looked up in a copy of its %s",
           is_small ? "table" : "row");
    return true;
}

void stage_tables(struct graph *graph)
{
    if (!plans_for_hvx(&graph->compilation->options))
        return;
    g_auto(Rewriter) rewriter = rewriter_open(graph, graph->body);
    g_autoptr(GPtrArray) nodes = block_nodes(graph->body);
    rewriter.statement = stage_load;
    rewriter.context = nodes;
    rewrite_in_place(&rewriter, graph->body);
}
