/* What makes each tt op valid. */
#ifndef TRIHEX_TTIR_READ_RULES_H
#define TRIHEX_TTIR_READ_RULES_H

#include "lowering/support/ops.h"
#include "lowering/ttir/triton.h"

enum attribute_kind { NUMBER, FLAG, TEXT, SYMBOL, NUMBERS };

struct attribute_rule {
    const char *name;
    enum attribute_kind kind;
    int64_t min, max; /* of a number */
    bool is_optional;
    int64_t absent; /* the value of an optional number or flag that is left out */
};

enum type_agreement {
    SAME_SHAPE = 1,   /* of all operands and results */
    SAME_ELEMENT = 2, /* likewise */
    SAME_TYPE = SAME_SHAPE | SAME_ELEMENT,
};

/* `signature` has a letter for each operand, then '>', then one for each result. Those after '?'
 * may be left out, and the one before '*' stands for any number.
 *
 *   scalar or tensor:  a any   p pointer   i integer   f float   b i1   q i64
 *   scalar:            s any   P pointer   w i32       l i64
 *   tensor:            t any   n numbers   I integers
 *   others:            B block pointer     D descriptor     m pointer or block pointer     x all */
struct op_rule {
    const char *name;
    const char *signature;
    unsigned agreement;
    /* Returns what else is wrong with the op, or NULL. All of the above has been checked. */
    const char *(*check)(MlirOperation op);
    struct attribute_rule attributes[5];
    const char *terminator; /* of its one region; NULL if it has none */
    const char *refusal;    /* why a DSP cannot run it, and what to do */
};

const struct op_rule *find_op_rule(const char *name); /* NULL if there is no such op */

#endif
