#include "loader/backlog/retry.h"

#include "base/json_members.h"
#include "loader/backlog/ledger.h"
#include "loader/replay/dedup.h"
#include "transform/defaults.h"
#include "transform/failed_event.h"

/* How an event is matched with the table's rows. Each way has a commit of its own. */
enum matching {
    NOT_TRIED,
    BY_ID_AND_TIME,
    /* For self-describing JSON. Its collector_tstamp may be the time at which it was read, and then
     * differs between the failed event and a row from another reading of the same input. */
    BY_ID,
    MATCHINGS,
};

struct candidate {
    struct row_key key;
    int64_t hour;
    enum matching matching;
};

struct merge {
    struct request request; /* Only its key and time column. */
    struct key_rules key_rules;
    struct key_extractor *extractor;
    struct key_set keys;
    struct spans spans; /* In which the table may have rows with those keys. */
};

struct retrier {
    struct backlog *backlog;
    struct job *job;
    struct retry_result *result;
    struct candidate *candidates; /* For each item. */
    struct merge merges[MATCHINGS];
    struct arena arena;

    struct report_reader reports;
    struct transformer *transformer;
    bool ignores_stream;
    struct stream_progress stream;
    struct map topics;        /* The Kafka topics that have been looked up. */
    struct positions offsets; /* The table's, in those topics. */
};

static enum status prepare_merges(struct retrier *retrier, struct error *err)
{
    const struct pipeline_config *config = &retrier->job->config;
    const struct field *columns;
    enum status status =
        config->warehouse->ops->columns(config->warehouse, &retrier->arena, &columns, err);
    for (int matching = BY_ID_AND_TIME; matching < MATCHINGS && status == STATUS_OK; matching++) {
        struct merge *merge = &retrier->merges[matching];
        merge->request = (struct request){.strategy = STRATEGY_MERGE,
                                          .time_field = ATOMIC_COLLECTOR_TSTAMP,
                                          .key = {"event_id", "collector_tstamp"},
                                          .key_count = matching == BY_ID ? 1 : 2};
        status = key_rules_init(&merge->key_rules, &merge->request, &config->transform, columns,
                                &retrier->arena, err);
        if (status == STATUS_OK)
            merge->extractor = key_extractor_new(&merge->key_rules);
    }
    return status;
}

static enum status is_offset_committed(struct retrier *retrier, const struct mark_source *source,
                                       bool *out, struct error *err)
{
    struct warehouse *table = retrier->job->config.warehouse;
    enum status status = STATUS_OK;
    if (!map_get(&retrier->topics, source->topic)) {
        const char *topic = arena_string(&retrier->arena, source->topic);
        struct positions positions = {0};
        bool is_rolled_back;
        map_put(&retrier->topics, source->topic, retrier);
        status = table->ops->positions(table, &(struct strings){.items = &topic, .count = 1},
                                       &positions, &is_rolled_back, err);
        VEC_EACH (position, &positions)
            vec_push(&retrier->offsets, *position);
        vec_release(&positions);
    }
    *out = false;
    VEC_EACH (position, &retrier->offsets)
        *out |= position->shard.partition == source->partition &&
                source->offset < position->offset && view_is(source->topic, position->shard.topic);
    return status;
}

/* A stream stores a failed event before it commits the event's position. If it stopped in between,
 * it will read the event again, and append it without looking at the table. */
static enum status is_done_streaming(struct retrier *retrier, struct view mark, int64_t time,
                                     bool *out, struct error *err)
{
    struct mark_source source = mark_source_of(mark);
    *out = retrier->ignores_stream || source.kind == FROM_FILE;
    if (*out)
        return STATUS_OK;
    if (source.kind == FROM_KAFKA && retrier->job->config.warehouse->ops->positions)
        return is_offset_committed(retrier, &source, out, err);
    *out = retrier->stream.time && time < retrier->stream.time;
    return STATUS_OK;
}

static struct span all_time(void)
{
    return (struct span){days_from_civil((struct civil_date){1, 1, 1}) * HOURS_PER_DAY,
                         (days_from_civil((struct civil_date){9999, 12, 31}) + 1) * HOURS_PER_DAY};
}

