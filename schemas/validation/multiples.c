/* Long division, of one number's digits by the other's. Neither ends in a zero. */
#include "schemas/validation/multiples.h"

enum { MAX_SMALL_DIGITS = 18 };

/* Takes the next digit, and skips a decimal point. Returns zeros after the last digit. */
static unsigned char take_digit(struct view *digits)
{
    view_skip(digits, VIEW("."));
    if (!digits->len)
        return 0;
    digits->len--;
    return (unsigned char)(*digits->data++ - '0');
}

static bool small_divides(const struct number *factor, struct view dividend, int64_t length)
{
    uint64_t divisor = 0, rest = 0;
    for (struct view digits = factor->digits; digits.len;)
        divisor = divisor * 10 + take_digit(&digits);
    while (divisor > 1 && length--)
        rest = (rest * 10 + take_digit(&dividend)) % divisor;
    return !rest;
}

static void subtract(unsigned char *from, const unsigned char *amount, size_t width)
{
    for (int borrow = 0; width--;) {
        int digit = from[width] - amount[width] - borrow;
        borrow = digit < 0;
        from[width] = (unsigned char)(digit + 10 * borrow);
    }
}

static bool large_divides(const struct number *factor, struct view dividend, int64_t length,
                          struct arena *scratch)
{
    size_t width = (size_t)factor->digit_count + 1;
    unsigned char *divisor = arena_zeroed(scratch, width), *rest = arena_zeroed(scratch, width);
    struct view digits = factor->digits;
    for (size_t i = 1; i < width; i++)
        divisor[i] = take_digit(&digits);
    while (length--) {
        memmove(rest, rest + 1, width - 1);
        rest[width - 1] = take_digit(&dividend);
        while (memcmp(rest, divisor, width) >= 0)
            subtract(rest, divisor, width);
    }
    while (width && !rest[width - 1])
        width--;
    return !width;
}

bool is_multiple(const struct number *number, const struct number *factor, struct arena *scratch)
{
    int64_t zeros = number->exponent - factor->exponent;
    if (!number->digit_count || zeros < 0)
        return !number->digit_count;
    /* Trailing zeros can only cancel the factor's prime factors 2 and 5. It has fewer than four of
     * those for each digit, so further zeros change nothing. */
    int64_t length = number->digit_count + MIN(zeros, 4 * factor->digit_count);
    return factor->digit_count <= MAX_SMALL_DIGITS
               ? small_divides(factor, number->digits, length)
               : large_divides(factor, number->digits, length, scratch);
}
