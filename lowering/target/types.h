/* The element types of tiles, arguments and buffers. */
#ifndef TRIHEX_TARGET_TYPES_H
#define TRIHEX_TARGET_TYPES_H

#include <glib.h>
#include <mlir-c/IR.h>
#include <stdbool.h>

enum type {
    TYPE_NONE,
    TYPE_I1,
    TYPE_I8,
    TYPE_I16,
    TYPE_I32,
    TYPE_I64,
    TYPE_F8E4M3FN,
    TYPE_F8E4M3FNUZ,
    TYPE_F8E4M3B11FNUZ,
    TYPE_F8E5M2,
    TYPE_F8E5M2FNUZ,
    TYPE_F16,
    TYPE_BF16,
    TYPE_F32,
    TYPE_F64,
};

const char *type_name(enum type type); /* as MLIR spells it */
int type_bits(enum type type);
int type_bytes(enum type type); /* in memory, where i1 takes a byte */
bool type_is_float(enum type type);
bool is_narrow_float(enum type type); /* narrower than f32 */
enum type type_integer(int bits);
enum type type_named(const char *name, size_t length); /* TYPE_NONE if there is none */
enum type type_from_mlir(MlirType type); /* of a scalar, or the elements of a tensor or vector */
MlirType type_to_mlir(MlirContext context, enum type type);

static inline int64_t divide_up(int64_t amount, int64_t unit)
{
    return (amount + unit - 1) / unit;
}

static inline int64_t round_up(int64_t amount, int64_t unit)
{
    return divide_up(amount, unit) * unit;
}

static inline int64_t power_of_two_above(int64_t amount)
{
    return amount <= 1 ? 1 : INT64_C(1) << g_bit_storage((gulong)amount - 1);
}

#endif
