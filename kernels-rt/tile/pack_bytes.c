/* Packs a matrix of bytes as the byte dots read it. */
#include "kernels-rt/tile/lines.h"
#include "kernels-rt/tile/tile.h"

/* Four rows, with the bytes of each two interleaved. */
struct group {
    pair first, last;
};

HELPER struct group interleave_bytes(const vector *rows)
{
    return (struct group){Q6_W_vshuff_VVR(rows[1], rows[0], -1),
                          Q6_W_vshuff_VVR(rows[3], rows[2], -1)};
}

/* Up to 128 columns, of which each 32 go to a panel of their own. */
struct panels {
    char *first;
    int32_t offsets[4];
};

/* Panels past the last are written first, and to the last's place. */
HELPER void store_group(const struct panels *panels, uint32_t index, struct group group)
{
    pair low = Q6_W_vshuff_VVR(Q6_V_lo_W(group.last), Q6_V_lo_W(group.first), -2);
    pair high = Q6_W_vshuff_VVR(Q6_V_hi_W(group.last), Q6_V_hi_W(group.first), -2);
    vector parts[] = {Q6_V_lo_W(low), Q6_V_hi_W(low), Q6_V_lo_W(high), Q6_V_hi_W(high)};
    UNROLLED_FOR (int i = 3; i >= 0; i--)
        ((vector *)(panels->first + panels->offsets[i]))[index] = parts[i];
}

HELPER vector load_row(const char *row, int32_t columns, vector flip, bool is_aligned)
{
    return Q6_V_vxor_VV(is_aligned ? *(const vector *)row : load_bytes(row, columns), flip);
}

/* A group is stored while the next is loaded. */
HELPER void pack_groups(struct panels panels, const char *restrict b, uint32_t groups,
                        int32_t columns, int32_t stride, vector flip, bool is_aligned)
{
    vector rows[4];
    UNROLLED_FOR (int i = 0; i < 4; i++, b += stride)
        rows[i] = load_row(b, columns, flip, is_aligned);
    ROLLED_FOR (uint32_t group = 1; group < groups; group++) {
        struct group loaded = interleave_bytes(rows);
        UNROLLED_FOR (int i = 0; i < 4; i++, b += stride)
            rows[i] = load_row(b, columns, flip, is_aligned);
        store_group(&panels, group - 1, loaded);
    }
    store_group(&panels, groups - 1, interleave_bytes(rows));
}

HELPER void pack_columns(struct panels panels, const char *b, int32_t k, int32_t columns,
                         int32_t stride, vector flip)
{
    uint32_t groups = (uint32_t)k / 4, all_groups = TRIHEX_ROUND_UP((uint32_t)k, 8) / 4;
    if (groups > 0 && rows_are_lines(b, stride))
        pack_groups(panels, b, groups, columns, stride, flip, true);
    else if (groups > 0)
        pack_groups(panels, b, groups, columns, stride, flip, false);
    b += 4 * (int32_t)groups * stride;
    ROLLED_FOR (uint32_t group = groups; group < all_groups; group++) {
        vector rows[4];
        UNROLLED_FOR (int32_t i = 0; i < 4; i++, b += stride)
            rows[i] = 4 * (int32_t)group + i < k ? load_row(b, columns, flip, false) : Q6_V_vzero();
        store_group(&panels, group, interleave_bytes(rows));
    }
}

void trihex_pack_bytes(void *packed, const void *b, int32_t k, int32_t n, int32_t stride,
                       int32_t flip)
{
    int32_t panel_bytes = TRIHEX_PANEL_BYTES(k);
    ROLLED_FOR (int32_t column = 0; column < n; column += LINE) {
        int32_t columns = least(n - column, LINE);
        struct panels panels;
        panels.first = (char *)packed + column / LINE_WORDS * panel_bytes;
        UNROLLED_FOR (int i = 0; i < 4; i++)
            panels.offsets[i] = least(i, (columns - 1) / LINE_WORDS) * panel_bytes;
        pack_columns(panels, (const char *)b + column, k, columns, stride, Q6_Vb_vsplat_R(flip));
    }
}
