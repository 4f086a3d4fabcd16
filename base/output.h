/* A command's results, on standard output. main() reports a failure to write them. */
#ifndef BASE_OUTPUT_H
#define BASE_OUTPUT_H
#include "base/compiler.h"

#include <jansson.h>

void output_json(const json_t *value);
/* One line for people, with control characters escaped. */
void output_line(const char *format, ...) PRINTF_LIKE(1);

/* Returns a new JSON string, with invalid UTF-8 repaired. jansson requires valid UTF-8, and paths
 * and error messages may not be. */
json_t *json_repaired(const char *text);

/* The "s" that follows a count. */
static inline const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}
#endif
