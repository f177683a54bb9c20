#include "lowering/target/llvm_flags.h"

static const struct {
    const char *option;
    int only_arch; /* 0 for all */
} flags[] = {
#include "llvm_flags.inc"
};

void add_llvm_flags(GStrvBuilder *arguments, int arch, const char *before)
{
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
        if (flags[i].only_arch != 0 && flags[i].only_arch != arch)
            continue;
        if (before)
            g_strv_builder_add(arguments, before);
        g_strv_builder_add(arguments, flags[i].option);
    }
}
