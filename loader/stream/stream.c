#include "loader/stream/stream.h"

#include "base/log.h"
#include "loader/config/setup.h"
#include "loader/pipeline/report.h"

#include <inttypes.h>

#define LAG_INTERVAL MICROS_PER_SECOND
/* After a fault, the first window is short, to learn soon that the fault is over. */
#define TRIAL_WINDOW MICROS_PER_SECOND

enum { POLL_MILLIS = 100, COMMIT_POLL_MILLIS = 5, CHUNK_BYTES = 256 * 1024 };

struct stream {
    struct source *source;
    bool until_caught_up;
    const struct settings *settings;
    struct job *job;
    struct supervisor *supervisor;

    struct source_state state;
    struct unpacking unpacking;
    struct producer *messages; /* A bundle that the loop is unpacking itself, or NULL. */
    struct chunk chunk;
    _Atomic uint64_t empty_count; /* Messages of the open window with nothing in them. */

    int64_t window_opened_at;  /* 0 while the open window is empty. */
    int64_t commit_started_at; /* 0 unless the window before is being committed. */
    int64_t commit_ended_at;   /* Of the last commit that landed. */
    uint64_t commit_empty_count;
    bool is_commit_partial; /* The latest commit moves no position. */
    int64_t next_lag_at;
    bool has_alert;
};

static void announce_window(const struct stream *stream, const struct result *window,
                            int64_t commit_micros)
{
    const struct load_stats *stats = &window->stats;
    report_warnings(stream->job, stats);
    if (job_is_dry_run(stream->job))
        return;
    VEC_EACH (change, &window->changes)
        log_info("%s %s %s", change->type ? "added" : "relaxed",
                 change->is_column ? "column" : "field", change->path);
    log_info("committed %" PRIu64 " rows and %" PRIu64 " failed events in %" PRId64 " ms",
             stats->loaded, stats->failed, commit_micros / MICROS_PER_MILLI);
    monitor_committed(stream->supervisor->monitor, window, commit_micros);
}

static void pass_on_alert(struct stream *stream)
{
    struct warehouse *table = stream->job->config.warehouse;
    struct error alert;
    bool had_alert = stream->has_alert;
    stream->has_alert = table->ops->has_alert && table->ops->has_alert(table, &alert);
    if (stream->has_alert && !had_alert) {
        log_failure(LOG_ERROR, &alert);
        monitor_alert(stream->supervisor->monitor, &alert);
    }
}

static int64_t newest_time(void *pipeline, const char *topic)
{
    return pipeline_newest_time(pipeline, topic);
}

/* Whether the pipeline has had exactly the events that the source counts as read. */
static bool can_cut(const struct stream *stream)
{
    return !stream->messages && !stream->state.is_amid_reply;
}

/* A table that stores no positions holds a window's rows in memory, and a compressed message may
 * have more than fit. Such rows are committed in parts, and the position moves after the last. */
static bool takes_partial_commits(const struct stream *stream)
{
    return !stream->job->config.warehouse->ops->positions;
}

/* Ends the open window, and leaves its commit to another thread. */
static enum status start_commit(struct stream *stream, struct error *err)
{
    struct source *source = stream->source;
    struct pipeline *pipeline = stream->job->pipeline;
    struct commit commit = {.operation = "run"};
    int64_t started_at = clock_monotonic();
    enum status status = pipeline_drain(pipeline, err);
    stream->is_commit_partial = !can_cut(stream);
    if (status == STATUS_OK && !stream->is_commit_partial)
        status =
            source->ops->cut(source, (struct window_times){newest_time, pipeline}, &commit, err);
    if (status == STATUS_OK)
        status = pipeline_start_commit(pipeline, &commit, NULL, err);
    if (status != STATUS_OK)
        return status;
    stream->commit_started_at = started_at;
    stream->commit_empty_count = atomic_exchange(&stream->empty_count, 0);
    if (!stream->is_commit_partial)
        stream->window_opened_at = 0;
    return STATUS_OK;
}

/* Waits for the commit that is under way, if there is one. */
static enum status finish_commit(struct stream *stream, struct error *err)
{
    struct pipeline *pipeline = stream->job->pipeline;
    int64_t started_at = stream->commit_started_at;
    if (!started_at)
        return STATUS_OK;
    stream->commit_started_at = 0;
    struct result window = {0};
    enum status status = pipeline_finish_commit(pipeline, &window, err);
    if (status != STATUS_OK)
        return status;

    if (!stream->is_commit_partial)
        stream->source->ops->finish(stream->source);
    stream->commit_ended_at = pipeline_commit_ended_at(pipeline);
    stream->next_lag_at = 0;
    window.stats.empty = stream->commit_empty_count;
    supervisor_recovered(stream->supervisor);
    announce_window(stream, &window, stream->commit_ended_at - started_at);
    pass_on_alert(stream);
    result_take(&stream->job->result, &window);
    return STATUS_OK;
}

