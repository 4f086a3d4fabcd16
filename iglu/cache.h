/* The resolver's memory: answers by name, dropped when old or least recently used. Thread-safe.
 * Threads that want the same missing answer wait for one of them to get it.
 *
 * An answer that has expired is shown to whoever asks again, who may fall back on it. */
#ifndef IGLU_CACHE_H
#define IGLU_CACHE_H
#include "base/arena.h"
#include "base/buf.h"
#include "base/error.h"

struct cache;

struct cached_answer {
    /* Only STATUS_OK and STATUS_BAD_EVENT are kept. Others go just to those who waited. */
    enum status status;
    struct error error;
    bool found;
    bool speculative; /* Nobody needed it yet when it was asked for. */
    bool is_partial;  /* A registry that is down was passed over. */
    bool is_stale;    /* It repeats the previous answer, because no new one could be had. */
    /* It is kept to fall back on even when the cache is full. Not for names that events can make
     * up, since those have no bound. */
    bool is_lasting;
    const void *origin; /* The registry that had the schema. */
    struct view body;
    /* By the monotonic clock: when a registry last gave this answer, and since when every answer
     * has been `found`. */
    int64_t time, found_since;
};

struct question {
    struct view name;
    int64_t not_before; /* An older answer is not good enough. */
    /* Runs without a lock. Fills `body`, and all of `answer` but its body and times. `previous` is
     * the last answer that was kept, or NULL if there is none since `not_before`. */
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
