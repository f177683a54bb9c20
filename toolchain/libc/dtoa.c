/* The digits of printf's floats. newlib's own routine keeps big numbers on the heap; this one works
 * out the whole decimal expansion in a fixed buffer, and rounds it to nearest even. */
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { SIGNIFICANT_DIGITS_MODE = 2, MOST_DIGITS = 767 /* of 2^53 * 5^1074 */ };

/* A whole number's decimal digits, highest first, end at `end`. */
struct digits {
    char *first, *end;
};

static void multiply_add(struct digits *digits, unsigned factor, unsigned carry)
{
    for (char *at = digits->end; at > digits->first; carry /= 10) {
        carry += (unsigned)(*--at - '0') * factor;
        *at = (char)('0' + carry % 10);
    }
    if (carry > 0)
        *--digits->first = (char)('0' + carry);
}

static void trim_zeros(struct digits *digits)
{
    while (digits->end > digits->first && digits->end[-1] == '0')
        digits->end--;
}

/* Keeps `count` digits. Returns true if rounding up carried into a new one. */
static bool round_to(struct digits *digits, int count)
{
    trim_zeros(digits);
    if (count >= digits->end - digits->first)
        return false;
    bool is_up = false;
    if (count >= 0) {
        const char *cut = digits->first + count;
        bool is_odd = count > 0 && cut[-1] % 2;
        is_up = *cut > '5' || (*cut == '5' && (cut + 1 < digits->end || is_odd));
    }
    const char *first = digits->first;
    digits->end = digits->first + (count > 0 ? count : 0);
    multiply_add(digits, 1, is_up);
    trim_zeros(digits);
    return digits->first != first;
}

/* `value` is finite. `count` is of significant digits or of decimals, as `mode` says. */
char *_dtoa_r(struct _reent *reent, double value, int mode, int count, int *point, int *sign,
              char **end)
{
    (void)reent;
    static char buffer[1 + MOST_DIGITS + 1];
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    int field = (int)(bits >> 52 & 0x7ff);
    int exponent = (field ? field : 1) - 1075;
    uint64_t significand = (bits & ((UINT64_C(1) << 52) - 1)) | (uint64_t)(field != 0) << 52;

    struct digits digits = {buffer + 1 + MOST_DIGITS, buffer + 1 + MOST_DIGITS};
    for (int bit = 52; bit >= 0; bit--)
        multiply_add(&digits, 2, significand >> bit & 1);
    /* Halving is multiplying by five and moving the point. */
    for (int i = 0; i < (exponent < 0 ? -exponent : exponent); i++)
        multiply_add(&digits, exponent < 0 ? 5 : 2, 0);
    *point = (int)(digits.end - digits.first) + (exponent < 0 ? exponent : 0);
    *sign = (int)(bits >> 63);

    if (significand == 0) {
        *--digits.first = '0';
        *point = 1;
    } else if (mode == SIGNIFICANT_DIGITS_MODE) {
        *point += round_to(&digits, count > 0 ? count : 1);
    } else {
        *point += round_to(&digits, *point + count);
        if (digits.first == digits.end)
            *point = -count;
    }
    *digits.end = '\0';
    *end = digits.end;
    return digits.first;
}
