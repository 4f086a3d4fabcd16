/* Starting and joining threads, and checking that a lock is held. */
#ifndef BASE_THREAD_H
#define BASE_THREAD_H
#include "base/compiler.h"

#include <pthread.h>

/* All zeros is a thread that is not running. */
struct thread {
    pthread_t id;
    bool is_running; /* Started, and not yet joined. */
};

typedef void *thread_task(void *context);

/* False if the system has no room for another thread. */
bool thread_start(struct thread *thread, thread_task *task, void *context);
/* If there is no room for a thread, the task runs on the calling thread before this returns. */
void thread_start_or_run(struct thread *thread, thread_task *task, void *context);
/* Does nothing if the thread is not running. */
void thread_join(struct thread *thread);
/* Waits up to `micros`. False if the thread is still running then. */
bool thread_join_within(struct thread *thread, int64_t micros);

/* In the sanitized builds, aborts unless some thread holds the lock. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#include <assert.h>
#define ASSERT_LOCKED(lock) assert(pthread_mutex_trylock((pthread_mutex_t *)(lock)) != 0)
#else
#define ASSERT_LOCKED(lock) ((void)(lock))
#endif
#endif
