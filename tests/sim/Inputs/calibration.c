/* Loops of the kinds and sizes that others have timed on silicon. Each runs between two marks, and
 * then its name is printed. */
#include <hexagon_types.h>
#include <hvx_hexagon_protos.h>
#include <trihex/board.h>

int printf(const char *format, ...);

#define INLINE static inline __attribute__((always_inline))
#define OPAQUE __attribute__((noinline))

enum { MIB = 1 << 13 }; /* in vectors */

/* Each starts at another set of L2, as separate allocations would. */
HVX_Vector a[4 * MIB + 100], b[2 * MIB + 100], c[4 * MIB + 100];

OPAQUE void trihex_mark(void)
{
    __asm__ volatile("" ::: "memory");
}

OPAQUE void trihex_empty_l2(void)
{
    __asm__ volatile("" ::: "memory");
}

#define MEASURE(call, ...) (trihex_mark(), call, trihex_mark(), printf(__VA_ARGS__), printf("\n"))

INLINE HVX_Vector times(HVX_Vector x, HVX_Vector y)
{
    return Q6_Vsf_equals_Vqf32(Q6_Vqf32_vmpy_VsfVsf(x, y));
}

INLINE HVX_Vector negate(HVX_Vector x)
{
    return Q6_V_vxor_VV(x, Q6_V_vsplat_R(0x80000000));
}

INLINE HVX_Vector square(HVX_Vector x)
{
    return times(x, x);
}

INLINE HVX_Vector hardswish(HVX_Vector x)
{
    enum { SIXTH = 0x3e2aaaab, HALF = 0x3f000000, ONE = 0x3f800000 };
    HVX_Vector scaled = Q6_Vqf32_vmpy_VsfVsf(x, Q6_V_vsplat_R(SIXTH));
    HVX_Vector gate = Q6_Vsf_equals_Vqf32(Q6_Vqf32_vadd_Vqf32Vsf(scaled, Q6_V_vsplat_R(HALF)));
    return times(x, Q6_Vsf_vmin_VsfVsf(Q6_Vsf_vmax_VsfVsf(gate, Q6_V_vzero()), Q6_V_vsplat_R(ONE)));
}

/* Like the published loops, these take pointers that may be unaligned and may overlap, and load
 * `unroll` vectors before they store any. */
#define MAP(function, unroll)                                                                      \
    OPAQUE void function##unroll(const HVX_UVector *in, HVX_UVector *out, int count)               \
    {                                                                                              \
        _Pragma("nounroll") for (int n = 0; n < count / (unroll); n++)                             \
        {                                                                                          \
            HVX_Vector values[unroll];                                                             \
            for (int i = 0; i < (unroll); i++)                                                     \
                values[i] = *in++;                                                                 \
            for (int i = 0; i < (unroll); i++)                                                     \
                *out++ = function(values[i]);                                                      \
        }                                                                                          \
    }
#define MAPS(function) MAP(function, 1) MAP(function, 2) MAP(function, 4)
MAPS(negate)
MAPS(square)
MAPS(hardswish)

static void measure_maps(void)
{
    static const struct {
        const char *name;
        void (*unrolled[3])(const HVX_UVector *, HVX_UVector *, int);
    } maps[] = {{"negate", {negate1, negate2, negate4}},
                {"square", {square1, square2, square4}},
                {"hardswish", {hardswish1, hardswish2, hardswish4}}};
    for (int map = 0; map < 3; map++)
        for (int i = 0; i < 3; i++)
            MEASURE(maps[map].unrolled[i](a, c, 1020), "%s %d", maps[map].name, 1 << i);
}

INLINE float sum(const HVX_Vector *in, int count, int accumulators)
{
    HVX_Vector sums[2] = {Q6_V_vzero(), Q6_V_vzero()};
#pragma nounroll
    for (int n = 0; n < count / accumulators; n++)
        for (int i = 0; i < accumulators; i++)
            sums[i] = Q6_Vqf32_vadd_Vqf32Vsf(sums[i], *in++);
    HVX_Vector total = Q6_Vqf32_vadd_Vqf32Vqf32(sums[0], sums[1]);
    for (int bytes = 64; bytes >= 4; bytes /= 2)
        total = Q6_Vqf32_vadd_Vqf32Vqf32(total, Q6_V_vror_VR(total, bytes));
    c[0] = Q6_Vsf_equals_Vqf32(total);
    return *(volatile float *)c;
}

