/* Loads, which read no line that holds no live byte. */
#include "lowering/hvx/select/accesses.h"
#include "lowering/target/lookups.h"

/* Beyond these, scalar code is smaller and about as quick as shuffles. */
#define MAX_SHUFFLED_STEP 16
#define MAX_SHUFFLED_REGISTERS 36

/* Bytes to be read from `start`. Only those from `lowest` to `highest` are known to be readable;
 * a null bound is the span's own end. `last` is such a bound as an offset from `start`. */
struct span {
    MlirValue start;
    int bytes;
    MlirValue lowest, highest, last;
    int alignment;
};

static MlirValue load_clamped(const struct select_site *site, const struct span *span, int index)
{
    const struct builder *b = &site->b;
    int offset = MIN(index * VECTOR_BYTES, span->bytes - 1);
    bool is_clamped = span->lowest.ptr || ((span->highest.ptr || span->last.ptr) && index > 0);
    if (!is_clamped && span->alignment == VECTOR_BYTES)
        return load_line(site, pointer_plus(site, span->start, offset));
    MlirValue distance = scalar_word(site, offset);
    if (span->last.ptr && index > 0)
        distance = ir_binary(b, "arith.minsi", span->last, distance);
    MlirValue address = ir_binary(b, "arith.addi", address_of(site, span->start), distance);
    if (span->lowest.ptr)
        address = ir_binary(b, "arith.maxui", address, span->lowest);
    if (span->highest.ptr && (index > 0 || span->lowest.ptr))
        address = ir_binary(b, "arith.minui", address, span->highest);
    return load_line(site, line_at(site, address));
}

static struct registers load_span(const struct select_site *site, const struct span *span)
{
    struct registers out = new_registers(site, divide_up(span->bytes, VECTOR_BYTES));
    if (span->alignment == VECTOR_BYTES) {
        for (int i = 0; i < out.count; i++)
            out.at[i] = load_clamped(site, span, i);
        return out;
    }
    if (span->bytes % VECTOR_BYTES == 0 && !span->lowest.ptr && !span->highest.ptr &&
        !span->last.ptr) {
        for (int i = 0; i < out.count; i++)
            out.at[i] = load_from(&site->b, site->selection->vector,
                                  pointer_plus(site, span->start, i * VECTOR_BYTES), 1);
        return out;
    }
    MlirValue address = address_of(site, span->start);
    MlirValue low = load_clamped(site, span, 0);
    for (int i = 0; i < out.count; i++) {
        MlirValue high = span->bytes <= span->alignment ? low : load_clamped(site, span, i + 1);
        out.at[i] = VECTOR(site, "valignb", high, low, address);
        low = high;
    }
    return out;
}

/* A register past the end stands for bytes that no live lane needs. */
static MlirValue register_at(struct registers x, int index)
{
    return x.at[MIN(index, x.count - 1)];
}

static struct registers take_even(const struct select_site *site, struct registers x, int size)
{
    struct registers out = new_registers(site, (x.count + 1) / 2);
    for (int i = 0; i < out.count; i++) {
        MlirValue low = register_at(x, 2 * i);
        MlirValue high = register_at(x, (2 * i) + 1);
        out.at[i] = size > 2 ? VECTOR(site, "lo",
                                      PAIR(site, "vdealvdd", high, low, scalar_word(site, -size)))
                             : VECTOR(site, size == 1 ? "vpackeb" : "vpackeh", high, low);
    }
    return out;
}

/* With an odd step the wanted elements of `step` registers all lie in different lanes. */
static struct registers take_odd_step(const struct select_site *site, struct registers x, int size,
                                      int step)
{
    uint8_t source[VECTOR_BYTES];
    uint8_t owner[VECTOR_BYTES];
    for (int i = 0; i < VECTOR_BYTES; i++) {
        int offset = (i / size * step * size) + (i % size);
        source[i] = offset % VECTOR_BYTES;
        owner[source[i]] = offset / VECTOR_BYTES;
    }
    MlirValue owners = constant_register(site, owner);
    struct registers out = new_registers(site, (x.count + step - 1) / step);
    for (int i = 0; i < out.count; i++) {
        MlirValue merged = register_at(x, i * step);
        for (int j = 1; j < step && (i * step) + j < x.count; j++) {
            MlirValue mask =
                PREDICATE(site, "veqb", owners, splat_of(site, scalar_word(site, j), 1));
            merged = VECTOR(site, "vmux", mask, x.at[(i * step) + j], merged);
        }
        out.at[i] = permute_by(site, merged, source);
    }
    return out;
}

