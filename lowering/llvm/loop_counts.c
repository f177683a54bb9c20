/* Hides a loop's counter behind an xor with an opaque zero; the header says why. */
#include "lowering/llvm/loop_counts.h"

#include "lowering/llvm/codegen.h"

#include <llvm-c/Core.h>
#include <string.h>

struct loop_counter {
    LLVMValueRef start;
    int64_t step;
};

static bool is_nonnegative(LLVMValueRef value)
{
    return LLVMIsAConstantInt(value) && LLVMConstIntGetSExtValue(value) >= 0;
}

/* The constant that `next` adds to `phi`, or 0. */
static int64_t step_between(LLVMValueRef phi, LLVMValueRef next)
{
    LLVMOpcode opcode = LLVMGetInstructionOpcode(next);
    if (opcode != LLVMAdd && opcode != LLVMSub)
        return 0;
    LLVMValueRef left = LLVMGetOperand(next, 0), right = LLVMGetOperand(next, 1);
    LLVMValueRef step = left == phi ? right : right == phi && opcode == LLVMAdd ? left : NULL;
    if (!step || !LLVMIsAConstantInt(step))
        return 0;
    return opcode == LLVMAdd ? LLVMConstIntGetSExtValue(step) : -LLVMConstIntGetSExtValue(step);
}

/* Finds the counter that `value` is, or adds a constant to. */
static bool find_counter(LLVMValueRef value, struct loop_counter *counter)
{
    if (LLVMIsABinaryOperator(value)) {
        LLVMValueRef left = LLVMGetOperand(value, 0), right = LLVMGetOperand(value, 1);
        LLVMValueRef base = LLVMIsAConstantInt(left) ? right : left;
        return step_between(base, value) != 0 && find_counter(base, counter);
    }
    if (!LLVMIsAPHINode(value) || LLVMCountIncoming(value) != 2)
        return false;
    for (unsigned i = 0; i < 2; i++) {
        counter->step = step_between(value, LLVMGetIncomingValue(value, i));
        counter->start = LLVMGetIncomingValue(value, 1 - i);
        if (counter->step != 0)
            return true;
    }
    return false;
}

/* Whether the counter's bounds may be 2^31 or more apart. They cannot be if the low one of a signed
 * range is not negative, or the high one of an unsigned range is below 2^31. */
static bool may_be_wide(LLVMValueRef compare, struct loop_counter counter, LLVMValueRef end)
{
    LLVMIntPredicate predicate = LLVMGetICmpPredicate(compare);
    if (predicate == LLVMIntEQ || predicate == LLVMIntNE)
        return false;
    bool is_signed = predicate >= LLVMIntSGT;
    return !is_nonnegative(is_signed == (counter.step > 0) ? counter.start : end);
}

static bool decides_branch(LLVMValueRef condition)
{
    for (LLVMUseRef use = LLVMGetFirstUse(condition); use; use = LLVMGetNextUse(use)) {
        LLVMValueRef user = LLVMGetUser(use);
        LLVMOpcode opcode = LLVMGetInstructionOpcode(user);
        if (opcode == LLVMBr || (opcode == LLVMXor && decides_branch(user)))
            return true;
    }
    return false;
}

static LLVMValueRef opaque_zero(LLVMBuilderRef builder, LLVMValueRef function)
{
    static const char code[] = "$0 = #0", constraints[] = "=r";
    LLVMTypeRef word = LLVMInt32TypeInContext(LLVMGetTypeContext(LLVMTypeOf(function)));
    LLVMTypeRef type = LLVMFunctionType(word, NULL, 0, false);
    LLVMValueRef assembly =
        LLVMGetInlineAsm(type, code, strlen(code), constraints, strlen(constraints), false, false,
                         LLVMInlineAsmDialectATT, false);
    LLVMPositionBuilderBefore(builder,
                              LLVMGetBasicBlockTerminator(LLVMGetEntryBasicBlock(function)));
    return LLVMBuildCall2(builder, type, assembly, NULL, 0, "");
}

/* `zero` is made on first use, once for a function. */
static void hide_count(LLVMBuilderRef builder, LLVMValueRef compare, LLVMValueRef *zero)
{
    for (unsigned i = 0; i < 2; i++) {
        LLVMValueRef value = LLVMGetOperand(compare, i);
        LLVMTypeRef type = LLVMTypeOf(value);
        struct loop_counter counter;
        if (LLVMGetTypeKind(type) != LLVMIntegerTypeKind || LLVMGetIntTypeWidth(type) != 32 ||
            !find_counter(value, &counter) ||
            !may_be_wide(compare, counter, LLVMGetOperand(compare, 1 - i)))
            continue;
        if (!*zero)
            *zero =
                opaque_zero(builder, LLVMGetBasicBlockParent(LLVMGetInstructionParent(compare)));
        LLVMPositionBuilderBefore(builder, compare);
        LLVMSetOperand(compare, i, LLVMBuildXor(builder, value, *zero, ""));
    }
}

void hide_wide_loop_counts(LLVMModuleRef module)
{
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
    EACH_FUNCTION (function, module) {
        LLVMValueRef zero = NULL;
        EACH_INSTRUCTION_OF(at, function)
        if (LLVMIsAICmpInst(at) && decides_branch(at))
            hide_count(builder, at, &zero);
    }
    LLVMDisposeBuilder(builder);
}
