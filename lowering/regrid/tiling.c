/* Chooses the size and the shape of the tiles of a coalesced loop. */
#include "lowering/regrid/coalesce.h"

#include <inttypes.h>

enum {
    /* Past this size a tile's set-up no longer shows. */
    MOST_POSITIONS = 32768,
    LONG_BODY = 32,
    LONGEST_REPEAT = 4096,
};

/* Size */

static int64_t tile_bytes(const struct node *value, struct axes axes)
{
    return axes_capacity(axes) * type_bytes(value->type);
}

/* The scratch that a node is likely to take. A store may be staged there; the source of an extract,
 * a dot's result and a carried value are materialized there. */
static int64_t scratch_of(const struct node *node)
{
    if (node->op == OP_STORE)
        return tile_bytes(operand(node, 2), node->axes);
    if (node->op == OP_EXTRACT)
        return tile_bytes(node, operand(node, 0)->axes);
    bool is_kept = node->op == OP_RESULT || node->op == OP_DOT ||
                   (node->op == OP_PARAMETER && node->block->owner);
    return is_kept ? tile_bytes(node, node->axes) : 0;
}

static bool moves_by_element(struct graph *graph, const struct node *access,
                             const struct node *position)
{
    int size = type_bytes(accessed_type(access));
    struct affine form = affine_form(graph, operand(access, 0));
    for (int i = 0; i < form.count; i++)
        if (subscript_of(form.terms[i].atom, position).unit == 1 && form.terms[i].factor == size)
            return true;
    return false;
}

struct tile_estimate estimate_footprint(struct graph *graph, const struct coalesced_loop *loop)
{
    g_autoptr(GPtrArray) nodes = block_nodes(loop->body);
    g_autoptr(GHashTable) dependents = dependents_of(nodes, loop_position(loop));
    struct tile_estimate estimate = {.elements = 1};
    int64_t work = 0;
    bool reduces = loop->body->yields.count > 0, stores = false;
    EACH_NODE (node, nodes) {
        if (!g_hash_table_contains(dependents, node) || node == loop_position(loop))
            continue;
        estimate.elements = MAX(estimate.elements, axes_capacity(node->axes));
        estimate.bytes += scratch_of(node);
        work += node->op == OP_ADD || node->op == OP_MUL ? 0 : axes_capacity(node->axes);
        estimate.is_contiguous |=
            is_access(node) && moves_by_element(graph, node, loop_position(loop));
        for (int i = 0; i < 2 && node->op == OP_DOT; i++)
            if (g_hash_table_contains(dependents, operand(node, i)))
                estimate.bytes += tile_bytes(operand(node, i), operand(node, i)->axes);
        estimate.feeds_dot |= node->op == OP_DOT;
        reduces |= node->op == OP_REDUCE;
        stores |= node->op == OP_STORE && axes_capacity(node->axes) == estimate.elements;
    }
    EACH_NODE (node, nodes) {
        estimate.has_lanes |= is_access(node) && axes_capacity(node->axes) == estimate.elements &&
                              moves_by_element(graph, node, loop_position(loop));
        if (node->op == OP_DOT)
            estimate.work += axes_capacity(node->axes) * node->axis->capacity;
    }
    estimate.work += work;
    /* A value that both a reduction and a store use is usually materialized. */
    if (reduces && stores)
        estimate.bytes += estimate.elements * type_bytes(TYPE_F32);
    /* A long body materializes about one f32 in four, which is a byte for each element of work. Its
     * set-up cost is also too small to need a large tile. */
    estimate.bytes = MAX(estimate.bytes, work >= LONG_BODY * estimate.elements ? work : 0);
    return estimate;
}

static int64_t power_of_two_below(int64_t value)
{
    return INT64_C(1) << (63 - __builtin_clzll((uint64_t)MAX(value, 1)));
}

int64_t tile_positions(const struct graph *graph, struct tile_estimate estimate, int sharers)
{
    int64_t limit = graph->compilation->options.scratch_limit;
    int64_t cache = graph->compilation->options.cache_bytes;
    /* The estimate is rough, so the board's limit gets a margin, and the budget some slack. */
    int64_t budget = cache + cache / 16;
    if (limit >= 0)
        budget = MIN(budget, limit / 2);
    int64_t elements = MIN(cache / type_bytes(TYPE_F32), budget / 2);
    int64_t positions = MIN(elements / estimate.elements, budget / MAX(estimate.bytes, 1));
    return power_of_two_below(MIN(positions / sharers, MOST_POSITIONS) >>
                              MIN(graph->compilation->tile_halvings, 32));
}

