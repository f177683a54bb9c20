/* qfloat arithmetic without fix-ups, and the guards that make it safe.
 *
 * An add renormalizes its operands and so takes qf32; a multiply does not, and takes only sf.
 *
 * From v79 on, an IEEE value may be given for a qf32, and a qf32 may be moved: the qfloat-moves
 * pass puts both right. But nothing may compute with a qf32's bits. */
#include "lowering/hvx/select/registers.h"

#define QF32_SIGNIFICAND 0xffffff00U /* inverting it negates exactly */

static bool is_extended(const struct select_site *site)
{
    return has_extended_qfloat(site->selection->compilation);
}

MlirValue to_qf32(const struct select_site *site, MlirValue value, MlirValue x)
{
    uint64_t bits;
    if ((constant_bits(value, &bits) && bits == 0) || is_extended(site))
        return x;
    return VECTOR(site, "vadd.sf", x, splat_word(site, 0));
}

MlirValue from_qf32(const struct select_site *site, MlirValue value, MlirValue x)
{
    MlirValue sf = VECTOR(site, "vconv.sf.qf32", x);
    if (!layout_plan_of(site->selection, value)->is_long_sum || is_extended(site))
        return sf;
    /* A qf32 is never zero, so a sum of zeros drifts into the subnormals. */
    MlirValue doubled = VECTOR(site, "vaddw", sf, sf);
    return VECTOR(site, "vandvqv", PREDICATE(site, "vgtuw", doubled, splat_word(site, 0xffffff)),
                  sf);
}

struct addend {
    struct registers registers;
    bool qf32;
};

static struct addend addend_of(const struct select_site *site, int index)
{
    MlirValue value = ir_operand(site->op, index);
    struct layout layout = site->layout;
    layout.qf32 = layout_plan_of(site->selection, value)->qf32;
    return (struct addend){registers_of(site, value, layout), layout.qf32};
}

static MlirValue flip(const struct select_site *site, MlirValue qf32)
{
    return VECTOR(site, "vxor", qf32, splat_word(site, QF32_SIGNIFICAND));
}

static MlirValue add(const struct select_site *site, struct addend x, struct addend y, int i)
{
    MlirValue left = x.registers.at[i];
    MlirValue right = y.registers.at[i];
    bool subtracts = ir_is(site->op, "arith.subf");
    if (y.qf32 && (x.qf32 || is_extended(site)))
        return VECTOR(site, subtracts ? "vsub.qf32" : "vadd.qf32", left, right);
    if (x.qf32)
        return VECTOR(site, subtracts ? "vsub.qf32.mix" : "vadd.qf32.mix", left, right);
    if (y.qf32)
        return VECTOR(site, "vadd.qf32.mix", subtracts ? flip(site, right) : right, left);
    return VECTOR(site, subtracts ? "vsub.sf" : "vadd.sf", left, right);
}

/* An exact op gives an IEEE value. */
static MlirValue as_planned(const struct select_site *site, MlirValue qf32)
{
    return site->layout.qf32 ? qf32 : VECTOR(site, "vconv.sf.qf32", qf32);
}

static bool repeats(struct registers x, struct registers y, int i)
{
    return i > 0 && x.at[i].ptr == x.at[i - 1].ptr && y.at[i].ptr == y.at[i - 1].ptr;
}

struct registers select_float_add(const struct select_site *site)
{
    struct addend x = addend_of(site, 0);
    struct addend y = addend_of(site, 1);
    struct registers out = new_registers(site, x.registers.count);
    for (int i = 0; i < out.count; i++)
        out.at[i] = repeats(x.registers, y.registers, i) ? out.at[i - 1]
                                                         : as_planned(site, add(site, x, y, i));
    return out;
}

struct registers select_float_multiply(const struct select_site *site)
{
    struct registers x = registers_of(site, ir_operand(site->op, 0), as_ieee(site->layout));
    struct registers y = registers_of(site, ir_operand(site->op, 1), as_ieee(site->layout));
    struct registers out = new_registers(site, x.count);
    for (int i = 0; i < out.count; i++)
        out.at[i] = repeats(x, y, i)
                        ? out.at[i - 1]
                        : as_planned(site, VECTOR(site, "vmpy.qf32.sf", x.at[i], y.at[i]));
    return out;
}

struct registers select_float_negate(const struct select_site *site)
{
    struct registers x = registers_of(site, ir_operand(site->op, 0), site->layout);
    MlirValue bits = splat_word(site, site->layout.qf32 ? QF32_SIGNIFICAND : F32_SIGN);
    struct registers out = new_registers(site, x.count);
    for (int i = 0; i < out.count; i++)
        out.at[i] = VECTOR(site, "vxor", x.at[i], bits);
    return out;
}

static struct registers distinct(const struct select_site *site, struct registers all)
{
    struct registers out = new_registers(site, all.count);
    out.count = 0;
    for (int i = 0; i < all.count; i++)
        if (i == 0 || all.at[i].ptr != all.at[i - 1].ptr)
            out.at[out.count++] = all.at[i];
    return out;
}

static void combine_pairs(const struct select_site *site, struct registers *registers,
                          const char *name)
{
    for (int i = 0; i < registers->count; i += 2)
        registers->at[i / 2] = i + 1 == registers->count
                                   ? VECTOR(site, name, registers->at[i], registers->at[i])
                                   : VECTOR(site, name, registers->at[i + 1], registers->at[i]);
    registers->count = (registers->count + 1) / 2;
}

/* Packs the top byte of each lane, without its sign, into as few registers as possible. */
static void pack_top_bytes(const struct select_site *site, struct registers *registers,
                           MlirValue value)
{
    int width = lane_width(element_type(value));
    for (; width > 1 && registers->count > 1; width /= 2)
        combine_pairs(site, registers, width == 4 ? "vshufoh" : "vshuffob");
    MlirValue mask = splat_word(site, BY_WIDTH(width, 0x7f7f7f7f, 0x7f007f00, 0x7f000000));
    int live = lane_count(value) * lane_width(element_type(value));
    if (live < VECTOR_BYTES)
        mask = VECTOR(site, "vandvqv", first_bytes(site, live), mask);
    for (int i = 0; i < registers->count; i++)
        registers->at[i] = VECTOR(site, "vand", registers->at[i], mask);
}

struct registers select_guard(const struct select_site *site)
{
    MlirValue slot = ir_operand(site->op, 0);
    MlirValue value = ir_operand(site->op, 1);
    const char *combine = attribute_text(site->op, "combine");
    struct registers registers = distinct(site, registers_of(site, value, any_layout(site, value)));
    if (ir_has(site->op, "top_bytes"))
        pack_top_bytes(site, &registers, value);
    while (registers.count > 1)
        combine_pairs(site, &registers, combine);
    MlirValue seen = load_from(&site->b, site->selection->vector, slot, VECTOR_BYTES);
    store_to(&site->b, VECTOR(site, combine, seen, registers.at[0]), slot, VECTOR_BYTES);
    return (struct registers){0};
}
