/* A Parquet file of a lake table, as the table's metadata must describe it. */
#ifndef WAREHOUSE_LAKE_DATA_FILE_H
#define WAREHOUSE_LAKE_DATA_FILE_H
#include "base/alloc.h"
#include "model/metrics.h"

struct data_file {
    struct arena arena; /* Holds all that the members point to, but for fields. */
    const char *key;    /* In the table's store. */
    int64_t row_count;
    int64_t size_bytes;
    int64_t started_at;                  /* When its first byte was written. */
    const struct cell *partition_values; /* One for each field of the writer's spec. */
    const struct field *columns;         /* The table's root struct, with the metrics' fields. */
    const struct column_metrics *metrics;
    size_t metric_count;
    const int64_t *row_group_offsets;
    size_t row_group_count;
};

/* Copies the statistics of the file's stored leaves. */
void data_file_set_metrics(struct data_file *file, const struct column_metrics *metrics,
                           size_t count);
/* Gives `metric_count` of them, which may point into `arena`. */
const struct column_metrics *data_file_metrics(const struct data_file *file, struct arena *arena);

static inline void data_file_free(struct data_file *file)
{
    arena_release(&file->arena);
    free(file);
}
#endif
