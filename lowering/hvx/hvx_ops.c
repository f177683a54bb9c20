/* Expands ops.def into names and traits, and makes the ops that several passes need. */
#include "lowering/hvx/hvx_ops.h"

#define OP(symbol, name, traits, selector) const char symbol[] = name;
#include "lowering/hvx/ops.def"
#undef OP

bool has_trait(MlirOperation op, enum hvx_trait trait)
{
    static const struct {
        const char *name;
        unsigned traits;
    } ops[] = {
#define OP(symbol, name, traits, selector) {symbol, traits},
#include "lowering/hvx/ops.def"
#undef OP
    };
    for (size_t i = 0; i < G_N_ELEMENTS(ops); i++)
        if ((ops[i].traits & trait) == trait && ir_is(op, ops[i].name))
            return true;
    return false;
}

bool is_elementwise(MlirOperation op)
{
    return g_str_has_prefix(op_name(op), "arith.") || g_str_has_prefix(op_name(op), "math.") ||
           has_trait(op, TRAIT_ELEMENTWISE);
}

static MlirValue each_register(const struct builder *b, const char *op, const char *name,
                               MlirType result, struct values operands)
{
    return ir_result(IR_OP(b, op, .operands = operands, .results = TYPES(result),
                           .attributes = ATTRIBUTES({"name", ir_text_attribute(b, name)})),
                     0);
}

MlirValue each_instruction(const struct builder *b, const char *name, MlirType result,
                           struct values operands)
{
    return each_register(b, HVX_INSTRUCTION, name, result, operands);
}

MlirValue each_call(const struct builder *b, const char *name, MlirType result,
                    struct values operands)
{
    return each_register(b, HVX_CALL, name, result, operands);
}

MlirValue no_fixup(const struct builder *b, const char *name, MlirValue x, MlirValue y)
{
    MlirValue result = ir_binary(b, name, x, y);
    set_flag(ir_definition(result), "no_fixup");
    return result;
}
