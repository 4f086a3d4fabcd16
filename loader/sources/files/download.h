/* Downloads the input files that are in buckets, in pieces, ahead of their readers and in bounded
 * memory. Its threads mostly wait for the network, so they do not count as workers. */
#ifndef LOADER_SOURCES_FILES_DOWNLOAD_H
#define LOADER_SOURCES_FILES_DOWNLOAD_H
#include "loader/sources/files/listing.h"

struct downloader;

/* Borrows the files, and fetches ahead in their order once one is read. Never returns NULL. */
struct downloader *downloader_new(const struct listed_file *files, size_t count);
void downloader_free(struct downloader *downloader); /* Accepts NULL. */

/* Different threads may call the next two at once, for different files. */

/* Appends `wanted` bytes of the file with this index; fewer only at its end. After a failure the
 * file can only be left. */
MUST_CHECK enum status downloader_read(struct downloader *downloader, size_t index, struct buf *out,
                                       size_t wanted, struct error *err);
/* The rest of the file will not be read. */
void downloader_leave(struct downloader *downloader, size_t index);

/* The most memory that the download of an open file takes. */
size_t download_held_bytes(const struct listed_file *file);
#endif
