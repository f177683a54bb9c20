/* Turns statements into nests, following the plan. */
#ifndef TRIHEX_VECTORIZE_STATEMENTS_H
#define TRIHEX_VECTORIZE_STATEMENTS_H

#include "lowering/vectorize/nest.h"

/* fuse.c */

/* A nest that is being put together. */
struct nest_builder {
    struct nest nest;
    const struct node *owner; /* the value that it exists to compute, if any */
    GHashTable *expressions;  /* node of the graph -> its fused expression */
    GPtrArray *fused; /* values that it materializes in passing, each followed by its tile */
    GPtrArray *loads; /* from the caller's memory */
};

struct nest_builder nest_open(struct emitter *e, const struct node *source, const char *purpose,
                              struct axes axes, struct axis *lanes);
/* The fused expression for `value` in this nest. It may first emit a transpose or a gather. */
struct node *fuse_value(struct emitter *e, struct nest_builder *nb, struct node *value);
struct nest_write tile_write(struct emitter *e, const struct tile *tile, struct node *expression);
void nest_materialize(struct emitter *e, struct nest_builder *nb, const struct tile *tile,
                      struct node *value);
/* Emits the nest, for which nest_decide has been called. */
void nest_close(struct emitter *e, struct nest_builder *nb);
void nest_finish(struct emitter *e, struct nest_builder *nb); /* decides, then emits */
/* Forgets the nest's expressions, when it has been emitted some other way. */
void nest_release(struct emitter *e, struct nest_builder *nb);

static inline void nest_add_write(struct nest_builder *nb, struct nest_write write)
{
    g_array_append_val(nb->nest.writes, write);
}

struct tile *tile_create(struct emitter *e, enum type type, struct axes axes, struct axis *inner,
                         int last_time);
struct node *tile_read(struct emitter *e, const struct tile *tile, struct node *value,
                       struct node *const *indices);
void fill_tiles(struct emitter *e, struct tile *const *tiles, struct nodes values,
                const char *purpose);
/* A tile of `value` whose rows along `inner` are padded to vectors, live at the current point. */
struct tile *tile_along(struct emitter *e, struct node *value, struct axis *inner);
/* Records where a result is, or reads it into a register if it is a scalar. */
void set_result(struct emitter *e, struct node *result, struct tile *tile);
int live_until(struct emitter *e, const struct node *value);

/* view.c */

/* The view where it holds, and elsewhere `otherwise`, which may be NULL if it always does. */
struct tile *view_or(struct emitter *e, const struct tile_view *view, const struct tile *otherwise);
/* The first opens a branch on `condition` being false, the second on no axis being empty. */
struct if_branch unless_open(struct emitter *e, struct node *condition);
struct if_branch nonempty_open(struct emitter *e, struct axes axes);
/* The address of the matrix over `rows` and the inner axis that the open loops pick. */
MlirValue tile_corner(struct emitter *e, const struct tile *tile, struct axis *rows);

/* gather.c */

/* Emits the gather now, and gives the expression by which the nest reads its result. */
struct node *split_gather(struct emitter *e, struct nest_builder *nb, struct node *load);

/* transpose.c */

void emit_transpose(struct emitter *e, const struct tile *target, const struct tile *source);
/* `value` is a load, or in scratch with `from` innermost. */
void fill_transposed(struct emitter *e, const struct tile *target, struct node *value,
                     struct axis *from);
/* Does a store that only transposes a load, where it can. The i1 tells whether it did. */
struct node *transpose_directly(struct emitter *e, const struct node *store);

/* dot.c and byte_dot.c */

/* A call of a dot kernel, for one matrix of a batch. */
struct dot_call {
    const struct node *dot;
    struct dot_plan product;
    const struct operand_copy *operands;
    const struct tile *left, *right; /* NULL for bytes that are read through a table, or packed */
    const struct tile *out;
    MlirValue to, from; /* the addresses of the result and of the addend */
    struct node *work;
};
void call_byte_kernel(struct emitter *e, const struct dot_call *call);

/* dot.c and quantized_dot.c */

struct tile *result_tile(struct emitter *e, struct node *dot, struct axis *columns);
/* Makes the copy where it is needed, and gives the tile that the dot kernel is to read. */
const struct tile *emit_copy(struct emitter *e, const struct operand_copy *copy);
/* Where the addend is, laid out like `out`; NULL if it is zero. */
const struct tile *addend_tile(struct emitter *e, struct node *addend, struct tile *out);
void lower_quantized_dot(struct emitter *e, struct node *dot);

/* staged_stores.c, reduce.c, dot.c, atomic.c and serial.c */

void lower_stores(struct emitter *e, struct nodes stores);
void lower_reductions(struct emitter *e, struct nodes reductions);
void lower_scan(struct emitter *e, struct nodes statements);
void lower_dot(struct emitter *e, struct node *dot);
/* False, having emitted nothing, unless the atomic can work a vector at a time. */
bool lower_atomic_rows(struct emitter *e, struct node *atomic);
/* Updates one element, and gives its old value. `operands` are fused expressions. */
struct tuple run_atomic(struct emitter *e, const struct node *atomic, struct nodes operands);
/* Orders all earlier accesses before all later ones, if other threads may see this statement. */
void fence_shared_atomic(struct emitter *e, const struct node *statement);
enum serial_kind { SERIAL_ATOMIC, SERIAL_MAP, SERIAL_PRINT, SERIAL_COMBINER };
void lower_serial(struct emitter *e, struct node *statement, enum serial_kind kind);
/* Runs a serial statement's body once, and gives what it yields. */
struct tuple run_body(struct emitter *e, const struct node *statement, struct tuple arguments);
/* Replaces the position along `axis` by its distance from the end. */
struct node *reverse_along(struct emitter *e, struct node *expression, struct axis *axis);

/* blocks.c */

/* Lowers a block's statements, and materializes what its yields need at the point `end`. */
void lower_block(struct emitter *e, const struct block *block, const struct program_point *end);

#endif
