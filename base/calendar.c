#include "base/calendar.h"

#include "base/number.h"
#include "base/words.h"

#include <stdlib.h>

/* The conversions count years from March, which puts the leap day last, in eras of 400 years. */
enum { DAYS_PER_ERA = 146097, DAYS_FROM_YEAR_0_TO_1970 = 719468 };
enum { FIRST_DAY = -719162, LAST_DAY = 2932896 }; /* 0001-01-01 and 9999-12-31. */
enum { DATE_LEN = sizeof "2026-01-01" - 1, NANOSECOND_DIGITS = 19 };
#define LEAST_NANOSECONDS INT64_C(1000000000000000000)

static uint32_t days_before_year(uint32_t year)
{
    return year * 365 + year / 4 - year / 100 + year / 400;
}

static uint32_t days_before_month(uint32_t months_since_march)
{
    return (153 * months_since_march + 2) / 5;
}

/* For the years from 1 on. */
static ALWAYS_INLINE int64_t days_in_common_era(struct civil_date date)
{
    bool is_early = date.month <= 2;
    uint32_t days = days_before_year((uint32_t)(date.year - is_early)) +
                    days_before_month((uint32_t)(date.month + (is_early ? 9 : -3)));
    return (int64_t)days + date.day - 1 - DAYS_FROM_YEAR_0_TO_1970;
}

int64_t days_from_civil(struct civil_date date)
{
    int64_t era = floor_div(date.year - 1, 400);
    date.year -= (int)era * 400;
    return era * DAYS_PER_ERA + days_in_common_era(date);
}

struct civil_date civil_from_days(int64_t days)
{
    int64_t era = floor_div(days + DAYS_FROM_YEAR_0_TO_1970, DAYS_PER_ERA);
    int64_t day = days + DAYS_FROM_YEAR_0_TO_1970 - era * DAYS_PER_ERA;
    int64_t year = (day - day / 1460 + day / 36524 - day / (DAYS_PER_ERA - 1)) / 365;
    int day_of_year = (int)(day - days_before_year((uint32_t)year));
    int months = (5 * day_of_year + 2) / 153;
    return (struct civil_date){
        .year = (int)(era * 400 + year + (months >= 10)),
        .month = (months + 2) % 12 + 1,
        .day = day_of_year - (int)days_before_month((uint32_t)months) + 1,
    };
}

static int days_in_month(int year, int month)
{
    if (month == 2)
        return 28 + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
    return 30 + ((month + month / 8) & 1);
}

/* Two digits, or a number that every range check refuses. */
static int pair(const char *at)
{
    return is_digit(at[0]) && is_digit(at[1]) ? (at[0] - '0') * 10 + (at[1] - '0') : 10000;
}

struct pairs {
    int first, second, third;
};

/* Reads eight bytes like "12:34:56" at once. `shape` has zeros for the digits. */
static ALWAYS_INLINE bool parse_pairs(const char *at, const char *shape, struct pairs *out)
{
    /* Each byte must now be a digit's value or, for a separator, zero. */
    uint64_t bytes = word_at(at) ^ word_at(shape);
    uint64_t headroom = word_at("\x76\x76\x7F\x76\x76\x7F\x76\x76");
    uint64_t values = bytes * 10 + (bytes >> 8);
    *out = (struct pairs){(uint8_t)values, (uint8_t)(values >> 24), (uint8_t)(values >> 48)};
    return !((bytes | (bytes + headroom)) & EACH_BYTE(0x80));
}

static ALWAYS_INLINE bool read_date(const char at[DATE_LEN], int64_t *days)
{
    struct pairs pairs;
    if (!parse_pairs(at + 2, "00-00-00", &pairs))
        return false;
    struct civil_date date = {pair(at) * 100 + pairs.first, pairs.second, pairs.third};
    if (date.year < 1 || date.year > 9999 || date.month < 1 || date.month > 12 || date.day < 1 ||
        (date.day > 28 && date.day > days_in_month(date.year, date.month)))
        return false;
    *days = days_in_common_era(date);
    return true;
}

