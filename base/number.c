#include "base/number.h"

#include "base/alloc.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

/* Written exponents are clamped here: far past any type, and safe to add to a length. */
#define EXPONENT_LIMIT INT64_C(1000000000000000)

/* A double holds an integer of this many digits exactly, and also the powers of ten below. So
 * multiplying or dividing one by the other rounds correctly. */
enum { EXACT_DIGITS = 15 };
static const double exact_powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                      1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                      1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

enum { UINT64_DIGITS = 19 }; /* So many always fit. */

static bool take_sign(const char **at, const char *end)
{
    return *at < end && (**at == '-' || **at == '+') && *(*at)++ == '-';
}

static bool parse_exponent(const char *at, const char *end, int64_t *out)
{
    *out = 0;
    if (at == end)
        return true;
    if ((*at++ | 0x20) != 'e')
        return false;
    bool negative = take_sign(&at, end);
    const char *start = at;
    for (; at < end && is_digit(*at); at++)
        *out = MIN(*out * 10 + (*at - '0'), EXPONENT_LIMIT);
    *out = negative ? -*out : *out;
    return at > start && at == end;
}

bool number_parse(struct view text, struct number *out)
{
    const char *at = text.data, *end = at + text.len;
    const char *first = NULL, *last = NULL, *point = NULL;
    bool negative = take_sign(&at, end), has_digits = false;
    for (; at < end && (is_digit(*at) || (*at == '.' && !point)); at++) {
        if (*at == '.') {
            point = at;
            continue;
        }
        has_digits = true;
        if (*at != '0') {
            first = first ? first : at;
            last = at;
        }
    }
    int64_t exponent;
    if (!has_digits || !parse_exponent(at, end, &exponent))
        return false;

    *out = (struct number){.negative = negative};
    out->written_scale = (point ? at - point - 1 : 0) - exponent;
    if (first) {
        point = point ? point : at;
        out->digits = view_between(first, last + 1);
        out->digit_count = last + 1 - first - (first < point && point < last);
        out->exponent = exponent + (point - last) - (last < point);
    }
    return true;
}

static int compare_sizes(const struct number *a, const struct number *b)
{
    if (number_magnitude(a) != number_magnitude(b))
        return COMPARE(number_magnitude(a), number_magnitude(b));
    const char *x = a->digits.data, *y = b->digits.data;
    for (int64_t i = 0; i < MIN(a->digit_count, b->digit_count); i++, x++, y++) {
        x += *x == '.';
        y += *y == '.';
        if (*x != *y)
            return COMPARE(*x, *y);
    }
    return COMPARE(a->digit_count, b->digit_count);
}

static int sign_of(const struct number *number)
{
    return !number->digit_count ? 0 : number->negative ? -1 : 1;
}

int number_compare(const struct number *a, const struct number *b)
{
    if (sign_of(a) != sign_of(b))
        return COMPARE(sign_of(a), sign_of(b));
    return sign_of(a) * compare_sizes(a, b);
}

/* The digits as an integer; there are at most DECIMAL_MAX_PRECISION. */
static int128 digits_value(const struct number *number)
{
    int128 value = 0;
    for (size_t i = 0; i < number->digits.len; i++)
        if (number->digits.data[i] != '.')
            value = value * 10 + (number->digits.data[i] - '0');
    return value;
}

bool parse_decimal(struct view text, int precision, int scale, int128 *unscaled)
{
    struct number number;
    if (!number_parse(text, &number))
        return false;
    int64_t zeros = number.digit_count ? number.exponent + scale : 0;
    if (zeros < 0 || number.digit_count + zeros > precision)
        return false;
    int128 value = digits_value(&number);
    while (zeros--)
        value *= 10;
    *unscaled = number.negative ? -value : value;
    return true;
}

bool parse_rounded_decimal(struct view text, int precision, int scale, int128 *unscaled)
{
    struct number number;
    if (!number_parse(text, &number))
        return false;
    int64_t kept = number_magnitude(&number) + scale;
    if (!number.digit_count || kept >= number.digit_count || kept > precision)
        return parse_decimal(text, precision, scale, unscaled);

    int128 value = 0, limit = 1;
    const char *digit = number.digits.data;
    for (int64_t i = 0; i <= kept; i++, digit++) {
        digit += *digit == '.';
        value = i < kept ? value * 10 + (*digit - '0') : value + (*digit >= '5');
    }
    for (int i = 0; i < precision; i++)
        limit *= 10;
    *unscaled = number.negative ? -value : value;
    return value < limit;
}

bool parse_int64(struct view text, int64_t *out)
{
    if (likely(leading_digits(text, out) == text.len))
        return text.len > 0;

    int128 wide;
    if (!parse_decimal(text, 19, 0, &wide) || wide < INT64_MIN || wide > INT64_MAX)
        return false;
    *out = (int64_t)wide;
    return true;
}

/* Rounds `digits / power` correctly, for `digits` that a double does not hold exactly. The quotient
 * has at least 57 bits, and a remainder sets the lowest, which breaks a false tie. */
static double divide_exactly(uint64_t digits, uint64_t power)
{
    uint128 scaled = (uint128)digits << 64, quotient = scaled / power;
    return (double)(quotient | (quotient * power != scaled)) * 0x1p-64;
}

