/* The time at --time-field, in the ways that applications write one. */
#ifndef TRANSFORM_DATA_TIME_H
#define TRANSFORM_DATA_TIME_H
#include "base/view.h"

enum data_time {
    DATA_TIME_READ,
    DATA_TIME_AMBIGUOUS, /* It looks like a date, but is not a full YYYYMMDD[hhmm[ss]]. */
    DATA_TIME_UNREADABLE,
};

/* Takes ISO 8601, with or without its separators, or a count since 1970. */
MUST_CHECK enum data_time parse_data_time(struct view text, int64_t *micros);
#endif
