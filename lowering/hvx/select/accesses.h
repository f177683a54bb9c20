/* What loads and stores share. Registers "in memory order" hold bytes as memory does. */
#ifndef TRIHEX_HVX_SELECT_ACCESSES_H
#define TRIHEX_HVX_SELECT_ACCESSES_H

#include "lowering/hvx/select/registers.h"

/* Scalar code moves lanes through the stack this many bytes at a time. */
#define CHUNK_REGISTERS 4
#define CHUNK_BYTES (CHUNK_REGISTERS * VECTOR_BYTES)

/* An hvx.load or hvx.store. */
struct access {
    MlirValue pointer, stride, count;
    int size, lanes;
    int known_count; /* 0 if only known at run time */
    int most_count;
    int step; /* the stride in elements; 0 unless it is a known whole number of them */
    bool is_aligned;
};

int most_lanes(const struct select_site *site, int lanes); /* that can be live, by the op's `max` */
struct access access_of(const struct select_site *site, MlirValue value, int pointer_operand);
MlirValue address_of(const struct select_site *site, MlirValue pointer);
MlirValue line_at(const struct select_site *site, MlirValue address); /* a pointer to its line */
MlirValue pointer_plus(const struct select_site *site, MlirValue pointer, int bytes);
MlirValue load_line(const struct select_site *site, MlirValue line);
/* The offset of the last byte of the last live lane. Unlike its address, a loop can hoist that. */
MlirValue last_live_byte(const struct select_site *site, const struct access *access);
/* The live lanes of register `index` in memory order. */
MlirValue live_bytes(const struct select_site *site, const struct access *access, int index);
struct registers to_memory_order(const struct select_site *site, struct registers x, int size);
struct registers from_memory_order(const struct select_site *site, struct registers x, int size);
struct registers reverse_lanes(const struct select_site *site, struct registers x, int lanes,
                               int size);
/* A mask as bytes in memory order, with those past its lanes clear. */
struct registers mask_bytes(const struct select_site *site, MlirValue mask, int size);
/* What each line gets when `x` is written at `address`; zeros fill the ends if `pads`. */
struct registers align_to_lines(const struct select_site *site, struct registers x,
                                MlirValue address, bool pads);
/* Line `index` from `address` if `mask` has any byte of it, and otherwise one on the stack. */
MlirValue line_if_live(const struct select_site *site, MlirValue address, int index,
                       MlirValue mask);
/* Copies the lanes of one chunk between memory and `buffer`, in scalar code. */
void copy_lanes(const struct select_site *site, const struct access *access, int chunk,
                MlirValue buffer, bool stores);

#endif
