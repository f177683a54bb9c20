/* The grid launch. The compiler exports trihex_run as the kernel's own run function. */
#include <trihex/launch.h>

#include <stdbool.h>

/* The compiler defines both. */
extern const bool trihex_needs_scratch;
int32_t trihex_row(const void *args, struct trihex_launch *launch, uint32_t x_begin, uint32_t x_end,
                   uint32_t y, uint32_t z);

/* Zero if scratch will do. */
static inline uint32_t scratch_faults(const struct trihex_launch *launch)
{
    uintptr_t address = (uintptr_t)launch->scratch;
    return (address % 128 | (address == 0)) & -(uint32_t)trihex_needs_scratch;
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
        return TRIHEX_OK;
    if (scratch_faults(launch))
        return refuse(launch, TRIHEX_BAD_LAUNCH, "scratch is missing or not 128-byte aligned");

    uint32_t x = first;
    uint32_t y = divide(&x, width);
    uint32_t z = divide(&y, height);
    for (;; x = 0) {
        uint32_t length = count < width - x ? count : width - x;
        int32_t status = trihex_row(args, launch, x, x + length, y, z);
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
    /* A valid launch of a one-dimensional grid is one branch: its tests are gathered as bits, which
     * share packets. */
    uint32_t end = first + count;
    uint32_t width = launch->grid[0];
    uint32_t signs = first | end | width | (count - 1) | (width - end);
    uint32_t unusual =
        signs >> 31 | (launch->grid[1] | launch->grid[2]) >> 1 | scratch_faults(launch);
    if (__builtin_expect(unusual != 0, 0))
        return trihex_rows(args, launch, first, count);
    return trihex_row(args, launch, first, end, 0, 0);
}
