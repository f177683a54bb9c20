#include "toolchain/architecture.h"
#include "toolchain/case_runner.h"
#include "toolchain/commands.h"
#include "toolchain/estimates.h"
#include "toolchain/files.h"
#include "toolchain/profile.h"

#include <elf.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

static const char help[] =
    "usage: trihex sim [OPTION...] PROGRAM.elf [ARGUMENT...]\n"
    "Runs a Hexagon Linux-user program. Its input, output and status pass through.\n"
    "\n"
    "  --counts FILE      write the packet counts, in all and by function, as JSON\n"
    "  --cold             also estimate the cycles from an empty L2\n"
    "  --profile          show on standard error where the packets go\n"
    "  --board NAME|FILE  run as that board, and refuse code that it cannot run (default: v75,\n"
    "                     or the program's architecture if that is later)\n"
    "  --no-qfloat-check  run on when a qfloat has lost its hidden bits, as a chip does\n"
    "  --packet-limit N   stop a thread after N packets (default: no limit)\n"
    "  --qemu PATH        use another qemu-hexagon; packets are then not counted\n";

enum { OPTION_COUNTS = OPTION_AFTER_RUNNER, OPTION_PROFILE, OPTION_NO_QFLOAT_CHECK };
enum { SIGNAL_STATUS_BASE = 128 };

static const struct option long_options[] = {
    {"counts", required_argument, NULL, OPTION_COUNTS},
    {"profile", no_argument, NULL, OPTION_PROFILE},
    {"no-qfloat-check", no_argument, NULL, OPTION_NO_QFLOAT_CHECK},
    {"cold", no_argument, NULL, OPTION_COLD},
    {"board", required_argument, NULL, OPTION_BOARD},
    {"packet-limit", required_argument, NULL, OPTION_PACKET_LIMIT},
    {"qemu", required_argument, NULL, OPTION_QEMU},
    {"help", no_argument, NULL, 'h'},
    {0},
};

struct command {
    struct runner runner;
    const char *counts;
    bool profile, allows_ruined_qfloat, help;
};

static bool take_option(struct command *command, int option, char **argv)
{
    if (option == OPTION_COUNTS)
        command->counts = optarg;
    else if (option == OPTION_PROFILE)
        command->profile = true;
    else if (option == OPTION_NO_QFLOAT_CHECK)
        command->allows_ruined_qfloat = true;
    else if (option == 'h')
        command->help = true;
    else
        return runner_option(&command->runner, option, argv);
    return true;
}

/* QEMU's own complaints name no cause, and it wants the file to be executable. */
static char *runnable_copy(const char *path, const struct board *board, GError **error)
{
    g_autoptr(GBytes) file = case_file(path, error);
    if (!file || !check_architecture(file, path, board, error))
        return NULL;
    const Elf32_Ehdr *header = g_bytes_get_region(file, sizeof *header, 0, 1);
    if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_machine != EM_QDSP6) {
        set_error(error, STATUS_FAILED, path, "this is not a Hexagon ELF file");
        return NULL;
    }
    if (header->e_type == ET_REL || header->e_entry == 0) {
        set_error(error, STATUS_FAILED, path,
                  "this is not a linked program; make one with `trihex image --kind=sim`");
        return NULL;
    }
    if (g_file_test(path, G_FILE_TEST_IS_EXECUTABLE))
        return g_strdup(path);
    g_autofree char *copy = temporary_path("program.elf", error);
    struct output output = {.path = copy, .bytes = file, .is_executable = true};
    return copy && write_files(&output, 1, error) ? g_steal_pointer(&copy) : NULL;
}

