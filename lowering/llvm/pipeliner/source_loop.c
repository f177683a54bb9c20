/* Recognizes a counted loop of one block, and finds its add recurrences and trip count. */
#include "lowering/llvm/pipeliner/source_loop.h"

#include <llvm-c/DebugInfo.h>
#include <llvm-c/Target.h>
#include <string.h>

static const struct add_recurrence not_affine = {NULL, NULL};

bool is_in_loop(const struct source_loop *source, LLVMValueRef value)
{
    return LLVMIsAInstruction(value) && LLVMGetInstructionParent(value) == source->block;
}

LLVMValueRef phi_input(const struct source_loop *source, LLVMValueRef phi, bool from_inside)
{
    return LLVMGetIncomingValue(phi,
                                (LLVMGetIncomingBlock(phi, 0) == source->block) != from_inside);
}

LLVMValueRef llvm_i32(const struct source_loop *source, int64_t number)
{
    return LLVMConstInt(source->word, (uint32_t)number, false);
}

bool is_llvm_int(LLVMValueRef value, int64_t *number)
{
    if (!value || !LLVMIsAConstantInt(value))
        return false;
    *number = LLVMConstIntGetSExtValue(value);
    return true;
}

bool has_opcode(LLVMValueRef value, LLVMOpcode opcode)
{
    return LLVMIsAInstruction(value) && LLVMGetInstructionOpcode(value) == opcode;
}

const char *intrinsic_name(LLVMValueRef value, char buffer[static 64])
{
    static const char prefix[] = "llvm.hexagon.V6.";
    size_t length = 0;
    const char *name =
        has_opcode(value, LLVMCall) ? LLVMGetValueName2(LLVMGetCalledValue(value), &length) : "";
    if (length == 0 || !g_str_has_prefix(name, prefix) || !g_str_has_suffix(name, ".128B"))
        return "";
    g_strlcpy(buffer, name + strlen(prefix), MIN(64, length - strlen(prefix) - strlen("128B")));
    return buffer;
}

int gep_index_bytes(LLVMValueRef pointer)
{
    LLVMModuleRef module =
        LLVMGetGlobalParent(LLVMGetBasicBlockParent(LLVMGetInstructionParent(pointer)));
    if (LLVMGetNumOperands(pointer) != 2)
        return 0;
    return (int)LLVMABISizeOfType(LLVMGetModuleDataLayout(module),
                                  LLVMGetGEPSourceElementType(pointer));
}

static struct add_recurrence apply(const struct source_loop *source, LLVMOpcode opcode,
                                   struct add_recurrence x, struct add_recurrence y)
{
    if (!x.start || !y.start)
        return not_affine;
    LLVMBuilderRef builder = source->builder;
    LLVMValueRef start = LLVMBuildBinOp(builder, opcode, x.start, y.start, "");
    if (LLVMIsNull(y.step) && (opcode == LLVMAdd || opcode == LLVMSub))
        return (struct add_recurrence){start, x.step};
    if (opcode == LLVMAdd || opcode == LLVMSub)
        return (struct add_recurrence){start, LLVMBuildBinOp(builder, opcode, x.step, y.step, "")};
    if (LLVMIsNull(y.step))
        return (struct add_recurrence){start, LLVMBuildBinOp(builder, opcode, x.step, y.start, "")};
    if (LLVMIsNull(x.step) && opcode == LLVMMul)
        return (struct add_recurrence){start, LLVMBuildMul(builder, x.start, y.step, "")};
    return not_affine;
}

static struct add_recurrence fixed(const struct source_loop *source, LLVMValueRef value)
{
    if (LLVMTypeOf(value) != source->word)
        value = LLVMBuildPtrToInt(source->builder, value, source->word, "");
    return (struct add_recurrence){value, llvm_i32(source, 0)};
}

