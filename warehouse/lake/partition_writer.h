/* The files of one partition, of which one is open at a time. One thread uses it at a time. */
#ifndef WAREHOUSE_LAKE_PARTITION_WRITER_H
#define WAREHOUSE_LAKE_PARTITION_WRITER_H
#include "formats/parquet/row_group.h"
#include "warehouse/lake/writer.h"

struct partition_key {
    const struct cell *values; /* One for each field of the target's spec. */
    const enum type *types;
    struct view bytes; /* The same for the same values. */
};

/* Copies the values, of which there are `count`, and all else that `key` points to. */
struct partition_key partition_key_copy(struct arena *arena, const struct partition_key *key,
                                        size_t count);

struct partition_writer;

/* Borrows `target`. */
struct partition_writer *partition_writer_new(const struct lake_target *target,
                                              const struct partition_key *key);
/* Abandons the open file. */
void partition_writer_free(struct partition_writer *partition);

/* Moves a finished row group into the open file, and stages any file that is then complete. */
MUST_CHECK enum status partition_writer_add(struct partition_writer *partition,
                                            struct row_group *group, struct metrics_spool *spool,
                                            struct error *err);
/* The size of the open file so far, or 0. */
size_t partition_writer_size(const struct partition_writer *partition);
/* Finishes and stages the open file, if there is one. */
MUST_CHECK enum status partition_writer_finish(struct partition_writer *partition,
                                               struct metrics_spool *spool, struct error *err);
#endif
