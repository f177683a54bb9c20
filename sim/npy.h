/* NumPy's .npy files, versions 1 to 3, of plain numbers. */
#ifndef TRIHEX_SIM_NPY_H
#define TRIHEX_SIM_NPY_H

#include "sim/error.h"

#include <stdint.h>

enum { NPY_MAX_RANK = 64 };

struct array {
    char kind; /* NumPy's: 'b', 'i', 'u', 'f' or 'V' */
    int item_bytes;
    int rank;
    uint64_t shape[NPY_MAX_RANK];
    GBytes *data; /* little-endian and in C order, whatever the file's order */
};

/* `path` names the file in messages. The caller unrefs `array->data`. */
bool npy_parse(GBytes *file, const char *path, struct array *array, GError **error);
GBytes *npy_format(const struct array *array);

size_t array_length(const struct array *array);
/* As NumPy names it, such as "float32". The caller frees the result. */
char *dtype_name(char kind, int item_bytes);

#endif
