#include "toolchain/commands.h"
#include "toolchain/compile.h"
#include "toolchain/files.h"
#include "toolchain/header.h"
#include "toolchain/names.h"

#include <stdio.h>
#include <unistd.h>

static const char help[] =
    "usage: trihex compile KERNEL.ttir [OPTION...]\n"
    "Compiles a Triton kernel to a self-contained Hexagon object. '-' is standard input or "
    "output.\n"
    "\n"
    "  -o FILE            the output (default KERNEL.o; standard output for text)\n"
    "  --header FILE      also write the C header\n"
    "  --entry FUNCTION   which public function, if there are several\n"
    "  --name SYMBOL      export SYMBOL_run (default: the function's name)\n"
    "  --emit STAGE       stop at ttir, linalg, vector, llvm, asm or obj (default)\n"
    "  --report           say how each access and loop was lowered, and why\n"
    "  -g                 add line tables\n" TARGET_HELP "\n"
    "To look inside the compiler:\n"
    "  --list-passes      print the passes in order, and stop\n"
    "  --print-after PASS write the IR to standard error after PASS, or after 'all'\n"
    "  --run-pass PASS    run only PASS, on IR that this version printed, and print the result\n"
    "  --verify-each      check the IR after every pass\n";

enum {
    OPTION_HEADER = OPTION_OWN,
    OPTION_ENTRY,
    OPTION_NAME,
    OPTION_EMIT,
    OPTION_REPORT,
    OPTION_LIST_PASSES,
    OPTION_PRINT_AFTER,
    OPTION_RUN_PASS,
    OPTION_VERIFY_EACH,
};

static const struct option long_options[] = {
    {"output", required_argument, NULL, 'o'},
    {"header", required_argument, NULL, OPTION_HEADER},
    {"entry", required_argument, NULL, OPTION_ENTRY},
    {"name", required_argument, NULL, OPTION_NAME},
    {"emit", required_argument, NULL, OPTION_EMIT},
    {"report", no_argument, NULL, OPTION_REPORT},
    {"list-passes", no_argument, NULL, OPTION_LIST_PASSES},
    {"print-after", required_argument, NULL, OPTION_PRINT_AFTER},
    {"run-pass", required_argument, NULL, OPTION_RUN_PASS},
    {"verify-each", no_argument, NULL, OPTION_VERIFY_EACH},
    {"help", no_argument, NULL, 'h'},
    TARGET_OPTIONS,
    {0},
};

struct command {
    struct target target;
    struct compile_request request;
    const char *output, *header;
    bool report, help, lists_passes;
};

static bool emit_named(const char *name, enum emit *emit)
{
    static const char *const names[] = {
        [EMIT_OBJ] = "obj",       [EMIT_TTIR] = "ttir", [EMIT_LINALG] = "linalg",
        [EMIT_VECTOR] = "vector", [EMIT_LLVM] = "llvm", [EMIT_ASM] = "asm",
    };
    for (*emit = 0; *emit < G_N_ELEMENTS(names); ++*emit)
        if (g_str_equal(name, names[*emit]))
            return true;
    return false;
}

static enum status take_pass(struct pass_options *options, int option, const char *command)
{
    const struct pass *pass = pass_named(optarg);
    if (option == OPTION_PRINT_AFTER && g_str_equal(optarg, "all"))
        options->print_after = ~(pass_set)0;
    else if (!pass)
        return usage_error(command, "there is no pass '%s'; --list-passes names them", optarg);
    else if (option == OPTION_PRINT_AFTER)
        options->print_after |= pass_bit(pass);
    else if (options->only)
        return usage_error(command, "--run-pass takes one pass; pipe its output to the next");
    else
        options->only = pass;
    return STATUS_OK;
}

static void list_passes(void)
{
    for (const struct pass *pass = passes; pass->name; pass++)
        printf("%-22s %-7s %s\n", pass->name, stage_names[pass->stage], pass->summary);
}

