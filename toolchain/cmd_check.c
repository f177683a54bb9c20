#include "sim/compare.h"
#include "toolchain/case_runner.h"
#include "toolchain/commands.h"
#include "toolchain/files.h"
#include "toolchain/jobs.h"
#include "toolchain/verdicts.h"

#include <stdio.h>

static const char help[] =
    "usage: trihex check PATH... [OPTION...]\n"
    "Runs every case under the paths, and compares its results with the right answers.\n"
    "\n"
    "  -j N               run N cases at once (default: one for each processor)\n"
    "  --json             print the results as one JSON object\n"
    "  --junit FILE       also write them as JUnit XML\n"
    "  --shard I/N        run only the Ith of every N cases; I is from 1 to N\n" RUNNER_HELP;

enum { OPTION_JSON = OPTION_AFTER_RUNNER, OPTION_JUNIT, OPTION_SHARD };
enum { MAX_JOBS = 256, MAX_PACKETS_TO_REPEAT = 5000000 };

static const struct option long_options[] = {
    {"jobs", required_argument, NULL, 'j'},
    {"json", no_argument, NULL, OPTION_JSON},
    {"junit", required_argument, NULL, OPTION_JUNIT},
    {"shard", required_argument, NULL, OPTION_SHARD},
    {"help", no_argument, NULL, 'h'},
    RUNNER_OPTIONS,
    {0},
};

struct check {
    struct runner runner;
    uint64_t jobs, shard, shard_count;
    const char *junit;
    bool json, help;

    GPtrArray *paths;
    json_t *verdicts;
    GArray *seconds;
    enum status status;
};

static bool take_shard(struct check *check, const char *command)
{
    g_auto(GStrv) parts = g_strsplit(optarg, "/", 2);
    if (g_strv_length(parts) == 2 &&
        g_ascii_string_to_unsigned(parts[1], 10, 1, UINT32_MAX, &check->shard_count, NULL) &&
        g_ascii_string_to_unsigned(parts[0], 10, 1, check->shard_count, &check->shard, NULL))
        return true;
    usage_error(command, "--shard takes I/N, with I from 1 to N, not '%s'", optarg);
    return false;
}

static bool take_option(struct check *check, int option, char **argv)
{
    if (option == 'j')
        return number_option(argv[0], "-j", 1, MAX_JOBS, &check->jobs);
    if (option == OPTION_SHARD)
        return take_shard(check, argv[0]);
    if (option == OPTION_JSON)
        check->json = true;
    else if (option == OPTION_JUNIT)
        check->junit = optarg;
    else if (option == 'h')
        check->help = true;
    else
        return runner_option(&check->runner, option, argv);
    return true;
}

/* A buffer can lie against an unmapped page at only one end. So a case that is quick runs again,
 * with the other end guarded. */
static bool check_again(struct prepared_case *prepared, GString *failures, GError **error)
{
    struct outcome outcome;
    prepared->launch.guard_start = prepared->launch.is_silent = true;
    if (!launch_prepared(prepared, &outcome, error))
        return false;
    compare_outcome(prepared->test, &outcome, failures);
    outcome_clear(&outcome);
    return true;
}

static bool judge(struct prepared_case *prepared, json_t *verdict, GString *failures,
                  GError **error)
{
    struct outcome outcome;
    if (!launch_prepared(prepared, &outcome, error))
        return false;
    compare_outcome(prepared->test, &outcome, failures);
    json_object_update_new(verdict, measurements(prepared, &outcome));
    json_object_set_new(verdict, "compared",
                        json_boolean(prepared->test->has_expectations || prepared->test->fails));
    bool is_quick = outcome.counts && outcome.counts->total.tally.packets <= MAX_PACKETS_TO_REPEAT;
    outcome_clear(&outcome);
    return failures->len || !is_quick || check_again(prepared, failures, error);
}

/* Runs in a process of its own, and prints the verdict for the parent to read. */
static int check_case(void *context, unsigned index)
{
    const struct check *check = context;
    g_autoptr(json_t) verdict = json_pack("{ss}", "status", "passed");
    g_autoptr(GString) failures = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    struct prepared_case prepared;
    enum status status = STATUS_OK;
    if (!prepare_case(&check->runner, check->paths->pdata[index], FOR_CHECK, &prepared, &error) ||
        !judge(&prepared, verdict, failures, &error))
        status = print_error(error);
    else if (failures->len)
        status = STATUS_FAILED;
    if (status != STATUS_OK)
        json_object_update_new(
            verdict, json_pack("{ss so}", "status", error ? "error" : "failed", "message",
                               json_text(error ? error->message : g_strchomp(failures->str))));
    prepared_case_clear(&prepared);
    json_dumpf(verdict, stdout, 0);
    return status;
}

