/* Polls the shards that this instance reads, and hands their records out in slices.
 *
 * One thread calls it. Only the fetches run on other threads, a few at a time, and each keeps its
 * reply until that has been read. So a backlog takes no more memory than those few replies. */
#ifndef LOADER_SOURCES_KINESIS_POLLER_H
#define LOADER_SOURCES_KINESIS_POLLER_H
#include "base/thread.h"
#include "loader/sources/kinesis/reader.h"
#include "loader/sources/kinesis/slice.h"

struct fetch_slot {
    struct poller *poller;
    struct thread thread;
    bool is_busy;
    struct shard_reader *reader; /* NULL if the reply is no longer wanted. */

    /* The fetching thread has these until it sets `done_turn`, under the poller's lock. */
    struct shard_fetch fetch;
    enum status status;
    struct error err;
    uint64_t done_turn; /* Replies are read in this order. 0 while it runs. */
};

struct poller {
    struct reader_context context;
    const struct unpacking *unpacking;
    VEC(struct shard_reader *) readers;
    int64_t newest_arrival; /* Among the records that were read. */

    struct fetch_slot *current; /* Its records are being read. */
    struct shared_batch *batch; /* Those records. */
    size_t next_record;

    pthread_mutex_t lock;
    pthread_cond_t fetched;
    uint64_t turns;
    VEC(struct fetch_slot) slots;
};

/* The caller zeroes the poller, and sets its `context`; and `unpacking` before the first read. */
void poller_init(struct poller *poller);
/* Waits for the fetches that are running. */
void poller_release(struct poller *poller);

void poller_add(struct poller *poller, int32_t shard, const struct shard_position *position);
/* Moves the last reader to `index`. */
void poller_remove(struct poller *poller, size_t index);
/* NULL if this instance does not read the shard. */
struct shard_reader *poller_find(const struct poller *poller, int32_t shard);
/* Forgets all that was read and is not loaded. */
void poller_rewind(struct poller *poller);

/* As a source's `read`. */
MUST_CHECK enum status poller_read(struct poller *poller, int millis, struct producer **out,
                                   struct error *err);

static inline bool poller_is_done_with(const struct poller *poller,
                                       const struct shard_position *position)
{
    return position->place.kind == PLACE_END || position->read_until >= poller->context.end_time;
}
#endif
