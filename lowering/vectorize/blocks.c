/* Walks the statements of a block. Control flow carries scalars as they are, and tiles in scratch.
 */
#include "lowering/graph/affine.h"
#include "lowering/vectorize/statements.h"

/* Works out a scalar that reads memory, here and now. */
static void read_scalar(struct emitter *e, struct node *value)
{
    struct draft draft = draft_open(e, value, NULL, value->axes, NULL);
    draft.owner = value;
    struct node *expression = fuse(e, &draft, value);
    draft_release(e, &draft);
    frame_open_here(e, FENCE_MEMORY);
    MlirValue result = scalar(e, expression);
    frame_close(e);
    frame_bind(e->frame, value, 0, result);
}

static void keep(struct emitter *e, struct node *value)
{
    if (value->axes.count == 0) {
        read_scalar(e, value);
        return;
    }
    struct axis *lanes = plan_usage(e->plan, value)->lanes;
    struct tile *tile =
        tile_create(e, value->type, value->axes, lanes ? lanes : plan_lanes(e->plan, value->axes),
                    last_time(e, value));
    fill_tiles(e, &tile, NODES(value), "tile kept in scratch");
    e->tiles[value->id] = tile;
}

static void begin_moment(struct emitter *e, const struct moment *moment)
{
    if (e->serial_depth == 0) {
        e->time = moment->time;
        scratch_expire(e->scratch, e->time);
    }
    for (struct node *value = moment->first_due; value;
         value = plan_usage(e->plan, value)->next_due)
        keep(e, value);
}

/* A tile for each of `values` that has axes, which lasts through `statement` and while the value
 * does. */
static struct tile **tiles_for(struct emitter *e, const struct node *statement, struct nodes values)
{
    struct tile **tiles = NEW(e->compilation, struct tile *, values.count + 1);
    int end_time = plan_usage(e->plan, statement)->moment->end_time;
    for (int i = 0; i < values.count; i++) {
        const struct node *value = values.at[i];
        if (value->axes.count)
            tiles[i] = tile_create(e, value->type, value->axes, plan_lanes(e->plan, value->axes),
                                   MAX(last_time(e, value), end_time));
    }
    return tiles;
}

static struct nodes last_nodes(struct nodes nodes, int count)
{
    return (struct nodes){count, nodes.at + nodes.count - count};
}

/* Writes the values that have tiles, and returns the others. */
static struct state pass_values(struct emitter *e, struct nodes values, struct tile *const *tiles)
{
    fill_tiles(e, tiles, values, "carried tile");
    struct state state = state_create(e, 3 * values.count);
    state.count = 0;
    for (int i = 0; i < values.count; i++)
        if (!tiles[i])
            state.at[state.count++] = scalar(e, values.at[i]);
    return state;
}

/* The reverse. Returns how many values of the state it took. */
static int receive_values(struct emitter *e, struct nodes values, struct tile *const *tiles,
                          struct state state)
{
    int taken = 0;
    for (int i = 0; i < values.count; i++)
        if (tiles[i])
            e->tiles[values.at[i]->id] = tiles[i];
        else
            frame_bind(e->frame, values.at[i], 0, state.at[taken++]);
    return taken;
}

static void lower_body(struct emitter *e, const struct node *statement, int index,
                       struct tile *const *targets)
{
    const struct block *body = statement->bodies[index];
    struct nodes yields =
        last_nodes(body->yields, body->yields.count - (statement->op == OP_WHILE && index == 0));
    for (int i = 0; i < yields.count; i++)
        if (yields.at[i]->op == OP_DOT && yields.at[i]->block == body && targets[i] &&
            axes_equal(targets[i]->axes, yields.at[i]->axes))
            e->targets[yields.at[i]->id] = targets[i];
    lower_block(e, body, plan_usage(e->plan, statement)->body_ends[index]);
}

/* Appends the tiles' addresses to a state that has room for them. */
static void carry_addresses(struct emitter *e, struct state *state, struct tile *const *tiles,
                            int count)
{
    for (int i = 0; i < count; i++)
        if (tiles[i])
            state->at[state->count++] = scalar(e, tiles[i]->base);
}

/* Tiles like `like`, at the addresses that `*addresses` points to, which it moves past them. */
static struct tile **tiles_at(struct emitter *e, struct tile *const *like, int count,
                              const MlirValue **addresses)
{
    struct tile **tiles = NEW(e->compilation, struct tile *, count + 1);
    for (int i = 0; i < count; i++)
        if (like[i]) {
            tiles[i] = NEW(e->compilation, struct tile, 1);
            *tiles[i] = *like[i];
            tiles[i]->base = bound_leaf(e, *(*addresses)++, LINE_ZERO_BITS);
        }
    return tiles;
}

static int count_scalars(struct tile *const *tiles, int count)
{
    int scalars = 0;
    for (int i = 0; i < count; i++)
        scalars += !tiles[i];
    return scalars;
}

/* Each carried tile has two places, which swap on every trip, so that the old value stays whole
 * while the new one is written. */
