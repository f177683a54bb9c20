/* Firmware that runs a kernel on all the board's threads, and then its self-test. From this folder:
 *
 *     trihex image main.c softmax=../cases/softmax/kernel.ttir --cases ../cases \
 *         --board qemu-virt --kind boot -o firmware.elf
 *
 * With --kind sim, the same C makes a program for `trihex sim`. */
#include "firmware.h"

#include <math.h>
#include <stdio.h>
#include <trihex/board.h>

/* Inductor built these sizes into the kernel, which has one program for each row. */
enum { ROWS = 32, COLUMNS = 1024 };

_Alignas(128) static float scores[ROWS][COLUMNS], weights[ROWS][COLUMNS];

static float worst_relative_error(void)
{
    float worst = 0;
    for (int row = 0; row < ROWS; row++) {
        double sum = 0;
        for (int column = 0; column < COLUMNS; column++)
            sum += expf(scores[row][column]);
        for (int column = 0; column < COLUMNS; column++) {
            float error = fabsf(weights[row][column] * (float)sum / expf(scores[row][column]) - 1);
            worst = isnan(error) ? INFINITY : fmaxf(worst, error);
        }
    }
    return worst;
}

int main(void)
{
    for (int row = 0; row < ROWS; row++)
        for (int column = 0; column < COLUMNS; column++)
            scores[row][column] = (float)((row + 1) * column % 97) / 16;

    const struct trihex_threads *threads = trihex_board_threads();
    struct trihex_launch launch = trihex_board_launch(ROWS, 1, 1);
    struct softmax_args args = {scores[0], weights[0], ROWS, COLUMNS};
    if (trihex_run_grid(threads, (trihex_kernel *)softmax_run, &args, &launch,
                        SOFTMAX_SCRATCH_BYTES) != TRIHEX_OK) {
        printf("softmax failed: %s\n", launch.message);
        return 1;
    }
    float error = worst_relative_error();
    printf("softmax on %u threads: worst relative error %.1e\n", (unsigned)threads->count, error);
    return firmware_selftest(&launch, threads) != 0 || error > 1e-4f;
}
