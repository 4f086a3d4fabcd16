/* Writes a whole Parquet file into memory. It is for files other than a table's data files, such as
 * Delta's checkpoints. It has no lock. */
#ifndef FORMATS_PARQUET_BUFFER_WRITER_H
#define FORMATS_PARQUET_BUFFER_WRITER_H
#include "formats/parquet/options.h"
#include "model/row.h"

struct buffer_writer;

/* Appends to `out`, which the caller may drain between calls. Borrows `out` and `columns`.
 * `columns` is the root struct of every row, with handles. */
struct buffer_writer *buffer_writer_new(const struct field *columns, struct parquet_options options,
                                        struct buf *out);
void buffer_writer_add(struct buffer_writer *writer, const struct row *row);
/* Ends the file, and frees `writer`. */
void buffer_writer_finish(struct buffer_writer *writer);
#endif
