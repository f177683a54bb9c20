/* Run-time alias checks: builds a test, run once a call, of whether the order of a coalesced loop's
 * positions can matter. Where it holds, the kernel runs as it was written (fallback.c).
 *
 * Whatever an address depends on, be it the position, an inner counter or a checked index, is
 * replaced by an iota over its value range. The footprint (analysis/alias.h) of the result then
 * covers every byte that the access touches in the call. Each store is tested against each other
 * access. For f32:
 *
 *     for i in [0, n):                   footprints:  [x, x + 4n) and [y, y + 4n)
 *         y[i] = x[i] + 1        =>      may_alias = the footprints overlap && x != y
 *
 * The second condition lets a kernel work in place: if two addresses are equal at every position,
 * and no two positions share a byte, the order of positions cannot matter.
 *
 * It requires that each address is built by sums, products and constant quotients from the call's
 * scalars, counters with such bounds, and i32 values whose range is below WIDEST_RANGE. If one is
 * not, or with MOST_PAIRS pairs, the test is the constant 1, and the caller keeps blocks intact. */
#include "lowering/analysis/alias.h"
#include "lowering/regrid/regrid.h"

enum { MOST_PAIRS = 64, WIDEST_RANGE = 1 << 24 };

/* The bytes that an access may touch in the entire call. */
struct access_range {
    struct node *access;
    struct footprint footprint;
    bool has_gaps;
    bool is_group; /* the footprint covers other loads too */
};

struct address_widening {
    const struct coalesced_loop *loop;
    struct node *mask;
};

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
        struct mask_bound bound = mask_bound_of(graph, conjunct, value, 0);
        if (bound.limit && bound.inside)
            range.max = MIN(range.max, bound.limit->range.max - 1);
        else if (bound.limit)
            range.min = MAX(range.min, bound.limit->range.min);
    }
    range.max = MAX(range.max, range.min);
    return range;
}

static struct node *iota_between(struct graph *graph, struct node *lower, struct node *upper)
{
    struct node *extent = graph_binary(graph, OP_SUB, upper, lower);
    int64_t capacity = CLAMP(upper->range.max - lower->range.min, 1, INT32_MAX);
    struct node *iota = graph_iota(graph, graph_axis(graph, capacity, extent));
    return graph_binary(graph, OP_ADD, lower, iota);
}

/* An iota over the values of `counter / divisor`; NULL unless its bounds are call-invariant. */
static struct node *over_loop(struct rewriter *r, const struct node *counter, int64_t divisor)
{
    struct graph *graph = r->graph;
    if (counter->op != OP_PARAMETER || counter->type != TYPE_I32)
        return NULL;
    const struct coalesced_loop *loop = ((const struct address_widening *)r->context)->loop;
    const struct node *owner = counter->block->owner;
    bool is_counter = owner && owner->op == OP_FOR && counter->value == 0;
    if (counter != loop_position(loop) && !is_counter)
        return NULL;
    struct node *lower = is_counter ? operand(owner, 0) : loop->lower;
    struct node *upper = is_counter ? operand(owner, 1) : loop->upper;
    if (!is_invariant(lower, 0) || !is_invariant(upper, 0) || lower->range.min < 0)
        return NULL;
    if (divisor > 1)
        upper = binary_const(graph, OP_ADD, binary_const(graph, OP_MAX_S, upper, 0), divisor - 1);
    return iota_between(graph, graph_quotient(graph, lower, divisor),
                        graph_quotient(graph, upper, divisor));
}

static struct node *widen_value(struct rewriter *r, struct node *old)
{
    struct graph *graph = r->graph;
    bool is_affine = old->op == OP_ADD || old->op == OP_SUB || old->op == OP_MUL;
    if (is_invariant(old, 0))
        return old;
    if (is_affine)
        return NULL;
    struct value_range range =
        range_under(graph, old, ((const struct address_widening *)r->context)->mask);
    /* A quotient of a count that is known only at run time is far below its static bound. */
    bool is_open = quotient_divisor(old) && operand(old, 0)->range.max >= WIDEST_RANGE &&
                   range.max == old->range.max;
    if (old->type == TYPE_I32 && range.max - range.min < WIDEST_RANGE && !is_open)
        return iota_between(graph, graph_constant(graph, TYPE_I32, range.min),
                            graph_constant(graph, TYPE_I32, range.max + 1));
    struct node *over =
        is_open ? over_loop(r, operand(old, 0), quotient_divisor(old)) : over_loop(r, old, 1);
    if (over || quotient_divisor(old))
        return over;
    r->has_failed = true;
    return old;
}

static struct access_range access_range_of(struct graph *graph, const struct coalesced_loop *loop,
                                           struct node *access)
{
    struct address_widening widening = {loop, operand(access, 1)};
    g_auto(Rewriter) rewriter = rewriter_open(graph, graph->body);
    rewriter.value = widen_value;
    rewriter.context = &widening;
    struct node *address = rewrite_value(&rewriter, operand(access, 0));
    if (rewriter.has_failed)
        return (struct access_range){access,
                                     .footprint.base = base_argument(graph, operand(access, 0))};
    enum type type = accessed_type(access);
    struct access_range range = {access, .footprint = footprint_of(graph, address, type)};
    double bytes = type_bytes(type);
    for (int i = 0; i < address->axes.count; i++)
        bytes *= (double)address->axes.at[i]->capacity;
    range.has_gaps = range.footprint.length && (double)range.footprint.length->range.min > bytes;
    return range;
}

