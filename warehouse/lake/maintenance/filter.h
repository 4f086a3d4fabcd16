/* The condition of --where, which chooses files by the ranges of their values:
 *
 *     day(load_tstamp) = '2026-01-01' AND (event_name IN ('a', 'b') OR app_id IS NULL)
 */
#ifndef WAREHOUSE_LAKE_MAINTENANCE_FILTER_H
#define WAREHOUSE_LAKE_MAINTENANCE_FILTER_H
#include "base/error.h"
#include "warehouse/lake/live_file.h"

enum { FILTER_MAX_COLUMNS = 16 };

/* All zeros lets every file pass. */
struct filter {
    const struct condition *root;
    /* The dotted paths whose ranges it needs, and the types that it takes them to have. */
    const char *columns[FILTER_MAX_COLUMNS];
    enum type types[FILTER_MAX_COLUMNS];
    size_t column_count;
};

/* `out` points into `arena` alone. Fails with STATUS_USAGE. */
MUST_CHECK enum status filter_parse(struct arena *arena, struct view text,
                                    const struct field *columns, struct filter *out,
                                    struct error *err);
/* False only if no row of the file can match. Its ranges start with the filter's columns. */
bool filter_may_match(const struct filter *filter, const struct live_file *file);
#endif
