#include "toolchain/object.h"

#include <elf.h>
#include <string.h>

#ifndef EM_HEXAGON
#define EM_HEXAGON EM_QDSP6
#endif

enum { SHT_HEXAGON_ATTRIBUTES = SHT_LOPROC + 3, TAG_ARCH = 4, TAG_HVX_ARCH = 5 };

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

/* A pointer to the range, or NULL if it is not all within the file. */
static const uint8_t *range(GBytes *file, uint64_t offset, uint64_t size)
{
    size_t total = 0;
    const uint8_t *data = g_bytes_get_data(file, &total);
    return offset + size <= total ? data + offset : NULL;
}

static bool copy_from(GBytes *file, uint64_t offset, void *to, size_t size)
{
    const uint8_t *from = range(file, offset, size);
    if (from)
        memcpy(to, from, size);
    return from != NULL;
}

static const char *string_in(const struct elf *elf, uint32_t table, uint32_t offset)
{
    if (table >= elf->sections->len)
        return NULL;
    const struct elf_section *strings = &g_array_index(elf->sections, struct elf_section, table);
    bool ends = strings->data && offset < strings->size && strings->data[strings->size - 1] == 0;
    return ends ? (const char *)strings->data + offset : NULL;
}

static bool read_sections(struct elf *elf, GBytes *file, const Elf32_Ehdr *header)
{
    g_autofree Elf32_Shdr *raw = g_new(Elf32_Shdr, header->e_shnum + 1);
    if (!copy_from(file, header->e_shoff, raw, header->e_shnum * sizeof *raw))
        return false;
    for (int i = 0; i < header->e_shnum; i++) {
        bool has_data = raw[i].sh_type != SHT_NOBITS;
        struct elf_section section = {
            .name = "",
            .type = raw[i].sh_type,
            .flags = raw[i].sh_flags,
            .address = raw[i].sh_addr,
            .size = raw[i].sh_size,
            .link = raw[i].sh_link,
            .data = has_data ? range(file, raw[i].sh_offset, raw[i].sh_size) : NULL,
        };
        if (has_data && !section.data)
            return false;
        g_array_append_val(elf->sections, section);
    }
    for (int i = 0; i < header->e_shnum; i++) {
        const char *name = string_in(elf, header->e_shstrndx, raw[i].sh_name);
        if (!name)
            return false;
        g_array_index(elf->sections, struct elf_section, i).name = name;
    }
    return true;
}

static bool read_symbols(struct elf *elf, const struct elf_section *table)
{
    for (size_t i = 1; i < table->size / sizeof(Elf32_Sym); i++) {
        Elf32_Sym raw;
        memcpy(&raw, table->data + i * sizeof raw, sizeof raw);
        struct elf_symbol symbol = {
            .name = string_in(elf, table->link, raw.st_name),
            .value = raw.st_value,
            .size = raw.st_size,
            .is_global = ELF32_ST_BIND(raw.st_info) != STB_LOCAL,
            .is_defined = raw.st_shndx != SHN_UNDEF,
        };
        if (!symbol.name)
            return false;
        g_array_append_val(elf->symbols, symbol);
    }
    return true;
}

bool elf_has_magic(GBytes *file)
{
    const uint8_t *start = range(file, 0, SELFMAG);
    return start && memcmp(start, ELFMAG, SELFMAG) == 0;
}

bool elf_read(struct elf *elf, GBytes *file)
{
    *elf = (struct elf){
        .sections = g_array_new(false, false, sizeof(struct elf_section)),
        .symbols = g_array_new(false, false, sizeof(struct elf_symbol)),
    };
    Elf32_Ehdr header;
    if (!elf_has_magic(file) || !copy_from(file, 0, &header, sizeof header) ||
        header.e_ident[EI_CLASS] != ELFCLASS32 || header.e_machine != EM_HEXAGON)
        return false;
    elf->flags = header.e_flags;
    if (!read_sections(elf, file, &header))
        return false;
    elf->is_relocatable = header.e_type == ET_REL;
    const struct elf_section *table = elf_section(elf, ".symtab");
    return !table || (table->data && read_symbols(elf, table));
}

void elf_clear(struct elf *elf)
{
    g_clear_pointer(&elf->sections, g_array_unref);
    g_clear_pointer(&elf->symbols, g_array_unref);
}

const struct elf_section *elf_section(const struct elf *elf, const char *name)
{
    for (guint i = 0; i < elf->sections->len; i++) {
        const struct elf_section *section = &g_array_index(elf->sections, struct elf_section, i);
        if (g_str_equal(section->name, name))
            return section;
    }
    return NULL;
}

