/* Runs the model that digits.py exports. */
#include "digits.h"

#include <stdio.h>

_Alignas(128) static char arena[DIGITS_ARENA_BYTES];
_Alignas(128) static float image[DIGITS_INPUT0_ELEMENTS], scores[DIGITS_OUTPUT0_ELEMENTS];

int main(void)
{
    struct digits_args args = {
        .weights = digits_weights, .arena = arena, .input0 = image, .output0 = scores};
    if (digits_run(&args) != TRIHEX_OK) {
        puts(args.message);
        return 1;
    }
    for (int digit = 0; digit < DIGITS_OUTPUT0_ELEMENTS; digit++)
        printf("%d: %.6f\n", digit, scores[digit]);
    return 0;
}
