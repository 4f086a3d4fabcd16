#include "loader/replay/span.h"

enum { SHOWN_SPANS = 8 };

int64_t interval_number(enum unit unit, int64_t hour)
{
    int64_t day = floor_div(hour, HOURS_PER_DAY);
    if (unit != UNIT_MONTH)
        return unit == UNIT_HOUR ? hour : day;
    struct civil_date date = civil_from_days(day);
    return date.year * 12 + date.month - 1;
}

static int64_t interval_start(enum unit unit, int64_t number)
{
    if (unit == UNIT_MONTH)
        number = days_from_civil((struct civil_date){(int)number / 12, (int)number % 12 + 1, 1});
    return unit == UNIT_HOUR ? number : number * HOURS_PER_DAY;
}

struct span interval_at(enum unit unit, int64_t hour)
{
    int64_t number = interval_number(unit, hour);
    return (struct span){interval_start(unit, number), interval_start(unit, number + 1)};
}

void buf_add_hour(struct buf *out, int64_t hour, bool with_time)
{
    int64_t day = floor_div(hour, HOURS_PER_DAY);
    buf_add_date(out, day);
    if (with_time)
        buf_printf(out, "T%02d:00", (int)(hour - day * HOURS_PER_DAY));
}

void buf_add_span(struct buf *out, struct span span)
{
    bool with_time = span.from % HOURS_PER_DAY || span.to % HOURS_PER_DAY;
    buf_add_hour(out, span.from, with_time);
    if (span.to - span.from == (with_time ? 1 : HOURS_PER_DAY))
        return;
    buf_add_string(out, " until ");
    buf_add_hour(out, span.to, with_time);
}

json_t *hour_to_json(int64_t hour)
{
    char text[TIMESTAMP_SIZE];
    return json_string(format_timestamp(hour * MICROS_PER_HOUR, text).data);
}

/* The index of the first span that ends after `hour`. */
static size_t first_after(const struct spans *spans, int64_t hour)
{
    size_t low = 0, high = spans->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (spans->items[middle].to > hour)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Puts `count` spans in place of those from `first` up to `end`. */
static void splice(struct spans *spans, size_t first, size_t end, const struct span *with,
                   size_t count)
{
    vec_reserve(spans, count);
    memmove(spans->items + first + count, spans->items + end, (spans->count - end) * sizeof *with);
    memcpy(spans->items + first, with, count * sizeof *with);
    spans->count = spans->count + count - (end - first);
}

void spans_add(struct spans *spans, struct span span)
{
    size_t first = first_after(spans, span.from - 1), end = first;
    for (; end < spans->count && spans->items[end].from <= span.to; end++)
        span = (struct span){MIN(span.from, spans->items[end].from),
                             MAX(span.to, spans->items[end].to)};
    if (span.from < span.to)
        splice(spans, first, end, &span, 1);
}

void spans_add_all(struct spans *spans, const struct spans *others)
{
    VEC_EACH (span, others)
        spans_add(spans, *span);
}

void spans_remove(struct spans *spans, struct span span)
{
    struct span left_over[2];
    size_t first = first_after(spans, span.from), end = first, count = 0;
    if (span.from >= span.to)
        return;
    for (; end < spans->count && spans->items[end].from < span.to; end++) {
        if (spans->items[end].from < span.from)
            left_over[count++] = (struct span){spans->items[end].from, span.from};
        if (spans->items[end].to > span.to)
            left_over[count++] = (struct span){span.to, spans->items[end].to};
    }
    splice(spans, first, end, left_over, count);
}

bool spans_cover(const struct spans *spans, struct span span)
{
    size_t i = first_after(spans, span.from);
    return i < spans->count && spans->items[i].from <= span.from && spans->items[i].to >= span.to;
}

bool spans_overlap(const struct spans *spans, struct span span)
{
    size_t i = first_after(spans, span.from);
    return i < spans->count && spans->items[i].from < span.to;
}

void buf_add_spans(struct buf *out, const struct spans *spans)
{
    for (size_t i = 0; i < MIN(spans->count, SHOWN_SPANS); i++) {
        buf_add_string(out, i ? ", " : "");
        buf_add_span(out, spans->items[i]);
    }
    if (spans->count > SHOWN_SPANS)
        buf_printf(out, " and %zu more", spans->count - SHOWN_SPANS);
}

json_t *spans_to_json(const struct spans *spans)
{
    json_t *list = json_array();
    VEC_EACH (span, spans)
        json_array_append_new(list,
                              json_pack("[oo]", hour_to_json(span->from), hour_to_json(span->to)));
    return list;
}

int64_t hour_from_json(const json_t *text)
{
    int64_t time;
    bool is_time = json_is_string(text) &&
                   parse_timestamp(view_of(json_string_value(text)), TIME_ARGUMENT, &time);
    return is_time ? hour_of(time) : 0;
}

struct spans spans_from_json(const json_t *list)
{
    struct spans spans = {0};
    const json_t *pair;
    size_t i;
    json_array_foreach (list, i, pair)
        spans_add(&spans, (struct span){hour_from_json(json_array_get(pair, 0)),
                                        hour_from_json(json_array_get(pair, 1))});
    return spans;
}
