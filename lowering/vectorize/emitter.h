/* Makes MLIR for graph nodes on demand. Each value goes in the outermost open block that has what
 * it needs, and is made once there. */
#ifndef TRIHEX_VECTORIZE_EMITTER_H
#define TRIHEX_VECTORIZE_EMITTER_H

#include "lowering/support/ir.h"
#include "lowering/vectorize/plan/plan.h"
#include "lowering/vectorize/plan/scratch.h"

/* Hexagon's layout of struct trihex_launch. */
enum { LAUNCH_GRID = 4, LAUNCH_SCRATCH = 16, LAUNCH_MESSAGE = 28 };
enum { LINE_ZERO_BITS = 7 };
enum row_parameter { ROW_ARGUMENTS, ROW_LAUNCH, ROW_BEGIN, ROW_END, ROW_Y, ROW_Z };

/* What may not be moved out of a frame. */
enum fence {
    FENCE_NONE,
    FENCE_MEMORY, /* loads, which stores may precede; and vectors, to keep their registers free */
    FENCE_ALL,    /* the code may not run at all */
};

/* A block being filled. The op that owns it is made after it, so what is hoisted lands before. */
struct frame {
    struct frame *outer;
    int depth;
    struct builder builder;
    GHashTable *values;
    struct frame *scalar_floor, *memory_floor;
};

struct placed {
    MlirValue value;
    struct frame *frame;
};

/* The vectors being made: `lanes` positions from `offset` into the current run. */
struct step {
    int lanes; /* 0 in scalar code */
    struct node *offset;
    struct node *count; /* how many are live; NULL for all */
    /* How many an earlier step has covered, if the offset was moved back to keep them all live. */
    struct node *repeated;
    int index; /* among the steps that share the frame; below 32 */
    struct frame *frame;
    GHashTable *aligned; /* addresses that a run-time test has shown to be aligned; may be NULL */
};

/* The lane axis of the nest being made. In scalar values, its iota is the start of the run. */
struct lanes {
    struct axis *axis;
    struct ptr_analysis *strides;
    bool has_runs;
    int alignment_log;   /* runs start at multiples of this power of two */
    struct node *length; /* of the current run */
    bool is_speculative;
    struct step step;
};

struct emitter {
    struct compilation *compilation;
    struct graph *graph;
    struct plan *plan;
    struct scratch *scratch;
    MlirModule module;
    struct frame *frame, *function;
    struct block *leaves; /* owns the nodes that stand for loop counters and the like */
    struct lanes lanes;
    int time;
    bool is_rare; /* the code hardly ever runs, so it should be small */
    int nest_count;
    bool is_apart;         /* as in the second body of a BRANCH_ON_OVERLAP */
    int serial_depth;      /* how many bodies that run once an element are open */
    struct tile **tiles;   /* by id: where each value that is in scratch lies */
    struct tile **targets; /* by id: where a result had best be put */
    GHashTable *tile_rows; /* a load from scratch -> how many elements its rows have room for */
    GHashTable *declared;  /* names of runtime routines */
    struct {
        const struct node *store;
        struct node *is_done;
    } anticipated;            /* the last store that a dot may have done itself */
    int64_t least_scratch;    /* what masked-off loads read instead */
    int64_t scratch_overhang; /* how far lookups may read past a tile */
};

/* frames.c */

void frame_open(struct emitter *e, MlirBlock block, enum fence fence);
void frame_open_here(struct emitter *e, enum fence fence); /* on the current block */
void frame_close(struct emitter *e);
struct frame *frame_deeper(struct frame *a, struct frame *b);
/* The builder of `frame`, at the location of `node` if that is not NULL. */
struct builder *frame_builder(struct frame *frame, const struct node *node);
struct builder *here(struct emitter *e);
void frame_bind(struct frame *frame, const struct node *node, int lanes, MlirValue value);
struct placed frame_find(struct emitter *e, const struct node *node, int lanes);

struct node *new_leaf(struct emitter *e, enum type type, struct axes axes);
/* A leaf that stands for `value` in the current frame. */
struct node *bound_leaf(struct emitter *e, MlirValue value, int trailing_zeros);
struct node *number(struct emitter *e, int64_t value);
struct node *compute(struct emitter *e, enum op op, struct node *a, struct node *b);

