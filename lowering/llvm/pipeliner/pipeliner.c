/* Finds the loops to pipeline, and keeps the cheapest schedule among variants of each body. */
#include "lowering/llvm/pipeliner/pipeliner.h"

#include "lowering/llvm/pipeliner/read_loop.h"

#define ALL_CONSTANTS 32
#define MANY_INVARIANTS 10

static bool is_all_ones(LLVMValueRef value)
{
    int64_t number;
    return is_llvm_int(value, &number) && number == -1;
}

static LLVMValueRef splat_constant(LLVMValueRef call, const char *name)
{
    int64_t number = 0;
    if (!g_str_equal(name, "vd0") &&
        !(g_str_has_prefix(name, "lvsplat") && is_llvm_int(LLVMGetOperand(call, 0), &number)))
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

/* A simpler value for the call, or NULL. The runtime's C passes predicates around as vectors, and
 * splats constants by a call. */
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
            has_opcode(instruction, LLVMStore) ? LLVMGetOperand(instruction, 0) : instruction;
        if (LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMVectorTypeKind)
            return true;
    }
    return false;
}

struct variant_search {
    struct source_loop *source;
    struct loop_body *best;
    const char *bail_reason;
    int res_mii, constant_count, mask_count;
    bool is_brief;
};

/* Returns whether other variants are worth a try. */
static bool try_variant(struct variant_search *search, struct body_variant variant)
{
    struct loop_body *body = loop_body_create(search->source, variant);
    bool is_readable = read_loop_body(body) && find_qfloat_values(body) && tie_registers(body);
    search->constant_count = body->constant_count;
    search->mask_count = body->mask_count;
    if (is_readable && (!variant.max_lifetime || body->copy_count > 0)) {
        fold_accesses(body);
        search->res_mii = search->res_mii ? search->res_mii : res_mii(body);
        if (modulo_schedule(body, search->best ? schedule_cost(search->best) : INT_MAX,
                            search->is_brief)) {
            struct loop_body *loser = search->best;
            search->best = body;
            body = loser;
        }
    }
    search->bail_reason = body && !search->bail_reason ? body->bail_reason : search->bail_reason;
    loop_body_destroy(body);
    return is_readable && !(search->best && search->best->ii <= search->res_mii * 33 / 32);
}

/* Tries variants that need ever fewer registers, until one comes within about 3% of ResMII. */
static void try_variants(struct variant_search *search, bool masks_in_vectors)
{
    static const int kept_constants[] = {ALL_CONSTANTS, 12, 6};
    for (size_t i = 0; i < G_N_ELEMENTS(kept_constants); i++) {
        struct body_variant variant = {kept_constants[i], .masks_in_vectors = masks_in_vectors};
        if (i > 0 && search->constant_count <= kept_constants[i])
            continue;
        bool goes_on = try_variant(search, variant);
        variant.max_lifetime = MAX(2, search->res_mii * 5 / 6);
        if (!search->best && search->mask_count > 0 && goes_on) {
            try_variants(search, true);
            return;
        }
        if (!goes_on || !try_variant(search, variant))
            return;
        /* A loop that ends far above ResMII has room for longer lifetimes, and so fewer copies. */
        for (int sixths = 7; sixths >= 6; sixths--) {
            variant.max_lifetime = search->res_mii * sixths / 6;
            if (search->best && search->best->ii > search->res_mii * 7 / 6 &&
                !try_variant(search, variant))
                return;
        }
    }
}

/* A filter's weights and a requantization's scales can leave too few registers to overlap in. */
static void try_spilling(struct variant_search *search)
{
    static const int kept[] = {18, 14, 10};
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++) {
        if (search->best && search->best->ii <= search->res_mii * 9 / 8)
            return;
        struct body_variant variant = {kept[i], MAX(2, search->res_mii), .spills = true};
        if (i > 0 && search->constant_count <= kept[i])
            continue;
        try_variant(search, variant);
        variant.max_lifetime = 0;
        if (search->constant_count > kept[i])
            try_variant(search, variant);
    }
}

static int count_invariant_vectors(const struct source_loop *source)
{
    g_autoptr(GHashTable) found = g_hash_table_new(NULL, NULL);
    EACH_INSTRUCTION (instruction, source->block)
        for (int i = 0; !has_opcode(instruction, LLVMPHI) && i < LLVMGetNumOperands(instruction);
             i++) {
            LLVMValueRef operand = LLVMGetOperand(instruction, i);
            if (LLVMIsAInstruction(operand) && is_hvx_vector(operand) &&
                !is_in_loop(source, operand))
                g_hash_table_add(found, operand);
        }
    return (int)g_hash_table_size(found);
}

/* A search that fails takes longest, and a kernel's loops are often alike. So after a few
 * `failures`, the rest are brief. */
static void schedule_loop(struct source_loop *source, int *failures)
{
    struct variant_search search = {.source = source, .is_brief = *failures >= 2};
    int64_t trips;
    if (source->is_cold || !has_vectors(source->block) ||
        (is_llvm_int(source->trips, &trips) && trips == 1))
        return;
    try_variants(&search, false);
    if (count_invariant_vectors(source) > MANY_INVARIANTS)
        try_spilling(&search);
    const struct loop_body *best = search.best;
    if (!best) {
        report(source->compilation, NOWHERE, "a vector loop is left to LLVM's scheduler, since %s",
               search.bail_reason);
        *failures += search.res_mii > 0;
        return;
    }
    report(source->compilation, NOWHERE,
           "a vector loop of %d instructions starts an iteration every %d packets (its II; "
           "ResMII is %d), and takes %d to finish one",
           best->node_count, best->ii, search.res_mii, best->length);
    replace_loop_with_asm(search.best);
    loop_body_destroy(search.best);
}

bool pipeline_loops(struct compilation *compilation)
{
    LLVMModuleRef module = compilation->llvm.module;
    if (compilation->options.is_unscheduled) {
        report(compilation, NOWHERE,
               "all loops are left to LLVM's scheduler, since it ran out of registers");
        return true;
    }
    int failures = 0;
    EACH_BLOCK (block, module) {
        struct source_loop source;
        if (source_loop_open(&source, compilation, block))
            schedule_loop(&source, &failures);
        source_loop_close(&source);
    }
    return true;
}
