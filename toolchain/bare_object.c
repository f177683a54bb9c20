#include "toolchain/bare_object.h"

#include "toolchain/files.h"
#include "toolchain/link.h"
#include "toolchain/object.h"
#include "toolchain/paths.h"

#define SECTION ".trihex.bare."

enum { DIGEST_DIGITS = 12 };

char *runtime_digest(int arch, GError **error)
{
    g_autofree char *path = tree_path("lib/trihex/v%d/libtrihex.a", arch);
    g_autoptr(GBytes) library = read_file(path, error);
    if (!library)
        return NULL;
    g_autofree char *digest = g_compute_checksum_for_bytes(G_CHECKSUM_SHA1, library);
    return g_strndup(digest, DIGEST_DIGITS);
}

bool bare_object_embed(const char *whole, const char *bare, int arch, GError **error)
{
    g_autofree char *digest = runtime_digest(arch, error);
    if (!digest)
        return false;
    g_autofree char *add = g_strdup_printf("--add-section=" SECTION "%s=%s", digest, bare);
    g_autofree char *flags =
        g_strdup_printf("--set-section-flags=" SECTION "%s=readonly,exclude", digest);
    return run_llvm_tool("llvm-objcopy", (const char *[]){add, flags, whole, NULL}, STATUS_INTERNAL,
                         error);
}

GBytes *bare_object_extract(GBytes *whole, const char *digest)
{
    g_autofree char *name = g_strconcat(SECTION, digest, NULL);
    struct elf elf;
    const struct elf_section *section = elf_read(&elf, whole) ? elf_section(&elf, name) : NULL;
    GBytes *bare = section && section->data ? g_bytes_new(section->data, section->size) : NULL;
    elf_clear(&elf);
    return bare;
}
