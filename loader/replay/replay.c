/* A replay goes in rounds: read the ledger, list the archive, index its new files, plan, and load
 * batch by batch. Any conflict ends the round, and the next starts from what is committed. */
#include "loader/replay/replay.h"

#include "base/clock.h"
#include "base/log.h"
#include "loader/replay/archive.h"
#include "loader/replay/feed.h"
#include "loader/replay/recorder.h"

#define FIRST_PAUSE (20 * MICROS_PER_MILLI)

enum { MAX_FRUITLESS_ROUNDS = 10 }; /* Rounds in a row in which the ledger did not grow. */

struct replay {
    const struct request *request;
    struct job *job;
    struct warehouse *table;
    struct summary *summary;
    char *archive, *ledger_name;
    json_t *file_indexes;
    struct spans done;
    size_t record_count;
};

struct round {
    struct arena arena;
    struct key_rules key_rules;
    struct ledger_state ledger;
    struct recorder recorder;
    struct listing listing;
    struct replay_plan plan;
    struct vacancy vacancy;
    const struct listed_file *damaged; /* The file that stopped the indexing, or NULL. */
    struct guard *guard;               /* Only for an overwrite. */
};

static bool is_lake(const struct replay *replay)
{
    return replay->table->maintenance != NULL;
}

static enum status read_table(struct replay *replay, struct round *round, struct error *err)
{
    struct warehouse *table = replay->table;
    const struct field *columns;
    json_t *ledgers = NULL;
    enum status status = table->ops->columns(table, &round->arena, &columns, err);
    if (status == STATUS_OK)
        status = key_rules_init(&round->key_rules, replay->request, &replay->job->config.transform,
                                columns, &round->arena, err);
    if (status == STATUS_OK)
        status = table->replay->ledgers(table, replay->ledger_name, &ledgers, err);
    const json_t *records = json_object_get(ledgers, replay->ledger_name);
    if (status == STATUS_OK)
        status = ledger_state_fold(&round->ledger, records, err);
    ledger_warn_if_lost(records);
    recorder_start(&round->recorder, records);
    replay->record_count = json_array_size(records);
    json_decref(ledgers);
    return status;
}

static enum status find_settled(struct replay *replay, int64_t *hour, struct error *err)
{
    struct stream_progress *stream = &replay->summary->stream;
    enum status status = replay->request->ignores_stream
                             ? STATUS_OK
                             : replay->table->replay->stream(replay->table, stream, err);
    *hour = !stream->exists ? INT64_MAX
            : !stream->time ? NO_HOUR
                            : hour_of(MIN(stream->time, clock_now() - replay->request->settle));
    return status;
}

/* The intervals in which events failed for lack of a schema that a registry has now. */
static enum status find_reopened(struct replay *replay, struct round *round, struct spans *out,
                                 struct error *err)
{
    const struct missing_schema *schema;
    if (replay->request->strategy == STRATEGY_APPEND)
        return STATUS_OK;
    for (size_t cursor = 0; (schema = map_next(&round->ledger.missing_schemas, &cursor));) {
        struct schema_key key;
        struct view text = VIEW_NONE;
        if (!spans_overlap(&schema->spans, replay->request->range) ||
            !key_parse(view_of(schema->uri), &key))
            continue;
        enum status status =
            resolver_fetch(replay->job->config.resolver, &key, &round->arena, &text, err);
        if (status != STATUS_OK && status != STATUS_BAD_EVENT)
            return status;
        if (text.data)
            spans_add_all(out, &schema->spans);
    }
    *err = ERROR_INIT;
    return STATUS_OK;
}

static enum status make_plan(struct replay *replay, struct round *round, struct error *err)
{
    struct spans reopened = {0};
    struct plan_limits limits = {
        .done = &replay->done, .reopened = &reopened, .is_lake = is_lake(replay)};
    enum status status = read_table(replay, round, err);
    if (status == STATUS_OK)
        status = find_settled(replay, &limits.settled, err);
    if (status == STATUS_OK)
        status = find_reopened(replay, round, &reopened, err);
    if (status == STATUS_OK)
        status = archive_list(replay->request, &round->ledger, &round->listing, err);
    if (status == STATUS_OK)
        status = index_archive(&round->listing, &round->key_rules, replay->job->config.threads,
                               replay->file_indexes, &round->ledger, &round->plan.files,
                               &round->damaged, err);
    if (status == STATUS_OK)
        summary_note_unreadable(replay->summary, &round->plan.files);
    if (status == STATUS_OK)
        status = replay_plan_make(&round->plan, replay->request, &round->ledger, &limits, err);
    replay->summary->unended.count = replay->summary->unsettled.count = 0;
    spans_add_all(&replay->summary->unended, &round->plan.unended);
    spans_add_all(&replay->summary->unsettled, &round->plan.unsettled);
    vec_release(&reopened);
    return status;
}

