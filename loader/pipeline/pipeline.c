#include "loader/pipeline/pipeline.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/output.h"
#include "base/thread.h"
#include "loader/pipeline/pool.h"
#include "loader/pipeline/sealed_batch.h"
#include "transform/plain.h"
#include "warehouse/erasure/erasure.h"

#include <assert.h>
#include <inttypes.h>

/* For all writers together. With less, row groups get too small to compress well. */
enum { MIN_WRITER_BYTES = 16 * 1024 * 1024 };

struct pipeline {
    const struct pipeline_config *config;
    struct pool *pool;
    struct worker *workers;

    /* From the first batch until one is aborted. */
    struct planner *planner;
    struct arena arena;
    const struct field *committed_columns;
    /* A table gets new columns before their rows, so a stream's aborted batch may have added some.
     * The next commit of rows reports them. */
    struct changes unreported;

    struct erasure_list erased; /* It changes only between batches. */
    bool has_missed_erasure;    /* An erasure made the last commit fail. */

    const struct replay_batch *replay; /* NULL for a plain append. */
    struct transaction *transaction;   /* The batch's, or NULL. A dry run has none. */
    bool has_workers_ready;            /* The workers have their writers. */
    bool has_events;
    struct batch batch;

    /* The batch before, until its commit is finished. */
    struct sealed_batch sealed;
    struct thread commit_thread; /* Owns `sealed` and the commit's outcome until it is joined. */
    enum status commit_status;
    struct error commit_failure;
    _Atomic int64_t commit_ended_at;
};

void result_take(struct result *into, struct result *from)
{
    stats_take(&into->stats, &from->stats);
    changes_take(&into->changes, &from->changes);
    into->commits += from->commits;
    from->commits = 0;
}

void result_release(struct result *result)
{
    stats_release(&result->stats);
    changes_release(&result->changes);
}

/* STATUS_BAD_EVENT stops the pool at the chunk whose failed events are too many. */
static enum status process(void *context, size_t worker, const struct chunk *chunk, uint64_t first,
                           struct error *err)
{
    struct pipeline *pipeline = context;
    const struct load_stats *stats = &pipeline->workers[worker].stats;
    uint64_t failed_before = stats->failed;
    enum status status = worker_process(&pipeline->workers[worker], chunk, first, err);
    if (status == STATUS_OK && stats->failed > failed_before &&
        pipeline->batch.failed > pipeline->config->max_failed.count)
        return fail(err, STATUS_BAD_EVENT, "more events failed than --max-failed allows");
    return status;
}

struct pipeline *pipeline_new(const struct pipeline_config *config)
{
    struct pipeline *pipeline = xcalloc(1, sizeof *pipeline);
    pipeline->config = config;
    pipeline->batch.sink = config->sink;
    pipeline->batch.is_stream = config->is_stream;
    pipeline->batch.keeps_events = config->sink && config->warehouse->refuses_rows;
    pthread_mutex_init(&pipeline->batch.lock, NULL);
    pipeline->workers = xcalloc(config->threads, sizeof *pipeline->workers);
    for (size_t i = 0; i < config->threads; i++) {
        pipeline->workers[i].batch = &pipeline->batch;
        pipeline->workers[i].sieve.list = &pipeline->erased;
        pipeline->workers[i].number = (uint32_t)i;
    }
    pipeline->pool = pool_new(config->threads, process, pipeline);
    pipeline->sealed = (struct sealed_batch){.retry = config->retry,
                                             .kept = xcalloc(config->threads, sizeof(struct chunk)),
                                             .refuser.batch = &pipeline->batch};
    return pipeline;
}

void pipeline_free(struct pipeline *pipeline)
{
    if (!pipeline)
        return;
    pipeline_abort(pipeline);
    pool_free(pipeline->pool);
    pthread_mutex_destroy(&pipeline->batch.lock);
    erasure_list_release(&pipeline->erased);
    changes_release(&pipeline->unreported);
    free(pipeline->sealed.kept);
    free(pipeline->workers);
    free(pipeline);
}

void pipeline_watch(struct pipeline *pipeline, struct watcher watcher)
{
    pipeline->batch.watcher = watcher;
}

