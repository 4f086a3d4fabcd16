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
};

/* Starts zeroed but for `planner`. */
struct plan_cache {
    struct planner *planner;
    struct map by_role[2];
    struct arena arena;
    uint64_t age;
    int64_t aged_at;
};

/* Call it between events. It ages the cached plans, so that edits to schemas are noticed. */
void plan_cache_tick(struct plan_cache *cache);
void plan_cache_release(struct plan_cache *cache);
/* As planner_find. A `uri` that is no schema key is STATUS_BAD_EVENT. */
MUST_CHECK enum status plan_cache_find(struct plan_cache *cache, struct view uri, enum role role,
                                       struct known_schema **out, struct error *err);
#endif
