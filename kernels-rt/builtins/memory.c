/* Scalar, because a kernel built with --no-hvx runs without the HVX lock. */
#include <stddef.h>
#include <stdint.h>

typedef uint64_t __attribute__((may_alias)) doubleword;
typedef uint32_t __attribute__((may_alias)) word;

#define COPY_BY(type)                                                                              \
    if (((uintptr_t)out | (uintptr_t)in) % sizeof(type) == 0)                                      \
        for (; size >= sizeof(type);                                                               \
             size -= sizeof(type), out += sizeof(type), in += sizeof(type))                        \
    *(type *)out = *(const type *)in

static inline void copy_upwards(char *out, const char *in, size_t size)
{
    COPY_BY(doubleword);
    COPY_BY(word);
    COPY_BY(char);
}

/* Weak, so that a program may link a C library's as well. */
__attribute__((weak)) void *memcpy(void *out, const void *in, size_t size)
{
    copy_upwards(out, in, size);
    return out;
}

void *__hexagon_memcpy_likely_aligned_min32bytes_mult8bytes(void *out, const void *in, size_t size)
{
    return memcpy(out, in, size);
}

__attribute__((weak)) void *memmove(void *out, const void *in, size_t size)
{
    if ((uintptr_t)out - (uintptr_t)in >= size)
        copy_upwards(out, in, size);
    else
        while (size--)
            ((char *)out)[size] = ((const char *)in)[size];
    return out;
}

__attribute__((weak)) void *memset(void *start, int byte, size_t size)
{
    char *out = start;
    for (; size > 0 && (uintptr_t)out % sizeof(doubleword); size--)
        *out++ = (char)byte;
    doubleword pattern = (uint8_t)byte * UINT64_C(0x0101010101010101);
    for (; size >= sizeof pattern; size -= sizeof pattern, out += sizeof pattern)
        *(doubleword *)out = pattern;
    while (size--)
        *out++ = (char)byte;
    return start;
}

__attribute__((weak)) int memcmp(const void *left, const void *right, size_t size)
{
    for (const unsigned char *a = left, *b = right; size > 0; size--, a++, b++)
        if (*a != *b)
            return *a - *b;
    return 0;
}
