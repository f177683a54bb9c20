/* Runs a Hexagon Linux-user program under QEMU. */
#ifndef TRIHEX_SIM_SIMULATOR_H
#define TRIHEX_SIM_SIMULATOR_H

#include "sim/counts.h"
#include "sim/error.h"
#include "sim/timing.h"

/* With no plugin to count packets, the limit becomes one on CPU time, at this rate. */
enum { PACKETS_PER_CPU_SECOND = 10000000 };

struct simulator {
    const char *qemu;
    const char *plugin;    /* NULL counts nothing */
    int arch;              /* refuses later HVX instructions; 0 leaves the choice to QEMU */
    uint64_t packet_limit; /* for each thread; 0 is none */
    const struct timing *timing;
    bool allows_ruined_qfloat; /* runs on when a qfloat has lost its hidden bits */
    bool is_cold;              /* models L2, which starts empty */
};

struct program {
    const char *const *argv; /* the ELF file, then its arguments */
    uint32_t count_from;     /* code below this address is not counted */
    int shared_file;         /* becomes the program's PLAN_DESCRIPTOR; negative if there is none */
};

struct ending {
    int status; /* of exit, if `signal` is zero */
    int signal;
    bool reached_limit;
    struct counts *counts; /* NULL without a plugin; the caller frees them */
};

/* The program shares the caller's standard streams, and dies if the caller does. */
bool simulate(const struct simulator *simulator, const struct program *program,
              struct ending *ending, GError **error);

#endif
