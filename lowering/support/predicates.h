/* The predicates of arith.cmpi and arith.cmpf, by MLIR's numbers. */
#ifndef TRIHEX_SUPPORT_PREDICATES_H
#define TRIHEX_SUPPORT_PREDICATES_H

enum int_predicate { I_EQ, I_NE, I_SLT, I_SLE, I_SGT, I_SGE, I_ULT, I_ULE, I_UGT, I_UGE };

/* clang-format off */
enum float_predicate {
    F_FALSE, F_OEQ, F_OGT, F_OGE, F_OLT, F_OLE, F_ONE, F_ORD,
    F_UEQ, F_UGT, F_UGE, F_ULT, F_ULE, F_UNE, F_UNO, F_TRUE,
};
/* clang-format on */

#endif
