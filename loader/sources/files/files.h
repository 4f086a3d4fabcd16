/* Events from files, folders, buckets and standard input. One thread uses it at a time. */
#ifndef LOADER_SOURCES_FILES_FILES_H
#define LOADER_SOURCES_FILES_FILES_H
#include "loader/sources/chunk.h"
#include "loader/sources/files/listing.h"

struct files;

/* Lists the inputs, with folders listed recursively and in order of name. "-" is standard input. A
 * missing input fails here, before anything is read. */
MUST_CHECK enum status files_open(const char *const *inputs, size_t input_count,
                                  size_t max_event_bytes, struct retry_policy retry,
                                  struct files **out, struct error *err);
/* Reads these files, in this order. Their listing must outlive the result. Never returns NULL. */
struct files *files_of(const struct listed_file *chosen, size_t count, size_t max_event_bytes);
/* Gives the events' origins a `load_id`, from the table's `load_serial` and the file's version. */
void files_identify_load(struct files *files, int64_t load_serial);
/* Replaces the contents of `chunk` with the next events. The chunk is empty only at the end of all
 * input. Returns STATUS_CONFLICT if a local file has changed since it was listed. */
MUST_CHECK enum status files_read(struct files *files, struct chunk *chunk, struct error *err);
/* Goes back to the start. False if an input, such as a pipe, cannot be read again. */
MUST_CHECK bool files_rewind(struct files *files);
/* Progress in bytes before decompression. `*total` is 0 if it is not known. */
void files_progress(const struct files *files, uint64_t *done, uint64_t *total);
void files_close(struct files *files); /* Accepts NULL. */
#endif
