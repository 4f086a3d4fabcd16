#include "base/thread.h"

#include "base/clock.h"

bool thread_start(struct thread *thread, thread_task *task, void *context)
{
    thread->is_running = pthread_create(&thread->id, NULL, task, context) == 0;
    return thread->is_running;
}

void thread_start_or_run(struct thread *thread, thread_task *task, void *context)
{
    if (!thread_start(thread, task, context))
        task(context);
}

void thread_join(struct thread *thread)
{
    if (thread->is_running)
        pthread_join(thread->id, NULL);
    thread->is_running = false;
}

bool thread_join_within(struct thread *thread, int64_t micros)
{
    struct timespec deadline = clock_deadline(micros);
    if (thread->is_running && pthread_timedjoin_np(thread->id, NULL, &deadline) == 0)
        thread->is_running = false;
    return !thread->is_running;
}
