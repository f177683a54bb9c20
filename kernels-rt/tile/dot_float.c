/* Float dots. A packet holds one qf32 multiply and one add, and these loops fill both in every
 * packet. That leaves no multiplier for a vsplat, so an element of `a` is spread by the permute
 * unit instead: vdelta, with each byte of its control holding that byte's distance from the
 * element, copies one element of a line to all lanes. */
#include "kernels-rt/tile/lines.h"
#include "kernels-rt/tile/tile.h"

#if __HVX_ARCH__ >= 68

enum { MOST_SUMS = 8 };

/* The columns being worked out: one vector of them, or two. */
struct panel {
    char *out;
    const char *addend, *a, *b;
    int32_t m, k, out_stride, a_stride, b_stride;
};

/* Rows of a panel, whose sums stay in registers throughout. */
struct block {
    const char *a[MOST_SUMS], *b;
    vector control;
    vector sums[MOST_SUMS];
};

#define COUNT_8(x) x, x + 1, x + 2, x + 3, x + 4, x + 5, x + 6, x + 7
#define COUNT_32(x) COUNT_8(x), COUNT_8(x + 8), COUNT_8(x + 16), COUNT_8(x + 24)
static const _Alignas(LINE) uint8_t byte_numbers[LINE] = {COUNT_32(0), COUNT_32(32), COUNT_32(64),
                                                          COUNT_32(96)};

HELPER vector first_control(const char *a, int size)
{
    vector elements = keep_bits(*(const vector *)byte_numbers, (uint8_t)-size * 0x01010101U);
    return Q6_Vb_vsub_VbVb(elements, Q6_Vb_vsplat_R((int)(intptr_t)a));
}

HELPER vector spread(const char *element, vector control)
{
    return Q6_V_vdelta_VV(*line_at(element), control);
}

HELPER vector accumulate(vector sum, vector product)
{
    return Q6_Vqf32_vadd_Vqf32Vqf32(sum, product);
}

/* LLVM emits no .tmp load, and any other would need a fifth vector unit, so the steady state of the
 * loops is written in packets. A product is added two packets on, so that nothing stalls. */
#define PACKET(product, row, column, sum, rest)                                                    \
    "\n{ %[" #sum "].qf32 = vadd(%[" #sum "].qf32, %[" #product "].qf32);"                         \
    "%[" #product "].qf32 = vmpy(%[" #row "].sf, %[" #column "].sf);" rest "}"
#define NEXT_A(i) "v31.tmp = vmem(%[a" #i "]++m0); %[d" #i "] = vdelta(v31, %[control])"
#define NEXT_CONTROL "%[control].b = vsub(%[control].b, %[step].b)"
#define LOOP(body) "m0 = %[size]\n loop0(1f, %[count])\n 1:" body ":endloop0"
#define FOUR(operand, a, b, c, d) operand(a), operand(b), operand(c), operand(d)
#define SUM(i) [s##i] "+v"(block->sums[i])
#define ROW(i) [a##i] "+r"(a[i]), [d##i] "+v"(spreads[i])
#define LOOP_STATE                                                                                 \
    FOUR(SUM, 0, 1, 2, 3), FOUR(SUM, 4, 5, 6, 7),                                                  \
        FOUR(ROW, 0, 1, 2, 3), [control] "+v"(block->control), [b] "+r"(b), [b0] "+v"(b0)
#define WORD_STATE LOOP_STATE, [p0] "+v"(products[0]), [p1] "+v"(products[1]), [b1] "=&v"(b1)
#define LOOP_INPUTS(bytes)                                                                         \
    [step] "v"(Q6_Vb_vsplat_R(bytes)), [size] "r"(bytes), [count] "r"(k - 1), [stride] "r"(b_stride)
#define LOOP_CLOBBERS "v31", "m0", "lc0", "sa0", "memory"
#define NEXT_B "%[b] = add(%[b], %[stride])"

