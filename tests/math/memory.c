// The mem* functions at every alignment and overlap, for sizes around their word loops.
// RUN: clang --target=hexagon-unknown-none-elf -mv66 -O1 -G0 -ffreestanding -I%root -c %s -o %t.o
// RUN: ld.lld -static %t.o %build/lib/trihex/v66/libtrihex.a -o %t && trihex sim %t
#include "sim/guest/linux.h"

#include <stddef.h>

typedef void *copier(void *out, const void *in, size_t size);
copier memcpy, memmove;
void *memset(void *start, int byte, size_t size);
int memcmp(const void *left, const void *right, size_t size);

enum { BYTES = 96 };
static _Alignas(8) unsigned char bytes[BYTES];

static void require(int condition)
{
    if (!condition)
        linux_exit(1);
}

static void reset(void)
{
    for (int i = 0; i < BYTES; i++)
        bytes[i] = i;
}

static void check_copy(copier *copy, int to, int from, int size)
{
    reset();
    require(copy(bytes + to, bytes + from, size) == bytes + to);
    for (int i = 0; i < BYTES; i++)
        require(bytes[i] == (i >= to && i < to + size ? i - to + from : i));
}

static void check_fill(int to, int size)
{
    reset();
    require(memset(bytes + to, 0xf0, size) == bytes + to);
    for (int i = 0; i < BYTES; i++)
        require(bytes[i] == (i >= to && i < to + size ? 0xf0 : i));
}

void _start(void)
{
    for (int size = 0; size < 28; size++)
        for (int to = 0; to < 17; to++) {
            check_fill(to, size);
            for (int from = 0; from < 17; from++) {
                check_copy(memcpy, to, 48 + from, size);
                check_copy(memmove, to, from, size);
            }
        }
    require(memcmp("ab\xf0", "ab\x01", 3) > 0 && memcmp("aa", "ab", 2) < 0);
    require(memcmp("abc", "abd", 2) == 0);
    linux_exit(0);
}
