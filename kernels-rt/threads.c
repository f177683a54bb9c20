/* Divides a grid evenly among threads: by programs, or by fractions of its rows of programs. */
#include "kernels-rt/parts.h"

#include <stddef.h>
#include <trihex/threads.h>

enum { MANY_PROGRAMS = 1024 }; /* enough to share out whole */

/* A point in the grid's work: so many whole units, and a fraction of the next. */
struct point {
    uint32_t units, fraction;
};

struct job {
    trihex_kernel *kernel;
    const void *args;
    const struct trihex_launch *launch;
    uint32_t scratch_stride;
    uint32_t unit;                               /* programs: one, or a row of the grid */
    struct point starts[TRIHEX_MAX_THREADS + 1]; /* of each thread's share */
    int32_t statuses[TRIHEX_MAX_THREADS];
    const char *messages[TRIHEX_MAX_THREADS];
};

static uint32_t smaller(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

/* Hexagon divides by a library call, and this file links with nothing. */
static uint32_t divide(uint32_t dividend, uint32_t divisor)
{
    uint32_t quotient = 0;
    int bits = __builtin_clz(divisor) - __builtin_clz(dividend | 1);
    for (uint32_t bit = bits < 0 ? 0 : 1u << bits; bit; bit >>= 1)
        if ((uint64_t)(quotient | bit) * divisor <= dividend)
            quotient |= bit;
    return quotient;
}

static void run_share(void *context, uint32_t index)
{
    struct job *job = context;
    const struct trihex_launch *shared = job->launch;
    struct trihex_launch launch = {
        .size = sizeof launch,
        .grid = {shared->grid[0], shared->grid[1], shared->grid[2]},
        .scratch = shared->scratch ? (char *)shared->scratch + index * job->scratch_stride : NULL,
        .print = shared->print,
        .print_context = shared->print_context,
    };
    struct point at = job->starts[index], end = job->starts[index + 1];
    int32_t status = TRIHEX_OK;
    /* The rest of a unit, then whole ones, then the start of one. */
    while (status == TRIHEX_OK && (at.units < end.units || at.fraction < end.fraction)) {
        uint32_t units = at.fraction || at.units == end.units ? 1 : end.units - at.units;
        uint32_t skip_end = at.units == end.units ? (1 << PART_BITS) - end.fraction : 0;
        launch.size =
            sizeof launch | at.fraction << PART_SKIP_START_SHIFT | skip_end << PART_SKIP_END_SHIFT;
        status = job->kernel(job->args, &launch, at.units * job->unit, units * job->unit);
        at = at.units == end.units ? end : (struct point){at.units + units, 0};
    }
    job->statuses[index] = status;
    job->messages[index] = launch.message;
}

static uint32_t parts_of_program(trihex_kernel *kernel, const void *args)
{
    struct trihex_launch query; /* an initializer would call memset */
    query.size = PARTS_QUERY;
    query.grid[0] = query.grid[1] = query.grid[2] = 1;
    query.scratch = query.print_context = NULL;
    query.print = NULL;
    query.message = NULL;
    int32_t status = kernel(args, &query, 0, 0);
    return status < 0 ? (uint32_t)-status : 1;
}

/* With `has_parts` a share may end inside a unit; otherwise the first shares get one unit more. */
static void share_out(struct job *job, uint32_t units, uint32_t count, int has_parts)
{
    uint32_t each = divide(units, count), extra = units - each * count;
    uint32_t fraction = has_parts ? divide(extra << PART_BITS, count) : 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t more = has_parts ? i * fraction : smaller(i, extra) << PART_BITS;
        job->starts[i] = (struct point){i * each + (more >> PART_BITS), more % (1 << PART_BITS)};
    }
    job->starts[count] = (struct point){units, 0};
}

/* Weak, since each library of kernels holds a copy. */
__attribute__((weak, visibility("default"))) int32_t
trihex_run_grid(const struct trihex_threads *threads, trihex_kernel *kernel, const void *args,
                struct trihex_launch *launch, uint32_t scratch_bytes)
{
    uint32_t programs = launch->grid[0], rows = 1;
    for (int axis = 1; axis < 3; axis++) {
        uint32_t size = launch->grid[axis] ? launch->grid[axis] : 1;
        rows *= size;
        if (__builtin_mul_overflow(programs, size, &programs)) {
            launch->message = "the grid has 2^32 programs or more";
            return TRIHEX_GRID_TOO_LARGE;
        }
    }
    uint32_t count = threads ? smaller(threads->count, TRIHEX_MAX_THREADS) : 1;
    uint32_t parts = count > 1 && programs < MANY_PROGRAMS ? parts_of_program(kernel, args) : 1;
    count = smaller(count, programs * smaller(parts, TRIHEX_MAX_THREADS));
    if (count < 2)
        return kernel(args, launch, 0, programs);

    struct job job; /* an initializer would call memset */
    job.kernel = kernel;
    job.args = args;
    job.launch = launch;
    job.scratch_stride = (scratch_bytes + 127) & ~127u;
    job.unit = parts > 1 ? launch->grid[0] : 1;
    share_out(&job, parts > 1 ? rows : programs, count, parts > 1);
    threads->run(threads->context, run_share, &job, count);
    for (uint32_t i = 0; i < count; i++)
        if (job.statuses[i] != TRIHEX_OK) {
            launch->message = job.messages[i];
            return job.statuses[i];
        }
    return TRIHEX_OK;
}
