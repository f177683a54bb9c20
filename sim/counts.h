/* What the packet counter (qemu/packets.c) found. */
#ifndef TRIHEX_SIM_COUNTS_H
#define TRIHEX_SIM_COUNTS_H

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

struct tally {
    uint64_t packets, hvx_packets, stalls;
};

struct function_count {
    char *name;
    struct tally tally;
};

struct packet_count {
    uint32_t address, bytes;
    uint64_t runs, stalls;
};

struct counts {
    struct tally total;
    int threads;
    uint64_t busiest_thread_packets;
    GArray *functions; /* of struct function_count, most packets first */
    GArray *packets;   /* of struct packet_count, by address */
    GArray *marks;     /* of struct tally: the totals at each call of trihex_mark */
    bool gathered;     /* a vgather or vscatter ran */
    bool reached_limit;
};

struct counts *counts_parse(const char *text);
void counts_free(struct counts *counts);

/* Adds the totals to a JSON object. */
void counts_to_json(const struct counts *counts, json_t *object);
/* Arrays with an object for each function, and for each mark. */
json_t *function_counts_to_json(const struct counts *counts);
json_t *marks_to_json(const struct counts *counts);

#endif
