/* Results, on standard output. Main reports a failure to write them. */
#ifndef BASE_OUTPUT_H
#define BASE_OUTPUT_H
#include "base/compiler.h"

#include <jansson.h>

void output_json(const json_t *value);
/* One line for people, with control characters escaped. */
void output_line(const char *format, ...) PRINTF_LIKE(1);

/* A new string. Paths and causes need not be UTF-8, which jansson insists on. */
json_t *json_repaired(const char *text);

/* The "s" that follows a count. */
static inline const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}
#endif
