/* Reads static libraries: GNU's and BSD's, ordinary or thin. */
#ifndef TRIHEX_ARCHIVE_H
#define TRIHEX_ARCHIVE_H

#include "toolchain/status.h"

struct archive_member {
    char *name;
    GBytes *bytes;
};

bool archive_has_magic(GBytes *file);

/* The struct archive_member of each file in it. Those of a thin archive are found from `path`. */
GPtrArray *archive_members(GBytes *file, const char *path, GError **error);

#endif
