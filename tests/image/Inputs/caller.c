/* Calls the three kernels, and prints what they gave. */
#include "kernels.h"

#include <stdio.h>
#include <trihex/board.h>

enum { LENGTH = 1000, PROGRAMS = 16 };

int main(void)
{
    _Alignas(128) static char scratch[TRIHEX_MAX_THREADS * KERNELS_MAX_SCRATCH_BYTES + 1];
    static float in[LENGTH];
    static float out[LENGTH];
    for (int i = 0; i < LENGTH; i++)
        in[i] = (float)i;
    const struct trihex_threads *threads = trihex_board_threads();
    struct trihex_launch launch = trihex_board_launch(PROGRAMS, 1, 1);
    launch.scratch = scratch;

    struct scale_args scale = {in, out, 0.5f, LENGTH};
    int32_t status =
        trihex_run_grid(threads, (trihex_kernel *)scale_run, &scale, &launch, SCALE_SCRATCH_BYTES);
    double sum = 0;
    for (int i = 0; i < LENGTH; i++)
        sum += out[i];

    int32_t total = 0;
    status |= count_run(&(struct count_args){&total}, &launch, 0, PROGRAMS);
    double x = 1;
    status |= wave_run(&(struct wave_args){&x, 22, 7}, &launch, 0, 1);
    printf("threads %u, sum %.0f, total %d, serial %d %d, wave %.12f\n", (unsigned)threads->count,
           sum, (int)total, COUNT_SERIAL, SCALE_SERIAL, x);
    return status;
}
