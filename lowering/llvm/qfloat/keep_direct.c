/* Leaves a value a qfloat only on its way from one qfloat instruction to another, through phis at
 * most. Any other user gets the IEEE value, and an instruction that is then handed one in place of
 * a qfloat takes the form that reads it so:
 *
 *     s = vadd.qf32(a, b)              s = vadd.qf32(a, b)
 *     r = vror(s, 64)           =>     r = vror(vconv.sf.qf32(s), 64)
 *     t = vadd.qf32(r, s)              t = vadd.qf32.mix(s, r)
 *
 * Memory, arguments and results of functions, and the constant 0 thus all hold IEEE values. */
#include "lowering/llvm/qfloat/qfloat.h"
#include "lowering/llvm/qfloat/qfloat_operands.h"

#include <llvm-c/Transforms/PassBuilder.h>
#include <string.h>

static const char preparing[] = "function(instsimplify,loop-simplify)";
static const char cleaning[] =
    "function(adce,early-cse,loop-mssa(licm),instsimplify,adce,loop-simplify)";

struct block_place {
    int index;      /* in the function's layout */
    int loop_start; /* the index at which the innermost loop around it begins */
};

struct direct_values {
    int arch;
    LLVMBuilderRef builder;
    GPtrArray *instructions;
    GHashTable *places; /* by block */
    GHashTable *calls;  /* by instruction, how many calls of functions come before it */
    GHashTable *phis;   /* those that carry a qfloat, and its type */
    LLVMValueRef place; /* the instruction before which the operands in hand are needed */
    LLVMValueRef spare_zero, spare_zero_place;
};

static const struct block_place *place_of(const struct direct_values *d, LLVMBasicBlockRef block)
{
    return g_hash_table_lookup(d->places, block);
}

/* A loop is taken to be the blocks that a backward branch spans. A mistake costs only speed. */
static void find_places(struct direct_values *d, LLVMValueRef function, struct block_place *places)
{
    int index = 0;
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block), index++) {
        places[index].index = index;
        g_hash_table_insert(d->places, block, &places[index]);
        LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
        for (unsigned i = 0; i < LLVMGetNumSuccessors(branch); i++) {
            const struct block_place *head = place_of(d, LLVMGetSuccessor(branch, i));
            for (int inside = index; head && inside >= head->index; inside--)
                places[inside].loop_start = MAX(places[inside].loop_start, head->index);
        }
    }
}

static void count_calls(struct direct_values *d)
{
    for (guint i = 0, count = 0; i < d->instructions->len; i++) {
        LLVMValueRef at = d->instructions->pdata[i];
        g_hash_table_insert(d->calls, at, GUINT_TO_POINTER(count));
        count += LLVMIsACallInst(at) && !LLVMIsAIntrinsicInst(at) && !is_assembly(at);
    }
}

/* No vector register outlives a call. */
static bool spans_call(const struct direct_values *d, LLVMValueRef first, LLVMValueRef last)
{
    return g_hash_table_contains(d->calls, first) &&
           g_hash_table_lookup(d->calls, first) != g_hash_table_lookup(d->calls, last);
}

static enum qfloat_type type_of(const struct direct_values *d, LLVMValueRef value)
{
    return LLVMIsAPHINode(value) ? GPOINTER_TO_UINT(g_hash_table_lookup(d->phis, value))
                                 : qfloat_result(value);
}

/* The type in which an instruction computes with the phi, now or after further phis. */
static enum qfloat_type type_wanted(const struct direct_values *d, LLVMValueRef phi)
{
    for (LLVMUseRef use = LLVMGetFirstUse(phi); use; use = LLVMGetNextUse(use)) {
        LLVMValueRef user = LLVMGetUser(use);
        if (LLVMIsAPHINode(user) && type_of(d, user))
            return type_of(d, user);
        for (int i = 0; LLVMIsACallInst(user) && i < LLVMGetNumOperands(user); i++)
            if (LLVMGetOperand(user, i) == phi && qfloat_operand(user, i) &&
                !converts_to_ieee(user))
                return qfloat_operand(user, i);
    }
    return NOT_QFLOAT;
}

