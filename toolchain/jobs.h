/* Runs jobs side by side, each in a process of its own, so that a crash ends only its own job. */
#ifndef TRIHEX_JOBS_H
#define TRIHEX_JOBS_H

#include "toolchain/status.h"

struct job_result {
    int status; /* of exit, if `signal` is zero */
    int signal;
    GBytes *output, *errors; /* what it wrote to standard output and standard error */
    double seconds;
};

struct jobs {
    unsigned count, at_once;
    /* Runs in the job's process, and returns its status. */
    int (*work)(void *context, unsigned index);
    /* Runs in the caller's process, in order of index. */
    void (*finished)(void *context, unsigned index, const struct job_result *result);
    void *context;
};

/* An interrupt ends every job, and waits for them, before it takes its course. */
bool run_jobs(const struct jobs *jobs, GError **error);

#endif
