/* Exit statuses, and the errors that carry them. */
#ifndef TRIHEX_STATUS_H
#define TRIHEX_STATUS_H

#include <glib.h>
#include <stdbool.h>

enum status {
    STATUS_OK,
    STATUS_FAILED,   /* bad input, a failed check or a kernel fault */
    STATUS_USAGE,    /* a bad command line */
    STATUS_INTERNAL, /* a fault of trihex itself */
};

#define HOW_TO_REPORT                                                                              \
    "This is a fault of trihex, not of your input. Please report it on the project's issue\n"      \
    "tracker, with the input, the command line and the output of `trihex --version`.\n"            \
    "--no-hvx may get round it until then.\n"

/* An error of this domain has a status for its code and whole "place: error: ..." lines for its
 * message, without the last newline. */
#define TRIHEX_ERROR g_quark_from_static_string("trihex")

/* Sets "PLACE: error: TEXT" and returns false. A null place is "trihex". */
bool set_error(GError **error, enum status status, const char *place, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* Prints an error of any domain on standard error, and returns its status. */
enum status print_error(const GError *error);
enum status error_status(const GError *error);

/* Prints the complaint and where to find help, and returns STATUS_USAGE. */
enum status usage_error(const char *command, const char *format, ...) G_GNUC_PRINTF(2, 3);

#endif
