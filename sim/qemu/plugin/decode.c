/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "decode.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

/* The registers that "V3" and "V5:4" name between text and end. */
static uint32_t vector_registers(const char *text, const char *end)
{
    uint32_t registers = 0;
    for (; text < end; text++) {
        if (*text != 'V' || !g_ascii_isdigit(text[1]))
            continue;
        char *after;
        unsigned number = strtoul(text + 1, &after, 10) % 32;
        registers |= 1u << number;
        if (*after == ':' && g_ascii_isdigit(after[1]))
            registers |= 1u << (number ^ 1);
    }
    return registers;
}

/* Our QEMU prints an instruction to a line, and marks those that read their inputs early. An
 * accumulator stands left of the "=", and is indeed read late. */
static void read_operands(struct packet *packet, const char *disassembly)
{
    g_auto(GStrv) lines = g_strsplit(disassembly, "\n", 0);
    uint32_t made_here = 0;
    for (char **line = lines; *line; line++) {
        const char *end = strchr(*line, '\0'), *equals = strchr(*line, '=');
        uint32_t left = vector_registers(*line, equals ? equals : end);
        bool is_temporary = strstr(*line, ".tmp"), is_gather = strstr(*line, "vgather");
        if (strstr(*line, "/* early */"))
            packet->early_reads |= equals ? vector_registers(equals, end) : left;
        if (is_temporary || strstr(*line, ".cur"))
            made_here |= left;
        if (!is_temporary)
            packet->writes |= left;
        packet->gathers |= is_gather || strstr(*line, "vscatter");
    }
    packet->early_reads &= ~made_here;
}

static uint32_t field(uint32_t word, int high, int low)
{
    return word << (31 - high) >> (31 - high + low);
}

static bool is_duplex(uint32_t word)
{
    return field(word, 15, 14) == 0;
}

static bool is_vextract(uint32_t word)
{
    return (word & 0xffe020e0) == 0x92000020;
}

static bool is_hvx(uint32_t word)
{
    return field(word, 31, 27) == 3 || field(word, 31, 27) == 5 || is_vextract(word);
}

/* The addressing modes are Rt+#s4, Rx++#s3 and Rx++Mu. */
static bool is_vmem(uint32_t word)
{
    return field(word, 31, 24) == 0x28 || field(word, 31, 24) == 0x29 ||
           field(word, 31, 24) == 0x2b;
}

static bool is_scalar_access(uint32_t word)
{
    uint32_t class = field(word, 31, 28);
    return (class == 3 || class == 4 || class == 9 || class == 10) && !is_vextract(word);
}

static bool is_l2fetch(uint32_t word)
{
    return (word & 0xff600000) == 0xa6000000;
}

static struct vmem read_vmem(uint32_t word)
{
    uint32_t type = field(word, 23, 21), minor = field(word, 7, 5);
    bool is_conditional = type & 4, is_masked = is_conditional && !(type & 1) && minor < 2;
    int vectors = (int)field(word, 10, 8) - 8 * (int)field(word, 13, 13);
    return (struct vmem){
        .base = field(word, 20, 16),
        .offset = field(word, 26, 24) == 0 ? vectors * VECTOR_BYTES : 0,
        .is_store = (type & 1) || is_masked,
        .is_masked = is_masked,
        .is_unaligned = is_conditional ? type == 5 && minor >= 6 : minor == 7,
        .is_predicated = is_conditional && !is_masked,
        .predicate = field(word, 12, 11),
        .is_negated = minor & 1,
    };
}

static void read_word(struct packet *packet, uint32_t word)
{
    packet->is_hvx |= is_hvx(word);
    packet->extracts |= is_vextract(word);
    packet->has_scalar_access |= is_scalar_access(word);
    if (is_vmem(word) && packet->vmem_count < G_N_ELEMENTS(packet->vmems))
        packet->vmems[packet->vmem_count++] = read_vmem(word);
    if (is_l2fetch(word))
        packet->l2fetch =
            (struct l2fetch){true, field(word, 23, 23), field(word, 20, 16), field(word, 12, 8)};
}

struct packet read_packet(const struct qemu_plugin_insn *insn)
{
    const char *function = qemu_plugin_insn_symbol(insn);
    struct packet packet = {.address = qemu_plugin_insn_vaddr(insn),
                            .function = function ? function : "?"};
    uint32_t words[4];
    packet.bytes = qemu_plugin_insn_data(insn, words, sizeof words);
    for (size_t i = 0; i < packet.bytes / 4; i++) {
        uint32_t word = GUINT32_FROM_LE(words[i]);
        if (is_duplex(word))
            packet.has_scalar_access = true; /* it may have one */
        else
            read_word(&packet, word);
    }
    if (packet.is_hvx) {
        g_autofree char *disassembly = qemu_plugin_insn_disas(insn);
        read_operands(&packet, disassembly);
    }
    return packet;
}