/* Sets the intervals in which the table's rows may change, and returns their number. */
static size_t list_intervals(const struct request *request, const struct planned_batch *planned,
                             struct replayed_interval *out)
{
    size_t count = 0;
    for (size_t i = 0; i < planned->task_count; i++) {
        const struct task *task = &planned->tasks[i];
        if (task->span.from != NO_HOUR && (task->has_input || request->is_static))
            out[count++] =
                (struct replayed_interval){task->span.from * MICROS_PER_HOUR,
                                           task->span.to * MICROS_PER_HOUR, task_rows(task)};
    }
    return count;
}

static enum status explain(struct warehouse *table, const struct replay_batch *batch, json_t **out,
                           struct error *err)
{
    if (!batch->interval_count)
        return STATUS_OK;
    *out = json_pack("{so so}", "from", hour_to_json(hour_of(batch->intervals[0].from)), "to",
                     hour_to_json(hour_of(batch->intervals[batch->interval_count - 1].to)));
    return table->replay->explain(table, batch, *out, err);
}

/* A batch, from its beginning until its commit has ended. */
struct loading {
    const struct planned_batch *planned;
    struct replayed_interval *intervals;
    struct replay_batch batch;
    json_t *cost;
};

static struct loading *loading_new(struct replay *replay, struct round *round, size_t index)
{
    const struct request *request = replay->request;
    const struct planned_batch *planned = &round->plan.batches.items[index];
    struct replayed_interval *intervals = xcalloc(planned->task_count + 1, sizeof *intervals);
    struct loading *loading = xmalloc(sizeof *loading);
    *loading = (struct loading){.planned = planned, .intervals = intervals};
    loading->batch = (struct replay_batch){
        .strategy = request->strategy,
        .time_column = round->recorder.time_column,
        .intervals = intervals,
        .interval_count = list_intervals(request, planned, intervals),
        .key = request->key,
        .key_count = request->key_count,
        .lookback = request->lookback,
        .replaces = request->restates && request->strategy == STRATEGY_MERGE,
        .is_static = request->is_static,
        .watermark = replay->summary->stream.time,
        .ledger = replay->ledger_name,
        .record = recorder_record,
        .context = &round->recorder,
        .effect = &replay->summary->effect,
        .vacancy = &round->vacancy,
    };
    if (round->guard)
        guard_begin(round->guard, planned, &loading->batch);
    return loading;
}

static void loading_free(struct loading *loading)
{
    if (!loading)
        return;
    json_decref(loading->cost);
    free(loading->intervals);
    free(loading);
}

static enum status fill(struct replay *replay, struct feed *feed, struct loading *loading,
                        struct error *err)
{
    enum status status = feed_batch(feed, loading->planned, err);
    if (status != STATUS_OK)
        return status;
    list_intervals(replay->request, loading->planned, loading->intervals); /* Now with rows. */
    return job_is_dry_run(replay->job)
               ? explain(replay->table, &loading->batch, &loading->cost, err)
               : STATUS_OK;
}

/* Whether the batch may be filled while the previous batch commits. With a lookback it needs the
 * previous batch's rows, and an overwrite's guard can follow only one batch at a time. */
static bool may_overlap(const struct replay *replay, const struct round *round,
                        const struct planned_batch *batch)
{
    struct error ignored;
    return is_lake(replay) && replay->job->config.threads > 1 && !job_is_dry_run(replay->job) &&
           !replay->request->lookback && !round->guard &&
           recorder_check(&round->recorder, batch, &ignored) == STATUS_OK;
}

/* Unless `next` is NULL, that batch is begun and filled meanwhile. */
static enum status commit_batch(struct replay *replay, struct round *round, struct feed *feed,
                                const struct loading *loading, struct loading *next,
                                struct error *err)
{
    struct job *job = replay->job;
    const struct commit commit = {.operation = "replay"};
    const struct planned_batch *planned = round->recorder.batch = loading->planned;
    uint64_t commits = job->result.commits;
    enum status next_status = STATUS_OK;
    enum status status = next ? pipeline_start_commit(job->pipeline, &commit, &next->batch, err)
                              : pipeline_commit(job->pipeline, &commit, &job->result, err);
    struct error next_err;
    if (status == STATUS_OK && next) {
        next_status = fill(replay, feed, next, &next_err);
        status = pipeline_finish_commit(job->pipeline, &job->result, err);
    }
    if (status != STATUS_OK)
        return status;

    job->result.commits = commits + !job_is_dry_run(job);
    recorder_landed(&round->recorder);
    summary_add(replay->summary, planned, json_incref(loading->cost));
    if (round->guard)
        guard_add_losses(round->guard, &replay->summary->losses);
    for (size_t i = 0; i < planned->task_count; i++)
        spans_add(&replay->done, planned->tasks[i].span);
    if (next_status != STATUS_OK)
        *err = next_err;
    return next_status;
}

