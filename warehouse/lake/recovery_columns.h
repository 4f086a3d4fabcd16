/* Firn's writers record in which recovery columns a data file has values, so that a repair need not
 * open the other files. For `firn status`, they also record how many rows have a value in each
 * schema's column. Statistics can tell neither: they leave lists out, and most of a wide table. */
#ifndef WAREHOUSE_LAKE_RECOVERY_COLUMNS_H
#define WAREHOUSE_LAKE_RECOVERY_COLUMNS_H
#include "base/map.h"
#include "warehouse/lake/live_file.h"

typedef bool column_test(const void *context, const struct field *column);

/* Each gives the root struct `columns` with only some of its columns. */
const struct field *columns_where(struct arena *arena, const struct field *columns,
                                  column_test *test, const void *context);
const struct field *recovery_columns_in(struct arena *arena, const struct field *columns);

/* Maps the number by which a format's records name each schema's column to the column's place in
 * the root struct. Keys and places are int64_t, and the places lie in `arena`. */
struct map schema_column_places(struct arena *arena, const struct field *columns,
                                int64_t (*number_of)(const struct field *column));

/* A recovery or legacy column of the root struct `then` that `now` has lost, or NULL. */
const struct field *find_dropped_column(const struct field *then, const struct field *now);
/* False only if the table's metadata says that the file has no value in the column. */
bool live_file_may_hold(const struct live_file *file, const struct field *column);
#endif
