/* Makes MLIR for graph nodes on demand. The open blocks form a stack of scopes. A value goes in the
 * outermost scope that has its operands and that no barrier forbids, and is made once there, so
 * loop-invariant code is hoisted and shared as it is emitted. */
#ifndef TRIHEX_VECTORIZE_EMITTER_H
#define TRIHEX_VECTORIZE_EMITTER_H

#include "lowering/graph/affine.h"
#include "lowering/support/ir.h"
#include "lowering/vectorize/plan/plan.h"

/* Hexagon's layout of struct trihex_launch. */
enum { LAUNCH_SIZE = 0, LAUNCH_GRID = 4, LAUNCH_SCRATCH = 16, LAUNCH_MESSAGE = 28 };
enum row_parameter { ROW_ARGUMENTS, ROW_LAUNCH, ROW_BEGIN, ROW_END, ROW_Y, ROW_Z };

/* What may not be hoisted out of a scope. */
enum hoist_barrier {
    BARRIER_NONE,
    BARRIER_MEMORY, /* loads, which stores may precede; and vectors, to keep their registers free */
    BARRIER_ALL,    /* everything, as the scope may not run at all */
};

/* A block being filled. The op that owns it is made after it, so what is hoisted lands before. */
struct scope {
    struct scope *outer;
    int depth;
    struct builder builder;
    GHashTable *values;
    struct scope *scalar_limit, *memory_limit; /* how far out scalars, and loads, may be hoisted */
};

/* A value, and the scope that it was made in. */
struct scoped {
    MlirValue value;
    struct scope *scope;
};

/* One iteration of a vector loop: `lanes` positions, from `offset` into the current segment. */
struct vector_step {
    int lanes; /* 0 in scalar code */
    struct node *offset;
    struct node *count; /* how many are live; NULL for all */
    /* In an overlapping tail, how many leading lanes an earlier step has covered; else NULL. */
    struct node *repeated;
    int index; /* among the steps that share the scope; below 32 */
    struct scope *scope;
    GHashTable *aligned; /* addresses that a run-time test has shown to be aligned; may be NULL */
};

/* The lane axis of the nest being made. In a scalar value, the axis's iota stands for the start of
 * the current affine segment. */
struct lane_context {
    struct axis *axis;
    struct ptr_analysis *strides;
    bool is_segmented;
    int alignment_log;   /* segments start at multiples of this power of two */
    struct node *length; /* of the current segment */
    bool is_speculative;
    struct vector_step step;
};

struct emitter {
    struct compilation *compilation;
    struct graph *graph;
    struct nest_plan *plan;
    struct scratch *scratch;
    MlirModule module;
    struct scope *scope, *function;
    struct block *leaves; /* owns the nodes that stand for loop counters and the like */
    struct lane_context lanes;
    int time;
    bool is_rare; /* the code hardly ever runs, so it should be small */
    int nest_count;
    bool is_no_alias;       /* in the second body of a BRANCH_ON_OVERLAP */
    int serial_depth;       /* how many bodies that run once an element are open */
    struct tile **tiles;    /* by id: where each value that is in scratch lies */
    struct tile **targets;  /* by id: where a result had best be put */
    GHashTable *tile_rows;  /* a load from scratch -> how many elements its rows have room for */
    GHashTable *prefetched; /* the addresses of loads that a nest has fetched */
    GHashTable *declared;   /* names of runtime routines */
    struct {
        const struct node *store;
        struct node *is_done;
    } dot_store; /* the last store that a dot kernel may have done itself */
    struct {
        double vector, scalar, worst; /* estimated cycles; the last are the culprit's */
        const struct node *culprit;
        const char *why;
    } work;
    int64_t min_scratch;      /* bytes that masked-off loads read instead */
    int64_t scratch_overhang; /* how far lookups may read past a tile */
};

/* scopes.c */

void scope_open(struct emitter *e, MlirBlock block, enum hoist_barrier barrier);
void scope_open_inline(struct emitter *e, enum hoist_barrier barrier); /* on the current block */
void scope_close(struct emitter *e);
struct scope *scope_deeper(struct scope *a, struct scope *b);
/* The builder of `scope`, at the location of `node` if that is not NULL. */
struct builder *scope_builder(struct scope *scope, const struct node *node);
struct builder *cursor(struct emitter *e); /* the builder of the innermost scope */
void scope_bind(struct scope *scope, const struct node *node, int lanes, MlirValue value);
struct scoped scope_find(struct emitter *e, const struct node *node, int lanes);

/* A leaf is a placeholder node, to which `scope_bind` gives a value. */
struct node *new_leaf(struct emitter *e, enum type type, struct axes axes);
/* A leaf that stands for `value` in the current scope. */
struct node *bound_leaf(struct emitter *e, MlirValue value, int trailing_zeros);
struct node *i32_node(struct emitter *e, int64_t value);
struct node *i1_node(struct emitter *e, bool value);
struct node *op_node(struct emitter *e, enum op op, struct node *a, struct node *b);

/* MLIR values that go together: what a loop carries, a branch yields or a combiner takes. */
struct tuple {
    int count;
    MlirValue *at;
};
#define NO_VALUES ((struct tuple){0})
struct tuple tuple_create(struct emitter *e, int count);
struct tuple tuple_joined(struct emitter *e, struct values first, struct tuple rest);
MlirBlock tuple_block(struct emitter *e, struct tuple like);
struct tuple tuple_of_block(struct emitter *e, MlirBlock block, int first);
/* Makes an op that has results like `like`, and returns them. */
struct tuple tuple_op(struct emitter *e, const char *name, struct op_parts parts,
                      struct tuple like);
