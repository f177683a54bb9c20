/* Reads a prompt's tokens from standard input, and writes the next 32. Each is an int64_t. */
#include "smollm2.h"

#include <string.h>
#include <unistd.h>

enum { NEW_TOKENS = 32, VOCABULARY = SMOLLM2_DECODE_OUTPUT0_ELEMENTS };

_Alignas(128) static char arena[SMOLLM2_ARENA_BYTES], state[SMOLLM2_STATE_BYTES];
_Alignas(128) static int64_t tokens[SMOLLM2_PREFILL_SIZE0_MAX], position[1];
_Alignas(128) static float logits[SMOLLM2_PREFILL_OUTPUT0_ELEMENTS];

static int64_t likeliest(const float *row)
{
    int best = 0;
    for (int token = 1; token < VOCABULARY; token++)
        if (row[token] > row[best])
            best = token;
    return best;
}

static int fail(const char *message)
{
    write(STDERR_FILENO, message, strlen(message));
    return 1;
}

int main(void)
{
    uint32_t length = read(STDIN_FILENO, tokens, sizeof tokens) / sizeof *tokens;
    struct smollm2_prefill_args prefill = {smollm2_weights, arena,  state,          tokens,
                                           position,        logits, .size0 = length};
    struct smollm2_decode_args decode = {smollm2_weights, arena, state, tokens, position, logits};
    if (smollm2_reset(state, smollm2_weights) != TRIHEX_OK)
        return fail("the weights are of another export");
    if (smollm2_prefill_run(&prefill) != TRIHEX_OK)
        return fail(prefill.message);
    tokens[0] = likeliest(logits + (length - 1) * VOCABULARY);
    write(STDOUT_FILENO, tokens, sizeof *tokens);
    for (position[0] = length; position[0] < length + NEW_TOKENS - 1; position[0]++) {
        if (smollm2_decode_run(&decode) != TRIHEX_OK)
            return fail(decode.message);
        tokens[0] = likeliest(logits);
        write(STDOUT_FILENO, tokens, sizeof *tokens);
    }
    return 0;
}
