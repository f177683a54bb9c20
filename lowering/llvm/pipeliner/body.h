/* A loop's body as machine instructions, and the steps that take it from LLVM to assembly.
 *
 * Every iteration uses the same registers, so no value lives longer than the interval between two
 * iterations. The kernel is then one copy of the body, and copies of values stand in for unrolling.
 */
#ifndef TRIHEX_LLVM_PIPELINER_BODY_H
#define TRIHEX_LLVM_PIPELINER_BODY_H

#include "lowering/llvm/pipeliner/source.h"
#include "lowering/target/machine.h"

#define MAX_OPERANDS 4
#define MAX_NODES 640
#define MAX_INTERVAL 320
/* Some operands must be in r0 to r7, and LLVM needs a few of those for values that it has confined
 * to them. So r7 is never taken, and r6 only for such an operand. */
#define LOW_REGISTERS 7
#define SPARE_PAIR 6
#define TABLE_MIDDLE 8 /* the line that the pointer to the constants points at */

enum file { FILE_VECTOR, FILE_PREDICATE, FILE_SCALAR };

/* What one register holds. */
struct value {
    enum file file;
    LLVMValueRef input;           /* what an invariant is, or what a carried value starts as */
    LLVMValueRef output;          /* the instruction whose uses after the loop it serves */
    struct node *node;            /* that makes it; null for an invariant or a carried value */
    struct value *becomes;        /* a carried value's next; null for all others */
    bool is_kept;                 /* past the iteration, so that nothing may overwrite it */
    struct value *before, *after; /* in the same register */
    struct web *web;
    struct value *next; /* in the body */
};

/* Values that follow one another in a register. */
struct web {
    struct value *first;
    struct web *partner; /* in the other half of a pair */
    bool is_odd;
    bool is_low; /* in r0 to r7 */
    int number;  /* of its register, or -1 if LLVM picks one */
    int operand; /* of the assembly statement, if it is one */
};

struct operand {
    struct value *low, *high; /* the second only for a pair; neither for an immediate */
    int immediate;
};

enum access { ACCESS_NONE, ACCESS_LOAD, ACCESS_STORE, ACCESS_CONSTANT };

struct node {
    struct opcode opcode;
    int operand_count;
    struct operand operands[MAX_OPERANDS];
    struct operand result;
    enum access access;     /* through operand 0 */
    int displacement;       /* in lines for a vector, and otherwise in bytes */
    struct value *advanced; /* if set, the displacement is added after the access, to give this */
    struct node *leader;    /* whose packet it shares, as a .tmp load or a .new store; or itself */
    struct node *members[2];
    struct edge *successors, *predecessors;
    int index, time;
    unsigned visit;
};

/* time(to) + distance * interval >= time(from) + latency */
struct edge {
    struct node *from, *to;
    int latency, distance;
    bool is_data;
    struct edge *next_successor, *next_predecessor;
};

struct variant {
    int kept_constants; /* any other vector constants are loaded at each use */
    int longest_life;   /* a value that lasts more packets is copied; 0 for no limit */
    bool frees_masks;   /* invariant ones are held as vectors, and tested at each use */
};

struct body {
    struct source *source;
    struct variant variant;
    const char *obstacle; /* why the loop cannot be taken */
    struct node *nodes[MAX_NODES];
    int node_count;
    struct value *first_value, *last_value;
    GPtrArray *table; /* of the constants that are loaded */
    struct value *table_pointer;
    int constant_count; /* of vector constants, loaded or not */
    int mask_count;     /* of invariant masks that have registers */
    int copy_count;     /* made for long lives */
    unsigned visit;
    int interval, length; /* in packets: between two iterations, and of one */
};

/* These two also meet what is added on the way. */
#define EACH_NODE(name, body)                                                                      \
    for (struct node * (name), **name##_at = (body)->nodes;                                        \
         name##_at < (body)->nodes + (body)->node_count && ((name) = *name##_at); name##_at++)
#define EACH_VALUE(name, body)                                                                     \
    for (struct value * (name) = (body)->first_value; name; (name) = (name)->next)
#define EACH_SUCCESSOR(name, node)                                                                 \
    for (struct edge * (name) = (node)->successors; name; (name) = (name)->next_successor)
#define EACH_PREDECESSOR(name, node)                                                               \
    for (struct edge * (name) = (node)->predecessors; name; (name) = (name)->next_predecessor)

/* body.c */
struct body *body_create(struct source *source, struct variant variant);
void body_destroy(struct body *body);
bool obstruct(struct body *body, const char *obstacle); /* returns false */
struct value *new_value(struct body *body, enum file file, LLVMValueRef input);
struct value *new_result(struct body *body, struct node *node, enum file file);
struct node *add_node(struct body *body, struct opcode opcode, int count,
                      const struct operand *operands);
#define ADD_NODE(body, opcode, ...)                                                                \
    add_node(body, opcode, sizeof((struct operand[]){__VA_ARGS__}) / sizeof(struct operand),       \
             (struct operand[]){__VA_ARGS__})
struct value *add_copy(struct body *body, struct value *value);
struct edge *add_edge(struct body *body, struct node *from, struct node *to, int latency,
                      int distance);
bool is_invariant(const struct value *value);
bool reads(const struct node *node, const struct value *value);
int latency_to(const struct node *node, const struct value *value);
bool loads_vector(const struct node *node);
enum units units_of(const struct node *node);
bool packet_add_node(struct packet *packet, const struct node *node);
bool packet_add_bundle(struct packet *packet, const struct node *leader);
struct value *last_of(const struct web *web);

/* Each gives false, with an obstacle, if it cannot go on. */
bool read_body(struct body *body);     /* read.c */
bool tie_registers(struct body *body); /* webs.c: also orders the nodes by their edges */
void fuse_accesses(struct body *body); /* fuse.c */
bool find_schedule(struct body *body, int cost_to_beat); /* modulo.c */
bool assign_registers(struct body *body);                /* registers.c: of a body that has times */
void replace_loop(struct body *body);                    /* write.c */

int least_interval(const struct body *body);
int stage_count(const struct body *body);
int estimated_cost(const struct body *body);
bool is_dedicated(const struct web *web); /* it has its register throughout */

#endif
