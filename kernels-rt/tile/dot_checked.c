/* Float dots that are exact where their terms are integers, which qfloat's never are. A few
 * elements show for most operands that no result is such a sum. Otherwise each is also added up in
 * integers, for as long as its terms allow. */
#include "kernels-rt/tile/dot.h"

#if __HVX_ARCH__ >= 68

#include "kernels-rt/math/convert.h"

enum { STEPS_BETWEEN_TESTS = 16, FIRST_STEPS = 4 };

HELPER uint32_t magnitude_at(const char *row, int32_t index, int size)
{
    return size == 4 ? ((const uint32_t *)row)[index] & MAGNITUDE
                     : ((const uint16_t *)row)[index] & 0x7fffU;
}

HELPER bool has_fraction(uint32_t magnitude, int size)
{
    int fraction_bits = size == 4 ? 23 : 10;
    int exponent = (int)(magnitude >> fraction_bits) - (size == 4 ? 127 : 15);
    return exponent < 0 ? magnitude != 0
                        : magnitude << (32 - fraction_bits) << least(exponent, fraction_bits) != 0;
}

/* 32 columns of a row of b, times the element whose bits are `factor`. The last bit is cleared, so
 * a product of up to 22 bits is exact. */
HELPER vector products(uint32_t factor, const char *row, int32_t column, int size)
{
    const char *first = row + size * column;
    vector b = *line_at(first), product;
    if (size == 4) {
        product = Q6_Vqf32_vmpy_VsfVsf(b, splat(factor));
    } else {
        b = Q6_V_lo_W(Q6_Wuw_vunpack_Vuh(Q6_V_vror_VR(b, place_in_line(first))));
        product = Q6_V_lo_W(Q6_Wqf32_vmpy_VhfVhf(b, splat(factor)));
    }
    return keep_bits(Q6_Vsf_equals_Vqf32(product), ~1U);
}

HELPER vector truncated(vector x)
{
    return to_fixed(x, 0, 0x1p30F);
}

/* Zero in the lanes where x is that integer. */
HELPER vector difference(vector x, vector integer)
{
    return magnitude_of(Q6_V_vxor_VV(x, to_float(integer, 0)));
}

HELPER vector live_lanes(const struct dot *dot, int32_t column)
{
    return within(splat(1), 4 * column, 0, 4 * dot->n);
}

HELPER vector zeros_among(vector live, vector x)
{
    return Q6_V_vand_QV(is_equal(x, 0), live);
}

HELPER bool row_has_integer(const struct dot *dot, int32_t index, int size)
{
    vector found = Q6_V_vzero();
    ROLLED_FOR (int32_t column = 0; column < dot->n; column += LINE_WORDS) {
        vector x = products(size == 4 ? ONE : 0x3c00, dot->b + index * dot->b_stride, column, size);
        found =
            Q6_V_vor_VV(found, zeros_among(live_lanes(dot, column), difference(x, truncated(x))));
    }
    return or_of_words(found);
}

/* A quick test that dense f32 data passes: below 256, a float's low 16 bits are all fraction. */
HELPER bool first_column_has_fractions(const struct dot *dot)
{
    const char *row = dot->a;
    uint32_t fewest = UINT32_MAX, largest = 0;
    ROLLED_FOR (int32_t rows = dot->m; rows > 0; rows--, row += dot->a_stride) {
        uint32_t magnitude = magnitude_at(row, 0, 4), low = magnitude & 0xffff;
        fewest = low < fewest ? low : fewest;
        largest = magnitude > largest ? magnitude : largest;
    }
    return fewest > 0 && largest < float_bits(256);
}

/* Two factors that have fractions give a product that has one. So a row of `a` is settled by one
 * such element, if the row of b that it meets has them throughout. */
HELPER bool may_sum_integers(const struct dot *dot, int size)
{
    enum { KNOWN_ROWS = 32 };
    if (size == 4 && first_column_has_fractions(dot) && !row_has_integer(dot, 0, size))
        return false;
    uint32_t good = 0, bad = 0; /* a bit for each of b's first rows that has been tested */
    const char *row = dot->a;
    ROLLED_FOR (int32_t rows = dot->m; rows > 0; rows--, row += dot->a_stride) {
        uint32_t any = 0;
        int32_t index = 0;
        ROLLED_FOR (; index < dot->k; index++) {
            uint32_t magnitude = magnitude_at(row, index, size);
            uint32_t bit = index < KNOWN_ROWS ? 1U << index : 0;
            any |= magnitude;
            if (!has_fraction(magnitude, size) || bad & bit)
                continue;
            if (good & bit || !row_has_integer(dot, index, size)) {
                good |= bit;
                break;
            }
            if (!bit)
                return true;
            bad |= bit;
        }
        if (index == dot->k && (any || dot->addend))
            return true;
    }
    return false;
}

