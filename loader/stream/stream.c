#include "loader/stream/stream.h"

#include "base/clock.h"
#include "base/log.h"
#include "loader/kafka/fetcher.h"
#include "loader/kafka/fingerprint.h"
#include "loader/kafka/group.h"
#include "loader/kafka/stored.h"
#include "loader/report.h"
#include "loader/stream/claims.h"
#include "loader/stream/watermark.h"

#include <inttypes.h>

#define LAG_INTERVAL MICROS_PER_SECOND
#define PROBE_INTERVAL (3 * MICROS_PER_SECOND)
/* After a fault, the first window is short, to learn soon that it is over. */
#define TRIAL_WINDOW MICROS_PER_SECOND
/* A topic is not recreated and filled past the offsets, unnoticed, in less time than this. */
#define RECHECK_INTERVAL MICROS_PER_SECOND

enum { CHUNK_BYTES = 256 * 1024, POLL_MILLIS = 100, RECHECK_MILLIS = 1000 };

struct stream {
    const struct stream_config *config;
    const struct settings *settings;
    struct job *job;
    struct supervisor *supervisor;
    struct fetcher fetcher;
    struct consumer sampler; /* Reads the messages of fingerprints. */
    struct group *group;     /* NULL until it is joined, and in a dry run. */

    size_t topic_count;
    struct topic_state *topics;
    struct watermark *watermarks;
    int64_t topics_checked_at; /* When their fingerprints last matched. */

    struct positions ends; /* Of all partitions at the start, if the stream stops there. */
    struct positions owned;
    bool is_member, is_finished, has_alert;

    struct chunk chunk;
    struct advances advances;
    int64_t window_opened_at; /* 0 while nothing is uncommitted. */
    int64_t next_lag_at, next_probe_at, next_check_at;
};

static bool has_reached(const struct positions *offsets, const struct positions *ends)
{
    VEC_EACH (end, ends)
        if (offset_of(offsets, end->shard) < end->offset)
            return false;
    return true;
}

static enum status find_ends(struct stream *stream, const struct positions *partitions,
                             struct error *err)
{
    VEC_EACH (start, partitions) {
        if (offset_of(&stream->ends, start->shard) != OFFSET_NONE)
            continue;
        struct extent extent;
        enum status status =
            consumer_checked_extent(&stream->fetcher.consumer, *start, &extent, err);
        if (status != STATUS_OK)
            return status;
        vec_push(&stream->ends, (struct position){start->shard, extent.end});
    }
    return STATUS_OK;
}

static void log_partitions(const struct stream *stream)
{
    struct buf list = BUF_INIT;
    VEC_EACH (topic, &stream->config->input.topics) {
        list.len = 0;
        VEC_EACH (start, &stream->owned)
            if (shard_is_of(start->shard, *topic))
                buf_printf(&list, "%s%d@%" PRId64, list.len ? ", " : "", start->shard.partition,
                           start->offset);
        if (list.len)
            log_info("reading topic '%s' from partition@offset %s", *topic, buf_string(&list));
    }
    if (!stream->owned.count && stream->is_member)
        log_info("the consumer group has no partition for this instance");
    buf_release(&list);
}

/* Gives the owned partitions their offsets, and the fetcher those partitions. */
static enum status read_owned(struct stream *stream, const struct positions *offsets,
                              struct error *err)
{
    struct warehouse *table = stream->job->config.warehouse;
    bool is_dry_run = job_is_dry_run(stream->job);
    if (is_dry_run) {
        stream->owned.count = 0;
        VEC_EACH (position, offsets)
            vec_push(&stream->owned, *position);
    }
    VEC_EACH (owned, &stream->owned) {
        owned->offset = offset_of(offsets, owned->shard);
        if (owned->offset == OFFSET_NONE)
            return fail(err, STATUS_RETRY, "not every broker knows " SHARD_FORMAT " yet",
                        SHARD_ARG(owned->shard));
        if (stream->group && !table->lacks_offsets)
            group_publish(stream->group, *owned, NULL);
    }
    if (stream->group && table->lacks_offsets)
        return claims_make(&stream->fetcher, stream->group, table, offsets, &stream->ends,
                           stream->settings->group_commit_timeout, &stream->owned, err);
    enum status status = STATUS_OK;
    if (!stream->group && !is_dry_run)
        status = group_join(&stream->config->input, table, stream->settings->group_commit_interval,
                            &stream->group, err);
    return status == STATUS_OK
               ? fetcher_assign(&stream->fetcher, &stream->owned, &stream->ends, err)
               : status;
}

