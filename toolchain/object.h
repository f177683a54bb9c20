/* Reads what trihex needs to know of Hexagon ELF files. */
#ifndef TRIHEX_OBJECT_H
#define TRIHEX_OBJECT_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct elf_section {
    const char *name;
    uint32_t type, flags, address, size, link;
    const uint8_t *data; /* within the file; NULL if the section takes no room there */
};

struct elf_symbol {
    const char *name;
    uint32_t value, size;
    bool is_global, is_defined;
};

/* It borrows from the file's bytes. */
struct elf {
    bool is_relocatable;
    uint32_t flags;
    GArray *sections, *symbols;
};

bool elf_has_magic(GBytes *file);
/* False unless the file is well-formed ELF for Hexagon. Clear `elf` either way. */
bool elf_read(struct elf *elf, GBytes *file);
void elf_clear(struct elf *elf);

const struct elf_section *elf_section(const struct elf *elf, const char *name);
const struct elf_symbol *elf_symbol(const struct elf *elf, const char *name);
const char *elf_first_undefined(const struct elf *elf); /* NULL if it is self-contained */

/* The latest architecture that the file's flags or attributes name: 73 for v73, or 0 for none. */
int elf_arch(const struct elf *elf);

/* A copy of the file with other bytes within a section, which must have room for them. */
GBytes *elf_patched(GBytes *file, const char *section, size_t offset, const void *bytes,
                    size_t length);
/* A copy of a shared object with a new entry in place of the one with `old_tag`, which it has. */
GBytes *elf_with_dynamic_entry(GBytes *file, int32_t old_tag, int32_t tag, uint32_t value);

/* The bytes that the sections take in memory, without padding. */
struct elf_sizes {
    int64_t code, constants, data, zeroed;
};
struct elf_sizes elf_sizes(const struct elf *elf);

#endif
