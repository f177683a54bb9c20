#include "lowering/llvm/pipeliner/source.h"

#include <llvm-c/DebugInfo.h>
#include <llvm-c/Target.h>
#include <string.h>

static const struct induction irregular = {NULL, NULL};

bool is_inside(const struct source *source, LLVMValueRef value)
{
    return LLVMIsAInstruction(value) && LLVMGetInstructionParent(value) == source->block;
}

LLVMValueRef phi_input(const struct source *source, LLVMValueRef phi, bool from_inside)
{
    return LLVMGetIncomingValue(phi,
                                (LLVMGetIncomingBlock(phi, 0) == source->block) != from_inside);
}

LLVMValueRef word_constant(const struct source *source, int64_t number)
{
    return LLVMConstInt(source->word, (uint32_t)number, false);
}

bool is_number(LLVMValueRef value, int64_t *number)
{
    if (!value || !LLVMIsAConstantInt(value))
        return false;
    *number = LLVMConstIntGetSExtValue(value);
    return true;
}

bool is_opcode(LLVMValueRef value, LLVMOpcode opcode)
{
    return LLVMIsAInstruction(value) && LLVMGetInstructionOpcode(value) == opcode;
}

const char *intrinsic_name(LLVMValueRef value, char buffer[static 64])
{
    static const char prefix[] = "llvm.hexagon.V6.";
    size_t length = 0;
    const char *name =
        is_opcode(value, LLVMCall) ? LLVMGetValueName2(LLVMGetCalledValue(value), &length) : "";
    if (length == 0 || !g_str_has_prefix(name, prefix) || !g_str_has_suffix(name, ".128B"))
        return "";
    g_strlcpy(buffer, name + strlen(prefix), MIN(64, length - strlen(prefix) - strlen("128B")));
    return buffer;
}

int index_bytes(LLVMValueRef pointer)
{
    LLVMModuleRef module =
        LLVMGetGlobalParent(LLVMGetBasicBlockParent(LLVMGetInstructionParent(pointer)));
    if (LLVMGetNumOperands(pointer) != 2)
        return 0;
    return (int)LLVMABISizeOfType(LLVMGetModuleDataLayout(module),
                                  LLVMGetGEPSourceElementType(pointer));
}

static struct induction apply(const struct source *source, LLVMOpcode opcode, struct induction x,
                              struct induction y)
{
    if (!x.start || !y.start)
        return irregular;
    LLVMBuilderRef builder = source->builder;
    LLVMValueRef start = LLVMBuildBinOp(builder, opcode, x.start, y.start, "");
    if (LLVMIsNull(y.step) && (opcode == LLVMAdd || opcode == LLVMSub))
        return (struct induction){start, x.step};
    if (opcode == LLVMAdd || opcode == LLVMSub)
        return (struct induction){start, LLVMBuildBinOp(builder, opcode, x.step, y.step, "")};
    if (LLVMIsNull(y.step))
        return (struct induction){start, LLVMBuildBinOp(builder, opcode, x.step, y.start, "")};
    if (LLVMIsNull(x.step) && opcode == LLVMMul)
        return (struct induction){start, LLVMBuildMul(builder, x.start, y.step, "")};
    return irregular;
}

static struct induction fixed(const struct source *source, LLVMValueRef value)
{
    if (LLVMTypeOf(value) != source->word)
        value = LLVMBuildPtrToInt(source->builder, value, source->word, "");
    return (struct induction){value, word_constant(source, 0)};
}

static struct induction scaled_index(struct source *source, LLVMValueRef pointer)
{
    if (index_bytes(pointer) == 0)
        return irregular;
    return apply(source, LLVMMul, induction_of(source, LLVMGetOperand(pointer, 1)),
                 fixed(source, word_constant(source, index_bytes(pointer))));
}

static struct induction follow_phi(struct source *source, LLVMValueRef phi)
{
    LLVMValueRef next = phi_input(source, phi, true);
    bool is_pointer = is_opcode(next, LLVMGetElementPtr);
    if ((!is_pointer && !is_opcode(next, LLVMAdd)) || LLVMGetOperand(next, 0) != phi ||
        is_inside(source, LLVMGetOperand(next, 1)))
        return irregular;
    struct induction step =
        is_pointer ? scaled_index(source, next) : fixed(source, LLVMGetOperand(next, 1));
    return step.start
               ? (struct induction){fixed(source, phi_input(source, phi, false)).start, step.start}
               : irregular;
}

