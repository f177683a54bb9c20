/* Checks an object's own instructions, as LLVM disassembles them. A forward dataflow analysis finds
 * the registers that a qfloat instruction wrote last, on every path to each packet. Any other
 * write, and any call, takes a register out of that set; and every qfloat operand must be in it. */
#include "lowering/llvm/qfloat/qfloat.h"

#include <llvm-c/Disassembler.h>
#include <llvm-c/Object.h>
#include <llvm-c/Target.h>
#include <stdint.h>
#include <string.h>

#define ALL_REGISTERS UINT32_MAX
#define NO_ADDRESS UINT32_MAX

/* Sets of vector registers have a bit for each. */
struct decoded_packet {
    uint32_t address;
    uint32_t needs;       /* read as qfloats */
    uint32_t makes;       /* written as qfloats */
    uint32_t resets;      /* written otherwise */
    uint32_t temporaries; /* replaced for this packet's own reads, by .cur or .tmp */
    uint32_t jumps[2], loop_starts[2];
    bool ends_loop[2], ends_path, is_padding;
    GArray *successors; /* indices of packets, besides the next */
    uint32_t kept;      /* on entry */
    bool is_reached;
    guint visit;
};

/* The registers that `at` names if it begins as "v3" or "v5:4" do; `at` moves past the name. */
static uint32_t read_registers(const char **at, const char *line)
{
    const char *text = *at;
    if (text[0] != 'v' || !g_ascii_isdigit(text[1]) || (text > line && g_ascii_isalnum(text[-1]))) {
        ++*at;
        return 0;
    }
    char *end;
    uint32_t registers = 1U << g_ascii_strtoull(text + 1, &end, 10) % 32;
    if (*end == ':' && g_ascii_isdigit(end[1]))
        registers |= 1U << g_ascii_strtoull(end + 1, &end, 10) % 32;
    *at = end;
    return registers;
}

/* An instruction with no "=", such as vshuff(v1,v0,r0), writes its operands. */
static void read_vectors(struct decoded_packet *packet, const char *line)
{
    const char *equals = strchr(line, '=');
    for (const char *at = line; *at;) {
        uint32_t registers = read_registers(&at, line);
        if (!registers)
            continue;
        bool is_qfloat = g_str_has_prefix(at, ".qf") || g_str_has_prefix(at, ".x");
        if (equals && at > equals) {
            packet->needs |= is_qfloat && !strstr(line, "vgetqfext") ? registers : 0;
            continue;
        }
        if (g_str_has_prefix(at, ".tmp") || g_str_has_prefix(at, ".cur"))
            packet->temporaries |= registers;
        if (is_qfloat || strstr(line, "vmerge"))
            packet->makes |= registers;
        else if (!g_str_has_prefix(at, ".tmp"))
            packet->resets |= registers;
    }
    if (strstr(line, "hist"))
        packet->resets = ALL_REGISTERS;
}

static uint32_t address_in(const char *text)
{
    const char *number = strstr(text, "0x");
    return number ? (uint32_t)g_ascii_strtoull(number, NULL, 16) : NO_ADDRESS;
}

static void read_control(struct decoded_packet *packet, const char *line)
{
    const char *jump = strstr(line, "jump"), *loop = strstr(line, "loop");
    if (loop && loop[5] == '(')
        packet->loop_starts[loop[4] == '1'] = address_in(loop);
    if (jump && jump[4] != 'r')
        packet->jumps[packet->jumps[0] != NO_ADDRESS] = address_in(jump);
    if ((jump || strstr(line, "dealloc_return")) && !strstr(line, "if ("))
        packet->ends_path = true;
    if (strstr(line, "call"))
        packet->resets = ALL_REGISTERS;
}

/* LLVM gives a word at a time, which may be two instructions. Bits 15 and 14 of each word say if it
 * ends the packet; those of the first two, if the packet ends a loop. Returns 0 or the size. */