static struct registers take_every(const struct select_site *site, struct registers x, int size,
                                   int step)
{
    for (; step % 2 == 0; step /= 2)
        x = take_even(site, x, size);
    return step > 1 ? take_odd_step(site, x, size, step) : x;
}

static int span_bytes(const struct access *access, int lanes)
{
    return (((lanes - 1) * ABS(access->step)) + 1) * access->size;
}

static struct registers load_forward(const struct select_site *site, const struct access *access)
{
    int lanes = access->most_count;
    struct span span = {
        .start = access->pointer, .bytes = span_bytes(access, lanes), .alignment = 1};
    if (access->is_aligned)
        span.alignment = MIN(access->lanes * access->size, VECTOR_BYTES);
    if (!access->known_count)
        span.last = last_live_byte(site, access);
    return take_every(site, load_span(site, &span), access->size, access->step);
}

static struct registers load_backward(const struct select_site *site, const struct access *access)
{
    int bytes = span_bytes(access, access->lanes);
    struct span span = {.start = pointer_plus(site, access->pointer, access->size - bytes),
                        .bytes = bytes,
                        .alignment = 1};
    if (access->known_count != access->lanes)
        span.lowest = ir_binary(&site->b, "arith.addi", address_of(site, access->pointer),
                                last_live_byte(site, access));
    struct registers x = take_every(site, load_span(site, &span), access->size, -access->step);
    return reverse_lanes(site, x, access->lanes, access->size);
}

static struct registers load_by_lanes(const struct select_site *site, const struct access *access)
{
    int lanes = access->most_count;
    struct registers out = new_registers(site, divide_up(lanes * access->size, VECTOR_BYTES));
    MlirValue buffer = stack_buffer(&site->b, MIN(out.count, CHUNK_REGISTERS) * VECTOR_BYTES);
    for (int i = 0; i < out.count; i++) {
        if (i % CHUNK_REGISTERS == 0)
            copy_lanes(site, access, i / CHUNK_REGISTERS, buffer, false);
        out.at[i] = load_line(site, pointer_plus(site, buffer, i % CHUNK_REGISTERS * VECTOR_BYTES));
    }
    return out;
}

static bool suits_shuffles(const struct access *access)
{
    int step = ABS(access->step);
    if (step == 0 || step > MAX_SHUFFLED_STEP)
        return false;
    int lanes = access->step > 0 ? access->most_count : access->lanes;
    return step == 1 || span_bytes(access, lanes) <= MAX_SHUFFLED_REGISTERS * VECTOR_BYTES;
}

struct registers select_load(const struct select_site *site)
{
    struct access access = access_of(site, site->result, 0);
    struct registers x = !suits_shuffles(&access) ? load_by_lanes(site, &access)
                         : access.step > 0        ? load_forward(site, &access)
                                                  : load_backward(site, &access);
    struct registers out = new_registers(site, register_count(access.lanes, access.size));
    for (int i = 0; i < out.count; i++) {
        int live = (access.most_count * access.size) - (i * VECTOR_BYTES);
        if (access.known_count == access.lanes || (access.known_count && live >= VECTOR_BYTES))
            out.at[i] = x.at[i];
        else if (live <= 0)
            out.at[i] = splat_word(site, 0);
        else
            out.at[i] = VECTOR(site, "vandvqv", live_bytes(site, &access, i), x.at[i]);
    }
    return from_memory_order(site, out, access.size);
}

