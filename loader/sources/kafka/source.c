#include "loader/sources/kafka/source.h"

#include "base/clock.h"
#include "base/log.h"
#include "loader/sources/kafka/check.h"
#include "loader/sources/kafka/checkpoints.h"
#include "loader/sources/kafka/fingerprint.h"
#include "loader/sources/kafka/watermark.h"

#include <inttypes.h>

#define PROBE_INTERVAL (3 * MICROS_PER_SECOND)
/* A topic is not recreated and filled past the offsets, unnoticed, in less time than this. */
#define RECHECK_INTERVAL MICROS_PER_SECOND

struct kafka_source {
    struct source source;
    struct kafka_config config;
    const struct checkpoint_store *checkpoints;
    struct group_member member;
    struct consumer sampler; /* Reads the messages of fingerprints. */
    bool has_share;          /* The group has told this instance which partitions to read. */

    struct topic_state *topics;
    struct watermark *watermarks;
    int64_t topics_checked_at; /* When their fingerprints last matched. */
    bool has_unchecked_commit; /* A window was committed since then, without such a check. */

    struct advances advances; /* Of the window that was last cut. */
    int64_t next_probe_at, next_rollback_check_at;
};

static enum status attach(struct source *source, struct warehouse *table,
                          const struct unpacking *unpacking, struct error *err)
{
    struct kafka_source *kafka = (struct kafka_source *)source;
    const struct kafka_input *input = &kafka->config.input;
    kafka->member.table = table;
    kafka->checkpoints = checkpoints_of(table);
    enum status status = fetcher_open(&kafka->member.fetcher, input, table, unpacking, err);
    return status == STATUS_OK ? sampler_open(&kafka->sampler, input, table, err) : status;
}

static bool has_reached(const struct positions *offsets, const struct positions *ends)
{
    VEC_EACH (end, ends)
        if (offset_of(offsets, end->shard) < end->offset)
            return false;
    return true;
}

static enum status find_ends(struct group_member *member, const struct positions *partitions,
                             struct error *err)
{
    VEC_EACH (start, partitions) {
        if (offset_of(&member->ends, start->shard) != OFFSET_NONE)
            continue;
        struct extent extent;
        enum status status =
            consumer_checked_extent(member->fetcher.consumer, *start, &extent, err);
        if (status != STATUS_OK)
            return status;
        vec_push(&member->ends, (struct position){start->shard, extent.end});
    }
    return STATUS_OK;
}

static void log_partitions(const struct kafka_source *kafka)
{
    struct buf list = BUF_INIT;
    VEC_EACH (topic, &kafka->config.input.topics) {
        list.len = 0;
        VEC_EACH (start, &kafka->member.owned)
            if (shard_is_of(start->shard, *topic))
                buf_printf(&list, "%s%d@%" PRId64, list.len ? ", " : "", start->shard.partition,
                           start->offset);
        if (list.len)
            log_info("reading topic '%s' from partition@offset %s", *topic, buf_string(&list));
    }
    if (!kafka->member.owned.count && kafka->has_share)
        log_info("the consumer group has no partition for this instance");
    buf_release(&list);
}

/* A dry run reads every partition. Any other instance reads none until it has joined the group. */
static enum status read_owned(struct kafka_source *kafka, const struct positions *offsets,
                              struct error *err)
{
    struct group_member *member = &kafka->member;
    if (member->group) {
        VEC_EACH (owned, &member->owned) {
            owned->offset = offset_of(offsets, owned->shard);
            if (owned->offset == OFFSET_NONE)
                return fail(err, STATUS_RETRY, "not every broker knows " SHARD_FORMAT " yet",
                            SHARD_ARG(owned->shard));
        }
        return kafka->checkpoints->take_over(member, err);
    }
    if (!kafka->config.request.dry_run)
        return group_join(&kafka->config.input, member->table,
                          kafka->config.settings->group_commit_interval, &member->group, err);
    member->owned.count = 0;
    VEC_EACH (position, offsets)
        vec_push(&member->owned, *position);
    return fetcher_assign(&member->fetcher, &member->owned, &member->ends, err);
}

