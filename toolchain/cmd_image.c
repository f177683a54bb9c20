#include "toolchain/case_runner.h"
#include "toolchain/commands.h"
#include "toolchain/files.h"
#include "toolchain/header.h"
#include "toolchain/image/image.h"
#include "toolchain/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <trihex/threads.h>

static const char help[] =
    "usage: trihex image INPUT... --kind KIND -o OUT [OPTION...]\n"
    "Links kernels and C. An input is TTIR (NAME=FILE names its kernel), a folder of .ttir files,\n"
    "C, assembly, an object or an archive. Also writes OUT.map and OUT.notices.\n"
    "\n"
    "  --kind lib         a static library and its header\n"
    "  --kind so          a shared object for QuRT, and its header\n"
    "  --kind sim         a program for `trihex sim`\n"
    "  --kind boot        a bare-metal program, as ELF and as a flat .bin\n"
    "  --cases PATH...    embed the cases under the paths, as NAME_selftest\n"
    "  --name NAME        the C may include \"NAME.h\" (default: from OUT, without 'lib')\n"
    "  --header FILE      where the header goes (default for lib and so: NAME.h beside OUT)\n"
    "  --prefix TEXT      put TEXT before each kernel name that comes from a function\n"
    "  --threads N        threads of a program (default: the board's HVX contexts, or 1)\n"
    "  --stack BYTES      the stack of each (default 65536)\n"
    "  -I FOLDER, -D MACRO[=VALUE]\n"
    "                     for the C\n"
    "  -g                 add line tables\n" TARGET_HELP;

enum {
    POSITIONAL = 1,
    OPTION_KIND = OPTION_AFTER_RUNNER,
    OPTION_CASES,
    OPTION_NAME,
    OPTION_HEADER,
    OPTION_PREFIX,
    OPTION_STACK,
};
enum { DEFAULT_STACK_BYTES = 64 << 10, LEAST_STACK_BYTES = 8 << 10, MOST_STACK_BYTES = 64 << 20 };

static const struct option long_options[] = {
    {"output", required_argument, NULL, 'o'},
    {"kind", required_argument, NULL, OPTION_KIND},
    {"cases", required_argument, NULL, OPTION_CASES},
    {"name", required_argument, NULL, OPTION_NAME},
    {"header", required_argument, NULL, OPTION_HEADER},
    {"prefix", required_argument, NULL, OPTION_PREFIX},
    {"threads", required_argument, NULL, OPTION_THREADS},
    {"stack", required_argument, NULL, OPTION_STACK},
    {"help", no_argument, NULL, 'h'},
    TARGET_OPTIONS,
    {0},
};

struct command {
    struct target target;
    struct image_request request;
    const char *output, *header;
    uint64_t threads;
    bool has_kind, follows_cases, help;
};

static bool take_kind(struct command *command, const char *name)
{
    static const char *const kinds[] = {
        [IMAGE_LIB] = "lib", [IMAGE_SO] = "so", [IMAGE_SIM] = "sim", [IMAGE_BOOT] = "boot"};
    for (enum image_kind kind = 0; kind < G_N_ELEMENTS(kinds); kind++)
        if (g_str_equal(optarg, kinds[kind])) {
            command->request.kind = kind;
            return command->has_kind = true;
        }
    usage_error(name, "--kind takes lib, so, sim or boot, not '%s'", optarg);
    return false;
}

static bool take_identifier(const char *name, const char *option, const char **identifier)
{
    *identifier = optarg;
    if (!is_identifier(optarg))
        usage_error(name, "%s takes a C identifier, not '%s'", option, optarg);
    return is_identifier(optarg);
}