/* Four rows of 64 columns. Each trip fetches for the next, so the last step is made outside. */
HELPER void multiply_4x2(struct block *block, int32_t k, int32_t b_stride)
{
    const char *a[4], *b = block->b;
    vector products[2] = {Q6_V_vzero(), Q6_V_vzero()}, spreads[4], b0 = *(const vector *)b, b1;
    UNROLLED_FOR (int row = 0; row < 4; row++) {
        spreads[row] = spread(block->a[row], block->control);
        a[row] = block->a[row] + 4;
    }
    if (k > 1)
        /* clang-format off */
        __asm__(LOOP(PACKET(p0, d0, b0, s5, "%[b1] = vmem(%[b]+#1);" NEXT_B)
                     PACKET(p1, d1, b0, s7, NEXT_CONTROL)
                     PACKET(p0, d2, b0, s0, "")
                     PACKET(p1, d3, b0, s2, "%[b0] = vmem(%[b]+#0)")
                     PACKET(p0, d0, b1, s4, NEXT_A(0))
                     PACKET(p1, d1, b1, s6, NEXT_A(1))
                     PACKET(p0, d2, b1, s1, NEXT_A(2))
                     PACKET(p1, d3, b1, s3, NEXT_A(3)))
                : WORD_STATE : LOOP_INPUTS(4) : LOOP_CLOBBERS);
    /* clang-format on */
    block->sums[5] = accumulate(block->sums[5], products[0]);
    block->sums[7] = accumulate(block->sums[7], products[1]);
    b1 = ((const vector *)b)[1];
    UNROLLED_FOR (int i = 0; i < MOST_SUMS; i++)
        block->sums[i] =
            accumulate(block->sums[i], Q6_Vqf32_vmpy_VsfVsf(spreads[i / 2], i % 2 ? b1 : b0));
}

#define ADD(sum, product) "\n{ %[" #sum "].qf32 = vadd(%[" #sum "].qf32, " #product ".qf32);"
#define WIDENING(products, row) #products ".qf32 = vmpy(%[" #row "].hf, %[b0].hf);"

HELPER void accumulate_halves(vector *sums, vector element, vector b)
{
    pair products = Q6_Wqf32_vmpy_VhfVhf(element, b);
    sums[0] = accumulate(sums[0], Q6_V_lo_W(products));
    sums[1] = accumulate(sums[1], Q6_V_hi_W(products));
}

/* Four rows of 64 columns of f16. A multiply gives two vectors, the even and the odd columns. */
HELPER void multiply_halves(struct block *block, int32_t k, int32_t b_stride)
{
    const char *a[4], *b = block->b + b_stride;
    vector spreads[4], b0 = *(const vector *)block->b;
    register vector even __asm__("v28") = Q6_V_vzero(), odd __asm__("v29") = Q6_V_vzero();
    UNROLLED_FOR (int row = 0; row < 4; row++) {
        spreads[row] = spread(block->a[row], block->control);
        a[row] = block->a[row] + 2;
    }
    if (k > 1)
        /* clang-format off */
        __asm__(LOOP(ADD(s6, v28) WIDENING(v27:26, d0) NEXT_CONTROL "}"
                     ADD(s7, v29) "}"
                     ADD(s0, v26) WIDENING(v29:28, d1) NEXT_A(0) "}"
                     ADD(s1, v27) NEXT_A(1) "}"
                     ADD(s2, v28) WIDENING(v27:26, d2) "}"
                     ADD(s3, v29) NEXT_A(2) "}"
                     ADD(s4, v26) WIDENING(v29:28, d3) "%[b0] = vmem(%[b]+#0);" NEXT_B "}"
                     ADD(s5, v27) NEXT_A(3) "}")
                : LOOP_STATE, "+v"(even), "+v"(odd) : LOOP_INPUTS(2) : "v26", "v27", LOOP_CLOBBERS);
    /* clang-format on */
    block->sums[6] = accumulate(block->sums[6], even);
    block->sums[7] = accumulate(block->sums[7], odd);
    UNROLLED_FOR (int row = 0; row < 4; row++)
        accumulate_halves(block->sums + 2 * row, spreads[row], b0);
}

/* One element of a single row, which has a multiplier to spare, times a row of b. */
HELPER void multiply_element(vector *products, const char *a, const char *b, int width, int size)
{
    const vector *columns = (const vector *)b;
    if (size == 2) {
        pair both = Q6_Wqf32_vmpy_VhfVhf(Q6_Vh_vsplat_R(*(const uint16_t *)a), columns[0]);
        products[0] = Q6_V_lo_W(both);
        products[1] = Q6_V_hi_W(both);
        return;
    }
    UNROLLED_FOR (int j = 0; j < width; j++)
        products[j] = Q6_Vqf32_vmpy_VsfVsf(splat(*(const uint32_t *)a), columns[j]);
}

/* Each trip adds the products of the one before. */
HELPER void multiply_row(struct block *block, int32_t k, int32_t b_stride, int width, int size)
{
    const char *a = block->a[0], *b = block->b;
    vector products[2];
    multiply_element(products, a, b, width, size);
    ROLLED_FOR (int32_t i = 1; i < k; i++) {
        UNROLLED_FOR (int j = 0; j < width; j++)
            block->sums[j] = accumulate(block->sums[j], products[j]);
        a += size;
        b += b_stride;
        multiply_element(products, a, b, width, size);
    }
    UNROLLED_FOR (int j = 0; j < width; j++)
        block->sums[j] = accumulate(block->sums[j], products[j]);
}

