/* 1. One lock guards everything here. It is let go for encoding and for writing.
 * 2. A thread leaves a stripe only when the stripe has had the whole queue. So nothing stays queued
 *    unless a thread is at it, and a thread that finds a stripe taken need not wait.
 * 3. The thread that finishes a row group's last stripe writes the row group to the file. */
#include "warehouse/lake/output.h"

#include "base/map.h"
#include "base/thread.h"

enum { MIN_GROUP_ROWS = 100, MAX_OPEN_FILES = 8, MIN_LEAF_MEMORY = 32 << 10 };

struct partition {
    struct partition_writer *writer; /* Only for the thread that has set `is_writing`. */
    bool is_writing;
    size_t file_size;
    struct buf key;
    struct group *open;   /* Or NULL. */
    size_t group_count;   /* Those that are not yet written. */
    bool is_retired;      /* It takes no more rows, and its last row group ends its file. */
    uint64_t latest_rows; /* The output's `rows` when it last got some. */
};

struct group {
    struct row_group *rows;
    struct partition *partition;
    VEC(struct output_batch *) queue; /* NULL comes last, and means to finish the stripe. */
    struct {
        uint32_t done; /* Of the queue. */
        bool is_taken;
    } stripes[STRIPE_COUNT];
    size_t finished_stripes;
    size_t memory; /* The most that it has had; once it is closed, what it has. */
    bool is_closed;
    size_t visitors; /* The last one frees a closed group. */
};

struct lake_output {
    const struct lake_target *target;
    bool is_shared;
    pthread_mutex_t lock;
    pthread_cond_t changed; /* A batch is done with, or a row group is closed or written. */
    struct map partitions;  /* By key. */
    struct group *closing;  /* A closed group in which stripes may be waiting for a thread. */
    const struct field *columns;
    uint64_t rows;
    size_t budget, open_memory, closed_memory;
    size_t writers, joined; /* Those that have rows now, and those that have had any. */
    enum status status;
    struct error failure;
};

struct output_tools output_tools_new(const struct lake_target *target)
{
    return (struct output_tools){.pages.options = target->parquet, .spool = metrics_spool_new()};
}

void output_tools_release(struct output_tools *tools)
{
    page_writer_release(&tools->pages);
    metrics_spool_release(tools->spool);
}

struct lake_output *lake_output_new(const struct lake_target *target, bool is_shared)
{
    struct lake_output *output = xcalloc(1, sizeof *output);
    output->target = target;
    output->is_shared = is_shared;
    pthread_mutex_init(&output->lock, NULL);
    pthread_cond_init(&output->changed, NULL);
    return output;
}

static void free_group(struct group *group)
{
    row_group_free(group->rows);
    vec_release(&group->queue);
    free(group);
}

static void free_partition(void *pointer)
{
    struct partition *partition = pointer;
    if (partition->open)
        free_group(partition->open);
    partition_writer_free(partition->writer);
    buf_release(&partition->key);
    free(partition);
}

void lake_output_free(struct lake_output *output)
{
    if (!output)
        return;
    map_release(&output->partitions, free_partition);
    pthread_cond_destroy(&output->changed);
    pthread_mutex_destroy(&output->lock);
    free(output);
}

const struct lake_target *lake_output_target(const struct lake_output *output)
{
    return output->target;
}

void lake_output_allow(struct lake_output *output, size_t memory_bytes)
{
    pthread_mutex_lock(&output->lock);
    output->budget += memory_bytes;
    pthread_mutex_unlock(&output->lock);
}

static enum status unlock_with_status(struct lake_output *output, struct error *err)
{
    enum status status = output->status;
    if (status != STATUS_OK)
        *err = output->failure;
    pthread_mutex_unlock(&output->lock);
    return status;
}

static struct partition *need_partition(struct lake_output *output, const struct partition_key *key)
{
    struct partition *partition = map_get(&output->partitions, key->bytes);
    if (!partition) {
        partition = xcalloc(1, sizeof *partition);
        partition->writer = partition_writer_new(output->target, key);
        buf_add_view(&partition->key, key->bytes);
        map_put(&output->partitions, key->bytes, partition);
    }
    return partition;
}

static struct group *need_group(struct partition *partition)
{
    if (!partition->open) {
        partition->open = xcalloc(1, sizeof *partition->open);
        partition->open->rows = row_group_new();
        partition->open->partition = partition;
        partition->group_count++;
    }
    return partition->open;
}

/* The caller must then visit the group. */
static struct group *close_group(struct lake_output *output, struct partition *partition)
{
    struct group *group = need_group(partition);
    partition->open = NULL;
    group->is_closed = true;
    vec_push(&group->queue, NULL);
    output->open_memory -= group->memory;
    output->closed_memory += group->memory;
    output->closing = group;
    pthread_cond_broadcast(&output->changed);
    return group;
}

