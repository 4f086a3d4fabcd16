#include "transform/data_time.h"

#include "base/calendar.h"
#include "base/clock.h"
#include "base/number.h"

#include <stdio.h>

/* Seconds, milliseconds or microseconds since 1970. The ranges overlap only before March 1973. */
static bool parse_epoch(struct view text, int64_t *micros)
{
    struct number number;
    if (!number_parse(text, &number) || number.negative || number_magnitude(&number) > 17)
        return false;
    int scale = number_magnitude(&number) <= 11 ? 6 : number_magnitude(&number) <= 14 ? 3 : 0;
    int128 fine; /* With room for the digits that a double prints. */
    if (!parse_decimal(text, DECIMAL_MAX_PRECISION, scale + 18, &fine))
        return false;
    *micros = (int64_t)(fine / INT64_C(1000000000000000000));
    return true;
}

static size_t count_digits(struct view text)
{
    int64_t value;
    return leading_digits(text, &value);
}

/* Reads 20260131, 202601310500 or 20260131T050000.5Z by putting the separators back. */
static bool parse_compact(struct view text, int64_t *micros)
{
    char full[64];
    size_t len = 0;
    for (const char *shape = "####-##-##T##:##:##."; *shape && count_digits(text); shape++) {
        if (*shape == '#') {
            full[len++] = text.data[0];
            text = view_after(text, 1);
        } else {
            full[len++] = *shape;
        }
        if (shape[1] == 'T')
            view_skip(&text, VIEW("T"));
    }
    if (len + text.len > sizeof full)
        return false;
    memcpy(full + len, text.data, text.len);
    return parse_timestamp((struct view){full, len + text.len}, TIME_ARGUMENT, micros);
}

static bool starts_with_year(struct view digits)
{
    return view_starts(digits, VIEW("19")) || view_starts(digits, VIEW("20"));
}

/* Whether the digits are a date once `before` and `after` supply what they leave out. */
static bool is_part_of_date(const char *before, struct view digits, const char *after)
{
    char text[16];
    int64_t micros;
    snprintf(text, sizeof text, "%s%.*s%s", before, VIEW_ARG(digits), after);
    return parse_compact(view_of(text), &micros);
}

/* Whether a count is more likely a date. As counts, all of these lie before 1977 or years ahead. */
static bool resembles_date(struct view digits, int64_t as_count)
{
    switch (digits.len) {
    case 4: /* 2026 */
    case 7: /* 2026031, with the day of the year */
    case 12:
    case 17:
        return starts_with_year(digits);
    case 6: /* 202601, 260131 */
        return starts_with_year(digits) || is_part_of_date("20", digits, "");
    case 8: /* 31012026 too */
    case 14:
        return starts_with_year(digits) || starts_with_year(view_after(digits, 4));
    case 10: /* 2026013105. The clock will reach that count in 2034. */
        return starts_with_year(digits) && is_part_of_date("", digits, "00") &&
               as_count > clock_now() + 365 * MICROS_PER_DAY;
    default:
        return false;
    }
}

enum data_time parse_data_time(struct view text, int64_t *micros)
{
    if (parse_timestamp(text, TIME_ARGUMENT, micros))
        return DATA_TIME_READ;
    struct view digits = view_head(text, count_digits(text));
    bool is_count = parse_epoch(text, micros);
    if (is_count && !resembles_date(digits, *micros))
        return DATA_TIME_READ;
    if (digits.len >= 8 && starts_with_year(digits) && parse_compact(text, micros))
        return DATA_TIME_READ;
    return is_count ? DATA_TIME_AMBIGUOUS : DATA_TIME_UNREADABLE;
}