static enum status start_planning(struct pipeline *pipeline, struct error *err)
{
    const struct pipeline_config *config = pipeline->config;
    struct warehouse *warehouse = config->warehouse;
    const struct field *needed;
    enum status status =
        warehouse->ops->columns(warehouse, &pipeline->arena, &pipeline->committed_columns, err);
    if (status == STATUS_OK)
        status = plain_complete(&pipeline->arena, &warehouse->limits.dialect,
                                pipeline->committed_columns, &needed, err);
    if (status != STATUS_OK)
        return status;
    changes_keep_columns_of(&pipeline->unreported, pipeline->committed_columns);
    pipeline->planner = planner_new(config->resolver, config->columns, needed, &warehouse->limits);
    for (size_t i = 0; i < config->threads; i++)
        worker_plan(&pipeline->workers[i], pipeline->planner, &config->transform);
    if (pipeline->batch.keeps_events)
        worker_plan(&pipeline->sealed.refuser, pipeline->planner, &config->transform);
    return STATUS_OK;
}

static enum status begin_if_needed(struct pipeline *pipeline, struct error *err)
{
    struct warehouse *warehouse = pipeline->config->warehouse;
    struct transaction_options options = {pipeline->replay,
                                          .has_same_planner = pipeline->planner != NULL};
    if (pipeline->transaction || !pipeline->config->sink)
        return STATUS_OK;
    return warehouse->ops->begin(warehouse, &options, &pipeline->transaction, err);
}

enum status pipeline_begin(struct pipeline *pipeline, const struct replay_batch *replay,
                           struct error *err)
{
    assert(!pipeline->transaction);
    pipeline->replay = replay;
    return begin_if_needed(pipeline, err);
}

static enum status ready_workers(struct pipeline *pipeline, struct error *err)
{
    const struct pipeline_config *config = pipeline->config;
    enum status status = begin_if_needed(pipeline, err);
    if (status == STATUS_OK && !pipeline->planner)
        status = start_planning(pipeline, err);
    if (status == STATUS_OK)
        status = erasure_list_update(&pipeline->erased, config->warehouse, err);
    if (status != STATUS_OK)
        return status;
    size_t share = MAX(config->memory_bytes, MIN_WRITER_BYTES) / config->threads;
    for (size_t i = 0; pipeline->transaction && i < config->threads; i++)
        pipeline->workers[i].writer = transaction_writer_new(pipeline->transaction, share);
    pipeline->batch.load_time = clock_now();
    pipeline->has_workers_ready = true;
    return STATUS_OK;
}

static void close_batch(struct pipeline *pipeline)
{
    transaction_free(pipeline->transaction);
    pipeline->transaction = NULL;
    pipeline->replay = NULL;
    for (size_t i = 0; i < pipeline->config->threads; i++) {
        struct worker *worker = &pipeline->workers[i];
        worker->writer = NULL;
        worker->size = worker->kept_size = 0;
        buf_recycle(&worker->kept.bytes); /* A worker's share differs from batch to batch. */
        chunk_clear(&worker->kept);
        stats_release(&worker->stats);
        vec_release(&worker->newest);
        sieve_release(&worker->sieve);
    }
    map_release(&pipeline->batch.reloaded, NULL);
    pipeline->batch.failed = 0;
    pipeline->has_workers_ready = pipeline->has_events = false;
}

static void close_sealed(struct sealed_batch *sealed)
{
    transaction_free(sealed->transaction);
    sealed->transaction = NULL;
    stats_release(&sealed->stats);
    stats_release(&sealed->refuser.stats);
    sealed->has_lost_row_errors = false;
}

void pipeline_abort(struct pipeline *pipeline)
{
    const struct pipeline_config *config = pipeline->config;
    assert(!pipeline->commit_thread.is_running);
    pool_reset(pipeline->pool);
    close_sealed(&pipeline->sealed);
    close_batch(pipeline);
    if (config->sink)
        config->sink->ops->discard(config->sink);
    pipeline->batch.sink_status = STATUS_OK;
    for (size_t i = 0; i < config->threads; i++) {
        transformer_free(pipeline->workers[i].transformer);
        pipeline->workers[i].transformer = NULL;
        chunk_release(&pipeline->workers[i].kept);
        chunk_release(&pipeline->sealed.kept[i]);
    }
    transformer_free(pipeline->sealed.refuser.transformer);
    pipeline->sealed.refuser.transformer = NULL;
    if (config->is_stream && pipeline->planner)
        changes_find(&pipeline->unreported, pipeline->committed_columns,
                     planner_columns(pipeline->planner));
    planner_free(pipeline->planner);
    pipeline->planner = NULL;
    arena_release(&pipeline->arena);
}

static enum status check_failures(const struct pipeline_config *config,
                                  const struct load_stats *stats, const char *consequence,
                                  struct error *err)
{
    struct failure_limit limit = config->max_failed;
    uint64_t failed = stats->failed, events = stats->loaded + failed;
    if (failed <= limit.count && (double)failed * 100 <= limit.percent * (double)events)
        return STATUS_OK;
    struct stats_entries causes = stats_sorted(&stats->causes);
    error_set(err,
              "%" PRIu64 " of %" PRIu64 " event%s failed, which is more than --max-failed allows, "
              "so %s; the commonest cause, first at %s: %s",
              failed, events, plural((int64_t)events), consequence, causes.items[0]->first,
              causes.items[0]->name);
    if (config->sink)
        error_hint(err, "the failed events are in %s", config->sink->name);
    vec_release(&causes);
    return STATUS_FATAL;
}

