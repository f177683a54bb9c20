/* Ops that work on each register alone, in whatever order its lanes are. */
#include "lowering/hvx/select/registers.h"

#include <string.h>

#define MAX_OPERANDS 3

static struct registers operand(const struct select_site *site, int index)
{
    return registers_of(site, ir_operand(site->op, index), site->layout);
}

static bool is_mask(MlirValue value)
{
    return element_type(value) == TYPE_I1;
}

/* An instruction, or a function of the runtime, on registers and then perhaps a scalar. */
struct step {
    const char *name;
    bool is_call;
    int count;
    struct registers operands[MAX_OPERANDS];
    MlirValue scalar;
};

static bool repeats(const struct step *step, int index)
{
    for (int i = 0; i < step->count; i++)
        if (index == 0 || step->operands[i].at[index].ptr != step->operands[i].at[index - 1].ptr)
            return false;
    return true;
}

static struct registers map(const struct select_site *site, struct step step)
{
    MlirType type = is_mask(site->result) ? site->selection->predicate : site->selection->vector;
    struct registers out = new_registers(site, step.operands[0].count);
    for (int index = 0; index < out.count; index++) {
        MlirValue at[MAX_OPERANDS + 1];
        for (int i = 0; i < step.count; i++)
            at[i] = step.operands[i].at[index];
        at[step.count] = step.scalar;
        struct values operands = {step.count + (step.scalar.ptr != NULL), at};
        if (repeats(&step, index))
            out.at[index] = out.at[index - 1];
        else if (step.is_call)
            out.at[index] =
                call_function(site->selection->compilation, &site->b, step.name, type, operands);
        else
            out.at[index] = instruction(site, type, step.name, operands);
    }
    return out;
}

#define MAP(site, instruction_name, ...)                                                           \
    map(site, (struct step){.name = (instruction_name),                                            \
                            .count = sizeof((struct registers[]){__VA_ARGS__}) /                   \
                                     sizeof(struct registers),                                     \
                            .operands = {__VA_ARGS__}})

static struct registers map_scalar(const struct select_site *site, const char *name,
                                   struct registers x, MlirValue scalar)
{
    return map(site, (struct step){.name = name, .count = 1, .operands = {x}, .scalar = scalar});
}

static struct step step_of(const struct select_site *site, const char *name, bool is_call)
{
    struct step step = {name, is_call, operand_count(site->op), {{0}}, {NULL}};
    for (int i = 0; i < step.count; i++)
        step.operands[i] = registers_of(site, ir_operand(site->op, i), as_ieee(site->layout));
    return step;
}

static struct registers map_operands(const struct select_site *site, const char *name)
{
    return map(site, step_of(site, name, false));
}

struct registers select_instruction(const struct select_site *site)
{
    return map_operands(site, attribute_text(site->op, "name"));
}

/* `count` words of x followed by y. These shuffles cancel against the callee's. */
static MlirValue words_from(const struct select_site *site, MlirValue x, MlirValue y, int first,
                            int count)
{
    int32_t words[2 * WORD_LANES];
    for (int i = 0; i < count; i++)
        words[i] = first + i;
    MlirAttribute mask = mlirDenseI32ArrayGet(site->b.context, count, words);
    return ir_result(IR_OP(&site->b, "llvm.shufflevector", .operands = VALUES(x, y),
                           .results = TYPES(ir_vector_type(&site->b, TYPE_I32, count)),
                           .attributes = ATTRIBUTES({"mask", mask})),
                     0);
}

static struct registers map_pairs(const struct select_site *site, struct step step)
{
    struct compilation *compilation = site->selection->compilation;
    const char *name = compilation_format(compilation, "%s_x2", step.name);
    struct registers out = new_registers(site, step.operands[0].count);
    for (int index = 0; index < out.count; index += 2) {
        MlirValue at[MAX_OPERANDS];
        for (int i = 0; i < step.count; i++)
            at[i] = words_from(site, step.operands[i].at[index], step.operands[i].at[index + 1], 0,
                               2 * WORD_LANES);
        MlirValue pair = call_function(compilation, &site->b, name, site->selection->pair,
                                       (struct values){step.count, at});
        for (int half = 0; half < 2; half++)
            out.at[index + half] = words_from(site, pair, pair, half * WORD_LANES, WORD_LANES);
    }
    return out;
}