/* Values that loops carry and branches yield. */
struct state {
    int count;
    MlirValue *at;
};
struct state state_create(struct emitter *e, int count);
struct state state_joined(struct emitter *e, struct values first, struct state rest);
MlirBlock state_block(struct emitter *e, struct state like);
struct state state_of_block(struct emitter *e, MlirBlock block, int first);
/* Makes an op that has results like `like`, and returns them. */
struct state state_op(struct emitter *e, const char *name, struct op_parts parts,
                      struct state like);
void state_yield(struct emitter *e, const char *name, struct state state);

struct loop {
    MlirValue counter;
    struct state operands, carried;
    MlirBlock body;
};
struct loop loop_open(struct emitter *e, struct node *lower, struct node *upper, struct node *step,
                      struct state initial);
struct loop axis_loop_open(struct emitter *e, struct axis *axis, struct state initial);
/* `is_parallel` makes the promise of hvx.parallel. */
struct state loop_close(struct emitter *e, const struct loop *loop, struct state next,
                        bool is_parallel);
/* Loops over all of `axes`, the first outermost. */
struct loop *loops_open(struct emitter *e, struct axes axes);
void loops_close(struct emitter *e, struct axes axes, const struct loop *loops);

struct branch {
    MlirValue condition;
    MlirBlock arms[2];
    enum fence fence;
};
struct branch branch_open(struct emitter *e, MlirValue condition, enum fence fence);
void branch_otherwise(struct emitter *e, struct branch *branch, struct state yielded);
struct state branch_close(struct emitter *e, struct branch *branch, struct state yielded);

void call_routine(struct emitter *e, const char *name, struct values arguments);

/* values.c */

struct placed place_scalar(struct emitter *e, struct node *node);
struct placed place_vector(struct emitter *e, struct node *node);
MlirValue scalar(struct emitter *e, struct node *node);
/* What tells a node's value in the current step from its others, in a frame. */
int step_key(const struct emitter *e, const struct node *node);
/* A vector or a scalar, as the current step has it. */
MlirValue step_value(struct emitter *e, struct node *node);
struct state step_values(struct emitter *e, struct node *const *nodes, int count);
MlirType step_type(struct emitter *e, enum type type);
/* `mask` with the step's dead lanes off. */
struct placed live_mask(struct emitter *e, struct node *mask);
struct placed launch_field(struct emitter *e, int offset);
MlirValue first_lanes(struct emitter *e, struct node *count);
MlirValue constant_data(struct frame *frame, const char *bytes, size_t length);

/* access.c */

struct write {
    struct node *address, *mask, *value;
    int64_t row_length;       /* of a tile in scratch; 0 in the caller's memory */
    const struct node *store; /* the statement, for the report */
};

enum access_kind {
    ACCESS_UNIFORM,
    ACCESS_CONTIGUOUS,
    ACCESS_STRIDED,
    ACCESS_MASKED,  /* contiguous, under a mask that varies within a run */
    ACCESS_BOUNDED, /* a load of a small stride, whose mask is on over one stretch of a run */
    ACCESS_SCATTERED,
};
enum access_kind load_kind(struct ptr_analysis *strides, const struct node *load);
enum access_kind write_kind(struct ptr_analysis *strides, const struct write *write);

int64_t row_length_of(const struct emitter *e, const struct node *load); /* as in a write */

MlirValue offset_pointer(struct builder *builder, MlirValue pointer, MlirValue bytes);
struct placed place_pointer(struct emitter *e, struct node *address);
MlirValue load_element(struct builder *builder, MlirValue pointer, enum type type);
struct placed scalar_load(struct emitter *e, struct node *load);
struct placed vector_load(struct emitter *e, struct node *load);
/* Makes all that `step_store` needs but the store, so that every load can come before it. */
void prepare_store(struct emitter *e, const struct write *write);
void step_store(struct emitter *e, const struct write *write, MlirValue value);
/* Contiguous, in scratch; a mask as words. */
MlirOperation store_whole_vector(struct emitter *e, struct node *address, MlirValue vector,
                                 bool is_aligned);
MlirValue load_whole_vector(struct emitter *e, struct node *address, enum type type);
/* The part of an address that may break its alignment: zero if none can, and NULL if that depends
 * on the position along `inner`. */
struct node *misalignment(struct emitter *e, struct node *address, int bytes, struct axis *inner);

#endif
