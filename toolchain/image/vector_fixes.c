#include "toolchain/image/vector_fixes.h"

#include "lowering/llvm/codegen.h"
#include "lowering/llvm/float_selects.h"
#include "toolchain/files.h"
#include "toolchain/status.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>

/* LLVM keeps vectors of half a register's words, or more lanes, in HVX registers. */
enum { FEWEST_LANES = 16 };

static unsigned lane_count(LLVMValueRef value)
{
    LLVMTypeRef type = LLVMTypeOf(value);
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetVectorSize(type) : 0;
}

static LLVMTypeRef integer_type(LLVMValueRef neighbour, unsigned bits)
{
    return LLVMIntTypeInContext(LLVMGetValueContext(neighbour), bits);
}

static LLVMValueRef splat(LLVMTypeRef type, uint32_t number)
{
    unsigned count = LLVMGetVectorSize(type);
    g_autofree LLVMValueRef *lanes = g_new(LLVMValueRef, count);
    for (unsigned i = 0; i < count; i++)
        lanes[i] = LLVMConstInt(LLVMGetElementType(type), number, false);
    return LLVMConstVector(lanes, count);
}

struct ordered {
    LLVMValueRef key; /* integers in the order of the floats, with one zero */
    LLVMValueRef is_nan;
};

static struct ordered order_of(LLVMBuilderRef builder, LLVMValueRef floats, unsigned bits)
{
    LLVMTypeRef type = LLVMVectorType(integer_type(floats, bits), lane_count(floats));
    LLVMValueRef x = LLVMBuildBitCast(builder, floats, type, "");
    LLVMValueRef magnitude = LLVMBuildAnd(builder, x, splat(type, (1U << (bits - 1)) - 1), "");
    LLVMValueRef sign = LLVMBuildAShr(builder, x, splat(type, bits - 1), "");
    LLVMValueRef infinity = splat(type, bits == 16 ? 0x7c00 : 0x7f800000);
    return (struct ordered){
        LLVMBuildSub(builder, LLVMBuildXor(builder, magnitude, sign, ""), sign, ""),
        LLVMBuildICmp(builder, LLVMIntSGT, magnitude, infinity, "")};
}

/* LLVM's float compares on HVX ignore NaN, and tell 0 from -0 (llvm-project pull request 211570).
 */
static LLVMValueRef compare_as_integers(LLVMBuilderRef builder, LLVMValueRef compare)
{
    /* For the float predicates from OEQ to ONE. */
    static const LLVMIntPredicate relations[] = {LLVMIntEQ,  LLVMIntSGT, LLVMIntSGE,
                                                 LLVMIntSLT, LLVMIntSLE, LLVMIntNE};
    LLVMTypeKind kind = LLVMGetTypeKind(LLVMGetElementType(LLVMTypeOf(LLVMGetOperand(compare, 0))));
    if (kind != LLVMHalfTypeKind && kind != LLVMFloatTypeKind)
        return NULL;
    unsigned bits = kind == LLVMHalfTypeKind ? 16 : 32;
    struct ordered x = order_of(builder, LLVMGetOperand(compare, 0), bits);
    struct ordered y = order_of(builder, LLVMGetOperand(compare, 1), bits);
    LLVMValueRef either_is_nan = LLVMBuildOr(builder, x.is_nan, y.is_nan, "");

    /* From UNO on, the predicates repeat, but also hold for a NaN. */
    LLVMRealPredicate predicate = LLVMGetFCmpPredicate(compare);
    unsigned relation = predicate % LLVMRealUNO;
    LLVMValueRef holds =
        relation >= LLVMRealOEQ && relation <= LLVMRealONE
            ? LLVMBuildICmp(builder, relations[relation - LLVMRealOEQ], x.key, y.key, "")
            : splat(LLVMTypeOf(compare), relation == LLVMRealORD);
    if (predicate >= LLVMRealUNO)
        return LLVMBuildOr(builder, holds, either_is_nan, "");
    return LLVMBuildAnd(builder, holds, LLVMBuildNot(builder, either_is_nan, ""), "");
}

/* A predicate has a bit for each byte, and LLVM takes those for its lanes when it casts one to an
 * integer (llvm-project pull request 199283). Clang does so to reduce a compare's lanes. */
