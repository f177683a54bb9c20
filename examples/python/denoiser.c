/* Filters f32 samples from standard input to standard output, a frame at a time. */
#include "denoiser.h"

#include <unistd.h>

_Alignas(128) static char arena[DENOISER_ARENA_BYTES], state[DENOISER_STATE_BYTES];
_Alignas(128) static float in[DENOISER_INPUT0_ELEMENTS], out[DENOISER_OUTPUT0_ELEMENTS];

int main(void)
{
    struct denoiser_args args = {
        .weights = denoiser_weights, .arena = arena, .state = state, .input0 = in, .output0 = out};
    if (denoiser_reset(state, denoiser_weights) != TRIHEX_OK)
        return 1;
    while (read(STDIN_FILENO, in, sizeof in) == sizeof in)
        if (denoiser_run(&args) != TRIHEX_OK || write(STDOUT_FILENO, out, sizeof out) != sizeof out)
            return 1;
    return 0;
}
