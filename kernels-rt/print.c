/* tt.print: a line per element, laid out as Triton's, with no heap and no libc. */
#include <trihex/launch.h>

#include <stdbool.h>

enum format { WIDTH = 0xff, HEX = 0x100, SIGNED = 0x200, FLOAT = 0x400, POINTER = 0x800 };
enum { DECIMALS = 6, MOST_DIGITS = 309 + DECIMALS };

/* A number in decimal digits, lowest first. */
struct decimal {
    int count;
    unsigned char digits[MOST_DIGITS];
};

static void put(const struct trihex_launch *launch, const char *text)
{
    launch->print(launch->print_context, text);
}

/* number = number * factor + addend, for a factor up to 10. */
__attribute__((noinline)) static void scale(struct decimal *number, unsigned factor,
                                            unsigned addend)
{
    for (int i = 0; i < number->count; i++) {
        addend += number->digits[i] * factor;
        number->digits[i] = addend % 10;
        addend /= 10;
    }
    if (addend > 0)
        number->digits[number->count++] = addend;
}

/* Returns the remainder. */
static unsigned halve(struct decimal *number)
{
    unsigned carry = 0;
    for (int i = number->count - 1; i >= 0; i--) {
        carry = carry * 10 + number->digits[i];
        number->digits[i] = carry / 2;
        carry %= 2;
    }
    number->count -= number->count > 0 && number->digits[number->count - 1] == 0;
    return carry;
}

/* Prints whole * 2^exponent to so many decimals, rounded to nearest even. */
__attribute__((noinline)) static void put_number(const struct trihex_launch *launch, uint64_t whole,
                                                 int exponent, int decimals)
{
    struct decimal number;
    number.count = 0;
    for (int bit = 63 - __builtin_clzll(whole | 1); bit >= 0; bit--)
        scale(&number, 2, whole >> bit & 1);
    for (int i = 0; i < decimals; i++)
        scale(&number, 10, 0);
    for (; exponent > 0; exponent--)
        scale(&number, 2, 0);
    unsigned half = 0;
    unsigned rest = 0;
    for (; exponent < 0; exponent++) {
        rest |= half;
        half = halve(&number);
    }
    scale(&number, 1, half & (rest | (number.count > 0 ? number.digits[0] : 0)));

    char text[MOST_DIGITS + 2];
    char *end = text;
    for (int i = number.count > decimals ? number.count - 1 : decimals; i >= 0; i--) {
        *end++ = (char)('0' + (i < number.count ? number.digits[i] : 0));
        if (i == decimals && i > 0)
            *end++ = '.';
    }
    *end = '\0';
    put(launch, text);
}

static void put_float(const struct trihex_launch *launch, uint64_t bits, int width)
{
    int fraction_bits = width == 32 ? 23 : 52;
    int top_exponent = width == 32 ? 0xff : 0x7ff;
    uint64_t one = UINT64_C(1) << fraction_bits;
    uint64_t fraction = bits & (one - 1);
    int exponent = (int)(bits >> fraction_bits) & top_exponent;
    bool is_nan = exponent == top_exponent && fraction != 0;
    if (bits >> (width - 1) && !is_nan)
        put(launch, "-");
    if (exponent == top_exponent)
        put(launch, is_nan ? "nan" : "inf");
    else
        put_number(launch, exponent ? one + fraction : fraction,
                   (exponent ? exponent : 1) - top_exponent / 2 - fraction_bits, DECIMALS);
}

static void put_hex(const struct trihex_launch *launch, uint64_t bits, int width)
{
    char text[17];
    char *end = text;
    for (int shift = (width - 1) & ~3; shift >= 0; shift -= 4)
        *end++ = "0123456789abcdef"[bits >> shift & 15];
    *end = '\0';
    put(launch, "0x");
    put(launch, text);
}

static void put_value(const struct trihex_launch *launch, uint64_t bits, int32_t format)
{
    int width = format & WIDTH;
    uint64_t mask = UINT64_MAX >> (64 - width);
    bits &= mask;
    if (format & POINTER) {
        put_hex(launch, bits, 64 - __builtin_clzll(bits | 1));
    } else if (format & HEX) {
        put_hex(launch, bits, width);
    } else if (format & FLOAT) {
        put_float(launch, bits, width);
    } else {
        bool is_negative = format & SIGNED && width > 1 && bits >> (width - 1);
        if (is_negative)
            put(launch, "-");
        put_number(launch, is_negative ? -bits & mask : bits, 0, 0);
    }
}

/* Padded to as many digits as the last index along its dimension has. */
static void put_index(const struct trihex_launch *launch, uint32_t index, uint32_t size)
{
    for (uint64_t power = 10; power < size; power *= 10)
        if (index < power)
            put(launch, " ");
    put_number(launch, index, 0, 0);
}

static void put_indices(const struct trihex_launch *launch, uint32_t position,
                        const uint32_t *shape)
{
    for (; *shape; shape++) {
        uint32_t stride = 1;
        for (const uint32_t *inner = shape + 1; *inner; inner++)
            stride *= *inner;
        put_index(launch, position / stride % *shape, *shape);
        if (shape[1])
            put(launch, ", ");
    }
}

/* `position` is row-major in `shape`, which ends with a zero. `format` is an enum format, whose
 * width is 0 for no value. */
void trihex_print(struct trihex_launch *launch, const char *prefix, const uint32_t *shape,
                  int32_t x, int32_t y, int32_t z, int32_t position, int32_t format, uint64_t bits)
{
    if (!launch->print)
        return;
    put(launch, "pid (");
    put_number(launch, (uint32_t)x, 0, 0);
    put(launch, ", ");
    put_number(launch, (uint32_t)y, 0, 0);
    put(launch, ", ");
    put_number(launch, (uint32_t)z, 0, 0);
    if (format & WIDTH) {
        put(launch, ") idx (");
        put_indices(launch, (uint32_t)position, shape);
    }
    put(launch, ")");
    put(launch, prefix);
    if (format & WIDTH)
        put_value(launch, bits, format);
    put(launch, "\n");
}
