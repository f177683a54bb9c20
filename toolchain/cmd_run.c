#include "toolchain/case_runner.h"
#include "toolchain/commands.h"
#include "toolchain/estimates.h"
#include "toolchain/files.h"
#include "toolchain/profile.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

static const char help[] =
    "usage: trihex run CASE [OPTION...]\n"
    "Runs one case under the simulator, without comparing. CASE is a folder or its case.json.\n"
    "\n"
    "  --out FOLDER       write FOLDER/NAME.npy for every buffer argument\n"
    "  --json             print the counts and sizes as one JSON object\n"
    "  --profile          show where the packets go, by function and by loop\n" RUNNER_HELP;

enum { OPTION_JSON = OPTION_AFTER_RUNNER, OPTION_PROFILE };

static const struct option long_options[] = {
    {"out", required_argument, NULL, 'o'},
    {"json", no_argument, NULL, OPTION_JSON},
    {"profile", no_argument, NULL, OPTION_PROFILE},
    {"help", no_argument, NULL, 'h'},
    RUNNER_OPTIONS,
    {0},
};

struct command {
    struct runner runner;
    const char *out;
    bool json, profile, help;
};

static bool take_option(struct command *command, int option, char **argv)
{
    if (option == 'o')
        command->out = optarg;
    else if (option == 'h')
        command->help = true;
    else if (option == OPTION_JSON)
        command->json = true;
    else if (option == OPTION_PROFILE)
        command->profile = true;
    else
        return runner_option(&command->runner, option, argv);
    return true;
}

/* Saving into the case's own folder would otherwise replace its inputs. */
static bool spares_the_case(const struct test_case *test, const char *path, GError **error)
{
    for (int i = 0; i < test->argument_count; i++) {
        const struct case_argument *argument = &test->arguments[i];
        if (argument->data_path && is_same_file(path, argument->data_path))
            return set_error(error, STATUS_FAILED, path,
                             "the output would overwrite the data of argument '%s'; give --out "
                             "another folder",
                             argument->name);
    }
    return true;
}

static bool save_buffers(const struct test_case *test, const struct outcome *outcome,
                         const char *folder, GError **error)
{
    g_autofree struct output *outputs = g_new0(struct output, test->argument_count);
    size_t count = 0;
    bool ok =
        g_mkdir_with_parents(folder, 0777) == 0 ||
        set_error(error, STATUS_FAILED, folder, "cannot make the folder: %s", g_strerror(errno));
    for (int i = 0; ok && i < test->argument_count; i++) {
        const struct case_argument *argument = &test->arguments[i];
        if (!argument->parameter.is_pointer)
            continue;
        struct array array = test->arguments[argument->owner].initial;
        array.data = outcome->buffers->pdata[argument->owner];
        char *path = g_strdup_printf("%s/%s.npy", folder, argument->name);
        outputs[count++] = (struct output){.path = path, .bytes = npy_format(&array)};
        ok = spares_the_case(test, path, error);
    }
    ok = ok && write_files(outputs, count, error);
    for (size_t i = 0; i < count; i++) {
        g_free((char *)outputs[i].path);
        g_bytes_unref(outputs[i].bytes);
    }
    return ok;
}

/* Each thread repeats some work, so the sum over the threads would overstate the speed-up. */
static bool launch_on_one_thread(struct prepared_case *prepared, const struct outcome *outcome,
                                 struct outcome *alone, GError **error)
{
    if (!outcome->counts || outcome->counts->threads == 1 || outcome->failed_assert)
        return true;
    prepared->launch.threads = 1;
    prepared->launch.is_silent = true;
    return launch_prepared(prepared, alone, error);
}

static void print_text(const struct prepared_case *prepared, const struct outcome *outcome,
                       const struct counts *alone)
{
    if (outcome->counts)
        print_counts(stdout, outcome->counts);
    if (alone)
        print_speed_up(stdout, outcome->counts, alone);
    printf("%" PRId64 " bytes of code and constants, %" PRId64 " of stack, %" PRId64
           " of scratch\n",
           prepared->kernel->text_bytes, outcome->stack_bytes,
           prepared->kernel->interface.scratch_bytes);
}

static void print_json(const struct prepared_case *prepared, const struct outcome *outcome,
                       const struct counts *alone, bool with_functions)
{
    g_autoptr(json_t) object = measurements(prepared, outcome);
    if (alone) {
        json_t *one_thread = json_object();
        counts_to_json(alone, one_thread);
        json_object_set_new(object, "one_thread", one_thread);
    }
    if (with_functions && outcome->counts)
        json_object_set_new(object, "functions", function_counts_to_json(outcome->counts));
    json_dumpf(object, stdout, 0);
    putchar('\n');
}

static bool present(const struct command *command, const struct prepared_case *prepared,
                    const struct outcome *outcome, const struct counts *alone, GError **error)
{
    if (outcome->failed_assert)
        return set_error(error, STATUS_FAILED, prepared->test->path, "an assert failed: %s",
                         outcome->failed_assert);
    if (command->out && !save_buffers(prepared->test, outcome, command->out, error))
        return false;
    if (command->json)
        print_json(prepared, outcome, alone, command->profile);
    else
        print_text(prepared, outcome, alone);
    return !command->profile || !outcome->counts ||
           print_profile(command->json ? stderr : stdout, outcome->counts, prepared->program,
                         prepared->kernel->arch, error);
}

static bool run(struct command *command, const char *path, GError **error)
{
    struct prepared_case prepared = {0};
    struct outcome outcome = {0}, alone = {0};
    bool ok = runner_load(&command->runner, error) &&
              prepare_case(&command->runner, path, command->profile ? FOR_PROFILE : FOR_RUN,
                           &prepared, error) &&
              launch_prepared(&prepared, &outcome, error) &&
              launch_on_one_thread(&prepared, &outcome, &alone, error) &&
              present(command, &prepared, &outcome, alone.counts, error);
    outcome_clear(&alone);
    outcome_clear(&outcome);
    prepared_case_clear(&prepared);
    runner_clear(&command->runner);
    return ok;
}

int cmd_run(int argc, char **argv)
{
    struct command command = {.runner = RUNNER_DEFAULTS};
    for (int option; (option = getopt_long(argc, argv, ":o:h", long_options, NULL)) != -1;)
        if (!take_option(&command, option, argv))
            return STATUS_USAGE;
    if (command.help) {
        fputs(help, stdout);
        return STATUS_OK;
    }
    if (argc - optind != 1)
        return usage_error(argv[0], "run takes one case, and was given %d", argc - optind);
    if (command.profile && command.runner.other_qemu)
        return usage_error(argv[0], "--profile needs packet counts, which --qemu leaves out");
    g_autoptr(GError) error = NULL;
    return run(&command, argv[optind], &error) ? STATUS_OK : print_error(error);
}
