/* The simulator's errors. A message is whole "place: error: ..." lines, less the last newline. */
#ifndef TRIHEX_SIM_ERROR_H
#define TRIHEX_SIM_ERROR_H

#include <glib.h>
#include <stdbool.h>

#define SIM_ERROR g_quark_from_static_string("trihex-sim")

/* Returns false, so that a check can end with `return sim_fail(...)`. */
bool sim_fail(GError **error, const char *place, const char *format, ...) G_GNUC_PRINTF(3, 4);

#endif
