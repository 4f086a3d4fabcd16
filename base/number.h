/* Numbers read from their text, exactly. The grammar is JSON's, plus a leading `+`, leading
 * zeros, and a missing digit on one side of the point. */
#ifndef BASE_NUMBER_H
#define BASE_NUMBER_H
#include "base/buf.h"
#include "base/words.h"

enum { DECIMAL_MAX_PRECISION = 38 };

/* A number of any size, which borrows its text: the digits, read as an integer, times ten to the
 * power of `exponent`. */
struct number {
    bool negative;
    struct view digits; /* First to last non-zero digit, perhaps with a point; empty for zero. */
    int64_t digit_count;
    int64_t exponent;
    int64_t written_scale; /* Decimal places as written: 2 for 1.50, -2 for 1e2. */
};

MUST_CHECK bool number_parse(struct view text, struct number *out);
int number_compare(const struct number *a, const struct number *b);

static inline bool number_is_whole(const struct number *number)
{
    return number->exponent >= 0;
}

/* Digits before the point: 3 for 123.4, -1 for 0.05, 0 for zero. */
static inline int64_t number_magnitude(const struct number *number)
{
    return number->digit_count + number->exponent;
}

/* Each returns false if the text is not a number, is out of range, or would need rounding. */
MUST_CHECK bool parse_int64(struct view text, int64_t *out);
MUST_CHECK bool parse_decimal(struct view text, int precision, int scale, int128 *unscaled);
/* As parse_decimal, but rounds to `scale` places, halves away from zero. */
MUST_CHECK bool parse_rounded_decimal(struct view text, int precision, int scale, int128 *unscaled);
/* Rounds to the nearest double. Returns false if the text is not a number or is too large. */
MUST_CHECK bool parse_double(struct view text, double *out);
/* Reads the start of a number like -12.5, and returns the length of that part. Returns 0 if there
 * are more than 19 digits, and for an integer that a double might round. */
size_t leading_short_double(struct view text, double *out);
/* Whether the number is an int64, a uint64 or a double, as some program prints it. For example,
 * 0.10000000000000001 is how "%.17g" prints the double 0.1. */
bool number_fits_64_bits(struct view text);
/* Whether the text is an int64 or a uint64 whose digits a double would change, such as an id. */
bool double_rounds_integer(struct view text);

void buf_add_decimal(struct buf *out, int128 unscaled, int scale);
/* Appends the fewest digits that parse back to the same value. `value` must be finite. */
void buf_add_double(struct buf *out, double value);
/* The shortest big-endian two's complement, at the end of `bytes`. */
struct view decimal_to_bytes(int128 unscaled, char bytes[16]);
/* "1.5 MB", for people. Returns `out`. */
const char *format_bytes(uint64_t bytes, char out[16]);

enum { MAX_LEADING_DIGITS = 18 }; /* So many always fit an int64. */

/* As leading_digits, for text that is expected to be short. */
static ALWAYS_INLINE size_t few_leading_digits(struct view text, int64_t *out)
{
    size_t len = 0, most = MIN(text.len, MAX_LEADING_DIGITS);
    int64_t value = 0;
    for (; len < most && is_digit(text.data[len]); len++)
        value = value * 10 + (text.data[len] - '0');
    *out = value;
    return len;
}

/* Reads the digits among the eight bytes at `at`, up to the first other byte, without a branch. */
static ALWAYS_INLINE size_t word_digits(const char *at, int64_t *out)
{
    uint64_t digits = word_at(at) ^ EACH_BYTE('0');
    uint64_t others = (digits | (digits + EACH_BYTE(0x80 - 10))) & EACH_BYTE(0x80);
    size_t len = others ? (unsigned)__builtin_ctzll(others) / 8 : WORD_BYTES;
    /* Pads with leading zeros, in two steps as a shift by 64 is undefined. Then joins neighbours
     * into numbers of two, four and eight digits. */
    digits = digits << (32 - 4 * len) << (32 - 4 * len);
    digits = (digits * 10 + (digits >> 8)) & UINT64_C(0x00FF00FF00FF00FF);
    digits = (digits * 100 + (digits >> 16)) & UINT64_C(0x0000FFFF0000FFFF);
    *out = (uint32_t)(digits * 10000 + (digits >> 32));
    return len;
}

/* Reads up to MAX_LEADING_DIGITS digits. Returns how many it read. */
static ALWAYS_INLINE size_t leading_digits(struct view text, int64_t *out)
{
    static const int powers[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000};
    if (unlikely(text.len < WORD_BYTES))
        return few_leading_digits(text, out);
    size_t len = word_digits(text.data, out);
    if (likely(len < WORD_BYTES))
        return len;
    int64_t rest;
    if (text.len < 2 * len || (len = word_digits(text.data + len, &rest)) == WORD_BYTES)
        return few_leading_digits(text, out);
    *out = *out * powers[len] + rest;
    return WORD_BYTES + len;
}
#endif
