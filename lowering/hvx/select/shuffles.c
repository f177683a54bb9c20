/* Ops that depend on which lane is which. */
#include "lowering/hvx/select/registers.h"

/* The elements of a register, less that in its first lane. */
static MlirValue element_steps(const struct select_site *site, struct layout layout)
{
    uint8_t bytes[VECTOR_BYTES] = {0};
    for (int i = 0; i < VECTOR_BYTES; i += layout.width)
        bytes[i] = (uint8_t)element_at(layout, 0, i / layout.width);
    return constant_register(site, bytes);
}

struct registers select_iota(const struct select_site *site)
{
    MlirValue steps = element_steps(site, site->layout);
    struct registers out = new_registers(site, register_count(lane_count(site->result), 4));
    out.at[0] = steps;
    for (int i = 1; i < out.count; i++)
        out.at[i] = VECTOR(site, "vaddw", steps, splat_word(site, element_at(site->layout, i, 0)));
    return out;
}

MlirValue lanes_below(const struct select_site *site, MlirValue count, struct layout layout,
                      int index)
{
    const struct builder *b = &site->b;
    int first = element_at(layout, index, 0);
    int step = layout.width / layout.base_width;
    int64_t known;
    if (constant_integer(count, &known))
        return first_bytes(site, (int)(known - first + step - 1) / step * layout.width);
    MlirValue rest = ir_binary_with(b, "arith.subi", count, first);
    if (layout.width == 1)
        rest = ir_binary_with(b, "arith.minsi", ir_binary_with(b, "arith.maxsi", rest, 0),
                              VECTOR_BYTES);
    return PREDICATE(site, BY_WIDTH(layout.width, "vgtub", "vgth", "vgtw"),
                     splat_of(site, rest, layout.width), element_steps(site, layout));
}

struct registers select_first_lanes(const struct select_site *site)
{
    struct registers out =
        new_registers(site, register_count(lane_count(site->result), site->layout.width));
    for (int i = 0; i < out.count; i++)
        out.at[i] = lanes_below(site, ir_operand(site->op, 0), site->layout, i);
    return out;
}

static int bytes_of(MlirValue value, struct layout layout)
{
    return lane_count(value) * layout.width;
}

static MlirValue rotate_bytes(const struct select_site *site, MlirValue x, int by)
{
    return VECTOR(site, "vror", x, scalar_word(site, by & (VECTOR_BYTES - 1)));
}

static struct registers concatenate(const struct select_site *site, MlirValue first,
                                    MlirValue second)
{
    struct registers x = registers_of(site, first, site->layout);
    struct registers y = registers_of(site, second, site->layout);
    int bytes = bytes_of(first, site->layout);
    if (bytes < VECTOR_BYTES) {
        struct registers out = new_registers(site, 1);
        out.at[0] = VECTOR(site, "vmux", first_bytes(site, bytes), x.at[0],
                           rotate_bytes(site, y.at[0], -bytes));
        return out;
    }
    struct registers out = new_registers(site, 2 * x.count);
    int each = x.count / planes_of(first);
    for (int i = 0; i < x.count; i++) {
        out.at[(i / each * 2 * each) + (i % each)] = x.at[i];
        out.at[(i / each * 2 * each) + each + (i % each)] = y.at[i];
    }
    return out;
}

struct registers select_concatenate(const struct select_site *site)
{
    return concatenate(site, ir_operand(site->op, 0), ir_operand(site->op, 1));
}

struct registers select_unzip(const struct select_site *site)
{
    struct registers both = concatenate(site, ir_operand(site->op, 0), ir_operand(site->op, 1));
    const char *half = mlirOpResultGetResultNumber(site->result) == 0 ? "lo" : "hi";
    struct registers out = new_registers(site, MAX(1, both.count / 2));
    for (int i = 0; i < out.count; i++) {
        MlirValue pair = PAIR(site, "vdealvdd", both.at[((2 * i) + 1) % both.count],
                              both.at[2 * (ptrdiff_t)i], scalar_word(site, -site->layout.width));
        out.at[i] = VECTOR(site, half, pair);
    }
    return out;
}

struct registers select_halves(const struct select_site *site)
{
    struct registers x = registers_of(site, ir_operand(site->op, 0), site->layout);
    int which = (int)mlirOpResultGetResultNumber(site->result);
    int bytes = bytes_of(site->result, site->layout);
    struct registers out = new_registers(site, MAX(1, x.count / 2));
    if (bytes < VECTOR_BYTES) {
        out.at[0] = which ? rotate_bytes(site, x.at[0], bytes) : x.at[0];
        return out;
    }
    int each = out.count / planes_of(site->result);
    for (int i = 0; i < out.count; i++)
        out.at[i] = x.at[(((i / each * 2) + which) * each) + (i % each)];
    return out;
}

