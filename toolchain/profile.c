#include "toolchain/profile.h"

#include "toolchain/paths.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_STRETCHES = 8 };
static const double least_percent = 2;

/* Packets that follow each other and ran equally often: a loop's body, or a straight part of it. */
struct stretch {
    const struct packet_count *first;
    unsigned length;
    uint64_t packets, stalls, cycles, wait_cycles;
};

static double percent(const struct counts *counts, uint64_t packets)
{
    return 100.0 * (double)packets / (double)MAX(counts->total.tally.packets, 1);
}

static void print_functions(FILE *out, const struct counts *counts)
{
    fprintf(out, "\n%12s %6s %12s %12s %12s%s  function\n", "packets", "share", "HVX", "stalls",
            "est. cycles", counts->is_cold ? "   est. waits" : "");
    for (unsigned i = 0; i < counts->functions->len; i++) {
        const struct function_count *function =
            &g_array_index(counts->functions, struct function_count, i);
        fprintf(out, "%12" PRIu64 " %5.1f%% %12" PRIu64 " %12" PRIu64 " %12" PRIu64,
                function->tally.packets, percent(counts, function->tally.packets),
                function->tally.hvx_packets, function->tally.stalls, function->tally.cycles);
        if (counts->is_cold)
            fprintf(out, " %12" PRIu64, function->wait_cycles);
        fprintf(out, "  %s\n", function->name);
    }
}

/* Without waits, the hottest stretches are those with the most packets. */
static uint64_t heat(const struct stretch *stretch)
{
    return stretch->packets + stretch->wait_cycles;
}

static int hottest_first(const void *a, const void *b)
{
    uint64_t first = heat(a);
    uint64_t second = heat(b);
    return (first < second) - (first > second);
}

static GArray *find_stretches(const struct counts *counts)
{
    GArray *stretches = g_array_new(false, true, sizeof(struct stretch));
    for (unsigned i = 0; i < counts->packets->len; i++) {
        const struct packet_count *packet = &g_array_index(counts->packets, struct packet_count, i);
        if (i == 0 || packet[-1].runs != packet->runs ||
            packet->address != packet[-1].address + packet[-1].bytes)
            g_array_append_vals(stretches, &(struct stretch){.first = packet}, 1);
        struct stretch *stretch = &g_array_index(stretches, struct stretch, stretches->len - 1);
        stretch->length++;
        stretch->packets += packet->runs;
        stretch->stalls += packet->stalls;
        stretch->cycles += packet->cycles;
        stretch->wait_cycles += packet->wait_cycles;
    }
    g_array_sort(stretches, hottest_first);
    return stretches;
}

static char *disassemble(const char *program, int arch, const struct stretch *stretch,
                         GError **error)
{
    const struct packet_count *last = &stretch->first[stretch->length - 1];
    g_autofree char *tool = llvm_tool_path("llvm-objdump");
    g_autofree char *cpu = g_strdup_printf("--mcpu=hexagonv%d", arch);
    g_autofree char *features =
        g_strdup_printf("--mattr=+hvxv%d,+hvx-length128b,+hvx-qfloat", arch);
    g_autofree char *start = g_strdup_printf("--start-address=%" PRIu32, stretch->first->address);
    g_autofree char *stop = g_strdup_printf("--stop-address=%" PRIu32, last->address + last->bytes);
    const char *argv[] = {tool,
                          "--line-numbers",
                          "--no-show-raw-insn",
                          "--no-debuginfod",
                          cpu,
                          features,
                          start,
                          stop,
                          program,
                          NULL};
    char *text = NULL;
    int ending = 0;
    if (!g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &text,
                      NULL, &ending, error) ||
        !g_spawn_check_wait_status(ending, error))
        g_clear_pointer(&text, g_free);
    return text;
}

/* `place` is "FILE:LINE". The line's text comes only the first time in a listing. */
static void print_source(FILE *out, const char *place, GHashTable *shown)
{
    const char *colon = strrchr(place, ':');
    uint64_t number = colon ? g_ascii_strtoull(colon + 1, NULL, 10) : 0;
    if (number == 0)
        return;
    g_autofree char *path = g_strndup(place, colon - place);
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *text = NULL;
    g_auto(GStrv) lines = NULL;
    if (g_hash_table_add(shown, g_strdup(place)) && g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
        g_file_get_contents(path, &text, NULL, NULL))
        lines = g_strsplit(text, "\n", 0);
    fprintf(out, "%10s ; %s:%" PRIu64, "", name, number);
    if (lines && number <= g_strv_length(lines))
        fprintf(out, "  %.100s", g_strstrip(lines[number - 1]));
    fputc('\n', out);
}

static void print_unless_zero(FILE *out, uint64_t count)
{
    if (count)
        fprintf(out, "%10" PRIu64, count);
    else
        fprintf(out, "%10s", "");
}