/* STATUS_CONFLICT if people were erased after events were checked against that revision. */
static enum status check_erasures(struct pipeline *pipeline, int64_t checked, bool refreshes,
                                  struct error *err)
{
    struct warehouse *table = pipeline->config->warehouse;
    int64_t revision = checked;
    enum status status =
        table->erasure ? table->erasure->revision(table, refreshes, &revision, err) : STATUS_OK;
    if (status != STATUS_OK || revision == checked)
        return status;
    pipeline->has_missed_erasure = true;
    if (pipeline->batch.failed || pipeline->sealed.stats.failed)
        log_warning("people were erased during a batch with failed events; run 'firn erase' again, "
                    "in case the batch has already stored some of theirs");
    return fail_missed_erasure(err);
}

bool pipeline_has_missed_erasure(const struct pipeline *pipeline)
{
    return pipeline->has_missed_erasure;
}

/* Waits for the workers, and stores their failed events even if those will stop the batch: they
 * are what the user needs to see. */
static enum status settle(struct pipeline *pipeline, struct load_stats *stats, struct error *err)
{
    const struct pipeline_config *config = pipeline->config;
    enum status status = pool_drain(pipeline->pool, err);
    if (status == STATUS_BAD_EVENT && pipeline->batch.failed > config->max_failed.count)
        status = STATUS_OK; /* check_failures says more. */
    if (status == STATUS_OK && config->sink && pipeline->batch.failed)
        status = check_erasures(pipeline, pipeline->erased.revision, true, err);
    if (status == STATUS_OK)
        status = batch_store_failed(&pipeline->batch, err);
    if (status != STATUS_OK)
        return status;
    for (size_t i = 0; i < config->threads; i++)
        stats_take(stats, &pipeline->workers[i].stats);
    return check_failures(config, stats, "none was committed", err);
}

static enum status explain_stop(struct pipeline *pipeline, enum status status, struct error *err)
{
    if (status != STATUS_BAD_EVENT)
        return status;
    struct load_stats stats = {0};
    thread_join(&pipeline->commit_thread); /* One thread at a time may ask for erasures. */
    status = settle(pipeline, &stats, err);
    stats_release(&stats);
    return status;
}

enum status pipeline_submit(struct pipeline *pipeline, struct chunk *chunk, struct error *err)
{
    enum status status = STATUS_OK;
    pipeline->has_events |= chunk->events.count > 0;
    if (!pipeline->has_workers_ready && pipeline->has_events)
        status = ready_workers(pipeline, err);
    if (status != STATUS_OK)
        return status;
    return explain_stop(pipeline, pool_submit(pipeline->pool, chunk, err), err);
}

enum status pipeline_submit_producer(struct pipeline *pipeline, struct producer *producer,
                                     struct error *err)
{
    pipeline->has_events = true;
    enum status status = pipeline->has_workers_ready ? STATUS_OK : ready_workers(pipeline, err);
    if (status != STATUS_OK) {
        producer->ops->free(producer);
        return status;
    }
    return explain_stop(pipeline, pool_submit_producer(pipeline->pool, producer, err), err);
}

enum status pipeline_drain(struct pipeline *pipeline, struct error *err)
{
    return explain_stop(pipeline, pool_drain(pipeline->pool, err), err);
}

int64_t pipeline_newest_time(const struct pipeline *pipeline, const char *topic)
{
    int64_t newest = 0;
    for (size_t i = 0; i < pipeline->config->threads; i++)
        VEC_EACH (seen, &pipeline->workers[i].newest)
            if (!strcmp(seen->topic, topic))
                newest = MAX(newest, seen->time);
    return newest;
}

/* Moves the open batch to `sealed`, which leaves the workers free. */
static enum status seal(struct pipeline *pipeline, const struct commit *commit, struct error *err)
{
    struct sealed_batch *sealed = &pipeline->sealed;
    pipeline->has_missed_erasure = false;
    enum status status = settle(pipeline, &sealed->stats, err);
    if (status == STATUS_OK)
        status = begin_if_needed(pipeline, err);
    if (status != STATUS_OK)
        return status;
    sealed->transaction = pipeline->transaction;
    pipeline->transaction = NULL;
    sealed->erasure_revision = pipeline->erased.revision;
    sealed->commit = *commit;
    sealed->commit.erasure_revision = pipeline->has_events ? &sealed->erasure_revision : NULL;
    sealed->commit.has_failed_events = pipeline->batch.failed > 0;
    sealed->columns = pipeline->planner ? planner_columns(pipeline->planner) : NULL;
    for (size_t i = 0; i < pipeline->config->threads; i++) {
        struct chunk spare = sealed->kept[i];
        sealed->kept[i] = pipeline->workers[i].kept;
        pipeline->workers[i].kept = spare;
    }
    close_batch(pipeline);
    return STATUS_OK;
}

