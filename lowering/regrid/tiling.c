/* Chooses the size and the shape of a span's tiles. */
#include "lowering/regrid/coalesce.h"

#include <inttypes.h>

enum {
    /* Past these sizes a tile's set-up no longer shows, and scratch should stay within L2. */
    MOST_POSITIONS = 32768,
    MOST_ELEMENTS = 65536,
    LONG_BODY = 32,
    LONGEST_REPEAT = 4096,
};

/* Size */

static int64_t tile_bytes(const struct node *value, struct axes axes)
{
    return axes_capacity(axes) * type_bytes(value->type);
}

/* A store may have to wait in scratch, and the others keep their operands or results there. */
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
    int size = type_bytes(access->op == OP_STORE ? operand(access, 2)->type : access->type);
    struct affine form = affine_form(graph, operand(access, 0));
    for (int i = 0; i < form.count; i++)
        if (digit_of(form.terms[i].atom, position).unit == 1 && form.terms[i].factor == size)
            return true;
    return false;
}

struct appetite span_appetite(struct graph *graph, const struct span *span)
{
    g_autoptr(GPtrArray) nodes = block_nodes(span->body);
    g_autoptr(GHashTable) dependents = dependents_of(nodes, span_position(span));
    struct appetite appetite = {.elements = 1};
    int64_t work = 0;
    bool reduces = span->body->yields.count > 0, stores = false;
    EACH_NODE (node, nodes) {
        if (!g_hash_table_contains(dependents, node) || node == span_position(span))
            continue;
        appetite.elements = MAX(appetite.elements, axes_capacity(node->axes));
        appetite.bytes += scratch_of(node);
        work += node->op == OP_ADD || node->op == OP_MUL ? 0 : axes_capacity(node->axes);
        appetite.is_contiguous |=
            is_access(node) && moves_by_element(graph, node, span_position(span));
        for (int i = 0; i < 2 && node->op == OP_DOT; i++)
            if (g_hash_table_contains(dependents, operand(node, i)))
                appetite.bytes += tile_bytes(operand(node, i), operand(node, i)->axes);
        appetite.feeds_dot |= node->op == OP_DOT;
        reduces |= node->op == OP_REDUCE;
        stores |= node->op == OP_STORE && axes_capacity(node->axes) == appetite.elements;
    }
    /* What both a reduction and a store need is usually kept. */
    if (reduces && stores)
        appetite.bytes += appetite.elements * type_bytes(TYPE_F32);
    /* In a long body, about one value in four is. Such a body also needs no large tile. */
    appetite.bytes = MAX(appetite.bytes, work >= LONG_BODY * appetite.elements ? work : 0);
    return appetite;
}

static int64_t power_of_two_below(int64_t value)
{
    return INT64_C(1) << (63 - __builtin_clzll((uint64_t)MAX(value, 1)));
}

int64_t tile_positions(const struct graph *graph, struct appetite appetite, int sharers)
{
    int64_t limit = graph->compilation->options.scratch_limit;
    /* The estimate is rough, so the board's limit gets a margin, and the budget some slack. */
    int64_t budget = TILE_CACHE_BYTES + TILE_CACHE_BYTES / 16;
    if (limit >= 0)
        budget = MIN(budget, limit / 2);
    int64_t elements = limit >= 0 ? MIN(MOST_ELEMENTS, budget / 2) : MOST_ELEMENTS;
    int64_t positions = MIN(elements / appetite.elements, budget / MAX(appetite.bytes, 1));
    return power_of_two_below(MIN(positions / sharers, MOST_POSITIONS) >>
                              MIN(graph->compilation->tile_halvings, 32));
}

/* Shape */

struct digit digit_of(const struct node *node, const struct node *position)
{
    struct digit digit = {1, remainder_divisor(node)};
    if (digit.size)
        node = operand(node, 0);
    if (node != position && quotient_divisor(node)) {
        digit.unit = quotient_divisor(node);
        node = operand(node, 0);
    }
    return node == position ? digit : (struct digit){0};
}

static void fit_capacities(const struct span *span, struct tiling *tiling, int64_t positions)
{
    positions = MAX(positions / span->block, 1) * span->block;
    tiling->whole_count = 0;
    for (int i = 0; i < tiling->count; i++) {
        struct level *level = &tiling->levels[i];
        level->size = i + 1 < tiling->count ? level[1].unit / level->unit : 0;
        int64_t all =
            level->size ? level->size : (span->upper->range.max + level->unit - 1) / level->unit;
        level->capacity = MAX(positions / level->unit, 1);
        level->capacity =
            level->capacity >= all ? MAX(all, 1) : power_of_two_below(level->capacity);
        if (tiling->whole_count == i && level->capacity == level->size &&
            span->multiple % level[1].unit == 0)
            tiling->whole_count++;
    }
}