/* A loop may start from any value. Otherwise only a constant is worth making a qfloat of. */
static bool is_fed_qfloats(const struct direct_values *d, LLVMValueRef phi)
{
    int index = place_of(d, LLVMGetInstructionParent(phi))->index;
    bool is_loop = false, has_qfloat = false, has_other = false;
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
        LLVMValueRef value = LLVMGetIncomingValue(phi, i);
        LLVMBasicBlockRef from = LLVMGetIncomingBlock(phi, i);
        bool goes_back = place_of(d, from)->index >= index;
        if (goes_back &&
            (!type_of(d, value) || spans_call(d, phi, LLVMGetBasicBlockTerminator(from))))
            return false;
        is_loop |= goes_back;
        has_qfloat |= type_of(d, value) != NOT_QFLOAT;
        has_other |= !type_of(d, value) && !LLVMIsConstant(value);
    }
    return has_qfloat && (is_loop || !has_other);
}

static void choose_phis(struct direct_values *d)
{
    g_autoptr(GPtrArray) phis = g_ptr_array_new();
    for (guint i = d->instructions->len; i-- > 0;)
        if (LLVMIsAPHINode(d->instructions->pdata[i]) &&
            !is_register_pair(d->instructions->pdata[i]))
            g_ptr_array_add(phis, d->instructions->pdata[i]);
    for (guint before = G_MAXUINT; before != g_hash_table_size(d->phis);) {
        before = g_hash_table_size(d->phis);
        for (guint i = 0; i < phis->len; i++)
            if (type_wanted(d, phis->pdata[i]))
                g_hash_table_insert(d->phis, phis->pdata[i],
                                    GUINT_TO_POINTER(type_wanted(d, phis->pdata[i])));
    }
    for (guint before = G_MAXUINT; before != g_hash_table_size(d->phis);) {
        before = g_hash_table_size(d->phis);
        for (guint i = phis->len; i-- > 0;)
            if (type_of(d, phis->pdata[i]) && !is_fed_qfloats(d, phis->pdata[i]))
                g_hash_table_remove(d->phis, phis->pdata[i]);
    }
}

static LLVMValueRef half_of(const struct direct_values *d, LLVMValueRef pair, bool is_high)
{
    return calls_opcode(pair, "vcombine")
               ? LLVMGetOperand(pair, !is_high)
               : build_opcode(d->builder, is_high ? "hi" : "lo", pair, NULL);
}

static LLVMValueRef to_ieee(const struct direct_values *d, LLVMValueRef x)
{
    if (!is_register_pair(x))
        return build_opcode(d->builder, qfloat_formats[type_of(d, x)].to_ieee, x, NULL);
    LLVMValueRef low = to_ieee(d, half_of(d, x, false));
    return build_opcode(d->builder, "vcombine", to_ieee(d, half_of(d, x, true)), low);
}

static LLVMValueRef ones_like(LLVMValueRef x, enum qfloat_type type)
{
    LLVMValueRef words[WORD_LANES];
    for (int i = 0; i < WORD_LANES; i++)
        words[i] =
            LLVMConstInt(LLVMGetElementType(LLVMTypeOf(x)), qfloat_formats[type].ones, false);
    return LLVMConstVector(words, WORD_LANES);
}

/* Merged with its like on another path, a statement would give its results in the wrong order. */
static LLVMValueRef kept_apart(LLVMValueRef assembly)
{
    unsigned kind = LLVMGetEnumAttributeKindForName("nomerge", strlen("nomerge"));
    LLVMAddCallSiteAttribute(assembly, LLVMAttributeFunctionIndex,
                             LLVMCreateEnumAttribute(LLVMGetValueContext(assembly), kind, 0));
    mark_from_text(assembly);
    return assembly;
}

