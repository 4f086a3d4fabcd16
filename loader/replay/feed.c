#include "loader/replay/feed.h"

#include "base/json_members.h"
#include "loader/pipeline/progress.h"
#include "loader/replay/file_index.h"
#include "loader/sources/files/files.h"

/* The memory for files that stay open between batches. A file that does not fit is read to its end,
 * and its events are shelved. Each counts for at least MIN_WAITING_BYTES, to bound descriptors. */
enum { MAX_WAITING_BYTES = 128 << 20, MIN_WAITING_BYTES = 1 << 20 };
/* The memory for events of later batches: in unfinished chunks, and in shelved ones. */
enum { MAX_EARLY_BYTES = 16 << 20, SPILL_MEMORY_BYTES = 16 << 20 };

/* A chunk of events that were read before their batch. */
struct shelved {
    size_t batch;
    struct spilled events;
};

/* A file of the plan. It is the producer of its portion of each batch in turn. */
struct feed_file {
    struct producer base;
    struct feed *feed;
    const struct known_file *file;
    size_t index;      /* In the feed's `files`. */
    int64_t next, end; /* Numbers of events in the file. No batch needs any from `end` on. */
    int64_t hour;      /* Of the previous event. */
    size_t waiting_bytes;
    bool has_changed;
    VEC(struct shelved) shelved;

    /* For the present portion. */
    int64_t portion_end;
    size_t next_shelved;
    struct chunk *early;       /* An unfinished chunk for each batch of the plan; or NULL. */
    VEC(size_t) early_batches; /* The batches whose chunk is in use. */
};

struct feed_worker {
    struct key_extractor *extractor;
    struct spill_file spill; /* One each, because writes to one file do not run in parallel. */
};

struct feed {
    const struct replay_plan *plan;
    struct job *job;
    struct dedup *dedup;
    json_t *file_indexes;
    bool restates;
    struct files *files;       /* In the order of their first use. */
    struct feed_file *sources; /* For each file of the plan. */
    struct feed_worker *workers;
    size_t batch;
    struct progress progress; /* Only worker 0 uses it. */
    _Atomic size_t waiting_bytes, early_bytes;
};

static enum status shelve(struct feed_file *source, struct feed_worker *worker, size_t batch,
                          struct error *err)
{
    source->feed->early_bytes -= source->early[batch].bytes.len;
    struct shelved *shelved = vec_next(&source->shelved);
    shelved->batch = batch;
    return spill_file_put(&worker->spill, &source->early[batch], &shelved->events, err);
}

static void release_early(struct feed_file *source)
{
    VEC_EACH (batch, &source->early_batches)
        chunk_release(&source->early[*batch]);
    vec_release(&source->early_batches);
    free(source->early);
    source->early = NULL;
}

static enum status shelve_early(struct feed_file *source, struct feed_worker *worker,
                                struct error *err)
{
    enum status status = STATUS_OK;
    VEC_EACH (batch, &source->early_batches)
        if (status == STATUS_OK && source->early[*batch].events.count)
            status = shelve(source, worker, *batch, err);
    release_early(source);
    return status;
}

static enum status keep_early(struct feed_file *source, struct feed_worker *worker, size_t batch,
                              const struct chunk *chunk, size_t index, struct error *err)
{
    if (!source->early)
        source->early = xcalloc(source->feed->plan->batches.count, sizeof *source->early);
    struct chunk *early = &source->early[batch];
    if (!early->events.capacity)
        vec_push(&source->early_batches, batch);
    chunk_copy_event(early, chunk, &chunk->events.items[index], chunk->keys.items[index]);
    source->feed->early_bytes += chunk->events.items[index].len;
    return early->bytes.len < SPILL_CHUNK_BYTES ? STATUS_OK : shelve(source, worker, batch, err);
}