static enum status load_each(struct replay *replay, struct round *round, struct feed *feed,
                             struct error *err)
{
    const struct planned_batch *batches = round->plan.batches.items;
    size_t count = round->plan.batches.count;
    struct loading *next = NULL;
    enum status status = STATUS_OK;
    for (size_t i = 0; i < count && status == STATUS_OK; i++) {
        struct loading *loading = next;
        if (!loading) {
            loading = loading_new(replay, round, i);
            status = recorder_check(&round->recorder, loading->planned, err);
            if (status == STATUS_OK)
                status = pipeline_begin(replay->job->pipeline, &loading->batch, err);
            if (status == STATUS_OK)
                status = fill(replay, feed, loading, err);
        }
        bool overlaps = i + 1 < count && may_overlap(replay, round, &batches[i + 1]);
        next = overlaps ? loading_new(replay, round, i + 1) : NULL;
        if (status == STATUS_OK)
            status = commit_batch(replay, round, feed, loading, next, err);
        if (status != STATUS_OK)
            pipeline_abort(replay->job->pipeline);
        loading_free(loading);
    }
    loading_free(next);
    return status;
}

static const char *find_blind_spot(const struct replay *replay)
{
    if (json_array_size(replay->summary->unreadable))
        return "the unreadable files";
    return replay->request->paths->count ? "files outside --path" : NULL;
}

static enum status load_batches(struct replay *replay, struct round *round, struct error *err)
{
    const struct request *request = replay->request;
    /* Without --restate, a repeat of an earlier batch's key is found among the table's rows. */
    int64_t memory = request->restates ? request->lookback : 0;
    if (request->strategy == STRATEGY_OVERWRITE)
        round->guard = guard_new(request, replay->job->config.sink, find_blind_spot(replay));
    struct dedup *dedup =
        dedup_new(replay->job->pipeline, &round->key_rules, &round->plan, round->guard, memory);
    struct feed *feed = feed_new(&round->plan, &round->key_rules, replay->job, dedup,
                                 replay->file_indexes, request->restates);
    enum status status = load_each(replay, round, feed, err);
    feed_free(feed);
    dedup_free(dedup);
    guard_free(round->guard);
    return status;
}

/* Commits a record without intervals, so that `firn intervals` can name the file. */
static void record_damage(struct replay *replay, struct round *round)
{
    char *name = archive_file_name(round->damaged);
    struct known_file *file = map_get(&round->ledger.files, view_of(name));
    if (!job_is_dry_run(replay->job) && !(file && file->is_damaged)) {
        json_t *note = json_pack("{ss sb}", "name", name, "damaged", true);
        ledger_state_add_file_index(&round->ledger, note)->unrecorded = note;
        vec_push(&round->plan.batches, (struct planned_batch){0});
        uint64_t commits = replay->job->result.commits;
        struct error err = ERROR_INIT;
        if (load_batches(replay, round, &err) != STATUS_OK)
            log_warning("cannot note in the ledger that '%s' is unreadable: %s", name, err.text);
        replay->job->result.commits = commits; /* No interval was loaded. */
    }
    free(name);
}

static enum status run_round(struct replay *replay, struct error *err)
{
    struct round round = {
        .recorder = {replay->archive, atomic_fields[replay->request->time_field].name,
                     replay->request, .ledger = &round.ledger},
        .listing.retry = replay->job->config.retry,
    };
    enum status status = make_plan(replay, &round, err);
    if (status == STATUS_OK)
        status = load_batches(replay, &round, err);
    else if (round.damaged)
        record_damage(replay, &round);
    replay_plan_release(&round.plan);
    listing_release(&round.listing);
    recorder_release(&round.recorder);
    ledger_state_release(&round.ledger);
    arena_release(&round.arena);
    return status;
}

static enum status run_rounds(struct replay *replay, struct error *err)
{
    for (int fruitless = 0;;) {
        size_t record_count = replay->record_count;
        enum status status = run_round(replay, err);
        fruitless = replay->record_count > record_count ? 1 : fruitless + 1;
        if (status != STATUS_CONFLICT || fruitless == MAX_FRUITLESS_ROUNDS)
            return status;
        log_note("%s; planning anew", err->text);
        clock_sleep(retry_delay(FIRST_PAUSE, fruitless));
    }
}

enum status replay_run(const struct request *request, struct job *job, struct summary *summary,
                       struct error *err)
{
    struct transform_rules *rules = &job->config.transform;
    rules->placing_field = request->time_field;
    rules->naming_fields = request->naming_fields;
    rules->naming_count = request->naming_count;
    rules->needs_own_id = request_key_has(request, ATOMIC_EVENT_ID);
    rules->needs_own_time = request->time_field == ATOMIC_COLLECTOR_TSTAMP ||
                            request_key_has(request, ATOMIC_COLLECTOR_TSTAMP);

    struct replay replay = {request,
                            job,
                            job->config.warehouse,
                            summary,
                            .archive = archive_identity(request->archive),
                            .file_indexes = json_object()};
    replay.ledger_name = ledger_name(replay.archive, atomic_fields[request->time_field].name);
    enum status status =
        request->range.from < request->range.to ? run_rounds(&replay, err) : STATUS_OK;
    vec_release(&replay.done);
    json_decref(replay.file_indexes);
    free(replay.ledger_name);
    free(replay.archive);
    return status;
}