static json_t *verdict_of_crash(const struct job_result *result, const char *path)
{
    size_t size = 0;
    const char *errors = g_bytes_get_data(result->errors, &size);
    g_autoptr(GString) message = g_string_new_len(errors, (gssize)size);
    if (result->signal) {
        g_string_append_printf(message, "%s: error: the check was ended by a signal: %s\n", path,
                               g_strsignal(result->signal));
        fputs(message->str + size, stderr);
    }
    return json_pack("{ss so}", "status", "error", "message", json_text(g_strchomp(message->str)));
}

static void take_result(void *context, unsigned index, const struct job_result *result)
{
    struct check *check = context;
    const char *path = check->paths->pdata[index];
    if (g_bytes_get_size(result->errors))
        fwrite(g_bytes_get_data(result->errors, NULL), g_bytes_get_size(result->errors), 1, stderr);

    json_t *found = json_loadb(g_bytes_get_data(result->output, NULL),
                               g_bytes_get_size(result->output), 0, NULL);
    /* A job that fails may have no room for its verdict, as under `ulimit -f`. */
    bool has_status = found || result->status == STATUS_FAILED;
    enum status status = has_status ? MIN(result->status, STATUS_INTERNAL) : STATUS_INTERNAL;
    json_t *verdict = json_pack("{so}", "name", json_text(path));
    json_object_update_new(verdict, found ? found : verdict_of_crash(result, path));
    json_array_append_new(check->verdicts, verdict);
    g_array_append_val(check->seconds, result->seconds);
    check->status = MAX(check->status, status);
    if (!check->json)
        print_verdict(stdout, verdict);
}

static bool choose_cases(struct check *check, char **paths, GError **error)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    for (; *paths; paths++)
        if (!find_cases(*paths, found, error))
            return adopt_sim_error(error);
    for (uint64_t i = check->shard - 1; i < found->len; i += check->shard_count)
        g_ptr_array_add(check->paths, g_strdup(found->pdata[i]));
    return true;
}

static bool print_summary(const struct check *check, GError **error)
{
    json_int_t passed = (json_int_t)count_verdicts(check->verdicts, "passed");
    json_int_t failed = check->paths->len - passed;
    if (check->json) {
        g_autoptr(json_t) summary =
            json_pack("{sI sI sO}", "passed", passed, "failed", failed, "cases", check->verdicts);
        json_dumpf(summary, stdout, JSON_INDENT(2));
        putchar('\n');
    } else {
        printf("%" JSON_INTEGER_FORMAT " passed, %" JSON_INTEGER_FORMAT " failed\n", passed,
               failed);
    }
    if (!check->junit)
        return true;
    g_autoptr(GBytes) xml = junit_report(check->verdicts, check->seconds);
    return write_files(&(struct output){.path = check->junit, .bytes = xml}, 1, error);
}

static enum status run(struct check *check, char **paths)
{
    g_autoptr(GPtrArray) chosen = check->paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(json_t) verdicts = check->verdicts = json_array();
    g_autoptr(GArray) seconds = check->seconds = g_array_new(false, false, sizeof(double));
    g_autoptr(GError) error = NULL;
    bool ok = runner_load(&check->runner, &error) && choose_cases(check, paths, &error);
    struct jobs jobs = {chosen->len, check->jobs, check_case, take_result, check};
    ok = ok && run_jobs(&jobs, &error) && print_summary(check, &error);
    runner_clear(&check->runner);
    return ok ? check->status : error ? print_error(error) : STATUS_FAILED;
}

int cmd_check(int argc, char **argv)
{
    struct check check = {.runner = RUNNER_DEFAULTS,
                          .jobs = MIN(g_get_num_processors(), MAX_JOBS),
                          .shard = 1,
                          .shard_count = 1};
    for (int option; (option = getopt_long(argc, argv, ":j:h", long_options, NULL)) != -1;)
        if (!take_option(&check, option, argv))
            return STATUS_USAGE;
    if (check.help) {
        fputs(help, stdout);
        return STATUS_OK;
    }
    if (optind == argc)
        return usage_error(argv[0], "check takes at least one case, or a folder of cases");
    if (check.json && !g_strcmp0(check.junit, "-"))
        return usage_error(argv[0], "--json and --junit cannot both go to standard output");
    return run(&check, argv + optind);
}
