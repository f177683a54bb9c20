#include "sim/counts.h"

static uint64_t number(const char *text)
{
    return g_ascii_strtoull(text, NULL, 10);
}

static void add_thread(struct counts *counts, struct tally tally)
{
    counts->threads++;
    counts->total.packets += tally.packets;
    counts->total.hvx_packets += tally.hvx_packets;
    counts->total.stalls += tally.stalls;
    counts->busiest_thread_packets = MAX(counts->busiest_thread_packets, tally.packets);
}

static void parse_line(struct counts *counts, const char *line)
{
    counts->gathered |= g_str_equal(line, "gather");
    counts->reached_limit |= g_str_equal(line, "limit");
    g_auto(GStrv) words = g_strsplit(line, " ", 5);
    if (g_strv_length(words) < 4)
        return;
    struct tally tally = {number(words[1]), number(words[2]), number(words[3])};
    if (g_str_equal(words[0], "thread")) {
        add_thread(counts, tally);
    } else if (g_str_equal(words[0], "mark")) {
        g_array_append_val(counts->marks, tally);
    } else if (g_str_equal(words[0], "function") && words[4]) {
        struct function_count function = {g_utf8_make_valid(*words[4] ? words[4] : "?", -1), tally};
        g_array_append_val(counts->functions, function);
    } else if (g_str_equal(words[0], "packet") && words[4]) {
        struct packet_count packet = {number(words[1]), number(words[4]), number(words[2]),
                                      number(words[3])};
        g_array_append_val(counts->packets, packet);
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
    counts->marks = g_array_new(false, false, sizeof(struct tally));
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

static void tally_to_json(struct tally tally, json_t *object)
{
    json_object_set_new(object, "packets", json_integer((json_int_t)tally.packets));
    json_object_set_new(object, "hvx_packets", json_integer((json_int_t)tally.hvx_packets));
    json_object_set_new(object, "stalls", json_integer((json_int_t)tally.stalls));
}

void counts_to_json(const struct counts *counts, json_t *object)
{
    tally_to_json(counts->total, object);
    json_object_set_new(object, "threads", json_integer(counts->threads));
    json_object_set_new(object, "busiest_thread_packets",
                        json_integer((json_int_t)counts->busiest_thread_packets));
}

json_t *function_counts_to_json(const struct counts *counts)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < counts->functions->len; i++) {
        const struct function_count *function =
            &g_array_index(counts->functions, struct function_count, i);
        json_t *object = json_pack("{ss}", "name", function->name);
        tally_to_json(function->tally, object);
        json_array_append_new(list, object);
    }
    return list;
}

json_t *marks_to_json(const struct counts *counts)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < counts->marks->len; i++) {
        json_t *object = json_object();
        tally_to_json(g_array_index(counts->marks, struct tally, i), object);
        json_array_append_new(list, object);
    }
    return list;
}