bool parse_date(struct view text, int64_t *days)
{
    return text.len == DATE_LEN && read_date(text.data, days);
}

/* Consumes a fraction such as ".5", if `text` starts with one. */
static int64_t take_fraction(struct view *text)
{
    static const int places[] = {1000000, 100000, 10000, 1000, 100, 10, 1};
    if (text->len < 2 || text->data[0] != '.' || !is_digit(text->data[1]))
        return 0;
    int64_t value;
    size_t count =
        few_leading_digits(view_head(view_after(*text, 1), ARRAY_LEN(places) - 1), &value);
    for (*text = view_after(*text, 1 + count); text->len && is_digit(text->data[0]);)
        *text = view_after(*text, 1);
    return value * places[count];
}

/* Takes "05:00:00.5" off the front. */
static bool take_time(struct view *text, enum time_syntax syntax, int64_t *micros)
{
    const char *at = text->data;
    struct pairs time;
    if (likely(text->len >= WORD_BYTES && parse_pairs(at, "00:00:00", &time))) {
        *text = view_after(*text, WORD_BYTES);
        *micros = take_fraction(text);
    } else if (syntax == TIME_ARGUMENT && text->len >= strlen("00:00") && at[2] == ':') {
        time = (struct pairs){pair(at), pair(at + 3), 0};
        *text = view_after(*text, strlen("00:00"));
        *micros = 0;
    } else {
        return false;
    }
    /* A leap second has no timestamp of its own. */
    *micros += (time.first * 3600 + time.second * 60 + MIN(time.third, 59)) * MICROS_PER_SECOND;
    return time.first <= 23 && time.second <= 59 && time.third <= 60;
}

static bool parse_offset(struct view text, enum time_syntax syntax, int64_t *micros)
{
    *micros = 0;
    if (text.len == 0)
        return syntax >= TIME_ENRICHED;
    if (text.len == 1)
        return text.data[0] == 'Z' || text.data[0] == 'z';
    if (syntax != TIME_RFC3339 && view_skip(&text, VIEW(" ")) && view_is(text, "UTC"))
        return true;
    bool full = text.len == 6 && text.data[3] == ':';
    bool brief = syntax != TIME_RFC3339 && (text.len == 3 || text.len == 5); /* +01, +0100 */
    if ((text.data[0] != '+' && text.data[0] != '-') || (!full && !brief))
        return false;
    int hours = pair(text.data + 1), minutes = text.len > 3 ? pair(text.data + text.len - 2) : 0;
    *micros = (hours * 60 + minutes) * (text.data[0] == '-' ? -1 : 1) * MICROS_PER_MINUTE;
    return hours <= 23 && minutes <= 59;
}

/* With 19 digits, a count lies between the years 2001 and 2262, and no other unit is plausible. */
static COLD bool parse_nanoseconds(struct view text, int64_t *micros)
{
    int64_t nanos;
    if (text.len != NANOSECOND_DIGITS || !parse_int64(text, &nanos) || nanos < LEAST_NANOSECONDS)
        return false;
    *micros = nanos / 1000;
    return true;
}

static bool parse_any_timestamp(struct view text, enum time_syntax syntax, int64_t *micros)
{
    int64_t days, time, offset;
    if (text.len < DATE_LEN || !read_date(text.data, &days))
        return (syntax == TIME_ZONED || syntax == TIME_ENRICHED) && parse_nanoseconds(text, micros);
    *micros = days * MICROS_PER_DAY;
    if (text.len == DATE_LEN)
        return syntax == TIME_ARGUMENT;

    char separator = text.data[DATE_LEN];
    if (separator != 'T' && separator != 't' && (separator != ' ' || syntax == TIME_RFC3339))
        return false;
    text = view_after(text, DATE_LEN + 1);
    if (!take_time(&text, syntax, &time) || !parse_offset(text, syntax, &offset))
        return false;
    *micros += time - offset;
    return *micros >= FIRST_DAY * MICROS_PER_DAY && *micros < (LAST_DAY + 1) * MICROS_PER_DAY;
}

