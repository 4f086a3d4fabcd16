/* Downloads the input files that are in buckets. It prefetches several pieces in parallel, and
 * continues into the next files. One thread uses it at a time. */
#ifndef LOADER_SOURCES_FILES_DOWNLOAD_H
#define LOADER_SOURCES_FILES_DOWNLOAD_H
#include "loader/sources/files/listing.h"

struct download;

/* Borrows the files. Never returns NULL. */
struct download *download_new(const struct listed_file *files, size_t count);
void download_free(struct download *download); /* Accepts NULL. */
/* Appends `wanted` bytes of `file`; fewer only at its end. Each file is read to its end, in order.
 * After a failure it can only be freed. */
MUST_CHECK enum status download_read(struct download *download, const struct listed_file *file,
                                     struct buf *out, size_t wanted, struct error *err);
#endif
