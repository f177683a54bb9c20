/* Compares written with clang's vector types, against the same on scalars. */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define VECTOR(type, lanes) type __attribute__((ext_vector_type(lanes)))
#define APART static __attribute__((noinline))

static const volatile float samples[] = {0.0F, -0.0F, 1.0F, -1.0F, -2.5F, INFINITY, -INFINITY, NAN};
static int failures;

static void expect(bool is_right, const char *what)
{
    if (!is_right && failures++ < 20)
        printf("wrong: %s\n", what);
}

/* The pair of samples that a lane has is in its number's two octal digits. */
#define CHECK_COMPARE(type, lanes, test)                                                           \
    for (int first = 0; first < 64; first += (lanes)) {                                            \
        static volatile union {                                                                    \
            VECTOR(type, lanes) all;                                                               \
            type each[lanes];                                                                      \
        } left, right;                                                                             \
        _Pragma("nounroll") for (int i = 0; i < (lanes); i++)                                      \
        {                                                                                          \
            left.each[i] = (type)samples[(first + i) / 8];                                         \
            right.each[i] = (type)samples[i % 8];                                                  \
        }                                                                                          \
        VECTOR(type, lanes) x = left.all, y = right.all;                                           \
        __auto_type results = (test);                                                              \
        _Pragma("nounroll") for (int i = 0; i < (lanes); i++)                                      \
        {                                                                                          \
            float x = left.each[i], y = right.each[i];                                             \
            expect(!results[i] == !(test), #type ": " #test);                                      \
        }                                                                                          \
    }

#define CHECK_COMPARES(test)                                                                       \
    CHECK_COMPARE(float, 32, test) CHECK_COMPARE(float, 16, test) CHECK_COMPARE(_Float16, 64, test)

APART bool any_is_set(const VECTOR(int32_t, 32) * x)
{
    return __builtin_reduce_or(*x > 0);
}

APART uint64_t set_lanes(const VECTOR(int16_t, 64) * x)
{
    VECTOR(bool, 64) mask = __builtin_convertvector(*x > 0, VECTOR(bool, 64));
    uint64_t bits;
    __builtin_memcpy(&bits, &mask, sizeof bits);
    return bits;
}

static void check_masks(void)
{
    for (volatile int lane = 0; lane < 64; lane++) {
        VECTOR(int32_t, 32) words = 0;
        VECTOR(int16_t, 64) halves = 0;
        expect(!any_is_set(&words), "no lane is set");
        words[lane % 32] = halves[lane] = 1;
        expect(any_is_set(&words), "a lane is set");
        expect(set_lanes(&halves) == 1ULL << lane, "a mask's bits");
    }
}

/* A vector waits on the stack during the call, in a frame whose size varies. */
void spill_beside_array(VECTOR(int32_t, 32) * x, int count, void (*fill)(int *))
{
    int array[count];
    VECTOR(int32_t, 32) sum = x[0] + x[1];
    fill(array);
    x[0] = sum;
}

int main(void)
{
    __typeof__(spill_beside_array) *volatile kept = spill_beside_array;
    CHECK_COMPARES(x == y)
    CHECK_COMPARES(x != y)
    CHECK_COMPARES(x < y)
    CHECK_COMPARES(x >= y)
    CHECK_COMPARES(!(x > y))
    CHECK_COMPARES((x < y) | (x > y))
    CHECK_COMPARES((x != x) | (y != y))
    CHECK_COMPARES((x == x) & (y == y))
    check_masks();
    return failures > 0 || !kept;
}