OPAQUE float sum1(const HVX_Vector *in, int count)
{
    return sum(in, count, 1);
}

OPAQUE float sum2(const HVX_Vector *in, int count)
{
    return sum(in, count, 2);
}

static void vrmpy(void *count, uint32_t part)
{
    int length = *(int *)count;
    for (int i = (int)part * length, end = i + length; i < end; i++)
        c[i] = Q6_Vuw_vrmpy_VubVub(a[i], b[i]);
}

static void vmpy(void *count, uint32_t part)
{
    int length = *(int *)count;
    for (int i = (int)part * length, end = i + length; i < end; i++) {
        HVX_VectorPair product = Q6_Wh_vmpy_VubVb(a[i], b[i]);
        c[2 * i] = Q6_V_lo_W(product);
        c[2 * i + 1] = Q6_V_hi_W(product);
    }
}

static void spread(trihex_work *work, int count, int threads)
{
    const struct trihex_threads *pool = trihex_board_threads();
    count /= threads;
    if (threads == 1)
        work(&count, 0);
    else
        pool->run(pool->context, work, &count, threads);
}

/* These were timed over many repeats, so L2 holds what the last one left. */
static void measure_streams(const char *name, trihex_work *work)
{
    for (int threads = 1; threads <= 4; threads *= 4)
        for (int count = 4096; count <= 16384; count *= 2) {
            spread(work, count, threads);
            MEASURE(spread(work, count, threads), "%s %d/%d", name, count, threads);
        }
}

/* Of 1024 by 1024 floats. */
OPAQUE void sum_columns(const HVX_Vector *in, HVX_Vector *out)
{
    for (int column = 0; column < 32; column++) {
        HVX_Vector total = Q6_V_vzero();
        for (int row = 0; row < 1024; row++)
            total = Q6_Vqf32_vadd_Vqf32Vsf(total, in[32 * row + column]);
        out[column] = Q6_Vsf_equals_Vqf32(total);
    }
}

/* The published kernel also takes four columns at a time. */
OPAQUE void sum_columns_scalar(const float *in, float *out)
{
    for (int column = 0; column < 1024; column += 4) {
        float totals[4] = {0};
        for (int row = 0; row < 1024; row++)
            for (int i = 0; i < 4; i++)
                totals[i] += in[1024 * row + column + i];
        for (int i = 0; i < 4; i++)
            out[column + i] = totals[i];
    }
}

/* In blocks of 16 KiB, which it may fetch 32 KiB ahead. */
OPAQUE void or_all(const HVX_Vector *in, int count, int prefetches)
{
    enum { BLOCK = 128, LEAD = 256 };
    HVX_Vector all = Q6_V_vzero();
    for (int start = 0; start < count; start += BLOCK) {
        if (prefetches && start + LEAD < count)
            __builtin_HEXAGON_Y4_l2fetch((void *)&in[start + LEAD], 128 << 16 | 128 << 8 | BLOCK);
        for (int i = 0; i < BLOCK; i++)
            all = Q6_V_vor_VV(all, in[start + i]);
    }
    c[0] = all;
}

int main(void)
{
    measure_maps();
    MEASURE(sum1(a, 1024), "sum 1");
    MEASURE(sum2(a, 1024), "sum 2");
    measure_streams("vrmpy", vrmpy);
    measure_streams("vmpy", vmpy);
    trihex_empty_l2();
    MEASURE(sum_columns(a, c), "column sums");
    MEASURE(sum_columns_scalar((float *)a, (float *)c), "scalar column sums");
    for (int prefetches = 0; prefetches < 2; prefetches++) {
        trihex_empty_l2();
        MEASURE(or_all(a, 4 * MIB, prefetches), prefetches ? "read with l2fetch" : "read");
    }
    return 0;
}
