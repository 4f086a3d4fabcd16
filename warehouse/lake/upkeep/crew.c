#include "warehouse/lake/upkeep/crew.h"

#include "base/clock.h"
#include "base/saturate.h"

#define COMMIT_INTERVAL MICROS_PER_MINUTE
/* A thread needs at least this much to merge, and to sort. */
enum { MERGING_BYTES = 32 << 20, SORTING_BYTES = 80 << 20 };

struct crew {
    struct assignment *assignment;
    const struct plan *plan;
    uint64_t total_bytes;

    pthread_mutex_t lock; /* Guards the rest, the assignment's results and the staged files. */
    size_t next_group;
    uint64_t rows_read, bytes_read;
    enum status status;
    struct error *err;

    /* The finished groups, whose new files are staged. */
    VEC(const struct live_file *) replaced;
    int64_t replaced_bytes, commit_at;
};

static bool has_failed(const struct crew *crew)
{
    return crew->status != STATUS_OK && crew->status != STATUS_CONFLICT;
}

static void note_status(struct crew *crew, enum status status, const struct error *err)
{
    if (status != STATUS_OK && !has_failed(crew)) {
        crew->status = status;
        *crew->err = *err;
    }
}

/* A file that was both written and replaced is counted as neither. */
static void count_replaced(const struct assignment *assignment, const struct live_file *file)
{
    struct optimize_result *result = assignment->result;
    if (map_get(&assignment->written, view_of(file->key))) {
        result->added.files--;
        result->added.bytes -= file->size_bytes;
        result->rows -= file->row_count;
    } else {
        file_tally_add(&result->removed, file->size_bytes);
    }
}

static void commit_finished(struct crew *crew)
{
    struct assignment *assignment = crew->assignment;
    struct optimize_result *result = assignment->result;
    struct staged added = assignment->lake->staged;
    struct lake_change change = {.kind = CHANGE_REARRANGE,
                                 .operation = "optimize",
                                 .is_clustered = assignment->is_clustered,
                                 .removed = crew->replaced.items,
                                 .removed_count = crew->replaced.count};
    struct error err = ERROR_INIT;
    enum status status = stamp_commit(assignment->lake, change, assignment->stamp, &err);
    note_status(crew, status, &err);
    if (status == STATUS_OK) {
        result->commits++;
        result->added.files += (int64_t)added.count;
        result->added.bytes += added.bytes;
        result->rows += added.rows;
        VEC_EACH (file, &crew->replaced)
            count_replaced(assignment, *file);
    }
    if (assignment->stamp && assignment->stamp->is_overtaken)
        crew->next_group = crew->plan->groups.count;
    crew->replaced.count = 0;
    crew->replaced_bytes = 0;
}

static void finish_group(struct crew *crew, const struct file_group *group, struct staged *files)
{
    struct assignment *assignment = crew->assignment;
    VEC_EACH (file, files) {
        map_put(&assignment->written, view_of((*file)->key), assignment);
        staged_add(&assignment->lake->staged, *file);
    }
    vec_release(files);

    int64_t now = clock_monotonic();
    if (!crew->replaced.count)
        crew->commit_at = now + COMMIT_INTERVAL;
    for (size_t i = 0; i < group->count; i++)
        vec_push(&crew->replaced, group->files[i]);
    crew->replaced_bytes = saturating_add(crew->replaced_bytes, group->bytes);
    if (crew->replaced_bytes >= assignment->commit_bytes || now >= crew->commit_at)
        commit_finished(crew);
}

static void show_progress(void *context, const struct live_file *file, int64_t rows)
{
    struct crew *crew = context;
    const struct upkeep_means *means = crew->assignment->how.means;
    if (!means->on_progress)
        return;
    pthread_mutex_lock(&crew->lock);
    crew->rows_read += (uint64_t)rows;
    crew->bytes_read += (uint64_t)file->size_bytes;
    means->on_progress(means->context, crew->rows_read, crew->bytes_read, crew->total_bytes);
    pthread_mutex_unlock(&crew->lock);
}

static void *work(void *context)
{
    struct crew *crew = context;
    pthread_mutex_lock(&crew->lock);
    while (!has_failed(crew) && crew->next_group < crew->plan->groups.count) {
        const struct file_group *group = &crew->plan->groups.items[crew->next_group++];
        struct staged files = {0};
        struct error err = ERROR_INIT;
        pthread_mutex_unlock(&crew->lock);
        enum status status = rewrite_group(&crew->assignment->how, group, &files, &err);
        pthread_mutex_lock(&crew->lock);
        note_status(crew, status, &err);
        if (status == STATUS_OK)
            finish_group(crew, group, &files);
    }
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

void work_together(size_t size, void *(*task)(void *context), void *context)
{
    VEC(pthread_t) threads = {0};
    for (pthread_t thread;
         threads.count + 1 < size && !pthread_create(&thread, NULL, task, context);)
        vec_push(&threads, thread);
    task(context);
    VEC_EACH (thread, &threads)
        pthread_join(*thread, NULL);
    vec_release(&threads);
}

enum status crew_run(struct assignment *assignment, const struct plan *plan, struct error *err)
{
    struct crew crew = {assignment, plan, .lock = PTHREAD_MUTEX_INITIALIZER, .err = err};
    VEC_EACH (group, &plan->groups)
        crew.total_bytes += (uint64_t)group->bytes;
    const struct upkeep_means *means = assignment->how.means;
    size_t least_bytes = assignment->how.ordering.count ? SORTING_BYTES : MERGING_BYTES;
    size_t size = MIN(means->threads, means->memory_bytes / least_bytes);
    size = MAX(MIN(size, plan->groups.count), 1);
    assignment->how.memory_bytes = means->memory_bytes / size;
    assignment->how.on_file_read = show_progress;
    assignment->how.context = &crew;

    work_together(size, work, &crew);
    if (crew.replaced.count)
        commit_finished(&crew);

    vec_release(&crew.replaced);
    pthread_mutex_destroy(&crew.lock);
    return crew.status;
}
