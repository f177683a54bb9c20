/* Reads and writes parts of 128-byte lines. */
#ifndef TRIHEX_TILE_LINES_H
#define TRIHEX_TILE_LINES_H

#include "kernels-rt/math/lanes.h"

#include <stdbool.h>
#include <stddef.h>

enum { LINE = 128, LINE_WORDS = 32 };

typedef HVX_VectorPair pair;

#define UNROLLED _Pragma("clang loop unroll(full)")
#define ROLLED _Pragma("clang loop unroll(disable)")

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
    return Q6_V_valign_VVR(*line_at(address + bytes - 1), *line_at(address), (int)(intptr_t)address);
}

HELPER void store_bytes(char *address, vector value, int32_t bytes)
{
    int32_t start = place_in_line(address), end = start + bytes;
    vector moved = Q6_V_vlalign_VVR(value, value, start);
    mask head = Q6_Q_and_QQn(Q6_Q_vsetq2_R(least(end, LINE)), Q6_Q_vsetq_R(start));
    Q6_vmem_QRIV(head, line_at(address), moved);
    Q6_vmem_QRIV(Q6_Q_vsetq_R(end - least(end, LINE)), line_at(address + bytes - 1), moved);
}

/* `pattern` in the bytes of the line at `offset` that lie in [start, end), and zero in the rest. */
HELPER vector within(vector pattern, int32_t offset, int32_t start, int32_t end)
{
    mask live = Q6_Q_and_QQn(Q6_Q_vsetq2_R(least(end - offset, LINE)),
                             Q6_Q_vsetq_R(offset == 0 ? start : 0));
    return Q6_V_vand_QV(live, pattern);
}

#endif
