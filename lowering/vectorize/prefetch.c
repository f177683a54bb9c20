/* Emits the fetches that prefetch.h describes, and the loops over strips. */
#include "lowering/vectorize/prefetch.h"

#include "lowering/support/arith.h"
#include "lowering/vectorize/fetch_box.h"

#include <inttypes.h>

enum { LEAD_FRACTION = 4 }; /* of a block */

static struct node *is_at_least(struct emitter *e, struct node *value, int64_t least)
{
    return graph_compare(e->graph, I_SGE, value, i32_node(e, least));
}

static struct node *is_worth_fetching(struct emitter *e, struct fetch_box box,
                                      struct axis_ranges ranges)
{
    struct node *row = op_node(e, OP_MAX_S, box.width, i32_node(e, VECTOR_BYTES));
    struct node *test = box.max_height == 1 ? is_at_least(e, box.width, FETCH_MIN_BYTES)
                        : row->op == OP_CONSTANT
                            ? is_at_least(e, box.height, divide_up(FETCH_MIN_BYTES, row->value))
                            : is_at_least(e, op_node(e, OP_MUL, row, box.height), FETCH_MIN_BYTES);
    for (int i = 0; i < ranges.count; i++)
        if (ranges.at[i].count->range.min < 1)
            test = op_node(e, OP_AND, test, is_at_least(e, ranges.at[i].count, 1));
    return test;
}

static void emit_l2fetch(struct emitter *e, MlirValue start, struct fetch_box box)
{
    struct node *sizes[] = {box.width, box.height, box.stride};
    MlirValue fields[3];
    for (int i = 0; i < 3; i++) {
        int64_t max = i == 0 ? box.max_width : i == 1 ? box.max_height : 0;
        fields[i] = emit_scalar(
            e, max > FETCH_FIELD_MAX ? op_node(e, OP_MIN_S, sizes[i], i32_node(e, FETCH_FIELD_MAX))
                                     : sizes[i]);
    }
    IR_OP(cursor(e), "hvx.prefetch", .operands = VALUES(start, fields[0], fields[1], fields[2]));
}

static void fetch_if(struct emitter *e, struct node *test, struct node *start, struct fetch_box box)
{
    struct node *fits =
        graph_compare(e->graph, I_ULT, op_node(e, OP_SUB, box.stride, i32_node(e, 1)),
                      i32_node(e, FETCH_FIELD_MAX));
    struct if_branch branch =
        branch_open(e, emit_scalar(e, op_node(e, OP_AND, test, fits)), BARRIER_MEMORY);
    emit_l2fetch(e, place_pointer(e, start).value, box);
    branch_close(e, &branch, NO_VALUES);
}

static struct node *value_at_start(struct emitter *e, struct node *value, struct axis_ranges ranges)
{
    g_autoptr(GHashTable) starts = g_hash_table_new(NULL, NULL);
    for (int i = 0; i < ranges.count; i++)
        g_hash_table_insert(starts, graph_iota(e->graph, ranges.at[i].axis), ranges.at[i].from);
    return graph_substitute(e->graph, value, starts);
}

/* The last of `ranges` is the strip's. */
static void fetch_streams(struct emitter *e, const struct prefetch_plan *plan,
                          struct axis_ranges ranges, struct node *test)
{
    struct if_branch branch = branch_open(e, emit_scalar(e, test), BARRIER_ALL);
    /* The last lead may still be pending. A zero field cancels it, to make room. */
    if (plan->count == PENDING_PREFETCHES)
        emit_l2fetch(e, launch_field(e, 0).value,
                     (struct fetch_box){i32_node(e, 0), i32_node(e, 0), i32_node(e, 0), 0, 0});
    for (int i = 0; i < plan->count; i++) {
        struct node *load = plan->loads[i];
        struct fetch_box box = box_of(e, operand(load, 0), load->type, ranges);
        if (box.width)
            fetch_if(e, value_at_start(e, operand(load, 1), ranges),
                     value_at_start(e, operand(load, 0), ranges), box);
    }
    branch_close(e, &branch, NO_VALUES);
}

/* What a loop over `range` covers. Inside the loop over steps, that is only the steps at hand. */
static struct axis_ranges ranges_within(const struct nest_walk *w, struct axis_range range)
{
    struct emitter *e = w->e;
    struct axis_ranges ranges = full_ranges(e, w->prefetch->inside);
    if (w->sched && range.axis == w->sched->inner) {
        struct axis *axis = w->nest->lanes;
        struct node *from = op_node(e, OP_ADD, graph_iota(e->graph, axis), w->steps->at[0].offset);
        int64_t lanes = MIN(w->steps->count * w->steps->at[0].lanes, axis->capacity);
        ranges.at[ranges.count++] = (struct axis_range){axis, from, i32_node(e, lanes), lanes};
    }
    ranges.at[ranges.count++] = range;
    return ranges;
}

