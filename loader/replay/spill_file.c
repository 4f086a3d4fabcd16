#include "loader/replay/spill_file.h"

void spill_block_add(struct spill_block *block, const struct chunk *from,
                     const struct chunk_event *event, struct row_key key)
{
    vec_push(&block->chunk.events, *event);
    vec_last(&block->chunk.events)->start = block->chunk.bytes.len;
    buf_add(&block->chunk.bytes, from->bytes.data + event->start, event->len);
    vec_push(&block->keys, key);
}

void spill_block_release(struct spill_block *block)
{
    chunk_release(&block->chunk);
    vec_release(&block->keys);
}

enum status spill_file_put(struct spill_file *spill, struct spill_block *block,
                           struct spill_reference *out, struct error *err)
{
    struct chunk *chunk = &block->chunk;
    size_t count = chunk->events.count;
    buf_add(&chunk->bytes, chunk->events.items, count * sizeof *chunk->events.items);
    buf_add(&chunk->bytes, block->keys.items, count * sizeof *block->keys.items);
    *out = (struct spill_reference){spill->file.size, chunk->bytes.len, count};
    enum status status = temp_file_append(&spill->file, buf_view(&chunk->bytes), err);
    spill->waiting++;
    chunk_clear(chunk);
    block->keys.count = 0;
    return status;
}

/* Moves the last bytes of `from` to `to`. */
static void take_tail(struct buf *from, void *to, size_t size)
{
    from->len -= size;
    memcpy(to, from->data + from->len, size);
}

enum status spill_file_take(struct spill_file *spill, struct spill_reference reference,
                            struct spill_block *out, struct error *err)
{
    struct chunk *chunk = &out->chunk;
    size_t count = reference.event_count;
    chunk->events.count = out->keys.count = 0;
    enum status status =
        temp_file_read(&spill->file, reference.offset, reference.size_bytes, &chunk->bytes, err);
    if (status != STATUS_OK)
        return status;
    vec_reserve(&out->keys, count);
    vec_reserve(&chunk->events, count);
    take_tail(&chunk->bytes, out->keys.items, count * sizeof *out->keys.items);
    take_tail(&chunk->bytes, chunk->events.items, count * sizeof *chunk->events.items);
    chunk->events.count = out->keys.count = count;
    if (!--spill->waiting)
        spill_file_release(spill);
    return STATUS_OK;
}

void spill_file_release(struct spill_file *spill)
{
    temp_file_release(&spill->file);
    spill->waiting = 0;
}
