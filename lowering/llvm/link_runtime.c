/* Links the runtime's bitcode and the launch into the kernel's module. */
#include "lowering/llvm/link_runtime.h"

#include "lowering/llvm/codegen.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/Core.h>
#include <llvm-c/Linker.h>
#include <string.h>

#define EACH_GLOBAL(global, module)                                                                \
    for (LLVMValueRef global = LLVMGetFirstGlobal(module); global;                                 \
         (global) = LLVMGetNextGlobal(global))

static void set_linkage(LLVMValueRef value, LLVMLinkage linkage)
{
    if (!LLVMIsDeclaration(value) && LLVMGetLinkage(value) != LLVMInternalLinkage &&
        LLVMGetLinkage(value) != LLVMPrivateLinkage)
        LLVMSetLinkage(value, linkage);
}

static void set_linkages(LLVMModuleRef module, LLVMLinkage linkage)
{
    EACH_FUNCTION (function, module)
        set_linkage(function, linkage);
    EACH_GLOBAL (global, module)
        set_linkage(global, linkage);
}

/* The linker reads a link-once function's body only if something calls it. */
static bool link_lazily(struct compilation *compilation, LLVMModuleRef module, const char *path)
{
    LLVMMemoryBufferRef buffer = NULL;
    LLVMModuleRef library = NULL;
    char *message = NULL;
    if (LLVMCreateMemoryBufferWithContentsOfFile(path, &buffer, &message)) {
        fail(compilation, NOWHERE, "cannot read trihex's runtime, %s: %s", path, message);
        LLVMDisposeMessage(message);
        return false;
    }
    if (LLVMGetBitcodeModuleInContext2(LLVMGetModuleContext(module), buffer, &library))
        return fail_internal(compilation, NOWHERE, "%s is damaged", path);
    set_linkages(library, LLVMLinkOnceODRLinkage);
    return !LLVMLinkModules2(module, library) ||
           fail_internal(compilation, NOWHERE, "cannot link %s", path);
}

static void add_attribute(LLVMValueRef function, const char *name)
{
    unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
    LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                            LLVMCreateEnumAttribute(LLVMGetValueContext(function), kind, 0));
}

static void add_constant(LLVMModuleRef module, const char *name, LLVMTypeRef type, int64_t value)
{
    LLVMValueRef global = LLVMAddGlobal(module, type, name);
    LLVMSetInitializer(global, LLVMConstInt(type, (uint64_t)value, false));
    LLVMSetGlobalConstant(global, true);
}

/* Defines and declares what kernels-rt/launch.c expects. */
static bool prepare_launch(struct compilation *compilation, LLVMModuleRef module)
{
    LLVMValueRef row = LLVMGetNamedFunction(module, "trihex_row");
    if (!row || LLVMIsDeclaration(row))
        return fail(compilation, NOWHERE, "the module does not define 'trihex_row'");
    /* The launch calls it from two places. Inlining would double the code to save a packet. */
    add_attribute(row, "noinline");

    LLVMContextRef context = LLVMGetModuleContext(module);
    LLVMTypeRef byte = LLVMInt8TypeInContext(context);
    add_constant(module, "trihex_needs_scratch", byte, compilation->interface.scratch_bytes > 0);
    add_constant(module, "trihex_parts", LLVMInt32TypeInContext(context),
                 compilation->interface.parts);
    LLVMAddFunction(module, "trihex_run", LLVMFunctionType(byte, NULL, 0, false));
    return true;
}

static bool uses_hvx_float(LLVMModuleRef module)
{
    EACH_FUNCTION (function, module)
        if (g_regex_match_simple("^(llvm\\.hexagon\\.V6\\..*[qsh]f|trihex_dot_f)",
                                 LLVMGetValueName2(function, &(size_t){0}), 0, 0))
            return true;
    return false;
}

/* Code with no HVX float runs on any later core, so trihex_is_wrong_core is defined to return 0. */
static void accept_any_core(LLVMModuleRef module)
{
    LLVMContextRef context = LLVMGetModuleContext(module);
    LLVMValueRef test = LLVMGetNamedFunction(module, "trihex_is_wrong_core");
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
    LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, test, ""));
    LLVMBuildRet(builder, LLVMConstNull(LLVMInt32TypeInContext(context)));
    LLVMDisposeBuilder(builder);
    add_attribute(test, "alwaysinline");
}

static bool link_routines(struct compilation *compilation, LLVMModuleRef module)
{
    const struct options *options = &compilation->options;
    g_autofree char *launch =
        features_of(options->arch)->has_extended_qfloat
            ? g_strdup_printf("%s/v%d/launch.bc", options->runtime, options->arch)
            : g_strdup_printf("%s/launch.bc", options->runtime);
    g_autofree char *runtime =
        g_strdup_printf("%s/v%d/runtime.bc", options->runtime, options->arch);
    if (!link_lazily(compilation, module, runtime) || !prepare_launch(compilation, module) ||
        !link_lazily(compilation, module, launch))
        return false;
    if (uses_hvx_float(module))
        return link_lazily(compilation, module, runtime);
    accept_any_core(module);
    return true;
}

bool link_runtime(struct compilation *compilation)
{
    LLVMModuleRef module = compilation->llvm.module;
    if (!link_routines(compilation, module))
        return false;

    set_linkages(module, LLVMInternalLinkage);
    EACH_FUNCTION (function, module) {
        /* All of it is compiled for the one target machine. */
        static const char *const overrides[] = {"target-cpu", "target-features", "frame-pointer"};
        for (size_t i = 0; i < G_N_ELEMENTS(overrides); i++)
            LLVMRemoveStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, overrides[i],
                                             (unsigned)strlen(overrides[i]));
        add_attribute(function, "nounwind");
    }
    LLVMValueRef entry = LLVMGetNamedFunction(module, "trihex_run");
    LLVMSetLinkage(entry, LLVMExternalLinkage);
    LLVMSetVisibility(entry, LLVMDefaultVisibility);
    return verify_llvm(compilation);
}