static LLVMValueRef gather_bits(LLVMBuilderRef builder, LLVMValueRef cast)
{
    LLVMValueRef mask = LLVMGetOperand(cast, 0);
    unsigned count = lane_count(mask);
    if (count < FEWEST_LANES || count > 64 ||
        LLVMGetElementType(LLVMTypeOf(mask)) != integer_type(mask, 1))
        return NULL;
    LLVMTypeRef whole = integer_type(mask, count);
    LLVMTypeRef wide = LLVMVectorType(integer_type(mask, count > 32 ? 16 : 32), count);
    LLVMValueRef lanes = LLVMBuildZExt(builder, mask, wide, ""), result = LLVMConstNull(whole);
    for (unsigned i = 0; i < count; i++) {
        LLVMValueRef place = LLVMConstInt(whole, i, false);
        LLVMValueRef bit = LLVMBuildExtractElement(builder, lanes, place, "");
        bit = LLVMBuildShl(builder, LLVMBuildIntCast2(builder, bit, whole, false, ""), place, "");
        result = LLVMBuildOr(builder, result, bit, "");
    }
    return LLVMBuildBitCast(builder, result, LLVMTypeOf(cast), "");
}

static bool fix_instruction(LLVMBuilderRef builder, LLVMValueRef instruction)
{
    LLVMPositionBuilderBefore(builder, instruction);
    LLVMValueRef fixed = NULL;
    if (LLVMIsAFCmpInst(instruction) && lane_count(instruction) > 0)
        fixed = compare_as_integers(builder, instruction);
    else if (LLVMIsABitCastInst(instruction))
        fixed = gather_bits(builder, instruction);
    if (fixed)
        LLVMReplaceAllUsesWith(instruction, fixed);
    return fixed != NULL;
}

static bool is_dynamic_alloca(LLVMValueRef instruction)
{
    LLVMBasicBlockRef block = LLVMGetInstructionParent(instruction);
    return LLVMIsAAllocaInst(instruction) &&
           (!LLVMIsAConstantInt(LLVMGetOperand(instruction, 0)) ||
            block != LLVMGetEntryBasicBlock(LLVMGetBasicBlockParent(block)));
}

static bool fix_function(LLVMBuilderRef builder, LLVMValueRef function)
{
    bool is_changed = false, has_vectors = false;
    LLVMValueRef dynamic_alloca = NULL;
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block))
        for (LLVMValueRef at = LLVMGetFirstInstruction(block); at;
             at = LLVMGetNextInstruction(at)) {
            is_changed |= fix_instruction(builder, at);
            has_vectors |= lane_count(at) >= FEWEST_LANES;
            dynamic_alloca = is_dynamic_alloca(at) ? at : dynamic_alloca;
        }
    if (!has_vectors || !dynamic_alloca)
        return is_changed;
    /* A frame of varying size is aligned before it is known that vectors will be spilled there
     * (llvm-project pull request 204660). */
    LLVMSetAlignment(dynamic_alloca, MAX(LLVMGetAlignment(dynamic_alloca), VECTOR_BYTES));
    return true;
}

/* The new bitcode, if anything changed. */
static GBytes *fix_module(LLVMModuleRef module)
{
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
    bool is_changed = select_floats_as_bits(module);
    EACH_FUNCTION (function, module)
        is_changed |= fix_function(builder, function);
    LLVMDisposeBuilder(builder);
    if (!is_changed)
        return NULL;
    LLVMMemoryBufferRef buffer = LLVMWriteBitcodeToMemoryBuffer(module);
    GBytes *bitcode = g_bytes_new(LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer));
    LLVMDisposeMemoryBuffer(buffer);
    return bitcode;
}

bool fix_vector_code(const char *bitcode_path, GBytes **fixed, GError **error)
{
    g_autoptr(GBytes) bitcode = read_file(bitcode_path, error);
    if (!bitcode)
        return false;
    LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRange(
        g_bytes_get_data(bitcode, NULL), g_bytes_get_size(bitcode), bitcode_path, false);
    LLVMContextRef context = LLVMContextCreate();
    LLVMModuleRef module = NULL;
    bool is_read = !LLVMParseBitcodeInContext2(context, buffer, &module);
    *fixed = is_read ? fix_module(module) : NULL;
    LLVMContextDispose(context);
    LLVMDisposeMemoryBuffer(buffer);
    return is_read || set_error(error, STATUS_INTERNAL, bitcode_path, "clang's bitcode is invalid");
}
