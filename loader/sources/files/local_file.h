/* Reads a listed file on disk, a pipe or standard input, from start to end. A file may grow
 * meanwhile, as a log does. Any other change since it was listed is STATUS_CONFLICT, because the
 * bytes that were read would then be only a part of the file, or parts of two. */
#ifndef LOADER_SOURCES_FILES_LOCAL_FILE_H
#define LOADER_SOURCES_FILES_LOCAL_FILE_H
#include "loader/sources/files/listing.h"

struct local_file;

/* Borrows `listed`. */
MUST_CHECK enum status local_file_open(const struct listed_file *listed, struct local_file **out,
                                       struct error *err);
/* Appends `wanted` bytes; fewer only at the end. */
MUST_CHECK enum status local_file_read(struct local_file *file, struct buf *out, size_t wanted,
                                       struct error *err);
void local_file_close(struct local_file *file); /* Accepts NULL. */
#endif