struct registers select_call(const struct select_site *site)
{
    struct step step = step_of(site, attribute_text(site->op, "name"), true);
    bool has_pairs = step.operands[0].count > 1 && !repeats(&step, 1);
    return has_pairs && ir_has(site->op, "has_pair_form") ? map_pairs(site, step) : map(site, step);
}

static struct registers fill(const struct select_site *site, MlirValue low, MlirValue high)
{
    int count = register_count(lane_count(site->result), site->layout.width);
    struct registers out = new_registers(site, high.ptr ? 2 * count : count);
    for (int i = 0; i < out.count; i++)
        out.at[i] = i < count ? low : high;
    return out;
}

static struct registers fill_with_bits(const struct select_site *site, uint64_t bits)
{
    if (is_mask(site->result))
        return fill(site, first_bytes(site, bits ? VECTOR_BYTES : 0), KEEP);
    bool has_high = type_bits(element_type(site->result)) == 64;
    return fill(site, splat_of(site, scalar_word(site, (uint32_t)bits), site->layout.width),
                has_high ? splat_word(site, bits >> 32) : KEEP);
}

static uint64_t element_bits(MlirAttribute elements, enum type type, int index)
{
    if (type == TYPE_I1)
        return mlirDenseElementsAttrGetBoolValue(elements, index) ? UINT64_MAX : 0;
    uint64_t bits = 0;
    const char *data = mlirDenseElementsAttrGetRawData(elements);
    memcpy(&bits, data + ((ptrdiff_t)index * type_bytes(type)), type_bytes(type));
    return GUINT64_FROM_LE(bits);
}

struct registers select_constant(const struct select_site *site)
{
    uint64_t bits;
    if (ir_constant_bits(site->result, &bits))
        return fill_with_bits(site, bits);
    enum type type = element_type(site->result);
    int lanes = lane_count(site->result);
    int width = site->layout.width;
    int count = register_count(lanes, width);
    struct registers out = new_registers(site, planes_of(site->result) * count);
    for (int index = 0; index < out.count; index++) {
        uint8_t bytes[VECTOR_BYTES];
        for (int i = 0; i < VECTOR_BYTES; i++) {
            int element = element_at(site->layout, index % count, i / width) % lanes;
            bits = element_bits(ir_attribute(site->op, "value"), type, element);
            bytes[i] = (uint8_t)(bits >> ((index / count * 32) + (i % width * 8)));
        }
        out.at[index] = constant_register(site, bytes);
        if (type == TYPE_I1)
            out.at[index] = bytes_to_mask(site, out.at[index]);
    }
    return out;
}

struct registers select_broadcast(const struct select_site *site)
{
    const struct builder *b = &site->b;
    uint64_t bits;
    if (constant_bits(site->result, &bits))
        return fill_with_bits(site, bits);
    MlirValue scalar = as_bits(b, ir_operand(site->op, 0));
    MlirValue low = splat_of(site, ir_resize(b, scalar, TYPE_I32, true), site->layout.width);
    if (element_type(scalar) != TYPE_I64)
        return fill(site, is_mask(scalar) ? bytes_to_mask(site, low) : low, KEEP);
    MlirValue high = ir_resize(b, ir_binary_with(b, "arith.shrui", scalar, 32), TYPE_I32, false);
    return fill(site, low, splat_of(site, high, 4));
}

struct registers select_bitcast(const struct select_site *site)
{
    return operand(site, 0);
}

struct registers select_words(const struct select_site *site)
{
    struct registers both = operand(site, 0);
    int count = both.count / 2;
    return (struct registers){count, both.at + (mlirOpResultGetResultNumber(site->result) * count)};
}

struct registers select_join(const struct select_site *site)
{
    struct registers low = operand(site, 0);
    struct registers high = operand(site, 1);
    struct registers out = new_registers(site, 2 * low.count);
    for (int i = 0; i < low.count; i++) {
        out.at[i] = low.at[i];
        out.at[low.count + i] = high.at[i];
    }
    return out;
}

