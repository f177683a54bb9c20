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

/* A gather replaces each address by what lies there, in a packet a lane. It reads, but does not
 * follow, the two words after the last. A scatter's count is a multiple of 32. */
#define INDIRECT_MOVERS(size, load)                                                                \
    __attribute__((noinline)) void trihex_gather_##size(uint32_t *lanes, uint32_t count)           \
    {                                                                                              \
        if (count % 2)                                                                             \
            lanes[count - 1] = *(const lane_##size *)lanes[count - 1];                             \
        const uint32_t *next = lanes;                                                              \
        if (count > 1)                                                                             \
            __asm__ volatile("{ loop0(1f, %[pairs]); r5:4 = memd(%[next]++#8) }\n"                 \
                             "1: { r6 = " load "(r4); r7 = " load "(r5) }\n"                       \
                             "{ r5:4 = memd(%[next]++#8); memd(%[done]++#8) = r7:6 }:endloop0"     \
                             : [next] "+&r"(next), [done] "+&r"(lanes)                             \
                             : [pairs] "r"(count / 2)                                              \
                             : "r4", "r5", "r6", "r7", "lc0", "sa0", "memory");                    \
    }                                                                                              \
                                                                                                   \
    __attribute__((noinline)) void trihex_scatter_##size(                                          \
        const uint32_t *restrict addresses, const uint32_t *restrict lanes, int count)             \
    {                                                                                              \
        _Pragma("clang loop vectorize(disable) unroll_count(4)") for (int i = 0; i < (count & -4); \
                                                                      i++) *                       \
            (lane_##size *)addresses[i] = (lane_##size)lanes[i];                                   \
    }

MOVERS(1, uint8_t)
MOVERS(2, uint16_t)
MOVERS(4, uint32_t)
MOVERS(8, uint64_t)
INDIRECT_MOVERS(1, "memub")
INDIRECT_MOVERS(2, "memuh")
INDIRECT_MOVERS(4, "memw")
