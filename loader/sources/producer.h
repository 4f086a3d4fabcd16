/* Input that is not yet cut into events, such as a file or some compressed messages. Workers read
 * it a chunk at a time, so its size does not matter. One thread at a time calls a producer, but not
 * always the same one. Different producers are read at once. */
#ifndef LOADER_SOURCES_PRODUCER_H
#define LOADER_SOURCES_PRODUCER_H
#include "base/error.h"
#include "loader/sources/chunk.h"

struct producer {
    const struct producer_ops *ops;
};

struct producer_ops {
    /* Adds the next events, if there are any, to the empty `chunk`. Sets `*is_last` if no more will
     * come. `worker` is the calling thread's number. */
    enum status (*read)(struct producer *producer, size_t worker, struct chunk *chunk,
                        bool *is_last, struct error *err);
    /* Optional. May remove events from a chunk that was read. It sees the chunks of all producers
     * one at a time and in the input's order, so it must be quick. */
    enum status (*admit)(struct producer *producer, struct chunk *chunk, struct error *err);
    /* Called once, whether or not the producer was read to its end. */
    void (*free)(struct producer *producer);
};
#endif
