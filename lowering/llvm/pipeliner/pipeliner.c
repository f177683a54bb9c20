#include "lowering/llvm/pipeliner/pipeliner.h"

#include "lowering/llvm/pipeliner/body.h"

#define ALL_CONSTANTS 32

static bool is_all_ones(LLVMValueRef value)
{
    int64_t number;
    return is_number(value, &number) && number == -1;
}

static LLVMValueRef splat_constant(LLVMValueRef call, const char *name)
{
    int64_t number = 0;
    if (!g_str_equal(name, "vd0") &&
        !(g_str_has_prefix(name, "lvsplat") && is_number(LLVMGetOperand(call, 0), &number)))
        return NULL;
    if (g_str_equal(name, "lvsplath"))
        number = (number & 0xffff) * 0x00010001;
    if (g_str_equal(name, "lvsplatb"))
        number = (number & 0xff) * 0x01010101;
    LLVMValueRef lanes[VECTOR_BYTES / 4];
    for (size_t i = 0; i < G_N_ELEMENTS(lanes); i++)
        lanes[i] = LLVMConstInt(LLVMGetElementType(LLVMTypeOf(call)), (uint32_t)number, false);
    return LLVMConstVector(lanes, G_N_ELEMENTS(lanes));
}

/* Clang passes predicates around as vectors, and splats constants by a call. */
static LLVMValueRef simplified(LLVMValueRef call)
{
    char buffers[2][64];
    const char *name = intrinsic_name(call, buffers[0]);
    if (!*name || LLVMGetNumArgOperands(call) == 0)
        return splat_constant(call, name);
    LLVMValueRef operand = LLVMGetOperand(call, 0);
    const char *source = intrinsic_name(operand, buffers[1]);
    if (g_str_equal(name, "vandvrt") && g_str_equal(source, "vandqrt") &&
        is_all_ones(LLVMGetOperand(call, 1)) && is_all_ones(LLVMGetOperand(operand, 1)))
        return LLVMGetOperand(operand, 0);
    if (g_str_equal(source, "vcombine") && (g_str_equal(name, "lo") || g_str_equal(name, "hi")))
        return LLVMGetOperand(operand, g_str_equal(name, "lo"));
    return splat_constant(call, name);
}

#define EACH_BLOCK(block, module)                                                                  \
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function;                           \
         function = LLVMGetNextFunction(function))                                                 \
        for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;                    \
             (block) = LLVMGetNextBasicBlock(block))

void simplify_intrinsics(LLVMModuleRef module)
{
    EACH_BLOCK (block, module)
        EACH_INSTRUCTION (instruction, block) {
            LLVMValueRef simpler = simplified(instruction);
            if (simpler)
                LLVMReplaceAllUsesWith(instruction, simpler);
        }
}

static bool has_vectors(LLVMBasicBlockRef block)
{
    EACH_INSTRUCTION (instruction, block) {
        LLVMValueRef value =
            is_opcode(instruction, LLVMStore) ? LLVMGetOperand(instruction, 0) : instruction;
        if (LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMVectorTypeKind)
            return true;
    }
    return false;
}

struct contest {
    struct source *source;
    struct body *best;
    const char *obstacle;
    int least_interval, constant_count, mask_count;
};

/* Returns whether other variants are worth a try. */
static bool try_variant(struct contest *contest, struct variant variant)
{
    struct body *body = body_create(contest->source, variant);
    bool is_readable = read_body(body) && tie_registers(body);
    contest->constant_count = body->constant_count;
    contest->mask_count = body->mask_count;
    if (is_readable && (!variant.longest_life || body->copy_count > 0)) {
        fuse_accesses(body);
        contest->least_interval =
            contest->least_interval ? contest->least_interval : least_interval(body);
        if (find_schedule(body, contest->best ? estimated_cost(contest->best) : INT_MAX)) {
            struct body *loser = contest->best;
            contest->best = body;
            body = loser;
        }
    }
    contest->obstacle = body && !contest->obstacle ? body->obstacle : contest->obstacle;
    body_destroy(body);
    return is_readable &&
           !(contest->best && contest->best->interval <= contest->least_interval * 33 / 32);
}

static void try_variants(struct contest *contest, bool frees_masks)
{
    static const int kept_constants[] = {ALL_CONSTANTS, 12, 6};
    for (size_t i = 0; i < G_N_ELEMENTS(kept_constants); i++) {
        struct variant variant = {kept_constants[i], 0, frees_masks};
        if (i > 0 && contest->constant_count <= kept_constants[i])
            continue;
        bool goes_on = try_variant(contest, variant);
        variant.longest_life = MAX(2, contest->least_interval * 2 / 3);
        if (!contest->best && contest->mask_count > 0 && goes_on) {
            try_variants(contest, true);
            return;
        }
        if (!goes_on || !try_variant(contest, variant))
            return;
    }
}

static void schedule_loop(struct source *source)
{
    struct contest contest = {.source = source};
    int64_t trips;
    if (source->is_cold || !has_vectors(source->block) ||
        (is_number(source->trips, &trips) && trips == 1))
        return;
    try_variants(&contest, false);
    const struct body *best = contest.best;
    if (!best) {
        report(source->compilation, NOWHERE, "a vector loop is left to LLVM's scheduler, since %s",
               contest.obstacle);
        return;
    }
    report(source->compilation, NOWHERE,
           "a vector loop of %d instructions takes %d packets an iteration (its units need %d), "
           "and %d to finish one",
           best->node_count, best->interval, contest.least_interval, best->length);
    replace_loop(contest.best);
    body_destroy(contest.best);
}

bool pipeline_loops(struct compilation *compilation)
{
    LLVMModuleRef module = compilation->llvm.module;
    if (compilation->options.is_unscheduled) {
        report(compilation, NOWHERE,
               "all loops are left to LLVM's scheduler, since it ran out of registers");
        return true;
    }
    EACH_BLOCK (block, module) {
        struct source source;
        if (source_open(&source, compilation, block))
            schedule_loop(&source);
        source_close(&source);
    }
    return true;
}
