/* The limits on input that docs/limits.md states. */
#ifndef TRIHEX_TTIR_LIMITS_H
#define TRIHEX_TTIR_LIMITS_H

enum {
    MAX_FILE_MIB = 16,
    MAX_NESTING = 300, /* of regions and calls together */
    MAX_BRACKET_NESTING = 3 * MAX_NESTING,
    MAX_BLOCKS = 1000, /* in a region, before branches become structured */
    MAX_OPS = 100000,  /* after inlining */
    MAX_RANK = 24,
    MAX_TILE_ELEMENTS = 1 << 22,
};

#endif
