/* One thread's share of a batch: events in, rows to its writer, failed events to the sink. */
#ifndef LOADER_PIPELINE_WORKER_H
#define LOADER_PIPELINE_WORKER_H
#include "loader/failed/sink.h"
#include "loader/pipeline/load_stats.h"
#include "loader/sources/chunk.h"
#include "transform/transformer.h"
#include "warehouse/erasure/sieve.h"
#include "warehouse/warehouse.h"

#include <pthread.h>
#include <stdatomic.h>

/* Hears of each event that gives no row, from one thread at a time. `failure` is NULL for a failed
 * event that was read twice, and for an erased event. It returns whether to store the failed event.
 */
struct watcher {
    bool (*left_out)(void *context, const struct event *event, const struct outcome *failure);
    void *context;
};

/* What the workers share while a batch is open. */
struct batch {
    int64_t load_time; /* Of all rows, unless this is a stream. */
    bool is_stream;
    bool keeps_events;       /* The warehouse may refuse their rows. */
    _Atomic uint64_t failed; /* In the open batch. */

    pthread_mutex_t lock;   /* Guards the rest. */
    struct watcher watcher; /* Or zeros. */
    struct sink *sink;      /* NULL in a dry run. */
    struct map reloaded;    /* A digest of the mark of each failed event that was read again. */
    /* A sink that fails may drop all that it holds, which can include the refused rows of a batch
     * that is being committed. So the sink's failure stands until the batches are aborted. */
    enum status sink_status;
    struct error sink_failure;
};

/* Makes the failed events so far durable. */
MUST_CHECK enum status batch_store_failed(struct batch *batch, struct error *err);

struct topic_time {
    const char *topic;
    int64_t time;
};

struct worker {
    struct batch *batch;
    struct transformer *transformer;
    struct writer *writer; /* The transaction owns it. NULL in a dry run. */
    _Atomic size_t size;   /* The writer's, for other threads to read. */
    struct load_stats stats;
    struct sieve sieve;            /* With the batch's list of erased people. */
    int64_t load_time;             /* Of the chunk at hand. */
    VEC(struct topic_time) newest; /* The newest collector time in each topic of a stream. */
    uint32_t number;
    struct chunk kept;        /* The events of its rows, if the batch keeps them. */
    _Atomic size_t kept_size; /* For other threads to read. */
    uint64_t order;           /* Of the event at hand, in the input. */
};

/* Borrows its arguments. The worker must not move afterwards. */
void worker_plan(struct worker *worker, struct planner *planner,
                 const struct transform_rules *rules);
MUST_CHECK enum status worker_process(struct worker *worker, const struct chunk *chunk,
                                      uint64_t first, struct error *err);
/* Turns the event of a rejected row into a failed event. `kept` has each worker's kept events. */
MUST_CHECK enum status worker_refuse(struct worker *worker, const struct chunk *kept,
                                     const struct row_error *row_error, struct error *err);
#endif