static void write_group(struct lake_output *output, struct group *group, struct output_tools *tools)
{
    struct partition *partition = group->partition;
    while (partition->is_writing)
        pthread_cond_wait(&output->changed, &output->lock);
    partition->is_writing = true;
    bool is_last = --partition->group_count == 0 && partition->is_retired;
    enum status status = output->status;
    struct error err;
    pthread_mutex_unlock(&output->lock);

    if (status == STATUS_OK && row_group_rows(group->rows))
        status = partition_writer_add(partition->writer, group->rows, tools->spool, &err);
    if (status == STATUS_OK && is_last)
        status = partition_writer_finish(partition->writer, tools->spool, &err);
    row_group_free(group->rows);
    group->rows = NULL;
    if (is_last)
        free_partition(partition);

    pthread_mutex_lock(&output->lock);
    if (status != STATUS_OK && output->status == STATUS_OK) {
        output->status = status;
        output->failure = err;
    }
    if (!is_last) {
        partition->file_size = partition_writer_size(partition->writer);
        partition->is_writing = false;
    }
    output->closed_memory -= group->memory;
    pthread_cond_broadcast(&output->changed);
}

static void encode_batch(struct lake_output *output, struct group *group, size_t stripe,
                         struct output_batch *batch, struct output_tools *tools)
{
    if (batch->rows.stripes[stripe].count) {
        pthread_mutex_unlock(&output->lock);
        row_group_encode(group->rows, stripe, &batch->rows, &tools->pages);
        pthread_mutex_lock(&output->lock);
    }
    if (--batch->stripes_left == 0)
        pthread_cond_broadcast(&output->changed);

    size_t memory = row_group_memory(group->rows);
    size_t growth = memory - MIN(memory, group->memory);
    group->memory += growth;
    *(group->is_closed ? &output->closed_memory : &output->open_memory) += growth;
    tools->encoded_bytes += growth;
}

static void finish_stripe(struct lake_output *output, struct group *group, size_t stripe,
                          struct output_tools *tools)
{
    if (row_group_rows(group->rows)) {
        pthread_mutex_unlock(&output->lock);
        row_group_finish_stripe(group->rows, stripe, &tools->pages);
        pthread_mutex_lock(&output->lock);
    }
    size_t memory = MIN(row_group_memory(group->rows), group->memory);
    output->closed_memory -= group->memory - memory;
    group->memory = memory;
    if (++group->finished_stripes == STRIPE_COUNT)
        write_group(output, group, tools);
}

/* Does the work that is queued for the stripes that are free. May free the group. */
static void visit(struct lake_output *output, struct group *group, struct output_tools *tools)
{
    ASSERT_LOCKED(&output->lock);
    bool was_closed = group->is_closed;
    group->visitors++;
    for (size_t i = 0; i < STRIPE_COUNT; i++) {
        if (group->stripes[i].is_taken)
            continue;
        group->stripes[i].is_taken = true;
        while (group->stripes[i].done < group->queue.count) {
            struct output_batch *batch = group->queue.items[group->stripes[i].done++];
            if (batch)
                encode_batch(output, group, i, batch, tools);
            else
                finish_stripe(output, group, i, tools);
        }
        group->stripes[i].is_taken = false;
    }
    if (was_closed && output->closing == group)
        output->closing = NULL;
    if (--group->visitors == 0 && group->is_closed)
        free_group(group);
}

/* In a wide table, finishing a row group is a third of all work. So a thread that must wait for
 * memory joins in. */
static void help_or_wait(struct lake_output *output, struct output_tools *tools)
{
    if (output->closing)
        visit(output, output->closing, tools);
    else
        pthread_cond_wait(&output->changed, &output->lock);
}

/* A row group ends where its file should. That size is a guess, so what is left may be little. A
 * shared row group also ends while there is memory for the next to fill as this one is written,
 * unless its chunks are still so small that they compress badly. */
static bool is_full(const struct lake_output *output, const struct group *group)
{
    const struct lake_target *target = output->target;
    size_t room = MAX(target->file_bytes - group->partition->file_size, target->file_bytes / 8);
    if (target->parquet.row_group_bytes)
        room = MIN(room, target->parquet.row_group_bytes);
    size_t enough = MAX(output->budget / 2, row_group_leaves(group->rows) * MIN_LEAF_MEMORY);
    return (output->is_shared && group->memory > enough) ||
           (row_group_size(group->rows) >= room && row_group_rows(group->rows) >= MIN_GROUP_ROWS);
}

/* The partition whose memory is best spent elsewhere. Input in order of time leaves finished
 * partitions behind, so it is the idlest, weighed by its size. */
static struct partition *choose_victim(const struct lake_output *output)
{
    struct partition *victim = NULL, *partition;
    double worst = 0;
    for (size_t cursor = 0; (partition = map_next(&output->partitions, &cursor));) {
        double idle_rows = (double)(output->rows - partition->latest_rows);
        double memory = partition->open ? (double)partition->open->memory : 0;
        if ((memory + 1) * (idle_rows + 1) > worst) {
            worst = (memory + 1) * (idle_rows + 1);
            victim = partition;
        }
    }
    return victim;
}

