#include "loader/replay/feed.h"

#include "base/json_members.h"
#include "loader/progress.h"
#include "loader/sources/files.h"

/* Each may hold a decompressor's window and a download. Any more are shelved to their end. */
enum { MOST_WAITING_FILES = 4 };
enum { MOST_EARLY_BYTES = 16 * 1024 * 1024 };

struct shelved {
    size_t batch;
    struct receipt receipt;
};

struct source {
    const struct known_file *file;
    struct files *reader; /* While it is open. */
    int64_t next, end;    /* Numbers of events: no batch needs any from `end` on. */
    int64_t hour;         /* Of the previous event. */
    VEC(struct shelved) shelved;
};

struct feed {
    const struct replay_plan *plan;
    const struct placing *placing;
    struct sieve *sieve;
    bool restates;
    struct placer *placer;
    struct source *sources; /* For each file of the plan. */
    size_t open_count;
    size_t batch;
    struct parcel parcel;

    struct parcel *early;      /* For each batch, from the source at hand. */
    VEC(size_t) early_batches; /* Those that have any. */
    size_t early_bytes;
    struct shelf shelf;

    struct progress progress;
    uint64_t events, bytes, total_bytes;
};

struct feed *feed_new(const struct replay_plan *plan, const struct placing *placing,
                      struct sieve *sieve, bool restates)
{
    struct feed *feed = xmalloc(sizeof *feed);
    *feed = (struct feed){plan,
                          placing,
                          sieve,
                          restates,
                          .placer = placer_new(placing),
                          .sources = xcalloc(plan->files.count + 1, sizeof *feed->sources),
                          .early = xcalloc(plan->batches.count + 1, sizeof *feed->early),
                          .progress = progress_start()};
    VEC_EACH (batch, &plan->batches) {
        VEC_EACH (portion, &batch->portions) {
            struct source *source = &feed->sources[portion->file];
            if (!source->file) {
                source->file = plan->files.items[portion->file];
                source->hour = member_number(source->file->survey, "first_hour", NO_HOUR);
                feed->total_bytes += source->file->listed->size_bytes;
            }
            source->end = MAX(source->end, portion->end);
        }
    }
    return feed;
}

void feed_free(struct feed *feed)
{
    progress_end();
    for (size_t i = 0; i < feed->plan->files.count; i++) {
        files_close(feed->sources[i].reader);
        vec_release(&feed->sources[i].shelved);
    }
    VEC_EACH (batch, &feed->early_batches)
        parcel_release(&feed->early[*batch]);
    vec_release(&feed->early_batches);
    parcel_release(&feed->parcel);
    shelf_release(&feed->shelf);
    placer_free(feed->placer);
    free(feed->early);
    free(feed->sources);
    free(feed);
}

static enum status shelve_parcel(struct feed *feed, struct source *source, size_t batch,
                                 struct error *err)
{
    feed->early_bytes -= feed->early[batch].chunk.bytes.len;
    vec_push(&source->shelved, (struct shelved){.batch = batch});
    return shelf_put(&feed->shelf, &feed->early[batch], &vec_last(&source->shelved)->receipt, err);
}

static enum status shelve_early(struct feed *feed, struct source *source, struct error *err)
{
    enum status status = STATUS_OK;
    VEC_EACH (batch, &feed->early_batches) {
        if (status == STATUS_OK && feed->early[*batch].keys.count)
            status = shelve_parcel(feed, source, *batch, err);
        parcel_release(&feed->early[*batch]);
    }
    feed->early_batches.count = 0;
    return status;
}

static enum status keep_early(struct feed *feed, struct source *source, size_t batch,
                              const struct chunk_event *event, struct row_key key,
                              struct error *err)
{
    struct parcel *early = &feed->early[batch];
    if (!early->keys.capacity)
        vec_push(&feed->early_batches, batch);
    parcel_add(early, &feed->parcel.chunk, event, key);
    feed->early_bytes += event->len;
    return early->chunk.bytes.len < PARCEL_BYTES ? STATUS_OK
                                                 : shelve_parcel(feed, source, batch, err);
}

static enum status has_changed(const struct source *source, struct error *err)
{
    error_set(err, "'%s' has changed while it was replayed", source->file->listed->path);
    error_hint(err, "if it has not, an earlier version of Firn read it differently: touch the file "
                    "or upload it again, and replay with --restate");
    return STATUS_CONFLICT;
}

