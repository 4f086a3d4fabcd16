#include "loader/pipeline/pool.h"
#include "base/thread.h"

#include <pthread.h>

/* Enough that no thread runs dry while worker 0 is busy with a chunk and then reads the next. */
enum { WAITING_JOBS_PER_THREAD = 3 };
enum { EARLY_CHUNKS_PER_THREAD = 16 };

/* How many events a producer has is not known beforehand, so it is given this many numbers. */
#define EVENTS_PER_PRODUCER (UINT64_C(1) << 32)

/* A producer, or a single chunk. */
struct job {
    struct producer *producer; /* Or NULL. */
    VEC(struct chunk) chunks;  /* Read, but not yet handed to the processor. */
    uint64_t order;            /* Of the next event to be handed on. */
    bool is_read;              /* To its end. */
    bool is_taken;             /* A worker is calling the producer. */
};

struct pool_thread {
    struct thread handle;
    struct pool *pool;
    size_t worker;
};

struct pool {
    chunk_processor *processor;
    void *context;
    size_t thread_count; /* Besides the owner. */
    struct pool_thread *threads;

    pthread_mutex_t lock; /* Guards the rest, and the jobs. */
    pthread_cond_t has_work;
    pthread_cond_t has_moved; /* The owner waits for this. */
    VEC(struct job *) jobs;   /* In the input's order. */
    VEC(struct chunk) spare;
    size_t chunk_count; /* Of all jobs. */
    uint64_t next_order;
    size_t running; /* The calls of step() that have not returned. */
    bool closing;
    enum status status;
    struct error failure;
    uint64_t failure_order;
};

/* Up to work(), all functions are called with the lock held. They let go of it to call the
 * processor or a producer. */

static void note_outcome(struct pool *pool, enum status status, uint64_t order,
                         const struct error *err)
{
    ASSERT_LOCKED(&pool->lock);
    if (status != STATUS_OK && (pool->status == STATUS_OK || order < pool->failure_order)) {
        pool->status = status;
        pool->failure = *err;
        pool->failure_order = order;
    }
}

/* Jobs before a failure go on, since one of them may hold an earlier failure. */
static bool is_dropped(const struct pool *pool, const struct job *job)
{
    return pool->status != STATUS_OK && job->order >= pool->failure_order;
}

static bool must_admit(const struct job *job)
{
    return job->producer && job->producer->ops->admit;
}

static bool may_hand_on(const struct pool *pool, const struct job *job)
{
    return !must_admit(job) || job == pool->jobs.items[0];
}

static struct job *find_job(const struct pool *pool)
{
    bool has_room = pool->chunk_count < pool->thread_count * EARLY_CHUNKS_PER_THREAD;
    VEC_EACH (job, &pool->jobs)
        if (!(*job)->is_taken &&
            (is_dropped(pool, *job) || may_hand_on(pool, *job) || (has_room && !(*job)->is_read)))
            return *job;
    return NULL;
}

static struct chunk take_spare(struct pool *pool)
{
    return pool->spare.count ? pool->spare.items[--pool->spare.count] : (struct chunk){0};
}

static void keep_spare(struct pool *pool, struct chunk chunk)
{
    chunk_clear(&chunk);
    vec_push(&pool->spare, chunk);
}

static void read_chunk(struct pool *pool, struct job *job, size_t worker)
{
    struct chunk chunk = take_spare(pool);
    struct error err;
    bool is_last = false;
    pthread_mutex_unlock(&pool->lock);
    enum status status = job->producer->ops->read(job->producer, worker, &chunk, &is_last, &err);
    pthread_mutex_lock(&pool->lock);
    note_outcome(pool, status, job->order, &err);
    job->is_read = is_last;
    vec_push(&job->chunks, chunk);
    pool->chunk_count++;
}

static struct chunk take_chunk(struct pool *pool, struct job *job)
{
    struct chunk chunk = job->chunks.items[0];
    memmove(job->chunks.items, job->chunks.items + 1, --job->chunks.count * sizeof chunk);
    pool->chunk_count--;
    if (must_admit(job)) {
        struct error err;
        pthread_mutex_unlock(&pool->lock);
        enum status status = job->producer->ops->admit(job->producer, &chunk, &err);
        pthread_mutex_lock(&pool->lock);
        note_outcome(pool, status, job->order, &err);
    }
    return chunk;
}

static void end_job(struct pool *pool, struct job *job)
{
    if (job->producer) {
        pthread_mutex_unlock(&pool->lock);
        job->producer->ops->free(job->producer);
        pthread_mutex_lock(&pool->lock);
    }
    struct job **place = pool->jobs.items, **last = place + --pool->jobs.count;
    while (*place != job)
        place++;
    for (; place < last; place++)
        place[0] = place[1];
    pool->chunk_count -= job->chunks.count;
    VEC_EACH (chunk, &job->chunks)
        keep_spare(pool, *chunk);
    vec_release(&job->chunks);
    free(job);
}

/* Each worker that finds a job wakes the next, so none sleeps while there is work. */
static void wake_others(struct pool *pool)
{
    if (find_job(pool))
        pthread_cond_signal(&pool->has_work);
    pthread_cond_signal(&pool->has_moved);
}