/* `packet` is NULL unless the instruction is the first of one. */
static void print_instruction(FILE *out, char *text, const struct packet_count *packet,
                              bool with_waits)
{
    g_strstrip(g_strdelimit(text, "\t", ' '));
    bool opens = *text == '{';
    if (with_waits)
        print_unless_zero(out, packet ? packet->wait_cycles : 0);
    print_unless_zero(out, packet ? packet->stalls : 0);
    fprintf(out, " %c %s\n", opens ? '{' : ' ', g_strchug(text + opens));
}

static void print_assembly(FILE *out, const char *listing, const struct stretch *stretch)
{
    g_auto(GStrv) lines = g_strsplit(listing, "\n", 0);
    g_autoptr(GHashTable) shown = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const struct packet_count *next = stretch->first, *end = next + stretch->length;
    for (char **line = lines; *line; line++) {
        char *rest = NULL;
        uint64_t address = g_ascii_strtoull(*line, &rest, 16);
        if (**line != ' ')
            print_source(out, *line, shown);
        if (**line != ' ' || *rest != ':')
            continue;
        bool starts_packet = next < end && address == next->address;
        print_instruction(out, rest + 1, starts_packet ? next++ : NULL, stretch->wait_cycles);
    }
}

static void print_heading(FILE *out, const struct counts *counts, const struct stretch *stretch)
{
    fprintf(out,
            "\n%.1f%%: %u packets at 0x%" PRIx32 ", run %" PRIu64 " times; %" PRIu64
            " estimated stalls, %" PRIu64 " estimated cycles",
            percent(counts, stretch->packets), stretch->length, stretch->first->address,
            stretch->first->runs, stretch->stalls, stretch->cycles);
    if (stretch->wait_cycles)
        fprintf(out, " and %" PRIu64 " more in waits for memory\n%10s%10s\n", stretch->wait_cycles,
                "waits", "stalls");
    else
        fprintf(out, "\n%10s\n", "stalls");
}

bool print_profile(FILE *out, const struct counts *counts, const char *program, int arch,
                   GError **error)
{
    print_functions(out, counts);
    g_autoptr(GArray) stretches = find_stretches(counts);
    for (unsigned i = 0; i < MIN(stretches->len, MAX_STRETCHES); i++) {
        const struct stretch *stretch = &g_array_index(stretches, struct stretch, i);
        if (percent(counts, heat(stretch)) < least_percent)
            break;
        g_autofree char *listing = disassemble(program, arch, stretch, error);
        if (!listing)
            return false;
        print_heading(out, counts, stretch);
        print_assembly(out, listing, stretch);
    }
    return true;
}

static const struct stretch *stretch_at(const GArray *stretches, uint32_t address)
{
    for (unsigned i = 0; i < stretches->len; i++) {
        const struct stretch *stretch = &g_array_index(stretches, struct stretch, i);
        if (stretch->first->address <= address &&
            address <= stretch->first[stretch->length - 1].address)
            return stretch;
    }
    return NULL;
}

static json_t *assembly_to_json(const struct stretch *stretch, const char *program, int arch,
                                GError **error)
{
    g_autofree char *listing = disassemble(program, arch, stretch, error);
    if (!listing)
        return NULL;
    g_auto(GStrv) lines = g_strsplit(listing, "\n", 0);
    g_autoptr(GString) text = g_string_new(NULL);
    for (char **line = lines; *line; line++) {
        char *rest = NULL;
        g_ascii_strtoull(*line, &rest, 16);
        if (**line != ' ' || *rest != ':')
            continue;
        rest = g_strstrip(g_strdelimit(rest + 1, "\t", ' '));
        bool opens = *rest == '{';
        g_string_append_printf(text, "%c %s\n", opens ? '{' : ' ', g_strchug(rest + opens));
    }
    g_autofree char *valid = g_utf8_make_valid(text->str, -1);
    return json_string(valid);
}

json_t *hot_loops_to_json(const struct counts *counts, const char *program, int arch,
                          GError **error)
{
    g_autoptr(GArray) stretches = find_stretches(counts);
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL); /* stretch -> its assembly */
    json_t *loops = json_array();
    for (unsigned i = 0; i < counts->marks->len; i++) {
        const struct stretch *stretch =
            stretch_at(stretches, g_array_index(counts->marks, struct totals, i).hottest);
        json_t *text = stretch ? json_incref(g_hash_table_lookup(known, stretch)) : json_string("");
        if (!text && !(text = assembly_to_json(stretch, program, arch, error))) {
            json_decref(loops);
            return NULL;
        }
        g_hash_table_insert(known, (void *)stretch, text);
        json_array_append_new(loops, text);
    }
    return loops;
}