static int compare_factors(const void *a, const void *b)
{
    int64_t left = ABS(((const struct affine_term *)a)->factor);
    int64_t right = ABS(((const struct affine_term *)b)->factor);
    return (left > right) - (left < right);
}

/* Whether the subscripts among an address's terms tell all positions apart. */
static bool determines_position(const struct coalesced_loop *loop, struct affine form)
{
    int64_t known = 1; /* the position's remainder by this is determined */
    for (int round = 0; round < form.count; round++)
        for (int i = 0; i < form.count; i++) {
            struct subscript index = subscript_of(form.terms[i].atom, loop_position(loop));
            if (index.unit == known &&
                (!index.size || known * index.size >= loop->upper->range.max))
                return true;
            known *= index.unit == known ? index.size : 1;
        }
    return false;
}

/* Whether no two positions share a byte. With the address's terms sorted by factor, the position's
 * first subscript and each later term must step over all that the earlier ones cover. */
static bool is_injective(struct graph *graph, const struct coalesced_loop *loop,
                         struct node *access)
{
    struct affine form = affine_form(graph, operand(access, 0));
    qsort(form.terms, (size_t)form.count, sizeof *form.terms, compare_factors);
    wide covered = type_bytes(accessed_type(access));
    bool is_past_position = false;
    for (int i = 0; i < form.count; i++) {
        const struct node *atom = form.terms[i].atom;
        int64_t step = ABS(form.terms[i].factor);
        if (is_invariant(atom, loop->body->depth - 1))
            continue;
        is_past_position |= subscript_of(atom, loop_position(loop)).unit != 0;
        if (is_past_position && step < covered)
            return false;
        covered += (wide)step * (atom->range.max - atom->range.min);
    }
    return determines_position(loop, form);
}

bool stores_are_injective(struct graph *graph, const struct coalesced_loop *loop)
{
    g_autoptr(GPtrArray) nodes = block_nodes(loop->body);
    EACH_NODE (node, nodes)
        if (node->op == OP_STORE && !is_injective(graph, loop, node))
            return false;
    return true;
}

static struct node *pair_may_alias(struct graph *graph, const struct coalesced_loop *loop,
                                   const struct access_range *store,
                                   const struct access_range *other)
{
    if (footprints_are_disjoint(store->footprint, other->footprint))
        return graph_constant(graph, TYPE_I1, 0);
    /* Such stores are usually slices of one buffer, for which the test would always fail. */
    if (other->access->op == OP_STORE && store->has_gaps && other->has_gaps)
        return graph_constant(graph, TYPE_I1, 1);
    struct node *overlaps = footprints_may_alias(graph, store->footprint, other->footprint);
    struct node *distance =
        graph_binary(graph, OP_SUB, operand(store->access, 0), operand(other->access, 0));
    if (!is_invariant(distance, 0) || other->is_group ||
        type_bytes(accessed_type(store->access)) != type_bytes(accessed_type(other->access)) ||
        !is_injective(graph, loop, store->access))
        return overlaps;
    return graph_binary(graph, OP_AND, overlaps,
                        graph_compare(graph, I_NE, distance, graph_constant(graph, TYPE_I32, 0)));
}

/* Loads at constant distances from each other, as a stencil's are, need only one test. */
static bool join_group(struct graph *graph, struct access_range *known,
                       const struct access_range *next)
{
    struct footprint a = known->footprint, b = next->footprint;
    if (known->access->op != OP_LOAD || next->access->op != OP_LOAD || !a.length || !b.length)
        return false;
    struct node *distance = graph_binary(graph, OP_SUB, b.start, a.start);
    if (distance->op != OP_CONSTANT)
        return false;
    int64_t shift = MIN(distance->value, 0);
    struct node *end = graph_binary(graph, OP_MAX_S, a.length,
                                    binary_const(graph, OP_ADD, b.length, distance->value));
    known->footprint = (struct footprint){binary_const(graph, OP_ADD, a.start, shift),
                                          binary_const(graph, OP_SUB, end, shift), a.base};
    known->is_group = true;
    return true;
}

static void add_range(struct graph *graph, GArray *ranges, struct access_range range)
{
    for (guint i = 0; i < ranges->len; i++)
        if (join_group(graph, &g_array_index(ranges, struct access_range, i), &range))
            return;
    g_array_append_val(ranges, range);
}

struct node *loop_may_alias(struct graph *graph, const struct coalesced_loop *loop)
{
    g_autoptr(GPtrArray) nodes = block_nodes(loop->body);
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct access_range));
    graph->location = loop->location;
    EACH_NODE (node, nodes)
        if (is_access(node) && block_is_within(node->block, loop->body) && all->len <= MOST_PAIRS &&
            !is_never_stored_to(graph, node))
            add_range(graph, all, access_range_of(graph, loop, node));
    if (all->len > MOST_PAIRS)
        return graph_constant(graph, TYPE_I1, 1);
    const struct access_range *ranges = (const struct access_range *)all->data;
    struct node *may_alias = graph_constant(graph, TYPE_I1, 0);
    guint pairs = 0;
    for (guint i = 0; i < all->len; i++)
        for (guint j = 0; j < all->len && ranges[i].access->op == OP_STORE; j++) {
            if (j >= i && ranges[j].access->op == OP_STORE)
                continue;
            if (++pairs >= MOST_PAIRS)
                return graph_constant(graph, TYPE_I1, 1);
            may_alias = graph_binary(graph, OP_OR, may_alias,
                                     pair_may_alias(graph, loop, &ranges[i], &ranges[j]));
        }
    return may_alias;
}
