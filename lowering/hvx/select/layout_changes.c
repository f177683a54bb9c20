/* Moves a value from one layout to another. */
#include "lowering/hvx/select/registers.h"

struct layout plain(struct layout layout)
{
    layout.qf32 = false;
    return layout;
}

struct layout layout_for(int lanes, int width, int grain)
{
    bool fills_groups = lanes * grain >= VECTOR_BYTES;
    return (struct layout){width, fills_groups && grain < width ? grain : width, false};
}

static int group_size(struct layout layout)
{
    return layout.width / layout.grain;
}

int element_at(struct layout layout, int index, int position)
{
    int k = group_size(layout);
    return (index / k * (VECTOR_BYTES / layout.grain)) + (position * k) + (index % k);
}

struct even_odd wide_partners(struct layout narrow, int index)
{
    int k = group_size(narrow);
    int even = (index / k * 2 * k) + (index % k);
    return (struct even_odd){even, even + k};
}

/* Puts the low half of each register in its even lanes, so that widening gives natural order. */
static struct registers interleave_halves(const struct site *site, struct registers in, int width)
{
    struct registers out = new_registers(site, in.count);
    for (int i = 0; i < in.count; i++)
        out.at[i] = VECTOR(site, width == 1 ? "vshuffb" : "vshuffh", in.at[i]);
    return out;
}

struct registers widening_source(const struct site *site, MlirValue value, struct layout *narrow)
{
    int width = site->layout.width / 2;
    *narrow = (struct layout){width, MIN(site->layout.grain, width), false};
    struct registers registers = registers_of(site, value, *narrow);
    return site->layout.grain > width ? interleave_halves(site, registers, width) : registers;
}

static struct registers place_pairs(const struct site *site, struct registers pairs,
                                    struct layout narrow, int lanes)
{
    struct registers out = new_registers(site, register_count(lanes, 2 * narrow.width));
    for (int i = 0; i < pairs.count; i++) {
        struct even_odd to = wide_partners(narrow, i);
        out.at[to.even] = VECTOR(site, "lo", pairs.at[i]);
        if (to.odd < out.count)
            out.at[to.odd] = VECTOR(site, "hi", pairs.at[i]);
    }
    return out;
}

struct registers spread_pairs(const struct site *site, struct registers pairs, struct layout narrow)
{
    return place_pairs(site, pairs, narrow, lane_count(site->result));
}

/* One step between a grain and twice that grain, in either direction. */
static struct registers step_grain(const struct site *site, struct registers in, struct layout fine,
                                   bool coarsens)
{
    struct registers out = new_registers(site, in.count);
    int half = group_size(fine) / 2;
    for (int i = 0; i < in.count; i++) {
        if (i & half)
            continue;
        MlirValue pair = PAIR(site, coarsens ? "vshuffvdd" : "vdealvdd", in.at[i + half], in.at[i],
                              scalar_word(site, -fine.width));
        out.at[i] = VECTOR(site, "lo", pair);
        out.at[i + half] = VECTOR(site, "hi", pair);
    }
    return out;
}

static struct registers regrain(const struct site *site, struct registers registers,
                                struct layout *layout, int grain)
{
    for (; layout->grain < grain; layout->grain *= 2)
        registers = step_grain(site, registers, *layout, true);
    while (layout->grain > grain) {
        layout->grain /= 2;
        registers = step_grain(site, registers, *layout, false);
    }
    return registers;
}

static struct registers widen_mask(const struct site *site, struct registers bytes, int lanes,
                                   struct layout *layout, int grain)
{
    bytes = regrain(site, bytes, layout, MIN(grain, layout->width));
    if (grain > layout->width)
        bytes = interleave_halves(site, bytes, layout->width);
    struct registers pairs = new_registers(site, bytes.count);
    for (int i = 0; i < bytes.count; i++)
        pairs.at[i] = PAIR(site, layout->width == 1 ? "vsb" : "vsh", bytes.at[i]);
    bytes = place_pairs(site, pairs, *layout, lanes);
    *layout = (struct layout){2 * layout->width, MIN(grain, 2 * layout->width), false};
    return bytes;
}

static struct registers narrow_mask(const struct site *site, struct registers bytes, int lanes,
                                    struct layout *layout)
{
    int width = layout->width / 2;
    const char *name = width == 1 ? "vshuffeb" : "vshufeh";
    if (layout->grain > width)
        name = width == 1 ? "vpackeb" : "vpackeh";
    *layout = (struct layout){width, MIN(layout->grain, width), false};
    struct registers out = new_registers(site, register_count(lanes, width));
    for (int i = 0; i < out.count; i++) {
        struct even_odd from = wide_partners(*layout, i);
        out.at[i] = VECTOR(site, name, bytes.at[from.odd % bytes.count], bytes.at[from.even]);
    }
    return out;
}

static struct registers convert_mask(const struct site *site, struct registers in, int lanes,
                                     struct layout from, struct layout to)
{
    struct registers bytes = new_registers(site, in.count);
    for (int i = 0; i < in.count; i++)
        bytes.at[i] = mask_to_bytes(site, in.at[i]);
    while (from.width < to.width)
        bytes = widen_mask(site, bytes, lanes, &from, to.grain);
    while (from.width > to.width)
        bytes = narrow_mask(site, bytes, lanes, &from);
    bytes = regrain(site, bytes, &from, to.grain);
    for (int i = 0; i < bytes.count; i++)
        bytes.at[i] = bytes_to_mask(site, bytes.at[i]);
    return bytes;
}

struct registers convert_layout(const struct site *site, MlirValue value,
                                struct registers registers, struct layout from, struct layout to)
{
    if (element_type(value) == TYPE_I1)
        return convert_mask(site, registers, lane_count(value), from, to);
    registers = regrain(site, registers, &from, to.grain);
    if (from.qf32 == to.qf32)
        return registers;
    struct registers out = new_registers(site, registers.count);
    for (int i = 0; i < out.count; i++) {
        if (i > 0 && mlirValueEqual(registers.at[i], registers.at[i - 1]))
            out.at[i] = out.at[i - 1];
        else
            out.at[i] = (to.qf32 ? to_qf32 : from_qf32)(site, value, registers.at[i]);
    }
    return out;
}
