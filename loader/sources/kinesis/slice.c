#include "loader/sources/kinesis/slice.h"

#include "loader/sources/kinesis/unpacker.h"

#include <stdatomic.h>

struct shared_batch {
    struct record_batch batch;
    atomic_int users;
};

struct shared_batch *shared_batch_new(const struct record_batch *batch)
{
    struct shared_batch *shared = xmalloc(sizeof *shared);
    *shared = (struct shared_batch){*batch, 1};
    return shared;
}

void shared_batch_release(struct shared_batch *shared)
{
    if (--shared->users)
        return;
    record_batch_release(&shared->batch);
    free(shared);
}

struct slice {
    struct producer producer;
    struct slice_config rest; /* The records that are not read to their end. */
    bool is_amid_record;
    struct unpacker unpacker;
};

static enum status read_slice(struct producer *producer, size_t worker, struct chunk *chunk,
                              bool *is_last, struct error *err)
{
    (void)worker;
    struct slice *slice = (struct slice *)producer;
    struct slice_config *rest = &slice->rest;
    size_t chunk_bytes = rest->unpacking->chunk_bytes;
    while (rest->first < rest->end && chunk->bytes.len < chunk_bytes) {
        const struct kinesis_record *record = &rest->batch->batch.records.items[rest->first];
        if (!slice->is_amid_record &&
            !unpacker_start(&slice->unpacker, rest->stream, rest->shard, record, rest->done_parts))
            return fail(
                err, STATUS_RETRY,
                "cannot read shard %d of stream '%s': the data of record %.*s is not Base64",
                rest->shard, rest->stream, VIEW_ARG(record->sequence));
        rest->done_parts = 0;
        slice->is_amid_record = !unpacker_read(&slice->unpacker, chunk, chunk_bytes);
        rest->first += !slice->is_amid_record;
    }
    *is_last = rest->first == rest->end;
    unpacking_count(rest->unpacking, chunk, &slice->unpacker.message);
    return STATUS_OK;
}

static void free_slice(struct producer *producer)
{
    struct slice *slice = (struct slice *)producer;
    unpacker_release(&slice->unpacker);
    shared_batch_release(slice->rest.batch);
    free(slice);
}

struct producer *slice_new(struct slice_config config)
{
    static const struct producer_ops ops = {.read = read_slice, .free = free_slice};
    struct slice *slice = xmalloc(sizeof *slice);
    *slice = (struct slice){.producer.ops = &ops,
                            .rest = config,
                            .unpacker.message.max_event_bytes = config.unpacking->max_event_bytes};
    config.batch->users++;
    return &slice->producer;
}
