/* Float dots of a few rows, with b's columns on the lanes. */
#include "kernels-rt/tile/few_rows.h"

#if __HVX_ARCH__ >= 68

enum { MOST_SUMS = 2 * MOST_ROWS, STRIP = 2 * LINE_WORDS /* columns */ };

/* The stages of one k, each a trip ahead of the next. Of 16-bit columns, a strip's first vector has
 * the even ones. */
struct stages {
    const char *a[MOST_ROWS], *b;
    int32_t b_stride, second; /* the offset of a strip's second line of f32 */
    vector lines[4];
    pair widened[2];
    vector columns[4], elements[MOST_ROWS];
    vector products[MOST_SUMS], sums[MOST_SUMS];
    struct maxima most[4];
};

struct shape {
    int rows, strips;
    struct types types;
};

HELPER int line_count(struct shape shape)
{
    return shape.strips * size_of(shape.types.b) / 2;
}

HELPER void load(struct stages *s, struct shape shape)
{
    UNROLLED_FOR (int i = 0; i < line_count(shape); i++) {
        bool may_repeat = shape.types.b == F32 && shape.strips == 1;
        s->lines[i] = *(const vector *)(s->b + i * (may_repeat ? s->second : LINE));
    }
    s->b += s->b_stride;
}

HELPER void inspect(struct stages *s, struct shape shape)
{
    UNROLLED_FOR (int i = 0; i < line_count(shape); i++)
        note_maxima(&s->most[i], s->lines[i]);
}

HELPER void start_widening(struct stages *s, struct shape shape)
{
    UNROLLED_FOR (int i = 0; i < shape.strips; i++)
        s->widened[i] = Q6_Wqf32_vmpy_VhfVhf(s->lines[i], splat(0x3c003c00));
    inspect(s, shape);
}

HELPER bool widens_by_multiplying(struct shape shape)
{
    return shape.types.a == F32 && shape.types.b == F16;
}

HELPER void prepare(struct stages *s, struct shape shape)
{
    UNROLLED_FOR (int i = 0; i < shape.strips; i++)
        if (widens_by_multiplying(shape)) {
            s->columns[2 * i] = Q6_Vsf_equals_Vqf32(Q6_V_lo_W(s->widened[i]));
            s->columns[2 * i + 1] = Q6_Vsf_equals_Vqf32(Q6_V_hi_W(s->widened[i]));
        } else if (shape.types.b == BF16) {
            s->columns[2 * i] = Q6_Vh_vshuffe_VhVh(s->lines[i], Q6_V_vzero());
            s->columns[2 * i + 1] = keep_bits(s->lines[i], 0xffff0000);
        }
    UNROLLED_FOR (int i = 0; i < shape.rows; i++) {
        s->elements[i] = shape.types.a == F32 ? splat(*(const uint32_t *)s->a[i])
                                              : Q6_Vh_vsplat_R(*(const uint16_t *)s->a[i]);
        s->a[i] += size_of(shape.types.a);
    }
    if (shape.types.b == BF16)
        inspect(s, shape);
}

HELPER void multiply(struct stages *s, struct shape shape)
{
    bool is_direct = shape.types.a == shape.types.b;
    UNROLLED_FOR (int i = 0; i < shape.rows * shape.strips; i++) {
        vector element = s->elements[i / shape.strips];
        int strip = i % shape.strips;
        if (shape.types.a == F16) {
            pair both = Q6_Wqf32_vmpy_VhfVhf(element, s->lines[strip]);
            s->products[2 * i] = Q6_V_lo_W(both);
            s->products[2 * i + 1] = Q6_V_hi_W(both);
        }
        UNROLLED_FOR (int j = 0; j < 2 && shape.types.a == F32; j++)
            s->products[2 * i + j] =
                Q6_Vqf32_vmpy_VsfVsf(element, (is_direct ? s->lines : s->columns)[2 * strip + j]);
    }
    if (is_direct)
        inspect(s, shape);
}

HELPER void accumulate(struct stages *s, struct shape shape)
{
    UNROLLED_FOR (int i = 0; i < 2 * shape.rows * shape.strips; i++)
        s->sums[i] = Q6_Vqf32_vadd_Vqf32Vqf32(s->sums[i], s->products[i]);
}

/* Brings the next k up to its multiplies. A line that has to be widened was loaded a trip ago. */
HELPER void fetch(struct stages *s, struct shape shape, bool is_last)
{
    if (shape.types.a == shape.types.b)
        load(s, shape);
    if (widens_by_multiplying(shape))
        start_widening(s, shape);
    prepare(s, shape);
    if (shape.types.a != shape.types.b && !is_last)
        load(s, shape);
}

/* The trips of one row of f16 by 128 columns, in the four packets that their adds need. LLVM takes
 * five. The second strip's products are in v29:28, and the first's in v27:26. */