static const struct {
    const char *op, *byte, *half, *word;
} plain_ops[] = {
    {"arith.addi", "vaddb", "vaddh", "vaddw"},  {"arith.subi", "vsubb", "vsubh", "vsubw"},
    {"arith.andi", "vand", "vand", "vand"},     {"arith.ori", "vor", "vor", "vor"},
    {"arith.xori", "vxor", "vxor", "vxor"},     {"arith.maxsi", "vmaxb", "vmaxh", "vmaxw"},
    {"arith.minsi", "vminb", "vminh", "vminw"}, {"arith.maxui", "vmaxub", "vmaxuh", NULL},
    {"arith.minui", "vminub", "vminuh", NULL},  {"arith.shli", NULL, "vaslhv", "vaslwv"},
    {"arith.shrsi", NULL, "vasrhv", "vasrwv"},  {"arith.shrui", NULL, "vlsrhv", "vlsrwv"},
    {"math.absi", "vabsb", "vabsh", "vabsw"},   {"math.ctlz", NULL, "vcl0h", "vcl0w"},
    {"math.ctpop", NULL, "vpopcounth", NULL},
};

struct registers select_plain(const struct select_site *site)
{
    for (size_t i = 0; i < G_N_ELEMENTS(plain_ops); i++)
        if (ir_is(site->op, plain_ops[i].op))
            return map_operands(site, BY_WIDTH(site->layout.width, plain_ops[i].byte,
                                               plain_ops[i].half, plain_ops[i].word));
    fail(site->selection->compilation, site->b.location, "'%s' cannot take vectors",
         op_name(site->op));
    return site->result.ptr ? fill_with_bits(site, 0) : (struct registers){0};
}

struct registers select_add(const struct select_site *site)
{
    for (int i = 1; i >= 0; i--) {
        MlirOperation product = defined_by(ir_operand(site->op, i), HVX_WIDENING_MULTIPLY);
        MlirValue addend = ir_operand(site->op, 1 - i);
        /* Accumulating overwrites the addend, and a copy of it would cost as much as the add. */
        if (product.ptr && has_one_use(ir_result(product, 0)) && has_one_use(addend) &&
            layout_plan_of(site->selection, addend)->base_width &&
            mlirBlockEqual(mlirOperationGetBlock(product), site->b.block))
            return multiply_accumulate(site, product, addend);
    }
    return select_plain(site);
}

struct registers select_multiply(const struct select_site *site)
{
    struct registers x = operand(site, 0);
    int64_t factor;
    if (constant_integer(ir_operand(site->op, 1), &factor)) {
        if (factor == (int8_t)factor)
            return map_scalar(site, site->layout.width == 2 ? "vmpyihb" : "vmpyiwb", x,
                              scalar_word(site, (factor & 0xff) * 0x01010101));
        if (factor == (int16_t)factor && site->layout.width == 4)
            return map_scalar(site, "vmpyiwh", x,
                              scalar_word(site, (factor & 0xffff) * 0x00010001));
    }
    struct registers y = operand(site, 1);
    if (site->layout.width == 2)
        return MAP(site, "vmpyih", x, y);
    return MAP(site, "vmpyiewuh.acc", MAP(site, "vmpyieoh", x, y), x, y);
}

struct registers select_shift(const struct select_site *site)
{
    uint64_t bits;
    MlirValue amount = uniform_scalar(ir_operand(site->op, 1));
    if (constant_bits(ir_operand(site->op, 1), &bits))
        amount = scalar_word(site, (int64_t)bits);
    if (!amount.ptr)
        return select_plain(site);
    bool is_half = site->layout.width == 2;
    const char *name = is_half ? "vlsrh" : "vlsrw";
    if (ir_is(site->op, "arith.shli"))
        name = is_half ? "vaslh" : "vaslw";
    else if (ir_is(site->op, "arith.shrsi"))
        name = is_half ? "vasrh" : "vasrw";
    return map_scalar(site, name, operand(site, 0), ir_resize(&site->b, amount, TYPE_I32, false));
}

