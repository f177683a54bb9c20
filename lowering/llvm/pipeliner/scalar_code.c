/* Selects a loop's scalar instructions. Narrow integers and conditions are held zero-extended in
 * general registers, since the pipeliner does not allocate scalar predicates. */
#include "lowering/llvm/pipeliner/read_loop.h"

#include <string.h>

static const struct asm_operand none = {0};

static struct asm_operand emit(struct loop_reader *reader, const char *syntax, enum slots slots,
                               struct asm_operand x, struct asm_operand y)
{
    struct opcode opcode = {"scalar", syntax, UNITS_NONE, slots, -1, -1};
    struct ddg_node *node = ADD_NODE(reader->body, opcode, x, y);
    return single(node->result.low = new_result_vreg(reader->body, node, FILE_SCALAR));
}

struct vreg *emit_scalar_add(struct loop_reader *reader, struct vreg *x, LLVMValueRef amount)
{
    int64_t number;
    if (is_llvm_int(amount, &number) && number == (int16_t)number)
        return emit(reader, "%d=add(%0,#%1)", SLOTS_ANY, single(x),
                    (struct asm_operand){.immediate = (int)number})
            .low;
    return emit(reader, "%d=add(%0,%1)", SLOTS_ANY, single(x),
                single(invariant_vreg(reader, amount)))
        .low;
}

struct asm_operand emit_all_ones_if(struct loop_reader *reader, struct asm_operand condition)
{
    return emit(reader, "%d=sub(#0,%0)", SLOTS_ANY, condition, none);
}

/* 0 for a type that does not fit one register. */
static unsigned bits_of(LLVMValueRef value)
{
    LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(value));
    if (kind == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(LLVMTypeOf(value)) <= 32)
        return LLVMGetIntTypeWidth(LLVMTypeOf(value));
    return kind == LLVMPointerTypeKind || kind == LLVMFloatTypeKind ? 32 : 0;
}

LLVMValueRef widen_invariant(const struct source_loop *source, LLVMValueRef invariant)
{
    bool is_narrow = bits_of(invariant) > 0 && bits_of(invariant) < 32;
    return is_narrow ? LLVMBuildZExt(source->builder, invariant, source->word, "") : invariant;
}

/* `to` and `from` are the widths of the result and the first operand; 0 matches any up to 32. */
static const struct scalar_pattern {
    LLVMOpcode opcode;
    const char *intrinsic;
    unsigned to, from;
    enum slots slots;
    const char *syntax; /* NULL if the bits stay as they are */
} operations[] = {
    {LLVMAdd, NULL, 32, 32, SLOTS_ANY, "%d=add(%0,%1)"},
    {LLVMSub, NULL, 32, 32, SLOTS_ANY, "%d=sub(%0,%1)"},
    {LLVMAnd, NULL, 0, 0, SLOTS_ANY, "%d=and(%0,%1)"},
    {LLVMOr, NULL, 0, 0, SLOTS_ANY, "%d=or(%0,%1)"},
    {LLVMXor, NULL, 0, 0, SLOTS_ANY, "%d=xor(%0,%1)"},
    {LLVMMul, NULL, 32, 32, SLOTS_MULTIPLY, "%d=mpyi(%0,%1)"},
    {LLVMShl, NULL, 32, 32, SLOTS_MULTIPLY, "%d=asl(%0,%1)"},
    {LLVMAShr, NULL, 32, 32, SLOTS_MULTIPLY, "%d=asr(%0,%1)"},
    {LLVMLShr, NULL, 0, 0, SLOTS_MULTIPLY, "%d=lsr(%0,%1)"},
    {LLVMCall, "llvm.smin.i32", 32, 32, SLOTS_MULTIPLY, "%d=min(%0,%1)"},
    {LLVMCall, "llvm.smax.i32", 32, 32, SLOTS_MULTIPLY, "%d=max(%0,%1)"},
    {LLVMCall, "llvm.umin.i32", 32, 32, SLOTS_MULTIPLY, "%d=minu(%0,%1)"},
    {LLVMCall, "llvm.umax.i32", 32, 32, SLOTS_MULTIPLY, "%d=maxu(%0,%1)"},
    {LLVMCall, "llvm.abs.i32", 32, 32, SLOTS_MULTIPLY, "%d=abs(%0)"},
    {LLVMFAdd, NULL, 32, 32, SLOTS_MULTIPLY, "%d=sfadd(%0,%1)"},
    {LLVMFSub, NULL, 32, 32, SLOTS_MULTIPLY, "%d=sfsub(%0,%1)"},
    {LLVMFMul, NULL, 32, 32, SLOTS_MULTIPLY, "%d=sfmpy(%0,%1)"},
    {LLVMSIToFP, NULL, 32, 32, SLOTS_MULTIPLY, "%d=convert_w2sf(%0)"},
    {LLVMTrunc, NULL, 1, 0, SLOTS_ANY, "%d=and(%0,#1)"},
    {LLVMTrunc, NULL, 8, 0, SLOTS_ANY, "%d=zxtb(%0)"},
    {LLVMTrunc, NULL, 16, 0, SLOTS_ANY, "%d=zxth(%0)"},
    {LLVMSExt, NULL, 32, 1, SLOTS_ANY, "%d=sub(#0,%0)"},
    {LLVMSExt, NULL, 32, 8, SLOTS_ANY, "%d=sxtb(%0)"},
    {LLVMSExt, NULL, 32, 16, SLOTS_ANY, "%d=sxth(%0)"},
    {.opcode = LLVMZExt},
    {.opcode = LLVMIntToPtr, .from = 32},
    {.opcode = LLVMPtrToInt, .to = 32},
    {.opcode = LLVMBitCast},
    {.opcode = LLVMFreeze},
};

