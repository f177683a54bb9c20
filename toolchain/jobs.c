#include "toolchain/jobs.h"

#include "toolchain/files.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct slot {
    pid_t process; /* zero if the slot is free */
    unsigned index;
    int output, errors;
    gint64 started;
};

struct pool {
    const struct jobs *jobs;
    struct slot *slots;
    struct job_result *results; /* `output` is null until the job has ended */
    unsigned started, reported;
    sigset_t awaited, mask_before;
};

static _Noreturn void be_the_job(const struct pool *pool, const struct slot *slot, pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != parent)
        _exit(STATUS_FAILED);
    sigprocmask(SIG_SETMASK, &pool->mask_before, NULL);
    dup2(slot->output, STDOUT_FILENO);
    dup2(slot->errors, STDERR_FILENO);
    int status = pool->jobs->work(pool->jobs->context, slot->index);
    remove_temporaries();
    fflush(NULL);
    _exit(status);
}

/* Files in memory, unlike pipes, never make a job wait for its reader. */
static bool start_job(struct pool *pool, struct slot *slot, GError **error)
{
    *slot = (struct slot){0, pool->started++, memfd_create("output", MFD_CLOEXEC),
                          memfd_create("errors", MFD_CLOEXEC), g_get_monotonic_time()};
    fflush(NULL);
    pid_t parent = getpid();
    pid_t process = slot->output >= 0 && slot->errors >= 0 ? fork() : -1;
    if (process < 0)
        return set_error(error, STATUS_FAILED, NULL, "cannot start a process: %s; try a lower -j",
                         g_strerror(errno));
    if (process == 0)
        be_the_job(pool, slot, parent);
    slot->process = process;
    return true;
}

static GBytes *take_contents(int descriptor)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(descriptor, false, NULL);
    close(descriptor);
    return file ? g_mapped_file_get_bytes(file) : g_bytes_new(NULL, 0);
}

static void collect(struct pool *pool, struct slot *slot, int wait_options)
{
    int status = 0;
    if (!slot->process || waitpid(slot->process, &status, wait_options) == 0)
        return;
    slot->process = 0;
    pool->results[slot->index] = (struct job_result){
        .status = WIFEXITED(status) ? WEXITSTATUS(status) : 0,
        .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
        .output = take_contents(slot->output),
        .errors = take_contents(slot->errors),
        .seconds = (double)(g_get_monotonic_time() - slot->started) / G_USEC_PER_SEC};
}

static void clear_result(struct job_result *result)
{
    g_clear_pointer(&result->output, g_bytes_unref);
    g_clear_pointer(&result->errors, g_bytes_unref);
}

static void report_in_order(struct pool *pool)
{
    for (; pool->reported < pool->started && pool->results[pool->reported].output;
         pool->reported++) {
        pool->jobs->finished(pool->jobs->context, pool->reported, &pool->results[pool->reported]);
        clear_result(&pool->results[pool->reported]);
    }
}

/* Returns the signal that interrupted the work, or zero. */
static int work_through(struct pool *pool, GError **error)
{
    const struct jobs *jobs = pool->jobs;
    while (pool->reported < jobs->count) {
        for (unsigned i = 0; i < jobs->at_once && pool->started < jobs->count; i++)
            if (!pool->slots[i].process && !start_job(pool, &pool->slots[i], error))
                return 0;
        int signal = sigwaitinfo(&pool->awaited, NULL);
        if (signal > 0 && signal != SIGCHLD)
            return signal;
        for (unsigned i = 0; i < jobs->at_once; i++)
            collect(pool, &pool->slots[i], WNOHANG);
        report_in_order(pool);
    }
    return 0;
}

static void block_signals(struct pool *pool)
{
    static const int interrupts[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};
    /* If whoever started trihex ignored SIGCHLD, there would be nothing to wait for. */
    signal(SIGCHLD, SIG_DFL);
    sigemptyset(&pool->awaited);
    sigaddset(&pool->awaited, SIGCHLD);
    for (size_t i = 0; i < G_N_ELEMENTS(interrupts); i++) {
        struct sigaction action;
        if (sigaction(interrupts[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&pool->awaited, interrupts[i]);
    }
    sigprocmask(SIG_BLOCK, &pool->awaited, &pool->mask_before);
}

bool run_jobs(const struct jobs *jobs, GError **error)
{
    g_autofree struct slot *slots = g_new0(struct slot, jobs->at_once);
    g_autofree struct job_result *results = g_new0(struct job_result, jobs->count);
    struct pool pool = {.jobs = jobs, .slots = slots, .results = results};
    block_signals(&pool);
    int interrupt = work_through(&pool, error);
    for (unsigned i = 0; i < jobs->at_once; i++)
        if (slots[i].process)
            kill(slots[i].process, SIGTERM);
    for (unsigned i = 0; i < jobs->at_once; i++)
        collect(&pool, &slots[i], 0);
    for (unsigned i = pool.reported; i < pool.started; i++)
        clear_result(&results[i]);
    if (interrupt)
        raise(interrupt);
    sigprocmask(SIG_SETMASK, &pool.mask_before, NULL);
    return pool.reported == jobs->count;
}
