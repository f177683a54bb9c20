/* Runs tile routines on jobs from standard input, and writes what each leaves in its output. Every
 * buffer ends at a page that cannot be touched. */
#include "kernels-rt/tile/tile.h"
#include "sim/guest/linux.h"

#include <stddef.h>

enum { OUT, ADDEND, A, B, WORK, BUFFERS };
enum { PAGE = 1 << 16, ROOM = 1 << 22, READ_WRITE = 3, PRIVATE_ANONYMOUS = 0x22 };
enum addend { NO_ADDEND, OWN_ADDEND, ADDEND_IS_OUT };

struct job {
    int32_t routine, addend, m, n, k;
    struct {
        int32_t bytes, offset, stride;
    } buffers[BUFFERS];
};

static trihex_transpose *const transposes[] = {trihex_transpose_1, trihex_transpose_2,
                                               trihex_transpose_4};
static trihex_dot *const dots[] = {
    trihex_dot_i8,
#if __HEXAGON_ARCH__ >= 68
    trihex_dot_f32,      trihex_dot_f32_fast,    trihex_dot_f16,
    trihex_dot_f16_fast, trihex_dot_f32_checked, trihex_dot_f16_checked,
#endif
};

static int transfer(uint32_t call, int file, void *data, int32_t bytes)
{
    for (int32_t done = 0, more; done < bytes; done += more)
        if ((more = linux_call(call, file, (uint32_t)data + done, bytes - done, 0, 0)) <= 0)
            return 0;
    return 1;
}

static int32_t work_bytes(const struct job *job)
{
    return job->routine < 3    ? TRIHEX_TRANSPOSE_WORK_BYTES(1 << job->routine)
           : job->routine == 3 ? TRIHEX_DOT_I8_WORK_BYTES(job->m, job->k)
           : job->routine >= 8 ? TRIHEX_DOT_CHECKED_WORK_BYTES(job->n, job->k)
                               : TRIHEX_DOT_WORK_BYTES(job->n, job->k);
}

static void run(const struct job *job, char *const *ends)
{
    char *at[BUFFERS];
    for (int i = 0; i < WORK; i++) {
        transfer(LINUX_READ, 0, ends[i] - job->buffers[i].bytes, job->buffers[i].bytes);
        at[i] = ends[i] - job->buffers[i].bytes + job->buffers[i].offset;
    }
    at[WORK] = ends[WORK] - work_bytes(job);
    char *addends[] = {[NO_ADDEND] = NULL, [OWN_ADDEND] = at[ADDEND], [ADDEND_IS_OUT] = at[OUT]};
    if (job->routine < 3)
        transposes[job->routine](at[OUT], at[A], job->m, job->n, job->buffers[OUT].stride,
                                 job->buffers[A].stride, at[WORK]);
    else
        dots[job->routine - 3](at[OUT], addends[job->addend], at[A], at[B], job->m, job->n, job->k,
                               job->buffers[OUT].stride, job->buffers[A].stride,
                               job->buffers[B].stride, at[WORK]);
    transfer(LINUX_WRITE, 1, ends[OUT] - job->buffers[OUT].bytes, job->buffers[OUT].bytes);
}

void _start(void)
{
    char *ends[BUFFERS];
    for (int i = 0; i < BUFFERS; i++) {
        uint32_t area = linux_call(LINUX_MMAP, 0, ROOM + PAGE, READ_WRITE, PRIVATE_ANONYMOUS, -1);
        if (linux_call(LINUX_MPROTECT, area + ROOM, PAGE, 0, 0, 0) != 0)
            linux_exit(1);
        ends[i] = (char *)area + ROOM;
    }
    for (struct job job; transfer(LINUX_READ, 0, &job, sizeof job);)
        run(&job, ends);
    linux_exit(0);
}