struct tiling plain_tiling(const struct span *span, int64_t positions)
{
    struct tiling tiling = {.count = 1, .levels = {{.unit = 1}}};
    fit_capacities(span, &tiling, positions);
    return tiling;
}

bool tiling_keeps_blocks(const struct span *span, const struct tiling *tiling)
{
    for (int i = tiling->whole_count; i < tiling->count; i++) {
        const struct level *level = &tiling->levels[i];
        int64_t reach = level->capacity * level->unit;
        bool ends_early =
            level->size ? level->capacity < level->size : reach < span->upper->range.max;
        if ((ends_early && reach % span->block) || (level->size && level[1].unit % span->block))
            return false;
    }
    return true;
}

/* A place where some digit of the position starts or ends. */
struct boundary {
    int64_t unit;
    bool is_in_address;
};

static int compare_boundaries(const void *left, const void *right)
{
    const struct boundary *a = left, *b = right;
    return a->unit != b->unit ? (a->unit > b->unit) - (a->unit < b->unit)
                              : b->is_in_address - a->is_in_address;
}

/* True if there is a quotient among the digits. */
static bool add_boundaries(const struct span *span, const GPtrArray *nodes, bool is_in_address,
                           GArray *boundaries)
{
    bool has_quotient = false;
    EACH_NODE (node, nodes) {
        struct digit digit = digit_of(node, span_position(span));
        struct boundary boundary = {digit.unit * MAX(digit.size, 1), is_in_address};
        if (boundary.unit > 1 && boundary.unit < span->upper->range.max)
            g_array_append_val(boundaries, boundary);
        has_quotient |= digit.unit > 1;
    }
    return has_quotient;
}

/* Least first. */
static GArray *find_boundaries(const struct span *span, bool *has_quotient)
{
    GArray *boundaries = g_array_new(false, false, sizeof(struct boundary));
    g_autoptr(GPtrArray) nodes = block_nodes(span->body), addresses = g_ptr_array_new();
    EACH_NODE (node, nodes)
        if (is_access(node))
            g_ptr_array_add(addresses, operand(node, 0));
    g_autoptr(GPtrArray) parts =
        expression_nodes((struct nodes){(int)addresses->len, (struct node **)addresses->pdata});
    add_boundaries(span, parts, true, boundaries);
    *has_quotient = add_boundaries(span, nodes, false, boundaries);
    g_array_sort(boundaries, compare_boundaries);
    return boundaries;
}

/* Where the position is otherwise used whole, a row may hold several periods of a remainder, and
 * so fill its vectors. */
static int64_t repeated_period(const struct span *span, int64_t period)
{
    int64_t row = period * (WORD_LANES / greatest_common_divisor(period, WORD_LANES));
    return row <= LONGEST_REPEAT && 4 * row <= span->upper->range.max ? row : period;
}

struct tiling split_tiling(const struct span *span, int64_t positions, bool keeps_blocks)
{
    bool has_quotient = false;
    g_autoptr(GArray) boundaries = find_boundaries(span, &has_quotient);
    struct tiling tiling = plain_tiling(span, positions);
    for (guint i = 0; i < boundaries->len; i++) {
        struct boundary boundary = g_array_index(boundaries, struct boundary, i);
        int64_t cut = boundary.unit, last = tiling.levels[tiling.count - 1].unit;
        if (!has_quotient && i + 1 < boundaries->len)
            continue;
        if (!has_quotient && !keeps_blocks)
            cut = repeated_period(span, cut);
        /* Arithmetic on a digit is cheaper than a row that does not fill a vector. */
        bool is_worthwhile = boundary.is_in_address || !has_quotient || cut >= WORD_LANES;
        if (!is_worthwhile || cut == last || cut % last != 0 || tiling.count == MOST_LEVELS)
            continue;
        struct tiling finer = tiling;
        finer.levels[finer.count++].unit = cut;
        fit_capacities(span, &finer, positions);
        if (!keeps_blocks || tiling_keeps_blocks(span, &finer))
            tiling = finer;
    }
    return tiling;
}

const char *tiling_describe(struct graph *graph, const struct tiling *tiling)
{
    const char *text = "";
    for (int i = tiling->count - 1; i >= 0; i--)
        text = compilation_format(graph->compilation, "%s%" PRId64 "%s", text,
                                  tiling->levels[i].capacity, i > 0 ? "x" : "");
    return text;
}
