/* The rows of one data file of a lake table, without those that were deleted. One thread uses a
 * reader at a time. */
#ifndef WAREHOUSE_LAKE_READER_H
#define WAREHOUSE_LAKE_READER_H
#include "base/retry.h"
#include "storage/store.h"
#include "warehouse/lake/live_file.h"

struct lake_reader;
struct roaring_bitmap_s;
struct row_batch;

/* Rows get the fields of the root struct `columns`, which have handles, and may be any part of the
 * table's. A field is found in the file by id if both have ids, and else by name; what the file
 * lacks is null. If `columns` end with a file's tracking columns, the reader fills them for every
 * row. Borrows its arguments. */
struct lake_reader *lake_reader_new(struct store *store, struct retry_policy retry,
                                    const struct field *columns);
void lake_reader_free(struct lake_reader *reader); /* Accepts NULL. */
/* Before the first start: to read less far ahead than usual. */
void lake_reader_limit(struct lake_reader *reader, size_t read_ahead_bytes);

/* Leaves the previous file, if any. Borrows `file` until the next start. */
MUST_CHECK enum status lake_reader_start(struct lake_reader *reader, const struct live_file *file,
                                         struct error *err);
/* `*out` is NULL at the file's end. The row is valid until the next call, and has the fields of
 * each struct in order; a lake's writer takes it as it is. A null where a value is required fails.
 * Only start or free may follow a failure. */
MUST_CHECK enum status lake_reader_next(struct lake_reader *reader, const struct row **out,
                                        struct error *err);
/* The number of rows that have been passed, deleted ones included. */
int64_t lake_reader_position(const struct lake_reader *reader);

struct copy_limits {
    size_t rows, weight; /* Of the batch. Rows that are left out do not count. */
    const struct roaring_bitmap_s *dropped_rows; /* Left out like the deleted ones; or NULL. */
};

/* A quicker way to read a whole file than lake_reader_next: fills the empty `batch` by column
 * (copier.h). The batch may stay empty before the file's end. It cannot fill tracking columns.
 * After a failure, start the file again: lake_reader_next reads the rows, or says what is wrong. */
MUST_CHECK bool lake_reader_copy(struct lake_reader *reader, const struct copy_limits *limits,
                                 struct row_batch *batch);

/* The rest are for masks (mask.h). */

/* Counts the last row that lake_reader_next gave among the deleted ones. */
void lake_reader_delete_row(struct lake_reader *reader);
/* The numbers of the file's deleted rows, as far as it has been read. */
const struct roaring_bitmap_s *lake_reader_deleted_rows(const struct lake_reader *reader);
/* Of the whole file, deleted rows included. */
int64_t lake_reader_row_count(const struct lake_reader *reader);
#endif
