/* Atomics. One that other threads may see updates an element at a time by compare-and-swap, with a
 * fence before the first and after the last. One that is private to the launch needs neither, as a
 * kernel with atomics runs on one thread: if contiguous, it loads, updates and stores vectors. */
#include "lowering/vectorize/statements.h"

#include <mlir-c/Dialect/LLVM.h>

enum { ORDERING_MONOTONIC = 2, ORDERING_ACQUIRE_RELEASE = 6 }; /* the LLVM dialect's numbers */

static bool is_shared(const struct node *statement)
{
    return statement->op == OP_ATOMIC && !statement->value;
}

static struct attribute ordering(struct emitter *e, const char *name, int order)
{
    return (struct attribute){name, ir_int_attribute(cursor(e), TYPE_I64, order)};
}

void fence_shared_atomic(struct emitter *e, const struct node *statement)
{
    if (is_shared(statement))
        IR_OP(cursor(e), "llvm.fence",
              .attributes = ATTRIBUTES(ordering(e, "ordering", ORDERING_ACQUIRE_RELEASE)));
}

static MlirValue reinterpret(struct emitter *e, MlirValue value, enum type type)
{
    if (type_from_mlir(mlirValueGetType(value)) == type)
        return value;
    return ir_value(cursor(e), "arith.bitcast", ir_scalar_type(cursor(e), type), VALUES(value));
}

/* An aligned load or store of up to 8 bytes is indivisible, and is valid in VTCM too. */
static MlirOperation access_once(struct emitter *e, const char *name, struct values operands,
                                 struct types results)
{
    return IR_OP(cursor(e), name, .operands = operands, .results = results,
                 .attributes = ATTRIBUTES({"volatile_", ir_flag_attribute(cursor(e), true)}));
}

static MlirValue updated_bits(struct emitter *e, const struct node *atomic, MlirValue old_bits,
                              struct tuple values)
{
    MlirValue old = reinterpret(e, old_bits, atomic->type);
    return reinterpret(e, run_body(e, atomic, tuple_joined(e, VALUES(old), values)).at[0],
                       type_integer(type_bits(atomic->type)));
}

/* Gives the bits that were in memory, which are `expected` if the swap took place. */
static MlirValue compare_and_swap(struct emitter *e, MlirValue pointer, MlirValue expected,
                                  MlirValue desired)
{
    struct builder *b = cursor(e);
    MlirType bits = mlirValueGetType(expected);
    MlirType fields[] = {bits, ir_scalar_type(b, TYPE_I1)};
    MlirOperation swap =
        IR_OP(b, "llvm.cmpxchg", .operands = VALUES(pointer, expected, desired),
              .results = TYPES(mlirLLVMStructTypeLiteralGet(b->context, 2, fields, false)),
              .attributes = ATTRIBUTES(ordering(e, "success_ordering", ORDERING_MONOTONIC),
                                       ordering(e, "failure_ordering", ORDERING_MONOTONIC)));
    MlirAttribute first = mlirDenseI64ArrayGet(b->context, 1, (int64_t[]){0});
    return ir_result(IR_OP(b, "llvm.extractvalue", .operands = VALUES(ir_result(swap, 0)),
                           .results = TYPES(bits), .attributes = ATTRIBUTES({"position", first})),
                     0);
}

/* Tries until no other thread has come between the read and the write. Gives the old bits. */
static MlirValue update_shared(struct emitter *e, const struct node *atomic, MlirValue pointer,
                               MlirValue guess, struct tuple values)
{
    struct tuple like = {1, &guess};
    MlirBlock attempt = tuple_block(e, like), retry = tuple_block(e, like);
    scope_open(e, attempt, BARRIER_NONE);
    MlirValue expected = mlirBlockGetArgument(attempt, 0);
    MlirValue found =
        compare_and_swap(e, pointer, expected, updated_bits(e, atomic, expected, values));
    MlirOperation differs =
        IR_OP(cursor(e), "arith.cmpi", .operands = VALUES(found, expected),
              .results = TYPES(ir_scalar_type(cursor(e), TYPE_I1)),
              .attributes = ATTRIBUTES({"predicate", ir_int_attribute(cursor(e), TYPE_I64, I_NE)}));
    tuple_yield(e, "scf.condition", (struct tuple){2, (MlirValue[]){ir_result(differs, 0), found}});
    scope_open(e, retry, BARRIER_NONE);
    tuple_yield(e, "scf.yield", tuple_of_block(e, retry, 0));
    struct op_parts parts = {.operands = VALUES(guess), .bodies = BODIES(attempt, retry)};
    return tuple_op(e, "scf.while", parts, like).at[0];
}

