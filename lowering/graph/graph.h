/* The tile graph: the form in which trihex analyzes and rewrites linalg on tensors.
 *
 * A value is a function of named axes, so splats, broadcasts and transposes need no node, and an
 * elementwise node has the union of its operands' axes. Pointers are i32 byte addresses. Pure nodes
 * belong to no block: they are immutable, and equal ones are one node. Statements stand in blocks,
 * in program order. A pass builds a new graph from the old one. */
#ifndef TRIHEX_GRAPH_GRAPH_H
#define TRIHEX_GRAPH_GRAPH_H

#include "lowering/support/compilation.h"
#include "lowering/support/predicates.h"

enum op {
    /* Pure leaves. */
    OP_CONSTANT,     /* `value`: an integer sign-extended (i1 is 0 or 1), or a float's bits */
    OP_ARGUMENT,     /* kernel argument number `value` */
    OP_IOTA,         /* the i32 position along `axis` */
    OP_DATA,         /* the address of `value` constant bytes at `text` */
    OP_ROW_BEGIN,    /* the call runs the programs whose x id is in [begin, end) */
    OP_ROW_END,      /* ... */
    OP_ROW_PART,     /* the launch's `size`, which says what part of that work to do; see parts.h */
    OP_PROGRAM_ID,   /* along grid axis `value`, 1 or 2; x is the counter of the grid loop */
    OP_NUM_PROGRAMS, /* along grid axis `value` */
    OP_PARAMETER,    /* parameter number `value` of `block` */
    OP_RESULT,       /* result number `value` of the statement that is operand 0 */

    /* Pure and elementwise, with the meaning of the arith op. Division by zero and oversized shifts
     * give some value and never trap. Float arithmetic is on f32 and f64 only. */
    OP_ADD,
    OP_SUB,
    OP_MUL,
    OP_MULHI_S,
    OP_MULHI_U,
    OP_DIV_S,
    OP_DIV_U,
    OP_REM_S,
    OP_REM_U,
    OP_AND,
    OP_OR,
    OP_XOR,
    OP_SHL,
    OP_SHR_S,
    OP_SHR_U,
    OP_MIN_S,
    OP_MIN_U,
    OP_MAX_S,
    OP_MAX_U,
    OP_MAX_BYTES, /* the unsigned maximum of each byte of two i32 */
    /* Of two i32. Shifted right by 15, it is a * b / 2^47 rounded to an f32 and then to an integer,
     * if that is below 256 in magnitude; else it may be off by one. */
    OP_ROUND_PRODUCT,
    OP_COMPARE, /* `value` is an enum int_predicate */
    OP_SELECT,
    OP_FADD, /* if `value` is 1, here and in OP_FMUL, operands from 2^45 up may give garbage */
    OP_FSUB,
    OP_FMUL,
    OP_FDIV,
    OP_FREM,
    OP_FNEG,
    OP_FMINIMUM,
    OP_FMAXIMUM,
    OP_FMINNUM,
    OP_FMAXNUM,
    OP_FCOMPARE, /* `value` is arith.cmpf's predicate */
    OP_EXTEND_S,
    OP_EXTEND_U,
    OP_TRUNCATE,
    OP_FEXTEND,
    OP_FTRUNCATE, /* `value` is 1 to round toward zero */
    OP_S_TO_F,
    OP_U_TO_F,
    OP_F_TO_S,
    OP_F_TO_U,
    OP_BITCAST,
    OP_ASSUME, /* its operand, promised to be in `range` wherever this node is used */
    OP_MATH,   /* the op that `text` names, such as "math.exp" */
    OP_EXTERN, /* the scalar function of kernels-rt or libm that `text` names */

    /* Pure: (source, an i32 index for each of the source's axes). Reshape, join, split, cat and
     * gather are all this. Its axes are those of the indices, which are always in range. */
    OP_EXTRACT,

