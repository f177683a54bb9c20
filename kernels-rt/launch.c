/* The grid launch. The compiler exports trihex_run as the kernel's own run function. */
#include "kernels-rt/parts.h"

#include <stdbool.h>
#include <trihex/launch.h>

#if __HEXAGON_ARCH__ >= 81
#define CORES "from v81 on"
#elif __HEXAGON_ARCH__ >= 79
#define CORES "from v79 on"
#else
#define CORES "from v68 to v75"
#endif

/* The compiler provides these. */
extern const bool trihex_needs_scratch;
extern const int32_t trihex_parts;   /* of a program; 0 if it cannot be divided */
uint32_t trihex_is_wrong_core(void); /* 0 or 1 */
int32_t trihex_row(const void *args, struct trihex_launch *launch, uint32_t x_begin, uint32_t x_end,
                   uint32_t y, uint32_t z);

/* If not zero, the kernel spills too much for a small stack, and its frames go in scratch below
 * this offset. The compiler writes it into the finished object. */
__attribute__((section(".rodata.trihex_frames"))) const volatile uint32_t trihex_frames_top = 0;

/* Zero if scratch will do. */
static inline uint32_t scratch_faults(const struct trihex_launch *launch, bool is_needed)
{
    uintptr_t address = (uintptr_t)launch->scratch;
    return (address % 128 | (address == 0)) & -(uint32_t)is_needed;
}

/* FRAMELIMIT guards the thread's own stack, so it is off meanwhile. */
static inline int32_t row_on_stack(const void *args, struct trihex_launch *launch, uint32_t x_begin,
                                   uint32_t x_end, uint32_t y, uint32_t z, uintptr_t top)
{
    register uintptr_t r0 __asm__("r0") = (uintptr_t)args, r1 __asm__("r1") = (uintptr_t)launch;
    register uint32_t r2 __asm__("r2") = x_begin, r3 __asm__("r3") = x_end;
    register uint32_t r4 __asm__("r4") = y, r5 __asm__("r5") = z;
    __asm__ volatile("{ r16 = r29; r17 = framelimit; r6 = #0 }\n"
                     "{ framelimit = r6; r29 = %[top] }\n"
                     "callr %[row]\n"
                     "{ framelimit = r17; r29 = r16 }"
                     : "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3), "+r"(r4), "+r"(r5)
                     : [top] "r"(top), [row] "r"(trihex_row)
                     : "r6", "r7", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "r16",
                       "r17", "r28", "r31", "p0", "p1", "p2", "p3", "lc0", "sa0", "lc1", "sa1",
                       "m0", "m1", "memory");
    return (int32_t)r0;
}

static inline int32_t refuse(struct trihex_launch *launch, int32_t status, const char *message)
{
    launch->message = message;
    return status;
}

/* Returns the quotient and leaves the remainder. It takes a step per set bit of the quotient, which
 * is mostly zero, and saves every kernel from linking a division routine. */
static inline uint32_t divide(uint32_t *number, uint32_t divisor)
{
    uint32_t quotient = 0;
    while (*number >= divisor) {
        int shift = __builtin_clz(divisor) - __builtin_clz(*number);
        shift -= divisor << shift > *number;
        *number -= divisor << shift;
        quotient += 1U << shift;
    }
    return quotient;
}

__attribute__((noinline)) static int32_t trihex_rows(const void *args, struct trihex_launch *launch,
                                                     uint32_t first, uint32_t count)
{
    uint32_t width = launch->grid[0];
    uint32_t height = launch->grid[1] ? launch->grid[1] : 1;
    uint32_t depth = launch->grid[2] ? launch->grid[2] : 1;
    uint64_t plane = (uint64_t)width * height;
    uint64_t total = (uint64_t)(uint32_t)plane * depth;
    if ((width | height | depth) > INT32_MAX || (plane | total) > UINT32_MAX)
        return refuse(launch, TRIHEX_GRID_TOO_LARGE, "the grid has too many programs");
    if ((uint64_t)first + count > total)
        return refuse(launch, TRIHEX_BAD_LAUNCH, "programs are outside the grid");
    if (count == 0)
        return launch->size == PARTS_QUERY ? -trihex_parts : TRIHEX_OK;
    if (trihex_is_wrong_core())
        return refuse(launch, TRIHEX_WRONG_CORE, "this float code needs a core " CORES);
    uint32_t top = trihex_frames_top;
    if (scratch_faults(launch, trihex_needs_scratch || top))
        return refuse(launch, TRIHEX_BAD_LAUNCH, "scratch is missing or not 128-byte aligned");

    uint32_t x = first;
    uint32_t y = divide(&x, width);
    uint32_t z = divide(&y, height);
    for (;; x = 0) {
        uint32_t length = count < width - x ? count : width - x;
        int32_t status =
            top ? row_on_stack(args, launch, x, x + length, y, z, (uintptr_t)launch->scratch + top)
                : trihex_row(args, launch, x, x + length, y, z);
        count -= length;
        if (status != TRIHEX_OK || count == 0)
            return status;
        if (++y == height) {
            y = 0;
            z++;
        }
    }
}

/* Every field of the launch dates from the first release, so its size needs no test yet. */
int32_t trihex_run(const void *args, struct trihex_launch *launch, uint32_t first, uint32_t count)
{
    /* A valid launch of a one-dimensional grid is one branch: its tests are gathered as bits,
     * which share packets. */
    uint32_t end = first + count;
    uint32_t width = launch->grid[0];
    uint32_t signs = first | end | width | (count - 1) | (width - end);
    uint32_t unusual = signs >> 31 | (launch->grid[1] | launch->grid[2]) >> 1 |
                       scratch_faults(launch, trihex_needs_scratch) | trihex_frames_top |
                       trihex_is_wrong_core();
    if (__builtin_expect(unusual != 0, 0))
        return trihex_rows(args, launch, first, count);
    return trihex_row(args, launch, first, end, 0, 0);
}