static uint32_t decode(LLVMDisasmContextRef disassembler, uint8_t *bytes, uint32_t size,
                       struct decoded_packet *packet)
{
    enum { DUPLEX = 0, LOOP_END = 2, PACKET_END = 3 };
    for (uint32_t at = 0, word = 0; at < size; at += 4, word++) {
        char text[256];
        if (!LLVMDisasmInstruction(disassembler, bytes + at, size - at, packet->address + at, text,
                                   sizeof text))
            break;
        g_auto(GStrv) lines = g_strsplit(text, "\v", 0);
        for (char **line = lines; *line; line++) {
            read_vectors(packet, *line);
            read_control(packet, *line);
        }
        packet->is_padding &= g_str_equal(g_strchug(text), "nop");
        int parse_bits = bytes[at + 1] >> 6;
        if (word < 2)
            packet->ends_loop[word] = parse_bits == LOOP_END;
        if (parse_bits == DUPLEX || parse_bits == PACKET_END)
            return at + 4;
    }
    return 0;
}

static struct decoded_packet *packet_at(GArray *packets, guint index)
{
    return &g_array_index(packets, struct decoded_packet, index);
}

static gint by_address(gconstpointer a, gconstpointer b)
{
    uint32_t x = ((const struct decoded_packet *)a)->address;
    uint32_t y = ((const struct decoded_packet *)b)->address;
    return (x > y) - (x < y);
}

static bool find_packet(GArray *packets, uint32_t address, guint *index)
{
    return g_array_binary_search(packets, &(struct decoded_packet){.address = address}, by_address,
                                 index);
}

static void add_edge(GArray *packets, struct decoded_packet *from, uint32_t address)
{
    guint to;
    if (!find_packet(packets, address, &to))
        return;
    if (!from->successors)
        from->successors = g_array_new(false, false, sizeof(guint));
    g_array_append_val(from->successors, to);
}

static void push_successors(GArray *packets, guint index, GArray *pending)
{
    const struct decoded_packet *packet = packet_at(packets, index);
    if (packet->successors)
        g_array_append_vals(pending, packet->successors->data, packet->successors->len);
    if (!packet->ends_path && ++index < packets->len)
        g_array_append_val(pending, index);
}

static guint pop(GArray *pending)
{
    guint index = g_array_index(pending, guint, pending->len - 1);
    g_array_set_size(pending, pending->len - 1);
    return index;
}

/* Each end of a hardware loop that its setup reaches before another does goes back to its start. */
static void close_loop(GArray *packets, guint setup, int level, guint visit)
{
    uint32_t start = packet_at(packets, setup)->loop_starts[level];
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(guint));
    push_successors(packets, setup, pending);
    while (pending->len > 0) {
        guint index = pop(pending), head;
        struct decoded_packet *packet = packet_at(packets, index);
        if (packet->visit == visit || packet->loop_starts[level] != NO_ADDRESS)
            continue;
        packet->visit = visit;
        if (packet->ends_loop[level])
            add_edge(packets, packet, start);
        if (find_packet(packets, packet->loop_starts[!level], &head))
            g_array_append_val(pending, head);
        push_successors(packets, index, pending);
    }
}

/* A jump to another section is not yet relocated, and seems to go to its own packet. */
static void find_edges(GArray *packets)
{
    for (guint i = 0; i < packets->len; i++)
        for (int k = 0; k < 2; k++)
            if (packet_at(packets, i)->jumps[k] != packet_at(packets, i)->address)
                add_edge(packets, packet_at(packets, i), packet_at(packets, i)->jumps[k]);
    for (guint i = 0; i < packets->len; i++)
        for (int level = 0; level < 2; level++)
            if (packet_at(packets, i)->loop_starts[level] != NO_ADDRESS)
                close_loop(packets, i, level, (2 * i) + level + 1);
}