static void lower_for(struct emitter *e, const struct node *statement)
{
    const struct block *body = statement->bodies[0];
    int count = statement->results.count;
    struct tile **first = tiles_for(e, statement, statement->results);
    struct tile **second = tiles_for(e, statement, statement->results);
    struct state state = pass_values(e, last_nodes(statement->operands, count), first);
    carry_addresses(e, &state, first, count);
    carry_addresses(e, &state, second, count);

    struct loop loop =
        loop_open(e, operand(statement, 0), operand(statement, 1), operand(statement, 2), state);
    frame_bind(e->frame, body->parameters.at[0], 0, loop.counter);
    const MlirValue *addresses = loop.carried.at + count_scalars(first, count);
    struct tile **old = tiles_at(e, first, count, &addresses);
    struct tile **next = tiles_at(e, first, count, &addresses);
    receive_values(e, last_nodes(body->parameters, count), old, loop.carried);
    lower_body(e, statement, 0, next);
    state = pass_values(e, body->yields, next);
    carry_addresses(e, &state, next, count);
    carry_addresses(e, &state, old, count);
    state = loop_close(e, &loop, state, false);

    addresses = state.at + count_scalars(first, count);
    receive_values(e, statement->results, tiles_at(e, first, count, &addresses), state);
}

static void lower_while(struct emitter *e, const struct node *statement)
{
    const struct block *before = statement->bodies[0], *after = statement->bodies[1];
    struct tile **entering = tiles_for(e, statement, before->parameters);
    struct tile **leaving = tiles_for(e, statement, statement->results);
    struct state initial = pass_values(e, statement->operands, entering);

    MlirBlock test = state_block(e, initial);
    frame_open(e, test, FENCE_NONE);
    receive_values(e, before->parameters, entering, state_of_block(e, test, 0));
    lower_body(e, statement, 0, leaving);
    struct state passed =
        pass_values(e, last_nodes(before->yields, statement->results.count), leaving);
    state_yield(e, "scf.condition",
                state_joined(e, VALUES(scalar(e, before->yields.at[0])), passed));

    MlirBlock body = state_block(e, passed);
    frame_open(e, body, FENCE_NONE);
    receive_values(e, after->parameters, leaving, state_of_block(e, body, 0));
    lower_body(e, statement, 1, entering);
    state_yield(e, "scf.yield", pass_values(e, after->yields, entering));

    struct op_parts parts = {.operands = {initial.count, initial.at}, .bodies = BODIES(test, body)};
    receive_values(e, statement->results, leaving, state_op(e, "scf.while", parts, passed));
}

static void lower_if(struct emitter *e, const struct node *statement)
{
    struct tile **tiles = tiles_for(e, statement, statement->results);
    struct branch branch = branch_open(e, scalar(e, operand(statement, 0)), FENCE_ALL);
    bool was_rare = e->is_rare;
    gsize reported = e->compilation->report->len;
    e->is_rare |= statement->value & BRANCH_IS_RARE;
    lower_body(e, statement, 0, tiles);
    branch_otherwise(e, &branch, pass_values(e, statement->bodies[0]->yields, tiles));
    if (e->is_rare)
        g_string_truncate(e->compilation->report, reported);
    e->is_rare = was_rare;
    bool was_apart = e->is_apart;
    e->is_apart |= statement->value & BRANCH_ON_OVERLAP;
    lower_body(e, statement, 1, tiles);
    e->is_apart = was_apart;
    struct state results =
        branch_close(e, &branch, pass_values(e, statement->bodies[1]->yields, tiles));
    receive_values(e, statement->results, tiles, results);
}

static void lower_assert(struct emitter *e, const struct node *assertion)
{
    struct draft draft =
        draft_open(e, assertion, "assert", assertion->axes, plan_lanes(e->plan, assertion->axes));
    draft.nest.assertion = assertion;
    draft.nest.condition = fuse(e, &draft, operand(assertion, 0));
    draft.nest.effort = EFFORT_LEAST;
    draft_finish(e, &draft);
}

static void lower_moment(struct emitter *e, struct nodes statements)
{
    struct node *statement = statements.at[0];
    frame_builder(e->frame, statement);
    switch (statement->op) {
    case OP_LOAD:
        if (statement->axes.count == 0)
            read_scalar(e, statement);
        break;
    case OP_STORE:
        lower_stores(e, statements);
        break;
    case OP_REDUCE:
    case OP_SCAN:
        if (is_serial(statement))
            lower_serial(e, statement, SERIAL_COMBINER);
        else
            (statement->op == OP_SCAN ? lower_scan : lower_reductions)(e, statements);
        break;
    case OP_ATOMIC:
        if (!lower_atomic_rows(e, statement))
            lower_serial(e, statement, SERIAL_ATOMIC);
        break;
    case OP_MAP:
    case OP_PRINT:
        lower_serial(e, statement, statement->op == OP_MAP ? SERIAL_MAP : SERIAL_PRINT);
        break;
    case OP_DOT:
        lower_dot(e, statement);
        break;
    case OP_FOR:
        lower_for(e, statement);
        break;
    case OP_WHILE:
        lower_while(e, statement);
        break;
    case OP_IF:
        lower_if(e, statement);
        break;
    case OP_ASSERT:
        lower_assert(e, statement);
        break;
    case OP_CONSTANT ... OP_EXTRACT: /* pure, so in no block */
    case OP_COUNT:
        fail_internal(e->compilation, statement->location, "a block holds a pure op");
    }
}

void lower_block(struct emitter *e, const struct block *block, const struct moment *end)
{
    EACH_STATEMENT (statement, block) {
        const struct moment *moment = plan_usage(e->plan, statement)->moment;
        if (statement != moment->statements.at[moment->statements.count - 1])
            continue;
        begin_moment(e, moment);
        lower_moment(e, moment->statements);
    }
    begin_moment(e, end);
}