static enum status fail_changed(struct feed_file *source, struct error *err)
{
    source->has_changed = true;
    return fail(err, STATUS_CONFLICT, "'%s' has changed while it was replayed",
                source->file->listed->path);
}

/* Leaves only the present batch's events in the chunk, and gives them their keys and tags. */
static enum status sort_out(struct feed_file *source, struct feed_worker *worker,
                            struct chunk *chunk, struct error *err)
{
    const struct feed *feed = source->feed;
    const struct file_hours *hours = &source->file->hours;
    const struct file_hour *hour = NULL;
    const struct task *task = NULL;
    enum status status = STATUS_OK;
    size_t kept = 0;
    vec_reserve(&chunk->keys, chunk->events.count);
    for (size_t i = 0; i < chunk->events.count && source->next < source->end && status == STATUS_OK;
         i++) {
        struct event event = chunk_event_at(chunk, i);
        source->hour =
            key_extractor_run(worker->extractor, &event, source->hour, &chunk->keys.items[i]);
        if (!hour || hour->hour != source->hour) {
            size_t at = file_hours_find(hours, source->hour);
            if (at == hours->count || hours->items[at].hour != source->hour)
                return fail_changed(source, err);
            hour = &hours->items[at];
            task = replay_plan_task_for(feed->plan, hour);
        }
        if (source->next >= hour->end)
            return fail_changed(source, err);
        bool is_new = source->next++ >= hour->loaded;
        if (!task || !(is_new || task->is_whole))
            continue;
        chunk->events.items[i].origin.tag = dedup_tag(feed->plan, task, is_new || feed->restates);
        if (task->batch != feed->batch) {
            status = keep_early(source, worker, task->batch, chunk, i, err);
        } else {
            chunk->events.items[kept] = chunk->events.items[i];
            chunk->keys.items[kept++] = chunk->keys.items[i];
        }
    }
    chunk->events.count = chunk->keys.count = kept;
    return status;
}

/* Whether there is room for the file to stay open until its next batch. */
static bool may_wait(struct feed_file *source)
{
    struct feed *feed = source->feed;
    size_t bytes = MAX(files_held_bytes(feed->files, source->index), MIN_WAITING_BYTES);
    size_t others = atomic_fetch_add(&feed->waiting_bytes, bytes);
    bool has_room = !others || others + bytes <= MAX_WAITING_BYTES;
    if (has_room)
        source->waiting_bytes = bytes;
    else
        feed->waiting_bytes -= bytes;
    return has_room;
}

static enum status read_on(struct feed_file *source, struct feed_worker *worker,
                           struct chunk *chunk, struct error *err)
{
    struct feed *feed = source->feed;
    feed->waiting_bytes -= source->waiting_bytes;
    source->waiting_bytes = 0;
    bool is_at_end;
    enum status status = files_read_one(feed->files, source->index, chunk, &is_at_end, err);
    if (status == STATUS_OK)
        status = sort_out(source, worker, chunk, err);
    if (status != STATUS_OK)
        return status;

    if (source->next == source->end)
        files_leave(feed->files, source->index);
    else if (is_at_end)
        return fail_changed(source, err);
    else if (source->next >= source->portion_end && !may_wait(source))
        source->portion_end = source->end;
    if (source->next >= source->portion_end || feed->early_bytes >= MAX_EARLY_BYTES)
        status = shelve_early(source, worker, err);
    return status;
}

/* Whether the file has another shelved chunk for the present batch, at `next_shelved`. */
static bool find_shelved(struct feed_file *source)
{
    while (source->next_shelved < source->shelved.count &&
           source->shelved.items[source->next_shelved].batch != source->feed->batch)
        source->next_shelved++;
    return source->next_shelved < source->shelved.count;
}

