/* What vlut32 can look up. */
#ifndef TRIHEX_TARGET_LOOKUPS_H
#define TRIHEX_TARGET_LOOKUPS_H

enum {
    LOOKUP_SEGMENT = 32, /* bytes of a table that one instruction searches */
    WIDEST_LOOKUP = 512, /* bytes; past that, a gather on the scalar unit is as quick */
};

#endif
