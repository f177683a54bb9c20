/* The benchmarks as one would write them in plain C, with constant sizes, no aliasing and aligned
 * buffers. Each has a kernel's entry point, so that it runs on the same case. */
#include <math.h>
#include <stdint.h>

enum { SIZE = 32768, ROWS = 32, COLUMNS = 1024, ORDER = 128 };

#define KERNEL(name, ...)                                                                          \
    static inline void name(__VA_ARGS__);                                                          \
    int32_t name##_run(void *const *arguments)                                                     \
    {                                                                                              \
        CALL(name, __VA_ARGS__, 4, 3, 2, 1);                                                       \
        return 0;                                                                                  \
    }                                                                                              \
    static inline void name(__VA_ARGS__)
#define CALL(name, a, b, c, d, count, ...) name(BUFFERS_##count)
#define BUFFER(index) __builtin_assume_aligned(arguments[index], 128)
#define BUFFERS_2 BUFFER(0), BUFFER(1)
#define BUFFERS_3 BUFFERS_2, BUFFER(2)
#define BUFFERS_4 BUFFERS_3, BUFFER(3)

/* Under -ffast-math, LLVM calls a square root that the runtime has by its IEEE name. */
float __hexagon_sqrtf(float x);
float __hexagon_fast2_sqrtf(float x)
{
    return __hexagon_sqrtf(x);
}

typedef const float *restrict floats;
typedef const _Float16 *restrict halves;
typedef const int8_t *restrict bytes;

KERNEL(add_f32, floats a, floats b, float *restrict out)
{
    for (int i = 0; i < SIZE; i++)
        out[i] = a[i] + b[i];
}

KERNEL(add_f16, halves a, halves b, _Float16 *restrict out)
{
    for (int i = 0; i < SIZE; i++)
        out[i] = a[i] + b[i];
}

static int8_t saturate(int32_t value)
{
    return (int8_t)(value < INT8_MIN ? INT8_MIN : value > INT8_MAX ? INT8_MAX : value);
}

KERNEL(add_i8, bytes a, bytes b, int8_t *restrict out)
{
    for (int i = 0; i < SIZE; i++)
        out[i] = saturate((((a[i] - 3) * 23170 + (b[i] + 5) * 27554 + 16384) >> 15) - 2);
}

KERNEL(quantize_i8, floats a, int8_t *restrict out)
{
    for (int i = 0; i < SIZE; i++)
        out[i] = saturate((int32_t)rintf(a[i] * 20));
}

KERNEL(gelu_f32, floats a, float *restrict out)
{
    for (int i = 0; i < SIZE; i++)
        out[i] = a[i] / 2 * (1 + erff(a[i] * 0.70710678F));
}

KERNEL(tanh_f32, floats a, float *restrict out)
{
    for (int i = 0; i < SIZE; i++)
        out[i] = tanhf(a[i]);
}

KERNEL(sigmoid_f32, floats a, float *restrict out)
{
    for (int i = 0; i < SIZE; i++)
        out[i] = 1 / (1 + expf(-a[i]));
}

KERNEL(swiglu_f32, floats a, floats b, float *restrict out)
{
    for (int i = 0; i < SIZE; i++)
        out[i] = a[i] / (1 + expf(-a[i])) * b[i];
}

KERNEL(bias_relu_nchw_f32, floats a, floats bias, float *restrict out)
{
    enum { CHANNELS = 32, PLANE = 28 * 28 };
    for (int channel = 0; channel < CHANNELS; channel++)
        for (int i = channel * PLANE; i < (channel + 1) * PLANE; i++)
            out[i] = a[i] + bias[channel] > 0 ? a[i] + bias[channel] : 0;
}

static inline float row_sum(floats row)
{
    float sum = 0;
    for (int i = 0; i < COLUMNS; i++)
        sum += row[i];
    return sum;
}

static inline float row_max(floats row)
{
    float most = row[0];
    for (int i = 0; i < COLUMNS; i++)
        most = row[i] > most ? row[i] : most;
    return most;
}

