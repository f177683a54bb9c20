/* A loop's body as a data dependence graph (DDG) of machine instructions, and the steps that take
 * it from LLVM IR to assembly.
 *
 * Every iteration uses the same registers, so no value lives longer than II, the packets between
 * the starts of two iterations. The kernel is then one copy of the body, and a value that is needed
 * for longer is copied to another register. */
#ifndef TRIHEX_LLVM_PIPELINER_BODY_H
#define TRIHEX_LLVM_PIPELINER_BODY_H

#include "lowering/llvm/pipeliner/source_loop.h"
#include "lowering/llvm/qfloat/qfloat_operands.h"
#include "lowering/target/machine.h"

#define MAX_OPERANDS 4
#define MAX_NODES 640
#define MAX_II 320
/* Some operands must be in r0 to r7, and LLVM needs a few of those for values that it has confined
 * to them. So r7 is never taken, and r6 only for such an operand. */
#define LOW_REGISTERS 7
#define MODIFIERS 2
#define SPARE_PAIR 6
#define POOL_POINTERS 2
#define POOL_REACH 16 /* the vectors that offsets from one pointer can reach */
#define POOL_LINES (POOL_POINTERS * POOL_REACH)
#define POOL_MIDDLE 8 /* a pool pointer is at this vector of them, since offsets are signed */

enum reg_file { FILE_VECTOR, FILE_PREDICATE, FILE_SCALAR };

/* A virtual register, in SSA form. It is made by a node, is invariant, or is loop-carried. */
struct vreg {
    enum reg_file file;
    LLVMValueRef input;          /* an invariant's value, or a carried one's first */
    LLVMValueRef output;         /* the instruction that it replaces after the loop */
    struct ddg_node *node;       /* its definition; null if invariant or carried */
    struct vreg *next_iteration; /* what a carried value becomes; else null */
    bool is_live_out;            /* of the iteration, so nothing may overwrite it */
    enum qfloat_type qfloat;     /* set only where qfloat is extended */
    struct vreg *before, *after; /* its neighbors in its web */
    struct web *web;
    struct vreg *next; /* in the body */
};

/* Values that must share a register, in turn: by tied operands, or around the back edge. */
struct web {
    struct vreg *first;
    struct web *partner; /* in the other half of a pair */
    bool is_odd;
    bool is_low; /* in r0 to r7 */
    int number;  /* of its register, or -1 if LLVM picks one */
    int operand; /* its index among the operands of the inline assembly, if it is one */
};

struct asm_operand {
    struct vreg *low, *high; /* the second only for a pair; neither for an immediate */
    int immediate;
};

enum ddg_access { ACCESS_NONE, ACCESS_LOAD, ACCESS_STORE, ACCESS_CONSTANT };

struct ddg_node {
    struct opcode opcode;
    int operand_count;
    struct asm_operand operands[MAX_OPERANDS];
    struct asm_operand result;
    enum ddg_access access;      /* its address is operand 0 */
    int displacement;            /* in vectors for a vector access, else in bytes */
    int modifier;                /* 1 or 2 if it post-increments by m0 or m1 instead */
    struct vreg *incremented;    /* the new pointer, if the access post-increments */
    struct ddg_node *leader;     /* itself, or the node that this access is folded into */
    struct ddg_node *members[2]; /* the load and the store folded into it, or null */
    struct ddg_edge *successors, *predecessors;
    int index, time;
    unsigned visit;
};

/* A dependence: time(to) + distance * II >= time(from) + latency. */
struct ddg_edge {
    struct ddg_node *from, *to;
    int latency, distance;
    bool is_data;
    struct ddg_edge *next_successor, *next_predecessor;
};

/* Ways to trade instructions for registers. pipeliner.c tries several. */
struct body_variant {
    int kept_constants;    /* any other vector constants are loaded at each use */
    int max_lifetime;      /* a value that lasts more packets is copied; 0 for no limit */
    bool spills;           /* other invariant vectors count as constants */
    bool masks_in_vectors; /* invariant predicates are remade from vectors at each use */
};

