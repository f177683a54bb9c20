/* Rewrites selects of floats as selects of their bits; the header says why. */
#include "lowering/llvm/float_selects.h"

#include "lowering/llvm/codegen.h"

static bool may_follow_float_compare(LLVMValueRef instruction)
{
    if (!LLVMIsASelectInst(instruction))
        return false;
    LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(instruction));
    LLVMValueRef condition = LLVMGetOperand(instruction, 0);
    return (kind == LLVMFloatTypeKind || kind == LLVMDoubleTypeKind) && !LLVMIsAICmpInst(condition);
}

static void select_as_bits(LLVMBuilderRef builder, LLVMValueRef select)
{
    LLVMTypeRef type = LLVMTypeOf(select);
    LLVMTypeRef bits = LLVMIntTypeInContext(LLVMGetTypeContext(type),
                                            LLVMGetTypeKind(type) == LLVMFloatTypeKind ? 32 : 64);
    LLVMPositionBuilderBefore(builder, select);
    LLVMValueRef yes = LLVMBuildBitCast(builder, LLVMGetOperand(select, 1), bits, "");
    LLVMValueRef no = LLVMBuildBitCast(builder, LLVMGetOperand(select, 2), bits, "");
    LLVMValueRef chosen = LLVMBuildSelect(builder, LLVMGetOperand(select, 0), yes, no, "");
    LLVMReplaceAllUsesWith(select, LLVMBuildBitCast(builder, chosen, type, ""));
}

bool select_floats_as_bits(LLVMModuleRef module)
{
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
    bool is_changed = false;
    EACH_FUNCTION (function, module)
        EACH_INSTRUCTION_OF(at, function)
    if (may_follow_float_compare(at)) {
        select_as_bits(builder, at);
        is_changed = true;
    }
    LLVMDisposeBuilder(builder);
    return is_changed;
}
