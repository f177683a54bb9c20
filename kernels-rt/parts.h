/* How trihex_run_grid divides programs among threads, where there are too few to share out evenly.
 *
 * A launch's `size` is below 256. Above that byte, trihex_run_grid puts two fractions, in 1/4096:
 * the call is to leave out that much of its programs' work at the start, and that much at the end.
 * Only a kernel that has offered to do so is asked. The host compiler includes this file too. */
#ifndef TRIHEX_PARTS_H
#define TRIHEX_PARTS_H

enum { PART_BITS = 12, PART_SKIP_START_SHIFT = 8, PART_SKIP_END_SHIFT = 20 };

/* A call for no programs with this `size` asks how many parts a program is worth. The answer is
 * minus the status; a kernel that cannot divide its programs gives TRIHEX_OK. */
#define PARTS_QUERY 0xffffffffU

#endif