static void process(struct pool *pool, size_t worker, const struct chunk *chunk, uint64_t first)
{
    struct error err;
    pthread_mutex_unlock(&pool->lock);
    enum status status = pool->processor(pool->context, worker, chunk, first, &err);
    pthread_mutex_lock(&pool->lock);
    note_outcome(pool, status, first, &err);
}

/* Takes one chunk as far as it can go. The job is free for the next worker before the chunk is
 * processed, and the chunk stays in the cache of the processor that read it. */
static void step(struct pool *pool, struct job *job, size_t worker)
{
    job->is_taken = true;
    pool->running++;
    wake_others(pool);
    if (!is_dropped(pool, job) && !(job->chunks.count && may_hand_on(pool, job)))
        read_chunk(pool, job, worker);

    bool hands_on = !is_dropped(pool, job) && may_hand_on(pool, job);
    struct chunk chunk = hands_on ? take_chunk(pool, job) : (struct chunk){0};
    uint64_t first = job->order;
    bool is_wanted = chunk.events.count && !is_dropped(pool, job);
    job->order += chunk.events.count;
    if (is_dropped(pool, job) || (job->is_read && !job->chunks.count))
        end_job(pool, job);
    else
        job->is_taken = false;
    wake_others(pool);

    if (is_wanted)
        process(pool, worker, &chunk, first);
    if (hands_on)
        keep_spare(pool, chunk);
    pool->running--;
    pthread_cond_signal(&pool->has_moved);
}

static void help_or_wait(struct pool *pool)
{
    struct job *job = find_job(pool);
    if (job)
        step(pool, job, 0);
    else
        pthread_cond_wait(&pool->has_moved, &pool->lock);
}

static void come_to_rest(struct pool *pool)
{
    while (pool->jobs.count || pool->running)
        help_or_wait(pool);
}

static void add_job(struct pool *pool, struct job job, uint64_t event_count)
{
    job.order = pool->next_order;
    pool->next_order += event_count;
    pool->chunk_count += job.chunks.count;
    vec_push(&pool->jobs, xmalloc(sizeof job));
    **vec_last(&pool->jobs) = job;
    pthread_cond_signal(&pool->has_work);
    while (pool->jobs.count > pool->thread_count * WAITING_JOBS_PER_THREAD)
        help_or_wait(pool);
}

static void *work(void *argument)
{
    struct pool_thread *thread = argument;
    struct pool *pool = thread->pool;
    pthread_mutex_lock(&pool->lock);
    while (!pool->closing) {
        struct job *job = find_job(pool);
        if (job)
            step(pool, job, thread->worker);
        else
            pthread_cond_wait(&pool->has_work, &pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

struct pool *pool_new(size_t workers, chunk_processor *processor, void *context)
{
    struct pool *pool = xcalloc(1, sizeof *pool);
    pool->processor = processor;
    pool->context = context;
    pool->threads = xcalloc(workers - 1, sizeof *pool->threads);
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->has_work, NULL);
    pthread_cond_init(&pool->has_moved, NULL);
    pthread_mutex_lock(&pool->lock); /* The threads read their count. */
    /* If the system has no more threads to give, fewer do the same work. */
    for (; pool->thread_count < workers - 1; pool->thread_count++) {
        struct pool_thread *thread = &pool->threads[pool->thread_count];
        *thread = (struct pool_thread){.pool = pool, .worker = pool->thread_count + 1};
        if (!thread_start(&thread->handle, work, thread))
            break;
    }
    pthread_mutex_unlock(&pool->lock);
    return pool;
}

void pool_free(struct pool *pool)
{
    if (!pool)
        return;
    pool_reset(pool);
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_cond_broadcast(&pool->has_work);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->thread_count; i++)
        thread_join(&pool->threads[i].handle);

    VEC_EACH (chunk, &pool->spare)
        chunk_release(chunk);
    vec_release(&pool->spare);
    vec_release(&pool->jobs);
    pthread_cond_destroy(&pool->has_work);
    pthread_cond_destroy(&pool->has_moved);
    pthread_mutex_destroy(&pool->lock);
    free(pool->threads);
    free(pool);
}

static enum status unlock_with_status(struct pool *pool, struct error *err)
{
    if (pool->status != STATUS_OK)
        come_to_rest(pool);
    enum status status = pool->status;
    if (status != STATUS_OK)
        *err = pool->failure;
    pthread_mutex_unlock(&pool->lock);
    return status;
}

enum status pool_submit(struct pool *pool, struct chunk *chunk, struct error *err)
{
    pthread_mutex_lock(&pool->lock);
    if (chunk->events.count) {
        struct job job = {.is_read = true};
        vec_push(&job.chunks, *chunk);
        add_job(pool, job, chunk->events.count);
        *chunk = take_spare(pool);
    }
    return unlock_with_status(pool, err);
}

enum status pool_submit_producer(struct pool *pool, struct producer *producer, struct error *err)
{
    pthread_mutex_lock(&pool->lock);
    add_job(pool, (struct job){.producer = producer}, EVENTS_PER_PRODUCER);
    return unlock_with_status(pool, err);
}

enum status pool_drain(struct pool *pool, struct error *err)
{
    pthread_mutex_lock(&pool->lock);
    come_to_rest(pool);
    return unlock_with_status(pool, err);
}

void pool_reset(struct pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->status = STATUS_FATAL;
    pool->failure_order = 0;
    come_to_rest(pool);
    pool->status = STATUS_OK;
    pthread_mutex_unlock(&pool->lock);
}