static void *commit_sealed(void *context)
{
    struct pipeline *pipeline = context;
    pipeline->commit_status = sealed_batch_commit(&pipeline->sealed, &pipeline->commit_failure);
    pipeline->commit_ended_at = clock_monotonic();
    return NULL;
}

enum status pipeline_start_commit(struct pipeline *pipeline, const struct commit *commit,
                                  const struct replay_batch *next, struct error *err)
{
    enum status status = seal(pipeline, commit, err);
    if (status != STATUS_OK)
        return status;
    pipeline->commit_ended_at = 0;
    /* The next batch is begun now, because a table makes its other callers wait during a commit. */
    pipeline->replay = next;
    status = ready_workers(pipeline, err);
    if (status == STATUS_OK)
        thread_start_or_run(&pipeline->commit_thread, commit_sealed, pipeline);
    else if (next) /* The cause may lie in its own intervals. Its first use begins it again. */
        commit_sealed(pipeline);
    return next ? STATUS_OK : status;
}

int64_t pipeline_commit_ended_at(const struct pipeline *pipeline)
{
    return pipeline->commit_ended_at;
}

static enum status report_failed_commit(struct pipeline *pipeline, struct error *err)
{
    const int64_t *checked = pipeline->sealed.commit.erasure_revision;
    if (pipeline->commit_status == STATUS_CONFLICT && checked)
        (void)check_erasures(pipeline, *checked, false, err);
    *err = pipeline->commit_failure;
    return pipeline->commit_status;
}

/* The events of refused rows were counted as loaded. */
static enum status count_refused(struct pipeline *pipeline, struct error *err)
{
    struct load_stats *stats = &pipeline->sealed.stats, *refused = &pipeline->sealed.refuser.stats;
    if (!refused->failed)
        return STATUS_OK;
    stats->loaded -= refused->failed;
    stats_take(stats, refused);
    return check_failures(pipeline->config, stats, "their offsets were not committed", err);
}

enum status pipeline_finish_commit(struct pipeline *pipeline, struct result *result,
                                   struct error *err)
{
    struct sealed_batch *sealed = &pipeline->sealed;
    thread_join(&pipeline->commit_thread);
    if (pipeline->commit_status != STATUS_OK)
        return report_failed_commit(pipeline, err);
    struct result batch = {.commits =
                               sealed->transaction &&
                               (sealed->stats.loaded || commit_moves_stream(&sealed->commit))};
    enum status status = count_refused(pipeline, err);
    if (status != STATUS_OK)
        return status;
    /* Columns are committed with the files that have them, so only with rows. */
    if (sealed->stats.loaded) {
        changes_take(&batch.changes, &pipeline->unreported);
        changes_find(&batch.changes, pipeline->committed_columns, sealed->columns);
        pipeline->committed_columns = sealed->columns;
    }
    stats_take(&batch.stats, &sealed->stats);
    result_take(result, &batch);
    close_sealed(sealed);
    /* A batch that waited long for its first event would miss the erasures until then. */
    if (pipeline->config->is_stream && !pipeline->has_events)
        close_batch(pipeline);
    return STATUS_OK;
}

enum status pipeline_commit(struct pipeline *pipeline, const struct commit *commit,
                            struct result *result, struct error *err)
{
    enum status status = seal(pipeline, commit, err);
    if (status != STATUS_OK)
        return status;
    commit_sealed(pipeline);
    return pipeline_finish_commit(pipeline, result, err);
}

enum status pipeline_give_up(struct pipeline *pipeline, struct result *result, struct error *err)
{
    enum status status = settle(pipeline, &result->stats, err);
    pipeline_abort(pipeline);
    return status;
}

size_t pipeline_size(const struct pipeline *pipeline)
{
    size_t size = 0;
    for (size_t i = 0; i < pipeline->config->threads; i++)
        size += pipeline->workers[i].size;
    return size;
}

size_t pipeline_kept_size(const struct pipeline *pipeline)
{
    size_t size = 0;
    for (size_t i = 0; i < pipeline->config->threads; i++)
        size += pipeline->workers[i].kept_size;
    return size;
}