static bool take_option(struct command *command, int option, char **argv)
{
    struct image_request *request = &command->request;
    /* The list after --cases ends at an option, or at a file that cannot be a case. */
    command->follows_cases =
        option == OPTION_CASES ||
        (command->follows_cases && option == POSITIONAL &&
         (g_str_has_suffix(optarg, ".json") || g_file_test(optarg, G_FILE_TEST_IS_DIR)));
    switch (option) {
    case POSITIONAL:
    case OPTION_CASES:
        g_ptr_array_add(command->follows_cases ? request->case_paths : request->inputs, optarg);
        return true;
    case 'I':
    case 'D':
        g_ptr_array_add(request->c_flags, option == 'I' ? "-I" : "-D");
        g_ptr_array_add(request->c_flags, optarg);
        return true;
    case 'o':
        command->output = optarg;
        return true;
    case OPTION_HEADER:
        command->header = optarg;
        return true;
    case 'g':
        return request->line_tables = true;
    case 'h':
        return command->help = true;
    case OPTION_KIND:
        return take_kind(command, argv[0]);
    case OPTION_NAME:
        return take_identifier(argv[0], "--name", &request->name);
    case OPTION_PREFIX:
        return take_identifier(argv[0], "--prefix", &request->prefix);
    case OPTION_THREADS:
        return number_option(argv[0], "--threads", 1, TRIHEX_MAX_THREADS, &command->threads);
    case OPTION_STACK:
        return number_option(argv[0], "--stack", LEAST_STACK_BYTES, MOST_STACK_BYTES,
                             &request->stack_bytes);
    default:
        return target_option(&command->target, option, argv);
    }
}

static bool fit_board(struct command *command, GError **error)
{
    const struct board *board = &command->target.board;
    int64_t most = command->target.hvx ? board->hvx_contexts : board->threads;
    if (most != BOARD_UNKNOWN && (int64_t)command->threads > most)
        return set_error(
            error, STATUS_FAILED, NULL, "--threads is %" PRIu64 ", but board %s has %" PRId64 " %s",
            command->threads, board->name, most, command->target.hvx ? "HVX contexts" : "threads");
    command->request.threads = command->threads ? (int)command->threads : (int)MAX(most, 1);
    command->request.stack_bytes = round_up(command->request.stack_bytes, VECTOR_BYTES);
    if (command->request.kind == IMAGE_BOOT &&
        (board->ram.address == BOARD_UNKNOWN || board->ram.bytes == BOARD_UNKNOWN))
        return set_error(error, STATUS_FAILED, NULL,
                         "board %s has no memory map to boot from; use --board qemu-virt, or a "
                         "board file with ram_address and ram_bytes",
                         board->name);
    return true;
}

/* NULL if none is to be written. */
static const char *header_path(const struct command *command, struct image *image)
{
    if (command->header || image_is_program(&command->request) || g_str_equal(command->output, "-"))
        return command->header;
    g_autofree char *folder = g_path_get_dirname(command->output);
    return image_format(image, "%s/%s.h", folder, command->request.name);
}

static bool is_input(const struct image *image, const char *path)
{
    const GPtrArray *lists[] = {image->sources, image->objects, image->archives};
    for (size_t list = 0; list < G_N_ELEMENTS(lists); list++)
        for (unsigned i = 0; i < lists[list]->len; i++)
            if (is_same_file(path, lists[list]->pdata[i]))
                return true;
    for (unsigned i = 0; i < image->kernels->len; i++)
        if (is_same_file(path, ((struct image_kernel *)image->kernels->pdata[i])->path))
            return true;
    return false;
}

static bool check_outputs(const struct image *image, const struct output *outputs, size_t count,
                          GError **error)
{
    for (size_t i = 0; i < count; i++) {
        if (is_input(image, outputs[i].path))
            return set_error(error, STATUS_USAGE, outputs[i].path,
                             "an output would overwrite this input");
        for (size_t j = 0; j < i; j++)
            if (g_str_equal(outputs[i].path, outputs[j].path))
                return set_error(error, STATUS_USAGE, outputs[i].path,
                                 "two outputs would go to this file");
    }
    return true;
}

static bool is_stream(const char *path)
{
    return g_str_equal(path, "-") || g_str_has_prefix(path, "/dev/");
}

