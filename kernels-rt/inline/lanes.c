/* Scalar loops that move lanes between memory and a buffer on the stack. */
#include <stdint.h>

#define MOVERS(size, type)                                                                         \
    typedef type __attribute__((may_alias)) lane_##size;                                           \
                                                                                                   \
    __attribute__((noinline)) void trihex_copy_lanes_##size(                                       \
        char *restrict to, int to_stride, const char *restrict from, int from_stride, int count)   \
    {                                                                                              \
        _Pragma("clang loop vectorize(disable) unroll(disable)") for (int i = 0; i < count; i++)   \
        {                                                                                          \
            *(lane_##size *)to = *(const lane_##size *)from;                                       \
            to += to_stride;                                                                       \
            from += from_stride;                                                                   \
        }                                                                                          \
    }

/* A gather replaces each address by what lies there. Counts are multiples of 32. */
#define INDIRECT_MOVERS(size)                                                                      \
    __attribute__((noinline)) void trihex_gather_##size(uint32_t *restrict lanes, int count)       \
    {                                                                                              \
        uint64_t *pairs = (uint64_t *)lanes;                                                       \
        _Pragma("clang loop vectorize(disable) unroll(disable)") for (int i = 0; i < count / 2;    \
                                                                      i += 4)                      \
        {                                                                                          \
            uint64_t a = pairs[i], b = pairs[i + 1], c = pairs[i + 2], d = pairs[i + 3];           \
            a = GATHER_PAIR(size, a), b = GATHER_PAIR(size, b);                                    \
            c = GATHER_PAIR(size, c), d = GATHER_PAIR(size, d);                                    \
            pairs[i] = a, pairs[i + 1] = b, pairs[i + 2] = c, pairs[i + 3] = d;                    \
        }                                                                                          \
    }                                                                                              \
                                                                                                   \
    __attribute__((noinline)) void trihex_scatter_##size(                                          \
        const uint32_t *restrict addresses, const uint32_t *restrict lanes, int count)             \
    {                                                                                              \
        _Pragma("clang loop vectorize(disable) unroll_count(4)") for (int i = 0; i < (count & -4); \
                                                                      i++) *                       \
            (lane_##size *)addresses[i] = (lane_##size)lanes[i];                                   \
    }

#define GATHER_PAIR(size, pair)                                                                    \
    ((uint64_t)__builtin_HEXAGON_A2_combinew(*(const lane_##size *)(uint32_t)((pair) >> 32),       \
                                             *(const lane_##size *)(uint32_t)(pair)))

MOVERS(1, uint8_t)
MOVERS(2, uint16_t)
MOVERS(4, uint32_t)
MOVERS(8, uint64_t)
INDIRECT_MOVERS(1)
INDIRECT_MOVERS(2)
INDIRECT_MOVERS(4)
