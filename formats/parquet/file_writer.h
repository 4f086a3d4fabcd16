/* Lays row groups out as one Parquet file. It does no I/O: each call appends the file's next bytes
 * to `out`, which the caller may drain between calls. */
#ifndef FORMATS_PARQUET_FILE_WRITER_H
#define FORMATS_PARQUET_FILE_WRITER_H
#include "formats/parquet/row_group.h"
#include "model/metrics.h"

struct file_writer;

/* Borrows the root struct `columns`, which every row group must have. */
struct file_writer *file_writer_new(const struct field *columns, struct buf *out);
void file_writer_free(struct file_writer *file); /* Accepts NULL. */
const struct field *file_writer_columns(const struct file_writer *file);
size_t file_writer_size(const struct file_writer *file);

/* Moves the row group's next column chunk into the file. Returns whether it has more. */
bool file_writer_add_chunk(struct file_writer *file, struct row_group *group, struct buf *out);

struct file_summary {
    int64_t row_count;
    const struct column_metrics *metrics; /* One for each stored leaf. */
    size_t metric_count;
    const int64_t *row_group_offsets;
    size_t row_group_count;
};

/* Appends the footer. Field ids and stored names are needed only now. They come from `committed`,
 * the table's committed columns, which are matched by name. The summary points into `arena` and
 * `committed`. */
struct file_summary file_writer_finish(struct file_writer *file, const struct field *committed,
                                       struct arena *arena, struct buf *out);
#endif
