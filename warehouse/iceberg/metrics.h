/* The statistics of columns in a manifest's entries, and the table's properties that choose them.
 */
#ifndef WAREHOUSE_ICEBERG_METRICS_H
#define WAREHOUSE_ICEBERG_METRICS_H
#include "base/map.h"
#include "warehouse/iceberg/manifest.h"
#include "warehouse/lake/data_file.h"
#include "warehouse/lake/live_file.h"

struct metrics_mode {
    bool has_counts;
    size_t bound_length; /* 0 for no bounds. */
};

/* The mode of each leaf that has statistics. */
struct metrics_modes {
    struct map by_id;
    struct arena arena;
    size_t longest_bound; /* Of any leaf, even one that the table is yet to get. */
};

/* Fails with STATUS_USAGE. `out` is to be released in any case. */
MUST_CHECK enum status metrics_modes_choose(const json_t *metadata, const struct field *columns,
                                            struct metrics_modes *out, struct error *err);
void metrics_modes_release(struct metrics_modes *modes);

/* Adds the statistics of `from` to an entry's "data_file". */
void metrics_store(const struct metrics_modes *modes, const struct data_file *from, json_t *file);

/* What statistics and partition values tell of a leaf. The cells point into `arena`. */
struct value_range metrics_range(struct arena *arena, const struct manifest_entry *entry,
                                 const struct field *leaf);
/* Those of the table's `recovery_columns` in which the file has values; NULL if unknown. */
const struct field *metrics_recovery_columns(struct arena *arena, const json_t *file,
                                             const struct field *recovery_columns);
/* The id under which an entry has the number of rows with a value in a schema's column. */
int64_t metrics_rows_id(const struct field *column);
/* Appends a live file's `schema_rows`. `places` is from schema_column_places, by those ids. False
 * if the file has no such record. */
bool metrics_schema_rows(const json_t *file, const struct map *places, struct buf *out);
/* The one value, as a bound, that the file has in this column; else VIEW_NONE. */
struct view metrics_only_value(const json_t *file, int32_t id);
#endif
