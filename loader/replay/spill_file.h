/* Keeps events, with their keys, that were read before their turn: the first few in memory, and the
 * rest in a temporary file. One thread at a time puts. Any may take, also meanwhile. */
#ifndef LOADER_REPLAY_SPILL_FILE_H
#define LOADER_REPLAY_SPILL_FILE_H
#include "base/temp_file.h"
#include "loader/sources/chunk.h"

#include <stdatomic.h>

enum { SPILL_CHUNK_BYTES = 256 * 1024 };

/* Copies one event of `from`. */
void chunk_copy_event(struct chunk *chunk, const struct chunk *from,
                      const struct chunk_event *event, struct row_key key);

/* All zeros is empty, and keeps nothing in memory. */
struct spill_file {
    size_t max_memory_bytes;
    _Atomic size_t memory_bytes;
    struct temp_file file;
    _Atomic size_t waiting; /* Chunks in the file. */
};

struct spilled {
    struct spill_file *spill;
    char *copy; /* If it is in memory. The holder frees it if the events are never taken. */
    uint64_t offset;
    size_t size_bytes, event_count;
};

/* Leaves the chunk empty. What its events' origins point to must outlive the spill file. */
MUST_CHECK enum status spill_file_put(struct spill_file *spill, struct chunk *chunk,
                                      struct spilled *out, struct error *err);
/* Replaces the contents of `out`. The events can be taken only once. */
MUST_CHECK enum status spilled_take(struct spilled *spilled, struct chunk *out, struct error *err);
/* Gives the file's space back if all its events are taken. No other thread may be using it. */
void spill_file_trim(struct spill_file *spill);
void spill_file_release(struct spill_file *spill);
#endif
