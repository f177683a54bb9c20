/* Collects frame sizes from LLVM's diagnostics, and sums them along the call graph. */
#include "lowering/llvm/stack.h"

#include "lowering/llvm/codegen.h"

#include <string.h>

/* Beyond the size that is reported, a frame holds the saved frame pointer and return address, and
 * one with room for a vector may be moved down to a multiple of 128. */
enum { LINKAGE_BYTES = 8 };

/* The dots of a few rows spill vectors, and the quantized one's slow path calls the float dots. */
enum { LIBRARY_STACK_BYTES = 1536, DEEP_DOT_STACK_BYTES = 2560 };

int64_t stack_of_library(LLVMModuleRef module)
{
    EACH_FUNCTION (function, module)
        if (g_regex_match_simple("^trihex_dot_f.._(quantized|rows|transposed)",
                                 LLVMGetValueName2(function, &(size_t){0}), 0, 0))
            return DEEP_DOT_STACK_BYTES;
    return LIBRARY_STACK_BYTES;
}

GHashTable *stack_record_frames(LLVMModuleRef module)
{
    static const char key[] = "warn-stack-size";
    LLVMAttributeRef warn =
        LLVMCreateStringAttribute(LLVMGetModuleContext(module), key, sizeof key - 1, "0", 1);
    EACH_FUNCTION (function, module)
        LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, warn);
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

void stack_note_frame(GHashTable *frames, const char *diagnostic)
{
    g_auto(GStrv) parts = g_regex_split_simple(
        "stack frame size \\((\\d+)\\) exceeds limit \\(0\\) in function '(.*)'", diagnostic, 0, 0);
    if (g_strv_length(parts) < 3)
        return;
    guint bytes = (guint)g_ascii_strtoull(parts[1], NULL, 10);
    g_hash_table_insert(frames, g_strdup(parts[2]), GUINT_TO_POINTER(bytes));
}

static int64_t depth_from(GHashTable *frames, LLVMValueRef function, GHashTable *depths)
{
    gpointer known = NULL;
    if (g_hash_table_lookup_extended(depths, function, NULL, &known))
        return GPOINTER_TO_UINT(known);
    g_hash_table_insert(depths, function, NULL);

    int64_t below = 0;
    EACH_INSTRUCTION_OF(at, function)
    {
        LLVMValueRef callee = LLVMIsACallInst(at) ? LLVMGetCalledValue(at) : NULL;
        if (LLVMIsAFunction(callee) && !LLVMIsDeclaration(callee))
            below = MAX(below, depth_from(frames, callee, depths));
    }
    int64_t frame =
        GPOINTER_TO_UINT(g_hash_table_lookup(frames, LLVMGetValueName2(function, &(size_t){0})));
    int64_t depth = below + frame + LINKAGE_BYTES + (frame >= VECTOR_BYTES ? VECTOR_BYTES : 0);
    g_hash_table_insert(depths, function, GUINT_TO_POINTER(depth));
    return depth;
}

int64_t stack_depth(GHashTable *frames, LLVMValueRef function)
{
    g_autoptr(GHashTable) depths = g_hash_table_new(NULL, NULL);
    return depth_from(frames, function, depths);
}