/* A vector of results, with NaN for those whose terms are not all integers, or are too large. */
HELPER vector integer_sums(const struct dot *dot, int32_t row, int32_t column, int size)
{
    const char *a = dot->a + row * dot->a_stride, *b = dot->b;
    vector addend = dot->addend
                        ? *(const vector *)(dot->addend + row * dot->out_stride + 4 * column)
                        : Q6_V_vzero();
    vector sum = truncated(addend), total = Q6_Vw_vabs_Vw_sat(sum),
           faults = difference(addend, sum);
    vector live = live_lanes(dot, column);
    int32_t end = least(FIRST_STEPS, dot->k);
    ROLLED_FOR (int32_t i = 0; i < dot->k; end = least(end + STEPS_BETWEEN_TESTS, dot->k)) {
        ROLLED_FOR (; i < end; i++, b += dot->b_stride) {
            uint32_t factor = size == 4 ? ((const uint32_t *)a)[i] : ((const uint16_t *)a)[i];
            vector product = products(factor, b, column, size), term = truncated(product);
            faults = Q6_V_vor_VV(faults, difference(product, term));
            sum = add(sum, term);
            total = Q6_Vw_vadd_VwVw_sat(total, Q6_Vw_vabs_Vw_sat(term));
        }
        if (!or_of_words(zeros_among(live, faults)))
            break;
    }
    faults = Q6_V_vor_VV(faults, Q6_Vuw_vlsr_VuwR(total, 24));
    return choose(is_equal(faults, 0), to_float(sum, 0), splat(NOT_A_NUMBER));
}

/* Each of these has a frame of its own, which is gone before the other dot needs the stack. */
#define STEP __attribute__((noinline)) static

STEP bool may_have_integer_sums(const struct dot *dot, int size)
{
    return size == 4 ? may_sum_integers(dot, 4) : may_sum_integers(dot, 2);
}

STEP void sum_integers(const struct dot *dot, int32_t rows, vector *sums, int size)
{
    ROLLED_FOR (int32_t row = 0; row < rows; row++)
        ROLLED_FOR (int32_t column = 0; column < dot->n; column += LINE_WORDS)
            *sums++ =
                size == 4 ? integer_sums(dot, row, column, 4) : integer_sums(dot, row, column, 2);
}

/* The other dot has the last word on infinity and NaN. */
STEP void prefer_integer_sums(const struct dot *dot, int32_t rows, const vector *sums)
{
    char *first = dot->out;
    ROLLED_FOR (int32_t row = 0; row < rows; row++, first += dot->out_stride)
        ROLLED_FOR (vector *out = (vector *)first; (char *)out < first + 4 * dot->n;
                    out++, sums++) {
            vector larger = Q6_Vw_vmax_VwVw(magnitude_of(*sums), magnitude_of(*out));
            *out = choose(is_below(larger, INFINITE), *sums, *out);
        }
}

/* The integer sums come first, since the other dot may overwrite the addend. */
HELPER void multiply_checked(struct dot dot, trihex_dot *multiply, char *work, int size)
{
    vector *sums = (vector *)(work + TRIHEX_DOT_WORK_BYTES(dot.n, dot.k));
    bool is_doubtful = !HAS_EXTENDED_QFLOAT && dot.k > 0 && may_have_integer_sums(&dot, size);
    ROLLED_FOR (int32_t rows; dot.m > 0; dot.m -= rows) {
        rows = is_doubtful ? least(dot.m, TRIHEX_DOT_WORK_ROWS) : dot.m;
        if (is_doubtful)
            sum_integers(&dot, rows, sums, size);
        multiply(dot.out, dot.addend, dot.a, dot.b, rows, dot.n, dot.k, dot.out_stride,
                 dot.a_stride, dot.b_stride, work);
        if (is_doubtful)
            prefer_integer_sums(&dot, rows, sums);
        dot.a += rows * dot.a_stride;
        dot.out += rows * dot.out_stride;
        dot.addend = dot.addend ? dot.addend + rows * dot.out_stride : NULL;
    }
}

#define CHECKED(name, size)                                                                        \
    void name##_checked(void *out, const void *addend, const void *a, const void *b, int32_t m,    \
                        int32_t n, int32_t k, int32_t out_stride, int32_t a_stride,                \
                        int32_t b_stride, void *work)                                              \
    {                                                                                              \
        multiply_checked((struct dot){out, addend, a, b, m, n, k, out_stride, a_stride, b_stride}, \
                         name, work, size);                                                        \
    }
CHECKED(trihex_dot_f32, 4)
CHECKED(trihex_dot_f16, 2)
CHECKED(trihex_dot_f32_rows, 4)
CHECKED(trihex_dot_f16_rows, 2)

#endif
