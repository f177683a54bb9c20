/* The subcommands of `trihex`. Each takes its own name as argv[0]. */
#ifndef TRIHEX_COMMANDS_H
#define TRIHEX_COMMANDS_H

#include "toolchain/status.h"

/* Each returns an enum status, but `sim` passes on its program's. */
int cmd_compile(int argc, char **argv);
int cmd_run(int argc, char **argv);
int cmd_check(int argc, char **argv);
int cmd_sim(int argc, char **argv);
int cmd_image(int argc, char **argv);
int cmd_boards(int argc, char **argv);

#endif
