/* Files that are written whole or not at all, and temporary folders that never outlive trihex. */
#ifndef TRIHEX_FILES_H
#define TRIHEX_FILES_H

#include "toolchain/status.h"

/* "-" is standard input. The bytes are followed by a zero byte that their size leaves out. */
GBytes *read_file(const char *path, GError **error);
/* Likewise, but refuses a file of more than `limit` bytes. */
GBytes *read_file_up_to(const char *path, size_t limit, GError **error);

struct output {
    const char *path; /* "-" is standard output */
    GBytes *bytes;
    bool is_executable;
};

/* Puts every file in place, or none. */
bool write_files(const struct output *outputs, size_t count, GError **error);
bool write_file(const char *path, const void *data, size_t size, GError **error);

/* A new path in this process's temporary folder, ending in `name`; the caller frees the string.
 * The folder goes when the command returns, crashes or is interrupted. A forked child that makes
 * temporary files has its own folder, and calls remove_temporaries before it exits. */
char *temporary_path(const char *name, GError **error);
void remove_temporaries(void);

/* "add" for "kernels/add.ttir". The caller frees it. */
char *path_stem(const char *path);

/* Whether both paths name one existing regular file. */
bool is_same_file(const char *a, const char *b);

#endif