/* Shape */

struct subscript subscript_of(const struct node *node, const struct node *position)
{
    struct subscript index = {1, remainder_divisor(node)};
    if (index.size)
        node = operand(node, 0);
    if (node != position && quotient_divisor(node)) {
        index.unit = quotient_divisor(node);
        node = operand(node, 0);
    }
    return node == position ? index : (struct subscript){0};
}

static void fit_capacities(const struct coalesced_loop *loop, struct tiling *tiling,
                           int64_t positions)
{
    positions = MAX(positions / loop->block, 1) * loop->block;
    tiling->full_count = 0;
    for (int i = 0; i < tiling->count; i++) {
        struct tile_dim *dim = &tiling->dims[i];
        dim->size = i + 1 < tiling->count ? dim[1].unit / dim->unit : 0;
        int64_t all = dim->size ? dim->size : (loop->upper->range.max + dim->unit - 1) / dim->unit;
        dim->capacity = MAX(positions / dim->unit, 1);
        dim->capacity = dim->capacity >= all ? MAX(all, 1) : power_of_two_below(dim->capacity);
        if (tiling->full_count == i && dim->capacity == dim->size &&
            loop->multiple % dim[1].unit == 0)
            tiling->full_count++;
    }
}

struct tiling tiling_1d(const struct coalesced_loop *loop, int64_t positions)
{
    struct tiling tiling = {.count = 1, .dims = {{.unit = 1}}};
    fit_capacities(loop, &tiling, positions);
    return tiling;
}

bool tiling_keeps_blocks(const struct coalesced_loop *loop, const struct tiling *tiling)
{
    for (int i = tiling->full_count; i < tiling->count; i++) {
        const struct tile_dim *dim = &tiling->dims[i];
        int64_t covered = dim->capacity * dim->unit;
        bool ends_early = dim->size ? dim->capacity < dim->size : covered < loop->upper->range.max;
        if ((ends_early && covered % loop->block) || (dim->size && dim[1].unit % loop->block))
            return false;
    }
    return true;
}

/* A divisor of the position at which some subscript starts or ends. */
struct dim_boundary {
    int64_t unit;
    bool is_in_address;
};

static int compare_boundaries(const void *left, const void *right)
{
    const struct dim_boundary *a = left, *b = right;
    return a->unit != b->unit ? (a->unit > b->unit) - (a->unit < b->unit)
                              : b->is_in_address - a->is_in_address;
}

/* Adds those of the subscripts in `nodes`, but for `kept`. True if one of them has a quotient. */
static bool add_boundaries(const struct coalesced_loop *loop, const GPtrArray *nodes,
                           GHashTable *kept, bool is_in_address, GArray *boundaries)
{
    bool has_quotient = false;
    EACH_NODE (node, nodes) {
        struct subscript index = subscript_of(node, loop_position(loop));
        struct dim_boundary boundary = {index.unit * MAX(index.size, 1), is_in_address};
        if (boundary.unit > 1 && boundary.unit < loop->upper->range.max &&
            !g_hash_table_contains(kept, node))
            g_array_append_val(boundaries, boundary);
        has_quotient |= index.unit > 1;
    }
    return has_quotient;
}

/* The one term of an access's address that moves with the position; or one with no atom. */
static struct affine_term moving_term(struct graph *graph, const struct coalesced_loop *loop,
                                      const struct node *access)
{
    struct affine form = affine_form(graph, operand(access, 0));
    struct affine_term found = {0};
    for (int i = 0; i < form.count; i++) {
        if (!expression_uses(form.terms[i].atom, loop_position(loop)))
            continue;
        if (found.atom)
            return (struct affine_term){0};
        found = form.terms[i];
    }
    return found;
}

/* Adds to `kept` the quotients that had better stay in addresses, as in scale[position / 32]. Their
 * rows would not fill a register, and a load can repeat its elements instead (span.h). That is
 * unless a costly function would then run for each element, and not each row. */
