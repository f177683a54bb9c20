/* Runs embedded cases and judges them as `trihex check` does. It needs no C library. */
#include "selftest.h"

#include <stddef.h>

struct run {
    const struct selftest_case *test;
    uint8_t *arena;
    struct trihex_launch launch;
    bool has_failed;
};

static void put(const struct trihex_launch *launch, const char *text)
{
    if (launch->print)
        launch->print(launch->print_context, text);
}

static void put_count(const struct trihex_launch *launch, uint32_t count, const char *after)
{
    char text[11] = {0};
    char *first = text + sizeof text - 1;
    do
        *--first = (char)('0' + count % 10);
    while (count /= 10);
    put(launch, first);
    put(launch, after);
}

static void put_bits(const struct trihex_launch *launch, uint64_t bits, int bytes,
                     const char *after)
{
    char text[19] = "0x";
    for (int i = 0; i < 2 * bytes; i++)
        text[2 + i] = "0123456789abcdef"[bits >> 4 * (2 * bytes - 1 - i) & 15];
    put(launch, text);
    put(launch, after);
}

/* Starts a line that says why the case failed. */
static void complain(struct run *run, const char *first, const char *second)
{
    run->has_failed = true;
    put(&run->launch, "FAIL ");
    put(&run->launch, run->test->name);
    put(&run->launch, ": ");
    put(&run->launch, first);
    put(&run->launch, second);
}

static uint64_t bits_at(const uint8_t *bytes, uint32_t index, int size)
{
    uint64_t bits = 0;
    for (int i = size - 1; bytes && i >= 0; i--)
        bits = bits << 8 | bytes[index * size + i];
    return bits;
}

static double from_bits(uint64_t bits)
{
    return (union {
               uint64_t bits;
               double value;
           }){bits}
        .value;
}

static double to_double(const struct selftest_buffer *buffer, uint64_t bits)
{
    if (buffer->element_bytes == sizeof(double))
        return from_bits(bits);
    uint32_t sign = 1U << (8 * buffer->element_bytes - 1);
    uint32_t one = 1U << buffer->fraction_bits;
    uint32_t magnitude = bits & (sign - 1);
    if (buffer->specials == IEEE_SPECIALS && magnitude == sign - one)
        return bits & sign ? -__builtin_inf() : __builtin_inf();
    if ((buffer->specials == IEEE_SPECIALS && magnitude > sign - one) ||
        (buffer->specials == ALL_ONES_IS_NAN && magnitude == sign - 1) ||
        (buffer->specials == NEGATIVE_ZERO_IS_NAN && bits == sign))
        return __builtin_nan("");
    int field = (int)(magnitude >> buffer->fraction_bits);
    int exponent = (field ? field : 1) - buffer->bias - buffer->fraction_bits;
    double value = ((magnitude & (one - 1)) | (field ? one : 0)) *
                   from_bits((uint64_t)(exponent + 1023) << 52);
    return bits & sign ? -value : value;
}

static bool is_close(const struct selftest_buffer *buffer, uint64_t got_bits, uint64_t want_bits)
{
    if (got_bits == want_bits)
        return true;
    if (buffer->fraction_bits == 0 || !buffer->expected)
        return false;
    double got = to_double(buffer, got_bits);
    double want = to_double(buffer, want_bits);
    if (!__builtin_isfinite(got) || !__builtin_isfinite(want))
        return __builtin_isnan(got) && __builtin_isnan(want);
    return __builtin_fabs(got - want) <= buffer->atol + buffer->rtol * __builtin_fabs(want);
}

static void compare(struct run *run, const struct selftest_buffer *buffer)
{
    const uint8_t *got = run->arena + buffer->start;
    const uint8_t *want = buffer->expected ? buffer->expected : buffer->initial;
    int size = buffer->element_bytes;
    uint32_t length = buffer->bytes >> __builtin_ctz(size);
    uint32_t wrong = 0;
    uint32_t first = 0;
    for (uint32_t i = 0; i < length; i++)
        if (!is_close(buffer, bits_at(got, i, size), bits_at(want, i, size)) && wrong++ == 0)
            first = i;
    if (wrong == 0)
        return;
    complain(run, buffer->name, buffer->expected ? ": " : " must not change: ");
    put_count(&run->launch, wrong, " of ");
    put_count(&run->launch, length, " elements differ, the first at [");
    put_count(&run->launch, first, "]: got ");
    put_bits(&run->launch, bits_at(got, first, size), size, ", expected ");
    put_bits(&run->launch, bits_at(want, first, size), size, "\n");
}

