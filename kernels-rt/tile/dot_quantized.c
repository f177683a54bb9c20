/* Dots of floats with weights of 4 or 8 bits, which never become floats.
 *
 * A row of `a` goes to 24-bit fixed point, under the exponent of its largest element. vrmpy then
 * multiplies the codes by each of its three bytes, with one column to a lane. The integer sum of a
 * step of 32 is exact, and only that is converted and scaled:
 *
 *     total += float(high * 65536 + middle * 256 + low - 8 * sum(a)) * scale
 *
 * With codes of 8 bits the sum would overflow, so its low byte is dropped. */
#include "kernels-rt/tile/quantized.h"

#if __HVX_ARCH__ >= 68

#include "kernels-rt/math/convert.h"

/* The largest element of a row that takes the fast path lies between 2^-96 and 2^47. */
#define LEAST_TOP (31 * BINADE)
#define MOST_TOP (174 * BINADE)

/* How many bits most elements must keep. A second round doubles the time, so it is only for rows
 * with outliers of 1,000 times the rest. */
enum { FIRST_FINE_BITS = 13, LATER_FINE_BITS = 21 };

/* The loop is a pipeline of three stages: a step's sums are made in one trip, joined and converted
 * in the next, and scaled in the third. */
struct pipeline {
    const char *digits, *codes, *scales;
    const vector *corrections;
    vector low, middle, high, joined, scale; /* of the last step */
    vector converted, earlier_scale;         /* of the one before */
    vector total;                            /* in qf32 */
    struct maxima most;                      /* of the scales */
};

/* A step takes 15 packets, of which the multipliers need 13. It has four blocks, each of two
 * vectors of codes, and of a pair of registers for each byte of `a`. A block loads those of the
 * next. */
