#include "sim/element.h"

#include <glib.h>
#include <math.h>
#include <string.h>

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

/* The 'V' kind is how NumPy saves the types that ml_dtypes adds. */
static const struct element elements[] = {
    {"i1", 1, "b", 0, 0, 0},
    {"i8", 1, "iu", 0, 0, 0},
    {"i16", 2, "iu", 0, 0, 0},
    {"i32", 4, "iu", 0, 0, 0},
    {"i64", 8, "iu", 0, 0, 0},
    {"f8E4M3FN", 1, "uiV", 3, 7, SPECIALS_ALL_ONES_NAN},
    {"f8E4M3FNUZ", 1, "uiV", 3, 8, SPECIALS_NEGATIVE_ZERO_NAN},
    {"f8E4M3B11FNUZ", 1, "uiV", 3, 11, SPECIALS_NEGATIVE_ZERO_NAN},
    {"f8E5M2", 1, "uiVf", 2, 15, SPECIALS_IEEE},
    {"f8E5M2FNUZ", 1, "uiV", 2, 16, SPECIALS_NEGATIVE_ZERO_NAN},
    {"f16", 2, "f", 10, 15, SPECIALS_IEEE},
    {"bf16", 2, "uiV", 7, 127, SPECIALS_IEEE},
    {"f32", 4, "f", 23, 127, SPECIALS_IEEE},
    {"f64", 8, "f", 52, 1023, SPECIALS_IEEE},
};

const struct element *element_named(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(elements); i++)
        if (g_str_equal(elements[i].name, name))
            return &elements[i];
    return NULL;
}

bool element_is_float(const struct element *element)
{
    return element->fraction_bits > 0;
}

uint64_t element_bits(const struct element *element, const void *at)
{
    uint64_t bits = 0;
    memcpy(&bits, at, element->bytes);
    return bits;
}

static uint64_t sign_bit(const struct element *element)
{
    return UINT64_C(1) << (8 * element->bytes - 1);
}

int64_t element_signed(const struct element *element, uint64_t bits)
{
    return (int64_t)((bits ^ sign_bit(element)) - sign_bit(element));
}

/* The pattern of the smallest magnitude that is not finite. */
static uint64_t first_special(const struct element *element)
{
    switch (element->specials) {
    case SPECIALS_IEEE:
        return sign_bit(element) - (UINT64_C(1) << element->fraction_bits);
    case SPECIALS_ALL_ONES_NAN:
        return sign_bit(element) - 1;
    default:
        return sign_bit(element);
    }
}

double element_to_double(const struct element *element, uint64_t bits)
{
    uint64_t one = UINT64_C(1) << element->fraction_bits;
    uint64_t magnitude = bits & (sign_bit(element) - 1);
    double sign = bits & sign_bit(element) ? -1 : 1;
    if (element->specials == SPECIALS_IEEE && magnitude == first_special(element))
        return sign * INFINITY;
    if (magnitude >= first_special(element) ||
        (element->specials == SPECIALS_NEGATIVE_ZERO_NAN && bits == sign_bit(element)))
        return NAN;
    int field = (int)(magnitude >> element->fraction_bits);
    uint64_t significand = (magnitude & (one - 1)) | (field ? one : 0);
    return sign *
           ldexp((double)significand, MAX(field, 1) - element->bias - element->fraction_bits);
}

bool element_from_double(const struct element *element, double value, uint64_t *bits)
{
    uint64_t sign = signbit(value) ? sign_bit(element) : 0;
    bool is_ieee = element->specials == SPECIALS_IEEE;
    if (!isfinite(value)) {
        uint64_t quiet = is_ieee ? UINT64_C(1) << (element->fraction_bits - 1) : 0;
        *bits = first_special(element) | (isnan(value) ? quiet : sign);
        return is_ieee || isnan(value);
    }
    int exponent = MAX(value == 0 ? INT_MIN : ilogb(value), 1 - element->bias);
    uint64_t significand = (uint64_t)rint(ldexp(fabs(value), element->fraction_bits - exponent));
    uint64_t magnitude =
        ((uint64_t)(exponent + element->bias - 1) << element->fraction_bits) + significand;
    bool has_no_sign = magnitude == 0 && element->specials == SPECIALS_NEGATIVE_ZERO_NAN;
    *bits = has_no_sign ? 0 : magnitude | sign;
    return magnitude < first_special(element);
}