static inline float mean_square_from(floats row, float centre)
{
    float sum = 0;
    for (int i = 0; i < COLUMNS; i++)
        sum += (row[i] - centre) * (row[i] - centre);
    return sum / COLUMNS;
}

KERNEL(sum_rows_f32, floats a, float *restrict out)
{
    for (int row = 0; row < ROWS; row++, a += COLUMNS)
        out[row] = row_sum(a);
}

KERNEL(max_rows_f32, floats a, float *restrict out)
{
    for (int row = 0; row < ROWS; row++, a += COLUMNS)
        out[row] = row_max(a);
}

KERNEL(sum_cols_f32, floats a, float *restrict out)
{
    float sums[ORDER] = {0};
    for (int row = 0; row < SIZE / ORDER; row++)
        for (int i = 0; i < ORDER; i++)
            sums[i] += a[row * ORDER + i];
    for (int i = 0; i < ORDER; i++)
        out[i] = sums[i];
}

KERNEL(softmax_f32, floats a, float *restrict out)
{
    for (int row = 0; row < ROWS; row++, a += COLUMNS, out += COLUMNS) {
        float most = row_max(a);
        for (int i = 0; i < COLUMNS; i++)
            out[i] = expf(a[i] - most);
        float scale = 1 / row_sum(out);
        for (int i = 0; i < COLUMNS; i++)
            out[i] *= scale;
    }
}

KERNEL(layernorm_f32, floats a, floats weight, floats bias, float *restrict out)
{
    for (int row = 0; row < ROWS; row++, a += COLUMNS, out += COLUMNS) {
        float mean = row_sum(a) / COLUMNS;
        float scale = 1 / sqrtf(mean_square_from(a, mean) + 1e-5F);
        for (int i = 0; i < COLUMNS; i++)
            out[i] = (a[i] - mean) * scale * weight[i] + bias[i];
    }
}

KERNEL(rmsnorm_f32, floats a, floats weight, float *restrict out)
{
    for (int row = 0; row < ROWS; row++, a += COLUMNS, out += COLUMNS) {
        float scale = 1 / sqrtf(mean_square_from(a, 0) + 1e-6F);
        for (int i = 0; i < COLUMNS; i++)
            out[i] = a[i] * scale * weight[i];
    }
}

KERNEL(seed_reduce, const uint16_t *restrict a, floats b, float *restrict out)
{
    enum { BATCH = 2, DEPTH = 64, WIDTH = 384 };
    for (int batch = 0; batch < BATCH; batch++, out += WIDTH) {
        for (int i = 0; i < WIDTH; i++)
            out[i] = 0;
        for (int k = 0; k < DEPTH; k++, a += WIDTH, b += WIDTH)
            for (int i = 0; i < WIDTH; i++) {
                union {
                    uint32_t bits;
                    float value;
                } widened = {(uint32_t)a[i] << 16};
                out[i] += widened.value * b[i];
            }
    }
}

KERNEL(transpose_f32, floats a, float *restrict out)
{
    for (int column = 0; column < SIZE / ORDER; column++)
        for (int row = 0; row < ORDER; row++)
            out[column * ORDER + row] = a[row * (SIZE / ORDER) + column];
}

#define MULTIPLY(sum_type, out_type)                                                               \
    for (int row = 0; row < ORDER; row++) {                                                        \
        sum_type sums[ORDER] = {0};                                                                \
        for (int k = 0; k < ORDER; k++)                                                            \
            for (int i = 0; i < ORDER; i++)                                                        \
                sums[i] += (sum_type)a[row * ORDER + k] * (sum_type)b[k * ORDER + i];              \
        for (int i = 0; i < ORDER; i++)                                                            \
            out[row * ORDER + i] = (out_type)sums[i];                                              \
    }

KERNEL(matmul_f32, floats a, floats b, float *restrict out){MULTIPLY(float, float)}

KERNEL(matmul_f16, halves a, halves b, _Float16 *restrict out){MULTIPLY(float, _Float16)}

KERNEL(matmul_i8, bytes a, bytes b, int32_t *restrict out)
{
    MULTIPLY(int32_t, int32_t)
}
