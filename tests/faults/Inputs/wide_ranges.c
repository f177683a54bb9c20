/* Searches that end early, in loops whose bounds are 2^31 or more apart. */
#include <stdint.h>

/* The empty assembly keeps a loop from being unrolled, or turned into a call. */
#define SEARCH(...)                                                                                \
    __VA_ARGS__                                                                                    \
    {                                                                                              \
        __asm__ volatile("");                                                                      \
        if (!text[length])                                                                         \
            return length;                                                                         \
        length++;                                                                                  \
    }

static __attribute__((noinline)) int between(const char *text, int32_t low, int32_t high)
{
    int length = 0;
    SEARCH(for (int32_t i = low; i < high; i += 2))
    return -1;
}

static __attribute__((noinline)) int up_to(const char *text, uint32_t last)
{
    int length = 0;
    SEARCH(for (uint32_t i = 0; i <= last; i++))
    return -1;
}

int main(void)
{
    const char *volatile text = "trihex";
    volatile int32_t far = 2000000000;
    return (between(text, -far, far) != 6) + 2 * (up_to(text, 2U * far) != 6);
}
