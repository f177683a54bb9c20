/* Turns statements into nests, following the plan. */
#ifndef TRIHEX_VECTORIZE_STATEMENTS_H
#define TRIHEX_VECTORIZE_STATEMENTS_H

#include "lowering/vectorize/nest.h"

/* fuse.c */

/* A nest that is being put together. */
struct draft {
    struct nest nest;
    const struct node *owner; /* the value that it exists to work out, if any */
    GHashTable *expressions;  /* node of the graph -> its whole expression */
    GPtrArray *fused;         /* values that it keeps in passing, each followed by its tile */
    GPtrArray *loads;         /* from the caller's memory */
};

struct draft draft_open(struct emitter *e, const struct node *source, const char *purpose,
                        struct axes axes, struct axis *lanes);
/* The expression for `value` in this nest. It may first emit code that turns a tile. */
struct node *fuse(struct emitter *e, struct draft *draft, struct node *value);
struct write tile_write(struct emitter *e, const struct tile *tile, struct node *expression);
void draft_keep(struct emitter *e, struct draft *draft, const struct tile *tile,
                struct node *value);
/* Emits the nest, for which nest_decide has been called. */
void draft_close(struct emitter *e, struct draft *draft);
void draft_finish(struct emitter *e, struct draft *draft); /* decides, then emits */
/* Forgets the nest's expressions, when it has been emitted some other way. */
void draft_release(struct emitter *e, struct draft *draft);

static inline void draft_write(struct draft *draft, struct write write)
{
    g_array_append_val(draft->nest.writes, write);
}

struct tile *tile_create(struct emitter *e, enum type type, struct axes axes, struct axis *inner,
                         int last_time);
struct node *tile_read(struct emitter *e, const struct tile *tile, struct node *value,
                       struct node *const *indices);
void fill_tiles(struct emitter *e, struct tile *const *tiles, struct nodes values,
                const char *purpose);
/* A tile of `value` with whole vectors along `inner`, for the present moment. */
struct tile *tile_along(struct emitter *e, struct node *value, struct axis *inner);
/* Records where a result is, or reads it into a register if it is a scalar. */
void set_result(struct emitter *e, struct node *result, struct tile *tile);
int last_time(struct emitter *e, const struct node *value);

/* view.c */

/* The caller's memory as a tile, whose rows have no padding. */
struct view {
    struct tile tile;
    struct node *holds; /* a scalar i1: whether it is what the access touches */
};
/* Of a store, or of a load that is not in scratch; it never holds for any other node. */
struct view view_of(struct emitter *e, const struct node *access, struct axis *inner);
void view_require(struct emitter *e, struct view *view, struct node *condition);
void view_require_multiple(struct emitter *e, struct view *view, struct node *value, int unit);
void view_require_apart(struct emitter *e, struct view *view, const struct tile *other);
/* The view where it holds, and elsewhere `otherwise`, which may be NULL if it always does. */
struct tile *view_or(struct emitter *e, const struct view *view, const struct tile *otherwise);
/* Branches that run unless the condition holds, and if every axis has a position. */
struct branch unless_open(struct emitter *e, struct node *condition);
struct branch nonempty_open(struct emitter *e, struct axes axes);
/* The address of the matrix over `rows` and the inner axis that the open loops pick. */
MlirValue tile_corner(struct emitter *e, const struct tile *tile, struct axis *rows);

/* gather.c */

/* Does the load now, and gives the nest's expression for it. */
struct node *gather_apart(struct emitter *e, struct draft *draft, struct node *load);

/* turn.c */

void emit_turn(struct emitter *e, const struct tile *target, const struct tile *source);
/* `value` is a load, or in scratch with `from` innermost. */
void fill_by_turning(struct emitter *e, const struct tile *target, struct node *value,
                     struct axis *from);
/* Does a store that only transposes a load, where it can. The i1 tells whether it did. */
struct node *turn_between_accesses(struct emitter *e, const struct node *store);

/* stores.c, reduce.c, dot.c, atomic.c and serial.c */

void lower_stores(struct emitter *e, struct nodes stores);
void lower_reductions(struct emitter *e, struct nodes reductions);
void lower_scan(struct emitter *e, struct nodes statements);
void lower_dot(struct emitter *e, struct node *dot);
/* False, having emitted nothing, unless the atomic can work on whole vectors. */
bool lower_atomic_rows(struct emitter *e, struct node *atomic);
/* Updates one element, and gives its old value. `operands` are whole expressions. */
struct state run_atomic(struct emitter *e, const struct node *atomic, struct nodes operands);
/* Orders all earlier accesses before all later ones, if other threads may see this statement. */
void fence_shared_atomic(struct emitter *e, const struct node *statement);
enum serial_kind { SERIAL_ATOMIC, SERIAL_MAP, SERIAL_PRINT, SERIAL_COMBINER };
void lower_serial(struct emitter *e, struct node *statement, enum serial_kind kind);
/* Runs a serial statement's body once, and gives what it yields. */
struct state run_body(struct emitter *e, const struct node *statement, struct state arguments);
/* Replaces the position along the nest's accumulated axis by its distance from the end. */
struct node *backward(struct emitter *e, struct node *expression, struct axis *axis);

/* blocks.c */

/* Lowers a block's statements, and what must be kept before its yields. */
void lower_block(struct emitter *e, const struct block *block, const struct moment *end);

#endif
