#include "lowering/hvx/select/accesses.h"

int most_lanes(const struct select_site *site, int lanes)
{
    int64_t max = ir_int(site->op, "most", lanes);
    return (int)CLAMP(max, 1, lanes);
}

struct access access_of(const struct select_site *site, MlirValue value, int pointer_operand)
{
    struct access access = {.pointer = ir_operand(site->op, pointer_operand),
                            .stride = ir_operand(site->op, pointer_operand + 1),
                            .size = type_bytes(element_type(value)),
                            .lanes = lane_count(value),
                            .is_aligned = ir_has(site->op, "aligned")};
    bool is_counted = operand_count(site->op) > pointer_operand + 2;
    access.count =
        is_counted ? ir_operand(site->op, pointer_operand + 2) : scalar_word(site, access.lanes);
    int64_t known;
    if (constant_integer(access.count, &known))
        access.known_count = (int)CLAMP(known, 1, access.lanes);
    if (constant_integer(access.stride, &known) && known % access.size == 0)
        access.step = (int)(known / access.size);
    access.most_count = access.known_count ? access.known_count : most_lanes(site, access.lanes);
    if (access.most_count == 1)
        access.step = 1;
    return access;
}

MlirValue address_of(const struct select_site *site, MlirValue pointer)
{
    return ir_value(&site->b, "llvm.ptrtoint", ir_scalar_type(&site->b, TYPE_I32), VALUES(pointer));
}

MlirValue line_at(const struct select_site *site, MlirValue address)
{
    MlirValue line = ir_binary_with(&site->b, "arith.andi", address, -VECTOR_BYTES);
    return ir_value(&site->b, "llvm.inttoptr", ir_pointer_type(&site->b), VALUES(line));
}

MlirValue pointer_plus(const struct select_site *site, MlirValue pointer, int bytes)
{
    return bytes ? offset_by(&site->b, pointer, scalar_word(site, bytes)) : pointer;
}

MlirValue load_line(const struct select_site *site, MlirValue line)
{
    return load_from(&site->b, site->selection->vector, line, VECTOR_BYTES);
}

MlirValue last_live_byte(const struct select_site *site, const struct access *access)
{
    const struct builder *b = &site->b;
    int stride = access->step * access->size;
    MlirValue past = ir_binary_with(b, "arith.muli", access->count, stride);
    return ir_binary_with(b, "arith.addi", past, access->size - 1 - stride);
}

MlirValue live_bytes(const struct select_site *site, const struct access *access, int index)
{
    const struct builder *b = &site->b;
    if (access->known_count)
        return first_bytes(site, (access->known_count * access->size) - (index * VECTOR_BYTES));
    if (index == 0) {
        MlirValue bytes = ir_binary_with(b, "arith.muli", access->count, access->size);
        if (access->lanes * access->size > VECTOR_BYTES)
            bytes = ir_binary_with(b, "arith.minsi", bytes, VECTOR_BYTES);
        return PREDICATE(site, "pred.scalar2v2", bytes);
    }
    int width = MIN(access->size, 4);
    return lanes_below(site, ir_binary_with(b, "arith.muli", access->count, access->size / width),
                       natural(width), index);
}

struct registers to_memory_order(const struct select_site *site, struct registers x, int size)
{
    if (size < 8)
        return x;
    struct registers out = new_registers(site, x.count);
    for (int i = 0; i < x.count; i += 2) {
        MlirValue pair =
            PAIR(site, "vshuffvdd", x.at[(x.count + i) / 2], x.at[i / 2], scalar_word(site, -4));
        out.at[i] = VECTOR(site, "lo", pair);
        out.at[i + 1] = VECTOR(site, "hi", pair);
    }
    return out;
}

struct registers from_memory_order(const struct select_site *site, struct registers x, int size)
{
    if (size < 8)
        return x;
    struct registers out = new_registers(site, x.count);
    for (int i = 0; i < x.count; i += 2) {
        MlirValue pair = PAIR(site, "vdealvdd", x.at[i + 1], x.at[i], scalar_word(site, -4));
        out.at[i / 2] = VECTOR(site, "lo", pair);
        out.at[(x.count + i) / 2] = VECTOR(site, "hi", pair);
    }
    return out;
}

struct registers reverse_lanes(const struct select_site *site, struct registers x, int lanes,
                               int size)
{
    uint8_t source[VECTOR_BYTES];
    for (int i = 0; i < VECTOR_BYTES; i++)
        source[i] = i ^ (MIN(lanes * size, VECTOR_BYTES) - size);
    struct registers out = new_registers(site, x.count);
    for (int i = 0; i < x.count; i++)
        out.at[i] = permute_by(site, x.at[x.count - 1 - i], source);
    return out;
}

struct registers mask_bytes(const struct select_site *site, MlirValue mask, int size)
{
    struct registers masks = registers_of(site, mask, natural(MIN(size, 4)));
    struct registers out = new_registers(site, size == 8 ? 2 * masks.count : masks.count);
    for (int i = 0; i < out.count; i++)
        out.at[i] = mask_to_bytes(site, masks.at[i % masks.count]);
    if (lane_count(mask) * size < VECTOR_BYTES)
        out.at[0] = VECTOR(site, "vandvqv", first_bytes(site, lane_count(mask) * size), out.at[0]);
    return to_memory_order(site, out, size);
}

struct registers align_to_lines(const struct select_site *site, struct registers x,
                                MlirValue address, bool pads)
{
    struct registers out = new_registers(site, x.count + 1);
    MlirValue before = pads ? splat_word(site, 0) : x.at[0];
    MlirValue after = pads ? before : x.at[x.count - 1];
    for (int i = 0; i < out.count; i++)
        out.at[i] = VECTOR(site, "vlalignb", i < x.count ? x.at[i] : after,
                           i > 0 ? x.at[i - 1] : before, address);
    return out;
}

MlirValue line_if_live(const struct select_site *site, MlirValue address, int index, MlirValue mask)
{
    MlirValue line = pointer_plus(site, line_at(site, address), index * VECTOR_BYTES);
    return ir_select(&site->b, any_byte(site, mask), line, stack_sink(&site->b));
}

void copy_lanes(const struct select_site *site, const struct access *access, int chunk,
                MlirValue buffer, bool stores)
{
    const struct builder *b = &site->b;
    struct compilation *compilation = site->selection->compilation;
    int lanes = CHUNK_BYTES / access->size;
    int first = chunk * lanes;
    MlirValue memory =
        offset_by(b, access->pointer, ir_binary_with(b, "arith.muli", access->stride, first));
    MlirValue size = scalar_word(site, access->size);
    MlirValue count = ir_binary_with(b, "arith.subi", access->count, first);
    if (access->lanes > first + lanes)
        count = ir_binary_with(b, "arith.minsi", count, lanes);
    const char *name = compilation_format(compilation, "trihex_copy_lanes_%d", access->size);
    call_function(compilation, b, name, (MlirType){NULL},
                  stores ? VALUES(memory, access->stride, buffer, size, count)
                         : VALUES(buffer, size, memory, access->stride, count));
}