static void keep_to_budget(struct lake_output *output, struct output_tools *tools)
{
    /* The reserve lets other threads go on while this one writes a row group. */
    size_t reserve = output->is_shared ? output->budget / 8 : 0;
    while (output->open_memory > output->budget - reserve) {
        struct partition *victim = choose_victim(output);
        /* With few partitions, files stay open and grow large. With many, descriptors would run
         * out. */
        victim->is_retired = output->partitions.count > MAX_OPEN_FILES || !victim->open;
        if (victim->is_retired)
            map_remove(&output->partitions, buf_view(&victim->key));
        visit(output, close_group(output, victim), tools);
    }
    while (output->closed_memory && output->open_memory + output->closed_memory > output->budget)
        help_or_wait(output, tools);
}

/* Whether `field` is a later version of `known`, which has more fields or more nullable ones. */
static bool is_newer(const struct field *field, const struct field *known)
{
    if (field == known)
        return false;
    for (size_t i = 0; i < MIN(field->child_count, known->child_count); i++)
        if (is_newer(field->children[i], known->children[i]))
            return true;
    return field->child_count > known->child_count || (known->required && !field->required);
}

enum status lake_output_add(struct lake_output *output, const struct partition_key *key,
                            struct output_batch *batch, struct output_tools *tools,
                            struct error *err)
{
    pthread_mutex_lock(&output->lock);
    if (!output->columns || is_newer(batch->rows.columns, output->columns))
        output->columns = batch->rows.columns;
    for (;;) {
        struct partition *partition = need_partition(output, key);
        struct group *group = need_group(partition);
        /* A batch that began before the columns changed must not make a file of its own. */
        batch->rows.columns = output->columns;
        if (is_full(output, group) || !row_group_admit(group->rows, &batch->rows)) {
            visit(output, close_group(output, partition), tools);
            continue;
        }
        partition->latest_rows = output->rows += batch->rows.rows;
        batch->is_filling = false;
        batch->stripes_left = STRIPE_COUNT;
        vec_push(&group->queue, batch);
        visit(output, group, tools);
        keep_to_budget(output, tools);
        return unlock_with_status(output, err);
    }
}

struct output_batch *lake_output_take(struct lake_output *output, struct output_batch *batches,
                                      size_t count, size_t max_queued_weight,
                                      struct output_tools *tools)
{
    struct output_batch *idle;
    pthread_mutex_lock(&output->lock);
    for (;; help_or_wait(output, tools)) {
        size_t queued_weight = 0;
        idle = NULL;
        for (size_t i = 0; i < count; i++) {
            queued_weight += batches[i].stripes_left ? batches[i].rows.weight : 0;
            if (!idle && !batches[i].stripes_left && !batches[i].is_filling)
                idle = &batches[i];
        }
        if (idle && queued_weight <= max_queued_weight)
            break;
    }
    idle->is_filling = true;
    pthread_mutex_unlock(&output->lock);
    return idle;
}

void lake_output_join(struct lake_output *output)
{
    pthread_mutex_lock(&output->lock);
    output->writers++;
    output->joined++;
    pthread_mutex_unlock(&output->lock);
}

/* The last row group of every partition. */
struct ending {
    struct lake_output *output;
    VEC(struct group *) groups;
};

static void *visit_all(void *context)
{
    struct ending *ending = context;
    struct output_tools tools = output_tools_new(ending->output->target);
    pthread_mutex_lock(&ending->output->lock);
    VEC_EACH (group, &ending->groups)
        visit(ending->output, *group, &tools);
    pthread_mutex_unlock(&ending->output->lock);
    output_tools_release(&tools);
    return NULL;
}

static void end_files(struct lake_output *output)
{
    struct ending ending = {.output = output};
    struct partition *partition;
    for (size_t cursor = 0; (partition = map_next(&output->partitions, &cursor));) {
        partition->is_retired = true;
        vec_push(&ending.groups, close_group(output, partition));
        (*vec_last(&ending.groups))->visitors++; /* So that it lasts for all the threads. */
    }
    map_release(&output->partitions, NULL);
    size_t helper_count = output->joined - 1;
    output->joined = 0;
    pthread_mutex_unlock(&output->lock);

    struct thread *helpers = xcalloc(helper_count, sizeof *helpers);
    for (size_t i = 0; i < helper_count; i++)
        thread_start(&helpers[i], visit_all, &ending);
    visit_all(&ending);
    for (size_t i = 0; i < helper_count; i++)
        thread_join(&helpers[i]);
    free(helpers);
    VEC_EACH (group, &ending.groups)
        free_group(*group);
    vec_release(&ending.groups);
    pthread_mutex_lock(&output->lock);
}

enum status lake_output_leave(struct lake_output *output, struct error *err)
{
    pthread_mutex_lock(&output->lock);
    if (--output->writers == 0)
        end_files(output);
    return unlock_with_status(output, err);
}

enum status lake_output_check(struct lake_output *output, struct error *err)
{
    pthread_mutex_lock(&output->lock);
    size_t writers = output->writers;
    enum status status = unlock_with_status(output, err);
    if (status == STATUS_OK && writers)
        return fail(err, STATUS_FATAL, "a writer has rows that were not flushed");
    return status;
}