static struct axis_range with_lead(const struct nest_walk *w, struct axis_range range)
{
    int64_t lead = w->prefetch->block / LEAD_FRACTION;
    range.count = op_node(w->e, OP_ADD, range.count, i32_node(w->e, lead));
    range.max += lead;
    return range;
}

/* A strip of `size` positions, in blocks of at most `block`. A lone stream takes the boxes of the
 * first strip for all, since they are loop-invariant, and its overrun delays no other stream. */
static void fetch_strip(const struct nest_walk *w, const struct strip *strip, struct node *end,
                        int64_t size, int64_t block, struct node *test)
{
    struct emitter *e = w->e;
    struct axis_range range = {w->prefetch->axis, strip->from, strip->count, size};
    if (w->prefetch->count == 1)
        range.count = op_node(e, OP_MIN_S, end, i32_node(e, size));
    if (size > block) {
        struct node *length = i32_node(e, block);
        struct axis_range first = {range.axis, range.from, op_node(e, OP_MIN_S, end, length),
                                   block};
        fetch_streams(e, w->prefetch, ranges_within(w, first), test);
        range = (struct axis_range){range.axis, op_node(e, OP_ADD, range.from, length),
                                    op_node(e, OP_SUB, range.count, length), size - block};
        test = op_node(e, OP_AND, test, graph_compare(e->graph, I_SLT, range.from, end));
    }
    bool has_next = strip->loop.body.ptr || end->op != OP_CONSTANT;
    fetch_streams(e, w->prefetch, ranges_within(w, has_next ? with_lead(w, range) : range), test);
}

static void open_strip_loop(struct emitter *e, struct strip *strip, struct node *size,
                            int64_t capacity)
{
    struct node *end = strip->count;
    strip->loop = loop_open(e, strip->from, end, size, strip->carried);
    strip->carried = strip->loop.carried;
    strip->from = bound_leaf(e, strip->loop.counter, size->range.trailing_zeros);
    strip->from->range.min = 0;
    strip->from->range.max = capacity - 1;
    strip->count = size;
    if (!node_equals(op_node(e, OP_REM_U, end, size), 0)) {
        struct node *left = op_node(e, OP_MIN_S, op_node(e, OP_SUB, end, strip->from), size);
        strip->count = bound_leaf(e, emit_scalar(e, left), left->range.trailing_zeros);
        strip->count->range.min = 1;
        strip->count->range.max = size->range.max;
    }
}

static bool has_constant_extents(struct axes axes)
{
    for (int i = 0; i < axes.count; i++)
        if (axes.at[i]->extent->op != OP_CONSTANT)
            return false;
    return true;
}

struct strip strip_open(const struct nest_walk *w, struct axis *axis, struct node *end, int step,
                        struct tuple state)
{
    struct emitter *e = w->e;
    const struct prefetch_plan *plan = w->prefetch;
    struct strip strip = {i32_node(e, 0), end, .carried = state};
    if (!axis || plan->axis != axis || w->is_slow_path)
        return strip;
    struct axis_ranges all =
        ranges_within(w, (struct axis_range){axis, strip.from, end, axis->capacity});
    struct fetch_box box = box_of(e, operand(plan->loads[0], 0), plan->loads[0]->type, all);
    if (box_bytes(box) < FETCH_MIN_BYTES)
        return strip;
    struct node *test = is_worth_fetching(e, box, all);
    /* A strip restarts the pipelined loop, so one stream takes two blocks at a time. Two streams
     * cannot, but IEEE arithmetic's pipeline is so long that it is worth blocks twice the size. */
    bool is_doubled = plan->count == 2 && w->sched && w->sched->has_ieee_arithmetic;
    int64_t block = step ? round_up(plan->block << is_doubled, step) : axis->capacity;
    int64_t size = MIN(plan->count == 1 ? 2 * block : block, axis->capacity);
    struct node *length = i32_node(e, size);
    if (!has_constant_extents(plan->inside)) /* short rows are not worth several strips */
        length = graph_select(e->graph, test, length, i32_node(e, round_up(axis->capacity, size)));
    if (size < axis->capacity)
        open_strip_loop(e, &strip, length, axis->capacity);
    fetch_strip(w, &strip, end, size, block, test);
    return strip;
}