/* A packet makes two zeros, so every other one is left over from the one before. */
static LLVMValueRef own_zero(struct direct_values *d, LLVMValueRef zero)
{
    if (d->spare_zero && d->spare_zero_place == d->place)
        return g_steal_pointer(&d->spare_zero);
    LLVMTypeRef types[] = {LLVMTypeOf(zero), LLVMTypeOf(zero)};
    LLVMValueRef both = kept_apart(build_assembly(
        d->builder, LLVMStructTypeInContext(LLVMGetValueContext(zero), types, 2, false),
        "{ $0.qf32 = vadd($2.sf, $2.sf); $1.qf32 = vmpy($2.sf, $2.sf) }", "=v,=v,v", &zero, 1));
    d->spare_zero = LLVMBuildExtractValue(d->builder, both, 1, "");
    d->spare_zero_place = d->place;
    return LLVMBuildExtractValue(d->builder, both, 0, "");
}

static bool is_zero(LLVMValueRef x)
{
    return LLVMIsNull(x) || LLVMIsUndef(x) || calls_opcode(x, "vd0");
}

/* A qfloat for a register that will be overwritten. Given an intrinsic, LLVM would make one for all
 * who start from the same value, and copy it. */
static LLVMValueRef own_qfloat(struct direct_values *d, LLVMValueRef x, enum qfloat_type type)
{
    const struct qfloat_format *format = &qfloat_formats[type];
    if (type == QF32 && is_zero(x))
        return own_zero(d, LLVMConstNull(LLVMTypeOf(x)));
    g_autofree char *text = g_strdup_printf("$0.%s = vmpy($1.%s, $2.%s)", format->suffix,
                                            format->ieee_suffix, format->ieee_suffix);
    return kept_apart(build_assembly(d->builder, LLVMTypeOf(x), text, "=v,v,v",
                                     (LLVMValueRef[]){x, ones_like(x, type)}, 2));
}

/* One from outside the user's loop would hold a register for so long that it might be spilled. */
static bool is_direct(const struct direct_values *d, LLVMValueRef x)
{
    return type_of(d, x) && !spans_call(d, x, d->place) &&
           place_of(d, LLVMGetInstructionParent(x))->index >=
               place_of(d, LLVMGetInstructionParent(d->place))->loop_start;
}

static void stand_before(struct direct_values *d, LLVMValueRef place)
{
    d->place = place;
    LLVMPositionBuilderBefore(d->builder, place);
}

/* Converts at the user, from where LICM may hoist it, unless a call comes between. */
static LLVMValueRef as_ieee(const struct direct_values *d, LLVMValueRef x)
{
    if (!type_of(d, x))
        return x;
    if (spans_call(d, x, d->place)) {
        LLVMValueRef next = LLVMGetNextInstruction(x);
        while (LLVMIsAPHINode(next))
            next = LLVMGetNextInstruction(next);
        LLVMPositionBuilderBefore(d->builder, next);
    }
    LLVMValueRef converted = to_ieee(d, x);
    LLVMPositionBuilderBefore(d->builder, d->place);
    return converted;
}

static LLVMValueRef made_anew(const struct direct_values *d, LLVMValueRef x, enum qfloat_type type)
{
    return build_opcode(d->builder, qfloat_formats[type].multiply, as_ieee(d, x),
                        ones_like(x, type));
}

/* One value cannot be in both registers of a pair without a copy. */
static LLVMValueRef as_qfloat(const struct direct_values *d, LLVMValueRef x, enum qfloat_type type)
{
    if (is_direct(d, x))
        return x;
    if (!is_register_pair(x))
        return made_anew(d, x, type);
    x = as_ieee(d, x);
    LLVMValueRef low = half_of(d, x, false), high = half_of(d, x, true);
    bool are_same = low == high;
    low = as_qfloat(d, low, type);
    high = are_same ? made_anew(d, low, type) : as_qfloat(d, high, type);
    return build_opcode(d->builder, "vcombine", high, low);
}

/* For the register of a phi or of a statement of assembly. */
static LLVMValueRef as_own_qfloat(struct direct_values *d, LLVMValueRef x, enum qfloat_type type)
{
    return is_direct(d, x) ? x : own_qfloat(d, as_ieee(d, x), type);
}

