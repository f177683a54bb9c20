/* What the float dots of a few rows share. Their time goes into b, so they read each line of it
 * once, widen it in registers, and look for infinity and NaN on the way. If they find any, they
 * start again on the scalar unit. */
#ifndef TRIHEX_TILE_FEW_ROWS_H
#define TRIHEX_TILE_FEW_ROWS_H

#include "kernels-rt/tile/dot.h"

#if __HVX_ARCH__ >= 68

enum { MOST_ROWS = 3 }; /* whose sums fit in registers; four go as two and two */

struct types {
    enum element a, b;
    bool is_transposed; /* b is [n][k] */
};

HELPER int size_of(enum element type)
{
    return type == F32 ? 4 : 2;
}

/* A qf32 is never zero, so a sum of zeros comes out subnormal. */
HELPER vector flushed(vector sum)
{
    vector x = Q6_Vsf_equals_Vqf32(sum);
    return Q6_V_vand_QnV(is_equal(keep_bits(x, INFINITE), 0), x);
}

/* Leaves a * b in `out`, with no addend, and returns flag_unsafe of all b. */
typedef vector trihex_row_products(const struct dot *dot, void *work);

/* Makes a trihex_dot of that. */
void trihex_multiply_few_rows(struct dot *dot, char *work, trihex_row_products *multiply,
                              struct types types);

#define FEW_ROWS_DOT(name, multiply, ...)                                                          \
    static vector name##_products(const struct dot *dot, void *work)                               \
    {                                                                                              \
        return multiply(*dot, work, (struct types){__VA_ARGS__});                                  \
    }                                                                                              \
    void name(void *out, const void *addend, const void *a, const void *b, int32_t m, int32_t n,   \
              int32_t k, int32_t out_stride, int32_t a_stride, int32_t b_stride, void *work)       \
    {                                                                                              \
        struct dot dot = {out, addend, a, b, m, n, k, out_stride, a_stride, b_stride};             \
        trihex_multiply_few_rows(&dot, work, name##_products, (struct types){__VA_ARGS__});        \
    }

#endif
#endif
