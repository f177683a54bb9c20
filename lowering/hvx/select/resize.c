/* Ops whose result is twice or half as wide as their operands. */
#include "lowering/hvx/select/registers.h"

#define F16_ONES 0x3c003c00

static MlirValue widen_register(const struct select_site *site, MlirValue x, int width)
{
    if (ir_is(site->op, "arith.extsi"))
        return PAIR(site, width == 1 ? "vsb" : "vsh", x);
    if (ir_is(site->op, "arith.extui"))
        return PAIR(site, width == 1 ? "vzb" : "vzh", x);
    if (site->layout.qf32)
        return PAIR(site, "vmpy.qf32.hf", x, splat_word(site, F16_ONES));
    const char *name = ir_has(site->op, "finite") ? "trihex_widen_f16_finite" : "trihex_widen_f16";
    if (element_type(ir_operand(site->op, 0)) == TYPE_BF16)
        name = "trihex_widen_bf16";
    return call_function(site->selection->compilation, &site->b, name, site->selection->pair,
                         VALUES(x));
}

struct registers select_widen(const struct select_site *site)
{
    struct layout narrow;
    struct registers x = widening_source(site, ir_operand(site->op, 0), &narrow);
    struct registers pairs = new_registers(site, x.count);
    for (int i = 0; i < x.count; i++)
        pairs.at[i] = widen_register(site, x.at[i], narrow.width);
    return spread_pairs(site, pairs, narrow);
}

/* Of i16 or f16 operands. A null `addend` is none. */
struct registers multiply_accumulate(const struct select_site *site, MlirOperation product,
                                     MlirValue addend)
{
    struct layout narrow;
    struct registers x = widening_source(site, ir_operand(product, 0), &narrow);
    struct registers y = widening_source(site, ir_operand(product, 1), &narrow);
    struct registers sums = addend.ptr ? registers_of(site, addend, site->layout) : x;
    struct registers pairs = new_registers(site, x.count);
    for (int i = 0; i < x.count; i++) {
        struct even_odd at = wide_partners(narrow, i);
        if (addend.ptr)
            pairs.at[i] =
                PAIR(site, "vmpyhv.acc",
                     PAIR(site, "vcombine", sums.at[at.odd % sums.count], sums.at[at.even]),
                     x.at[i], y.at[i]);
        else
            pairs.at[i] =
                PAIR(site, site->layout.qf32 ? "vmpy.qf32.hf" : "vmpyhv", x.at[i], y.at[i]);
    }
    return spread_pairs(site, pairs, narrow);
}

struct registers select_widening_multiply(const struct select_site *site)
{
    return multiply_accumulate(site, site->op, KEEP);
}

/* `rough` says that the operand is inexact and never NaN, so that ties may round either way. */
static MlirValue narrow_floats(const struct select_site *site, MlirValue even, MlirValue odd,
                               bool qf32)
{
    struct compilation *compilation = site->selection->compilation;
    enum type type = element_type(site->result);
    bool is_rough = ir_has(site->op, "rough");
    bool is_extended = has_extended_qfloat(compilation);
    if (type == TYPE_BF16 || (!qf32 && !is_rough && !is_extended)) {
        const char *form = is_rough || ir_has(site->op, "ordered") ? "_ordered" : "";
        return call_function(
            compilation, &site->b,
            compilation_format(compilation, "trihex_narrow_%s%s", type_name(type), form),
            site->selection->vector, VALUES(even, odd));
    }
    if (!qf32) {
        even = VECTOR(site, "vmpy.qf32.sf", even, splat_word(site, F32_ONE));
        odd = VECTOR(site, "vmpy.qf32.sf", odd, splat_word(site, F32_ONE));
    }
    MlirValue halves = VECTOR(site, "vconv.hf.qf32", PAIR(site, "vcombine", odd, even));
    if (is_extended)
        return halves;
    /* Overflow has given NaN patterns. */
    halves = VECTOR(site, "vmin.hf", halves, splat_word(site, 0x7c007c00));
    return VECTOR(site, "vmax.hf", halves, splat_word(site, 0xfc00fc00));
}

/* The instruction that narrows to bytes or halves without a shift, if there is one. */
static const char *narrowing_name(MlirOperation op, int width, bool is_natural)
{
    static const char *const names[][2][2] = {
        {{"vshuffeb", "vpackeb"}, {"vshufeh", "vpackeh"}},
        {{NULL, "vpackhb.sat"}, {"vsatwh", "vpackwh.sat"}},
        {{"vsathub", "vpackhub.sat"}, {NULL, "vpackwuh.sat"}},
    };
    if (ir_is(op, "arith.truncf") || ir_int(op, "shift", 0) != 0)
        return NULL;
    int kind = ir_is(op, "arith.trunci") ? 0 : ir_has(op, "unsigned") ? 2 : 1;
    return names[kind][width - 1][is_natural];
}

static MlirValue narrow_pair(const struct select_site *site, MlirValue even, MlirValue odd,
                             struct layout wide)
{
    int width = site->layout.width;
    bool is_natural = wide.base_width > width;
    const char *name = narrowing_name(site->op, width, is_natural);
    if (name)
        return VECTOR(site, name, odd, even);
    if (ir_has(site->op, "unsigned"))
        name = width == 1 ? "vasrhubsat" : "vasrwuhsat";
    else
        name = width == 1 ? "vasrhbsat" : "vasrwhsat";
    MlirValue mixed =
        ir_is(site->op, "arith.truncf")
            ? narrow_floats(site, even, odd, wide.qf32)
            : VECTOR(site, name, odd, even, scalar_word(site, ir_int(site->op, "shift", 0)));
    return is_natural ? VECTOR(site, width == 1 ? "vdealb" : "vdealh", mixed) : mixed;
}

/* Also hvx.saturate(x) {shift, unsigned}: x >> shift, clamped to the narrow type. */
struct registers select_narrow(const struct select_site *site)
{
    MlirValue value = ir_operand(site->op, 0);
    const struct layout_plan *plan = layout_plan_of(site->selection, value);
    int lanes = lane_count(value);
    struct layout wide =
        layout_for(lanes, 2 * site->layout.width, MAX(site->layout.base_width, plan->base_width));
    wide.qf32 = plan->qf32 && element_type(site->result) == TYPE_F16;
    struct registers x = registers_of(site, value, wide);
    struct layout narrow = layout_for(lanes, site->layout.width, wide.base_width);
    struct registers out = new_registers(site, register_count(lanes, narrow.width));
    for (int i = 0; i < out.count; i++) {
        struct even_odd at = wide_partners(narrow, i);
        out.at[i] = narrow_pair(site, x.at[at.even], x.at[at.odd % x.count], wide);
    }
    return convert_layout(site, site->result, out, narrow, site->layout);
}
