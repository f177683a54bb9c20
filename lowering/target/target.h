/* The machine, as the compiler sees it. With it in this folder:
 *
 *   machine.h           slots, units and latencies, for the pipeliner
 *   costs.h             what accesses and ops cost, for the vectorizer
 *   math_functions.def  the math functions of the runtime
 *   dot_kernels.def     its matrix products
 *   llvm_flags          the options that keep LLVM's back end right */
#ifndef TRIHEX_TARGET_TARGET_H
#define TRIHEX_TARGET_TARGET_H

#include "lowering/target/types.h"

enum {
    VECTOR_BYTES = 128, /* of a register, and of the aligned line that a load or store moves */
    LINE_ZERO_BITS = 7,
    WORD_LANES = VECTOR_BYTES / 4,
    PENDING_PREFETCHES = 3, /* how many of a thread's l2fetch can wait */
};

struct features {
    int arch;
    bool has_qfloat;            /* float instructions on HVX */
    bool has_narrow_multiplies; /* some multiplies that took both multipliers take one */
    bool has_conversions;       /* between f32 and i32 lanes */
    bool has_extended_qfloat;   /* hidden bits give IEEE's rounding, zero, infinity and NaN */
    bool has_v81_floats;        /* compares, vmax and vmin know NaN; vcmp.eq; sf minus qf32 */
};

const struct features *features_of(int arch); /* NULL if trihex does not know it */

enum math_kind {
    MATH_ON_BITS,   /* moves or tests bits */
    MATH_ROUNDS,    /* to an integer, exactly */
    MATH_IN_QFLOAT, /* on HVX, as accurately as --math says */
    MATH_IN_SOFT,   /* on HVX, in integers; one form serves every mode but strict */
    MATH_BY_LIBM,   /* on the scalar unit, a lane at a time */
};

enum { UNBOUNDED = 1000 };

struct math_function {
    const char *op;
    enum math_kind kind;
    const char *routine; /* trihex_ROUTINE, in the forms of kernels-rt/math/math.h; or NULL */
    int exponent;        /* finite operands give results below 2 to this power */
    int scalar_cost, vector_cost;
};

const struct math_function *math_function_named(const char *op); /* never NULL */

enum dot_form {
    DOT_PLAIN,
    DOT_FAST,
    DOT_CHECKED,
    DOT_UNSIGNED,
    DOT_CHECKED_ROWS, /* this and the rest are for a few rows */
    DOT_FEW_ROWS,
    DOT_WIDENING,   /* in this and the next, the left factor is f32 */
    DOT_TRANSPOSED, /* the right factor is contiguous along the dot's axis */
};

struct dot_kernel {
    const char *routine;
    enum type type; /* of the right factor, and of the left unless the form says otherwise */
    enum dot_form form;
    int left_alignment, left_row_alignment, right_alignment; /* to be read in place */
};

const struct dot_kernel *dot_kernel_for(enum type type, enum dot_form form); /* or NULL */

#endif
