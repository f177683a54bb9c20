#include <trihex/threads.h>

#include <stddef.h>

struct job {
    trihex_kernel *kernel;
    const void *args;
    const struct trihex_launch *launch;
    uint32_t scratch_stride;
    uint32_t share, extra; /* the first `extra` threads run one more program than `share` */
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
    for (uint32_t bit = 1u << 31; bit; bit >>= 1)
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
    uint32_t first = index * job->share + smaller(index, job->extra);
    job->statuses[index] =
        job->kernel(job->args, &launch, first, job->share + (index < job->extra));
    job->messages[index] = launch.message;
}

/* Weak, since each library of kernels holds a copy. */
__attribute__((weak, visibility("default"))) int32_t
trihex_run_grid(const struct trihex_threads *threads, trihex_kernel *kernel, const void *args,
                struct trihex_launch *launch, uint32_t scratch_bytes)
{
    uint32_t programs = launch->grid[0];
    for (int axis = 1; axis < 3; axis++)
        if (launch->grid[axis] && __builtin_mul_overflow(programs, launch->grid[axis], &programs)) {
            launch->message = "the grid has 2^32 programs or more";
            return TRIHEX_GRID_TOO_LARGE;
        }
    uint32_t count = threads ? smaller(smaller(threads->count, TRIHEX_MAX_THREADS), programs) : 1;
    if (count < 2)
        return kernel(args, launch, 0, programs);

    struct job job; /* an initializer would call memset */
    job.kernel = kernel;
    job.args = args;
    job.launch = launch;
    job.scratch_stride = (scratch_bytes + 127) & ~127u;
    job.share = divide(programs, count);
    job.extra = programs - job.share * count;
    threads->run(threads->context, run_share, &job, count);
    for (uint32_t i = 0; i < count; i++)
        if (job.statuses[i] != TRIHEX_OK) {
            launch->message = job.messages[i];
            return job.statuses[i];
        }
    return TRIHEX_OK;
}