static bool write_outputs(const struct command *command, struct image *image, GError **error)
{
    const char *out = command->output;
    const char *header = header_path(command, image);
    if (!command->header && header && g_file_test(header, G_FILE_TEST_EXISTS) &&
        !is_generated_header(header))
        return set_error(error, STATUS_FAILED, header,
                         "the header would replace this file, which trihex did not write; give "
                         "--header or --name");
    g_autoptr(GBytes) notices = image_notices(image, error);
    if (!notices)
        return false;
    struct output outputs[5] = {{out, image->output, image_is_program(&command->request)}};
    size_t count = 1;
    if (header)
        outputs[count++] = (struct output){header, image->header, false};
    /* A stream has nothing beside it. */
    if (!is_stream(out)) {
        outputs[count++] = (struct output){image_format(image, "%s.map", out), image->map, false};
        outputs[count++] = (struct output){image_format(image, "%s.notices", out), notices, false};
        int stem = (int)(strlen(out) - (g_str_has_suffix(out, ".elf") ? strlen(".elf") : 0));
        if (image->flat_binary)
            outputs[count++] = (struct output){image_format(image, "%.*s.bin", stem, out),
                                               image->flat_binary, false};
    }
    return check_outputs(image, outputs, count, error) && write_files(outputs, count, error);
}

static bool check_main(const struct image *image, GError **error)
{
    return !image_is_program(image->request) ||
           image->sources->len + image->objects->len + image->archives->len + image->cases->len ||
           set_error(error, STATUS_FAILED, NULL,
                     "a program needs C with a main function, or --cases");
}

static bool build(const struct command *command, GError **error)
{
    struct image image;
    bool ok = image_start(&image, &command->request, error) && image_read_inputs(&image, error) &&
              check_main(&image, error) && image_write_headers(&image, error) &&
              image_compile_sources(&image, error) && image_add_selftest(&image, error) &&
              image_share_routines(&image, error) && image_link(&image, error) &&
              write_outputs(command, &image, error);
    if (ok) {
        g_autofree char *table = image_table(&image);
        bool stdout_is_taken =
            g_str_equal(command->output, "-") || !g_strcmp0(command->header, "-");
        fputs(table, stdout_is_taken ? stderr : stdout);
    } else {
        g_autofree char *message = (*error)->message;
        (*error)->message = image_tidy_paths(&image, message);
    }
    image_clear(&image);
    return ok;
}

/* "kernels" for "out/libkernels.a". */
static char *default_name(const struct command *command)
{
    g_autofree char *stem =
        path_stem(g_str_equal(command->output, "-") ? "image" : command->output);
    bool drops_lib =
        !image_is_program(&command->request) && g_str_has_prefix(stem, "lib") && stem[3];
    return to_identifier(stem + (drops_lib ? 3 : 0));
}

int cmd_image(int argc, char **argv)
{
    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    g_autoptr(GPtrArray) case_paths = g_ptr_array_new();
    g_autoptr(GPtrArray) c_flags = g_ptr_array_new();
    struct command command = {.target = TARGET_DEFAULTS,
                              .request = {.target = &command.target,
                                          .inputs = inputs,
                                          .case_paths = case_paths,
                                          .c_flags = c_flags,
                                          .stack_bytes = DEFAULT_STACK_BYTES}};
    for (int option; (option = getopt_long(argc, argv, "-:o:I:D:gh", long_options, NULL)) != -1;)
        if (!take_option(&command, option, argv))
            return STATUS_USAGE;
    while (optind < argc)
        g_ptr_array_add(inputs, argv[optind++]);
    if (command.help) {
        fputs(help, stdout);
        return STATUS_OK;
    }
    if (inputs->len + case_paths->len == 0)
        return usage_error(argv[0], "image takes at least one input, or --cases");
    if (!command.has_kind || !command.output)
        return usage_error(argv[0], "image needs %s",
                           command.has_kind ? "-o OUT" : "--kind lib, so, sim or boot");

    g_autofree char *name = default_name(&command);
    if (!command.request.name)
        command.request.name = name;
    g_autofree char *soname = is_stream(command.output)
                                  ? g_strdup_printf("lib%s.so", command.request.name)
                                  : g_path_get_basename(command.output);
    command.request.soname = soname;
    g_autoptr(GError) error = NULL;
    bool ok = target_load(&command.target, &error) && fit_board(&command, &error) &&
              build(&command, &error);
    target_clear(&command.target);
    return ok ? STATUS_OK : print_error(error);
}
