/* Stores, which write only live bytes and touch no line that holds none. */
#include "lowering/hvx/select/accesses.h"

#define MAX_SPREAD_STEP 8
#define MAX_SPREAD_REGISTERS 16

static const struct registers no_result = {0};

static void store_under(const struct select_site *site, MlirValue mask, MlirValue line, MlirValue x)
{
    instruction(site, (MlirType){NULL}, "vS32b.qpred.ai", VALUES(mask, line, x));
}

/* Line `index` from `address`, or that of the offset `last` if it lies beyond. */
static MlirValue line_up_to(const struct select_site *site, MlirValue address, int index,
                            MlirValue last)
{
    if (index == 0)
        return line_at(site, address);
    MlirValue distance = ir_binary_with(&site->b, "arith.minsi", last, index * VECTOR_BYTES);
    return line_at(site, ir_binary(&site->b, "arith.addi", address, distance));
}

/* Stores the bytes of `x` that are set in `masks`, at any alignment: the first, the one at `last`,
 * and some in each line between. */
static void store_shifted(const struct select_site *site, struct registers x,
                          struct registers masks, MlirValue pointer, MlirValue last,
                          bool is_one_line)
{
    MlirValue address = address_of(site, pointer);
    x = align_to_lines(site, x, address, false);
    masks = align_to_lines(site, masks, address, true);
    for (int i = 0; i < (is_one_line ? 1 : x.count); i++)
        store_under(site, bytes_to_mask(site, masks.at[i]), line_up_to(site, address, i, last),
                    x.at[i]);
}

/* Likewise, where `masks` are predicates. */
static void store_some(const struct select_site *site, struct registers x, struct registers masks,
                       MlirValue pointer, MlirValue last, int alignment)
{
    if (alignment < VECTOR_BYTES) {
        for (int i = 0; i < masks.count; i++)
            masks.at[i] = mask_to_bytes(site, masks.at[i]);
        store_shifted(site, x, masks, pointer, last, alignment > 1);
        return;
    }
    MlirValue address = address_of(site, pointer);
    for (int i = 0; i < x.count; i++)
        store_under(site, masks.at[i], line_up_to(site, address, i, last), x.at[i]);
}

static void store_contiguous(const struct select_site *site, const struct access *access,
                             struct registers x)
{
    int alignment = access->is_aligned ? MIN(access->lanes * access->size, VECTOR_BYTES) : 1;
    int bytes = access->known_count * access->size;
    int full = bytes / VECTOR_BYTES;
    for (int i = 0; i < full; i++)
        store_to(&site->b, x.at[i], pointer_plus(site, access->pointer, i * VECTOR_BYTES),
                 alignment);
    struct registers rest = {access->known_count ? bytes % VECTOR_BYTES != 0 : x.count,
                             x.at + full};
    if (rest.count == 0)
        return;
    struct registers masks = new_registers(site, rest.count);
    for (int i = 0; i < rest.count; i++)
        masks.at[i] = live_bytes(site, access, full + i);
    store_some(
        site, rest, masks, pointer_plus(site, access->pointer, full * VECTOR_BYTES),
        ir_binary_with(&site->b, "arith.subi", last_live_byte(site, access), full * VECTOR_BYTES),
        alignment);
}

/* Element i goes to lane i * step, for a power of two. */
static struct registers spread_out(const struct select_site *site, struct registers x, int size,
                                   int step)
{
    for (; step > 1; step /= 2, size *= 2) {
        struct registers out = new_registers(site, 2 * x.count);
        for (int i = 0; i < out.count; i += 2) {
            MlirValue pair =
                PAIR(site, "vshuffvdd", x.at[i / 2], x.at[i / 2], scalar_word(site, -size));
            out.at[i] = VECTOR(site, "lo", pair);
            out.at[i + 1] = VECTOR(site, "hi", pair);
        }
        x = out;
    }
    return x;
}

/* Element i goes to lane i * step modulo the register's lanes, which for an odd step are all
 * different. So the same register serves for each of the `step` that it fills in memory. */
static struct registers spread_odd(const struct select_site *site, struct registers x, int size,
                                   int step)
{
    uint8_t source[VECTOR_BYTES];
    for (int i = 0; i < VECTOR_BYTES; i++)
        source[((i / size * step * size) + (i % size)) % VECTOR_BYTES] = (uint8_t)i;
    struct registers out = new_registers(site, step * x.count);
    for (int i = 0; i < out.count; i++)
        out.at[i] = i % step ? out.at[i - 1] : permute_by(site, x.at[i / step], source);
    return out;
}