static void report_lag(struct stream *stream, int64_t now)
{
    if (now < stream->next_lag_at)
        return;
    stream->next_lag_at = now + LAG_INTERVAL;
    struct shard_lags lags = {0};
    stream->source->ops->lag(stream->source, &lags);
    monitor_lag(stream->supervisor->monitor, &lags);
    vec_release(&lags);
}

static enum status idle(struct stream *stream, struct error *err)
{
    enum status status = stream->source->ops->idle(stream->source, &stream->state, err);
    if (status == STATUS_OK && stream->state.is_caught_up)
        supervisor_recovered(stream->supervisor);
    return status;
}

static int64_t window_due_at(const struct stream *stream)
{
    int64_t own = stream->job->config.warehouse->window_micros;
    int64_t length = own ? own : stream->settings->window;
    if (stream->supervisor->failures)
        length = MIN(length, TRIAL_WINDOW);
    return MAX(stream->window_opened_at + length, stream->commit_ended_at);
}

/* Two windows share the memory: the open one, and the one that is being committed. */
static bool is_out_of_memory(const struct stream *stream)
{
    const struct pipeline *pipeline = stream->job->pipeline;
    return 2 * (pipeline_size(pipeline) + pipeline_kept_size(pipeline)) >=
           (size_t)stream->settings->batch_bytes;
}

/* Whether the open window must be committed before any more is read. */
static bool is_window_full(const struct stream *stream)
{
    if (!can_cut(stream))
        return takes_partial_commits(stream) && is_out_of_memory(stream);
    size_t own = stream->job->config.warehouse->window_bytes;
    return stream->window_opened_at &&
           (stream->state.is_full || stream->is_commit_partial || is_out_of_memory(stream) ||
            (own && pipeline_size(stream->job->pipeline) >= own));
}

static bool is_window_due(const struct stream *stream, int64_t now)
{
    /* If erasures come more often than windows end, no window of full length is ever committed. */
    bool hurries = stream->until_caught_up || pipeline_has_missed_erasure(stream->job->pipeline);
    return stream->window_opened_at && can_cut(stream) &&
           (now >= window_due_at(stream) || (hurries && stream->state.is_caught_up));
}

static bool is_leaving(const struct stream *stream)
{
    const struct source_state *state = &stream->state;
    return can_cut(stream) && (is_stopping() || state->must_seek || state->is_finished);
}

static void count_unpacked(void *context, size_t events, uint64_t empty)
{
    struct stream *stream = context;
    monitor_received(stream->supervisor->monitor, events);
    stream->empty_count += empty;
}

static void drop_messages(struct stream *stream)
{
    if (stream->messages)
        stream->messages->ops->free(stream->messages);
    stream->messages = NULL;
}

/* The workers unpack messages in no order. A partial commit needs the stream's order, so there the
 * loop unpacks them itself, a chunk at a time. */
static enum status submit_messages(struct stream *stream, struct error *err)
{
    struct pipeline *pipeline = stream->job->pipeline;
    struct producer *messages = stream->messages;
    if (messages && !takes_partial_commits(stream)) {
        stream->messages = NULL;
        return pipeline_submit_producer(pipeline, messages, err);
    }
    bool is_last = false;
    enum status status =
        messages ? messages->ops->read(messages, 0, &stream->chunk, &is_last, err) : STATUS_OK;
    if (is_last)
        drop_messages(stream);
    return status == STATUS_OK ? pipeline_submit(pipeline, &stream->chunk, err) : status;
}

static enum status read_messages(struct stream *stream, struct error *err)
{
    struct source *source = stream->source;
    int millis = stream->commit_started_at ? COMMIT_POLL_MILLIS : POLL_MILLIS;
    enum status status = STATUS_OK;
    if (!stream->messages)
        status = source->ops->read(source, millis, &stream->messages, &stream->state, err);
    if (status != STATUS_OK)
        return status;
    if (!stream->state.has_window)
        stream->window_opened_at = 0;
    else if (!stream->window_opened_at)
        stream->window_opened_at = clock_monotonic();
    return submit_messages(stream, err);
}

/* The open window fills beside a commit, even past its time, until it can take no more. */
static enum status follow_commit(struct stream *stream, struct error *err)
{
    const struct source_state *state = &stream->state;
    bool has_read_all = stream->until_caught_up && state->is_caught_up && can_cut(stream);
    bool is_held_up = is_window_full(stream) || state->awaits_finish || has_read_all;
    if (!is_held_up && !pipeline_commit_ended_at(stream->job->pipeline))
        return STATUS_OK;
    enum status status = finish_commit(stream, err);
    if (status == STATUS_OK && stream->source->ops->tend && !is_leaving(stream))
        status = stream->source->ops->tend(stream->source, &stream->state, err);
    return status;
}

