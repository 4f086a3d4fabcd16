/* Durations and sizes, as HOCON writes them: a number, and then perhaps a unit. */
#ifndef LOADER_CONFIG_UNITS_H
#define LOADER_CONFIG_UNITS_H
#include "base/buf.h"

/* Each truncates fractions, and gives INT64_MIN or INT64_MAX for a value that does not fit. */
MUST_CHECK bool parse_duration(struct view text, int64_t *micros); /* Default unit: ms. */
MUST_CHECK bool parse_size(struct view text, int64_t *bytes);

/* In the largest unit that is exact, as "90 seconds". */
void buf_add_duration(struct buf *out, int64_t micros);
#endif