/* Sets the bytes of register `index` in memory that live lanes go to. */
static MlirValue spread_mask(const struct select_site *site, const struct access *access, int index)
{
    int stride = access->size * access->step;
    uint8_t pattern[VECTOR_BYTES];
    for (int i = 0; i < VECTOR_BYTES; i++)
        pattern[i] = ((index * VECTOR_BYTES) + i) % stride < access->size ? 0xff : 0;
    MlirValue elements = constant_register(site, pattern);
    if (access->known_count * stride >= (index + 1) * VECTOR_BYTES)
        return elements;
    struct access all = *access;
    all.lanes *= access->step;
    all.known_count *= access->step;
    all.count = ir_binary_with(&site->b, "arith.muli", access->count, access->step);
    return VECTOR(site, "vandvqv", live_bytes(site, &all, index), elements);
}

static void store_spread(const struct select_site *site, const struct access *access,
                         struct registers x)
{
    int even = access->step & -access->step;
    x = spread_out(site, x, access->size, even);
    if (even < access->step)
        x = spread_odd(site, x, access->size * even, access->step / even);
    int lanes = access->known_count ? access->known_count : access->lanes;
    x.count = divide_up(lanes * access->size * access->step, VECTOR_BYTES);
    struct registers masks = new_registers(site, x.count);
    for (int i = 0; i < x.count; i++)
        masks.at[i] = spread_mask(site, access, i);
    store_shifted(site, x, masks, access->pointer, last_live_byte(site, access), false);
}

static void store_reversed(const struct select_site *site, struct access access, struct registers x)
{
    access.pointer = pointer_plus(site, access.pointer, (1 - access.lanes) * access.size);
    access.step = 1;
    access.is_aligned = false;
    store_contiguous(site, &access, reverse_lanes(site, x, access.lanes, access.size));
}

static void store_by_lanes(const struct select_site *site, const struct access *access,
                           struct registers x)
{
    if (access->known_count)
        x.count = divide_up(access->known_count * access->size, VECTOR_BYTES);
    MlirValue buffer = stack_buffer(&site->b, MIN(x.count, CHUNK_REGISTERS) * VECTOR_BYTES);
    for (int i = 0; i < x.count; i++) {
        store_to(&site->b, x.at[i], pointer_plus(site, buffer, i % CHUNK_REGISTERS * VECTOR_BYTES),
                 VECTOR_BYTES);
        if (i + 1 == x.count || (i + 1) % CHUNK_REGISTERS == 0)
            copy_lanes(site, access, i / CHUNK_REGISTERS, buffer, true);
    }
}

struct registers select_store(const struct select_site *site)
{
    MlirValue value = ir_operand(site->op, 0);
    struct access access = access_of(site, value, 1);
    struct registers x = to_memory_order(site, natural_registers(site, value), access.size);
    bool spreads = access.step > 1 && access.step <= MAX_SPREAD_STEP &&
                   access.step * x.count <= MAX_SPREAD_REGISTERS;
    if (access.step == 1)
        store_contiguous(site, &access, x);
    else if (access.step == -1 && access.known_count == access.lanes)
        store_reversed(site, access, x);
    else if (spreads)
        store_spread(site, &access, x);
    else
        store_by_lanes(site, &access, x);
    return no_result;
}

struct registers select_store_masked(const struct select_site *site)
{
    MlirValue value = ir_operand(site->op, 0);
    int size = type_bytes(element_type(value));
    MlirValue address = address_of(site, ir_operand(site->op, 1));
    struct registers x = to_memory_order(site, natural_registers(site, value), size);
    struct registers masks = mask_bytes(site, ir_operand(site->op, 2), size);
    x = align_to_lines(site, x, address, false);
    masks = align_to_lines(site, masks, address, true);
    for (int i = 0; i < x.count; i++) {
        MlirValue mask = bytes_to_mask(site, masks.at[i]);
        store_under(site, mask, line_if_live(site, address, i, mask), x.at[i]);
    }
    return no_result;
}

/* hvx.scatter_words(words, addresses) {size}: stores the low `size` bytes of each lane. */
struct registers select_scatter(const struct select_site *site)
{
    struct compilation *compilation = site->selection->compilation;
    struct registers words = natural_registers(site, ir_operand(site->op, 0));
    struct registers addresses = natural_registers(site, ir_operand(site->op, 1));
    int each = MIN(words.count, CHUNK_REGISTERS);
    MlirValue buffer = stack_buffer(&site->b, 2 * each * VECTOR_BYTES);
    MlirValue values = pointer_plus(site, buffer, each * VECTOR_BYTES);
    const char *name =
        compilation_format(compilation, "trihex_scatter_%d", (int)ir_int(site->op, "size", 4));
    for (int first = 0; first < words.count; first += each) {
        for (int i = 0; i < each; i++) {
            store_to(&site->b, addresses.at[first + i],
                     pointer_plus(site, buffer, i * VECTOR_BYTES), VECTOR_BYTES);
            store_to(&site->b, words.at[first + i], pointer_plus(site, values, i * VECTOR_BYTES),
                     VECTOR_BYTES);
        }
        call_function(compilation, &site->b, name, (MlirType){NULL},
                      VALUES(buffer, values, scalar_word(site, each * WORD_LANES)));
    }
    return no_result;
}
