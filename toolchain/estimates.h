/* Prints counts, and the estimates of time that follow from them. */
#ifndef TRIHEX_ESTIMATES_H
#define TRIHEX_ESTIMATES_H

#include "sim/counts.h"

#include <stdio.h>

/* Part of a line. Zero nanoseconds are left out, as not known. */
void print_estimate(FILE *out, uint64_t cycles, uint64_t nanoseconds);

/* A line, unless there were none. */
void print_dropped_prefetches(FILE *out, uint64_t count, const char *indent);

void print_counts(FILE *out, const struct counts *counts);

/* `alone` is the same work on one thread. */
void print_speed_up(FILE *out, const struct counts *counts, const struct counts *alone);

#endif
