#include "loader/replay/sieve.h"

enum { MOST_MISSING_SCHEMAS = 100 }; /* For each interval. */
enum { KEY_SEEN = 1, KEY_RECOVERED = 2 };

/* The keys of one batch. */
struct generation {
    int64_t end_hour;
    struct key_set seen;
    struct key_set failed; /* The watcher's, while the pipeline works. */
};

struct sieve {
    struct pipeline *pipeline;
    struct replay_plan *plan;
    struct guard *guard;
    int64_t memory;
    struct generation current;
    VEC(struct generation) earlier;

    struct parcel held;
    struct shelf shelf;
    VEC(struct receipt) receipts;

    struct placer *placer; /* The watcher's, as is the count. */
    uint64_t left_out;
};

static struct task *task_of(const struct sieve *sieve, const struct origin *origin)
{
    return &sieve->plan->tasks.items[origin->tag >> 1];
}

static void note_missing_schema(json_t *uris, struct view uri)
{
    size_t i;
    const json_t *known;
    json_array_foreach (uris, i, known)
        if (view_is(uri, json_string_value(known)))
            return;
    if (json_array_size(uris) < MOST_MISSING_SCHEMAS)
        json_array_append_new(uris, json_stringn(uri.data, uri.len));
}

static bool note_left_out(void *context, const struct event *event, const struct outcome *failure)
{
    struct sieve *sieve = context;
    struct task *task = task_of(sieve, &event->origin);
    struct row_key key;
    placer_place(sieve->placer, event, NO_HOUR, &key);
    if (key.high && !sieve->guard)
        key_set_mark(&sieve->current.failed, key, KEY_SEEN);
    sieve->left_out++;
    ++*(failure ? &task->failed : &task->repeats);
    if (failure && failure->missing_schema.data)
        note_missing_schema(task->missing_schemas, failure->missing_schema);
    if (event->origin.tag & 1)
        return true;
    /* What the guard cannot hold is stored now: twice is better than not at all. */
    return sieve->guard && failure && key.high &&
           !guard_hold(sieve->guard, key, failure->failed_event);
}

struct sieve *sieve_new(struct pipeline *pipeline, const struct placing *placing,
                        struct replay_plan *plan, struct guard *guard, int64_t memory)
{
    struct sieve *sieve = xmalloc(sizeof *sieve);
    *sieve = (struct sieve){pipeline, plan, guard, memory, .placer = placer_new(placing)};
    pipeline_watch(pipeline, (struct watcher){note_left_out, sieve});
    return sieve;
}

static void release_generation(struct generation *generation)
{
    key_set_release(&generation->seen);
    key_set_release(&generation->failed);
}

void sieve_free(struct sieve *sieve)
{
    pipeline_watch(sieve->pipeline, (struct watcher){0});
    release_generation(&sieve->current);
    VEC_EACH (generation, &sieve->earlier)
        release_generation(generation);
    vec_release(&sieve->earlier);
    parcel_release(&sieve->held);
    shelf_release(&sieve->shelf);
    vec_release(&sieve->receipts);
    placer_free(sieve->placer);
    free(sieve);
}

void sieve_begin(struct sieve *sieve, const struct planned_batch *batch)
{
    if (!batch->task_count)
        return;
    size_t kept = 0;
    VEC_EACH (generation, &sieve->earlier) {
        if ((batch->tasks[0].span.from - generation->end_hour) * MICROS_PER_HOUR < sieve->memory)
            sieve->earlier.items[kept++] = *generation;
        else
            release_generation(generation);
    }
    sieve->earlier.count = kept;
    sieve->current.end_hour = batch->tasks[batch->task_count - 1].span.to;
}

static bool has_row(const struct generation *generation, struct row_key key)
{
    unsigned flags = key_set_flags(&generation->seen, key);
    return (flags & KEY_RECOVERED) || (flags && !key_set_flags(&generation->failed, key));
}

static bool had_row(const struct sieve *sieve, struct row_key key)
{
    VEC_EACH (generation, &sieve->earlier)
        if (has_row(generation, key))
            return true;
    return false;
}

enum status sieve_pass(struct sieve *sieve, struct parcel *parcel, struct error *err)
{
    struct chunk *chunk = &parcel->chunk;
    size_t passed = 0;
    for (size_t i = 0; i < chunk->events.count; i++) {
        const struct chunk_event *event = &chunk->events.items[i];
        struct task *task = task_of(sieve, &event->origin);
        struct row_key key = parcel->keys.items[i];
        task->events++;
        if (key.high && sieve->guard)
            guard_note_event(sieve->guard, key);
        bool is_unique_key = key.high && !sieve->guard;
        if (is_unique_key && had_row(sieve, key))
            task->duplicates++;
        else if (is_unique_key && key_set_mark(&sieve->current.seen, key, KEY_SEEN))
            parcel_add(&sieve->held, chunk, event, key);
        else
            chunk->events.items[passed++] = *event;
    }
    chunk->events.count = passed;
    enum status status = pipeline_submit(sieve->pipeline, chunk, err);
    if (status == STATUS_OK && sieve->held.chunk.bytes.len >= PARCEL_BYTES)
        status = shelf_put(&sieve->shelf, &sieve->held, vec_next(&sieve->receipts), err);
    return status;
}

/* One at a time, since each decides for the next. Few get this far. */
static enum status try_held(struct sieve *sieve, const struct parcel *held, struct error *err)
{
    struct parcel single = {0};
    enum status status = STATUS_OK;
    for (size_t i = 0; i < held->keys.count && status == STATUS_OK; i++) {
        const struct chunk_event *event = &held->chunk.events.items[i];
        struct row_key key = held->keys.items[i];
        if (has_row(&sieve->current, key)) {
            task_of(sieve, &event->origin)->duplicates++;
            continue;
        }
        uint64_t left_out = sieve->left_out;
        single.keys.count = 0;
        parcel_add(&single, &held->chunk, event, key);
        status = pipeline_submit(sieve->pipeline, &single.chunk, err);
        if (status == STATUS_OK)
            status = pipeline_drain(sieve->pipeline, err);
        if (status == STATUS_OK && sieve->left_out == left_out)
            key_set_mark(&sieve->current.seen, key, KEY_RECOVERED);
    }
    parcel_release(&single);
    return status;
}

enum status sieve_end(struct sieve *sieve, struct error *err)
{
    struct parcel shelved = {0};
    enum status status = pipeline_drain(sieve->pipeline, err);
    for (size_t i = 0; i < sieve->receipts.count && status == STATUS_OK; i++) {
        status = shelf_take(&sieve->shelf, sieve->receipts.items[i], &shelved, err);
        if (status == STATUS_OK)
            status = try_held(sieve, &shelved, err);
    }
    if (status == STATUS_OK)
        status = try_held(sieve, &sieve->held, err);
    parcel_release(&shelved);
    if (status != STATUS_OK)
        return status;

    parcel_release(&sieve->held);
    sieve->receipts.count = 0;
    if (sieve->memory)
        vec_push(&sieve->earlier, sieve->current);
    else
        release_generation(&sieve->current);
    sieve->current = (struct generation){0};
    return STATUS_OK;
}
