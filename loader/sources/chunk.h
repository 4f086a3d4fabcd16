/* Events as a source read them: the unit of work that one thread takes at a time. */
#ifndef LOADER_SOURCES_CHUNK_H
#define LOADER_SOURCES_CHUNK_H
#include "base/buf.h"
#include "base/vec.h"
#include "model/key_set.h"
#include "transform/event.h"

struct chunk_event {
    size_t start, len; /* Within the chunk's bytes. */
    size_t full_len;   /* More than `len` if the event was too large, and only its start is here. */
    struct origin origin;
    const char *damage; /* As in `struct event`. */
};

/* All zeros is an empty chunk. */
struct chunk {
    struct buf bytes;
    VEC(struct chunk_event) events;
    VEC(struct row_key) keys; /* In a replay, one for each event until duplicates are left out. */
};

/* Adds an event whose bytes are already in the chunk. If it has a `message_id`, the event must be
 * the last in the chunk's bytes: the id is copied to just after it, and so lasts as long. */
static inline void chunk_add(struct chunk *chunk, struct chunk_event event)
{
    if (event.origin.message_id.len) {
        chunk->bytes.len = event.start + event.len;
        buf_add_view(&chunk->bytes, event.origin.message_id);
    }
    vec_push(&chunk->events, event);
}

static inline struct event chunk_event_at(const struct chunk *chunk, size_t i)
{
    const struct chunk_event *event = &chunk->events.items[i];
    struct view bytes = {chunk->bytes.data + event->start, event->len};
    struct event whole = {bytes, event->full_len, event->origin, event->damage};
    whole.origin.message_id.data = bytes.data + bytes.len;
    return whole;
}

static inline void chunk_clear(struct chunk *chunk)
{
    chunk->bytes.len = 0;
    chunk->events.count = chunk->keys.count = 0;
}

static inline void chunk_release(struct chunk *chunk)
{
    buf_release(&chunk->bytes);
    vec_release(&chunk->events);
    vec_release(&chunk->keys);
}
#endif
