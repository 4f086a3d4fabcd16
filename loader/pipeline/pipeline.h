/* The one way from chunks of events to a table. Commands differ only in where their chunks come
 * from and in when they commit. The events between two commits are a batch. Each batch has a
 * transaction, so all of its rows are published, or none. One thread calls a pipeline. */
#ifndef LOADER_PIPELINE_PIPELINE_H
#define LOADER_PIPELINE_PIPELINE_H
#include "loader/pipeline/changes.h"
#include "loader/pipeline/worker.h"
#include "loader/sources/producer.h"

struct failure_limit {
    uint64_t count;
    double percent;
};

#define NO_FAILURE_LIMIT ((struct failure_limit){UINT64_MAX, 100})

struct pipeline_config {
    struct warehouse *warehouse;
    struct resolver *resolver;
    struct sink *sink; /* NULL for a dry run, which writes nothing anywhere. */
    const struct column_rules *columns;
    struct transform_rules transform;
    struct failure_limit max_failed;
    struct retry_policy retry;
    size_t threads;
    size_t memory_bytes;
    bool is_stream; /* Events are read as they happen, not from files. */
};

/* What one or more batches did. All zeros is nothing. */
struct result {
    struct load_stats stats;
    struct changes changes;
    uint64_t commits;
};

/* Adds `from` to `into`, and empties it. */
void result_take(struct result *into, struct result *from);
void result_release(struct result *result);

struct pipeline;

/* Borrows `config`. */
struct pipeline *pipeline_new(const struct pipeline_config *config);
void pipeline_free(struct pipeline *pipeline); /* Aborts. Accepts NULL. */

/* Only between batches. */
void pipeline_watch(struct pipeline *pipeline, struct watcher watcher);

/* If one of the next five fails, the caller aborts. STATUS_CONFLICT then means that another writer
 * changed the table during the batch, and that reading the batch's events again can succeed. */

/* Begins the next batch as one of a replay, which is borrowed until the batch is committed or
 * aborted. Without this call, or with NULL, the batch is a plain append. */
MUST_CHECK enum status pipeline_begin(struct pipeline *pipeline, const struct replay_batch *replay,
                                      struct error *err);
/* Takes the chunk's contents, and leaves it empty. An empty chunk only checks for failures. */
MUST_CHECK enum status pipeline_submit(struct pipeline *pipeline, struct chunk *chunk,
                                       struct error *err);
/* Takes the producer, even if it fails. */
MUST_CHECK enum status pipeline_submit_producer(struct pipeline *pipeline,
                                                struct producer *producer, struct error *err);
/* Returns once every event so far is a row or has failed. */
MUST_CHECK enum status pipeline_drain(struct pipeline *pipeline, struct error *err);
/* Stores the batch's failed events, then publishes its rows, and adds what it did to `result`. */
MUST_CHECK enum status pipeline_commit(struct pipeline *pipeline, const struct commit *commit,
                                       struct result *result, struct error *err);

/* pipeline_commit in two halves, between which the next batch can be filled. The first stores the
 * failed events, and leaves the rest to another thread. What `commit` points to is borrowed until
 * the second, which waits for that thread. It must follow before another commit or an
 * abort. If either fails, the caller aborts, which drops the next batch too. `next` is as for
 * pipeline_begin. If `next` cannot begin, the commit is still made, and filling `next` fails. */
MUST_CHECK enum status pipeline_start_commit(struct pipeline *pipeline, const struct commit *commit,
                                             const struct replay_batch *next, struct error *err);
MUST_CHECK enum status pipeline_finish_commit(struct pipeline *pipeline, struct result *result,
                                              struct error *err);
/* When that thread was done, on the monotonic clock, or 0 while it works. */
int64_t pipeline_commit_ended_at(const struct pipeline *pipeline);

/* Drops the batch. The next starts from the columns that the table has then. */
void pipeline_abort(struct pipeline *pipeline);
/* Ends a batch that has no rows without a commit, and adds its failures to `result`. */
MUST_CHECK enum status pipeline_give_up(struct pipeline *pipeline, struct result *result,
                                        struct error *err);
/* Whether the last commit failed because people were erased during its batch. */
bool pipeline_has_missed_erasure(const struct pipeline *pipeline);
/* The newest collector time among the batch's rows from this topic, or 0. Times in the future are
 * ignored. Only for a stream, and only after a drain. */
int64_t pipeline_newest_time(const struct pipeline *pipeline, const char *topic);
/* The batch's encoded bytes so far. */
size_t pipeline_size(const struct pipeline *pipeline);
/* The bytes of the original events that the batch keeps, in case the warehouse refuses their rows.
 */
size_t pipeline_kept_size(const struct pipeline *pipeline);
#endif
