/* Stretches of time. Every interval is made of whole hours, so a replay counts hours since 1970. */
#ifndef LOADER_REPLAY_SPAN_H
#define LOADER_REPLAY_SPAN_H
#include "base/calendar.h"
#include "base/vec.h"

#include <jansson.h>

/* Stands for the hour of events in a file where none has a time. It is before any other. */
#define NO_HOUR INT64_C(-100000000)

enum { HOURS_PER_DAY = 24 };

/* From `from` up to, but not including, `to`. */
struct span {
    int64_t from, to;
};

enum unit { UNIT_HOUR, UNIT_DAY, UNIT_MONTH }; /* Ledgers store these numbers. */

static inline int64_t hour_of(int64_t micros)
{
    return floor_div(micros, MICROS_PER_HOUR);
}

static inline bool span_has(struct span span, int64_t hour)
{
    return hour >= span.from && hour < span.to;
}

/* Intervals are numbered without gaps. */
int64_t interval_number(enum unit unit, int64_t hour);
struct span interval_at(enum unit unit, int64_t hour);

/* As "2026-01-01", or "2026-01-01T05:00". */
void buf_add_hour(struct buf *out, int64_t hour, bool with_time);
/* As people read it: "2026-01-01", or "2026-01-01T05:00 until 2026-01-03T00:00". */
void buf_add_span(struct buf *out, struct span span);
/* A new string, in ISO 8601. */
json_t *hour_to_json(int64_t hour);
/* 0 for anything but such a string. */
int64_t hour_from_json(const json_t *text);

/* In order, and none touches another. All zeros is none. */
struct spans {
    VEC_MEMBERS(struct span);
};

void spans_add(struct spans *spans, struct span span);
void spans_add_all(struct spans *spans, const struct spans *others);
void spans_remove(struct spans *spans, struct span span);
bool spans_cover(const struct spans *spans, struct span span);
bool spans_overlap(const struct spans *spans, struct span span);
/* With commas between, and only the first few. */
void buf_add_spans(struct buf *out, const struct spans *spans);
/* A new array of [from, to]. */
json_t *spans_to_json(const struct spans *spans);
struct spans spans_from_json(const json_t *list);
#endif
