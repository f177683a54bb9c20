/* Single HVX instructions, and constants in registers. */
#include "lowering/hvx/select/registers.h"

MlirValue instruction(const struct select_site *site, MlirType result, const char *name,
                      struct values operands)
{
    char intrinsic[64];
    g_snprintf(intrinsic, sizeof intrinsic, "llvm.hexagon.V6.%s.128B", name);
    return call_intrinsic(&site->b, intrinsic, result, operands);
}

struct registers new_registers(const struct select_site *site, int count)
{
    return (struct registers){count, NEW(site->selection->compilation, MlirValue, count)};
}

int register_count(int lanes, int width)
{
    return MAX(1, lanes * width / VECTOR_BYTES);
}

int planes_of(MlirValue value)
{
    return type_bits(element_type(value)) == 64 ? 2 : 1;
}

MlirValue scalar_word(const struct select_site *site, int64_t value)
{
    return ir_i32(&site->b, value);
}

MlirValue splat_word(const struct select_site *site, uint32_t bits)
{
    return ir_constant(&site->b, site->selection->vector, bits);
}

MlirValue splat_of(const struct select_site *site, MlirValue scalar, int width)
{
    uint64_t bits;
    if (!ir_constant_bits(scalar, &bits))
        return VECTOR(site, BY_WIDTH(width, "lvsplatb", "lvsplath", "lvsplatw"), scalar);
    return splat_word(site, (uint32_t)BY_WIDTH(width, (bits & 0xff) * 0x01010101,
                                               (bits & 0xffff) * 0x00010001, bits));
}

MlirValue constant_register(const struct select_site *site, const uint8_t bytes[VECTOR_BYTES])
{
    uint32_t words[WORD_LANES] = {0};
    for (int i = 0; i < VECTOR_BYTES; i++)
        words[i / 4] |= (uint32_t)bytes[i] << (i % 4 * 8);
    MlirType type = site->selection->vector;
    MlirAttribute value = mlirDenseElementsAttrUInt32Get(type, G_N_ELEMENTS(words), words);
    return ir_result(IR_OP(&site->b, "arith.constant", .results = TYPES(type),
                           .attributes = ATTRIBUTES({"value", value})),
                     0);
}

MlirValue mask_to_bytes(const struct select_site *site, MlirValue predicate)
{
    return VECTOR(site, "vandqrt", predicate, scalar_word(site, -1));
}

MlirValue bytes_to_mask(const struct select_site *site, MlirValue bytes)
{
    return PREDICATE(site, "vandvrt", bytes, scalar_word(site, -1));
}

MlirValue first_bytes(const struct select_site *site, int count)
{
    if (count <= 0)
        return PREDICATE(site, "pred.scalar2", scalar_word(site, 0));
    return PREDICATE(site, "pred.scalar2v2", scalar_word(site, MIN(count, VECTOR_BYTES)));
}

MlirValue any_byte(const struct select_site *site, MlirValue predicate)
{
    MlirValue counts = VECTOR(site, "vprefixqw", predicate);
    MlirValue total = instruction(site, ir_scalar_type(&site->b, TYPE_I32), "extractw",
                                  VALUES(counts, scalar_word(site, VECTOR_BYTES - 4)));
    return ir_compare_with(&site->b, I_NE, total, 0);
}

/* vdelta settles a byte's position one bit at a time, from the highest down. */
MlirValue permute_by(const struct select_site *site, MlirValue x,
                     const uint8_t source[VECTOR_BYTES])
{
    uint8_t control[VECTOR_BYTES] = {0};
    for (int to = 0; to < VECTOR_BYTES; to++)
        for (int bit = 1; bit < VECTOR_BYTES; bit *= 2) {
            int position = (to & -bit) | (source[to] & (bit - 1));
            control[position] |= (to ^ source[to]) & bit;
        }
    return VECTOR(site, "vdelta", x, constant_register(site, control));
}