/* Nearly all times have milliseconds, and are in UTC. */
bool parse_timestamp(struct view text, enum time_syntax syntax, int64_t *micros)
{
    enum { USUAL_LEN = sizeof "2026-01-01 00:00:00.000" - 1 };
    const char *at = text.data;
    bool is_usual = text.len == USUAL_LEN
                        ? syntax >= TIME_ENRICHED && at[DATE_LEN] == ' '
                        : text.len == USUAL_LEN + 1 && at[DATE_LEN] == 'T' && at[USUAL_LEN] == 'Z';
    int64_t days;
    struct pairs time;
    if (unlikely(!is_usual || !read_date(at, &days) ||
                 !parse_pairs(at + DATE_LEN + 1, "00:00:00", &time) || time.first > 23 ||
                 time.second > 59 || time.third > 59))
        return parse_any_timestamp(text, syntax, micros);
    const char *fraction = at + USUAL_LEN - strlen(".000");
    int millis = pair(fraction + 1) * 10 + (fraction[3] - '0');
    if (unlikely(fraction[0] != '.' || !is_digit(fraction[3]) || millis > 999))
        return parse_any_timestamp(text, syntax, micros);
    int seconds = time.first * 3600 + time.second * 60 + time.third;
    *micros = days * MICROS_PER_DAY + (int64_t)(seconds * 1000 + millis) * 1000;
    return true;
}

/* Writes `count` digits and the character after them. */
static char *put_digits(char *at, int64_t value, int count, char after)
{
    for (int i = count - 1; i >= 0; i--, value /= 10)
        at[i] = (char)('0' + value % 10);
    at[count] = after;
    return at + count + 1;
}

/* Each put_ function ends its text with the character `after`, and returns the position past it. */
static char *put_date(char *at, int64_t days, char after)
{
    struct civil_date date = civil_from_days(days);
    /* Other engines' dates may need more than four digits for the year, or a sign. */
    int year = abs(date.year), year_digits = 4;
    for (int rest = year / 10000; rest; rest /= 10)
        year_digits++;
    if (date.year < 0)
        *at++ = '-';
    at = put_digits(at, year, year_digits, '-');
    at = put_digits(at, date.month, 2, '-');
    return put_digits(at, date.day, 2, after);
}

static char *put_time(char *at, int64_t micros, char after)
{
    micros = (micros % MICROS_PER_DAY + MICROS_PER_DAY) % MICROS_PER_DAY;
    int64_t seconds = micros / MICROS_PER_SECOND, fraction = micros % MICROS_PER_SECOND;
    at = put_digits(at, seconds / 3600, 2, ':');
    at = put_digits(at, seconds / 60 % 60, 2, ':');
    at = put_digits(at, seconds % 60, 2, fraction ? '.' : after);
    if (fraction % 1000)
        return put_digits(at, fraction, 6, after);
    return fraction ? put_digits(at, fraction / 1000, 3, after) : at;
}

struct view format_timestamp(int64_t micros, char out[TIMESTAMP_SIZE])
{
    char *end = put_time(put_date(out, floor_div(micros, MICROS_PER_DAY), 'T'), micros, 'Z');
    *end = '\0';
    return view_between(out, end);
}

void buf_add_date(struct buf *out, int64_t days)
{
    char text[TIMESTAMP_SIZE];
    put_date(text, days, '\0');
    buf_add_string(out, text);
}

void buf_add_time(struct buf *out, int64_t micros)
{
    char text[TIMESTAMP_SIZE];
    put_time(text, micros, '\0');
    buf_add_string(out, text);
}

void buf_add_timestamp(struct buf *out, int64_t micros)
{
    char text[TIMESTAMP_SIZE];
    buf_add_view(out, format_timestamp(micros, text));
}
