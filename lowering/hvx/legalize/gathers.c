/* Gathers, scatters and table lookups in terms of words and bytes, and shuffles of masks. */
#include "lowering/hvx/legalize/legalize.h"

#define LOOKUP_BYTES 256 /* that a byte can index */

static MlirValue from_words(const struct builder *b, MlirValue words, enum type type)
{
    return ir_cast(b, "arith.bitcast", ir_resize(b, words, type_integer(type_bits(type)), false),
                   type);
}

static MlirValue live_addresses(const struct builder *b, MlirValue addresses, MlirValue mask)
{
    uint64_t is_live;
    if (constant_bits(mask, &is_live) && is_live)
        return addresses;
    MlirValue sink =
        ir_value(b, "llvm.ptrtoint", ir_scalar_type(b, TYPE_I32), VALUES(stack_sink(b)));
    return ir_select(b, mask, addresses, ir_broadcast(b, sink, lane_count(mask)));
}

static MlirValue or_other(const struct builder *b, MlirValue mask, MlirValue loaded,
                          MlirValue other)
{
    uint64_t is_live;
    return constant_bits(mask, &is_live) && is_live ? loaded : ir_select(b, mask, loaded, other);
}

static struct attribute size_attribute(const struct builder *b, enum type type)
{
    return (struct attribute){"size", ir_int_attribute(b, TYPE_I32, MIN(type_bytes(type), 4))};
}

static MlirValue gather_words(const struct builder *b, MlirValue addresses, enum type type)
{
    return ir_result(IR_OP(b, HVX_GATHER_WORDS, .operands = VALUES(addresses),
                           .results = TYPES(mlirValueGetType(addresses)),
                           .attributes = ATTRIBUTES(size_attribute(b, type))),
                     0);
}

static MlirValue expand_gather(const struct builder *b, MlirOperation op)
{
    enum type type = element_type(ir_result(op, 0));
    MlirValue addresses = live_addresses(b, ir_operand(op, 0), ir_operand(op, 1));
    struct words words = {gather_words(b, addresses, type), {NULL}};
    if (type_bits(type) == 64)
        words.high = gather_words(b, ir_binary_with(b, "arith.addi", addresses, 4), type);
    MlirValue loaded = words.high.ptr ? join_words(b, words, type) : from_words(b, words.low, type);
    return or_other(b, ir_operand(op, 1), loaded, ir_operand(op, 2));
}

static MlirValue expand_scatter(const struct builder *b, MlirOperation op)
{
    MlirValue value = ir_operand(op, 0);
    enum type type = element_type(value);
    MlirValue addresses = live_addresses(b, ir_operand(op, 1), ir_operand(op, 2));
    struct words words =
        type_bits(type) == 64
            ? words_of(b, value)
            : (struct words){ir_resize(b, as_bits(b, value), TYPE_I32, false), {NULL}};
    IR_OP(b, HVX_SCATTER_WORDS, .operands = VALUES(words.low, addresses),
          .attributes = ATTRIBUTES(size_attribute(b, type)));
    if (words.high.ptr)
        IR_OP(b, HVX_SCATTER_WORDS,
              .operands = VALUES(words.high, ir_binary_with(b, "arith.addi", addresses, 4)),
              .attributes = ATTRIBUTES(size_attribute(b, type)));
    mlirOperationDestroy(op);
    return REWRITTEN;
}

/* In each byte of a lane of `type`, the low eight bits of that byte's offset. */
static MlirValue byte_indices(const struct builder *b, MlirValue offsets, enum type type)
{
    MlirValue x = ir_resize(b, offsets, type, false);
    MlirType shape = mlirValueGetType(x);
    if (type == TYPE_I8)
        return x;
    x = each_instruction(b, "vshuffeb", shape, VALUES(x, x));
    if (type == TYPE_I32)
        x = each_instruction(b, "vshufeh", shape, VALUES(x, x));
    return each_instruction(b, "vaddb", shape, VALUES(x, constant_like(b, x, 0x03020100)));
}

static MlirValue look_up(const struct builder *b, MlirOperation op, MlirValue offsets,
                         enum type type)
{
    int window = (int)ir_int(op, "window", 2LL * LOOKUP_BYTES);
    MlirValue indices = byte_indices(b, offsets, type);
    MlirValue result = {NULL};
    for (int from = 0; from < window; from += LOOKUP_BYTES) {
        MlirAttribute part = ir_int_attribute(b, TYPE_I32, MIN(window - from, LOOKUP_BYTES));
        MlirOperation found =
            IR_OP(b, HVX_LOOKUP_BYTES, .operands = VALUES(ir_operand(op, 0), indices),
                  .results = TYPES(mlirValueGetType(indices)),
                  .attributes =
                      ATTRIBUTES({"from", ir_int_attribute(b, TYPE_I32, from)}, {"window", part}));
        result = from == 0 ? ir_result(found, 0)
                           : ir_select(b, ir_compare_with(b, I_SLT, offsets, from), result,
                                       ir_result(found, 0));
    }
    return result;
}

static MlirValue expand_lookup(const struct builder *b, MlirOperation op)
{
    enum type type = element_type(ir_result(op, 0));
    MlirValue offsets = ir_operand(op, 1);
    if (type_bits(type) < 64)
        return ir_cast(b, "arith.bitcast", look_up(b, op, offsets, type_integer(type_bits(type))),
                       type);
    struct words words = {look_up(b, op, offsets, TYPE_I32),
                          look_up(b, op, ir_binary_with(b, "arith.addi", offsets, 4), TYPE_I32)};
    return join_words(b, words, type);
}

static MlirValue shuffle_as_integers(const struct builder *b, MlirOperation op)
{
    MlirType type = retyped(ir_result(op, 0), TYPE_I32);
    MlirValue operands[2];
    MlirValue results[2];
    for (int i = 0; i < operand_count(op); i++)
        operands[i] = ir_resize(b, ir_operand(op, i), TYPE_I32, true);
    MlirOperation shuffle = IR_OP(b, op_name(op), .operands = {operand_count(op), operands},
                                  .results = {result_count(op), (MlirType[]){type, type}},
                                  .attributes = ATTRIBUTES({"by", ir_attribute(op, "by")},
                                                           {"lane", ir_attribute(op, "lane")}));
    for (int i = 0; i < result_count(op); i++)
        results[i] = ir_compare_with(b, I_UGT, ir_result(shuffle, i), 0);
    ir_replace(op, (struct values){result_count(op), results});
    return REWRITTEN;
}

MlirValue expand_memory(struct compilation *compilation, const struct builder *b, MlirOperation op)
{
    if (ir_is(op, HVX_GATHER))
        return expand_gather(b, op);
    if (ir_is(op, HVX_SCATTER))
        return expand_scatter(b, op);
    if (ir_is(op, HVX_LOOKUP))
        return expand_lookup(b, op);
    if (ir_is(op, HVX_LOAD_MASKED) && operand_count(op) == 3) {
        MlirValue loaded = ir_value(b, HVX_LOAD_MASKED, result_type(op, 0),
                                    VALUES(ir_operand(op, 0), ir_operand(op, 1)));
        return or_other(b, ir_operand(op, 1), loaded, ir_operand(op, 2));
    }
    if (has_trait(op, TRAIT_SHUFFLE) && element_type(ir_result(op, 0)) == TYPE_I1)
        return shuffle_as_integers(b, op);
    return KEEP;
}
