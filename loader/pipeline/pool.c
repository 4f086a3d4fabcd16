#include "loader/pipeline/pool.h"
#include "base/thread.h"

#include <pthread.h>

/* Enough that no thread runs dry while worker 0 is busy with a chunk and then reads the next. */
enum { WAITING_CHUNKS_PER_THREAD = 3 };

struct job {
    struct chunk chunk;
    uint64_t first;
};

struct pool_thread {
    struct thread handle;
    struct pool *pool;
    size_t worker;
    bool must_flush;
};

struct pool {
    struct pool_tasks tasks;
    size_t thread_count; /* Besides the owner. */
    struct pool_thread *threads;

    pthread_mutex_t lock; /* Guards the rest, and `must_flush`. */
    pthread_cond_t has_work, is_idle;
    VEC(struct job) waiting;
    VEC(struct chunk) spare;
    uint64_t events;
    size_t unfinished; /* Chunks and flushes. */
    bool closing;
    enum status status;
    struct error failure;
};

/* These three are called with the lock held, and let go of it while they work. */

static void finish_task(struct pool *pool, enum status status, const struct error *err)
{
    ASSERT_LOCKED(&pool->lock);
    if (status != STATUS_OK && pool->status == STATUS_OK) {
        pool->status = status;
        pool->failure = *err;
    }
    if (--pool->unfinished == 0)
        pthread_cond_signal(&pool->is_idle);
}

static void process_next(struct pool *pool, size_t worker)
{
    struct job job = pool->waiting.items[0];
    memmove(pool->waiting.items, pool->waiting.items + 1, --pool->waiting.count * sizeof job);
    struct error err;
    enum status status = STATUS_OK;
    if (pool->status == STATUS_OK) {
        pthread_mutex_unlock(&pool->lock);
        status = pool->tasks.process(pool->tasks.context, worker, &job.chunk, job.first, &err);
        pthread_mutex_lock(&pool->lock);
    }
    chunk_clear(&job.chunk);
    vec_push(&pool->spare, job.chunk);
    finish_task(pool, status, &err);
}

static void flush(struct pool *pool, size_t worker)
{
    struct error err;
    pthread_mutex_unlock(&pool->lock);
    enum status status = pool->tasks.flush(pool->tasks.context, worker, &err);
    pthread_mutex_lock(&pool->lock);
    finish_task(pool, status, &err);
}

static void *work(void *argument)
{
    struct pool_thread *thread = argument;
    struct pool *pool = thread->pool;
    pthread_mutex_lock(&pool->lock);
    while (!pool->closing) {
        if (pool->waiting.count) {
            process_next(pool, thread->worker);
        } else if (thread->must_flush) {
            thread->must_flush = false;
            flush(pool, thread->worker);
        } else {
            pthread_cond_wait(&pool->has_work, &pool->lock);
        }
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

struct pool *pool_new(size_t workers, struct pool_tasks tasks)
{
    struct pool *pool = xcalloc(1, sizeof *pool);
    pool->tasks = tasks;
    pool->threads = xcalloc(workers - 1, sizeof *pool->threads);
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->has_work, NULL);
    pthread_cond_init(&pool->is_idle, NULL);
    /* If the system has no more threads to give, fewer do the same work. */
    for (; pool->thread_count < workers - 1; pool->thread_count++) {
        struct pool_thread *thread = &pool->threads[pool->thread_count];
        *thread = (struct pool_thread){.pool = pool, .worker = pool->thread_count + 1};
        if (!thread_start(&thread->handle, work, thread))
            break;
    }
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
    vec_release(&pool->waiting);
    pthread_cond_destroy(&pool->has_work);
    pthread_cond_destroy(&pool->is_idle);
    pthread_mutex_destroy(&pool->lock);
    free(pool->threads);
    free(pool);
}

static enum status unlock_with_status(struct pool *pool, struct error *err)
{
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
        vec_push(&pool->waiting, (struct job){*chunk, pool->events});
        pool->events += chunk->events.count;
        pool->unfinished++;
        pthread_cond_signal(&pool->has_work);
        if (pool->waiting.count > pool->thread_count * WAITING_CHUNKS_PER_THREAD)
            process_next(pool, 0);
        *chunk = pool->spare.count ? pool->spare.items[--pool->spare.count] : (struct chunk){0};
    }
    return unlock_with_status(pool, err);
}

static void come_to_rest(struct pool *pool)
{
    while (pool->waiting.count)
        process_next(pool, 0);
    while (pool->unfinished)
        pthread_cond_wait(&pool->is_idle, &pool->lock);
}

enum status pool_drain(struct pool *pool, struct error *err)
{
    pthread_mutex_lock(&pool->lock);
    come_to_rest(pool);
    return unlock_with_status(pool, err);
}

enum status pool_flush(struct pool *pool, struct error *err)
{
    pthread_mutex_lock(&pool->lock);
    pool->unfinished += pool->thread_count + 1;
    for (size_t i = 0; i < pool->thread_count; i++)
        pool->threads[i].must_flush = true;
    pthread_cond_broadcast(&pool->has_work);
    flush(pool, 0);
    come_to_rest(pool);
    return unlock_with_status(pool, err);
}

void pool_reset(struct pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->status = STATUS_FATAL;
    come_to_rest(pool);
    pool->status = STATUS_OK;
    pthread_mutex_unlock(&pool->lock);
}
