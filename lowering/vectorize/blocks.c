/* Lowers a block's statements. Control flow carries scalars as SSA values, and tiles in scratch. */
#include "lowering/vectorize/statements.h"

/* Emits a scalar that reads memory at this point, so that no store can come before it. */
static void read_scalar(struct emitter *e, struct node *value)
{
    struct nest_builder nb = nest_open(e, value, NULL, value->axes, NULL);
    nb.owner = value;
    struct node *expression = fuse_value(e, &nb, value);
    nest_release(e, &nb);
    scope_open_inline(e, BARRIER_MEMORY);
    MlirValue result = emit_scalar(e, expression);
    scope_close(e);
    scope_bind(e->scope, value, 0, result);
}

static void materialize(struct emitter *e, struct node *value)
{
    struct axis *lanes = plan_info(e->plan, value)->lanes;
    struct tile *tile =
        tile_create(e, value->type, value->axes, lanes ? lanes : plan_lanes(e->plan, value->axes),
                    live_until(e, value));
    fill_tiles(e, &tile, NODES(value), "tile materialized in scratch");
    e->tiles[value->id] = tile;
}

static void begin_point(struct emitter *e, const struct program_point *point)
{
    if (e->serial_depth == 0) {
        e->time = point->time;
        scratch_free_dead(e->scratch, e->time);
    }
    for (struct node *value = point->first_inserted; value;
         value = plan_info(e->plan, value)->next_inserted)
        (value->axes.count ? materialize : read_scalar)(e, value);
}

/* A tile for each of `values` that has axes, which lasts through `statement` and while the value
 * does. */
static struct tile **tiles_for(struct emitter *e, const struct node *statement, struct nodes values)
{
    struct tile **tiles = NEW(e->compilation, struct tile *, values.count + 1);
    int end_time = plan_info(e->plan, statement)->point->end_time;
    for (int i = 0; i < values.count; i++) {
        const struct node *value = values.at[i];
        if (value->axes.count)
            tiles[i] = tile_create(e, value->type, value->axes, plan_lanes(e->plan, value->axes),
                                   MAX(live_until(e, value), end_time));
    }
    return tiles;
}

static struct nodes last_nodes(struct nodes nodes, int count)
{
    return (struct nodes){count, nodes.at + nodes.count - count};
}

/* Writes the values that have tiles, and returns the others. */
static struct tuple pass_values(struct emitter *e, struct nodes values, struct tile *const *tiles)
{
    fill_tiles(e, tiles, values, "carried tile");
    struct tuple state = tuple_create(e, 3 * values.count);
    state.count = 0;
    for (int i = 0; i < values.count; i++)
        if (!tiles[i])
            state.at[state.count++] = emit_scalar(e, values.at[i]);
    return state;
}

/* Binds each of `values` to its tile, or else to the next scalar of `state`. */
static void receive_values(struct emitter *e, struct nodes values, struct tile *const *tiles,
                           struct tuple state)
{
    int taken = 0;
    for (int i = 0; i < values.count; i++)
        if (tiles[i])
            e->tiles[values.at[i]->id] = tiles[i];
        else
            scope_bind(e->scope, values.at[i], 0, state.at[taken++]);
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
    lower_block(e, body, plan_info(e->plan, statement)->body_ends[index]);
}

/* Appends the tiles' addresses to a tuple that has room for them. */
static void carry_addresses(struct emitter *e, struct tuple *state, struct tile *const *tiles,
                            int count)
{
    for (int i = 0; i < count; i++)
        if (tiles[i])
            state->at[state->count++] = emit_scalar(e, tiles[i]->base);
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

/* Each carried tile has two buffers, which swap on every trip, so that the old value stays intact
 * while the new one is written. */
static void lower_for(struct emitter *e, const struct node *statement)
{
    const struct block *body = statement->bodies[0];
    int count = statement->results.count;
    struct tile **first = tiles_for(e, statement, statement->results);
    struct tile **second = tiles_for(e, statement, statement->results);
    struct tuple state = pass_values(e, last_nodes(statement->operands, count), first);
    carry_addresses(e, &state, first, count);
    carry_addresses(e, &state, second, count);

    struct for_loop loop =
        loop_open(e, operand(statement, 0), operand(statement, 1), operand(statement, 2), state);
    scope_bind(e->scope, body->parameters.at[0], 0, loop.counter);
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
    struct tuple initial = pass_values(e, statement->operands, entering);

    MlirBlock test = tuple_block(e, initial);
    scope_open(e, test, BARRIER_NONE);
    receive_values(e, before->parameters, entering, tuple_of_block(e, test, 0));
    lower_body(e, statement, 0, leaving);
    struct tuple passed =
        pass_values(e, last_nodes(before->yields, statement->results.count), leaving);
    tuple_yield(e, "scf.condition",
                tuple_joined(e, VALUES(emit_scalar(e, before->yields.at[0])), passed));

    MlirBlock body = tuple_block(e, passed);
    scope_open(e, body, BARRIER_NONE);
    receive_values(e, after->parameters, leaving, tuple_of_block(e, body, 0));
    lower_body(e, statement, 1, entering);
    tuple_yield(e, "scf.yield", pass_values(e, after->yields, entering));

    struct op_parts parts = {.operands = {initial.count, initial.at}, .bodies = BODIES(test, body)};
    receive_values(e, statement->results, leaving, tuple_op(e, "scf.while", parts, passed));
}

static void lower_if(struct emitter *e, const struct node *statement)
{
    struct tile **tiles = tiles_for(e, statement, statement->results);
    struct if_branch branch = branch_open(e, emit_scalar(e, operand(statement, 0)), BARRIER_ALL);
    bool was_rare = e->is_rare;
    gsize reported = e->compilation->report->len;
    e->is_rare |= statement->value & BRANCH_IS_RARE;
    lower_body(e, statement, 0, tiles);
    branch_otherwise(e, &branch, pass_values(e, statement->bodies[0]->yields, tiles));
    if (e->is_rare)
        g_string_truncate(e->compilation->report, reported);
    e->is_rare = was_rare;
    bool was_no_alias = e->is_no_alias;
    e->is_no_alias |= statement->value & BRANCH_ON_OVERLAP;
    lower_body(e, statement, 1, tiles);
    e->is_no_alias = was_no_alias;
    struct tuple results =
        branch_close(e, &branch, pass_values(e, statement->bodies[1]->yields, tiles));
    receive_values(e, statement->results, tiles, results);
}

static void lower_assert(struct emitter *e, const struct node *assertion)
{
    struct nest_builder nb =
        nest_open(e, assertion, "assert", assertion->axes, plan_lanes(e->plan, assertion->axes));
    nb.nest.assertion = assertion;
    nb.nest.condition = fuse_value(e, &nb, operand(assertion, 0));
    nb.nest.effort = EFFORT_LEAST;
    nest_finish(e, &nb);
}

static void lower_statements(struct emitter *e, struct nodes statements)
{
    struct node *statement = statements.at[0];
    scope_builder(e->scope, statement);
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
        if (is_serial_op(statement))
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
        note_vector_work(e, statement,
                         axes_usual(statement->axes) * (double)statement->axis->usual / WORD_LANES);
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

void lower_block(struct emitter *e, const struct block *block, const struct program_point *end)
{
    EACH_STATEMENT (statement, block) {
        const struct program_point *point = plan_info(e->plan, statement)->point;
        if (statement != point->statements.at[point->statements.count - 1])
            continue;
        begin_point(e, point);
        lower_statements(e, point->statements);
    }
    begin_point(e, end);
}
