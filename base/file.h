/* Reading small files whole, and writing to any. */
#ifndef BASE_FILE_H
#define BASE_FILE_H
#include "base/buf.h"
#include "base/error.h"

/* Appends the file, which may be a pipe, to `out`. A file of more than `max_bytes` is STATUS_USAGE.
 * A missing file is an error if `found` is NULL; otherwise it sets `*found` to false. */
MUST_CHECK enum status file_read(const char *path, size_t max_bytes, struct buf *out, bool *found,
                                 struct error *err);
/* Writes all of `bytes`. False, with errno set, if that fails. */
MUST_CHECK bool write_all(int fd, struct view bytes);
#endif