static enum status add_candidate(void *context, size_t item, const struct chunk *chunk,
                                 size_t index, struct error *err)
{
    struct retrier *retrier = context;
    struct event event = chunk_event_at(chunk, index);
    struct failure_report report = report_reader_run(&retrier->reports, &event);
    const struct view *fields =
        report.is_damaged ? NULL : transformer_peek(retrier->transformer, &event, ATOMIC_COUNT);
    struct candidate candidate = {0};
    int64_t time = INT64_MAX;
    if (fields) {
        struct view text = fields[ATOMIC_COLLECTOR_TSTAMP];
        bool has_time = text.data && parse_timestamp(text, TIME_ENRICHED, &time);
        bool has_derived_id =
            report.mark.data && view_equal(fields[ATOMIC_EVENT_ID], mark_id(report.mark));
        candidate.hour = has_time ? hour_of(time) : 0;
        candidate.matching =
            has_time && !has_derived_id && !is_signed_by_firn(fields) ? BY_ID_AND_TIME : BY_ID;
        key_extractor_run(retrier->merges[candidate.matching].extractor, &event, 0, &candidate.key);
    }
    if (!candidate.key.high) {
        retrier->result->unreadable++;
        return STATUS_OK;
    }

    bool is_free;
    enum status status = is_done_streaming(retrier, report.mark, time, &is_free, err);
    retrier->result->held_back += !is_free;
    if (status != STATUS_OK || !is_free)
        return status;
    struct merge *merge = &retrier->merges[candidate.matching];
    retrier->candidates[item] = candidate;
    key_set_mark(&merge->keys, candidate.key, 1);
    spans_add(&merge->spans,
              candidate.matching == BY_ID ? all_time() : interval_at(UNIT_DAY, candidate.hour));
    return STATUS_OK;
}

/* One commit. */
struct attempt {
    struct retrier *retrier;
    enum matching matching;
    struct replay_plan plan; /* One task, for the deduplication to count in. */
    struct dedup *dedup;
    struct chunk chunk;
    struct replayed_interval *intervals;
    struct key_set passed; /* The identities of the events that have a row after the commit. */
    struct key_set keys;   /* Of their rows. */
    json_t *record;        /* The batch refers to it from the start, and the commit fills it. */
};

static enum status submit_chunk(struct attempt *attempt, struct error *err)
{
    enum status status = dedup_admit(attempt->dedup, &attempt->chunk, err);
    if (status == STATUS_OK)
        status = pipeline_submit(attempt->retrier->job->pipeline, &attempt->chunk, err);
    chunk_clear(&attempt->chunk);
    return status;
}

static enum status feed_event(void *context, size_t item, const struct chunk *chunk, size_t index,
                              struct error *err)
{
    struct attempt *attempt = context;
    const struct candidate *candidate = &attempt->retrier->candidates[item];
    if (candidate->matching != attempt->matching)
        return STATUS_OK;
    struct chunk_event event = chunk->events.items[index];
    event.origin.tag = dedup_tag(&attempt->plan, attempt->plan.tasks.items, false);
    chunk_copy_event(&attempt->chunk, chunk, &event, candidate->key);
    return attempt->chunk.bytes.len < SPILL_CHUNK_BYTES ? STATUS_OK : submit_chunk(attempt, err);
}

static enum status feed_events(struct attempt *attempt, struct error *err)
{
    enum status status = backlog_visit_pending(attempt->retrier->backlog, feed_event, attempt, err);
    if (status == STATUS_OK)
        status = submit_chunk(attempt, err);
    return status == STATUS_OK ? dedup_end(attempt->dedup, err) : status;
}

static int compare_with_interval(const void *hour, const void *interval)
{
    int64_t time = *(const int64_t *)hour * MICROS_PER_HOUR;
    const struct replayed_interval *range = interval;
    return time < range->from ? -1 : time >= range->to;
}

/* Also counts the rows of each interval. */
static void find_passed(struct attempt *attempt, size_t interval_count)
{
    const struct retrier *retrier = attempt->retrier;
    for (size_t i = 0; i < retrier->backlog->items.count; i++) {
        const struct candidate *candidate = &retrier->candidates[i];
        if (candidate->matching != attempt->matching ||
            !dedup_has_row(attempt->dedup, candidate->key))
            continue;
        key_set_mark(&attempt->passed, retrier->backlog->items.items[i].identity, 1);
        struct replayed_interval *interval =
            bsearch(&candidate->hour, attempt->intervals, interval_count, sizeof *interval,
                    compare_with_interval);
        /* An offset from UTC can put a time just outside the years 1 to 9999. */
        interval = interval ? interval : attempt->intervals;
        interval->rows += !key_set_mark(&attempt->keys, candidate->key, 1);
    }
}

static enum status explain(const struct attempt *attempt, const struct replay_batch *batch,
                           struct error *err)
{
    struct retry_result *result = attempt->retrier->result;
    struct warehouse *table = attempt->retrier->job->config.warehouse;
    struct replay_batch counting = *batch;
    counting.possible_keys = &attempt->keys;
    counting.counts_kept = true;
    json_t *cost = json_object();
    result->batches = result->batches ? result->batches : json_array();
    json_array_append_new(result->batches, cost);
    enum status status = table->replay->explain(table, &counting, cost, err);
    result->is_added_unknown |= !json_object_get(cost, "kept");
    batch->effect->added = (int64_t)attempt->keys.count - member_number(cost, "kept", 0);
    json_object_del(cost, "kept");
    return status;
}

