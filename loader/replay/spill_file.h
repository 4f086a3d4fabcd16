/* A temporary file for events that were read before their batch began. */
#ifndef LOADER_REPLAY_SPILL_FILE_H
#define LOADER_REPLAY_SPILL_FILE_H
#include "base/temp_file.h"
#include "loader/sources/chunk.h"
#include "model/key_set.h"

enum { SPILL_BLOCK_BYTES = 256 * 1024 };

/* Events with their keys. All zeros is an empty one. */
struct spill_block {
    struct chunk chunk;
    VEC(struct row_key) keys;
};

/* Copies one event of `from`. */
void spill_block_add(struct spill_block *block, const struct chunk *from,
                     const struct chunk_event *event, struct row_key key);
void spill_block_release(struct spill_block *block);

/* All zeros is empty. The file gives its space back whenever all its blocks have been taken. */
struct spill_file {
    struct temp_file file;
    size_t waiting;
};

struct spill_reference {
    uint64_t offset;
    size_t size_bytes, event_count;
};

/* Leaves the block empty. What its events' origins point to must outlive the spill file. */
MUST_CHECK enum status spill_file_put(struct spill_file *spill, struct spill_block *block,
                                      struct spill_reference *out, struct error *err);
/* Replaces the contents of `out`. Each reference can be taken only once. */
MUST_CHECK enum status spill_file_take(struct spill_file *spill, struct spill_reference reference,
                                       struct spill_block *out, struct error *err);
void spill_file_release(struct spill_file *spill);
#endif
