/* Some records of one reply, for the workers to decode and unpack. */
#ifndef LOADER_SOURCES_KINESIS_SLICE_H
#define LOADER_SOURCES_KINESIS_SLICE_H
#include "loader/sources/bundle.h"
#include "loader/sources/kinesis/records.h"

struct shared_batch;

/* Takes over what `batch` owns. That lasts until the result and all its slices are released. */
struct shared_batch *shared_batch_new(const struct record_batch *batch);
void shared_batch_release(struct shared_batch *shared); /* Thread-safe. */

struct slice_config {
    const struct unpacking *unpacking;
    const char *stream; /* It must outlive the events. */
    int32_t shard;
    struct shared_batch *batch;
    size_t first, end;
    int64_t done_parts; /* Of the first record, as for unpacker_start. */
};

struct producer *slice_new(struct slice_config config);
#endif