struct registers select_load_within(const struct select_site *site)
{
    int64_t stride = 0;
    int size = type_bytes(element_type(site->result));
    int lanes = lane_count(site->result);
    if (!constant_integer(ir_operand(site->op, 1), &stride) || stride < size || stride % size ||
        stride / size > MAX_SHUFFLED_STEP) {
        fail(site->selection->compilation, site->b.location,
             "the stride must be a constant of 1 to %d elements", MAX_SHUFFLED_STEP);
        stride = size;
    }
    struct access access = {.size = size, .step = (int)(stride / size)};
    struct span span = {.start = ir_operand(site->op, 0),
                        .bytes = span_bytes(&access, most_lanes(site, lanes)),
                        .lowest = ir_operand(site->op, 2),
                        .highest = ir_operand(site->op, 3),
                        .alignment = 1};
    struct registers x = take_every(site, load_span(site, &span), size, access.step);
    struct registers out = new_registers(site, register_count(lanes, size));
    for (int i = 0; i < out.count; i++)
        out.at[i] = register_at(x, i);
    return from_memory_order(site, out, size);
}

/* Without its `other`: dead lanes get some value. */
struct registers select_load_masked(const struct select_site *site)
{
    int size = type_bytes(element_type(site->result));
    MlirValue address = address_of(site, ir_operand(site->op, 0));
    struct registers lines =
        align_to_lines(site, mask_bytes(site, ir_operand(site->op, 1), size), address, true);
    for (int i = 0; i < lines.count; i++)
        lines.at[i] =
            load_line(site, line_if_live(site, address, i, bytes_to_mask(site, lines.at[i])));
    struct registers out = new_registers(site, lines.count - 1);
    for (int i = 0; i < out.count; i++)
        out.at[i] = VECTOR(site, "valignb", lines.at[i + 1], lines.at[i], address);
    return from_memory_order(site, out, size);
}

/* hvx.gather_words(addresses) {size}: each lane is the `size` bytes at its address. */
struct registers select_gather(const struct select_site *site)
{
    struct compilation *compilation = site->selection->compilation;
    struct registers addresses = registers_of(site, ir_operand(site->op, 0), site->layout);
    struct registers out = new_registers(site, addresses.count);
    int each = MIN(out.count, CHUNK_REGISTERS);
    MlirValue buffer = stack_buffer(&site->b, each * VECTOR_BYTES);
    const char *name =
        compilation_format(compilation, "trihex_gather_%d", (int)ir_int(site->op, "size", 4));
    for (int first = 0; first < out.count; first += each) {
        for (int i = 0; i < each; i++)
            store_to(&site->b, addresses.at[first + i],
                     pointer_plus(site, buffer, i * VECTOR_BYTES), VECTOR_BYTES);
        call_function(compilation, &site->b, name, (MlirType){NULL},
                      VALUES(buffer, scalar_word(site, each * WORD_LANES)));
        for (int i = 0; i < each; i++)
            out.at[first + i] = load_line(site, pointer_plus(site, buffer, i * VECTOR_BYTES));
    }
    return out;
}

/* hvx.lookup_bytes(table, indices) {from, window}: each byte of the result is the table's at
 * `from` plus the same byte of `indices`, which is below `window`, itself at most 256. */
struct registers select_lookup(const struct select_site *site)
{
    enum { SEGMENTS = VECTOR_BYTES / LOOKUP_SEGMENT };
    int from = (int)ir_int(site->op, "from", 0);
    int window = (int)ir_int(site->op, "window", 0);
    struct registers bytes = natural_registers(site, ir_operand(site->op, 0));
    struct registers table = new_registers(site, (int)divide_up(from + window, VECTOR_BYTES));
    for (int i = from / VECTOR_BYTES; i < table.count; i++)
        table.at[i] = VECTOR(site, "vshuffb", register_at(bytes, i));
    struct registers indices = registers_of(site, ir_operand(site->op, 1), site->layout);
    struct registers out = new_registers(site, indices.count);
    for (int segment = 0; segment * LOOKUP_SEGMENT < window; segment++) {
        MlirValue part = table.at[(from / VECTOR_BYTES) + (segment / SEGMENTS)];
        for (int i = 0; i < out.count; i++)
            out.at[i] = segment == 0
                            ? VECTOR(site, "vlutvvb", indices.at[i], part, scalar_word(site, 0))
                            : VECTOR(site, "vlutvvb.oracc", out.at[i], indices.at[i], part,
                                     scalar_word(site, segment));
    }
    return out;
}
