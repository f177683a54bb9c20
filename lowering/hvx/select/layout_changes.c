/* Moves a value from one layout to another. */
#include "lowering/hvx/select/registers.h"

struct layout as_ieee(struct layout layout)
{
    layout.qf32 = false;
    return layout;
}

struct layout layout_for(int lanes, int width, int base_width)
{
    bool fills_groups = lanes * base_width >= VECTOR_BYTES;
    return (struct layout){width, fills_groups && base_width < width ? base_width : width, false};
}

static int group_size(struct layout layout)
{
    return layout.width / layout.base_width;
}

int element_at(struct layout layout, int index, int position)
{
    int k = group_size(layout);
    return (index / k * (VECTOR_BYTES / layout.base_width)) + (position * k) + (index % k);
}

struct even_odd wide_partners(struct layout narrow, int index)
{
    int k = group_size(narrow);
    int even = (index / k * 2 * k) + (index % k);
    return (struct even_odd){even, even + k};
}

/* Puts the low half of each register in its even lanes, so that widening gives natural order. */
static struct registers interleave_halves(const struct select_site *site, struct registers in,
                                          int width)
{
    struct registers out = new_registers(site, in.count);
    for (int i = 0; i < in.count; i++)
        out.at[i] = VECTOR(site, width == 1 ? "vshuffb" : "vshuffh", in.at[i]);
    return out;
}

struct registers widening_source(const struct select_site *site, MlirValue value,
                                 struct layout *narrow)
{
    int width = site->layout.width / 2;
    *narrow = (struct layout){width, MIN(site->layout.base_width, width), false};
    struct registers registers = registers_of(site, value, *narrow);
    return site->layout.base_width > width ? interleave_halves(site, registers, width) : registers;
}

static struct registers place_pairs(const struct select_site *site, struct registers pairs,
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

struct registers spread_pairs(const struct select_site *site, struct registers pairs,
                              struct layout narrow)
{
    return place_pairs(site, pairs, narrow, lane_count(site->result));
}

/* One step between a base width and twice that, in either direction. */
static struct registers shuffle_step(const struct select_site *site, struct registers in,
                                     struct layout fine, bool coarsens)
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

static struct registers reorder(const struct select_site *site, struct registers registers,
                                struct layout *layout, int base_width)
{
    for (; layout->base_width < base_width; layout->base_width *= 2)
        registers = shuffle_step(site, registers, *layout, true);
    while (layout->base_width > base_width) {
        layout->base_width /= 2;
        registers = shuffle_step(site, registers, *layout, false);
    }
    return registers;
}

static struct registers widen_mask(const struct select_site *site, struct registers bytes,
                                   int lanes, struct layout *layout, int base_width)
{
    bytes = reorder(site, bytes, layout, MIN(base_width, layout->width));
    if (base_width > layout->width)
        bytes = interleave_halves(site, bytes, layout->width);
    struct registers pairs = new_registers(site, bytes.count);
    for (int i = 0; i < bytes.count; i++)
        pairs.at[i] = PAIR(site, layout->width == 1 ? "vsb" : "vsh", bytes.at[i]);
    bytes = place_pairs(site, pairs, *layout, lanes);
    *layout = (struct layout){2 * layout->width, MIN(base_width, 2 * layout->width), false};
    return bytes;
}

static struct registers narrow_mask(const struct select_site *site, struct registers bytes,
                                    int lanes, struct layout *layout)
{
    int width = layout->width / 2;
    const char *name = width == 1 ? "vshuffeb" : "vshufeh";
    if (layout->base_width > width)
        name = width == 1 ? "vpackeb" : "vpackeh";
    *layout = (struct layout){width, MIN(layout->base_width, width), false};
    struct registers out = new_registers(site, register_count(lanes, width));
    for (int i = 0; i < out.count; i++) {
        struct even_odd from = wide_partners(*layout, i);
        out.at[i] = VECTOR(site, name, bytes.at[from.odd % bytes.count], bytes.at[from.even]);
    }
    return out;
}

static struct registers convert_mask(const struct select_site *site, struct registers in, int lanes,
                                     struct layout from, struct layout to)
{
    struct registers bytes = new_registers(site, in.count);
    for (int i = 0; i < in.count; i++)
        bytes.at[i] = mask_to_bytes(site, in.at[i]);
    while (from.width < to.width)
        bytes = widen_mask(site, bytes, lanes, &from, to.base_width);
    while (from.width > to.width)
        bytes = narrow_mask(site, bytes, lanes, &from);
    bytes = reorder(site, bytes, &from, to.base_width);
    for (int i = 0; i < bytes.count; i++)
        bytes.at[i] = bytes_to_mask(site, bytes.at[i]);
    return bytes;
}

struct registers convert_layout(const struct select_site *site, MlirValue value,
                                struct registers registers, struct layout from, struct layout to)
{
    if (element_type(value) == TYPE_I1)
        return convert_mask(site, registers, lane_count(value), from, to);
    registers = reorder(site, registers, &from, to.base_width);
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
