/* Loads the shared object on standard input, as a DSP's loader would but at two addresses, and
 * calls its self-test at each. It knows only relative relocations. */
#include "sim/guest/linux.h"

#include <elf.h>
#include <string.h>
#include <trihex/board.h>
#include <unistd.h>

enum { ROOM = 1 << 20, PAGE = 1 << 16, R_HEX_RELATIVE = 35, ANY_ACCESS = 7 };

typedef int32_t selftest(const struct trihex_launch *, const struct trihex_threads *);

_Alignas(PAGE) static char file[ROOM], memory[2][ROOM + PAGE];
_Alignas(128) static char scratch[ROOM];

static selftest *link_at(char *base, const Elf32_Dyn *dynamic)
{
    uint32_t tags[DT_SYMENT] = {0};
    for (; dynamic->d_tag != DT_NULL; dynamic++)
        if (dynamic->d_tag < DT_SYMENT)
            tags[dynamic->d_tag] = dynamic->d_un.d_val;
    const Elf32_Rela *relocations = (const Elf32_Rela *)(base + tags[DT_RELA]);
    for (size_t i = 0; i < tags[DT_RELASZ] / sizeof *relocations; i++) {
        if (ELF32_R_TYPE(relocations[i].r_info) != R_HEX_RELATIVE)
            return NULL;
        *(char **)(base + relocations[i].r_offset) = base + relocations[i].r_addend;
    }
    const Elf32_Sym *symbols = (const Elf32_Sym *)(base + tags[DT_SYMTAB]);
    uint32_t count = ((const uint32_t *)(base + tags[DT_HASH]))[1];
    for (uint32_t i = 0; i < count; i++)
        if (strcmp(base + tags[DT_STRTAB] + symbols[i].st_name, "kernels_selftest") == 0)
            return (selftest *)(base + symbols[i].st_value);
    return NULL;
}

static selftest *load_at(char *base)
{
    const Elf32_Ehdr *header = (const Elf32_Ehdr *)file;
    const Elf32_Phdr *segments = (const Elf32_Phdr *)(file + header->e_phoff);
    const Elf32_Dyn *dynamic = NULL;
    linux_call(LINUX_MPROTECT, (uintptr_t)base, ROOM, ANY_ACCESS, 0, 0);
    for (const Elf32_Phdr *segment = segments; segment < segments + header->e_phnum; segment++) {
        if (segment->p_type == PT_LOAD)
            memcpy(base + segment->p_vaddr, file + segment->p_offset, segment->p_filesz);
        if (segment->p_type == PT_DYNAMIC)
            dynamic = (const Elf32_Dyn *)(base + segment->p_vaddr);
    }
    return dynamic ? link_at(base, dynamic) : NULL;
}

int main(void)
{
    for (ssize_t at = 0, got = 1; got > 0; at += got)
        got = read(STDIN_FILENO, file + at, ROOM - at);
    struct trihex_launch launch = trihex_board_launch(1, 1, 1);
    launch.scratch = scratch;
    for (int i = 0; i < 2; i++) {
        selftest *run = load_at(memory[i]);
        if (!run || run(&launch, trihex_board_threads()) != 0)
            return 1;
    }
    return 0;
}