static enum status read_portion(struct producer *producer, size_t worker, struct chunk *chunk,
                                bool *is_last, struct error *err)
{
    struct feed_file *source = (struct feed_file *)producer;
    struct feed *feed = source->feed;
    enum status status = STATUS_OK;
    if (find_shelved(source))
        status = spilled_take(&source->shelved.items[source->next_shelved++].events, chunk, err);
    else if (source->next < source->portion_end)
        status = read_on(source, &feed->workers[worker], chunk, err);
    *is_last = !find_shelved(source) && source->next >= source->portion_end;
    if (!worker)
        progress_show_files(&feed->progress, feed->files);
    return status;
}

static enum status admit(struct producer *producer, struct chunk *chunk, struct error *err)
{
    return dedup_admit(((struct feed_file *)producer)->feed->dedup, chunk, err);
}

static void end_portion(struct producer *producer)
{
    release_early((struct feed_file *)producer);
}

static void set_up_files(struct feed *feed, size_t max_event_bytes)
{
    static const struct producer_ops ops = {read_portion, admit, end_portion};
    VEC(struct listed_file) used = {0};
    VEC_EACH (batch, &feed->plan->batches) {
        VEC_EACH (portion, &batch->portions) {
            const struct known_file *file = feed->plan->files.items[portion->file];
            struct feed_file *source = &feed->sources[portion->file];
            if (!source->file) {
                int64_t hour = member_number(file->file_index, "first_hour", NO_HOUR);
                *source = (struct feed_file){{&ops}, feed, file, used.count, .hour = hour};
                vec_push(&used, *file->listed);
            }
            source->end = MAX(source->end, portion->end);
        }
    }
    feed->files = files_of(used.items, used.count, max_event_bytes);
    vec_release(&used);
}

struct feed *feed_new(const struct replay_plan *plan, const struct key_rules *key_rules,
                      struct job *job, struct dedup *dedup, json_t *file_indexes, bool restates)
{
    size_t threads = job->config.threads;
    struct feed *feed = xmalloc(sizeof *feed);
    *feed = (struct feed){plan,
                          job,
                          dedup,
                          file_indexes,
                          restates,
                          .sources = xcalloc(plan->files.count + 1, sizeof *feed->sources),
                          .workers = xcalloc(threads, sizeof *feed->workers),
                          .progress = progress_start()};
    for (size_t i = 0; i < threads; i++) {
        feed->workers[i].extractor = key_extractor_new(key_rules);
        feed->workers[i].spill.max_memory_bytes = SPILL_MEMORY_BYTES / threads;
    }
    set_up_files(feed, key_rules->rules->max_event_bytes);
    return feed;
}

void feed_free(struct feed *feed)
{
    progress_end();
    for (size_t i = 0; i < feed->plan->files.count; i++) {
        struct feed_file *source = &feed->sources[i];
        if (source->has_changed)
            file_index_distrust(feed->file_indexes, source->file->listed);
        VEC_EACH (shelved, &source->shelved)
            free(shelved->events.copy);
        vec_release(&source->shelved);
    }
    for (size_t i = 0; i < feed->job->config.threads; i++) {
        key_extractor_free(feed->workers[i].extractor);
        spill_file_release(&feed->workers[i].spill);
    }
    files_close(feed->files);
    free(feed->workers);
    free(feed->sources);
    free(feed);
}

enum status feed_batch(struct feed *feed, const struct planned_batch *planned, struct error *err)
{
    enum status status = STATUS_OK;
    feed->batch = (size_t)(planned - feed->plan->batches.items);
    for (size_t i = 0; i < feed->job->config.threads; i++)
        spill_file_trim(&feed->workers[i].spill);
    dedup_begin(feed->dedup, planned);
    for (size_t i = 0; i < planned->portions.count && status == STATUS_OK; i++) {
        struct feed_file *source = &feed->sources[planned->portions.items[i].file];
        source->portion_end = planned->portions.items[i].end;
        source->next_shelved = 0;
        status = pipeline_submit_producer(feed->job->pipeline, &source->base, err);
    }
    return status == STATUS_OK ? dedup_end(feed->dedup, err) : status;
}
