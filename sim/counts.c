#include "sim/counts.h"

#include <math.h>
#include <string.h>

/* Reads a number, and moves past it. */
static uint64_t take(char **text)
{
    return g_ascii_strtoull(*text, text, 10);
}

static struct tally take_tally(char **text)
{
    struct tally tally;
    tally.packets = take(text);
    tally.hvx_packets = take(text);
    tally.stalls = take(text);
    tally.cycles = take(text);
    return tally;
}

static struct totals parse_totals(char *text)
{
    struct totals totals = {.tally = take_tally(&text)};
    totals.busiest_thread_packets = take(&text);
    totals.cold_cycles = take(&text);
    totals.store_wait_cycles = take(&text);
    totals.l2_misses = take(&text);
    totals.ddr_bytes = take(&text);
    totals.prefetches_dropped = take(&text);
    return totals;
}

static void add_function(struct counts *counts, char *text)
{
    struct function_count function = {.tally = take_tally(&text)};
    function.wait_cycles = take(&text);
    function.name = g_utf8_make_valid(*g_strchug(text) ? text : "?", -1);
    g_array_append_val(counts->functions, function);
}

static void add_packet(struct counts *counts, char *text)
{
    struct tally tally = take_tally(&text);
    struct packet_count packet = {
        .runs = tally.packets, .stalls = tally.stalls, .cycles = tally.cycles};
    packet.wait_cycles = take(&text);
    packet.address = take(&text);
    packet.bytes = take(&text);
    g_array_append_val(counts->packets, packet);
}

static void parse_line(struct counts *counts, char *line)
{
    const char *kind = strsep(&line, " ");
    counts->gathered |= g_str_equal(kind, "gather");
    counts->reached_limit |= g_str_equal(kind, "limit");
    if (!line)
        return;
    if (g_str_equal(kind, "threads")) {
        counts->threads = (int)take(&line);
    } else if (g_str_equal(kind, "total")) {
        counts->total = parse_totals(line);
    } else if (g_str_equal(kind, "mark")) {
        struct totals totals = parse_totals(line);
        g_array_append_val(counts->marks, totals);
    } else if (g_str_equal(kind, "hottest") && counts->marks->len) {
        g_array_index(counts->marks, struct totals, counts->marks->len - 1).hottest = take(&line);
    } else if (g_str_equal(kind, "function")) {
        add_function(counts, line);
    } else if (g_str_equal(kind, "packet")) {
        add_packet(counts, line);
    } else if (g_str_equal(kind, "l2fetch")) {
        counts->bad_l2fetch.ended_run = true;
        counts->bad_l2fetch.packet = take(&line);
        counts->bad_l2fetch.start = take(&line);
    }
}

static int most_packets_first(const void *a, const void *b)
{
    uint64_t first = ((const struct function_count *)a)->tally.packets;
    uint64_t second = ((const struct function_count *)b)->tally.packets;
    return (first < second) - (first > second);
}

struct counts *counts_parse(const char *text)
{
    struct counts *counts = g_new0(struct counts, 1);
    counts->functions = g_array_new(false, false, sizeof(struct function_count));
    counts->packets = g_array_new(false, false, sizeof(struct packet_count));
    counts->marks = g_array_new(false, false, sizeof(struct totals));
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    for (char **line = lines; *line; line++)
        parse_line(counts, *line);
    g_array_sort(counts->functions, most_packets_first);
    return counts;
}

void counts_free(struct counts *counts)
{
    if (!counts)
        return;
    for (unsigned i = 0; i < counts->functions->len; i++)
        g_free(g_array_index(counts->functions, struct function_count, i).name);
    g_array_unref(counts->functions);
    g_array_unref(counts->packets);
    g_array_unref(counts->marks);
    g_free(counts);
}

uint64_t counts_nanoseconds(const struct counts *counts, uint64_t cycles)
{
    return counts->clock_mhz > 0 ? llround((double)cycles * 1000 / counts->clock_mhz) : 0;
}

static void set_count(json_t *object, const char *key, uint64_t count)
{
    json_object_set_new(object, key, json_integer((json_int_t)count));
}

static void tally_to_json(struct tally tally, json_t *object)
{
    set_count(object, "packets", tally.packets);
    set_count(object, "hvx_packets", tally.hvx_packets);
    set_count(object, "stalls", tally.stalls);
    set_count(object, "estimated_cycles", tally.cycles);
}

static void totals_to_json(const struct counts *counts, const struct totals *totals, json_t *object)
{
    tally_to_json(totals->tally, object);
    if (counts->clock_mhz > 0)
        set_count(object, "estimated_ns", counts_nanoseconds(counts, totals->tally.cycles));
    set_count(object, "busiest_thread_packets", totals->busiest_thread_packets);
    set_count(object, "prefetches_dropped", totals->prefetches_dropped);
    if (!counts->is_cold)
        return;
    set_count(object, "estimated_cold_cycles", totals->cold_cycles);
    if (counts->clock_mhz > 0)
        set_count(object, "estimated_cold_ns", counts_nanoseconds(counts, totals->cold_cycles));
    set_count(object, "l2_misses", totals->l2_misses);
    set_count(object, "ddr_bytes", totals->ddr_bytes);
    set_count(object, "store_wait_cycles", totals->store_wait_cycles);
}

void counts_to_json(const struct counts *counts, json_t *object)
{
    totals_to_json(counts, &counts->total, object);
    set_count(object, "threads", counts->threads);
}

json_t *function_counts_to_json(const struct counts *counts)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < counts->functions->len; i++) {
        const struct function_count *function =
            &g_array_index(counts->functions, struct function_count, i);
        json_t *object = json_pack("{ss}", "name", function->name);
        tally_to_json(function->tally, object);
        if (counts->is_cold)
            set_count(object, "wait_cycles", function->wait_cycles);
        json_array_append_new(list, object);
    }
    return list;
}

json_t *marks_to_json(const struct counts *counts)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < counts->marks->len; i++) {
        json_t *object = json_object();
        totals_to_json(counts, &g_array_index(counts->marks, struct totals, i), object);
        json_array_append_new(list, object);
    }
    return list;
}