static enum status seek(struct source *source, struct source_state *state, struct error *err)
{
    struct kafka_source *kafka = (struct kafka_source *)source;
    struct group_member *member = &kafka->member;
    struct positions offsets = {0};
    *state = (struct source_state){0};
    enum status status = STATUS_OK;
    if (member->group)
        status = group_take(member->group, &member->owned, &kafka->has_share, err);
    if (status == STATUS_OK)
        status = starts_find(&kafka->sampler, member->table, kafka->config.start, &offsets,
                             kafka->topics, err);
    kafka->topics_checked_at = clock_monotonic();
    for (size_t i = 0; i < kafka->config.input.topics.count && status == STATUS_OK; i++)
        watermark_start(&kafka->watermarks[i], kafka->topics[i].topic, &offsets);
    if (status == STATUS_OK && kafka->config.request.until_caught_up) {
        status = find_ends(member, &offsets, err);
        state->is_finished = status == STATUS_OK && has_reached(&offsets, &member->ends);
    }
    if (status == STATUS_OK && !state->is_finished)
        status = read_owned(kafka, &offsets, err);
    if (status == STATUS_OK && !state->is_finished)
        log_partitions(kafka);
    vec_release(&offsets);
    return status;
}

static enum status read_messages(struct source *source, int millis, struct producer **out,
                                 struct source_state *state, struct error *err)
{
    struct kafka_source *kafka = (struct kafka_source *)source;
    struct fetcher *fetcher = &kafka->member.fetcher;
    enum status status = fetcher_read(fetcher, millis, out, err);
    state->has_window = fetcher_has_window(fetcher);
    state->must_seek = kafka->member.group && group_has_changed(kafka->member.group);
    state->is_caught_up =
        (kafka->has_share || !kafka->member.group) && fetcher_is_caught_up(fetcher);
    if (state->has_window)
        kafka->next_probe_at = clock_monotonic() + PROBE_INTERVAL;
    return status;
}

static enum status check_fingerprints(struct kafka_source *kafka, struct error *err)
{
    enum status status = STATUS_OK;
    for (size_t i = 0; i < kafka->config.input.topics.count && status == STATUS_OK; i++)
        status = fingerprint_check(&kafka->sampler, kafka->topics[i].topic,
                                   kafka->topics[i].fingerprint, err);
    kafka->has_unchecked_commit = status != STATUS_OK;
    if (status == STATUS_OK)
        kafka->topics_checked_at = clock_monotonic();
    return status;
}

/* A topic may have been recreated under the running loader, for instance while it was paused. So a
 * fingerprint is replaced only just after it has matched. If the brokers do not answer, the window
 * is committed with the old fingerprint, which is checked as soon as they do. */
static enum status renew_fingerprints(struct kafka_source *kafka, struct error *err)
{
    if (clock_monotonic() - kafka->topics_checked_at > RECHECK_INTERVAL) {
        enum status status = check_fingerprints(kafka, err);
        if (status != STATUS_OK)
            return status == STATUS_FATAL ? status : STATUS_OK;
    }
    for (size_t i = 0; i < kafka->config.input.topics.count; i++) {
        struct topic_state news = {.fingerprint =
                                       fetcher_take_fingerprint(&kafka->member.fetcher, i)};
        topic_state_update(&kafka->topics[i], &news);
    }
    return STATUS_OK;
}

static enum status cut(struct source *source, struct window_times times, struct commit *commit,
                       struct error *err)
{
    struct kafka_source *kafka = (struct kafka_source *)source;
    fetcher_cut(&kafka->member.fetcher, &kafka->advances);
    commit->advances = kafka->advances.items;
    commit->advance_count = kafka->advances.count;
    commit->topics = kafka->topics;
    commit->topic_count = kafka->config.input.topics.count;
    enum status status = renew_fingerprints(kafka, err);
    if (status != STATUS_OK || kafka->config.request.dry_run)
        return status;
    for (size_t i = 0; i < kafka->config.input.topics.count; i++) {
        struct topic_state *topic = &kafka->topics[i];
        topic->event_time =
            watermark_after(&kafka->watermarks[i], times.newest(times.context, topic->topic),
                            &kafka->member.fetcher, kafka->member.table);
    }
    return STATUS_OK;
}

static void finish(struct source *source)
{
    struct kafka_source *kafka = (struct kafka_source *)source;
    fetcher_mark_committed(&kafka->member.fetcher);
    if (kafka->member.group)
        kafka->checkpoints->publish(&kafka->member);
}

static enum status load_offsets(struct kafka_source *kafka, struct positions *out,
                                struct error *err)
{
    bool rolled_back; /* The next seek reports that. */
    return kafka->checkpoints->load(kafka->member.fetcher.consumer, kafka->member.table, out,
                                    &rolled_back, err);
}

/* Whether the table has all that there was at the start, other instances' partitions included. */
static enum status check_finished(struct kafka_source *kafka, bool *is_finished, struct error *err)
{
    struct positions offsets = {0};
    if (kafka->member.group && !kafka->checkpoints->is_in_commit)
        group_hurry(kafka->member.group);
    enum status status = load_offsets(kafka, &offsets, err);
    *is_finished = kafka->config.request.dry_run ||
                   (status == STATUS_OK && has_reached(&offsets, &kafka->member.ends));
    vec_release(&offsets);
    return status;
}

