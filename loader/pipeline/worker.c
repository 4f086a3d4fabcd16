#include "loader/pipeline/worker.h"

#include "base/clock.h"
#include "loader/erasure/failed_events.h"
#include "transform/failed_event.h"

static void count_drops(void *context, struct view schema, size_t count, struct view example)
{
    struct worker *worker = context;
    worker->stats.dropped_keys += count;
    stats_count(&worker->stats.drops, schema, count, example, worker->order);
}

void worker_plan(struct worker *worker, struct planner *planner,
                 const struct transform_rules *rules)
{
    worker->transformer = transformer_new(planner, rules, count_drops, worker);
}

/* Failed events are stored at least once, so the same one may well be read twice. */
static bool is_repeat(struct batch *batch, const struct event *event, struct view mark)
{
    XXH128_hash_t digest = XXH3_128bits(mark.data, mark.len);
    struct view key = {(const char *)&digest, sizeof digest};
    pthread_mutex_lock(&batch->lock);
    bool seen = map_get(&batch->reloaded, key) != NULL;
    map_put(&batch->reloaded, key, batch);
    if (seen && batch->watcher.left_out)
        batch->watcher.left_out(batch->watcher.context, event, NULL);
    pthread_mutex_unlock(&batch->lock);
    return seen;
}

static bool hold_back_if_erased(struct worker *worker, const struct event *event,
                                const struct outcome *outcome, bool has_failed)
{
    struct batch *batch = worker->batch;
    if (has_failed
            ? !is_failed_event_erased(worker->sieve.list, outcome->failed_event, worker->load_time)
            : !sieve_catches(&worker->sieve, &outcome->row))
        return false;
    worker->stats.erased++;
    pthread_mutex_lock(&batch->lock);
    if (batch->watcher.left_out)
        batch->watcher.left_out(batch->watcher.context, event, NULL);
    pthread_mutex_unlock(&batch->lock);
    return true;
}

static enum status unlock_with_sink_status(struct batch *batch, struct error *err)
{
    enum status status = batch->sink_status;
    if (status != STATUS_OK)
        *err = batch->sink_failure;
    pthread_mutex_unlock(&batch->lock);
    return status;
}

enum status batch_store_failed(struct batch *batch, struct error *err)
{
    pthread_mutex_lock(&batch->lock);
    if (batch->sink && batch->sink_status == STATUS_OK)
        batch->sink_status = batch->sink->ops->flush(batch->sink, &batch->sink_failure);
    return unlock_with_sink_status(batch, err);
}

static enum status keep_failed(struct worker *worker, const struct event *event,
                               const struct outcome *outcome, struct error *err)
{
    struct batch *batch = worker->batch;
    struct buf place = BUF_INIT;
    buf_add_origin(&place, &event->origin);
    stats_count(&worker->stats.causes, view_of(outcome->cause), 1, buf_view(&place), worker->order);
    buf_release(&place);
    schema_stats_add_failure(&worker->stats.schemas, outcome);
    worker->stats.failed++;

    pthread_mutex_lock(&batch->lock);
    struct watcher watcher = batch->watcher;
    bool stores = !watcher.left_out || watcher.left_out(watcher.context, event, outcome);
    struct sink *sink = batch->sink;
    if (stores && sink && batch->sink_status == STATUS_OK)
        batch->sink_status = sink->ops->add(sink, outcome->failed_event, &batch->sink_failure);
    return unlock_with_sink_status(batch, err);
}

static COLD void count_adjustments(struct worker *worker, const struct event *event,
                                   const struct outcome *outcome)
{
    struct load_stats *stats = &worker->stats;
    struct buf place = BUF_INIT;
    buf_add_origin(&place, &event->origin);
    for (size_t i = 0; i < outcome->adjustment_count; i++) {
        struct adjustment adjustment = outcome->adjustments[i];
        char *name = xasprintf("'%s' %s", adjustment.field,
                               adjustment.is_rounded ? "was rounded" : "became null");
        stats_count(&stats->adjustments, view_of(name), 1, buf_view(&place), worker->order);
        stats->rounded += adjustment.is_rounded;
        stats->nulled += !adjustment.is_rounded;
        free(name);
    }
    buf_release(&place);
}

/* The ticket says which worker has the event, and where. The name of the event's schema is kept
 * after the event and its message's id. */