    /* Statements. A load, dot or atomic is its own value; the rest have OP_RESULT nodes. */
    OP_LOAD,  /* (address, mask, other); never of i1 */
    OP_STORE, /* (address, mask, value) */
    /* (address, mask, values...); its body maps (old, values...) to the new value. It has acquire
     * and release order among all threads, unless `value` is 1: no other thread uses it. */
    OP_ATOMIC,
    /* (a, b, addend): addend + the sum over `axis` of a * b, in the addend's type. If `value` is 1,
     * here and in a float sum, the result is exact where the terms are integers. */
    OP_DOT,
    OP_REDUCE, /* (values...) over `axis`; its body maps (lefts..., rights...) to the combination */
    OP_SCAN,   /* likewise, inclusive; backward if `value` is 1 */
    OP_MAP,    /* (values...); its body, which has control flow, runs once an element */
    OP_FOR,    /* (lower, upper, step, inits...); body (counter, carried...) */
    OP_WHILE,  /* (inits...); body 0 yields (condition, results...), body 1 takes those results */
    OP_IF,     /* (condition); two bodies; `value` has branch_flags */
    OP_ASSERT, /* (condition); else the call returns status `value` with message `text` */
    /* () or (value, its row-major i32 position, constant sizes...); `text`, and print_flags */
    OP_PRINT,
    OP_COUNT,
};

enum branch_flags {
    BRANCH_IS_RARE = 1, /* the first body hardly ever runs, so it should be small */
    /* In the second body, a store aliases another access only at identical addresses. */
    BRANCH_ON_OVERLAP = 2,
};
enum print_flags { PRINT_HEX = 1, PRINT_SIGNED = 2, PRINT_POINTER = 4 };

struct axis {
    int id;
    int64_t capacity;    /* at least 1; what scratch must have room for */
    struct node *extent; /* an i32 scalar in [0, capacity]; OP_CONSTANT when it is known */
    int64_t usual;       /* a guess at the extent, from 1 to capacity, for costs */
};

struct axes {
    int count;
    struct axis *const *at; /* by ascending id */
};

/* The value range and the known low bits of every element of an integer value. */
struct value_range {
    int64_t min, max;   /* read as signed; i1 is 0 or 1 */
    int trailing_zeros; /* so many low bits are zero */
    bool is_nsw;        /* no signed wrap: this op's result is the mathematical one */
};

struct nodes {
    int count;
    struct node **at;
};

struct node {
    enum op op;
    enum type type;
    int id; /* dense, and above the ids of the node's operands */
    /* For a statement, all the axes that it runs over; but a dot's leave out `axis`, and control
     * flow has none. A reduction's results leave out `axis`. */
    struct axes axes;
    struct nodes operands;
    int64_t value;
    const char *text;
    struct axis *axis;
    struct node *older; /* the node whose id is one less */
    bool is_ieee;       /* it must round as IEEE does, whatever the math mode */
    bool is_tile_data;  /* it depends on a tile that is not computed from iotas and scalars */
    struct value_range range;
    struct node *low_word; /* an i64's truncation to i32, once the folder has needed it */
    MlirLocation location;
    struct node *copied; /* of a read from scratch: a load that it equals, for stride analysis */
    struct node *held;   /* of a read from scratch: the index math that it equals, for its range */
    /* A statement's own block; for a pure node, the innermost block that it depends on. */
    struct block *block;

    /* Statements only. */
    struct block *bodies[2];
    struct nodes results;
    struct node *next;
};

/* A yielded or initial value may lack axes that the parameter or result it feeds has. */
struct block {
    struct block *parent;
    struct node *owner; /* NULL for the kernel's body */
    int depth;
    struct nodes parameters, yields;
    struct node *first, *last;
};

/* What the regrid passes know of the grid loop, from `coalesce-grid` to `add-fallback`. */
struct grid_state {
    /* While the grid loop runs over elements: how many make a program, and a number that divides
     * both of its bounds. Both are 0 while it runs over programs. */
    int64_t block, multiple;
    /* An i1 of the arguments. Where it holds, the new order of accesses could give another result,
     * so `fallback`, a copy of the body as the kernel wrote it, must run instead. */
    struct node *may_alias;
    const struct block *fallback;
    bool tests_all_accesses; /* `may_alias` covers the entire grid loop, not only inner ones */
};

struct graph {
    struct compilation *compilation;
    /* Checks of the launch, then the grid loop: an OP_FOR from OP_ROW_BEGIN to OP_ROW_END. */
    struct block *body;
    int node_count, axis_count;
    struct grid_state grid;
    struct node *newest;
    MlirLocation location; /* given to new nodes */
    struct node_table *pure_nodes;
};

#define EACH_STATEMENT(statement, block)                                                           \
    for (struct node *statement = (block)->first; statement; (statement) = (statement)->next)

