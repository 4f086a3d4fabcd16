/* The rows of Parquet files, one file after another. Whatever the size of a row group, it holds
 * a bounded part of it, and a page and a dictionary for each column. A reader has no lock. */
#ifndef FORMATS_PARQUET_FILE_READER_H
#define FORMATS_PARQUET_FILE_READER_H
#include "formats/parquet/copier.h"

enum { FILE_READER_USUAL_BYTES = 32 << 20 };

struct file_reader;

/* It reads about `read_ahead_bytes` of a row group at a time. */
struct file_reader *file_reader_new(size_t read_ahead_bytes);
void file_reader_free(struct file_reader *reader); /* Accepts NULL. */

/* Starts on a new file, and drops the previous one. Borrows what its arguments point to until the
 * next start. */
MUST_CHECK enum status file_reader_start(struct file_reader *reader, struct byte_source source,
                                         struct projection wanted, struct error *err);
const struct footer *file_reader_footer(const struct file_reader *reader);
/* `*out` is NULL at the file's end. The row is valid until the next call, and has the fields of
 * each struct in order. Only start or free may follow a failure. */
MUST_CHECK enum status file_reader_next(struct file_reader *reader, const struct row **out,
                                        struct error *err);

/* A file can be read with the next two in place of file_reader_next, but not with both. */

/* Gives the number of rows that one copy can take, dropped ones included; 0 at the file's end. */
MUST_CHECK enum status file_reader_rows_ahead(struct file_reader *reader, int64_t *count,
                                              struct error *err);
/* See copier.h. */
MUST_CHECK enum status file_reader_copy(struct file_reader *reader,
                                        const struct copy_request *request, struct row_batch *batch,
                                        struct error *err);
#endif
