/* The rows of one partition, on their way into files. One thread uses it at a time. */
#ifndef WAREHOUSE_LAKE_PARTITION_WRITER_H
#define WAREHOUSE_LAKE_PARTITION_WRITER_H
#include "formats/parquet/page_writer.h"
#include "warehouse/lake/writer.h"

struct partition_writer;

/* Copies `values`, one for each field of the target's spec, whose types are `types`. Borrows the
 * rest. */
struct partition_writer *partition_writer_new(const struct lake_target *target,
                                              struct page_writer *pages,
                                              struct metrics_spool *spool,
                                              const struct cell *values, const enum type *types);
/* Drops the rows that were not staged. */
void partition_writer_free(struct partition_writer *partition);

MUST_CHECK enum status partition_writer_add(struct partition_writer *partition,
                                            const struct row *row, struct error *err);
size_t partition_writer_memory(const struct partition_writer *partition);
/* Moves the rows in memory into the open file, as one row group. */
MUST_CHECK enum status partition_writer_spill(struct partition_writer *partition,
                                              struct error *err);
/* Spills, and finishes and stages the open file. */
MUST_CHECK enum status partition_writer_finish(struct partition_writer *partition,
                                               struct error *err);
#endif
