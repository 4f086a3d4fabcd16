/* One thread's cache of plans, keyed by the schema URI as events write it, so that a known schema
 * needs no lock. */
#ifndef TRANSFORM_PLAN_CACHE_H
#define TRANSFORM_PLAN_CACHE_H
#include "base/map.h"
#include "schemas/types/planner.h"

struct known_schema {
    const struct plan *plan;
    uint64_t age; /* The cache's age when the planner was last asked. */
    struct view uri;
    uint64_t uri_hash;
    uint32_t cache_debt; /* See entity_cache.h. */
    enum role role;
    /* For the thread to count the schema's uses without a look-up. Both start as zero. */
    uint64_t *counter;
    uint64_t counter_owner;
};

enum { RECENT_SCHEMA_BITS = 9 };

/* Starts zeroed but for `planner`. */
struct plan_cache {
    struct planner *planner;
    struct map by_role[2];
    struct known_schema *recent[2][1 << RECENT_SCHEMA_BITS]; /* In front of `by_role`. */
    struct arena arena;
    uint64_t age;
    int64_t aged_at;
};

/* Call it between events. It ages the cached plans, so that edits to schemas are noticed. */
void plan_cache_tick(struct plan_cache *cache);
void plan_cache_release(struct plan_cache *cache);
/* The slow path of plan_cache_find. */
MUST_CHECK enum status plan_cache_find_slowly(struct plan_cache *cache, struct view uri,
                                              enum role role, struct known_schema **out,
                                              struct error *err);

enum { SHORTEST_URI = sizeof "iglu:v/n/jsonschema/1-0-0" - 1 };

/* Uses a cheap hash, of only the URI's length, its version and the end of its name. */
static ALWAYS_INLINE struct known_schema **plan_cache_recent(struct plan_cache *cache,
                                                             struct view uri, enum role role)
{
    const uint64_t odd = UINT64_C(0x9E3779B97F4A7C15);
    const char *end = uri.data + uri.len;
    uint64_t mixed = 0;
    if (likely(uri.len >= SHORTEST_URI))
        mixed = (word_at(end - SHORTEST_URI) + uri.len) * odd + word_at(end - WORD_BYTES);
    return &cache->recent[role][mixed * odd >> (64 - RECENT_SCHEMA_BITS)];
}

/* As planner_find. A `uri` that is no schema key is STATUS_BAD_EVENT. */
MUST_CHECK static ALWAYS_INLINE enum status plan_cache_find(struct plan_cache *cache,
                                                            struct view uri, enum role role,
                                                            struct known_schema **out,
                                                            struct error *err)
{
    *out = *plan_cache_recent(cache, uri, role);
    if (likely(*out && (*out)->age == cache->age && view_equal((*out)->uri, uri)))
        return STATUS_OK;
    return plan_cache_find_slowly(cache, uri, role, out, err);
}
#endif
