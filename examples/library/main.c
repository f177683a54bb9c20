/* Calls a kernel from a library, with memory of its own and on one thread. */
#include "kernels.h"

#include <stdio.h>

/* Inductor built these sizes into the kernel, which has one program for each row. */
enum { ROWS = 32, COLUMNS = 1024 };

_Alignas(128) static float scores[ROWS][COLUMNS], weights[ROWS][COLUMNS];
_Alignas(128) static char scratch[SOFTMAX_SCRATCH_BYTES + 1]; /* the size may be zero */

int main(void)
{
    scores[5][7] = 6.9305f; /* the logarithm of 1023 */
    struct softmax_args args = {scores[0], weights[0], ROWS, COLUMNS};
    struct trihex_launch launch = {.size = sizeof launch, .grid = {ROWS}, .scratch = scratch};
    if (softmax_run(&args, &launch, 0, ROWS) != TRIHEX_OK) {
        printf("softmax failed: %s\n", launch.message);
        return 1;
    }
    printf("weights[5][7] = %.3f\n", weights[5][7]);
    return 0;
}