/* Eight rows of 32 columns, which take a ninth packet. Or, with a `size` of 8, of 16 columns and
 * two steps of k at once. */
HELPER void multiply_8x1(struct block *block, int32_t k, int32_t b_stride, int size)
{
    enum { AHEAD = 5 }; /* rows whose next element is spread when a trip ends */
    const char **a = block->a, *b = block->b + b_stride;
    vector products[2] = {Q6_V_vzero(), Q6_V_vzero()}, spreads[8] = {0}, b1;
    vector b0 = *(const vector *)block->b;
    UNROLLED_FOR (int row = 0; row < AHEAD; row++) {
        spreads[row] = spread(a[row], block->control);
        a[row] += size;
    }
    if (k > 1)
        /* clang-format off */
        __asm__(LOOP(PACKET(p0, d0, b0, s6, NEXT_A(5))
                     PACKET(p1, d1, b0, s7, NEXT_A(6))
                     "\n{" NEXT_A(7) ";" NEXT_CONTROL "; %[b1] = %[b0] }"
                     PACKET(p0, d2, b0, s0, "%[b0] = vmem(%[b]+#0);" NEXT_B)
                     PACKET(p1, d3, b1, s1, NEXT_A(0))
                     PACKET(p0, d4, b1, s2, NEXT_A(1))
                     PACKET(p1, d5, b1, s3, NEXT_A(2))
                     PACKET(p0, d6, b1, s4, NEXT_A(3))
                     PACKET(p1, d7, b1, s5, NEXT_A(4)))
                : WORD_STATE, FOUR(ROW, 4, 5, 6, 7) : LOOP_INPUTS(size) : LOOP_CLOBBERS);
    /* clang-format on */
    block->sums[6] = accumulate(block->sums[6], products[0]);
    block->sums[7] = accumulate(block->sums[7], products[1]);
    UNROLLED_FOR (int row = 0; row < MOST_SUMS; row++) {
        vector element = row < AHEAD ? spreads[row] : spread(a[row], block->control);
        block->sums[row] = accumulate(block->sums[row], Q6_Vqf32_vmpy_VsfVsf(element, b0));
    }
}

/* Up to v75 a qf32 is never zero, so a sum of zeros comes out subnormal. */
HELPER vector to_float(vector sum)
{
    vector x = Q6_Vsf_equals_Vqf32(sum);
    if (HAS_EXTENDED_QFLOAT)
        return x;
    return Q6_V_vand_QnV(Q6_Q_vcmp_eq_VwVw(keep_bits(x, INFINITE), Q6_V_vzero()), x);
}

/* Rows past the end repeat the last one, so every addend is read before any sum is written.
 * `second` is the offset of a row's second vector, or 0 to drop that. */
HELPER void finish_block(const struct panel *panel, vector *sums, int rows, int width, int size,
                         int32_t second)
{
    UNROLLED_FOR (int row = 0; row < rows && size == 2; row++) {
        pair in_order = Q6_W_vshuff_VVR(sums[2 * row + 1], sums[2 * row], -4);
        sums[2 * row] = Q6_V_lo_W(in_order);
        sums[2 * row + 1] = Q6_V_hi_W(in_order);
    }
    UNROLLED_FOR (int row = 0; row < rows && size == 8; row++) {
        pair steps = Q6_W_vdeal_VVR(sums[row], sums[row], -4);
        sums[row] = accumulate(Q6_V_lo_W(steps), Q6_V_hi_W(steps));
    }
    int32_t offsets[MOST_SUMS];
    UNROLLED_FOR (int i = 0; i < rows * width; i++)
        offsets[i] = least(i / width, panel->m - 1) * panel->out_stride + i % width * second;
    if (panel->addend) {
        UNROLLED_FOR (int i = 0; i < rows * width; i++)
            sums[i] =
                Q6_Vqf32_vadd_Vqf32Vsf(sums[i], *(const vector *)(panel->addend + offsets[i]));
    }
    UNROLLED_FOR (int i = rows * width - 1; i >= 0; i--)
        *(vector *)(panel->out + offsets[i]) = to_float(sums[i]);
}