#define LOW(op, v, r) "%[low].uw " op " vrmpy(%[" #v "].ub, " r ".ub);"
#define MIDDLE(op, v, r) "%[middle].uw " op " vrmpy(%[" #v "].ub, " r ".ub);"
#define HIGH(op, v, r) "%[high].w " op " vrmpy(%[" #v "].ub, " r ".b);"
#define BLOCK(op, x, first, second, third)                                                         \
    "\n{" HIGH(op, x##0, "%L[" #x "h]") MIDDLE(op, x##0, "%L[" #x "m]") first                      \
        "}"                                                                                        \
        "\n{" HIGH("+=", x##1, "%H[" #x "h]") LOW(op, x##0, "%L[" #x "l]") second                  \
        "}"                                                                                        \
        "\n{" MIDDLE("+=", x##1, "%H[" #x "m]") LOW("+=", x##1, "%H[" #x "l]") third "}"
#define DIGITS(r, offset) "%[" #r "] = memd(%[digits]+#" #offset ");"
#define CODES(v) "%[" #v "] = vmem(%[codes]++m0);"
#define EVEN(v, line) "%[" #v "] = vand(%[" #line "], %[nibbles]);"
#define ODD(v, line) "%[" #v "].ub = vlsr(%[" #line "].ub, %[four]);"
#define JOINING(high_part, middle_part, low_part, first, second, third)                            \
    "\n{" high_part "; %[product].qf32 = vmpy(%[converted].sf, %[earlier_scale].sf);" first "}"    \
    "\n{" middle_part ";" second "}"                                                               \
    "\n{" low_part ";" third "}"
#define NOTE_SIGNED "%[as_signed].h = vmax(%[as_signed].h, %[scale].h);"
#define ADD_PRODUCT "%[total].qf32 = vadd(%[total].qf32, %[product].qf32);"

#if __HVX_ARCH__ >= 73
#define CONVERT "%[converted].sf = %[joined].w;"
#else /* in the registers of the block that is done */
#define CONVERT                                                                                    \
    "%[x0].w = vabs(%[joined].w) }"                                                                \
    "\n{ %[converted] = vand(%[joined], %[sign]); q0 = vcmp.eq(%[joined].w, %[zero].w) }"          \
    "\n{ %[x1].w = vnormamt(%[x0].w) }"                                                            \
    "\n{ %[x0].w = vasl(%[x0].w, %[x1].w); %[x1].w = vsub(%[exponent].w, %[x1].w) }"               \
    "\n{ %[x0].uw = vlsr(%[x0].uw, %[seven]) }"                                                    \
    "\n{ %[x0].w += vasl(%[x1].w, %[twenty_three]) }"                                              \
    "\n{ if (!q0) %[converted].w += %[x0].w;"
#endif
#define LAST_BLOCK                                                                                 \
    BLOCK("+=", y, "%[earlier_scale] = %[scale];" CONVERT,                                         \
          "%[joined] = vmem(%[corrections]++#1); %[digits] = add(%[digits], #128)",                \
          "%[as_unsigned].uh = vmax(%[as_unsigned].uh, %[scale].uh); %[scale] = "                  \
          "vmem(%[scales]++m1)")

#define LOOP(body)                                                                                 \
    "{ m0 = %[line_stride] }\n{ m1 = %[scale_stride] }\n{ loop0(1f, %[steps]) }\n1:" body          \
    ":endloop0"
#define CARRIED(name, kind) [name] "+&" kind(p->name)
#define SPARE(name, kind) [name] "=&" kind(name)
#define LOOP_STATE                                                                                 \
    CARRIED(digits, "r"), CARRIED(codes, "r"), CARRIED(scales, "r"), CARRIED(corrections, "r"),    \
        CARRIED(low, "v"), CARRIED(middle, "v"), CARRIED(high, "v"), CARRIED(joined, "v"),         \
        CARRIED(scale, "v"), CARRIED(converted, "v"), CARRIED(earlier_scale, "v"),                 \
        CARRIED(total, "v"), [as_signed] "+&v"(p->most.as_signed),                                 \
        [as_unsigned] "+&v"(p->most.as_unsigned), SPARE(product, "v"), SPARE(x0, "v"),             \
        SPARE(x1, "v"), SPARE(y0, "v"), SPARE(y1, "v"), SPARE(xl, "r"), SPARE(xm, "r"),            \
        SPARE(xh, "r"), SPARE(yl, "r"), SPARE(ym, "r"), SPARE(yh, "r")
#if __HVX_ARCH__ >= 73
#define CONVERT_INPUTS
#else
#define CONVERT_INPUTS                                                                             \
    , [zero] "v"(Q6_V_vzero()), [sign] "v"(splat(SIGN)), [exponent] "v"(splat(156)),               \
        [seven] "r"(7), [twenty_three] "r"(23)
#endif
#define LOOP_INPUTS                                                                                \
    [steps] "r"(steps), [line_stride] "r"(line_stride), [scale_stride] "r"(scale_stride),          \
        [eight] "r"(8)CONVERT_INPUTS
#define LOOP_CLOBBERS "q0", "m0", "m1", "lc0", "sa0", "memory"

HELPER void multiply_steps(struct pipeline *p, int32_t steps, int32_t line_stride,
                           int32_t scale_stride, int bits)
{
    vector product, x0, x1, y0, y1, line0, line1;
    uint64_t xl, xm, xh, yl, ym, yh;
    /* clang-format off */
    if (bits == 4)
        __asm__(LOOP(JOINING("%[joined].w += vasl(%[high].w, %[sixteen])",
                             "%[joined].w += vasl(%[middle].w, %[eight])",
                             "%[joined].w = vadd(%[joined].w, %[low].w)",
                             DIGITS(xh, 32) CODES(line0),
                             DIGITS(xm, 16) CODES(line1) EVEN(x0, line0),
                             DIGITS(xl, 0) EVEN(x1, line1) ADD_PRODUCT)
                     BLOCK("=", x, DIGITS(yh, 96) ODD(y0, line0), DIGITS(ym, 80) ODD(y1, line1),
                           DIGITS(yl, 64) CODES(line0))
                     BLOCK("+=", y, DIGITS(xh, 40) CODES(line1), DIGITS(xm, 24) EVEN(x0, line0),
                           DIGITS(xl, 8) EVEN(x1, line1))
                     BLOCK("+=", x, DIGITS(yh, 104) ODD(y0, line0), DIGITS(ym, 88) ODD(y1, line1),
                           DIGITS(yl, 72) NOTE_SIGNED)
                     LAST_BLOCK)
                : LOOP_STATE, SPARE(line0, "v"), SPARE(line1, "v")
                : LOOP_INPUTS, [sixteen] "r"(16), [four] "r"(4), [nibbles] "v"(splat(0x0f0f0f0f))
                : LOOP_CLOBBERS);
    else
        __asm__(LOOP(JOINING("%[joined].w += vasl(%[high].w, %[eight])",
                             "%[joined].w = vadd(%[joined].w, %[middle].w)",
                             "%[joined].w += vasr(%[low].w, %[eight])",
                             DIGITS(xh, 64) CODES(x0),
                             DIGITS(xm, 32) CODES(x1),
                             DIGITS(xl, 0))
                     BLOCK("=", x, DIGITS(yh, 72) CODES(y0), DIGITS(ym, 40) CODES(y1),
                           DIGITS(yl, 8) ADD_PRODUCT)
                     BLOCK("+=", y, DIGITS(xh, 80) CODES(x0), DIGITS(xm, 48) CODES(x1),
                           DIGITS(xl, 16))
                     BLOCK("+=", x, DIGITS(yh, 88) CODES(y0), DIGITS(ym, 56) CODES(y1),
                           DIGITS(yl, 24) NOTE_SIGNED)
                     LAST_BLOCK)
                : LOOP_STATE : LOOP_INPUTS : LOOP_CLOBBERS);
    /* clang-format on */
}

HELPER vector plus_product(vector total, vector x, vector y)
{
    return Q6_Vqf32_vadd_Vqf32Vqf32(total, Q6_Vqf32_vmpy_VsfVsf(x, y));
}

HELPER vector drain(const struct pipeline *p, int bits)
{
    vector joined = Q6_Vw_vaslacc_VwVwR(add(p->joined, bits == 4 ? p->low : p->middle), p->high,
                                        bits == 4 ? 16 : 8);
    joined = bits == 4 ? Q6_Vw_vaslacc_VwVwR(joined, p->middle, 8)
                       : Q6_Vw_vasracc_VwVwR(joined, p->low, 8);
    vector total = plus_product(p->total, p->converted, p->earlier_scale);
    return plus_product(total, to_float(joined, 0), p->scale);
}

/* Makes `sums` the floats that the biases multiply: one for each group, over 2^exponent. */
HELPER int32_t sum_groups(const struct fixed_row *row, int32_t run, int32_t exponent)
{
    int32_t groups = 0;
    ROLLED_FOR (int32_t first = 0; first < row->steps; first += run) {
        vector sum = Q6_V_vzero();
        ROLLED_FOR (int32_t step = first; step < least(first + run, row->steps); step++)
            sum = Q6_Vqf32_vadd_Vqf32Vsf(sum, to_float(row->sums[step], 0));
        sum = Q6_Vsf_equals_Vqf32(sum);
        sum = multiply_floats(sum, splat((uint32_t)(127 - exponent) * BINADE));
        row->sums[groups++] = Q6_V_vand_QnV(is_below(magnitude_of(sum), BINADE), sum);
    }
    return groups;
}

HELPER vector plus_biases(vector total, const vector *sums, const char *biases, int32_t groups,
                          int32_t stride)
{
    vector product = Q6_Vqf32_vmpy_VsfVsf(sums[0], *(const vector *)biases);
    ROLLED_FOR (int32_t group = 1; group < groups; group++) {
        total = Q6_Vqf32_vadd_Vqf32Vqf32(total, product);
        product = Q6_Vqf32_vmpy_VsfVsf(sums[group], *(const vector *)(biases += stride));
    }
    return Q6_Vqf32_vadd_Vqf32Vqf32(total, product);
}

/* `factor` is what a unit of a total is worth. A qf32 is never zero, so a sum of zeros is
 * subnormal.
 */
HELPER vector finished(vector total, vector factor)
{
    vector x = Q6_Vsf_equals_Vqf32(total);
    return Q6_V_vand_QnV(is_zero_or_subnormal(x), multiply_floats(x, factor));
}

/* The common case, `is_plain`, has no addend or biases, and a row of scales for each step or all.
 The result is flag_unsafe of the scales. */
HELPER vector multiply_panels(const struct quantized_dot *restrict dot, const struct fixed_row *row,
                              const vector *addend, uint32_t factor, int bits, bool is_plain)
{
    int32_t steps = row->steps, run = (int32_t)((uint32_t)dot->group / TRIHEX_QUANTIZED_STEP);
    int32_t groups =
        !is_plain && dot->biases ? sum_groups(row, run, (bits == 4 ? 0 : 8) - dot->shift) : 0;
    int32_t line_stride = dot->line_stride, each_step = run == 1 ? dot->scale_stride : 0;
    int32_t panels = (int32_t)((uint32_t)(dot->n + LINE_WORDS - 1) / LINE_WORDS);
    const char *codes = dot->codes, *scales = dot->scales, *digits = (const char *)row->digits;
    const vector *corrections = row->corrections;
    vector *out = (vector *)dot->out;
    vector flags = Q6_V_vzero();
    int32_t bytes = 4 * dot->n;
    __builtin_assume(panels > 0);
    ROLLED_FOR (int32_t panel = 0; panel < panels; panel++) {
        struct pipeline p = {digits, codes, scales, corrections, .total = Q6_V_vzero()};
        if (is_plain || run == 1)
            multiply_steps(&p, steps, line_stride, each_step, bits);
        else
            ROLLED_FOR (int32_t left = steps; left > 0; left -= run, p.scales += dot->scale_stride)
                multiply_steps(&p, least(left, run), line_stride, 0, bits);
        vector total = drain(&p, bits);
        if (groups)
            total =
                plus_biases(total, row->sums, dot->biases + panel * LINE, groups, dot->bias_stride);
        total = finished(total, splat(factor));
        out[panel] = !is_plain && addend ? add_to_any(addend[panel], total) : total;
        codes += dot->panel_stride;
        scales += LINE;
        note_maxima(&p.most, p.scale);
        flags = Q6_V_vor_VV(flags, flag_unsafe(p.most, F32, bytes - panel * LINE));
    }
    return flags;
}

#define MULTIPLY(name, bits, is_plain)                                                             \
    static __attribute__((noinline)) vector name(const struct quantized_dot *restrict dot,         \
                                                 const struct fixed_row *row,                      \
                                                 const vector *addend, uint32_t factor)            \
    {                                                                                              \
        return multiply_panels(dot, row, addend, factor, bits, is_plain);                          \
    }
MULTIPLY(multiply_4, 4, false)
MULTIPLY(multiply_8, 8, false)
MULTIPLY(multiply_4_plain, 4, true)
MULTIPLY(multiply_8_plain, 8, true)

/* A row that is too coarse goes round again, with the next bits of each element. The low byte that
 * sums of 8-bit codes drop is then left to the next round. Any other row is rounded to nearest:
 * truncation would shrink every product alike, which adds up over the layers of a model. */
HELPER vector multiply_row(const struct quantized_dot *dot, const struct fixed_row *row,
                           uint32_t top)
{
    const vector *addend = (const vector *)dot->addend;
    bool is_plain = !dot->biases && (dot->group == TRIHEX_QUANTIZED_STEP || dot->group >= dot->k);
    bool is_coarse = true;
    vector flags = Q6_V_vzero();
    int32_t dropped = dot->bits == 4 ? 0 : 8;
    int32_t unit = (int32_t)(top / BINADE) + 1 - DIGIT_BITS, fine_bits = FIRST_FINE_BITS;
    ROLLED_FOR (; is_coarse && unit > 0; addend = (const vector *)dot->out) {
        struct bit_range range = {unit, FRACTION, .rounds = fine_bits == FIRST_FINE_BITS};
        is_coarse = trihex_split_row(row, &range, fine_bits, dot->bits);
        if (is_coarse && (dropped || range.rounds)) {
            range = (struct bit_range){unit, FRACTION >> dropped << dropped, false};
            trihex_split_row(row, &range, 0, dot->bits);
        }
        uint32_t factor = (uint32_t)(unit + dropped - dot->shift) * BINADE;
        unit -= DIGIT_BITS - dropped;
        fine_bits = LATER_FINE_BITS;
        if (dot->bits == 4)
            flags = (is_plain && !addend ? multiply_4_plain : multiply_4)(dot, row, addend, factor);
        else
            flags = (is_plain && !addend ? multiply_8_plain : multiply_8)(dot, row, addend, factor);
    }
    return flags;
}

/* Whether a row holds only multiples of 1/16, whose products with the weights may be integers. */
HELPER bool is_short(const uint32_t *a, int32_t k)
{
    ROLLED_FOR (int32_t i = 0; i < k; i++) {
        int32_t whole_bits = (int32_t)((a[i] & MAGNITUDE) / BINADE) - (127 - 4);
        if (whole_bits < 0 ? a[i] & MAGNITUDE : a[i] << 9 << least(whole_bits, 23))
            return false;
    }
    return true;
}

static __attribute__((noinline)) bool has_safe_scales(const struct quantized_dot *dot)
{
    int32_t groups = (int32_t)((uint32_t)(dot->k - 1) / (uint32_t)dot->group) + 1;
    return trihex_are_safe_factors(dot->scales, groups, dot->n, dot->scale_stride) &&
           (!dot->biases || trihex_are_safe_factors(dot->biases, groups, dot->n, dot->bias_stride));
}

/* Works out rows, and moves `dot` on, until one needs the slow path. The scales are tested in
 * passing, unless a first try could spoil the addend, or would not read them all. */
HELPER void multiply_rows(struct quantized_dot *dot, const struct fixed_row *row, int32_t checks)
{
    ROLLED_FOR (bool are_safe = checks == TRIHEX_CHECK_NOTHING; dot->m > 0; dot->m--) {
        uint32_t top = trihex_copy_row(row, dot->a, dot->k);
        if (top &&
            (top < LEAST_TOP || top >= MOST_TOP ||
             (checks == TRIHEX_CHECK_INTEGERS && is_short((const uint32_t *)dot->a, dot->k))))
            return;
        bool tests_first = !top || dot->addend || dot->biases;
        if (!are_safe && tests_first && !has_safe_scales(dot))
            return;
        if (top) {
            vector flags = multiply_row(dot, row, top);
            if (!are_safe && !tests_first && or_of_words(flags))
                return;
        } else {
            copy_addend(dot->out, dot->addend, 1, dot->n, 0);
        }
        are_safe = true;
        dot->a += dot->a_stride;
        dot->out += dot->out_stride;
        dot->addend = dot->addend ? dot->addend + dot->out_stride : NULL;
    }
}

void trihex_dot_f32_quantized(void *out, const void *addend, const void *a, const void *codes,
                              const void *scales, const void *biases, int32_t m, int32_t n,
                              int32_t k, int32_t out_stride, int32_t a_stride, int32_t line_stride,
                              int32_t panel_stride, int32_t scale_stride, int32_t bias_stride,
                              int32_t group, int32_t bits, int32_t shift, int32_t checks,
                              void *work)
{
    if (k == 0) {
        copy_addend(out, addend, m, n, out_stride);
        return;
    }
    struct quantized_dot dot = {
        out,         addend, a,          codes,    scales,      biases,       m,
        n,           k,      out_stride, a_stride, line_stride, panel_stride, scale_stride,
        bias_stride, group,  bits,       shift};
    int32_t steps = (int32_t)((uint32_t)(k + TRIHEX_QUANTIZED_STEP - 1) / TRIHEX_QUANTIZED_STEP);
    vector *lines = work;
    uint32_t room = TRIHEX_ROUND_UP((uint32_t)steps, 4);
    struct fixed_row row = {lines, lines + room, lines + 2 * room, lines + 3 * room, steps};
    multiply_rows(&dot, &row, checks);
    if (dot.m > 0)
        trihex_dot_dequantized(&dot, has_safe_scales(&dot), work);
}

#endif
