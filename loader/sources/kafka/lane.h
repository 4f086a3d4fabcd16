/* Reads some partitions into bundles, with a consumer and a thread of its own.
 *
 * librdkafka receives, checks and decompresses all that a consumer gets from one broker on one
 * thread, and hands the messages out one by one. Several lanes spread both over several cores.
 *
 * One thread calls these functions. */
#ifndef LOADER_SOURCES_KAFKA_LANE_H
#define LOADER_SOURCES_KAFKA_LANE_H
#include "base/thread.h"
#include "loader/sources/bundle.h"
#include "loader/sources/kafka/consumer.h"

#include <stdatomic.h>

#define NO_LIMIT INT64_MAX

/* How far a lane has read one partition. */
struct track {
    struct shard shard;
    int64_t next;     /* After the last message that was read. */
    int64_t limit;    /* Where to stop, or NO_LIMIT. */
    uint32_t skipped; /* Events to leave out of the message at `next`. */
    bool is_at_end;
    struct fingerprint fingerprint;   /* Of its last message in the bundle, or empty. */
    const rd_kafka_message_t *latest; /* That message, while the bundle is filled. */
};

struct tracks {
    VEC_MEMBERS(struct track);
};

/* A bundle, and where the lane stood after it. All zeros is empty. */
struct haul {
    struct producer *messages; /* Or NULL. */
    struct tracks tracks;
    enum status status; /* After a failure, the lane reads no more. */
    struct error err;
};

void haul_release(struct haul *haul);

/* Where all the lanes of one reader hand over their hauls. */
struct dock {
    pthread_mutex_t lock;
    pthread_cond_t has_haul;
};

struct lane {
    struct consumer consumer;
    const struct unpacking *unpacking;
    size_t nudge_bytes;
    struct dock *dock;
    struct thread thread;
    atomic_bool is_stopping;

    /* The lane's thread has these while it runs. */
    struct tracks tracks;
    struct track *current; /* That of the latest message, or NULL. */
    size_t bytes_since_nudge;

    /* The dock's lock guards these. */
    pthread_cond_t has_room;
    struct haul ready;
    bool is_ready;
};

/* Borrows its arguments. The lane gets one of `share_count` equal shares of the queue's memory. */
MUST_CHECK enum status lane_open(struct lane *lane, const struct kafka_input *input,
                                 const struct warehouse *table, const struct unpacking *unpacking,
                                 size_t share_count, struct dock *dock, struct error *err);
void lane_close(struct lane *lane);

/* Starts to read the partitions that the caller has put into `tracks`. */
MUST_CHECK enum status lane_start(struct lane *lane, struct error *err);
/* Forgets the partitions, and all that was read and not taken. */
void lane_stop(struct lane *lane);
/* Needs the dock's lock. False if no haul is ready. */
bool lane_take(struct lane *lane, struct haul *out);
#endif