static struct induction follow_select(struct source *source, LLVMValueRef select)
{
    LLVMValueRef condition = LLVMGetOperand(select, 0);
    struct induction yes = induction_of(source, LLVMGetOperand(select, 1));
    struct induction no = induction_of(source, LLVMGetOperand(select, 2));
    if (is_inside(source, condition) || !yes.start || !no.start)
        return irregular;
    return (struct induction){
        LLVMBuildSelect(source->builder, condition, yes.start, no.start, ""),
        yes.step == no.step ? no.step
                            : LLVMBuildSelect(source->builder, condition, yes.step, no.step, "")};
}

static struct induction follow(struct source *source, LLVMValueRef value)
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
        return induction_of(source, LLVMGetOperand(value, 0));
    case LLVMGetElementPtr:
        return apply(source, LLVMAdd, induction_of(source, LLVMGetOperand(value, 0)),
                     scaled_index(source, value));
    case LLVMAdd:
    case LLVMSub:
    case LLVMMul:
    case LLVMShl: {
        struct induction left = induction_of(source, LLVMGetOperand(value, 0));
        return apply(source, opcode, left, induction_of(source, LLVMGetOperand(value, 1)));
    }
    default:
        return irregular;
    }
}

struct induction induction_of(struct source *source, LLVMValueRef value)
{
    struct induction *known = g_hash_table_lookup(source->inductions, value);
    if (known)
        return *known;
    LLVMTypeRef type = LLVMTypeOf(value);
    if (type != source->word && LLVMGetTypeKind(type) != LLVMPointerTypeKind)
        return irregular;
    known = NEW(source->compilation, struct induction, 1);
    *known = is_inside(source, value) ? follow(source, value) : fixed(source, value);
    g_hash_table_insert(source->inductions, value, known);
    return *known;
}

/* Of a loop that goes on while a rising counter is below a bound, as scf.for does. */
static LLVMValueRef count_trips(struct source *source, LLVMValueRef test)
{
    if (!is_opcode(test, LLVMICmp) || LLVMGetICmpPredicate(test) != LLVMIntSLT ||
        is_inside(source, LLVMGetOperand(test, 1)))
        return NULL;
    struct induction counter = induction_of(source, LLVMGetOperand(test, 0));
    int64_t step;
    if (!is_number(counter.step, &step) || step <= 0)
        return NULL;
    LLVMBuilderRef builder = source->builder;
    LLVMValueRef end = LLVMGetOperand(test, 1);
    /* The distance is unsigned, since it may be 2^31 or more. */
    LLVMValueRef left = LLVMBuildSelect(
        builder, LLVMBuildICmp(builder, LLVMIntSGT, end, counter.start, ""),
        LLVMBuildSub(builder, end, counter.start, ""), word_constant(source, 0), "");
    left = LLVMBuildAdd(builder, left, word_constant(source, (2 * step) - 1), "");
    return LLVMBuildUDiv(builder, left, counter.step, "");
}

/* Selection notes on a loop's branch what the vector stage knew of it. */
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

bool source_open(struct source *source, struct compilation *compilation, LLVMBasicBlockRef block)
{
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
    LLVMValueRef phi = LLVMGetFirstInstruction(block);
    *source = (struct source){.compilation = compilation, .block = block};
    if (!is_opcode(branch, LLVMBr) || !LLVMIsConditional(branch) ||
        LLVMGetSuccessor(branch, 0) != block || !is_opcode(phi, LLVMPHI) ||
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
    source->inductions = g_hash_table_new(NULL, NULL);
    source->is_parallel = has_property(branch, "llvm.loop.parallel_accesses");
    source->is_cold = has_property(branch, "llvm.loop.pipeline.disable");
    source->trips = count_trips(source, LLVMGetCondition(branch));
    return source->trips != NULL;
}

void source_close(struct source *source)
{
    g_clear_pointer(&source->builder, LLVMDisposeBuilder);
    g_clear_pointer(&source->inductions, g_hash_table_unref);
}

LLVMValueRef build_intrinsic(const struct source *source, const char *name, unsigned count,
                             LLVMValueRef *operands)
{
    g_autofree char *full = g_strdup_printf("llvm.hexagon.V6.%s.128B", name);
    LLVMValueRef function =
        LLVMGetIntrinsicDeclaration(LLVMGetGlobalParent(LLVMGetBasicBlockParent(source->block)),
                                    LLVMLookupIntrinsicID(full, strlen(full)), NULL, 0);
    return LLVMBuildCall2(source->builder, LLVMGlobalGetValueType(function), function, operands,
                          count, "");
}