static void propagate_from(GArray *packets, guint entry)
{
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(guint));
    g_autoptr(GArray) successors = g_array_new(false, false, sizeof(guint));
    packet_at(packets, entry)->is_reached = true;
    g_array_append_val(pending, entry);
    while (pending->len > 0) {
        guint index = pop(pending);
        const struct decoded_packet *packet = packet_at(packets, index);
        uint32_t kept = (packet->kept | packet->makes) & ~packet->resets;
        push_successors(packets, index, successors);
        while (successors->len > 0) {
            guint next = pop(successors);
            struct decoded_packet *successor = packet_at(packets, next);
            if (successor->is_reached && !(successor->kept & ~kept))
                continue;
            successor->kept = successor->is_reached ? successor->kept & kept : kept;
            successor->is_reached = true;
            g_array_append_val(pending, next);
        }
    }
}

/* A packet that nothing before it leads to begins a function. */
static char *check_packets(GArray *packets, const char *section)
{
    find_edges(packets);
    for (guint i = 0; i < packets->len; i++)
        if (!packet_at(packets, i)->is_reached && !packet_at(packets, i)->is_padding)
            propagate_from(packets, i);
    for (guint i = 0; i < packets->len; i++) {
        const struct decoded_packet *packet = packet_at(packets, i);
        uint32_t ruined = packet->needs & (~packet->kept | packet->temporaries);
        if (ruined)
            return g_strdup_printf("v%d at %s+0x%x", __builtin_ctz(ruined), section,
                                   packet->address);
    }
    return NULL;
}

static void clear_packet(void *packet)
{
    g_clear_pointer(&((struct decoded_packet *)packet)->successors, g_array_unref);
}

static char *check_section(LLVMDisasmContextRef disassembler, LLVMSectionIteratorRef section)
{
    const char *name = LLVMGetSectionName(section);
    if (!name || !g_str_has_prefix(name, ".text"))
        return NULL;
    g_autoptr(GArray) packets = g_array_new(false, false, sizeof(struct decoded_packet));
    g_array_set_clear_func(packets, clear_packet);
    uint8_t *bytes = (uint8_t *)LLVMGetSectionContents(section);
    uint32_t size = (uint32_t)LLVMGetSectionSize(section);
    for (uint32_t at = 0; at < size;) {
        struct decoded_packet packet = {.address = at,
                                        .jumps = {NO_ADDRESS, NO_ADDRESS},
                                        .loop_starts = {NO_ADDRESS, NO_ADDRESS},
                                        .is_padding = true};
        uint32_t length = decode(disassembler, bytes + at, size - at, &packet);
        if (length == 0)
            return g_strdup_printf("the unknown packet at %s+0x%x", name, at);
        g_array_append_val(packets, packet);
        at += length;
    }
    return check_packets(packets, name);
}

static gpointer start_disassembler(G_GNUC_UNUSED gpointer unused)
{
    LLVMInitializeHexagonTargetInfo();
    LLVMInitializeHexagonTargetMC();
    LLVMInitializeHexagonDisassembler();
    return NULL;
}

static char *check_sections(LLVMBinaryRef binary)
{
    static GOnce started = G_ONCE_INIT;
    g_once(&started, start_disassembler, NULL);
    LLVMDisasmContextRef disassembler =
        LLVMCreateDisasmCPUFeatures("hexagon-unknown-none-elf", "hexagonv81",
                                    "+hvxv81,+hvx-length128b,+hvx-qfloat", NULL, 0, NULL, NULL);
    char *found = NULL;
    LLVMSectionIteratorRef section = LLVMObjectFileCopySectionIterator(binary);
    for (; !found && !LLVMObjectFileIsSectionIteratorAtEnd(binary, section);
         LLVMMoveToNextSection(section))
        found = check_section(disassembler, section);
    LLVMDisposeSectionIterator(section);
    LLVMDisasmDispose(disassembler);
    return found;
}

char *find_ruined_qfloat(GBytes *object)
{
    LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRange(
        g_bytes_get_data(object, NULL), g_bytes_get_size(object), "", false);
    char *message = NULL;
    LLVMBinaryRef binary = LLVMCreateBinary(buffer, NULL, &message);
    char *found = binary ? check_sections(binary) : g_strdup(message);
    LLVMDisposeMessage(message);
    g_clear_pointer(&binary, LLVMDisposeBinary);
    LLVMDisposeMemoryBuffer(buffer);
    return found;
}