struct registers select_rotate(const struct select_site *site)
{
    struct registers x = registers_of(site, ir_operand(site->op, 0), site->layout);
    int bytes = bytes_of(site->result, site->layout);
    int by = (int)(ir_int(site->op, "by", 0) * site->layout.width) & (bytes - 1);
    struct registers out = new_registers(site, x.count);
    if (bytes < VECTOR_BYTES) {
        out.at[0] =
            VECTOR(site, "vmux", first_bytes(site, bytes - by), rotate_bytes(site, x.at[0], by),
                   rotate_bytes(site, x.at[0], by - bytes));
        return out;
    }
    int each = x.count / planes_of(site->result);
    for (int i = 0; i < x.count; i++) {
        const MlirValue *plane = &x.at[i - (i % each)];
        MlirValue low = plane[(i + (by / VECTOR_BYTES)) % each];
        MlirValue high = plane[(i + (by / VECTOR_BYTES) + 1) % each];
        if (by % VECTOR_BYTES == 0)
            out.at[i] = low;
        else if (each == 1)
            out.at[i] = rotate_bytes(site, low, by);
        else
            out.at[i] = VECTOR(site, "valignb", high, low, scalar_word(site, by % VECTOR_BYTES));
    }
    return out;
}

struct registers select_butterfly(const struct select_site *site)
{
    struct registers x = registers_of(site, ir_operand(site->op, 0), site->layout);
    int by = (int)(ir_int(site->op, "by", 0) * site->layout.width) &
             (bytes_of(site->result, site->layout) - 1);
    MlirValue control = splat_of(site, scalar_word(site, by % VECTOR_BYTES), 1);
    struct registers out = new_registers(site, x.count);
    for (int i = 0; i < x.count; i++) {
        out.at[i] = x.at[i ^ (by / VECTOR_BYTES)];
        if (by % VECTOR_BYTES)
            out.at[i] = VECTOR(site, "vdelta", out.at[i], control);
    }
    return out;
}

struct registers select_repeat(const struct select_site *site)
{
    struct registers x = registers_of(site, ir_operand(site->op, 0), site->layout);
    int width = site->layout.width, lanes = VECTOR_BYTES / width;
    int times = (int)MAX(ir_int(site->op, "times", 1), 1), each = x.count / planes_of(site->result);
    struct registers out = new_registers(site, x.count);
    for (int i = 0; i < x.count; i++) {
        int index = i % each;
        uint8_t source[VECTOR_BYTES];
        for (int j = 0; j < VECTOR_BYTES; j++)
            source[j] = (((index * lanes) + (j / width)) / times % lanes * width) + (j % width);
        out.at[i] = permute_by(site, x.at[i - index + (index / times)], source);
    }
    return out;
}

struct registers select_spread(const struct select_site *site)
{
    struct registers x = natural_registers(site, ir_operand(site->op, 0));
    int width = site->layout.width;
    int offset = (int)ir_int(site->op, "lane", 0) * width;
    uint8_t source[VECTOR_BYTES];
    for (int i = 0; i < VECTOR_BYTES; i++)
        source[i] = (offset % VECTOR_BYTES) + (i % width);
    int planes = planes_of(site->result);
    int each = register_count(lane_count(site->result), width);
    struct registers out = new_registers(site, planes * each);
    for (int i = 0; i < out.count; i++)
        out.at[i] =
            i % each
                ? out.at[i - 1]
                : permute_by(site, x.at[(i / each * x.count / planes) + (offset / VECTOR_BYTES)],
                             source);
    return out;
}

struct registers select_any(const struct select_site *site)
{
    MlirValue mask = ir_operand(site->op, 0);
    struct layout layout = any_layout(site, mask);
    struct registers x = registers_of(site, mask, layout);
    MlirValue all = x.at[0];
    for (int i = 1; i < x.count; i++)
        all = PREDICATE(site, "pred.or", all, x.at[i]);
    if (bytes_of(mask, layout) < VECTOR_BYTES)
        all = PREDICATE(site, "pred.and", all, first_bytes(site, bytes_of(mask, layout)));
    mlirValueReplaceAllUsesOfWith(ir_result(site->op, 0), any_byte(site, all));
    return (struct registers){0};
}