/* A commit would notice a rollback, but a quiet topic has no commits. */
static enum status check_not_rolled_back(struct kafka_source *kafka, int64_t now, struct error *err)
{
    if (!kafka->checkpoints->is_in_commit || now < kafka->next_rollback_check_at)
        return STATUS_OK;
    kafka->next_rollback_check_at = now + kafka->config.request.options->settings.window;
    struct positions offsets = {0};
    enum status status = load_offsets(kafka, &offsets, err);
    VEC_EACH (cursor, &kafka->member.fetcher.cursors)
        if (status == STATUS_OK && offset_of(&offsets, cursor->shard) < cursor->committed)
            status = fail(err, STATUS_CONFLICT, "the table's offsets have gone back");
    vec_release(&offsets);
    return status;
}

static enum status idle(struct source *source, struct source_state *state, struct error *err)
{
    struct kafka_source *kafka = (struct kafka_source *)source;
    struct fetcher *fetcher = &kafka->member.fetcher;
    int64_t now = clock_monotonic();
    enum status status = STATUS_OK;
    if (fetcher_is_caught_up(fetcher))
        status = kafka->config.request.until_caught_up
                     ? check_finished(kafka, &state->is_finished, err)
                     : check_not_rolled_back(kafka, now, err);
    if (status != STATUS_OK || state->is_finished || now < kafka->next_probe_at)
        return status;
    /* A quiet topic and a broker that is down look alike, until the broker is asked. */
    kafka->next_probe_at = now + PROBE_INTERVAL;
    int32_t count;
    for (size_t i = 0; i < kafka->config.input.topics.count && status == STATUS_OK; i++)
        status = consumer_partition_count(fetcher->consumer, kafka->topics[i].topic, &count, err);
    return status == STATUS_OK && kafka->has_unchecked_commit ? check_fingerprints(kafka, err)
                                                              : status;
}

static void add_lags(struct source *source, struct shard_lags *out)
{
    struct fetcher *fetcher = &((struct kafka_source *)source)->member.fetcher;
    VEC_EACH (cursor, &fetcher->cursors)
        vec_push(out, (struct shard_lag){cursor->shard, fetcher_lag(fetcher, cursor)});
}

static enum status manage_checkpoints(struct source *source, struct warehouse *table,
                                      struct error *err)
{
    const struct kafka_config *config = &((struct kafka_source *)source)->config;
    return offsets_run(&config->offsets, &config->input, table, err);
}

static enum status measure_lag(struct source *source, struct warehouse *table,
                               struct stream_lag *lag, struct error *err)
{
    return offsets_measure_lag(&((struct kafka_source *)source)->config.input, table, lag, err);
}

static void check(struct source *source, struct warehouse *table, struct checklist *list)
{
    kafka_check(&((struct kafka_source *)source)->config.input, table, list);
}

static void close_source(struct source *source)
{
    struct kafka_source *kafka = (struct kafka_source *)source;
    struct group_member *member = &kafka->member;
    group_leave(member->group, member->commit_timeout);
    fetcher_close(&member->fetcher);
    client_close(&kafka->sampler.client);
    vec_release(&member->ends);
    vec_release(&member->owned);
    vec_release(&kafka->advances);
    for (size_t i = 0; i < kafka->config.input.topics.count; i++)
        watermark_release(&kafka->watermarks[i]);
    vec_release(&kafka->config.input.topics);
    free(kafka->watermarks);
    free(kafka->topics);
    free(kafka);
}

struct source *kafka_source_new(struct kafka_config config)
{
    static const struct source_ops ops = {
        .attach = attach,
        .seek = seek,
        .read = read_messages,
        .cut = cut,
        .finish = finish,
        .idle = idle,
        .lag = add_lags,
        .manage_checkpoints = manage_checkpoints,
        .measure_lag = measure_lag,
        .check = check,
        .close = close_source,
    };
    size_t topic_count = config.input.topics.count;
    struct kafka_source *kafka = xmalloc(sizeof *kafka);
    *kafka = (struct kafka_source){
        .source.ops = &ops,
        .config = config,
        .member.commit_timeout = config.settings->group_commit_timeout,
        .topics = xcalloc(topic_count, sizeof *kafka->topics),
        .watermarks = xcalloc(topic_count, sizeof *kafka->watermarks),
    };
    return &kafka->source;
}