static bool write_counts(const struct command *command, const struct counts *counts,
                         const char *program, GError **error)
{
    g_autoptr(json_t) object = json_object();
    counts_to_json(counts, object);
    json_object_set_new(object, "functions", function_counts_to_json(counts));
    json_object_set_new(object, "marks", marks_to_json(counts));
    if (command->profile) {
        json_t *loops =
            hot_loops_to_json(counts, program, command->runner.target.board.arch, error);
        if (!loops)
            return false;
        json_object_set_new(object, "hot_loops", loops);
    }
    g_autofree char *json = json_dumps(object, JSON_INDENT(2));
    g_autofree char *text = g_strconcat(json, "\n", NULL);
    return write_file(command->counts, text, strlen(text), error);
}

/* The program ends as it would at a load. */
static void report_bad_l2fetch(const char *path, struct ending *ending)
{
    fprintf(stderr,
            "%s: error: the l2fetch at 0x%" PRIx32 " starts at 0x%08" PRIx32
            ", which cannot be read\n",
            path, ending->counts->bad_l2fetch.packet, ending->counts->bad_l2fetch.start);
    ending->signal = SIGSEGV;
}

static bool present(const struct command *command, const char *path, const struct ending *ending,
                    GError **error)
{
    const struct counts *counts = ending->counts;
    if (counts && command->counts && !write_counts(command, counts, path, error))
        return false;
    if (counts && (command->profile || (counts->is_cold && !command->counts)))
        print_counts(stderr, counts);
    else if (counts)
        print_dropped_prefetches(stderr, counts->total.prefetches_dropped, "");
    if (counts && command->profile &&
        !print_profile(stderr, counts, path, command->runner.target.board.arch, error))
        return false;
    return !ending->reached_limit ||
           set_error(error, STATUS_FAILED, path,
                     "the program was stopped at the limit of %" PRIu64 " packets",
                     command->runner.packet_limit);
}

/* v75 runs the programs of every earlier board. */
static const char *default_board(const char *path)
{
    g_autoptr(GBytes) file = case_file(path, NULL);
    int arch = file ? code_arch(file) : 0;
    return arch > 79 ? "v81" : arch > 75 ? "v79" : "v75";
}

static bool run(struct command *command, char **argv, struct ending *ending, GError **error)
{
    struct runner *runner = &command->runner;
    if (!runner->target.board_name)
        runner->target.board_name = default_board(argv[0]);
    if (!runner_load(runner, error))
        return adopt_sim_error(error);
    runner->simulator.allows_ruined_qfloat = command->allows_ruined_qfloat;
    g_autofree char *copy = runnable_copy(argv[0], &runner->target.board, error);
    if (!copy)
        return adopt_sim_error(error);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, copy);
    g_strv_builder_addv(builder, (const char **)argv + 1);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    bool counts = command->counts || command->profile || runner->is_cold || runner->packet_limit;
    struct program program = {(const char *const *)words, counts ? 0 : UINT32_MAX, -1};
    if (!simulate(&runner->simulator, &program, ending, error))
        return adopt_sim_error(error);
    if (ending->counts && ending->counts->bad_l2fetch.ended_run)
        report_bad_l2fetch(argv[0], ending);
    return present(command, argv[0], ending, error);
}

int cmd_sim(int argc, char **argv)
{
    struct command command = {.runner.target = TARGET_DEFAULTS};
    command.runner.target.board_name = NULL;
    for (int option; (option = getopt_long(argc, argv, "+:h", long_options, NULL)) != -1;)
        if (!take_option(&command, option, argv))
            return STATUS_USAGE;
    if (command.help) {
        fputs(help, stdout);
        return STATUS_OK;
    }
    if (optind == argc)
        return usage_error(argv[0], "sim takes a program");
    if ((command.counts || command.profile) && command.runner.other_qemu)
        return usage_error(argv[0], "%s needs packet counts, which --qemu leaves out",
                           command.counts ? "--counts" : "--profile");

    g_autoptr(GError) error = NULL;
    struct ending ending = {0};
    bool ok = run(&command, argv + optind, &ending, &error);
    counts_free(ending.counts);
    runner_clear(&command.runner);
    if (!ok)
        return print_error(error);
    return ending.signal ? SIGNAL_STATUS_BASE + ending.signal : ending.status;
}