/* Leaves only the present batch's events in the parcel, and gives them their keys and tags. */
static enum status sort_out(struct feed *feed, struct source *source, struct error *err)
{
    struct parcel *parcel = &feed->parcel;
    struct chunk *chunk = &parcel->chunk;
    const struct file_hours *hours = &source->file->hours;
    const struct file_hour *hour = NULL;
    const struct task *task = NULL;
    enum status status = STATUS_OK;
    parcel->keys.count = 0;
    for (size_t i = 0; i < chunk->events.count && source->next < source->end && status == STATUS_OK;
         i++) {
        struct event event = chunk_event_at(chunk, i);
        struct row_key key;
        source->hour = placer_place(feed->placer, &event, source->hour, &key);
        if (!hour || hour->hour != source->hour) {
            size_t at = file_hours_find(hours, source->hour);
            if (at == hours->count || hours->items[at].hour != source->hour)
                return has_changed(source, err);
            hour = &hours->items[at];
            task = replay_plan_task_for(feed->plan, hour);
        }
        if (source->next >= hour->end)
            return has_changed(source, err);
        bool is_new = source->next++ >= hour->loaded;
        if (!task || !(is_new || task->is_whole))
            continue;
        struct chunk_event *wanted = &chunk->events.items[i];
        wanted->origin.tag = sieve_tag(feed->plan, task, is_new || feed->restates);
        if (task->batch != feed->batch) {
            status = keep_early(feed, source, task->batch, wanted, key, err);
        } else {
            chunk->events.items[parcel->keys.count] = *wanted;
            vec_push(&parcel->keys, key);
        }
    }
    chunk->events.count = parcel->keys.count;
    return status;
}

static enum status read_on(struct feed *feed, struct source *source, struct error *err)
{
    uint64_t before, after, total;
    files_progress(source->reader, &before, &total);
    enum status status = files_read(source->reader, &feed->parcel.chunk, err);
    files_progress(source->reader, &after, &total);
    feed->bytes += after - before;
    feed->events += feed->parcel.chunk.events.count;
    progress_show(&feed->progress, feed->events, feed->bytes, MAX(feed->total_bytes, feed->bytes));

    if (status == STATUS_OK)
        status = feed->parcel.chunk.events.count ? sort_out(feed, source, err)
                                                 : has_changed(source, err);
    if (status == STATUS_OK && feed->early_bytes >= MOST_EARLY_BYTES)
        status = shelve_early(feed, source, err);
    return status == STATUS_OK ? sieve_pass(feed->sieve, &feed->parcel, err) : status;
}

static enum status feed_portion(struct feed *feed, const struct portion *portion, struct error *err)
{
    struct source *source = &feed->sources[portion->file];
    enum status status = STATUS_OK;
    VEC_EACH (shelved, &source->shelved) {
        if (shelved->batch != feed->batch)
            continue;
        status = shelf_take(&feed->shelf, shelved->receipt, &feed->parcel, err);
        if (status == STATUS_OK)
            status = sieve_pass(feed->sieve, &feed->parcel, err);
        if (status != STATUS_OK)
            return status;
    }
    if (source->next >= portion->end)
        return STATUS_OK;

    if (!source->reader) {
        source->reader = files_of(source->file->listed, 1, feed->placing->rules->max_event_bytes);
        feed->open_count++;
    }
    int64_t end = feed->open_count > MOST_WAITING_FILES ? source->end : portion->end;
    while (status == STATUS_OK && source->next < end)
        status = read_on(feed, source, err);
    if (source->next == source->end) {
        files_close(source->reader);
        source->reader = NULL;
        feed->open_count--;
    }
    return status == STATUS_OK ? shelve_early(feed, source, err) : status;
}

enum status feed_batch(struct feed *feed, size_t batch, struct error *err)
{
    const struct planned_batch *planned = &feed->plan->batches.items[batch];
    enum status status = STATUS_OK;
    feed->batch = batch;
    sieve_begin(feed->sieve, planned);
    for (size_t i = 0; i < planned->portions.count && status == STATUS_OK; i++)
        status = feed_portion(feed, &planned->portions.items[i], err);
    return status == STATUS_OK ? sieve_end(feed->sieve, err) : status;
}
