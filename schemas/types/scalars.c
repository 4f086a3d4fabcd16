#include "schemas/types/scalars.h"

static struct field plain(enum type type)
{
    return (struct field){.type = type};
}

/* Parquet has no decimal with more places than digits, so the scale counts as digits too. */
static struct field decimal_or_double(int64_t whole_digits, int64_t scale)
{
    int64_t digits = MAX(whole_digits, 0) + scale;
    if (digits > DECIMAL_MAX_PRECISION)
        return plain(TYPE_DOUBLE);
    int precision = digits <= 9 ? 9 : digits <= 18 ? 18 : DECIMAL_MAX_PRECISION;
    return (struct field){.type = TYPE_DECIMAL, .precision = precision, .scale = (int)scale};
}

static int64_t whole_digits(const struct number *number)
{
    return number->digit_count ? number_magnitude(number) : 1;
}

/* As BigDecimal has it, which counts no places in a zero. */
static int64_t places(const struct number *number)
{
    return number->digit_count ? number->written_scale : 0;
}

static int compare_with(const struct number *number, const char *text)
{
    struct number other;
    return number_parse(view_of(text), &other) ? number_compare(number, &other) : 0;
}

static struct field integer_between(const struct number *least, const struct number *most)
{
    if (compare_with(least, "-2147483648") >= 0 && compare_with(most, "2147483647") <= 0)
        return plain(TYPE_INT32);
    if (compare_with(least, "-9223372036854775808") >= 0 &&
        compare_with(most, "9223372036854775807") <= 0)
        return plain(TYPE_INT64);
    return decimal_or_double(MAX(whole_digits(least), whole_digits(most)), 0);
}

static struct field numeric(const struct outline *outline, bool only_integers)
{
    const struct number *least = outline->minimum, *most = outline->maximum;
    const struct number *step = outline->multiple_of;
    if (only_integers || (step && !outline->fractional))
        return least && most ? integer_between(least, most) : plain(TYPE_INT64);
    if (!step || !least || !most)
        return plain(TYPE_DOUBLE);
    return decimal_or_double(MAX(whole_digits(least), whole_digits(most)),
                             number_is_whole(step) ? 0 : places(step));
}

/* What the values of an enum have in common, null aside. */
struct census {
    bool has_null, all_strings, all_numbers, all_whole;
    int64_t scale;
    struct number largest; /* By absolute value. */
};

static struct census take_census(const struct outline *outline)
{
    struct census census = {.all_strings = true, .all_numbers = true, .all_whole = true};
    for (size_t i = 0; i < outline->constant_count; i++) {
        enum node_kind kind = outline->constants[i]->kind;
        census.has_null |= kind == NODE_NULL;
        census.all_strings &= kind == NODE_NULL || kind == NODE_STRING;
        census.all_numbers &= kind == NODE_NULL || kind == NODE_NUMBER;
        if (kind != NODE_NUMBER)
            continue;
        struct number size = constant_number(outline->constants[i]);
        size.negative = false;
        census.all_whole &= number_is_whole(&size);
        census.scale = MAX(census.scale, places(&size));
        if (number_compare(&size, &census.largest) > 0)
            census.largest = size;
    }
    return census;
}

static struct field enumerated(const struct census *census)
{
    if (!census->all_numbers)
        return plain(census->all_strings ? TYPE_STRING : TYPE_JSON);
    if (census->scale)
        return decimal_or_double(whole_digits(&census->largest), census->scale);
    return integer_between(&(struct number){0}, &census->largest);
}

static enum type legacy_enumerated(const struct census *census)
{
    if (census->all_strings || !census->all_numbers)
        return TYPE_STRING;
    return census->all_whole ? TYPE_INT64 : TYPE_DOUBLE;
}

static enum type formatted(enum string_format format)
{
    if (format == FORMAT_DATE)
        return TYPE_DATE;
    return format == FORMAT_DATE_TIME ? TYPE_TIMESTAMP : TYPE_STRING;
}

static struct field scalar(const struct outline *outline, bool legacy)
{
    unsigned types = outline->types & ~ADMITS_NULL;
    bool nullable = outline->types & ADMITS_NULL;
    struct field field;
    if (types == ADMITS_STRING) {
        field = plain(formatted(outline->format));
    } else if (types == ADMITS_BOOLEAN) {
        field = plain(TYPE_BOOLEAN);
    } else if (types && !(types & ~(ADMITS_INTEGER | ADMITS_NUMBER))) {
        bool only_integers = types == ADMITS_INTEGER;
        field = legacy ? plain(only_integers ? TYPE_INT64 : TYPE_DOUBLE)
                       : numeric(outline, only_integers);
    } else if (outline->constants && types != ADMITS_OBJECT && types != ADMITS_ARRAY) {
        struct census census = take_census(outline);
        field = legacy ? plain(legacy_enumerated(&census)) : enumerated(&census);
        nullable = census.has_null;
    } else {
        field = plain(legacy ? TYPE_STRING : TYPE_JSON);
        nullable |= !legacy && !outline->typed;
    }
    field.required = !nullable;
    return field;
}

struct field scalar_field(const struct outline *outline)
{
    return scalar(outline, false);
}

struct field legacy_scalar_field(const struct outline *outline)
{
    return scalar(outline, true);
}
