/* Messages as a source received them, for the workers to unpack (loader/sources/message.h). A
 * bundle points into the source's own buffers, so the thread that makes it touches no event. */
#ifndef LOADER_SOURCES_BUNDLE_H
#define LOADER_SOURCES_BUNDLE_H
#include "loader/sources/message.h"
#include "loader/sources/producer.h"

/* How a stream's messages are turned into chunks. */
struct unpacking {
    size_t threads;      /* That unpack at once. */
    size_t bundle_bytes; /* Of messages, for one producer. */
    size_t chunk_bytes, max_event_bytes;
    /* Hears of each chunk's events, and of the messages and events that had nothing in them. Any
     * thread may call it. */
    void (*count)(void *context, size_t events, uint64_t empty);
    void *context;
};

/* For the end of a producer's read. Resets the message's count. */
void unpacking_count(const struct unpacking *unpacking, const struct chunk *chunk,
                     struct message *message);

struct bundled_message {
    struct view value;
    struct origin origin;
    uint32_t skipped; /* As in `struct message`. */
};

struct bundle;

/* Borrows `unpacking`. `release` is for bundle_hold, and is called on any thread. */
struct bundle *bundle_new(const struct unpacking *unpacking, void (*release)(void *owner));
/* The message's bytes and id must be in an owner that the bundle holds. */
void bundle_add(struct bundle *bundle, struct bundled_message message);
/* Takes over `owner`, and releases it when the bundle is freed. */
void bundle_hold(struct bundle *bundle, void *owner);
bool bundle_is_full(const struct bundle *bundle);
/* Gives the bundle up. Returns NULL, and frees the bundle, if it has no messages. */
struct producer *bundle_close(struct bundle *bundle);
#endif
