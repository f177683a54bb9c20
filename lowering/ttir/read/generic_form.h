/* Translates Triton's custom syntax to MLIR's generic form, which parses with no Triton dialect:
 *
 *     tt.addptr %p, %i : !tt.ptr<f32>, i32
 *     "tt.addptr"(%p, %i) : (!tt.ptr<f32>, i32) -> !tt.ptr<f32> */
#ifndef TRIHEX_TTIR_READ_GENERIC_FORM_H
#define TRIHEX_TTIR_READ_GENERIC_FORM_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* What the input's `loc(...)` says of an op or an argument. */
struct loc_origin {
    const char *file; /* NULL if it gives no place */
    unsigned line, column;
    const char *name; /* an argument's; else NULL */
};

struct generic_form {
    GString *text; /* one line, so that MLIR's columns are offsets; it has no locations */
    GArray *anchors;
    GHashTable *origins; /* by offset in the input */
    GStringChunk *strings;
    char *error;
    uint32_t error_offset; /* in the input */
};

/* Returns false with `error` set. Either way, the caller clears `form`. */
bool to_generic_form(struct generic_form *form, const char *text, size_t length);
void generic_form_clear(struct generic_form *form);

/* The offset in the input that an offset in `text` came from. */
uint32_t generic_form_source(const struct generic_form *form, uint32_t offset);
/* The origin of the op name or argument at an offset in the input; all zero if it has none. */
struct loc_origin generic_form_origin(const struct generic_form *form, uint32_t source);

#endif
