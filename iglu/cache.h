/* The resolver's cache of registry answers, keyed by name. An answer is dropped when it expires or
 * is the least recently used. Thread-safe. If several threads want the same missing answer, one
 * fetches it and the others wait.
 *
 * An expired answer is passed to the `ask` callback that refreshes it, so the callback can fall
 * back on it while a registry is down. */
#ifndef IGLU_CACHE_H
#define IGLU_CACHE_H
#include "base/arena.h"
#include "base/buf.h"
#include "base/error.h"

struct cache;

struct cached_answer {
    /* Only STATUS_OK and STATUS_BAD_EVENT are cached. Any other status is given only to the threads
     * that were waiting for this answer. */
    enum status status;
    struct error error;
    bool found;
    bool speculative; /* It was fetched by probing, before any event needed it. */
    bool is_partial;  /* A registry that is down was skipped. */
    bool is_stale;    /* It is the previous answer again, because refreshing it failed. */
    /* The answer is never evicted, so that it can serve during an outage. Do not set this for names
     * that any event can invent, or memory would have no bound. */
    bool is_lasting;
    const void *origin; /* The registry that had the schema. */
    struct view body;
    /* On the monotonic clock. `time` is when a registry last gave this answer. `found_since` is the
     * time since which every answer has been `found`. */
    int64_t time, found_since;
};

struct question {
    struct view name;
    int64_t not_before; /* An answer from before this time is fetched again. */
    /* Fetches the answer. It is called without the cache's lock. It fills `body`, and all of
     * `answer` except its body and times. `previous` is the last cached answer, or NULL if there is
     * none since `not_before`. */
    void (*ask)(const void *context, const struct cached_answer *previous,
                struct cached_answer *answer, struct buf *body);
    const void *context;
};

struct cache_limits {
    size_t capacity;
    int64_t time_to_live; /* In microseconds. */
};

/* Borrows `limits`, which may change until the first look-up. Never returns NULL. */
struct cache *cache_new(const struct cache_limits *limits);
void cache_free(struct cache *cache);
/* The body is copied into `arena`, or left out if that is NULL. */
void cache_get(struct cache *cache, const struct question *question, struct arena *arena,
               struct cached_answer *out);
#endif
