/* The writer of a batch: it counts rows, notes their keys, and leaves out those that a merge has.
 */
#include "warehouse/lake/replay/batch.h"

struct replay_writer {
    struct writer base;
    struct writer *inner;
    struct lake_replay *replay;
    const struct field **key; /* Looked up at the first row. */
    struct buf scratch;
    int64_t added, kept;
};

static bool is_wanted(struct replay_writer *writer, const struct row *row)
{
    struct lake_replay *replay = writer->replay;
    const struct replay_batch *batch = replay->batch;
    for (size_t i = 0; i < batch->key_count && !writer->key[i]; i++)
        writer->key[i] = field_child(row->columns, batch->key[i]);
    struct row_key key = row_key_of(row, writer->key, batch->key_count, &writer->scratch);
    pthread_mutex_lock(&replay->lock);
    bool is_new = !(key_set_flags(&replay->keys, key) & KEY_IN_TABLE);
    key_set_mark(&replay->keys, key, is_new ? KEY_WRITTEN : KEY_PASSED_OVER);
    pthread_mutex_unlock(&replay->lock);
    return is_new;
}

static enum status append(struct writer *base, const struct row *row, struct error *err)
{
    struct replay_writer *writer = (struct replay_writer *)base;
    if (writer->replay->batch->strategy == STRATEGY_MERGE && !is_wanted(writer, row)) {
        writer->kept++;
        return STATUS_OK;
    }
    writer->added++;
    return writer->inner->ops->append(writer->inner, row, err);
}

static size_t size(const struct writer *base)
{
    const struct writer *inner = ((const struct replay_writer *)base)->inner;
    return inner->ops->size(inner);
}

static enum status flush(struct writer *base, struct error *err)
{
    struct replay_writer *writer = (struct replay_writer *)base;
    struct lake_replay *replay = writer->replay;
    pthread_mutex_lock(&replay->lock);
    replay->effect.added += writer->added;
    replay->effect.kept += writer->kept;
    pthread_mutex_unlock(&replay->lock);
    writer->added = writer->kept = 0;
    return writer->inner->ops->flush(writer->inner, err);
}

static void free_writer(struct writer *base)
{
    struct replay_writer *writer = (struct replay_writer *)base;
    writer->inner->ops->free(writer->inner);
    buf_release(&writer->scratch);
    free(writer->key);
    free(writer);
}

struct writer *lake_replay_writer_new(struct transaction *transaction, size_t memory_bytes)
{
    static const struct writer_ops ops = {append, size, flush, free_writer};
    struct lake_replay *replay = (struct lake_replay *)transaction;
    struct transaction *inner = &replay->inner->base;
    struct replay_writer *writer = xmalloc(sizeof *writer);
    *writer = (struct replay_writer){
        .base = {&ops},
        .inner = inner->ops->writer_new(inner, memory_bytes),
        .replay = replay,
        .key = xcalloc(replay->batch->key_count + 1, sizeof *writer->key),
    };
    return &writer->base;
}