static enum status take_option(struct command *command, int option, char **argv)
{
    switch (option) {
    case 'o':
        command->output = optarg;
        return STATUS_OK;
    case 'g':
        command->request.line_tables = true;
        return STATUS_OK;
    case 'h':
        command->help = true;
        return STATUS_OK;
    case OPTION_HEADER:
        command->header = optarg;
        return STATUS_OK;
    case OPTION_ENTRY:
        command->request.entry = optarg;
        return STATUS_OK;
    case OPTION_REPORT:
        command->report = true;
        return STATUS_OK;
    case OPTION_LIST_PASSES:
        command->lists_passes = true;
        return STATUS_OK;
    case OPTION_VERIFY_EACH:
        command->request.passes.verify_each = true;
        return STATUS_OK;
    case OPTION_PRINT_AFTER:
    case OPTION_RUN_PASS:
        return take_pass(&command->request.passes, option, argv[0]);
    case OPTION_NAME:
        command->request.symbol = optarg;
        return is_identifier(optarg)
                   ? STATUS_OK
                   : usage_error(argv[0], "--name takes a C identifier, not '%s'", optarg);
    case OPTION_EMIT:
        return emit_named(optarg, &command->request.emit)
                   ? STATUS_OK
                   : usage_error(argv[0],
                                 "--emit takes ttir, linalg, vector, llvm, asm or obj, not '%s'",
                                 optarg);
    default:
        return target_option(&command->target, option, argv) ? STATUS_OK : STATUS_USAGE;
    }
}

static char *default_output(const struct compile_request *request)
{
    if (request->emit != EMIT_OBJ || g_str_equal(request->path, "-"))
        return g_strdup("-");
    g_autofree char *stem = path_stem(request->path);
    return g_strconcat(stem, ".o", NULL);
}

/* A header gives sizes that only the object knows. */
static GBytes *make_header(struct compile_request request, const struct kernel *kernel,
                           GError **error)
{
    if (request.emit == EMIT_OBJ)
        return kernel_header(kernel, error);
    request.emit = EMIT_OBJ;
    request.passes = (struct pass_options){0};
    struct kernel *object = compile(&request, error);
    GBytes *header = object ? kernel_header(object, error) : NULL;
    kernel_free(object);
    return header;
}

static bool write_results(const struct command *command, const struct kernel *kernel,
                          GError **error)
{
    g_autoptr(GBytes) header = NULL;
    if (command->header && !(header = make_header(command->request, kernel, error)))
        return false;
    struct output outputs[] = {{.path = command->output, .bytes = kernel->output},
                               {.path = command->header, .bytes = header}};
    if (!write_files(outputs, header ? 2 : 1, error))
        return false;
    bool stdout_is_taken = g_str_equal(command->output, "-") || !g_strcmp0(command->header, "-");
    fputs(kernel->warnings, stderr);
    if (command->report)
        fputs(kernel->report, stdout_is_taken ? stderr : stdout);
    return true;
}

static bool run(struct command *command, GError **error)
{
    if (!target_load(&command->target, error))
        return false;
    g_autoptr(GBytes) text = read_source(command->request.path, error);
    command->request.target = &command->target;
    command->request.text = text;
    struct kernel *kernel = text ? compile(&command->request, error) : NULL;
    bool ok = kernel && write_results(command, kernel, error);
    kernel_free(kernel);
    return ok;
}

static enum status check_paths(const struct command *command, const char *name)
{
    const char *input = command->request.path;
    if (is_same_file(input, command->output) ||
        (command->header && is_same_file(input, command->header)))
        return usage_error(name, "the output would overwrite the input, '%s'", input);
    if (command->header && (g_str_equal(command->output, command->header) ||
                            is_same_file(command->output, command->header)))
        return usage_error(name, "the output and the header would both go to '%s'",
                           command->header);
    if (command->request.emit == EMIT_OBJ && g_str_equal(command->output, "-") &&
        isatty(STDOUT_FILENO))
        return usage_error(name, "the object would go to a terminal; give -o FILE");
    return STATUS_OK;
}

int cmd_compile(int argc, char **argv)
{
    struct command command = {.target = TARGET_DEFAULTS};
    for (int option; (option = getopt_long(argc, argv, ":o:gh", long_options, NULL)) != -1;)
        if (take_option(&command, option, argv) != STATUS_OK)
            return STATUS_USAGE;
    if (command.help) {
        fputs(help, stdout);
        return STATUS_OK;
    }
    if (command.lists_passes) {
        list_passes();
        return STATUS_OK;
    }
    if (command.request.passes.only) {
        if (command.request.emit != EMIT_OBJ || command.header)
            return usage_error(argv[0], "--run-pass prints IR, so it takes no --emit or --header");
        command.request.emit = EMIT_TTIR; /* any text */
    }
    if (argc - optind != 1)
        return usage_error(argv[0], "compile takes one kernel, and was given %d", argc - optind);
    command.request.path = argv[optind];
    g_autofree char *fallback = default_output(&command.request);
    if (!command.output)
        command.output = fallback;
    if (check_paths(&command, argv[0]) != STATUS_OK)
        return STATUS_USAGE;

    g_autoptr(GError) error = NULL;
    bool ok = run(&command, &error);
    target_clear(&command.target);
    return ok ? STATUS_OK : print_error(error);
}
