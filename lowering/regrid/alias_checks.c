/* Tests, once a call, whether the order of a span's positions can matter.
 *
 * Whatever an address depends on, be it the position, a counter or a checked index, becomes an axis
 * over the range that it has. The footprint over those axes then holds every byte of the call. */
#include "lowering/analysis/alias.h"
#include "lowering/regrid/regrid.h"

enum { MOST_PAIRS = 64, WIDEST_RANGE = 1 << 24 };

struct reach {
    struct node *access;
    struct footprint footprint;
    bool has_gaps;
    bool is_several; /* the footprint covers other loads too */
};

struct widening {
    const struct span *span;
    struct node *mask;
};

static bool is_of_call(const struct node *node)
{
    return node->axes.count == 0 && node->block->depth == 0;
}

static enum type accessed_type(const struct node *access)
{
    return access->op == OP_STORE ? operand(access, 2)->type : access->type;
}

/* The range of `value` in the lanes that `mask` lets through. Without this, padding would seem to
 * reach into the next buffer. */
static struct value_range range_under(struct graph *graph, struct node *value, struct node *mask)
{
    struct value_range range = value->range;
    g_autoptr(GPtrArray) conjuncts = g_ptr_array_new();
    if (range.min < 0)
        return range;
    mask_conjuncts(mask, conjuncts);
    EACH_NODE (conjunct, conjuncts) {
        struct bound bound = bound_of(graph, conjunct, value, 0);
        if (bound.limit && bound.inside)
            range.max = MIN(range.max, bound.limit->range.max - 1);
        else if (bound.limit)
            range.min = MAX(range.min, bound.limit->range.min);
    }
    range.max = MAX(range.max, range.min);
    return range;
}

static struct node *ranging(struct graph *graph, struct node *lower, struct node *upper)
{
    struct node *extent = graph_binary(graph, OP_SUB, upper, lower);
    int64_t capacity = CLAMP(upper->range.max - lower->range.min, 1, INT32_MAX);
    struct node *iota = graph_iota(graph, graph_axis(graph, capacity, extent));
    return graph_binary(graph, OP_ADD, lower, iota);
}

/* The range of `counter / divisor`. */
static struct node *over_loop(struct rewriter *r, const struct node *counter, int64_t divisor)
{
    struct graph *graph = r->graph;
    if (counter->op != OP_PARAMETER || counter->type != TYPE_I32)
        return NULL;
    const struct span *span = ((const struct widening *)r->context)->span;
    const struct node *loop = counter->block->owner;
    bool is_counter = loop && loop->op == OP_FOR && counter->value == 0;
    if (counter != span_position(span) && !is_counter)
        return NULL;
    struct node *lower = is_counter ? operand(loop, 0) : span->lower;
    struct node *upper = is_counter ? operand(loop, 1) : span->upper;
    if (!is_of_call(lower) || !is_of_call(upper) || lower->range.min < 0)
        return NULL;
    if (divisor > 1)
        upper = with_constant(graph, OP_ADD, with_constant(graph, OP_MAX_S, upper, 0), divisor - 1);
    return ranging(graph, graph_quotient(graph, lower, divisor),
                   graph_quotient(graph, upper, divisor));
}

static struct node *widen_value(struct rewriter *r, struct node *old)
{
    struct graph *graph = r->graph;
    bool is_linear = old->op == OP_ADD || old->op == OP_SUB || old->op == OP_MUL;
    if (is_of_call(old))
        return old;
    if (is_linear)
        return NULL;
    struct value_range range = range_under(graph, old, ((const struct widening *)r->context)->mask);
    /* A quotient of a count that is known only at run time is far below its static bound. */
    bool is_open = quotient_divisor(old) && operand(old, 0)->range.max >= WIDEST_RANGE &&
                   range.max == old->range.max;
    if (old->type == TYPE_I32 && range.max - range.min < WIDEST_RANGE && !is_open)
        return ranging(graph, graph_constant(graph, TYPE_I32, range.min),
                       graph_constant(graph, TYPE_I32, range.max + 1));
    struct node *over =
        is_open ? over_loop(r, operand(old, 0), quotient_divisor(old)) : over_loop(r, old, 1);
    if (over || quotient_divisor(old))
        return over;
    r->has_failed = true;
    return old;
}

static struct reach reach_of(struct graph *graph, const struct span *span, struct node *access)
{
    struct widening widening = {span, operand(access, 1)};
    g_auto(Rewriter) rewriter = rewriter_open(graph, graph->body);
    rewriter.value = widen_value;
    rewriter.context = &widening;
    struct node *address = rewrite_value(&rewriter, operand(access, 0));
    if (rewriter.has_failed)
        return (struct reach){.access = access};
    struct reach reach = {access, footprint_of(graph, address, accessed_type(access)), false,
                          false};
    double bytes = type_bytes(accessed_type(access));
    for (int i = 0; i < address->axes.count; i++)
        bytes *= (double)address->axes.at[i]->capacity;
    reach.has_gaps = reach.footprint.length && (double)reach.footprint.length->range.min > bytes;
    return reach;
}