const struct elf_symbol *elf_symbol(const struct elf *elf, const char *name)
{
    for (guint i = 0; i < elf->symbols->len; i++) {
        const struct elf_symbol *symbol = &g_array_index(elf->symbols, struct elf_symbol, i);
        if (symbol->is_defined && g_str_equal(symbol->name, name))
            return symbol;
    }
    return NULL;
}

const char *elf_first_undefined(const struct elf *elf)
{
    for (guint i = 0; i < elf->symbols->len; i++) {
        const struct elf_symbol *symbol = &g_array_index(elf->symbols, struct elf_symbol, i);
        if (!symbol->is_defined)
            return symbol->name;
    }
    return NULL;
}

static uint32_t take_uleb128(const uint8_t **next, const uint8_t *end)
{
    uint32_t number = 0;
    for (int shift = 0; *next < end && shift < 32; shift += 7) {
        uint8_t byte = *(*next)++;
        number |= (uint32_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return number;
}

/* After the vendor's name come the tag for the whole file, a length that counts both, and pairs of
 * a tag and a number. */
static int arch_in_attributes(const struct elf_section *section)
{
    static const char vendor[] = "hexagon\0\1";
    const uint8_t *end = section->data + section->size;
    const uint8_t *found = memmem(section->data, section->size, vendor, sizeof vendor - 1);
    uint32_t length = 0;
    if (!found || (size_t)(end - found) < sizeof vendor - 1 + sizeof length)
        return 0;
    const uint8_t *file_tag = found + sizeof "hexagon";
    memcpy(&length, file_tag + 1, sizeof length);
    end = file_tag + MIN(length, end - file_tag);
    int arch = 0;
    for (const uint8_t *next = file_tag + 1 + sizeof length; next < end;) {
        uint32_t tag = take_uleb128(&next, end);
        int value = (int)take_uleb128(&next, end);
        if (tag == TAG_ARCH || tag == TAG_HVX_ARCH)
            arch = MAX(arch, value);
    }
    return arch;
}

/* The flags alone can hide later code: they leave out HVX's version, and lld keeps the largest of
 * its inputs' flags, which for a v67t is 0x8067. */
int elf_arch(const struct elf *elf)
{
    int arch = (int)((elf->flags >> 4 & 15) * 10 + (elf->flags & 15));
    for (guint i = 0; i < elf->sections->len; i++) {
        const struct elf_section *section = &g_array_index(elf->sections, struct elf_section, i);
        if (section->type == SHT_HEXAGON_ATTRIBUTES)
            arch = MAX(arch, arch_in_attributes(section));
    }
    return arch;
}

struct elf_sizes elf_sizes(const struct elf *elf)
{
    struct elf_sizes sizes = {0};
    for (guint i = 0; i < elf->sections->len; i++) {
        const struct elf_section *section = &g_array_index(elf->sections, struct elf_section, i);
        if (!(section->flags & SHF_ALLOC))
            continue;
        if (section->type == SHT_NOBITS)
            sizes.zeroed += section->size;
        else if (section->flags & SHF_EXECINSTR)
            sizes.code += section->size;
        else if (section->flags & SHF_WRITE)
            sizes.data += section->size;
        else
            sizes.constants += section->size;
    }
    return sizes;
}

GBytes *elf_patched(GBytes *file, const char *section, size_t offset, const void *bytes,
                    size_t length)
{
    size_t size = 0;
    const uint8_t *start = g_bytes_get_data(file, &size);
    uint8_t *copy = g_memdup2(start, size);
    struct elf elf;
    const struct elf_section *found = elf_read(&elf, file) ? elf_section(&elf, section) : NULL;
    g_assert(found && offset + length <= found->size);
    memcpy(copy + (found->data - start) + offset, bytes, length);
    elf_clear(&elf);
    return g_bytes_new_take(copy, size);
}

GBytes *elf_with_dynamic_entry(GBytes *file, int32_t old_tag, int32_t tag, uint32_t value)
{
    struct elf elf;
    const struct elf_section *table = elf_read(&elf, file) ? elf_section(&elf, ".dynamic") : NULL;
    g_assert(table);
    size_t offset = 0;
    while (offset < table->size && memcmp(table->data + offset, &old_tag, sizeof old_tag) != 0)
        offset += sizeof(Elf32_Dyn);
    elf_clear(&elf);
    return elf_patched(file, ".dynamic", offset, &(Elf32_Dyn){tag, {value}}, sizeof(Elf32_Dyn));
}
