/* What a table's metadata tells of its rows: how many there are, of which days and schemas, and
 * when they came. Times are in microseconds, and a time of exactly 0 is "never". */
#ifndef WAREHOUSE_ACTIVITY_H
#define WAREHOUSE_ACTIVITY_H
#include "base/vec.h"
#include "model/field.h"
#include "model/figure.h"

struct schema_activity {
    struct figure rows, recent_rows; /* The recent ones are those of the table's `days`. */
    struct figure last_load;
};

/* Starts zeroed but for `day_count`, and is released with its arena. */
struct table_activity {
    struct arena arena;
    const char *format;
    const struct field *columns;
    struct figure rows, last_load;

    const char *day_column; /* The time that days go by. NULL if rows cannot be told by day. */
    int64_t first_day;
    size_t day_count; /* On entry, the most that are wanted. */
    struct figure *days;

    /* One for each child of `columns`, of which only those of schemas are set. NULL if the
     * warehouse knows nothing of single columns. */
    struct schema_activity *schemas;
    int64_t uncounted_files; /* Whose metadata has no rows for each schema. */
};

/* The rows of a file or a partition. `times` has the first and the last that they may have. */
struct dated_rows {
    struct figure rows, times;
};

struct dated_parts {
    VEC_MEMBERS(struct dated_rows);
};

/* Chooses the days, and counts their rows. They end today; or, if the table has no rows that
 * recent, on the last day that has any. */
void activity_count_days(struct table_activity *activity, const struct dated_parts *parts);
/* Those of the rows that lie in `day_count` days from `first_day` on. */
struct figure rows_within_days(struct dated_rows part, int64_t first_day, size_t day_count);
#endif