static struct add_recurrence scaled_index(struct source_loop *source, LLVMValueRef pointer)
{
    if (gep_index_bytes(pointer) == 0)
        return not_affine;
    return apply(source, LLVMMul, recurrence_of(source, LLVMGetOperand(pointer, 1)),
                 fixed(source, llvm_i32(source, gep_index_bytes(pointer))));
}

static struct add_recurrence follow_phi(struct source_loop *source, LLVMValueRef phi)
{
    LLVMValueRef next = phi_input(source, phi, true);
    bool is_pointer = has_opcode(next, LLVMGetElementPtr);
    if ((!is_pointer && !has_opcode(next, LLVMAdd)) || LLVMGetOperand(next, 0) != phi ||
        is_in_loop(source, LLVMGetOperand(next, 1)))
        return not_affine;
    struct add_recurrence step =
        is_pointer ? scaled_index(source, next) : fixed(source, LLVMGetOperand(next, 1));
    return step.start ? (struct add_recurrence){fixed(source, phi_input(source, phi, false)).start,
                                                step.start}
                      : not_affine;
}

static struct add_recurrence follow_select(struct source_loop *source, LLVMValueRef select)
{
    LLVMValueRef condition = LLVMGetOperand(select, 0);
    struct add_recurrence yes = recurrence_of(source, LLVMGetOperand(select, 1));
    struct add_recurrence no = recurrence_of(source, LLVMGetOperand(select, 2));
    if (is_in_loop(source, condition) || !yes.start || !no.start)
        return not_affine;
    return (struct add_recurrence){
        LLVMBuildSelect(source->builder, condition, yes.start, no.start, ""),
        yes.step == no.step ? no.step
                            : LLVMBuildSelect(source->builder, condition, yes.step, no.step, "")};
}

static struct add_recurrence follow(struct source_loop *source, LLVMValueRef value)
{
    LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
    switch (opcode) {
    case LLVMPHI:
        return follow_phi(source, value);
    case LLVMSelect:
        return follow_select(source, value);
    case LLVMIntToPtr:
    case LLVMPtrToInt:
    case LLVMFreeze:
        return recurrence_of(source, LLVMGetOperand(value, 0));
    case LLVMGetElementPtr:
        return apply(source, LLVMAdd, recurrence_of(source, LLVMGetOperand(value, 0)),
                     scaled_index(source, value));
    case LLVMAdd:
    case LLVMSub:
    case LLVMMul:
    case LLVMShl: {
        struct add_recurrence left = recurrence_of(source, LLVMGetOperand(value, 0));
        return apply(source, opcode, left, recurrence_of(source, LLVMGetOperand(value, 1)));
    }
    default:
        return not_affine;
    }
}

struct add_recurrence recurrence_of(struct source_loop *source, LLVMValueRef value)
{
    struct add_recurrence *known = g_hash_table_lookup(source->recurrences, value);
    if (known)
        return *known;
    LLVMTypeRef type = LLVMTypeOf(value);
    if (type != source->word && LLVMGetTypeKind(type) != LLVMPointerTypeKind)
        return not_affine;
    known = NEW(source->compilation, struct add_recurrence, 1);
    *known = is_in_loop(source, value) ? follow(source, value) : fixed(source, value);
    g_hash_table_insert(source->recurrences, value, known);
    return *known;
}

/* The trip count of a loop that goes on while a rising counter is below a bound; else NULL. */
static LLVMValueRef count_trips(struct source_loop *source, LLVMValueRef test)
{
    if (!has_opcode(test, LLVMICmp) || LLVMGetICmpPredicate(test) != LLVMIntSLT ||
        is_in_loop(source, LLVMGetOperand(test, 1)))
        return NULL;
    struct add_recurrence counter = recurrence_of(source, LLVMGetOperand(test, 0));
    int64_t step;
    if (!is_llvm_int(counter.step, &step) || step <= 0)
        return NULL;
    LLVMBuilderRef builder = source->builder;
    LLVMValueRef end = LLVMGetOperand(test, 1);
    /* The distance is unsigned, since it may be 2^31 or more. */
    LLVMValueRef left =
        LLVMBuildSelect(builder, LLVMBuildICmp(builder, LLVMIntSGT, end, counter.start, ""),
                        LLVMBuildSub(builder, end, counter.start, ""), llvm_i32(source, 0), "");
    left = LLVMBuildAdd(builder, left, llvm_i32(source, (2 * step) - 1), "");
    return LLVMBuildUDiv(builder, left, counter.step, "");
}

