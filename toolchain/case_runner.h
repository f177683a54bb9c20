/* What `run`, `check` and `sim` share: the simulator's options, and the way from a case on disk to
 * a program that can be launched. */
#ifndef TRIHEX_CASE_RUNNER_H
#define TRIHEX_CASE_RUNNER_H

#include "sim/launch.h"
#include "toolchain/compile.h"

struct runner {
    struct target target;
    const char *other_qemu;
    uint64_t packet_limit, threads;
    bool misalign, is_cold;

    /* Set by runner_load. */
    struct simulator simulator;
    char *own_qemu, *plugin;
};

#define DEFAULT_PACKET_LIMIT 1000000000
#define RUNNER_DEFAULTS                                                                            \
    {.target = TARGET_DEFAULTS, .packet_limit = DEFAULT_PACKET_LIMIT, .threads = 1}

/* A command numbers its own long options from OPTION_AFTER_RUNNER. */
enum {
    OPTION_QEMU = OPTION_OWN,
    OPTION_PACKET_LIMIT,
    OPTION_THREADS,
    OPTION_MISALIGN,
    OPTION_COLD,
    OPTION_AFTER_RUNNER
};

/* clang-format off */
#define RUNNER_OPTIONS                                                                             \
    TARGET_OPTIONS,                                                                                \
    {"qemu", required_argument, NULL, OPTION_QEMU},                                                \
    {"packet-limit", required_argument, NULL, OPTION_PACKET_LIMIT},                                \
    {"threads", required_argument, NULL, OPTION_THREADS},                                          \
    {"cold", no_argument, NULL, OPTION_COLD},                                                      \
    {"misalign", no_argument, NULL, OPTION_MISALIGN}

#define RUNNER_HELP                                                                                \
    TARGET_HELP                                                                                    \
    "  --cold             also estimate the cycles from an empty L2\n"                             \
    "  --misalign         give buffers only the alignment that their arguments promise\n"          \
    "  --threads N        spread the grid over N threads\n"                                        \
    "  --packet-limit N   stop a thread after N packets (default "                                 \
    G_STRINGIFY(DEFAULT_PACKET_LIMIT) "; 0 for none)\n"                                            \
    "  --qemu PATH        use another qemu-hexagon; packets are then not counted\n"
/* clang-format on */

/* Like target_option, which it includes. */
bool runner_option(struct runner *runner, int option, char **argv);
/* Reads `optarg`, or prints a usage error. */
bool number_option(const char *command, const char *name, uint64_t least, uint64_t most,
                   uint64_t *value);

bool runner_load(struct runner *runner, GError **error);
void runner_clear(struct runner *runner);

/* case_bind, with the types in a kernel's interface. */
bool bind_arguments(struct test_case *test, const struct interface *interface, bool with_answers,
                    GError **error);

struct prepared_case {
    struct test_case *test;
    struct kernel *kernel;
    char *program;
    struct launch launch;
};

enum purpose { FOR_RUN, FOR_PROFILE, FOR_CHECK };

/* Reads, compiles, binds and links. The caller clears `prepared` even if this fails. */
bool prepare_case(const struct runner *runner, const char *path, enum purpose purpose,
                  struct prepared_case *prepared, GError **error);
void prepared_case_clear(struct prepared_case *prepared);

/* launch_case, which also holds the kernel to the stack size in its header. */
bool launch_prepared(const struct prepared_case *prepared, struct outcome *outcome, GError **error);

/* The counts and sizes, as `run --json` prints them. */
json_t *measurements(const struct prepared_case *prepared, const struct outcome *outcome);

/* Makes a TRIHEX_ERROR of a SIM_ERROR, and returns false. */
bool adopt_sim_error(GError **error);

#endif