static int compare_factors(const void *a, const void *b)
{
    int64_t left = ABS(((const struct affine_term *)a)->factor);
    int64_t right = ABS(((const struct affine_term *)b)->factor);
    return (left > right) - (left < right);
}

/* Whether no two positions share a byte: from the position's addend up, each must step over all
 * that the smaller ones can reach. */
static bool tells_positions_apart(struct graph *graph, const struct span *span, struct node *access)
{
    struct affine form = affine_form(graph, operand(access, 0));
    qsort(form.terms, (size_t)form.count, sizeof *form.terms, compare_factors);
    wide reach = type_bytes(accessed_type(access));
    bool is_past_position = false;
    for (int i = 0; i < form.count; i++) {
        const struct node *atom = form.terms[i].atom;
        int64_t step = ABS(form.terms[i].factor);
        if (atom->axes.count == 0 && atom->block->depth < span->body->depth)
            continue;
        is_past_position |= atom == span_position(span);
        if (is_past_position && step < reach)
            return false;
        reach += (wide)step * (atom->range.max - atom->range.min);
    }
    return is_past_position;
}

static struct node *pair_hazard(struct graph *graph, const struct span *span,
                                const struct reach *store, const struct reach *other)
{
    /* Such stores are usually slices of one buffer, for which the test would always fail. */
    if (other->access->op == OP_STORE && store->has_gaps && other->has_gaps)
        return graph_constant(graph, TYPE_I1, 1);
    struct node *meets = footprints_may_alias(graph, store->footprint, other->footprint);
    struct node *distance =
        graph_binary(graph, OP_SUB, operand(store->access, 0), operand(other->access, 0));
    if (!is_of_call(distance) || other->is_several ||
        type_bytes(accessed_type(store->access)) != type_bytes(accessed_type(other->access)) ||
        !tells_positions_apart(graph, span, store->access))
        return meets;
    return graph_binary(graph, OP_AND, meets,
                        graph_compare(graph, I_NE, distance, graph_constant(graph, TYPE_I32, 0)));
}

/* Loads at constant distances from each other, as a stencil's are, need only one test. */
static bool absorb(struct graph *graph, struct reach *known, const struct reach *next)
{
    struct footprint a = known->footprint, b = next->footprint;
    if (known->access->op != OP_LOAD || next->access->op != OP_LOAD || !a.length || !b.length)
        return false;
    struct node *distance = graph_binary(graph, OP_SUB, b.start, a.start);
    if (distance->op != OP_CONSTANT)
        return false;
    int64_t shift = MIN(distance->value, 0);
    struct node *end = graph_binary(graph, OP_MAX_S, a.length,
                                    with_constant(graph, OP_ADD, b.length, distance->value));
    known->footprint = (struct footprint){with_constant(graph, OP_ADD, a.start, shift),
                                          with_constant(graph, OP_SUB, end, shift)};
    known->is_several = true;
    return true;
}

static void add_reach(struct graph *graph, GArray *reaches, struct reach reach)
{
    for (guint i = 0; i < reaches->len; i++)
        if (absorb(graph, &g_array_index(reaches, struct reach, i), &reach))
            return;
    g_array_append_val(reaches, reach);
}

struct node *span_hazard(struct graph *graph, const struct span *span)
{
    g_autoptr(GPtrArray) nodes = block_nodes(span->body);
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct reach));
    graph->location = span->location;
    EACH_NODE (node, nodes)
        if (is_access(node) && block_is_within(node->block, span->body) && all->len <= MOST_PAIRS)
            add_reach(graph, all, reach_of(graph, span, node));
    if (all->len > MOST_PAIRS)
        return graph_constant(graph, TYPE_I1, 1);
    const struct reach *reaches = (const struct reach *)all->data;
    struct node *hazard = graph_constant(graph, TYPE_I1, 0);
    guint pairs = 0;
    for (guint i = 0; i < all->len; i++)
        for (guint j = 0; j < all->len && reaches[i].access->op == OP_STORE; j++) {
            if (j >= i && reaches[j].access->op == OP_STORE)
                continue;
            if (++pairs >= MOST_PAIRS)
                return graph_constant(graph, TYPE_I1, 1);
            hazard = graph_binary(graph, OP_OR, hazard,
                                  pair_hazard(graph, span, &reaches[i], &reaches[j]));
        }
    return hazard;
}