/* What a loop of one block carries is converted in that block, which then stays the only one. */
static void convert_incoming(struct direct_values *d, LLVMValueRef phi, unsigned index)
{
    LLVMValueRef x = LLVMGetIncomingValue(phi, index);
    LLVMBasicBlockRef block = LLVMGetInstructionParent(phi);
    bool is_carried = type_of(d, x) && LLVMGetInstructionParent(x) == block;
    stand_before(
        d, LLVMGetBasicBlockTerminator(is_carried ? block : LLVMGetIncomingBlock(phi, index)));
    LLVMSetOperand(phi, index,
                   type_of(d, phi) ? as_own_qfloat(d, x, type_of(d, phi)) : as_ieee(d, x));
}

static void choose_form(const struct direct_values *d, LLVMValueRef call)
{
    bool takes[2];
    for (int i = 0; i < 2; i++)
        takes[i] = qfloat_operand(call, i) && is_direct(d, LLVMGetOperand(call, i));
    if (!change_qfloat_form(call, takes[0], takes[1], d->arch))
        change_qfloat_form(call, false, false, d->arch);
}

/* Whether an instruction would find out how a qfloat is encoded. */
static bool computes_with_bits(LLVMValueRef user)
{
    const struct opcode *opcode = opcode_called(user);
    return opcode ? g_regex_match_simple("^v(abs|add|as[lr]|avg|eq|gt|lsr|max|min|mpy|not|sub|xor)",
                                         opcode->name, 0, 0) &&
                        !g_regex_match_simple("\\.(sf|hf)", opcode->syntax, 0, 0)
                  : LLVMIsABinaryOperator(user) != NULL;
}

/* Returns false if the instruction computes with a qfloat's bits. */
static bool convert_operands(struct direct_values *d, LLVMValueRef user)
{
    stand_before(d, user);
    if (converts_to_ieee(user)) {
        if (!is_direct(d, LLVMGetOperand(user, 0)))
            LLVMReplaceAllUsesWith(user, as_ieee(d, LLVMGetOperand(user, 0)));
        return true;
    }
    if (calls_opcode(user, "lo") || calls_opcode(user, "hi"))
        return true;
    if (opcode_called(user) && (qfloat_operand(user, 0) || qfloat_operand(user, 1)))
        choose_form(d, user);
    for (int i = 0; i < LLVMGetNumOperands(user); i++) {
        LLVMValueRef x = LLVMGetOperand(user, i);
        if (LLVMGetTypeKind(LLVMTypeOf(x)) != LLVMVectorTypeKind)
            continue;
        enum qfloat_type type = qfloat_operand(user, i);
        if (!type && type_of(d, x) && computes_with_bits(user))
            return false;
        LLVMSetOperand(user, i,
                       !type               ? as_ieee(d, x)
                       : is_assembly(user) ? as_own_qfloat(d, x, type)
                                           : as_qfloat(d, x, type));
    }
    return true;
}

/* A pair's halves are converted last, so that a user that takes them as qfloats still finds them.
 */
static bool convert_function(struct direct_values *d)
{
    for (int round = 0; round < 2; round++)
        for (guint i = 0; i < d->instructions->len; i++) {
            LLVMValueRef user = d->instructions->pdata[i];
            if (calls_opcode(user, "vcombine") != round)
                continue;
            if (!LLVMIsAPHINode(user) && !convert_operands(d, user))
                return false;
            for (unsigned k = 0; LLVMIsAPHINode(user) && k < LLVMCountIncoming(user); k++)
                convert_incoming(d, user, k);
        }
    return true;
}