static bool only_reads(const struct node *atomic)
{
    const struct block *body = atomic->bodies[0];
    return !body->first && body->yields.at[0] == body->parameters.at[0];
}

static bool only_writes(struct emitter *e, const struct node *atomic)
{
    const struct block *body = atomic->bodies[0];
    return !body->first && !plan_info(e->plan, atomic)->first.point &&
           !expression_uses(body->yields.at[0], body->parameters.at[0]);
}

static MlirValue update_element(struct emitter *e, const struct node *atomic, MlirValue pointer,
                                struct tuple values)
{
    MlirType bits = ir_scalar_type(cursor(e), type_integer(type_bits(atomic->type)));
    MlirValue old = only_writes(e, atomic)
                        ? ir_constant(cursor(e), bits, 0)
                        : ir_result(access_once(e, "llvm.load", VALUES(pointer), TYPES(bits)), 0);
    if (only_reads(atomic))
        return old;
    if (is_shared(atomic) && !only_writes(e, atomic))
        return update_shared(e, atomic, pointer, old, values);
    MlirValue updated = updated_bits(e, atomic, old, values);
    access_once(e, "llvm.store", VALUES(updated, pointer), (struct types){0});
    return old;
}

struct tuple run_atomic(struct emitter *e, const struct node *atomic, struct nodes operands)
{
    struct tuple values = step_values(e, operands.at + 2, operands.count - 2);
    MlirValue absent = emit_scalar(e, graph_constant(e->graph, atomic->type, 0));
    struct if_branch branch = branch_open(e, emit_scalar(e, operands.at[1]), BARRIER_NONE);
    MlirValue pointer = place_pointer(e, operands.at[0]).value;
    MlirValue old = reinterpret(e, update_element(e, atomic, pointer, values), atomic->type);
    branch_otherwise(e, &branch, (struct tuple){1, &old});
    return branch_close(e, &branch, (struct tuple){1, &absent});
}

static struct axis *contiguous_axis(struct emitter *e, const struct node *atomic)
{
    for (int i = atomic->axes.count - 1; i >= 0; i--)
        if (plan_is_contiguous(e->plan, atomic, atomic->axes.at[i]))
            return atomic->axes.at[i];
    return NULL;
}

bool lower_atomic_rows(struct emitter *e, struct node *atomic)
{
    struct graph *graph = e->graph;
    const struct block *body = atomic->bodies[0];
    struct axis *lanes = contiguous_axis(e, atomic);
    if (is_shared(atomic) || !lanes || body->first || !plans_for_hvx(&e->compilation->options))
        return false;
    struct nest_builder nb = nest_open(e, atomic, "atomic", atomic->axes, lanes);
    struct nest_write write = {fuse_value(e, &nb, operand(atomic, 0)),
                               fuse_value(e, &nb, operand(atomic, 1)), .store = atomic};
    if (!is_unit_stride(stride_of(plan_strides(e->plan, lanes), write.address), atomic->type)) {
        nest_release(e, &nb);
        return false;
    }
    struct node *absent = graph_constant(graph, atomic->type, 0);
    struct node *old =
        graph_intern(graph, &(struct node){.op = OP_LOAD,
                                           .type = atomic->type,
                                           .operands = NODES(write.address, write.mask, absent)});
    g_autoptr(GHashTable) arguments = g_hash_table_new(NULL, NULL);
    for (int i = 0; i < body->parameters.count; i++)
        g_hash_table_insert(arguments, body->parameters.at[i],
                            i ? fuse_value(e, &nb, operand(atomic, 1 + i)) : old);
    write.value = graph_substitute(graph, body->yields.at[0], arguments);
    nest_add_write(&nb, write);
    if (plan_info(e->plan, atomic)->first.point) {
        struct tile *tile =
            tile_create(e, atomic->type, atomic->axes, lanes, live_until(e, atomic));
        nest_add_write(&nb, tile_write(e, tile, old));
        e->tiles[atomic->id] = tile;
    }
    nb.nest.is_ordered = true;
    nest_finish(e, &nb);
    return true;
}
