/* The types of buffer elements and scalar arguments. Their bytes are little-endian. */
#ifndef TRIHEX_SIM_ELEMENT_H
#define TRIHEX_SIM_ELEMENT_H

#include <stdbool.h>
#include <stdint.h>

/* Which patterns of a float format are not numbers. */
enum specials {
    SPECIALS_IEEE,
    SPECIALS_ALL_ONES_NAN,     /* no infinity */
    SPECIALS_NEGATIVE_ZERO_NAN /* no infinity, and one zero */
};

struct element {
    const char *name; /* as MLIR spells it */
    int bytes;
    const char *kinds;       /* the NumPy kinds that may hold it; the first is the usual one */
    int fraction_bits, bias; /* zero for an integer */
    enum specials specials;
};

/* NULL if there is none. */
const struct element *element_named(const char *name);
bool element_is_float(const struct element *element);

uint64_t element_bits(const struct element *element, const void *at);
int64_t element_signed(const struct element *element, uint64_t bits);
double element_to_double(const struct element *element, uint64_t bits);
/* Rounds to nearest even. Fails if the format has no such infinity, or the value overflows it. */
bool element_from_double(const struct element *element, double value, uint64_t *bits);

#endif
