/* Limits inlining, and turns off slow back-end passes, by the size of the module. */
#include "lowering/llvm/effort.h"

#include "lowering/llvm/codegen.h"

#include <llvm-c/Core.h>
#include <llvm-c/Support.h>
#include <string.h>

/* In LLVM instructions. Inductor's largest kernels have about half as many. */
enum { LARGE_FUNCTION = 10000, HUGE_BLOCK = 6000 };
enum { MANY_BLOCKS = 1500 };

enum { MOST_INLINED = 30000 };

struct sizes {
    int function, block, block_count;
};

/* Scalar library calls, divisions and f64 products become several machine instructions. */
static int weight_of(LLVMValueRef instruction)
{
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    LLVMTypeKind type = LLVMGetTypeKind(LLVMTypeOf(instruction));
    bool is_call = opcode == LLVMCall && !LLVMIsAIntrinsicInst(instruction);
    bool is_long =
        is_call || opcode == LLVMFDiv || (opcode == LLVMFMul && type == LLVMDoubleTypeKind);
    return is_long && (type == LLVMFloatTypeKind || type == LLVMDoubleTypeKind) ? 8 : 1;
}

static struct sizes sizes_of(LLVMValueRef function)
{
    struct sizes sizes = {.block_count = (int)LLVMCountBasicBlocks(function)};
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block)) {
        int count = 0;
        for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at))
            count += weight_of(at);
        sizes.block = MAX(sizes.block, count);
        sizes.function += count;
    }
    return sizes;
}

static struct sizes largest_parts(LLVMModuleRef module)
{
    struct sizes largest = {0};
    EACH_FUNCTION (function, module) {
        struct sizes sizes = sizes_of(function);
        largest.function = MAX(largest.function, sizes.function);
        largest.block = MAX(largest.block, sizes.block);
        largest.block_count = MAX(largest.block_count, sizes.block_count);
    }
    return largest;
}

static unsigned always_inline(void)
{
    return LLVMGetEnumAttributeKindForName("alwaysinline", strlen("alwaysinline"));
}

static int64_t growth_by_inlining(LLVMValueRef function)
{
    if (!LLVMGetEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, always_inline()))
        return 0;
    int64_t calls = 0;
    for (LLVMUseRef use = LLVMGetFirstUse(function); use; use = LLVMGetNextUse(use))
        calls++;
    return calls * sizes_of(function).function;
}

static void limit_inlining(struct compilation *compilation, LLVMModuleRef module)
{
    for (;;) {
        LLVMValueRef worst = NULL;
        int64_t total = 0, most = 0;
        EACH_FUNCTION (function, module) {
            int64_t growth = growth_by_inlining(function);
            total += growth;
            worst = growth > most ? function : worst;
            most = MAX(most, growth);
        }
        if (total <= MOST_INLINED)
            return;
        LLVMRemoveEnumAttributeAtIndex(worst, LLVMAttributeFunctionIndex, always_inline());
        report(compilation, NOWHERE,
               "%s is called, since inlining it would make the code too large",
               LLVMGetValueName2(worst, &(size_t){0}));
    }
}

bool inline_runtime(struct compilation *compilation)
{
    limit_inlining(compilation, compilation->llvm.module);
    return run_llvm_passes(compilation, "always-inline,globaldce,function(sroa,early-cse)");
}

/* Each of these passes takes time that grows with the square of a function's or a loop's size. */
void limit_effort(LLVMModuleRef module)
{
    struct sizes sizes = largest_parts(module);
    bool is_large = sizes.function > LARGE_FUNCTION || sizes.block > HUGE_BLOCK;
    bool schedules = sizes.block <= HUGE_BLOCK && sizes.block_count <= MANY_BLOCKS;
    const char *options[] = {
        "trihex",
        is_large ? "-hexagon-bit=false" : "-hexagon-bit=true",
        is_large ? "-hexagon-cext=false" : "-hexagon-cext=true",
        is_large ? "-hexagon-loop-resched=false" : "-hexagon-loop-resched=true",
        is_large ? "-hexagon-opt-spill=false" : "-hexagon-opt-spill=true",
        schedules ? "-enable-misched=true" : "-enable-misched=false",
        sizes.block > HUGE_BLOCK ? "-disable-post-ra=true" : "-disable-post-ra=false",
    };
    LLVMParseCommandLineOptions(G_N_ELEMENTS(options), options, "");
}
