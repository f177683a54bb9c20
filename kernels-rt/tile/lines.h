/* Reads and writes parts of 128-byte lines. */
#ifndef TRIHEX_TILE_LINES_H
#define TRIHEX_TILE_LINES_H

#include "kernels-rt/math/lanes.h"

#include <stdbool.h>
#include <stddef.h>

enum { LINE = 128, LINE_WORDS = 32 };

typedef HVX_VectorPair pair;
typedef HVX_UVector unaligned_vector;

#define UNROLLED_FOR _Pragma("clang loop unroll(full)") for
#define ROLLED_FOR _Pragma("clang loop unroll(disable)") for

HELPER int32_t least(int32_t a, int32_t b)
{
    return a < b ? a : b;
}

HELPER int32_t place_in_line(const void *address)
{
    return (int32_t)((uintptr_t)address % LINE);
}

HELPER bool rows_are_lines(const void *first, int32_t stride)
{
    return ((uintptr_t)first | (uintptr_t)stride) % LINE == 0;
}

/* The hardware ignores an address's place in its line, so masking it off costs nothing. */
HELPER vector *line_at(const void *address)
{
    return (vector *)((uintptr_t)address & -(uintptr_t)LINE);
}

/* The first `bytes` bytes, from 1 to 128, at any address. */
HELPER vector load_bytes(const char *address, int32_t bytes)
{
    return Q6_V_valign_VVR(*line_at(address + bytes - 1), *line_at(address),
                           (int)(intptr_t)address);
}

/* Stores the first `bytes` bytes at any address. `live` has all their bits set, and no others. */
HELPER void store_bytes(char *address, vector value, int32_t bytes, vector live)
{
    int start = (int)(intptr_t)address;
    vector moved = Q6_V_vlalign_VVR(value, value, start), zero = Q6_V_vzero();
    mask head = Q6_Q_vand_VR(Q6_V_vlalign_VVR(live, zero, start), -1);
    mask tail = Q6_Q_vand_VR(Q6_V_vlalign_VVR(zero, live, start), -1);
    Q6_vmem_QRIV(head, address, moved);
    Q6_vmem_QRIV(tail, address + bytes - 1, moved);
}

/* `pattern` in the bytes of the line at `offset` that lie in [start, end), and zero in the rest. */
HELPER vector within(vector pattern, int32_t offset, int32_t start, int32_t end)
{
    mask live = Q6_Q_and_QQn(Q6_Q_vsetq2_R(least(end - offset, LINE)),
                             Q6_Q_vsetq_R(offset == 0 ? start : 0));
    return Q6_V_vand_QV(live, pattern);
}

/* What a dot gives when k is 0. */
HELPER void copy_addend(char *out, const char *addend, int32_t m, int32_t n, int32_t stride)
{
    ROLLED_FOR (int32_t row = 0; row < m; row++)
        ROLLED_FOR (int32_t at = row * stride; at < row * stride + 4 * n; at += LINE)
            *(vector *)(out + at) = addend ? *(const vector *)(addend + at) : Q6_V_vzero();
}

#endif
