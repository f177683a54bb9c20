/* What the packet counter (qemu/packets.c) found. */
#ifndef TRIHEX_SIM_COUNTS_H
#define TRIHEX_SIM_COUNTS_H

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

struct tally {
    uint64_t packets, hvx_packets, stalls;
    uint64_t cycles; /* estimated, with data in L2 */
};

/* Of a run, or of its start. Threads that run together add only the time of the slowest. */
struct totals {
    struct tally tally;
    uint64_t busiest_thread_packets;
    uint64_t cold_cycles, store_wait_cycles, l2_misses, ddr_bytes, prefetches_dropped;
    uint32_t hottest; /* at a mark: where the code starts that ran most since the last; or 0 */
};

struct function_count {
    char *name;
    struct tally tally;
    uint64_t wait_cycles;
};

struct packet_count {
    uint32_t address, bytes;
    uint64_t runs, stalls, cycles, wait_cycles;
};

struct counts {
    struct totals total;
    int threads;       /* the most at once */
    GArray *functions; /* of struct function_count, most packets first */
    GArray *packets;   /* of struct packet_count, by address */
    GArray *marks;     /* of struct totals, at each call of trihex_mark */
    bool gathered;     /* a vgather or vscatter ran */
    bool reached_limit;
    struct {
        bool ended_run;
        uint32_t packet, start;
    } bad_l2fetch;

    bool is_cold;     /* otherwise no wait, miss or byte from DDR was counted */
    double clock_mhz; /* zero if it is not known */
};

struct counts *counts_parse(const char *text);
void counts_free(struct counts *counts);

/* Zero if the clock is not known. */
uint64_t counts_nanoseconds(const struct counts *counts, uint64_t cycles);

/* Adds the totals to a JSON object. */
void counts_to_json(const struct counts *counts, json_t *object);
/* Arrays with an object for each function, and for each mark. */
json_t *function_counts_to_json(const struct counts *counts);
json_t *marks_to_json(const struct counts *counts);

#endif