static struct row_source keep_event(struct worker *worker, const struct event *event,
                                    struct view schema)
{
    struct chunk *kept = &worker->kept;
    struct origin origin = event->origin;
    uint64_t ticket = (uint64_t)worker->number << 32 | kept->events.count;
    size_t start = kept->bytes.len;
    buf_add_view(&kept->bytes, event->bytes);
    chunk_add(kept, (struct chunk_event){start, event->bytes.len, event->full_len, origin, NULL});
    buf_add_view(&kept->bytes, schema);
    buf_add_char(&kept->bytes, '\0');
    return (struct row_source){
        {origin.source, origin.partition}, origin.index, origin.position, ticket};
}

enum status worker_refuse(struct worker *worker, const struct chunk *kept,
                          const struct row_error *row_error, struct error *err)
{
    struct event event =
        chunk_event_at(&kept[row_error->ticket >> 32], (uint32_t)row_error->ticket);
    struct row_rejection rejection = {row_error->cause, row_error->detail, row_error->size,
                                      row_error->size_limit};
    struct outcome outcome;
    transformer_begin(worker->transformer, clock_now());
    transformer_refuse(worker->transformer, &event, &rejection, &outcome);
    outcome.schema = view_of(event.origin.message_id.data + event.origin.message_id.len);
    schema_stats_take_back(&worker->stats.schemas, outcome.schema.data);
    return keep_failed(worker, &event, &outcome, err);
}

static void keep_newest(struct worker *worker, const char *topic, int64_t time)
{
    VEC_EACH (seen, &worker->newest) {
        if (seen->topic == topic) {
            seen->time = MAX(seen->time, time);
            return;
        }
    }
    vec_push(&worker->newest, (struct topic_time){topic, time});
}

static enum status process_event(struct worker *worker, const struct event *event,
                                 struct error *err)
{
    struct load_stats *stats = &worker->stats;
    struct outcome outcome;
    enum status status = transformer_run(worker->transformer, event, &outcome, err);
    if (unlikely(status != STATUS_OK && status != STATUS_BAD_EVENT)) {
        struct buf place = BUF_INIT;
        buf_add_origin(&place, &event->origin);
        error_prefix(err, "%s", buf_string(&place));
        buf_release(&place);
        return status;
    }
    if (unlikely(outcome.mark.data) && is_repeat(worker->batch, event, outcome.mark)) {
        stats->repeats++;
        return STATUS_OK;
    }
    if (unlikely(worker->sieve.list->count) &&
        hold_back_if_erased(worker, event, &outcome, status == STATUS_BAD_EVENT))
        return STATUS_OK;
    stats->reloaded += outcome.mark.data != NULL;
    stats->repaired += outcome.repaired;
    keep_oldest(&stats->oldest_message_time, event->origin.time);
    if (unlikely(status == STATUS_BAD_EVENT)) {
        worker->batch->failed++;
        return keep_failed(worker, event, &outcome, err);
    }

    stats->loaded++;
    if (worker->batch->is_stream)
        schema_stats_add_row(&stats->schemas, &outcome);
    stats->lacking_id += outcome.lacks.id;
    stats->lacking_time += outcome.lacks.time;
    if (unlikely(outcome.adjustment_count))
        count_adjustments(worker, event, &outcome);
    keep_oldest(&stats->oldest_collector_time, outcome.collector_time);
    if (worker->batch->is_stream && outcome.collector_time <= worker->load_time)
        keep_newest(worker, event->origin.source, outcome.collector_time);
    if (worker->batch->keeps_events)
        outcome.row.source = keep_event(worker, event, schema_of_row(&outcome));
    struct writer *writer = worker->writer;
    return writer ? writer->ops->append(writer, &outcome.row, err) : STATUS_OK;
}

enum status worker_process(struct worker *worker, const struct chunk *chunk, uint64_t first,
                           struct error *err)
{
    /* A stream's window opens before most of its events exist. */
    worker->load_time = worker->batch->is_stream ? clock_now() : worker->batch->load_time;
    transformer_begin(worker->transformer, worker->load_time);
    for (size_t i = 0; i < chunk->events.count; i++) {
        struct event event = chunk_event_at(chunk, i);
        worker->order = first + i;
        enum status status = process_event(worker, &event, err);
        if (unlikely(status != STATUS_OK))
            return status;
    }
    if (worker->writer)
        worker->size = worker->writer->ops->size(worker->writer);
    worker->kept_size = worker->kept.bytes.len;
    return STATUS_OK;
}