/* The instruction for a comparison, or NULL if `op` is none. */
static const char *comparison_name(MlirOperation op)
{
    if (ir_is(op, HVX_INSTRUCTION) && is_mask(ir_result(op, 0)))
        return attribute_text(op, "name");
    if (!ir_is(op, "arith.cmpi"))
        return NULL;
    int width = lane_width(element_type(ir_operand(op, 0)));
    switch (ir_int(op, "predicate", I_EQ)) {
    case I_SGT:
        return BY_WIDTH(width, "vgtb", "vgth", "vgtw");
    case I_UGT:
        return BY_WIDTH(width, "vgtub", "vgtuh", "vgtuw");
    case I_EQ:
        return BY_WIDTH(width, "veqb", "veqh", "veqw");
    default:
        return NULL;
    }
}

struct registers select_compare(const struct select_site *site)
{
    const char *name = comparison_name(site->op);
    return name ? map_operands(site, name) : select_plain(site);
}

/* Strips inversions from a mask, and returns whether there was an odd number. */
static bool strip_inversions(MlirValue *mask)
{
    MlirOperation op = defined_by(*mask, "arith.xori");
    uint64_t bits;
    if (!op.ptr || !constant_bits(ir_operand(op, 1), &bits) || !bits)
        return false;
    *mask = ir_operand(op, 0);
    return !strip_inversions(mask);
}

/* A comparison can combine its result with a mask. */
static bool can_accumulate(const struct select_site *site, MlirValue mask)
{
    MlirOperation op = ir_definition(mask);
    return comparison_name(op) && has_one_use(mask) &&
           layout_plan_of(site->selection, mask)->width == site->layout.width &&
           mlirBlockEqual(mlirOperationGetBlock(op), site->b.block);
}

static struct registers select_mask_logic(const struct select_site *site)
{
    struct compilation *compilation = site->selection->compilation;
    const char *verb = ir_is(site->op, "arith.andi")  ? "and"
                       : ir_is(site->op, "arith.ori") ? "or"
                                                      : "xor";
    MlirValue inverted = site->result;
    if (strip_inversions(&inverted))
        return MAP(site, "pred.not", registers_of(site, inverted, site->layout));
    for (int i = 1; i >= 0; i--) {
        MlirValue mask = ir_operand(site->op, i);
        MlirOperation test = ir_definition(mask);
        if (can_accumulate(site, mask))
            return MAP(site, compilation_format(compilation, "%s.%s", comparison_name(test), verb),
                       operand(site, 1 - i), registers_of(site, ir_operand(test, 0), site->layout),
                       registers_of(site, ir_operand(test, 1), site->layout));
        if (!ir_is(site->op, "arith.xori") && strip_inversions(&mask))
            return MAP(site, compilation_format(compilation, "pred.%s.n", verb),
                       operand(site, 1 - i), registers_of(site, mask, site->layout));
    }
    return map_operands(site, compilation_format(compilation, "pred.%s", verb));
}

struct registers select_logic(const struct select_site *site)
{
    return is_mask(site->result) ? select_mask_logic(site) : select_plain(site);
}

static struct registers select_whole_vectors(const struct select_site *site)
{
    struct registers yes = operand(site, 1);
    struct registers no = operand(site, 2);
    struct registers out = new_registers(site, yes.count);
    for (int i = 0; i < out.count; i++)
        out.at[i] = ir_select(&site->b, ir_operand(site->op, 0), yes.at[i], no.at[i]);
    return out;
}

struct registers select_select(const struct select_site *site)
{
    MlirValue condition = ir_operand(site->op, 0);
    if (!lane_count(condition))
        return select_whole_vectors(site);
    int yes = strip_inversions(&condition) ? 2 : 1;
    int no = 3 - yes;
    struct registers mask = registers_of(site, condition, as_ieee(site->layout));
    if (type_bits(element_type(site->result)) == 64) {
        struct registers twice = new_registers(site, 2 * mask.count);
        for (int i = 0; i < twice.count; i++)
            twice.at[i] = mask.at[i % mask.count];
        mask = twice;
    }
    uint64_t bits;
    if (constant_bits(ir_operand(site->op, no), &bits) && bits == 0)
        return MAP(site, "vandvqv", mask, operand(site, yes));
    if (constant_bits(ir_operand(site->op, yes), &bits) && bits == 0)
        return MAP(site, "vandvnqv", mask, operand(site, no));
    return MAP(site, "vmux", mask, operand(site, yes), operand(site, no));
}