/* Appends the digits at `at` to `*value`, which may overflow. Returns their end. */
static ALWAYS_INLINE const char *append_digits(const char *at, const char *end, uint64_t *value)
{
    for (; at < end && is_digit(*at); at++)
        *value = *value * 10 + (uint64_t)(*at - '0');
    return at;
}

size_t leading_short_double(struct view text, double *out)
{
    bool negative = text.len && text.data[0] == '-';
    const char *start = text.data + negative, *end = text.data + text.len;
    uint64_t digits = 0;
    const char *at = append_digits(start, end, &digits);
    size_t len = (size_t)(at - start), places = 0;
    if (end - at > 1 && *at == '.') {
        places = (size_t)(append_digits(at + 1, end, &digits) - (at + 1));
        at += places ? 1 + places : 0;
    }
    if (!len || len + places > (places ? UINT64_DIGITS : EXACT_DIGITS))
        return 0;
    double power = exact_powers[places];
    double value = likely(digits >> DBL_MANT_DIG == 0) ? (double)(int64_t)digits / power
                                                       : divide_exactly(digits, (uint64_t)power);
    *out = negative ? -value : value;
    return (size_t)(at - text.data);
}

bool parse_double(struct view text, double *out)
{
    if (likely(leading_short_double(text, out) == text.len))
        return text.len > 0;
    struct number number;
    if (!number_parse(text, &number))
        return false;

    if (number.digit_count <= EXACT_DIGITS &&
        llabs(number.exponent) < (int)ARRAY_LEN(exact_powers)) {
        double value = (double)(int64_t)digits_value(&number);
        double power = exact_powers[llabs(number.exponent)];
        value = number.exponent < 0 ? value / power : value * power;
        *out = number.negative ? -value : value;
        return true;
    }
    char small[64];
    char *copy = text.len < sizeof small ? small : xmalloc(text.len + 1);
    memcpy(copy, text.data, text.len);
    copy[text.len] = '\0';
    *out = strtod(copy, NULL);
    if (copy != small)
        free(copy);
    return isfinite(*out);
}

void buf_add_decimal(struct buf *out, int128 unscaled, int scale)
{
    char digits[DECIMAL_MAX_PRECISION + 1];
    int count = 0;
    for (uint128 rest = unscaled < 0 ? -(uint128)unscaled : (uint128)unscaled; rest; rest /= 10)
        digits[count++] = (char)('0' + rest % 10);
    if (unscaled < 0)
        buf_add_char(out, '-');
    for (int place = MAX(count - 1, MAX(scale, 0)); place >= 0; place--) {
        buf_add_char(out, place < count ? digits[place] : '0');
        if (place && place == scale)
            buf_add_char(out, '.');
    }
}

void buf_add_double(struct buf *out, double value)
{
    char text[32];
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    buf_add_string(out, text);
}

static bool is_64_bit_integer(struct view text, const struct number *number)
{
    int128 value;
    struct view digits = view_after(text, number->negative);
    for (size_t i = 0; i < digits.len; i++)
        if (!is_digit(digits.data[i]))
            return false;
    return parse_decimal(text, DECIMAL_MAX_PRECISION, 0, &value) && value >= INT64_MIN &&
           value <= UINT64_MAX;
}

static bool is_printed_double(struct view text, const struct number *number)
{
    int64_t magnitude = number_magnitude(number);
    if (!number->digit_count || (number->digit_count <= DBL_DIG && magnitude > DBL_MIN_10_EXP &&
                                 magnitude < DBL_MAX_10_EXP))
        return true;

    double value;
    if (number->digit_count > DBL_DECIMAL_DIG || !parse_double(text, &value) || value == 0)
        return false;
    /* It must be that double, printed with as many digits. Next to a power of two, the nearest text
     * of that length may read as another double, and then only one text is left. */
    struct number rounded;
    char nearest[DBL_MAX_10_EXP + 8];
    snprintf(nearest, sizeof nearest, "%.*g", (int)number->digit_count, value);
    return strtod(nearest, NULL) != value ||
           (number_parse(view_of(nearest), &rounded) && !number_compare(number, &rounded));
}

bool number_fits_64_bits(struct view text)
{
    struct number number;
    return number_parse(text, &number) &&
           (is_64_bit_integer(text, &number) || is_printed_double(text, &number));
}

bool double_rounds_integer(struct view text)
{
    struct number number;
    return text.len > DBL_DIG && !memchr(text.data, '.', text.len) && number_parse(text, &number) &&
           is_64_bit_integer(text, &number) && !is_printed_double(text, &number);
}

struct view decimal_to_bytes(int128 unscaled, char bytes[16])
{
    for (int i = 0; i < 16; i++)
        bytes[15 - i] = (char)(unscaled >> (8 * i));
    size_t skip = 0;
    while (skip < 15 && (signed char)bytes[skip] == (signed char)bytes[skip + 1] >> 7)
        skip++;
    return (struct view){bytes + skip, 16 - skip};
}

const char *format_bytes(uint64_t bytes, char out[16])
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 999.95; unit++) /* What would round to 1000.0 takes the next unit. */
        amount /= 1000;
    snprintf(out, 16, "%.*f %s", unit > 0, amount, units[unit]);
    return out;
}
