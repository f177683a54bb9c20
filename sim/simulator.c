#include "sim/simulator.h"

#include "sim/guest/plan.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* Well above any that the program opens, so that it gets the numbers it would without us. */
enum { COUNTS_DESCRIPTOR = 200 };

struct child_setup {
    pid_t parent;
    rlim_t cpu_seconds;
};

static void set_up_child(void *context)
{
    const struct child_setup *setup = context;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != setup->parent)
        _exit(1);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (setup->cpu_seconds)
        setrlimit(RLIMIT_CPU, &(struct rlimit){setup->cpu_seconds, setup->cpu_seconds + 1});
}

static GStrv command_line(const struct simulator *simulator, const struct program *program)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add(words, simulator->qemu);
    if (simulator->arch) {
        g_autofree char *cpu = g_strdup_printf(
            "v%d%s", simulator->arch, simulator->allows_ruined_qfloat ? ",check-qfloat=off" : "");
        g_strv_builder_add_many(words, "-cpu", cpu, NULL);
    }
    if (simulator->plugin) {
        g_autoptr(GString) option = g_string_new(simulator->plugin);
        g_string_replace(option, ",", ",,", 0);
        g_string_prepend(option, "file=");
        g_string_append_printf(option, ",out=/proc/self/fd/%d,from=%" PRIu32, COUNTS_DESCRIPTOR,
                               program->count_from);
        if (simulator->packet_limit)
            g_string_append_printf(option, ",limit=%" PRIu64, simulator->packet_limit);
        timing_to_options(simulator->timing, simulator->is_cold, option);
        g_strv_builder_add_many(words, "-plugin", option->str, NULL);
    }
    g_strv_builder_add(words, "--");
    g_strv_builder_addv(words, (const char **)program->argv);
    return g_strv_builder_end(words);
}

static bool run_qemu(const struct simulator *simulator, const struct program *program,
                     int counts_file, struct ending *ending, GError **error)
{
    struct child_setup setup = {getpid(), 0};
    if (!simulator->plugin && simulator->packet_limit)
        setup.cpu_seconds = simulator->packet_limit / PACKETS_PER_CPU_SECOND + 1;
    const int files[] = {counts_file, program->shared_file};
    const int descriptors[] = {COUNTS_DESCRIPTOR, PLAN_DESCRIPTOR};
    g_auto(GStrv) argv = command_line(simulator, program);
    g_autoptr(GError) failure = NULL;
    GPid child = 0;
    if (!g_spawn_async_with_pipes_and_fds(
            NULL, (const char *const *)argv, NULL,
            G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CHILD_INHERITS_STDIN,
            set_up_child, &setup, -1, -1, -1, files, descriptors, program->shared_file < 0 ? 1 : 2,
            &child, NULL, NULL, NULL, &failure))
        return sim_fail(error, simulator->qemu, "cannot start QEMU: %s", failure->message);

    int status = 0;
    struct rusage usage = {0};
    while (wait4(child, &status, 0, &usage) < 0)
        if (errno != EINTR)
            return sim_fail(error, simulator->qemu, "cannot wait for QEMU: %s", g_strerror(errno));
    ending->status = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    ending->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    ending->reached_limit = setup.cpu_seconds && (ending->signal == SIGXCPU ||
                                                  usage.ru_utime.tv_sec + usage.ru_stime.tv_sec >=
                                                      (time_t)setup.cpu_seconds);
    return true;
}

bool simulate(const struct simulator *simulator, const struct program *program,
              struct ending *ending, GError **error)
{
    *ending = (struct ending){0};
    int counts_file = memfd_create("trihex-counts", MFD_CLOEXEC);
    if (counts_file < 0)
        return sim_fail(error, "trihex", "cannot make a file in memory: %s", g_strerror(errno));
    bool ok = run_qemu(simulator, program, counts_file, ending, error);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", counts_file);
    g_autofree char *text = NULL;
    if (ok && simulator->plugin && g_file_get_contents(path, &text, NULL, NULL) && *text) {
        ending->counts = counts_parse(text);
        ending->counts->is_cold = simulator->is_cold;
        ending->counts->clock_mhz = simulator->timing->has_clock ? simulator->timing->clock_mhz : 0;
        ending->reached_limit = ending->counts->reached_limit;
    }
    close(counts_file);
    return ok;
}
