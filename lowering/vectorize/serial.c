/* Statements that run an element at a time, in ascending order: atomics, prints, and those whose
 * body has control flow. */
#include "lowering/target/costs.h"
#include "lowering/vectorize/statements.h"

/* The `format` of the runtime's trihex_print. */
enum { FORMAT_HEX = 0x100, FORMAT_SIGNED = 0x200, FORMAT_FLOAT = 0x400, FORMAT_POINTER = 0x800 };

struct serial_op {
    const struct node *statement;
    struct nodes operands; /* as fused expressions */
    struct nodes results;
    struct tile **tiles;
};

struct tuple run_body(struct emitter *e, const struct node *statement, struct tuple arguments)
{
    const struct block *body = statement->bodies[0];
    scope_open_inline(e, BARRIER_ALL);
    for (int i = 0; i < arguments.count; i++)
        scope_bind(e->scope, body->parameters.at[i], 0, arguments.at[i]);
    e->serial_depth++;
    lower_block(e, body, plan_info(e->plan, statement)->body_ends[0]);
    e->serial_depth--;
    struct tuple results = step_values(e, body->yields.at, body->yields.count);
    scope_close(e);
    return results;
}

static struct node *along_scan(struct emitter *e, const struct node *statement,
                               struct node *expression)
{
    return statement->op == OP_SCAN && statement->value
               ? reverse_along(e, expression, statement->axis)
               : expression;
}

/* The combination so far is the result of the previous position, which is in its tile. */
static struct tuple run_combiner(struct emitter *e, const struct serial_op *serial)
{
    const struct node *statement = serial->statement;
    struct node *position = graph_iota(e->graph, statement->axis);
    struct tuple inputs = step_values(e, serial->operands.at, serial->operands.count);
    struct if_branch branch = branch_open(
        e, emit_scalar(e, graph_compare(e->graph, I_NE, position, i32_node(e, 0))), BARRIER_ALL);
    g_autoptr(GHashTable) previous = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(previous, position, op_node(e, OP_SUB, position, i32_node(e, 1)));
    struct tuple earlier = tuple_create(e, inputs.count);
    for (int i = 0; i < inputs.count; i++) {
        struct node *read = tile_read(e, serial->tiles[i], serial->results.at[i], NULL);
        earlier.at[i] =
            emit_scalar(e, graph_substitute(e->graph, along_scan(e, statement, read), previous));
    }
    branch_otherwise(e, &branch,
                     run_body(e, statement,
                              tuple_joined(e, (struct values){earlier.count, earlier.at}, inputs)));
    return branch_close(e, &branch, inputs);
}

static struct node *program_id(struct emitter *e, const struct node *statement, int grid_axis)
{
    if (grid_axis > 0)
        return graph_intern(
            e->graph, &(struct node){.op = OP_PROGRAM_ID, .type = TYPE_I32, .value = grid_axis});
    const struct block *grid = statement->block;
    while (grid->parent && grid->parent->owner)
        grid = grid->parent;
    return grid->owner && grid->owner->op == OP_FOR ? grid->parameters.at[0] : i32_node(e, 0);
}

/* The printed tensor's sizes as little-endian words, up to a zero. */
static MlirValue print_shape(struct emitter *e, const struct node *print)
{
    int rank = MAX(print->operands.count - 2, 0);
    uint32_t *sizes = NEW(e->compilation, uint32_t, rank + 1);
    for (int i = 0; i < rank; i++)
        sizes[i] = GUINT32_TO_LE((uint32_t)operand(print, 2 + i)->value);
    return constant_data(e->scope, (const char *)sizes, (rank + 1) * sizeof *sizes);
}

