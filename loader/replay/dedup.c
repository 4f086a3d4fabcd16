#include "loader/replay/dedup.h"

enum { MAX_MISSING_SCHEMAS = 100 }; /* For each interval. */
enum { KEY_SEEN = 1, KEY_RECOVERED = 2 };

/* The keys of one batch. */
struct generation {
    int64_t end_hour;
    struct key_set seen;
    struct key_set failed; /* While the pipeline works, only note_left_out uses it. */
};

struct dedup {
    struct pipeline *pipeline;
    struct replay_plan *plan;
    struct guard *guard;
    int64_t memory;
    struct generation current;
    VEC(struct generation) earlier;

    struct chunk held;
    struct spill_file spill;
    VEC(struct spilled) spilled;

    struct key_extractor *extractor; /* These two are for note_left_out. */
    uint64_t left_out;
};

static struct task *task_of(const struct dedup *dedup, const struct origin *origin)
{
    return &dedup->plan->tasks.items[origin->tag >> 1];
}

static void note_missing_schema(json_t *uris, struct view uri)
{
    size_t i;
    const json_t *known;
    json_array_foreach (uris, i, known)
        if (view_is(uri, json_string_value(known)))
            return;
    if (json_array_size(uris) < MAX_MISSING_SCHEMAS)
        json_array_append_new(uris, json_stringn(uri.data, uri.len));
}

static bool note_left_out(void *context, const struct event *event, const struct outcome *failure)
{
    struct dedup *dedup = context;
    struct task *task = task_of(dedup, &event->origin);
    struct row_key key;
    key_extractor_run(dedup->extractor, event, NO_HOUR, &key);
    if (key.high && !dedup->guard)
        key_set_mark(&dedup->current.failed, key, KEY_SEEN);
    dedup->left_out++;
    ++*(failure ? &task->failed : &task->passed_over);
    if (failure && failure->missing_schema.data)
        note_missing_schema(task->missing_schemas, failure->missing_schema);
    if (event->origin.tag & 1)
        return true;
    /* What the guard cannot hold is stored now: twice is better than not at all. */
    return dedup->guard && failure && key.high &&
           !guard_hold(dedup->guard, key, failure->failed_event);
}

struct dedup *dedup_new(struct pipeline *pipeline, const struct key_rules *key_rules,
                        struct replay_plan *plan, struct guard *guard, int64_t memory)
{
    struct dedup *dedup = xmalloc(sizeof *dedup);
    *dedup =
        (struct dedup){pipeline, plan, guard, memory, .extractor = key_extractor_new(key_rules)};
    pipeline_watch(pipeline, (struct watcher){note_left_out, dedup});
    return dedup;
}

static void release_generation(struct generation *generation)
{
    key_set_release(&generation->seen);
    key_set_release(&generation->failed);
}

void dedup_free(struct dedup *dedup)
{
    pipeline_watch(dedup->pipeline, (struct watcher){0});
    release_generation(&dedup->current);
    VEC_EACH (generation, &dedup->earlier)
        release_generation(generation);
    vec_release(&dedup->earlier);
    chunk_release(&dedup->held);
    spill_file_release(&dedup->spill);
    vec_release(&dedup->spilled);
    key_extractor_free(dedup->extractor);
    free(dedup);
}

void dedup_begin(struct dedup *dedup, const struct planned_batch *batch)
{
    if (!batch->task_count)
        return;
    size_t kept = 0;
    VEC_EACH (generation, &dedup->earlier) {
        if ((batch->tasks[0].span.from - generation->end_hour) * MICROS_PER_HOUR < dedup->memory)
            dedup->earlier.items[kept++] = *generation;
        else
            release_generation(generation);
    }
    dedup->earlier.count = kept;
    dedup->current.end_hour = batch->tasks[batch->task_count - 1].span.to;
}

static bool has_row(const struct generation *generation, struct row_key key)
{
    unsigned flags = key_set_flags(&generation->seen, key);
    return (flags & KEY_RECOVERED) || (flags && !key_set_flags(&generation->failed, key));
}

bool dedup_has_row(const struct dedup *dedup, struct row_key key)
{
    VEC_EACH (generation, &dedup->earlier)
        if (has_row(generation, key))
            return true;
    return false;
}

enum status dedup_admit(struct dedup *dedup, struct chunk *chunk, struct error *err)
{
    size_t passed = 0;
    for (size_t i = 0; i < chunk->events.count; i++) {
        const struct chunk_event *event = &chunk->events.items[i];
        struct task *task = task_of(dedup, &event->origin);
        struct row_key key = chunk->keys.items[i];
        task->events++;
        if (key.high && dedup->guard)
            guard_note_event(dedup->guard, key);
        bool is_unique_key = key.high && !dedup->guard;
        if (is_unique_key && dedup_has_row(dedup, key))
            task->duplicates++;
        else if (is_unique_key && key_set_mark(&dedup->current.seen, key, KEY_SEEN))
            chunk_copy_event(&dedup->held, chunk, event, key);
        else
            chunk->events.items[passed++] = *event;
    }
    chunk->events.count = passed;
    if (dedup->held.bytes.len < SPILL_CHUNK_BYTES)
        return STATUS_OK;
    return spill_file_put(&dedup->spill, &dedup->held, vec_next(&dedup->spilled), err);
}

/* Submits the held events whose key still has no row. They go one at a time, since an event that
 * loads makes a duplicate of the next with its key. There are few of them. */
static enum status try_held(struct dedup *dedup, const struct chunk *held, struct error *err)
{
    struct chunk single = {0};
    enum status status = STATUS_OK;
    for (size_t i = 0; i < held->keys.count && status == STATUS_OK; i++) {
        const struct chunk_event *event = &held->events.items[i];
        struct row_key key = held->keys.items[i];
        if (has_row(&dedup->current, key)) {
            task_of(dedup, &event->origin)->duplicates++;
            continue;
        }
        uint64_t left_out = dedup->left_out;
        chunk_copy_event(&single, held, event, key);
        status = pipeline_submit(dedup->pipeline, &single, err);
        if (status == STATUS_OK)
            status = pipeline_drain(dedup->pipeline, err);
        if (status == STATUS_OK && dedup->left_out == left_out)
            key_set_mark(&dedup->current.seen, key, KEY_RECOVERED);
    }
    chunk_release(&single);
    return status;
}

enum status dedup_end(struct dedup *dedup, struct error *err)
{
    struct chunk shelved = {0};
    enum status status = pipeline_drain(dedup->pipeline, err);
    for (size_t i = 0; i < dedup->spilled.count && status == STATUS_OK; i++) {
        status = spilled_take(&dedup->spilled.items[i], &shelved, err);
        if (status == STATUS_OK)
            status = try_held(dedup, &shelved, err);
    }
    if (status == STATUS_OK)
        status = try_held(dedup, &dedup->held, err);
    chunk_release(&shelved);
    if (status != STATUS_OK)
        return status;

    chunk_release(&dedup->held);
    dedup->spilled.count = 0;
    spill_file_trim(&dedup->spill);
    if (dedup->memory)
        vec_push(&dedup->earlier, dedup->current);
    else
        release_generation(&dedup->current);
    dedup->current = (struct generation){0};
    return STATUS_OK;
}
