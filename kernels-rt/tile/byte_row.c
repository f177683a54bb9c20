/* A dot of one row of bytes. Each line of b is used once, so the loads set the pace: one a packet.
 */
#include "kernels-rt/tile/byte_dot.h"

#define LOOP(sum_type, byte_type)                                                                  \
    __asm__(                                                                                       \
        "loop0(1f, %[trips])\n"                                                                    \
        "1: { v31.tmp = vmem(%[b]++#1)\n"                                                          \
        "     %[even]." #sum_type " += vrmpy(v31.ub, %L[bytes]." #byte_type ") }\n"                \
        "   { v31.tmp = vmem(%[b]++#1)\n"                                                          \
        "     %[odd]." #sum_type " += vrmpy(v31.ub, %H[bytes]." #byte_type ")\n"                   \
        "     %[bytes] = memd(%[a]++#8) }:endloop0"                                                \
        : [even] "+&v"(even), [odd] "+&v"(odd), [bytes] "+&r"(bytes), [a] "+&r"(a), [b] "+&r"(b)   \
        : [trips] "r"(steps - 1)                                                                   \
        : "v31", "lc0", "sa0", "memory")

/* A trip loads the bytes of the next, so the last step is made outside. */
HELPER vector multiply_panel(const uint64_t *a, const vector *b, int32_t steps, vector even,
                             bool is_signed)
{
    vector odd = Q6_V_vzero();
    uint64_t bytes = *a++;
    if (steps > 1 && is_signed)
        LOOP(w, b); // NOLINT(bugprone-branch-clone): the check does not read assembly
    else if (steps > 1)
        LOOP(uw, ub);
    int first = (int)bytes, second = (int)(bytes >> 32);
    return is_signed ? add(Q6_Vw_vrmpyacc_VwVubRb(even, b[0], first),
                           Q6_Vw_vrmpyacc_VwVubRb(odd, b[1], second))
                     : add(Q6_Vuw_vrmpyacc_VuwVubRub(even, b[0], first),
                           Q6_Vuw_vrmpyacc_VuwVubRub(odd, b[1], second));
}

void trihex_byte_row(void *out, const void *addend, const void *a, const char *b, int32_t n,
                     int32_t run, int32_t panel_bytes, int32_t offset, bool is_signed)
{
    int32_t steps = (int32_t)((uint32_t)(run + STEP - 1) / STEP);
    ROLLED_FOR (int32_t panel = 0; panel * LINE_WORDS < n; panel++, b += panel_bytes) {
        vector start = splat((uint32_t)offset);
        if (addend)
            start = add(start, ((const vector *)addend)[panel]);
        ((vector *)out)[panel] = multiply_panel(a, (const vector *)b, steps, start, is_signed);
    }
}