struct loop_body {
    struct source_loop *source;
    struct body_variant variant;
    const char *bail_reason; /* why the loop is left to LLVM */
    struct ddg_node *nodes[MAX_NODES];
    int node_count;
    struct vreg *first_value, *last_value;
    GPtrArray *pool; /* the constant pool: vectors loaded at each use, and spilled invariants */
    struct vreg *pool_pointers[POOL_POINTERS];
    LLVMValueRef modifiers[MODIFIERS]; /* what m0 and m1 hold, or null */
    int constant_count;                /* of vector constants, loaded or not */
    int mask_count;                    /* of invariant masks that have registers */
    int copy_count;                    /* of copies that split lifetimes */
    unsigned visit;
    int ii, length; /* in packets; the length is that of one iteration */
};

/* EACH_NODE and EACH_VALUE also visit what is added while they run. */
#define EACH_NODE(name, body)                                                                      \
    for (struct ddg_node * (name), **name##_at = (body)->nodes;                                    \
         name##_at < (body)->nodes + (body)->node_count && ((name) = *name##_at); name##_at++)
#define EACH_VALUE(name, body)                                                                     \
    for (struct vreg * (name) = (body)->first_value; name; (name) = (name)->next)
#define EACH_SUCCESSOR(name, node)                                                                 \
    for (struct ddg_edge * (name) = (node)->successors; name; (name) = (name)->next_successor)
#define EACH_PREDECESSOR(name, node)                                                               \
    for (struct ddg_edge * (name) = (node)->predecessors; name; (name) = (name)->next_predecessor)

/* body.c */
struct loop_body *loop_body_create(struct source_loop *source, struct body_variant variant);
void loop_body_destroy(struct loop_body *body);
bool bail_out(struct loop_body *body, const char *bail_reason); /* returns false */
struct vreg *new_vreg(struct loop_body *body, enum reg_file file, LLVMValueRef input);
struct vreg *new_result_vreg(struct loop_body *body, struct ddg_node *node, enum reg_file file);
struct ddg_node *add_ddg_node(struct loop_body *body, struct opcode opcode, int count,
                              const struct asm_operand *operands);
#define ADD_NODE(body, opcode, ...)                                                                \
    add_ddg_node(body, opcode,                                                                     \
                 sizeof((struct asm_operand[]){__VA_ARGS__}) / sizeof(struct asm_operand),         \
                 (struct asm_operand[]){__VA_ARGS__})
struct opcode copy_opcode(const struct vreg *value);
struct vreg *copy_vreg(struct loop_body *body, struct vreg *value);
struct ddg_edge *add_dependence(struct loop_body *body, struct ddg_node *from, struct ddg_node *to,
                                int latency, int distance);
bool is_invariant_vreg(const struct vreg *value);
bool reads_value(const struct ddg_node *node, const struct vreg *value);
int latency_to(const struct ddg_node *node, const struct vreg *value);
bool loads_vector(const struct ddg_node *node);
enum units units_needed(const struct ddg_node *node);
bool packet_add_node(struct packet *packet, const struct ddg_node *node);
bool packet_add_bundle(struct packet *packet, const struct ddg_node *leader);
struct vreg *last_in_web(const struct web *web);

/* The steps, in order. One that returns false has set `bail_reason`; allocation does not. */
bool read_loop_body(struct loop_body *body);     /* read_loop.c */
bool find_qfloat_values(struct loop_body *body); /* qfloat_values.c */
bool tie_registers(struct loop_body *body);      /* webs.c: also adds the dependences */
void fold_accesses(struct loop_body *body);      /* fold_accesses.c */
bool modulo_schedule(struct loop_body *body, int cost_to_beat, bool is_brief); /* modulo.c */
bool allocate_loop_registers(struct loop_body *body);                          /* allocate.c */
void replace_loop_with_asm(struct loop_body *body);                            /* write_asm.c */

int res_mii(const struct loop_body *body);
int pipeline_stages(const struct loop_body *body);
int schedule_cost(const struct loop_body *body);
bool web_is_dedicated(const struct web *web); /* it keeps its register for the whole loop */

#endif