void tuple_yield(struct emitter *e, const char *name, struct tuple state);

struct for_loop {
    MlirValue counter;
    struct tuple operands, carried;
    MlirBlock body;
};
struct for_loop loop_open(struct emitter *e, struct node *lower, struct node *upper,
                          struct node *step, struct tuple initial);
struct for_loop axis_loop_open(struct emitter *e, struct axis *axis, struct tuple initial);
/* `is_parallel` makes the promise of hvx.parallel. */
struct tuple loop_close(struct emitter *e, const struct for_loop *loop, struct tuple next,
                        bool is_parallel);
/* Loops over all of `axes`, the first outermost. */
struct for_loop *loops_open(struct emitter *e, struct axes axes);
void loops_close(struct emitter *e, struct axes axes, const struct for_loop *loops);

struct if_branch {
    MlirValue condition;
    MlirBlock arms[2];
    enum hoist_barrier barrier;
};
struct if_branch branch_open(struct emitter *e, MlirValue condition, enum hoist_barrier barrier);
void branch_otherwise(struct emitter *e, struct if_branch *branch, struct tuple yielded);
struct tuple branch_close(struct emitter *e, struct if_branch *branch, struct tuple yielded);

void call_routine(struct emitter *e, const char *name, struct values arguments);

/* values.c */

/* These find a node's value in the open scopes, or emit it as far out as it may go. */
struct scoped place_scalar(struct emitter *e, struct node *node);
struct scoped place_vector(struct emitter *e, struct node *node);
MlirValue emit_scalar(struct emitter *e, struct node *node);
/* The `lanes` key under which a scope holds the node's vector for the current step. */
int step_key(const struct emitter *e, const struct node *node);
/* A vector or a scalar, as the current step has it. */
MlirValue step_value(struct emitter *e, struct node *node);
struct tuple step_values(struct emitter *e, struct node *const *nodes, int count);
MlirType step_type(struct emitter *e, enum type type);
/* `mask` with the step's dead lanes off. */
struct scoped live_mask(struct emitter *e, struct node *mask);
struct scoped launch_field(struct emitter *e, int offset);
MlirValue first_lanes_mask(struct emitter *e, struct node *count);
MlirValue constant_data(struct scope *scope, const char *bytes, size_t length);

/* access.c */

struct nest_write {
    struct node *address, *mask, *value;
    int64_t row_length;       /* of a tile in scratch; 0 in the caller's memory */
    const struct node *store; /* the statement, for the report */
};

enum access_kind {
    ACCESS_UNIFORM,
    ACCESS_CONTIGUOUS,
    ACCESS_STRIDED,
    ACCESS_MASKED,   /* contiguous, under a mask that varies within a segment */
    ACCESS_BOUNDED,  /* a load of a small stride, whose mask is on over one interval */
    ACCESS_REPEATED, /* a load that reads each element for several lanes */
    ACCESS_LOOKUP,   /* a load from a small window of scratch */
    ACCESS_SCATTERED,
};
enum access_kind load_kind(struct ptr_analysis *strides, const struct node *load);
enum access_kind write_kind(struct ptr_analysis *strides, const struct nest_write *write);

int64_t row_length_of(const struct emitter *e, const struct node *load); /* 0 if not in scratch */

MlirValue offset_pointer(struct builder *builder, MlirValue pointer, MlirValue bytes);
struct scoped place_pointer(struct emitter *e, struct node *address);
MlirValue load_element(struct builder *builder, MlirValue pointer, enum type type);
struct scoped scalar_load(struct emitter *e, struct node *load);
struct scoped vector_load(struct emitter *e, struct node *load);
/* Makes all that `step_store` needs but the store, so that every load can come before it. */
void prepare_store(struct emitter *e, const struct nest_write *write);
void step_store(struct emitter *e, const struct nest_write *write, MlirValue value);
/* Contiguous accesses to scratch with every lane live. A mask is stored as words. */
MlirOperation store_full_vector(struct emitter *e, struct node *address, MlirValue vector,
                                bool is_aligned);
MlirValue load_full_vector(struct emitter *e, struct node *address, enum type type);
/* The part of an address that may break its alignment: zero if none can, and NULL if that depends
 * on the position along `inner`. */
struct node *bytes_past_alignment(struct emitter *e, struct node *address, int bytes,
                                  struct axis *inner);

/* lookup.c */

/* The reads that `tile_read` makes carry a number; loads of the caller's memory do not. */
static inline bool is_scratch_read(const struct node *load)
{
    return load->value != 0;
}

/* A load of `base` plus an offset that varies from lane to lane, and is not negative. */
struct lookup {
    struct node *base, *offset;
    struct node *narrow_offset; /* truncated to as few bits as the window needs */
    int window;                 /* in bytes; 0 if the load is no lookup */
    bool slides;                /* each register has its own window, ... */
    int reach_back;             /* which starts so far before its first lane's offset */
    int64_t butterfly;          /* if not 0, the element at position i is number i ^ butterfly */
};

struct lookup lookup_of(struct ptr_analysis *strides, const struct node *load);
/* It has no scope if this step must gather after all. */
struct scoped emit_lookup(struct emitter *e, struct node *load);

/* repeat.c. It has no scope if this step must gather after all. */
struct scoped emit_repeated_load(struct emitter *e, struct node *load);

#endif
