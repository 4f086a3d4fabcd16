/* Events from files, folders, buckets and standard input. They are read in turn by one thread, or
 * each by itself. */
#ifndef LOADER_SOURCES_FILES_FILES_H
#define LOADER_SOURCES_FILES_FILES_H
#include "loader/sources/chunk.h"
#include "loader/sources/files/listing.h"

struct files;

struct files_progress {
    uint64_t events, bytes; /* Read so far. The bytes are those before decompression. */
    uint64_t total_bytes;   /* 0 if it is not known. */
};

/* Lists the inputs, with folders listed recursively and in order of name. "-" is standard input. A
 * missing input fails here, before anything is read. */
MUST_CHECK enum status files_open(const char *const *inputs, size_t input_count,
                                  size_t max_event_bytes, struct retry_policy retry,
                                  struct files **out, struct error *err);
/* Reads these files, in this order. Their listing must outlive the result. Never returns NULL. */
struct files *files_of(const struct listed_file *chosen, size_t count, size_t max_event_bytes);
const struct listed_file *files_listed(const struct files *files, size_t *count);
/* Gives the events' origins a `load_id`, from the table's `load_serial` and the file's version. */
void files_identify_load(struct files *files, int64_t load_serial);
/* Replaces the contents of `chunk` with the next events. The chunk is empty only at the end of all
 * input. Returns STATUS_CONFLICT if a local file has changed since it was listed. */
MUST_CHECK enum status files_read(struct files *files, struct chunk *chunk, struct error *err);

/* Different threads may call the next three at once, for different files. */

/* As files_read, for the file with this index. The chunk may be empty before the file's end. After
 * `*is_last`, which a failure sets too, the file is closed and must not be read again. */
MUST_CHECK enum status files_read_one(struct files *files, size_t index, struct chunk *chunk,
                                      bool *is_last, struct error *err);
/* Closes a file whose rest is not needed. */
void files_leave(struct files *files, size_t index);
/* The memory that the file takes for as long as it stays open. */
size_t files_held_bytes(const struct files *files, size_t index);

/* Goes back to the start. False if an input, such as a pipe, cannot be read again. */
MUST_CHECK bool files_rewind(struct files *files);
struct files_progress files_progress(const struct files *files); /* Any thread may ask. */
void files_close(struct files *files);                           /* Accepts NULL. */
#endif
