#include "loader/replay/spill_file.h"

void chunk_copy_event(struct chunk *chunk, const struct chunk *from,
                      const struct chunk_event *event, struct row_key key)
{
    vec_push(&chunk->events, *event);
    vec_last(&chunk->events)->start = chunk->bytes.len;
    buf_add(&chunk->bytes, from->bytes.data + event->start, event->len);
    vec_push(&chunk->keys, key);
}

enum status spill_file_put(struct spill_file *spill, struct chunk *chunk, struct spilled *out,
                           struct error *err)
{
    struct buf *bytes = &chunk->bytes;
    size_t count = chunk->events.count;
    buf_add(bytes, chunk->events.items, count * sizeof *chunk->events.items);
    buf_add(bytes, chunk->keys.items, count * sizeof *chunk->keys.items);
    *out = (struct spilled){spill, NULL, spill->file.size, bytes->len, count};
    enum status status = STATUS_OK;
    if (spill->memory_bytes + bytes->len <= spill->max_memory_bytes) {
        spill->memory_bytes += bytes->len;
        out->copy = memcpy(xmalloc(bytes->len), bytes->data, bytes->len);
    } else {
        spill->waiting++;
        status = temp_file_append(&spill->file, buf_view(bytes), err);
    }
    chunk_clear(chunk);
    return status;
}

/* Moves the last bytes of `from` to `to`. */
static void take_tail(struct buf *from, void *to, size_t size)
{
    from->len -= size;
    memcpy(to, from->data + from->len, size);
}

enum status spilled_take(struct spilled *spilled, struct chunk *out, struct error *err)
{
    struct spill_file *spill = spilled->spill;
    size_t count = spilled->event_count;
    chunk_clear(out);
    if (spilled->copy) {
        buf_add(&out->bytes, spilled->copy, spilled->size_bytes);
        free(spilled->copy);
        spilled->copy = NULL;
        spill->memory_bytes -= spilled->size_bytes;
    } else {
        enum status status =
            temp_file_read(&spill->file, spilled->offset, spilled->size_bytes, &out->bytes, err);
        if (status != STATUS_OK)
            return status;
        spill->waiting--;
    }
    vec_reserve(&out->keys, count);
    vec_reserve(&out->events, count);
    take_tail(&out->bytes, out->keys.items, count * sizeof *out->keys.items);
    take_tail(&out->bytes, out->events.items, count * sizeof *out->events.items);
    out->events.count = out->keys.count = count;
    return STATUS_OK;
}

void spill_file_trim(struct spill_file *spill)
{
    if (!spill->waiting)
        spill_file_release(spill);
}

void spill_file_release(struct spill_file *spill)
{
    temp_file_release(&spill->file);
}