enum op_traits {
    IS_ELEMENTWISE = 1,
    IS_STATEMENT = 2,
    IS_COMMUTATIVE = 4,
    IS_CAST = 8,
    IS_INTEGER_BINARY = 16, /* two integers give an integer of their type */
    IS_DIVISION = 32,       /* an integer division or remainder */
    IS_FLOAT_OP = 64,       /* arithmetic, order or comparison */
    IS_FLOAT_MIN_MAX = 128,
    IS_TILE_OP = 256, /* MLIR has no such op, so linalg holds one of ours */
};

struct op_info {
    const char *name; /* of the MLIR op */
    unsigned traits;
    /* Of a tile op: the attributes that hold its node's `value` and `text`. */
    const char *value, *text;
    int64_t min_value, max_value;
};

extern const struct op_info op_table[OP_COUNT];

bool axes_have(struct axes axes, const struct axis *axis);
bool axes_equal(struct axes a, struct axes b);
bool axes_include(struct axes all, struct axes some);
struct axes axes_of(struct graph *graph, struct axis *axis);
struct axes axes_union(struct graph *graph, struct axes a, struct axes b);
struct axes axes_without(struct graph *graph, struct axes axes, const struct axis *axis);
int64_t axes_capacity(struct axes axes); /* their product */
double axes_usual(struct axes axes);

/* All of a graph lasts as long as the compilation. */
struct graph *graph_create(struct compilation *compilation);
/* Calls `look`, then forgets the nodes that it made and its changes to the kernel's body. Node ids
 * order the generated code, so this is how to print a graph without changing the object. */
void graph_inspect(struct graph *graph, void (*look)(struct graph *, void *), void *context);
/* `extent` is NULL for an axis that is always full. */
struct axis *graph_axis(struct graph *graph, int64_t capacity, struct node *extent);

/* The pure node equal to `pattern`, which gives op, type, operands, value, text, axis and is_ieee.
 * `graph_intern` takes it as it is; `graph_pure` simplifies first. */
struct node *graph_intern(struct graph *graph, const struct node *pattern);
struct node *graph_pure(struct graph *graph, const struct node *pattern);
struct node *graph_constant(struct graph *graph, enum type type, int64_t value);
struct node *graph_iota(struct graph *graph, struct axis *axis);
struct node *graph_binary(struct graph *graph, enum op op, struct node *a, struct node *b);
struct node *graph_cast(struct graph *graph, enum op op, enum type type, struct node *a);
struct node *graph_compare(struct graph *graph, enum int_predicate predicate, struct node *a,
                           struct node *b);
struct node *graph_select(struct graph *graph, struct node *condition, struct node *a,
                          struct node *b);

/* value_ranges.c: sets `node->range` from its operands' ranges. */
void compute_value_range(struct node *node);
struct value_range unknown_range(enum type type);
/* The bits of an integer as OP_CONSTANT holds them. */
int64_t wrap_integer(enum type type, uint64_t bits);

struct block *graph_block(struct graph *graph, struct block *parent);
/* Adds a parameter, whose value range is unknown until the caller sets it. */
struct node *graph_parameter(struct graph *graph, struct block *block, enum type type,
                             struct axes axes);
/* Appends a copy of `pattern`, whose bodies are complete, and makes its results: like the body's
 * carried parameters for OP_FOR, like those of body 1 for OP_WHILE, else from the yields. Its axes
 * are those of `pattern` together with those that the operands and `axis` imply. */
struct node *graph_append(struct graph *graph, struct block *block, const struct node *pattern);

struct nodes graph_nodes(struct graph *graph, int count, struct node *const *at); /* a copy */
struct nodes nodes_joined(struct graph *graph, struct nodes first, struct nodes second);
bool nodes_equal(struct nodes a, struct nodes b);
#define NODES(...)                                                                                 \
    ((struct nodes){(int)(sizeof((struct node *[]){__VA_ARGS__}) / sizeof(struct node *)),         \
                    (struct node *[]){__VA_ARGS__}})

static inline struct node *operand(const struct node *node, int index)
{
    return node->operands.at[index];
}

static inline bool node_is(const struct node *node, enum op_traits trait)
{
    return op_table[node->op].traits & trait;
}

static inline bool node_equals(const struct node *node, int64_t value)
{
    return node->op == OP_CONSTANT && node->value == value;
}

#endif
