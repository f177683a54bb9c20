#include "toolchain/commands.h"
#include "toolchain/crash.h"
#include "toolchain/files.h"
#include "toolchain/paths.h"

#include <errno.h>
#include <llvm-c/Core.h>
#include <stdio.h>

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"compile", cmd_compile, "compile Triton IR to a Hexagon object and a C header"},
    {"run", cmd_run, "run one case under the simulator and save its buffers"},
    {"check", cmd_check, "run cases under the simulator and compare their results"},
    {"sim", cmd_sim, "run a Hexagon program under the simulator"},
    {"image", cmd_image, "link kernels and C into a library or a program"},
    {"boards", cmd_boards, "list the boards"},
};

static void print_help(FILE *out)
{
    fputs("usage: trihex COMMAND [OPTION...]\n"
          "Compiles Triton kernels for Hexagon HVX, and checks them under QEMU.\n\n",
          out);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(out, "  %-9s %s\n", commands[i].name, commands[i].summary);
    fputs("\n`trihex COMMAND --help` lists a command's options; `trihex --version` the version.\n"
          "`trihex --print-prefix` names the folder with its headers, libraries and examples.\n"
          "Status: 0 success; 1 bad input, a failed check or a kernel fault; 2 bad usage;\n"
          "3 a fault of trihex itself.\n",
          out);
}

static void print_version(void)
{
    unsigned major = 0;
    unsigned minor = 0;
    unsigned patch = 0;
    LLVMGetVersion(&major, &minor, &patch);
    printf("trihex %s (LLVM %u.%u.%u)\n", TRIHEX_VERSION, major, minor, patch);
}

static void print_prefix(void)
{
    g_autofree char *prefix = tree_path("%s", "");
    puts(prefix);
}

static int dispatch(int argc, char **argv)
{
    if (argc == 0) {
        print_help(stderr);
        return STATUS_USAGE;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (g_str_equal(argv[0], commands[i].name))
            return commands[i].run(argc, argv);
    if (g_str_equal(argv[0], "--help") || g_str_equal(argv[0], "-h"))
        print_help(stdout);
    else if (g_str_equal(argv[0], "--version"))
        print_version();
    else if (g_str_equal(argv[0], "--print-prefix"))
        print_prefix();
    else
        return usage_error(NULL, "unknown command '%s'", argv[0]);
    return STATUS_OK;
}

int main(int argc, char **argv)
{
    install_signal_handlers();
    int status = dispatch(argc - 1, argv + 1);
    remove_temporaries();
    if (fflush(stdout) != 0 && status == STATUS_OK) {
        fprintf(stderr, "trihex: error: cannot write standard output: %s\n", g_strerror(errno));
        return STATUS_FAILED;
    }
    return status;
}