/* Runs only while no commit is under way. Reading beside a commit is not reported as progress, so
 * that a commit that hangs shows as a stall. */
static enum status follow_window(struct stream *stream, int64_t now, struct error *err)
{
    bool overdue = stream->window_opened_at && now > window_due_at(stream);
    monitor_progress(stream->supervisor->monitor, overdue ? window_due_at(stream) : 0);
    if (is_window_full(stream) || is_window_due(stream, now))
        return start_commit(stream, err);
    bool is_idle = !stream->window_opened_at && can_cut(stream);
    return is_idle && !is_leaving(stream) ? idle(stream, err) : STATUS_OK;
}

/* Reads and commits, until the source must seek or the stream ends. */
static enum status consume(struct stream *stream, struct error *err)
{
    enum status status;
    do {
        status = read_messages(stream, err);
        if (status == STATUS_OK && stream->commit_started_at)
            status = follow_commit(stream, err);
        int64_t now = clock_monotonic();
        if (status == STATUS_OK)
            report_lag(stream, now);
        if (status == STATUS_OK && !stream->commit_started_at)
            status = follow_window(stream, now, err);
    } while (status == STATUS_OK && !is_leaving(stream));

    /* A fault of the open window does not stop the commit before it. If that commit fails too, its
     * failure is the one to report. */
    struct error failure;
    enum status landed = finish_commit(stream, &failure);
    if (landed != STATUS_OK) {
        *err = failure;
        return landed;
    }
    if (status == STATUS_OK && stream->window_opened_at)
        status = start_commit(stream, err);
    return status == STATUS_OK ? finish_commit(stream, err) : status;
}

static enum status run_until_done(struct stream *stream, struct error *err)
{
    while (!stream->state.is_finished && !is_stopping()) {
        stream->window_opened_at = 0;
        stream->is_commit_partial = false;
        stream->empty_count = 0;
        enum status status = stream->source->ops->seek(stream->source, &stream->state, err);
        if (status == STATUS_OK && !stream->state.is_finished)
            status = consume(stream, err);
        if (status == STATUS_OK)
            continue;
        pipeline_abort(stream->job->pipeline);
        drop_messages(stream);
        chunk_clear(&stream->chunk);
        /* A dry run's windows moved no checkpoint, so all their events are read again. */
        if (job_is_dry_run(stream->job))
            result_release(&stream->job->result);
        if (status == STATUS_CONFLICT)
            log_note("%s; reading on from the table's offsets", err->text);
        else if (!supervisor_back_off(stream->supervisor, status, err))
            return status;
    }
    return STATUS_OK;
}

static struct unpacking choose_unpacking(struct stream *stream)
{
    const struct settings *settings = stream->settings;
    size_t bytes = (size_t)MIN(CHUNK_BYTES, MIN(settings->max_batch_bytes, settings->batch_bytes));
    struct unpacking unpacking = {.threads = stream->job->config.threads,
                                  .bundle_bytes = bytes,
                                  .chunk_bytes = bytes,
                                  .max_event_bytes = (size_t)settings->max_event_bytes,
                                  .count = count_unpacked,
                                  .context = stream};
    /* A table without positions wants windows of a certain size. Small bundles keep compressed
     * messages from overshooting that size. */
    if (takes_partial_commits(stream)) {
        unpacking.threads = 1;
        unpacking.bundle_bytes = bytes / 4 + 1;
    }
    return unpacking;
}

enum status stream_run(struct source *source, bool until_caught_up, struct job *job,
                       struct supervisor *supervisor, struct error *err)
{
    struct stream stream = {source, until_caught_up, supervisor->settings, job,
                            .supervisor = supervisor};
    stream.unpacking = choose_unpacking(&stream);
    enum status status = source->ops->attach(source, job->config.warehouse, &stream.unpacking, err);
    if (status == STATUS_OK)
        status = run_until_done(&stream, err);
    chunk_release(&stream.chunk);
    return status;
}

enum status stream_validate(const struct options *options, struct error *err)
{
    bool has_source = source_is_named(options);
    enum status status = has_source ? source_validate(options, err) : STATUS_OK;
    if (status != STATUS_OK && !setup_table_name(options)) {
        log_failure(LOG_WARNING, err); /* These settings are only a part, which options complete. */
        status = STATUS_OK;
    }
    if (status == STATUS_OK && has_source)
        status = monitor_validate(&options->settings.monitoring, err);
    return status == STATUS_OK ? job_validate(options, has_source, err) : status;
}
