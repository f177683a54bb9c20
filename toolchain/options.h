/* The options that compile, run, check and image share: the target's. */
#ifndef TRIHEX_OPTIONS_H
#define TRIHEX_OPTIONS_H

#include "lowering/support/compilation.h"
#include "toolchain/board.h"

#include <getopt.h>

struct target {
    const char *board_name;
    enum math_mode math;
    bool hvx, prefetches;
    struct board board; /* set by target_load */
};

#define TARGET_DEFAULTS {.board_name = "v73", .math = MATH_DEFAULT, .hvx = true, .prefetches = true}

/* A command numbers its own long options from OPTION_OWN. */
enum { OPTION_BOARD = 256, OPTION_MATH, OPTION_NO_HVX, OPTION_NO_PREFETCH, OPTION_OWN };

/* clang-format off */
#define TARGET_OPTIONS                                                                             \
    {"board", required_argument, NULL, OPTION_BOARD},                                              \
    {"math", required_argument, NULL, OPTION_MATH},                                                \
    {"no-hvx", no_argument, NULL, OPTION_NO_HVX},                                                  \
    {"no-prefetch", no_argument, NULL, OPTION_NO_PREFETCH}
/* clang-format on */

#define TARGET_HELP                                                                                \
    "  --board NAME|FILE  the part to compile for (default v73; see `trihex boards`)\n"            \
    "  --math MODE        strict, default or fast\n"                                               \
    "  --no-hvx           use the scalar unit only\n"                                              \
    "  --no-prefetch      emit no l2fetch\n"

/* The `default:` of a command's getopt_long loop, whose short options begin with ':'. Takes a
 * shared option; for a bad value, an unknown option or a missing argument it prints the usage error
 * and returns false. */
bool target_option(struct target *target, int option, char **argv);

/* Reads the board file, once the options are parsed. */
bool target_load(struct target *target, GError **error);
void target_clear(struct target *target);

const char *math_name(enum math_mode math);
bool math_named(const char *name, enum math_mode *math);

#endif