static bool describes(const struct scalar_pattern *operation, LLVMValueRef value)
{
    if (!has_opcode(value, operation->opcode) || !bits_of(value))
        return false;
    if (operation->intrinsic &&
        !g_str_equal(LLVMGetValueName2(LLVMGetCalledValue(value), &(size_t){0}),
                     operation->intrinsic))
        return false;
    unsigned from = bits_of(LLVMGetOperand(value, 0));
    return from && (!operation->from || operation->from == from) &&
           (!operation->to || operation->to == bits_of(value));
}

static struct asm_operand input(struct loop_reader *reader, LLVMValueRef value, unsigned index)
{
    return asm_operand_of(reader, LLVMGetOperand(value, index));
}

static struct asm_operand read_operation(struct loop_reader *reader, LLVMValueRef value,
                                         const char *syntax, enum slots slots)
{
    struct asm_operand x = input(reader, value, 0);
    if (!syntax)
        return x;
    return emit(reader, syntax, slots, x, strstr(syntax, "%1") ? input(reader, value, 1) : none);
}

/* Only equality can be written to a register, so x < y becomes min(x, y) != y. */
static struct asm_operand read_comparison(struct loop_reader *reader, LLVMValueRef value)
{
    static const struct {
        const char *extreme;
        bool is_equal;
    } forms[] = {
        [LLVMIntEQ] = {NULL, true},
        [LLVMIntNE] = {NULL, false},
        [LLVMIntUGT] = {"%d=maxu(%0,%1)", false},
        [LLVMIntUGE] = {"%d=minu(%0,%1)", true},
        [LLVMIntULT] = {"%d=minu(%0,%1)", false},
        [LLVMIntULE] = {"%d=maxu(%0,%1)", true},
        [LLVMIntSGT] = {"%d=max(%0,%1)", false},
        [LLVMIntSGE] = {"%d=min(%0,%1)", true},
        [LLVMIntSLT] = {"%d=min(%0,%1)", false},
        [LLVMIntSLE] = {"%d=max(%0,%1)", true},
    };
    LLVMIntPredicate test = LLVMGetICmpPredicate(value);
    struct asm_operand x = input(reader, value, 0);
    struct asm_operand y = input(reader, value, 1);
    if (forms[test].extreme)
        x = emit(reader, forms[test].extreme, SLOTS_MULTIPLY, x, y);
    return emit(reader, forms[test].is_equal ? "%d=cmp.eq(%0,%1)" : "%d=!cmp.eq(%0,%1)", SLOTS_ANY,
                x, y);
}

static struct asm_operand read_choice(struct loop_reader *reader, LLVMValueRef value)
{
    struct asm_operand bits = emit_all_ones_if(reader, input(reader, value, 0));
    struct asm_operand no = input(reader, value, 2);
    struct asm_operand change =
        emit(reader, "%d=xor(%0,%1)", SLOTS_ANY, input(reader, value, 1), no);
    change = emit(reader, "%d=and(%0,%1)", SLOTS_ANY, change, bits);
    return emit(reader, "%d=xor(%0,%1)", SLOTS_ANY, change, no);
}

struct asm_operand read_llvm_scalar(struct loop_reader *reader, LLVMValueRef value)
{
    struct add_recurrence induction = recurrence_of(reader->source, value);
    if (induction.start) {
        struct vreg *counter = new_vreg(reader->body, FILE_SCALAR, induction.start);
        carry_value(counter, emit_scalar_add(reader, counter, induction.step));
        return single(counter);
    }
    if (has_opcode(value, LLVMGetElementPtr) && gep_index_bytes(value) == 1)
        return read_operation(reader, value, "%d=add(%0,%1)", SLOTS_ANY);
    if (has_opcode(value, LLVMICmp) && bits_of(LLVMGetOperand(value, 0)) == 32)
        return read_comparison(reader, value);
    if (has_opcode(value, LLVMSelect) && bits_of(value))
        return read_choice(reader, value);
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++)
        if (describes(&operations[i], value))
            return read_operation(reader, value, operations[i].syntax, operations[i].slots);
    return bail_out_on(reader, value,
                       has_opcode(value, LLVMCall)
                           ? "it calls a function"
                           : "it has scalar work that the scheduler does not know");
}
