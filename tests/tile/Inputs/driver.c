/* Runs tile routines on jobs from standard input, and writes what each leaves in its output. Every
 * buffer ends at a page that cannot be touched. */
#include "kernels-rt/tile/tile.h"
#include "sim/guest/linux.h"

#include <stddef.h>

enum { OUT, ADDEND, A, B, WORK, BUFFERS };
enum { DOT_I8 = 3, DOT_U8, DOT_F32, DOT_F32_CHECKED = 9 };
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
#if __HEXAGON_ARCH__ >= 68
static trihex_dot *const dots[] = {trihex_dot_f32,         trihex_dot_f32_fast,
                                   trihex_dot_f16,         trihex_dot_f16_fast,
                                   trihex_dot_f32_checked, trihex_dot_f16_checked};
#endif

static int transfer(uint32_t call, int file, void *data, int32_t bytes)
{
    for (int32_t done = 0, more; done < bytes; done += more)
        if ((more = linux_call(call, file, (uint32_t)data + done, bytes - done, 0, 0)) <= 0)
            return 0;
    return 1;
}

static int32_t work_bytes(const struct job *job)
{
    return job->routine < DOT_I8            ? TRIHEX_TRANSPOSE_WORK_BYTES(1 << job->routine)
           : job->routine < DOT_F32         ? TRIHEX_BYTE_DOT_WORK_BYTES(job->m)
           : job->routine < DOT_F32_CHECKED ? TRIHEX_DOT_WORK_BYTES(job->n, job->k)
                                            : TRIHEX_DOT_CHECKED_WORK_BYTES(job->n, job->k);
}

/* Rows whose length allows it are read as three taps. */
static void run_byte_dot(const struct job *job, char *const *at, const char *addend)
{
    enum { MOST_ROWS = 64 };
    static _Alignas(128) char packed[1 << 17];
    _Alignas(8) const char *table[3][MOST_ROWS];
    int32_t taps = job->k > 0 && job->k % 24 == 0 ? 3 : 1, run = taps == 3 ? job->k / 3 : job->k;
    for (int32_t tap = 0; tap < taps; tap++)
        for (int32_t row = 0; row < job->m; row++)
            table[tap][row] = at[A] + row * job->buffers[A].stride + tap * run;
    trihex_pack_bytes(packed, at[B], job->k, job->n, job->buffers[B].stride, 0x80);
    (job->routine == DOT_I8 ? trihex_dot_i8 : trihex_dot_u8)(
        at[OUT], addend, table, packed, job->m, job->n, taps, run, job->buffers[OUT].stride,
        sizeof table[0], TRIHEX_PANEL_BYTES(job->k), 0x80, at[WORK]);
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
    if (job->routine < DOT_I8)
        transposes[job->routine](at[OUT], at[A], job->m, job->n, job->buffers[OUT].stride,
                                 job->buffers[A].stride, at[WORK]);
    else if (job->routine < DOT_F32)
        run_byte_dot(job, at, addends[job->addend]);
#if __HEXAGON_ARCH__ >= 68
    else
        dots[job->routine - DOT_F32](at[OUT], addends[job->addend], at[A], at[B], job->m, job->n,
                                     job->k, job->buffers[OUT].stride, job->buffers[A].stride,
                                     job->buffers[B].stride, at[WORK]);
#endif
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