HELPER void stream_halves(struct stages *s, int32_t trips)
{
    register vector p0 __asm__("v26") = s->products[0], p1 __asm__("v27") = s->products[1];
    register vector p2 __asm__("v28") = s->products[2], p3 __asm__("v29") = s->products[3];
    uint32_t word = ((const uint16_t *)s->a[0])[-1];
#define ADD(i, product) "%[s" #i "].qf32 = vadd(%[s" #i "].qf32, " #product ".qf32);"
#define NOTE(i)                                                                                    \
    "%[signed" #i "].h = vmax(%[signed" #i "].h, %[line" #i "].h);"                                \
    "%[unsigned" #i "].uh = vmax(%[unsigned" #i "].uh, %[line" #i "].uh);"
#define SUM(i) [s##i] "+&v"(s->sums[i])
#define LINE_OF(i)                                                                                 \
    [line##i] "+&v"(s->lines[i]), [signed##i] "+&v"(s->most[i].as_signed),                         \
        [unsigned##i] "+&v"(s->most[i].as_unsigned)
    /* clang-format off */
    __asm__("loop0(1f, %[trips])\n 1:"
            "\n{" ADD(0, v26) "%[element].h = vsplat(%[word]);" NOTE(0) "}"
            "\n{" ADD(1, v27) NOTE(1) "%[word] = memuh(%[a]++#2) }"
            "\n{" ADD(2, v28) "v27:26.qf32 = vmpy(%[element].hf, %[line0].hf); %[line0] = vmem(%[b]+#0) }"
            "\n{" ADD(3, v29) "v29:28.qf32 = vmpy(%[element].hf, %[line1].hf); %[line1] = vmem(%[b]+#1);"
            "%[b] = add(%[b], %[stride]) }:endloop0"
            : SUM(0), SUM(1), SUM(2), SUM(3), LINE_OF(0), LINE_OF(1), "+&v"(p0), "+&v"(p1), "+&v"(p2),
              "+&v"(p3), [element] "=&v"(s->elements[0]), [word] "+&r"(word), [a] "+&r"(s->a[0]),
              [b] "+&r"(s->b)
            : [trips] "r"(trips), [stride] "r"(s->b_stride) : "lc0", "sa0", "memory");
    /* clang-format on */
    s->elements[0] = Q6_Vh_vsplat_R((int)word);
    s->products[0] = p0;
    s->products[1] = p1;
    s->products[2] = p2;
    s->products[3] = p3;
}

HELPER void sum_products(struct stages *s, int32_t k, struct shape shape)
{
    int32_t stride = s->b_stride;
    s->b_stride = k > 1 ? stride : 0;
    if (shape.types.a != shape.types.b)
        load(s, shape);
    fetch(s, shape, false);
    s->b_stride = stride;
    int32_t left = k - 1;
    if (shape.types.a == F16 && shape.strips == 2 && left > 1) {
        stream_halves(s, left - 1);
        left = 1;
    }
    ROLLED_FOR (; left > 1; left--) {
        accumulate(s, shape);
        multiply(s, shape);
        fetch(s, shape, false);
    }
    if (left > 0) {
        accumulate(s, shape);
        multiply(s, shape);
        fetch(s, shape, true);
    }
    accumulate(s, shape);
    multiply(s, shape);
    accumulate(s, shape);
}

/* Works out `dot`'s first strips, and flags what it read of b. */
HELPER vector multiply_strips(const struct dot *dot, struct shape shape)
{
    int32_t size = size_of(shape.types.b), second = dot->n > LINE_WORDS ? LINE : 0;
    struct stages s = {.b = dot->b, .b_stride = dot->b_stride, .second = second};
    UNROLLED_FOR (int i = 0; i < shape.rows; i++)
        s.a[i] = dot->a + i * dot->a_stride;
    sum_products(&s, dot->k, shape);
    UNROLLED_FOR (int i = 0; i < shape.rows * shape.strips; i++) {
        vector first = flushed(s.sums[2 * i]), last = flushed(s.sums[2 * i + 1]);
        pair both = size == 2 ? Q6_W_vshuff_VVR(last, first, -4) : Q6_W_vcombine_VV(last, first);
        char *out = dot->out + i / shape.strips * dot->out_stride + i % shape.strips * 2 * LINE;
        *(vector *)(out + second) = Q6_V_hi_W(both);
        *(vector *)out = Q6_V_lo_W(both);
    }
    vector flags = Q6_V_vzero();
    UNROLLED_FOR (int i = 0; i < line_count(shape); i++) {
        int32_t bytes = shape.strips > 1 ? LINE : size * dot->n - i * second;
        flags = Q6_V_vor_VV(flags, flag_unsafe(s.most[i], shape.types.b, bytes));
    }
    return flags;
}

HELPER vector multiply_columns(struct dot dot, int rows, int strips, struct types types)
{
    vector flags = Q6_V_vzero();
    ROLLED_FOR (; dot.n > (strips > 1 ? strips * STRIP - 1 : 0); dot.n -= strips * STRIP) {
        flags = Q6_V_vor_VV(flags, multiply_strips(&dot, (struct shape){rows, strips, types}));
        dot.out += strips * STRIP * 4;
        dot.b += strips * STRIP * size_of(types.b);
    }
    return flags;
}

HELPER vector multiply_all(struct dot dot, void *work, struct types types)
{
    (void)work;
    if (dot.m == 3)
        return multiply_columns(dot, 3, 1, types);
    if (dot.m == 2)
        return multiply_columns(dot, 2, 1, types);
    vector flags = multiply_columns(dot, 1, 2, types);
    int32_t done = dot.n & -(2 * STRIP);
    dot.out += 4 * done;
    dot.b += size_of(types.b) * done;
    dot.n -= done;
    return Q6_V_vor_VV(flags, multiply_columns(dot, 1, 1, types));
}

FEW_ROWS_DOT(trihex_dot_f32_rows, multiply_all, F32, F32, false)
FEW_ROWS_DOT(trihex_dot_f16_rows, multiply_all, F16, F16, false)
FEW_ROWS_DOT(trihex_dot_f32_rows_by_f16, multiply_all, F32, F16, false)
FEW_ROWS_DOT(trihex_dot_f32_rows_by_bf16, multiply_all, F32, BF16, false)

#endif
