/* The tables that `trihex image --cases` writes, and the code that runs them on the DSP. */
#ifndef TRIHEX_SELFTEST_H
#define TRIHEX_SELFTEST_H

#include <stdbool.h>
#include <trihex/threads.h>

/* Which patterns of a float format are not numbers; as in the simulator's table of elements. */
enum selftest_specials { IEEE_SPECIALS, ALL_ONES_IS_NAN, NEGATIVE_ZERO_IS_NAN };

/* Each buffer has a guard of this many bytes on either side. */
enum { SELFTEST_GUARD = 128 };

struct selftest_buffer {
    const char *name;
    uint32_t start, bytes;   /* in the arena */
    const uint8_t *initial;  /* NULL for zeros */
    const uint8_t *expected; /* NULL if it must not change */
    uint8_t element_bytes, fraction_bits, specials;
    uint16_t bias;
    double rtol, atol;
};

struct selftest_case {
    const char *name;
    trihex_kernel *kernel;
    const void *args;
    uint32_t grid[3], scratch_bytes;
    bool is_serial, has_answers;
    const char *fails;
    uint32_t buffer_count;
    const struct selftest_buffer *buffers;
};

/* The function that the header of an image declares. */
typedef int32_t trihex_selftest(const struct trihex_launch *launch,
                                const struct trihex_threads *threads);

/* Prints a line for each case and returns how many failed. */
int32_t trihex_selftest_run(const struct selftest_case *cases, uint32_t count, uint8_t *arena,
                            const struct trihex_launch *launch,
                            const struct trihex_threads *threads);

#endif