static void run_print(struct emitter *e, const struct serial_op *serial)
{
    const struct node *print = serial->statement;
    struct graph *graph = e->graph;
    struct node *bits = graph_constant(graph, TYPE_I64, 0), *position = i32_node(e, 0);
    int format = (print->value & PRINT_HEX ? FORMAT_HEX : 0) |
                 (print->value & PRINT_SIGNED ? FORMAT_SIGNED : 0) |
                 (print->value & PRINT_POINTER ? FORMAT_POINTER : 0);
    if (serial->operands.count) {
        bits = serial->operands.at[0];
        position = serial->operands.at[1];
        if (type_is_float(bits->type)) {
            format |= FORMAT_FLOAT;
            if (type_bits(bits->type) < 32)
                bits = graph_cast(graph, OP_FEXTEND, TYPE_F32, bits);
            bits = graph_cast(graph, OP_BITCAST, type_integer(type_bits(bits->type)), bits);
        }
        format |= type_bits(bits->type);
        if (bits->type != TYPE_I64)
            bits = graph_cast(graph, OP_EXTEND_U, TYPE_I64, bits);
    }
    struct node *const numbers[] = {program_id(e, print, 0), program_id(e, print, 1),
                                    program_id(e, print, 2), position,
                                    i32_node(e, format),     bits};
    struct tuple rest = step_values(e, numbers, G_N_ELEMENTS(numbers));
    MlirValue prefix = constant_data(e->scope, print->text, strlen(print->text));
    MlirValue shape = print_shape(e, print);
    struct tuple all = tuple_joined(e, VALUES(launch_field(e, 0).value, prefix, shape), rest);
    call_routine(e, "trihex_print", (struct values){all.count, all.at});
}

static struct tuple run_serial(struct emitter *e, const struct serial_op *serial,
                               enum serial_kind kind)
{
    switch (kind) {
    case SERIAL_ATOMIC:
        return run_atomic(e, serial->statement, serial->operands);
    case SERIAL_MAP:
        return run_body(e, serial->statement,
                        step_values(e, serial->operands.at, serial->operands.count));
    case SERIAL_COMBINER:
        return run_combiner(e, serial);
    case SERIAL_PRINT:
        run_print(e, serial);
    }
    return NO_VALUES;
}

static void store_serial_results(struct emitter *e, const struct serial_op *serial,
                                 struct tuple values)
{
    for (int i = 0; i < serial->results.count; i++) {
        struct node *leaf = new_leaf(e, serial->results.at[i]->type, (struct axes){0});
        scope_bind(e->scope, leaf, 0, values.at[i]);
        struct nest_write write = tile_write(e, serial->tiles[i], leaf);
        write.address = along_scan(e, serial->statement, write.address);
        step_store(e, &write, emit_scalar(e, write.value));
    }
}

void lower_serial(struct emitter *e, struct node *statement, enum serial_kind kind)
{
    if (kind != SERIAL_PRINT)
        note_scalar_work(e, statement, axes_usual(statement->axes) * COST_CALL / 4,
                         "it runs an element at a time");
    bool is_wanted_atomic =
        statement->op == OP_ATOMIC && plan_info(e->plan, statement)->first.point;
    struct serial_op serial = {
        statement, graph_nodes(e->graph, statement->operands.count, statement->operands.at),
        is_wanted_atomic ? NODES(statement) : statement->results, NULL};
    struct nest_builder nb = nest_open(e, statement, NULL, statement->axes, NULL);
    for (int i = 0; i < serial.operands.count; i++)
        serial.operands.at[i] = along_scan(e, statement, fuse_value(e, &nb, serial.operands.at[i]));
    nest_release(e, &nb);
    serial.tiles = NEW(e->compilation, struct tile *, serial.results.count + 1);
    for (int i = 0; i < serial.results.count; i++) {
        struct node *result = serial.results.at[i];
        serial.tiles[i] = tile_create(e, result->type, result->axes,
                                      plan_lanes(e->plan, result->axes), live_until(e, result));
    }
    report(e->compilation, statement->location,
           "%s: scalar loop, since it acts on one element at a time", op_table[statement->op].name);
    scope_open_inline(e, BARRIER_MEMORY);
    scope_builder(e->scope, statement);
    fence_shared_atomic(e, statement);
    struct for_loop *loops = loops_open(e, statement->axes);
    store_serial_results(e, &serial, run_serial(e, &serial, kind));
    loops_close(e, statement->axes, loops);
    fence_shared_atomic(e, statement);
    scope_close(e);
    for (int i = 0; i < serial.results.count; i++)
        set_result(e, serial.results.at[i], serial.tiles[i]);
}
