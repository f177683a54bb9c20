#include "toolchain/effort.h"

#include <glib.h>
#include <llvm-c/Core.h>
#include <llvm-c/Support.h>
#include <stdbool.h>

/* In LLVM instructions. Inductor's largest kernels have about half as many. */
enum { LARGE_FUNCTION = 10000, LARGE_BLOCK = 2000, HUGE_BLOCK = 8000 };
enum { MANY_BLOCKS = 1500 };

struct sizes {
    int function, block, block_count;
};

static struct sizes largest_parts(LLVMModuleRef module)
{
    struct sizes largest = {0};
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function;
         function = LLVMGetNextFunction(function)) {
        int total = 0;
        for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
             block = LLVMGetNextBasicBlock(block)) {
            int count = 0;
            for (LLVMValueRef at = LLVMGetFirstInstruction(block); at;
                 at = LLVMGetNextInstruction(at))
                count++;
            largest.block = MAX(largest.block, count);
            total += count;
        }
        largest.function = MAX(largest.function, total);
        largest.block_count = MAX(largest.block_count, (int)LLVMCountBasicBlocks(function));
    }
    return largest;
}

/* Each of these passes takes time that grows with the square of a function's or a loop's size. */
void limit_effort(LLVMModuleRef module)
{
    struct sizes sizes = largest_parts(module);
    bool is_large = sizes.function > LARGE_FUNCTION;
    bool schedules = sizes.block <= HUGE_BLOCK && sizes.block_count <= MANY_BLOCKS;
    const char *options[] = {
        "trihex",
        is_large ? "-hexagon-bit=false" : "-hexagon-bit=true",
        is_large ? "-hexagon-loop-resched=false" : "-hexagon-loop-resched=true",
        is_large ? "-hexagon-opt-spill=false" : "-hexagon-opt-spill=true",
        schedules ? "-enable-misched=true" : "-enable-misched=false",
        sizes.block > HUGE_BLOCK ? "-disable-post-ra=true" : "-disable-post-ra=false",
        sizes.block > LARGE_BLOCK ? "-enable-pipeliner=false" : "-enable-pipeliner=true",
    };
    LLVMParseCommandLineOptions(G_N_ELEMENTS(options), options, "");
}
