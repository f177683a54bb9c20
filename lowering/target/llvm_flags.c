#include "lowering/target/llvm_flags.h"

#include <stdbool.h>

static const struct {
    const char *condition, *option;
} flags[] = {
#include "llvm_flags.inc"
};

static bool holds(const char *condition, int arch)
{
    g_autofree char *name = g_strdup_printf("v%d", arch);
    return !*condition || g_str_equal(condition, name);
}

void add_kernel_llvm_flags(GStrvBuilder *arguments, int arch)
{
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
        if (holds(flags[i].condition, arch))
            g_strv_builder_add(arguments, flags[i].option);
}

void add_foreign_llvm_flags(GStrvBuilder *arguments, int arch)
{
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
        if (holds(flags[i].condition, arch) || g_str_equal(flags[i].condition, "foreign"))
            g_strv_builder_add_many(arguments, "-mllvm", flags[i].option, NULL);
}
