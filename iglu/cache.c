#include "iglu/cache.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/map.h"

#include <sys/queue.h>

/* An entry joins the map when its fetch begins, and the LRU queue when the answer is ready. An
 * entry with `is_lasting` stays in the map after it is evicted from the queue. */
struct entry {
    TAILQ_ENTRY(entry) link;
    struct buf name;
    struct cached_answer answer;
    struct buf body;
    bool ready, is_queued;
    int64_t asked_at;
    int holders; /* A reference count: the map, and each thread that will read it. */
};

struct cache {
    const struct cache_limits *limits;
    pthread_mutex_t lock;
    pthread_cond_t answered;
    struct map entries;
    TAILQ_HEAD(, entry) by_use; /* The least recently used first. */
    size_t queued_count;
};

struct cache *cache_new(const struct cache_limits *limits)
{
    struct cache *cache = xcalloc(1, sizeof *cache);
    cache->limits = limits;
    pthread_mutex_init(&cache->lock, NULL);
    pthread_cond_init(&cache->answered, NULL);
    TAILQ_INIT(&cache->by_use);
    return cache;
}

static void let_go(void *held)
{
    struct entry *entry = held;
    if (--entry->holders)
        return;
    buf_release(&entry->name);
    buf_release(&entry->body);
    free(entry);
}

void cache_free(struct cache *cache)
{
    map_release(&cache->entries, let_go);
    pthread_cond_destroy(&cache->answered);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

static void enqueue(struct cache *cache, struct entry *entry)
{
    TAILQ_INSERT_TAIL(&cache->by_use, entry, link);
    entry->is_queued = true;
    cache->queued_count++;
}

static void dequeue(struct cache *cache, struct entry *entry)
{
    if (!entry->is_queued)
        return;
    TAILQ_REMOVE(&cache->by_use, entry, link);
    entry->is_queued = false;
    cache->queued_count--;
}

static void evict(struct cache *cache, struct entry *entry)
{
    dequeue(cache, entry);
    if (!entry->answer.is_lasting)
        let_go(map_remove(&cache->entries, buf_view(&entry->name)));
}

static bool is_usable(const struct cache *cache, const struct entry *entry, int64_t not_before)
{
    return entry->is_queued && entry->answer.time >= not_before &&
           clock_monotonic() - entry->asked_at < cache->limits->time_to_live;
}

/* Takes a reference to the entry that has or will have the answer, if there is one. */
static struct entry *join(struct cache *cache, const struct question *question)
{
    struct entry *entry = map_get(&cache->entries, question->name);
    if (!entry || (entry->ready && !is_usable(cache, entry, question->not_before)))
        return NULL;
    if (entry->ready) {
        dequeue(cache, entry);
        enqueue(cache, entry);
    }
    entry->holders++;
    return entry;
}

/* Keeps the new answer. After a failure, it keeps the previous one instead, if that is lasting. */
static void settle(struct cache *cache, struct entry *entry, struct entry *previous)
{
    struct cached_answer *answer = &entry->answer;
    entry->ready = true;
    entry->asked_at = clock_monotonic();
    answer->body = buf_view(&entry->body);
    answer->time = previous && answer->is_stale ? previous->answer.time : entry->asked_at;
    answer->found_since =
        previous && previous->answer.found ? previous->answer.found_since : answer->time;

    bool was_lasting = previous && previous->answer.is_lasting;
    if (answer->status == STATUS_OK || answer->status == STATUS_BAD_EVENT) {
        answer->is_lasting |= was_lasting;
        enqueue(cache, entry);
        if (cache->queued_count > cache->limits->capacity)
            evict(cache, TAILQ_FIRST(&cache->by_use));
        return;
    }
    if (was_lasting) {
        previous->holders++;
        map_put(&cache->entries, buf_view(&entry->name), previous);
    } else {
        map_remove(&cache->entries, buf_view(&entry->name));
    }
    entry->holders--;
}

/* Creates an entry and takes a reference to it. Releases the lock while it fetches. */
static struct entry *ask(struct cache *cache, const struct question *question)
{
    struct entry *previous = map_get(&cache->entries, question->name);
    if (previous)
        dequeue(cache, previous);
    struct entry *entry = xcalloc(1, sizeof *entry);
    entry->holders = 2;
    buf_add_view(&entry->name, question->name);
    map_put(&cache->entries, question->name, entry);

    bool may_fall_back = previous && previous->answer.time >= question->not_before;
    pthread_mutex_unlock(&cache->lock);
    question->ask(question->context, may_fall_back ? &previous->answer : NULL, &entry->answer,
                  &entry->body);
    pthread_mutex_lock(&cache->lock);

    settle(cache, entry, previous);
    if (previous)
        let_go(previous);
    pthread_cond_broadcast(&cache->answered);
    return entry;
}

void cache_get(struct cache *cache, const struct question *question, struct arena *arena,
               struct cached_answer *out)
{
    pthread_mutex_lock(&cache->lock);
    struct entry *entry = join(cache, question);
    if (!entry)
        entry = ask(cache, question);
    while (!entry->ready)
        pthread_cond_wait(&cache->answered, &cache->lock);
    *out = entry->answer;
    out->body = arena ? arena_view(arena, out->body) : VIEW_NONE;
    let_go(entry);
    pthread_mutex_unlock(&cache->lock);
}
