/* Prints the verdicts of `trihex check`. A verdict is the JSON object that --json gives for a case:
 * its "name", its "status" ("passed", "failed" or "error"), a "message" unless it passed, and its
 * measurements if it ran to the end. */
#ifndef TRIHEX_VERDICTS_H
#define TRIHEX_VERDICTS_H

#include <glib.h>
#include <jansson.h>
#include <stdio.h>

/* A JSON string of any bytes. */
json_t *json_text(const char *text);

size_t count_verdicts(const json_t *verdicts, const char *status);

void print_verdict(FILE *out, const json_t *verdict);

/* `seconds` holds a double for each verdict. */
GBytes *junit_report(const json_t *verdicts, const GArray *seconds);

#endif