/* Whether the loop's llvm.loop metadata, which the loop-metadata pass wrote, has a property. */
static bool has_property(LLVMValueRef branch, const char *name)
{
    LLVMContextRef context = LLVMGetValueContext(branch);
    LLVMValueRef loop = LLVMGetMetadata(branch, LLVMGetMDKindIDInContext(context, "llvm.loop", 9));
    unsigned count = loop ? LLVMGetMDNodeNumOperands(loop) : 0;
    for (unsigned i = 1; i < count; i++) {
        LLVMValueRef property = LLVMGetOperand(loop, i);
        unsigned length = 0;
        const char *text = LLVMGetMDNodeNumOperands(property) > 0 && LLVMGetOperand(property, 0)
                               ? LLVMGetMDString(LLVMGetOperand(property, 0), &length)
                               : NULL;
        if (text && length == strlen(name) && memcmp(text, name, length) == 0)
            return true;
    }
    return false;
}

bool source_loop_open(struct source_loop *source, struct compilation *compilation,
                      LLVMBasicBlockRef block)
{
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
    LLVMValueRef phi = LLVMGetFirstInstruction(block);
    *source = (struct source_loop){.compilation = compilation, .block = block};
    if (!has_opcode(branch, LLVMBr) || !LLVMIsConditional(branch) ||
        LLVMGetSuccessor(branch, 0) != block || !has_opcode(phi, LLVMPHI) ||
        LLVMCountIncoming(phi) != 2)
        return false;
    LLVMValueRef entry = LLVMGetBasicBlockTerminator(
        LLVMGetIncomingBlock(phi, LLVMGetIncomingBlock(phi, 0) == block));
    if (LLVMGetNumSuccessors(entry) != 1)
        return false;
    LLVMContextRef context = LLVMGetValueContext(branch);
    source->exit = LLVMGetSuccessor(branch, 1);
    source->word = LLVMInt32TypeInContext(context);
    source->builder = LLVMCreateBuilderInContext(context);
    LLVMPositionBuilderBefore(source->builder, entry);
    LLVMSetCurrentDebugLocation2(source->builder, LLVMInstructionGetDebugLoc(branch));
    source->recurrences = g_hash_table_new(NULL, NULL);
    source->is_parallel = has_property(branch, "llvm.loop.parallel_accesses");
    source->is_cold = has_property(branch, "llvm.loop.pipeline.disable");
    source->trips = count_trips(source, LLVMGetCondition(branch));
    return source->trips != NULL;
}

void source_loop_close(struct source_loop *source)
{
    g_clear_pointer(&source->builder, LLVMDisposeBuilder);
    g_clear_pointer(&source->recurrences, g_hash_table_unref);
}

LLVMValueRef build_intrinsic(const struct source_loop *source, const char *name, unsigned count,
                             LLVMValueRef *operands)
{
    g_autofree char *full = g_strdup_printf("llvm.hexagon.V6.%s.128B", name);
    LLVMValueRef function =
        LLVMGetIntrinsicDeclaration(LLVMGetGlobalParent(LLVMGetBasicBlockParent(source->block)),
                                    LLVMLookupIntrinsicID(full, strlen(full)), NULL, 0);
    return LLVMBuildCall2(source->builder, LLVMGlobalGetValueType(function), function, operands,
                          count, "");
}