/* Starts over from the group's assignment and the table's offsets. */
static enum status take_partitions(struct stream *stream, struct error *err)
{
    const struct stream_config *config = stream->config;
    struct positions offsets = {0};
    stream->window_opened_at = 0;
    chunk_clear(&stream->chunk);
    enum status status = STATUS_OK;
    if (stream->group)
        status = group_take(stream->group, &stream->owned, &stream->is_member, err);
    if (status == STATUS_OK)
        status = starts_find(&stream->sampler, stream->job->config.warehouse, config->start,
                             &offsets, stream->topics, err);
    stream->topics_checked_at = clock_monotonic();
    for (size_t i = 0; i < stream->topic_count && status == STATUS_OK; i++)
        watermark_start(&stream->watermarks[i], stream->topics[i].topic, &offsets);
    if (status == STATUS_OK && config->until_caught_up) {
        status = find_ends(stream, &offsets, err);
        stream->is_finished = status == STATUS_OK && has_reached(&offsets, &stream->ends);
    }
    if (status == STATUS_OK && !stream->is_finished)
        status = read_owned(stream, &offsets, err);
    if (status == STATUS_OK && !stream->is_finished)
        log_partitions(stream);
    vec_release(&offsets);
    return status;
}

static void announce_window(const struct stream *stream, const struct result *window,
                            int64_t commit_micros)
{
    const struct tally *tally = &window->tally;
    struct window_figures figures = {
        .loaded = tally->loaded,
        .failed = tally->failed,
        .dropped_keys = tally->dropped_keys,
        .commit_micros = commit_micros,
        .oldest_message_time = tally->oldest_message_time,
        .oldest_collector_time = tally->oldest_collector_time,
    };
    report_warnings(stream->job, tally);
    if (job_is_dry_run(stream->job))
        return;
    VEC_EACH (change, &window->changes) {
        log_info("%s %s %s", change->type ? "added" : "relaxed",
                 change->is_column ? "column" : "field", change->path);
        figures.columns_added += change->type && change->is_column;
        figures.recovery_columns_added += change->is_recovery;
    }
    log_info("committed %" PRIu64 " rows and %" PRIu64 " failed events in %" PRId64 " ms",
             tally->loaded, tally->failed, commit_micros / MICROS_PER_MILLI);
    monitor_committed(stream->supervisor->monitor, &figures);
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

static void publish_offsets(struct stream *stream)
{
    struct warehouse *table = stream->job->config.warehouse;
    if (table->lacks_offsets) {
        claims_renew(&stream->fetcher, stream->group, table);
        return;
    }
    VEC_EACH (advance, &stream->advances)
        group_publish(stream->group, (struct position){advance->shard, advance->to}, NULL);
}

/* A topic may have been recreated under the running loader, for instance while it was paused. So a
 * fingerprint is replaced only just after it has matched. If the brokers do not answer, the window
 * is committed with the old fingerprint, and a later check finds out. */
static enum status renew_fingerprints(struct stream *stream, struct error *err)
{
    enum status status = STATUS_OK;
    if (clock_monotonic() - stream->topics_checked_at > RECHECK_INTERVAL) {
        for (size_t i = 0; i < stream->topic_count && status == STATUS_OK; i++)
            status = fingerprint_check(&stream->sampler, stream->topics[i].topic,
                                       stream->topics[i].fingerprint, RECHECK_MILLIS, err);
        if (status != STATUS_OK)
            return status == STATUS_FATAL ? status : STATUS_OK;
        stream->topics_checked_at = clock_monotonic();
    }
    for (size_t i = 0; i < stream->topic_count; i++) {
        struct topic_state news = {.fingerprint = fetcher_take_fingerprint(&stream->fetcher, i)};
        topic_state_update(&stream->topics[i], &news);
    }
    return STATUS_OK;
}

static enum status commit_window(struct stream *stream, struct error *err)
{
    struct pipeline *pipeline = stream->job->pipeline;
    struct commit commit = {.operation = "run",
                            .advances = stream->advances.items,
                            .advance_count = stream->advances.count,
                            .topics = stream->topics,
                            .topic_count = stream->topic_count};
    struct result window = {0};
    int64_t started_at = clock_monotonic();
    enum status status = pipeline_drain(pipeline, err);
    if (status == STATUS_OK)
        status = renew_fingerprints(stream, err);
    if (status != STATUS_OK)
        return status;
    for (size_t i = 0; i < stream->topic_count && !job_is_dry_run(stream->job); i++) {
        struct topic_state *state = &stream->topics[i];
        state->event_time =
            watermark_after(&stream->watermarks[i], pipeline_newest_time(pipeline, state->topic),
                            &stream->fetcher, stream->job->config.warehouse);
    }
    status = pipeline_commit(pipeline, &commit, &window, err);
    if (status != STATUS_OK)
        return status;

    fetcher_mark_committed(&stream->fetcher);
    stream->window_opened_at = stream->next_lag_at = 0;
    if (stream->group)
        publish_offsets(stream);
    window.tally.empty = stream->fetcher.message.empty_count;
    stream->fetcher.message.empty_count = 0;
    supervisor_all_well(stream->supervisor);
    announce_window(stream, &window, clock_monotonic() - started_at);
    pass_on_alert(stream);
    result_take(&stream->job->result, &window);
    return STATUS_OK;
}

static void report_lag(struct stream *stream, int64_t now)
{
    if (now < stream->next_lag_at)
        return;
    stream->next_lag_at = now + LAG_INTERVAL;
    VEC(struct partition_lag) lags = {0};
    VEC_EACH (cursor, &stream->fetcher.cursors)
        vec_push(&lags,
                 (struct partition_lag){cursor->shard, fetcher_lag(&stream->fetcher, cursor)});
    monitor_lag(stream->supervisor->monitor, lags.items, lags.count);
    vec_release(&lags);
}

/* Whether the table has all that there was at the start, other instances' partitions included. */
static enum status check_finished(struct stream *stream, struct error *err)
{
    struct warehouse *table = stream->job->config.warehouse;
    struct positions offsets = {0};
    bool rolled_back;
    if (stream->group && table->lacks_offsets)
        group_hurry(stream->group);
    enum status status =
        stored_offsets_read(&stream->fetcher.consumer, table, &offsets, &rolled_back, err);
    stream->is_finished = job_is_dry_run(stream->job) ||
                          (status == STATUS_OK && has_reached(&offsets, &stream->ends));
    vec_release(&offsets);
    return status;
}

/* A commit would find that out, but on a quiet topic there is none. */
static enum status check_not_rolled_back(struct stream *stream, int64_t now, struct error *err)
{
    struct warehouse *table = stream->job->config.warehouse;
    if (!table->upkeep || job_is_dry_run(stream->job) || now < stream->next_check_at)
        return STATUS_OK;
    stream->next_check_at = now + stream->settings->window;
    struct positions offsets = {0};
    bool by_another_engine;
    enum status status =
        stored_offsets_read(&stream->fetcher.consumer, table, &offsets, &by_another_engine, err);
    VEC_EACH (cursor, &stream->fetcher.cursors)
        if (status == STATUS_OK && offset_of(&offsets, cursor->shard) < cursor->committed)
            status = fail(err, STATUS_CONFLICT, "the table's offsets have gone back");
    vec_release(&offsets);
    return status;
}

/* With no window open. A quiet topic and a broker that is down look alike, until it is asked. */
static enum status rest(struct stream *stream, int64_t now, struct error *err)
{
    bool caught_up = fetcher_is_caught_up(&stream->fetcher);
    enum status status = STATUS_OK;
    if (caught_up && stream->config->until_caught_up)
        status = check_finished(stream, err);
    else if (caught_up)
        status = check_not_rolled_back(stream, now, err);
    if (status == STATUS_OK && !stream->is_finished && now >= stream->next_probe_at) {
        int32_t count;
        stream->next_probe_at = now + PROBE_INTERVAL;
        for (size_t i = 0; i < stream->topic_count && status == STATUS_OK; i++)
            status = consumer_partition_count(&stream->fetcher.consumer, stream->topics[i].topic,
                                              &count, err);
    }
    if (status == STATUS_OK && caught_up && stream->is_member)
        supervisor_all_well(stream->supervisor);
    return status;
}

static int64_t window_due_at(const struct stream *stream)
{
    int64_t own = stream->job->config.warehouse->window_micros;
    int64_t length = own ? own : stream->settings->window;
    return stream->window_opened_at +
           (stream->supervisor->failures ? MIN(length, TRIAL_WINDOW) : length);
}

static bool is_window_full(const struct stream *stream)
{
    const struct pipeline *pipeline = stream->job->pipeline;
    size_t size = pipeline_size(pipeline), own = stream->job->config.warehouse->window_bytes;
    return (own && size >= own) ||
           size + pipeline_kept_size(pipeline) >= (size_t)stream->settings->batch_bytes;
}

static bool is_window_over(const struct stream *stream, int64_t now)
{
    return now >= window_due_at(stream) || is_window_full(stream) ||
           (stream->config->until_caught_up && fetcher_is_caught_up(&stream->fetcher));
}

static enum status read_chunk(struct stream *stream, struct error *err)
{
    enum status status = fetcher_read(&stream->fetcher, &stream->chunk, POLL_MILLIS, err);
    if (status != STATUS_OK)
        return status;
    monitor_received(stream->supervisor->monitor, stream->chunk.events.count);
    return pipeline_submit(stream->job->pipeline, &stream->chunk, err);
}

/* Reads and commits, until the partitions change or the stream ends. */
static enum status consume(struct stream *stream, struct error *err)
{
    enum status status = STATUS_OK;
    for (bool leaving = false; status == STATUS_OK && !leaving && !stream->is_finished;) {
        status = read_chunk(stream, err);
        int64_t now = clock_monotonic();
        bool overdue = stream->window_opened_at && now > window_due_at(stream);
        monitor_progress(stream->supervisor->monitor, overdue ? window_due_at(stream) : 0);
        /* One offset stands for a whole batch, so no window ends within one, unless rows and
         * offsets are committed apart. */
        if (status == STATUS_OK && stream->fetcher.unfinished &&
            stream->job->config.warehouse->lacks_offsets && is_window_full(stream)) {
            fetcher_advances(&stream->fetcher, &stream->advances);
            status = commit_window(stream, err);
        }
        if (status != STATUS_OK || stream->fetcher.unfinished)
            continue;

        leaving = is_stopping() || (stream->group && group_has_changed(stream->group));
        fetcher_advances(&stream->fetcher, &stream->advances);
        if (stream->advances.count) {
            stream->window_opened_at = stream->window_opened_at ? stream->window_opened_at : now;
            stream->next_probe_at = now + PROBE_INTERVAL;
            if (leaving || is_window_over(stream, now))
                status = commit_window(stream, err);
        }
        if (status == STATUS_OK && !leaving && !stream->window_opened_at)
            status = rest(stream, now, err);
        report_lag(stream, now);
    }
    return status;
}

static enum status run_until_done(struct stream *stream, struct error *err)
{
    while (!stream->is_finished && !is_stopping()) {
        enum status status = take_partitions(stream, err);
        if (status == STATUS_OK)
            status = consume(stream, err);
        if (status == STATUS_OK)
            continue;
        pipeline_abort(stream->job->pipeline);
        stream->fetcher.message.empty_count = 0;
        if (job_is_dry_run(stream->job)) /* Its windows moved no offset, so all are read again. */
            result_release(&stream->job->result);
        if (status == STATUS_CONFLICT)
            log_note("%s; reading on from the table's offsets", err->text);
        else if (!supervisor_endure(stream->supervisor, status, err))
            return status;
    }
    return STATUS_OK;
}

enum status stream_run(const struct stream_config *config, struct job *job,
                       struct supervisor *supervisor, struct error *err)
{
    const struct settings *settings = supervisor->settings;
    struct stream stream = {
        .config = config,
        .settings = settings,
        .job = job,
        .supervisor = supervisor,
        .topic_count = config->input.topics.count,
        .topics = xcalloc(config->input.topics.count, sizeof *stream.topics),
        .watermarks = xcalloc(config->input.topics.count, sizeof *stream.watermarks),
        .fetcher.chunk_bytes =
            (size_t)MIN(CHUNK_BYTES, MIN(settings->max_batch_bytes, settings->batch_bytes)),
        .fetcher.message.max_event_bytes = (size_t)settings->max_event_bytes,
    };
    enum status status = consumer_open(&stream.fetcher.consumer, &config->input,
                                       job->config.warehouse, &(struct consumer_role){0}, err);
    if (status == STATUS_OK)
        status = sampler_open(&stream.sampler, &config->input, job->config.warehouse, err);
    if (status == STATUS_OK)
        status = run_until_done(&stream, err);

    group_leave(stream.group, settings->group_commit_timeout);
    fetcher_close(&stream.fetcher);
    client_close(&stream.sampler.client);
    chunk_release(&stream.chunk);
    vec_release(&stream.ends);
    vec_release(&stream.owned);
    vec_release(&stream.advances);
    for (size_t i = 0; i < stream.topic_count; i++)
        watermark_release(&stream.watermarks[i]);
    free(stream.watermarks);
    free(stream.topics);
    return status;
}
