/* A Parquet file of a lake table, as the table's metadata must describe it. */
#ifndef WAREHOUSE_LAKE_DATA_FILE_H
#define WAREHOUSE_LAKE_DATA_FILE_H
#include "base/map.h"
#include "model/metrics.h"

/* The rows of a file in which the column of an event's or an entity's schema is not null. */
struct schema_rows {
    const struct field *column;
    int64_t rows;
};

struct data_file {
    struct arena arena; /* Holds all that the members point to, but for fields and metrics. */
    const char *key;    /* In the table's store. */
    int64_t row_count;
    int64_t size_bytes;
    int64_t started_at;                  /* When its first byte was written. */
    const struct cell *partition_values; /* One for each field of the writer's spec. */
    const struct field *columns;         /* The table's root struct, with the metrics' fields. */
    VEC(struct schema_rows) schemas;     /* Those of `columns` that have any. */
    struct map counted_rows;             /* The same numbers by name, until the columns are set. */
    /* A load may stage thousands of files with thousands of leaves each, so their metrics are
     * compressed, and lie either in memory or in a spool. */
    void *packed_metrics;
    struct metrics_spool *spool;
    uint64_t spool_offset;
    size_t packed_bytes, metric_count;
    const int64_t *row_group_offsets;
    size_t row_group_count;

    /* Set if the file is a mask (mask.h): the data file from which it deletes `row_count` rows, and
     * the number of all rows in that file. */
    const struct live_file *masked;
    int64_t masked_row_count;
};

/* Adds `rows` in which a column of the root is not null. */
void data_file_count_rows(struct data_file *file, const struct field *column, size_t rows);
/* After the last count: sets `columns` and `schemas`. */
void data_file_set_columns(struct data_file *file, const struct field *columns);
/* Copies the statistics of the file's stored leaves. */
void data_file_set_metrics(struct data_file *file, const struct column_metrics *metrics,
                           size_t count);
/* Gives `metric_count` of them, which point into `arena`. If the spool cannot be read, it warns and
 * gives NULL: a file needs no statistics. */
const struct column_metrics *data_file_metrics(const struct data_file *file, struct arena *arena);
void data_file_free(struct data_file *file);

/* A temporary file for the metrics of all but the first few files of one writer. It lasts until it
 * is released and those files are freed, in any thread. */
struct metrics_spool *metrics_spool_new(void);
void metrics_spool_release(struct metrics_spool *spool); /* Accepts NULL. */
/* One thread calls it at a time. Without room in $TMPDIR, the metrics stay in memory. */
void metrics_spool_offer(struct metrics_spool *spool, struct data_file *file);
#endif