/* Each buffer has its own, or a copy that ran past two buffers' ends would go unseen. */
static uint8_t guard_byte(const struct run *run, const struct selftest_buffer *buffer)
{
    return (uint8_t)(0x7d - (buffer - run->test->buffers));
}

static void prepare(const struct run *run, const struct selftest_buffer *buffer)
{
    uint8_t *start = run->arena + buffer->start;
    for (uint32_t i = 0; i < buffer->bytes; i++)
        start[i] = buffer->initial ? buffer->initial[i] : 0;
    for (int i = 0; i < SELFTEST_GUARD; i++)
        start[-1 - i] = start[buffer->bytes + i] = guard_byte(run, buffer);
}

static void check_guards(struct run *run, const struct selftest_buffer *buffer)
{
    const uint8_t *start = run->arena + buffer->start;
    for (int i = 0; i < SELFTEST_GUARD; i++)
        if (start[-1 - i] != guard_byte(run, buffer) ||
            start[buffer->bytes + i] != guard_byte(run, buffer)) {
            complain(run, buffer->name, ": the kernel wrote outside it\n");
            return;
        }
}

static bool contains(const char *text, const char *part)
{
    for (;; text++) {
        size_t length = 0;
        while (part[length] && text[length] == part[length])
            length++;
        if (!part[length] || !*text)
            return !part[length];
    }
}

static void check_status(struct run *run, int32_t status)
{
    const char *fails = run->test->fails;
    const char *message = run->launch.message ? run->launch.message : "";
    if (fails ? status == TRIHEX_ASSERT_FAILED && contains(message, fails) : status == TRIHEX_OK)
        return;
    if (status == TRIHEX_OK)
        complain(run, "ran to the end, and was to stop at: ", fails);
    else
        complain(run, "stopped: ", message);
    put(&run->launch, "\n");
}

static bool passes(struct run *run, const struct trihex_threads *threads)
{
    const struct selftest_case *test = run->test;
    for (uint32_t i = 0; i < test->buffer_count; i++)
        prepare(run, &test->buffers[i]);
    int32_t status = TRIHEX_OK;
    /* A launch takes a zero in y or z for an axis left out; a case means an empty grid. */
    if (test->grid[1] && test->grid[2])
        status = trihex_run_grid(test->is_serial ? NULL : threads, test->kernel, test->args,
                                 &run->launch, test->scratch_bytes);
    check_status(run, status);
    bool compares = test->has_answers && !run->has_failed;
    for (uint32_t i = 0; i < test->buffer_count; i++) {
        check_guards(run, &test->buffers[i]);
        if (compares)
            compare(run, &test->buffers[i]);
    }
    return !run->has_failed;
}

int32_t trihex_selftest_run(const struct selftest_case *cases, uint32_t count, uint8_t *arena,
                            const struct trihex_launch *launch,
                            const struct trihex_threads *threads)
{
    uint32_t passed = 0;
    for (const struct selftest_case *test = cases; test < cases + count; test++) {
        struct run run = {.test = test,
                          .arena = arena,
                          .launch = {.size = sizeof run.launch,
                                     .grid = {test->grid[0], test->grid[1], test->grid[2]},
                                     .scratch = launch->scratch,
                                     .print = launch->print,
                                     .print_context = launch->print_context}};
        if (!passes(&run, threads))
            continue;
        passed++;
        put(launch, "PASS ");
        put(launch, test->name);
        put(launch, "\n");
    }
    put_count(launch, passed, " passed, ");
    put_count(launch, count - passed, " failed\n");
    return (int32_t)(count - passed);
}
