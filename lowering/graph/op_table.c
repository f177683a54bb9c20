/* Builds op_table from ops.def. */
#include "lowering/graph/graph.h"

enum {
    EACH = IS_ELEMENTWISE,
    SYMMETRIC = IS_ELEMENTWISE | IS_COMMUTATIVE,
    CAST = IS_ELEMENTWISE | IS_CAST,
};

#define OP(op, ...) ROW_##op,
enum {
#include "lowering/graph/ops.def"
    ROW_COUNT
};
_Static_assert(ROW_COUNT == (int)OP_COUNT, "ops.def needs a row for each op");

const struct op_info op_table[OP_COUNT] = {
#define OP(op, spelling, kinds, ...)                                                               \
    [OP_##op] = {.name = (spelling), .traits = (kinds), __VA_ARGS__},
#include "lowering/graph/ops.def"
};