/* Works out blocks of `rows` rows while more than `leave` rows are left. */
HELPER void multiply_rows(struct panel *panel, int rows, int width, int size, int32_t second,
                          int32_t leave)
{
    vector control = first_control(panel->a, size);
    ROLLED_FOR (; panel->m > leave; panel->m -= rows) {
        __builtin_assume(panel->m > 0 && panel->k > 0);
        struct block block = {.b = panel->b, .control = control};
        UNROLLED_FOR (int row = 0; row < rows; row++)
            block.a[row] = panel->a + least(row, panel->m - 1) * panel->a_stride;
        if (rows == 1)
            multiply_row(&block, panel->k, panel->b_stride, width, size);
        else if (size == 2)
            multiply_halves(&block, panel->k, panel->b_stride);
        else if (width == 2)
            multiply_4x2(&block, panel->k, panel->b_stride);
        else
            multiply_8x1(&block, panel->k, panel->b_stride, size);
        finish_block(panel, block.sums, rows, width, size, second);
        panel->a += rows * panel->a_stride;
        panel->out += rows * panel->out_stride;
        panel->addend = panel->addend ? panel->addend + rows * panel->out_stride : NULL;
    }
}

/* Half a vector of columns would leave half of each multiply idle, so b's rows are interleaved in
 * pairs. Up to v75, zero times whatever follows an odd row of `a` is zero. */
HELPER void multiply_in_pairs(struct panel *panel, vector *restrict work)
{
    const char *b = panel->b;
    vector *next = work;
    ROLLED_FOR (int32_t i = 1; i < panel->k; i += 2, b += 2 * panel->b_stride)
        *next++ = Q6_V_lo_W(
            Q6_W_vshuff_VVR(*(const vector *)(b + panel->b_stride), *(const vector *)b, -4));
    if (panel->k % 2)
        *next = Q6_V_lo_W(Q6_W_vshuff_VVR(Q6_V_vzero(), *(const vector *)b, -4));
    panel->b = (const char *)work;
    panel->b_stride = LINE;
    panel->k = (panel->k + 1) / 2;
    multiply_rows(panel, 8, 1, 8, 0, 0);
}

/* From v79 on, zero times infinity is NaN. So this leaves the last of an odd number of steps in
 * `panel`, and otherwise no rows. */
HELPER void multiply_whole_pairs(struct panel *panel, vector *restrict work)
{
    struct panel pairs = *panel;
    pairs.k &= -2;
    panel->a += 4 * pairs.k;
    panel->b += pairs.k * panel->b_stride;
    panel->addend = panel->out;
    panel->m = panel->k % 2 ? panel->m : 0;
    panel->k = 1;
    multiply_in_pairs(&pairs, work);
}

HELPER void multiply(struct panel all, int32_t n, int size, vector *work)
{
    if (all.k == 0) {
        copy_addend(all.out, all.addend, all.m, n, all.out_stride);
        return;
    }
    ROLLED_FOR (int32_t column = 0; column < n; column += 2 * LINE_WORDS) {
        struct panel panel = all;
        panel.out += 4 * column;
        panel.addend = all.addend ? all.addend + 4 * column : NULL;
        panel.b += size * column;
        bool is_wide = n - column > LINE_WORDS;
        if (size == 2 || is_wide) {
            int32_t second = size == 4 || is_wide ? LINE : 0;
            multiply_rows(&panel, 4, 2, size, second, 2);
            multiply_rows(&panel, 1, 2, size, second, 0);
        } else if (n - column <= LINE_WORDS / 2 && all.m >= 3 && all.k >= 8 &&
                   place_in_line(all.a) % 8 == 0) {
            if (!HAS_EXTENDED_QFLOAT) {
                multiply_in_pairs(&panel, work);
                continue;
            }
            multiply_whole_pairs(&panel, work);
            multiply_rows(&panel, 8, 1, size, 0, 0);
        } else {
            multiply_rows(&panel, 8, 1, size, 0, 3);
            multiply_rows(&panel, 1, 1, size, 0, 0);
        }
    }
}

__attribute__((noinline)) void trihex_dot_f32_fast(void *out, const void *addend, const void *a,
                                                   const void *b, int32_t m, int32_t n, int32_t k,
                                                   int32_t out_stride, int32_t a_stride,
                                                   int32_t b_stride, void *work)
{
    multiply((struct panel){out, addend, a, b, m, k, out_stride, a_stride, b_stride}, n, 4, work);
}

__attribute__((noinline)) void trihex_dot_f16_fast(void *out, const void *addend, const void *a,
                                                   const void *b, int32_t m, int32_t n, int32_t k,
                                                   int32_t out_stride, int32_t a_stride,
                                                   int32_t b_stride, void *work)
{
    multiply((struct panel){out, addend, a, b, m, k, out_stride, a_stride, b_stride}, n, 2, work);
}

#endif