/* LLVM's C API cannot change the block that a phi's value comes from, so the phis are made anew. */
static void split_edge(LLVMBuilderRef builder, LLVMBasicBlockRef from, LLVMBasicBlockRef to)
{
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(from);
    LLVMBasicBlockRef edge = LLVMInsertBasicBlockInContext(LLVMGetValueContext(branch), to, "");
    LLVMSetSuccessor(branch, LLVMGetSuccessor(branch, 1) == to, edge);
    LLVMPositionBuilderAtEnd(builder, edge);
    LLVMBuildBr(builder, to);
    for (LLVMValueRef old = LLVMGetFirstInstruction(to), next; LLVMIsAPHINode(old); old = next) {
        next = LLVMGetNextInstruction(old);
        LLVMPositionBuilderBefore(builder, old);
        LLVMValueRef phi = LLVMBuildPhi(builder, LLVMTypeOf(old), "");
        for (unsigned i = 0; i < LLVMCountIncoming(old); i++) {
            LLVMBasicBlockRef block = LLVMGetIncomingBlock(old, i);
            LLVMAddIncoming(phi, (LLVMValueRef[]){LLVMGetIncomingValue(old, i)},
                            block == from ? &edge : &block, 1);
        }
        LLVMReplaceAllUsesWith(old, phi);
        LLVMInstructionEraseFromParent(old);
    }
}

/* A branch with two ways, of which this one gives a phi of `to` a zero vector; or null. */
static LLVMBasicBlockRef branch_with_zero(LLVMBasicBlockRef to)
{
    for (LLVMValueRef phi = LLVMGetFirstInstruction(to); LLVMIsAPHINode(phi);
         phi = LLVMGetNextInstruction(phi))
        for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
            LLVMBasicBlockRef from = LLVMGetIncomingBlock(phi, i);
            LLVMValueRef branch = LLVMGetBasicBlockTerminator(from);
            if (LLVMGetTypeKind(LLVMTypeOf(phi)) == LLVMVectorTypeKind && from != to &&
                is_zero(LLVMGetIncomingValue(phi, i)) && LLVMIsABranchInst(branch) &&
                LLVMIsConditional(branch) &&
                LLVMGetSuccessor(branch, 0) != LLVMGetSuccessor(branch, 1))
                return from;
        }
    return NULL;
}

/* The zeros for the sums of a loop that is skipped are then made only if it is. */
static void split_edges(LLVMBuilderRef builder, LLVMValueRef function)
{
    for (LLVMBasicBlockRef to = LLVMGetFirstBasicBlock(function); to;
         to = LLVMGetNextBasicBlock(to))
        for (LLVMBasicBlockRef from; (from = branch_with_zero(to));)
            split_edge(builder, from, to);
}

static bool keep_in_function(LLVMBuilderRef builder, LLVMValueRef function, int arch)
{
    /* The check of the object cannot follow a jump through a table. */
    LLVMAddTargetDependentFunctionAttr(function, "no-jump-tables", "true");
    split_edges(builder, function);
    g_autoptr(GPtrArray) instructions = instructions_of(function);
    g_autoptr(GHashTable) by_block = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) calls = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) phis = g_hash_table_new(NULL, NULL);
    g_autofree struct block_place *places =
        g_new0(struct block_place, LLVMCountBasicBlocks(function));
    struct direct_values d = {.arch = arch,
                              .builder = builder,
                              .instructions = instructions,
                              .places = by_block,
                              .calls = calls,
                              .phis = phis};
    for (guint i = 0; i < instructions->len; i++)
        if (is_assembly(instructions->pdata[i]))
            mark_from_text(instructions->pdata[i]);
    find_places(&d, function, places);
    count_calls(&d);
    choose_phis(&d);
    return convert_function(&d);
}

static void run(LLVMModuleRef module, const char *pipeline)
{
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMCantFail(LLVMRunPasses(module, pipeline, NULL, options));
    LLVMDisposePassBuilderOptions(options);
}

char *keep_qfloat_direct(LLVMModuleRef module, int arch)
{
    if (!uses_qfloat(module))
        return NULL;
    run(module, preparing);
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
    LLVMValueRef function = LLVMGetFirstFunction(module);
    while (function && (LLVMIsDeclaration(function) || keep_in_function(builder, function, arch)))
        function = LLVMGetNextFunction(function);
    LLVMDisposeBuilder(builder);
    if (function)
        return g_strdup_printf("%s does integer arithmetic on a qfloat",
                               LLVMGetValueName2(function, &(size_t){0}));
    run(module, cleaning);
    return NULL;
}