static void keep_repetitions(struct graph *graph, const struct coalesced_loop *loop,
                             const GPtrArray *nodes, GHashTable *kept)
{
    int64_t lanes = WORD_LANES;
    EACH_NODE (node, nodes) {
        if (is_access(node) && moving_term(graph, loop, node).atom)
            lanes = MAX(lanes, VECTOR_BYTES / type_bytes(accessed_type(node)));
        if (node->op == OP_FDIV ||
            (node->op == OP_MATH && math_function_named(node->text)->kind >= MATH_IN_QFLOAT)) {
            lanes = WORD_LANES / 2;
            break;
        }
    }
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    EACH_NODE (node, nodes) {
        struct affine_term term =
            is_access(node) ? moving_term(graph, loop, node) : (struct affine_term){0};
        bool repeats = term.atom && node->op == OP_LOAD && node_equals(operand(node, 1), 1) &&
                       term.atom->op == OP_SHR_U && operand(term.atom, 0) == loop_position(loop) &&
                       term.factor > 0 && term.factor <= 2 * (int64_t)type_bytes(node->type) &&
                       quotient_divisor(term.atom) < lanes;
        if (repeats)
            g_hash_table_add(kept, term.atom);
        else if (is_access(node))
            g_ptr_array_add(others, operand(node, 0));
    }
    g_autoptr(GPtrArray) needed =
        expression_nodes((struct nodes){(int)others->len, (struct node **)others->pdata});
    EACH_NODE (node, needed)
        g_hash_table_remove(kept, node);
}

/* In ascending order. */
static GArray *find_boundaries(struct graph *graph, const struct coalesced_loop *loop,
                               bool *has_quotient)
{
    GArray *boundaries = g_array_new(false, false, sizeof(struct dim_boundary));
    g_autoptr(GPtrArray) nodes = block_nodes(loop->body), addresses = g_ptr_array_new();
    EACH_NODE (node, nodes)
        if (is_access(node))
            g_ptr_array_add(addresses, operand(node, 0));
    g_autoptr(GPtrArray) parts =
        expression_nodes((struct nodes){(int)addresses->len, (struct node **)addresses->pdata});
    g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
    if (plans_for_hvx(&graph->compilation->options))
        keep_repetitions(graph, loop, nodes, kept);
    add_boundaries(loop, parts, kept, true, boundaries);
    *has_quotient = add_boundaries(loop, nodes, kept, false, boundaries);
    g_array_sort(boundaries, compare_boundaries);
    return boundaries;
}

/* The length of a row when the position has remainders but no quotient. A row may then hold several
 * periods, so that it is a multiple of the vector length. */
static int64_t repeated_period(const struct coalesced_loop *loop, int64_t period)
{
    int64_t row = period * (WORD_LANES / greatest_common_divisor(period, WORD_LANES));
    return row <= LONGEST_REPEAT && 4 * row <= loop->upper->range.max ? row : period;
}

struct tiling tiling_nd(struct graph *graph, const struct coalesced_loop *loop, int64_t positions,
                        bool keeps_blocks)
{
    bool has_quotient = false;
    g_autoptr(GArray) boundaries = find_boundaries(graph, loop, &has_quotient);
    struct tiling tiling = tiling_1d(loop, positions);
    for (guint i = 0; i < boundaries->len; i++) {
        struct dim_boundary boundary = g_array_index(boundaries, struct dim_boundary, i);
        int64_t unit = boundary.unit, last = tiling.dims[tiling.count - 1].unit;
        if (!has_quotient && i + 1 < boundaries->len)
            continue;
        if (!has_quotient && !keeps_blocks)
            unit = repeated_period(loop, unit);
        /* Computing a subscript costs less than a row that does not fill a vector. */
        bool is_worthwhile = boundary.is_in_address || !has_quotient || unit >= WORD_LANES;
        if (!is_worthwhile || unit == last || unit % last != 0 || tiling.count == MOST_TILE_DIMS)
            continue;
        struct tiling finer = tiling;
        finer.dims[finer.count++].unit = unit;
        fit_capacities(loop, &finer, positions);
        if (!keeps_blocks || tiling_keeps_blocks(loop, &finer))
            tiling = finer;
    }
    return tiling;
}

const char *tiling_describe(struct graph *graph, const struct tiling *tiling)
{
    const char *text = "";
    for (int i = tiling->count - 1; i >= 0; i--)
        text = compilation_format(graph->compilation, "%s%" PRId64 "%s", text,
                                  tiling->dims[i].capacity, i > 0 ? "x" : "");
    return text;
}