struct for_loop strip_loop_open(struct emitter *e, const struct strip *strip, int step,
                                struct node **position)
{
    /* In this form LLVM sees that there is a trip, and adds no guard. */
    struct builder *b = cursor(e);
    MlirValue last = emit_scalar(e, op_node(e, OP_SUB, strip->count, i32_node(e, 1)));
    last = ir_binary_with(b, "arith.andi", ir_binary_with(b, "arith.divui", last, step), 0xffffff);
    struct node *trips = bound_leaf(e, ir_binary_with(b, "arith.addi", last, 1), 0);
    struct for_loop loop = loop_open(e, i32_node(e, 0), trips, i32_node(e, 1), strip->carried);
    *position = op_node(e, OP_ADD, strip->from,
                        op_node(e, OP_MUL, bound_leaf(e, loop.counter, 0), i32_node(e, step)));
    return loop;
}

struct tuple strip_close(struct emitter *e, const struct strip *strip, struct tuple state)
{
    return strip->loop.body.ptr ? loop_close(e, &strip->loop, state, false) : state;
}

struct strip_mined_loop strip_mined_open(const struct nest_walk *w, struct axis *axis,
                                         struct tuple state)
{
    struct emitter *e = w->e;
    struct strip_mined_loop loops = {.strip = strip_open(w, axis, axis->extent, 1, state)};
    if (!loops.strip.loop.body.ptr) {
        loops.loop = axis_loop_open(e, axis, state);
        return loops;
    }
    struct node *position;
    loops.loop = strip_loop_open(e, &loops.strip, 1, &position);
    scope_bind(e->scope, graph_iota(e->graph, axis), 0, emit_scalar(e, position));
    return loops;
}

struct tuple strip_mined_close(struct emitter *e, const struct strip_mined_loop *loops,
                               struct tuple next, bool is_parallel)
{
    return strip_close(e, &loops->strip, loop_close(e, &loops->loop, next, is_parallel));
}

struct strip_mined_loop *outer_loops_open(const struct nest_walk *w, struct axes axes)
{
    struct strip_mined_loop *loops =
        NEW(w->e->compilation, struct strip_mined_loop, axes.count + 1);
    for (int i = 0; i < axes.count; i++)
        loops[i] = strip_mined_open(w, axes.at[i], NO_VALUES);
    return loops;
}

void outer_loops_close(struct emitter *e, struct axes axes, const struct strip_mined_loop *loops)
{
    for (int i = axes.count - 1; i >= 0; i--)
        strip_mined_close(e, &loops[i], NO_VALUES, false);
}

bool may_prefetch(const struct emitter *e)
{
    const struct options *options = &e->compilation->options;
    return options->prefetches && !options->is_large && !e->is_rare && e->serial_depth == 0;
}

void prefetch_tile(struct emitter *e, const struct node *load, const struct tile *tile,
                   struct node *holds)
{
    if (!may_prefetch(e) || node_equals(holds, 0))
        return;
    struct axis_ranges ranges = full_ranges(e, tile->axes);
    struct fetch_box box = box_of(e, tile_address(e->graph, tile, NULL), tile->type, ranges);
    if (box_bytes(box) < FETCH_MIN_BYTES)
        return;
    if (box.max_height == 1 && box.max_width > FETCH_FIELD_MAX) {
        struct node *lines = op_node(e, OP_SHR_U, box.width, i32_node(e, LINE_ZERO_BITS));
        box = (struct fetch_box){box.stride, lines, box.stride, VECTOR_BYTES,
                                 box.max_width / VECTOR_BYTES};
    }
    report(e->compilation, load->location, "load: prefetched at once, up to %" PRId64 " bytes",
           box_bytes(box));
    fetch_if(e, op_node(e, OP_AND, holds, is_worth_fetching(e, box, ranges)), tile->base, box);
}

void prefetch_bytes(struct emitter *e, const struct node *load, struct node *start,
                    struct node *bytes, struct node *holds)
{
    struct node *test = op_node(e, OP_AND, holds, is_at_least(e, bytes, FETCH_MIN_BYTES));
    if (!may_prefetch(e) || node_equals(test, 0))
        return;
    int64_t most = MAX(e->compilation->options.cache_bytes / VECTOR_BYTES, 1);
    struct node *lines = op_node(e, OP_SHR_U, bytes, i32_node(e, LINE_ZERO_BITS));
    struct node *line = i32_node(e, VECTOR_BYTES);
    report(e->compilation, load->location, "load: prefetched at once");
    fetch_if(e, test, start,
             (struct fetch_box){line, op_node(e, OP_MIN_U, lines, i32_node(e, most)), line,
                                VECTOR_BYTES, most});
}