static enum status commit_attempt(struct attempt *attempt, const struct replay_batch *batch,
                                  struct error *err)
{
    struct retrier *retrier = attempt->retrier;
    struct job *job = retrier->job;
    find_passed(attempt, batch->interval_count);
    if (!attempt->passed.count)
        return pipeline_give_up(job->pipeline, &job->result, err);

    json_object_update_new(attempt->record,
                           failed_ledger_record(retrier->backlog, &attempt->passed));
    enum status status = job_is_dry_run(job) ? explain(attempt, batch, err) : STATUS_OK;
    if (status == STATUS_OK)
        status = pipeline_commit(job->pipeline, &(struct commit){.operation = "retry"},
                                 &job->result, err);
    if (status != STATUS_OK)
        return status;
    VEC_EACH (item, &retrier->backlog->items)
        if (key_set_flags(&attempt->passed, item->identity))
            backlog_settle(retrier->backlog, item);
    retrier->result->passed += (int64_t)attempt->passed.count;
    retrier->result->added += batch->effect->added;
    return STATUS_OK;
}

static enum status merge_events(struct retrier *retrier, enum matching matching, struct error *err)
{
    const struct merge *merge = &retrier->merges[matching];
    struct pipeline *pipeline = retrier->job->pipeline;
    struct task task = {.missing_schemas = json_array()};
    struct attempt attempt = {retrier, matching, .plan.tasks = {.items = &task, .count = 1},
                              .intervals = xcalloc(merge->spans.count, sizeof *attempt.intervals),
                              .record = json_object()};
    for (size_t i = 0; i < merge->spans.count; i++)
        attempt.intervals[i] =
            (struct replayed_interval){merge->spans.items[i].from * MICROS_PER_HOUR,
                                       merge->spans.items[i].to * MICROS_PER_HOUR, 0};
    const struct replay_batch batch = {
        .strategy = STRATEGY_MERGE,
        .time_column = atomic_fields[merge->request.time_field].name,
        .intervals = attempt.intervals,
        .interval_count = merge->spans.count,
        .key = merge->request.key,
        .key_count = merge->request.key_count,
        .possible_keys = &merge->keys,
        .watermark = retrier->stream.time,
        .offsets = &retrier->offsets,
        .ledger = FAILED_LEDGER,
        .record = failed_ledger_give_record,
        .context = attempt.record,
        .effect = &(struct replay_effect){0},
        .vacancy = &(struct vacancy){0},
    };
    attempt.dedup = dedup_new(pipeline, &merge->key_rules, &attempt.plan, NULL, INT64_MAX);

    enum status status = pipeline_begin(pipeline, &batch, err);
    if (status == STATUS_OK)
        status = feed_events(&attempt, err);
    if (status == STATUS_OK)
        status = commit_attempt(&attempt, &batch, err);
    if (status != STATUS_OK)
        pipeline_abort(pipeline);

    dedup_free(attempt.dedup);
    chunk_release(&attempt.chunk);
    key_set_release(&attempt.passed);
    key_set_release(&attempt.keys);
    json_decref(attempt.record);
    json_decref(task.missing_schemas);
    free(attempt.intervals);
    return status;
}

static void retrier_release(struct retrier *retrier)
{
    for (int matching = 0; matching < MATCHINGS; matching++) {
        key_extractor_free(retrier->merges[matching].extractor);
        key_set_release(&retrier->merges[matching].keys);
        vec_release(&retrier->merges[matching].spans);
    }
    map_release(&retrier->topics, NULL);
    vec_release(&retrier->offsets);
    transformer_free(retrier->transformer);
    report_reader_release(&retrier->reports);
    arena_release(&retrier->arena);
    free(retrier->candidates);
}

enum status backlog_retry(struct backlog *backlog, struct job *job, bool ignores_stream,
                          struct retry_result *result, struct error *err)
{
    struct warehouse *table = job->config.warehouse;
    /* An event whose schema is still missing must not keep the others from loading. */
    job->config.transform.exit_on_missing_schema = false;
    result->held_back = result->unreadable = 0;
    struct retrier retrier = {
        .backlog = backlog,
        .job = job,
        .result = result,
        .candidates = xcalloc(backlog->items.count + 1, sizeof *retrier.candidates),
        .transformer = transformer_new(NULL, &job->config.transform, NULL, NULL),
        .ignores_stream = ignores_stream,
    };
    enum status status = prepare_merges(&retrier, err);
    if (status == STATUS_OK && !ignores_stream)
        status = table->replay->stream(table, &retrier.stream, err);
    if (status == STATUS_OK)
        status = backlog_visit_pending(backlog, add_candidate, &retrier, err);
    for (enum matching matching = BY_ID_AND_TIME; matching < MATCHINGS; matching++)
        if (status == STATUS_OK && retrier.merges[matching].keys.count)
            status = merge_events(&retrier, matching, err);
    retrier_release(&retrier);
    return status;
}
