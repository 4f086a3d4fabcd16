#include "transform/plan_cache.h"

#include "base/clock.h"

#define FRESH_MICROS (MICROS_PER_SECOND / 4)

/* Input can spell any number of URIs that match 'skipSchemas'. */
enum { MAX_SCHEMAS = 50000 };

void plan_cache_tick(struct plan_cache *cache)
{
    int64_t now = clock_monotonic();
    if (now - cache->aged_at >= FRESH_MICROS) {
        cache->aged_at = now;
        cache->age++;
    }
    if (cache->by_role[ROLE_EVENT].count + cache->by_role[ROLE_ENTITY].count > MAX_SCHEMAS)
        plan_cache_release(cache);
}

void plan_cache_release(struct plan_cache *cache)
{
    for (size_t i = 0; i < ARRAY_LEN(cache->by_role); i++)
        map_release(&cache->by_role[i], NULL);
    /* The entity cache takes an unchanged age to mean that its schemas still exist. */
    cache->age++;
    memset(cache->recent, 0, sizeof cache->recent);
    arena_release(&cache->arena);
}

static COLD enum status ask_planner(struct plan_cache *cache, struct view uri, enum role role,
                                    struct known_schema **known, struct error *err)
{
    struct schema_key key;
    const struct plan *plan;
    if (!key_parse(uri, &key))
        return fail(err, STATUS_BAD_EVENT, "that is no schema key");
    enum status status = planner_find(cache->planner, &key, role, &plan, err);
    if (status != STATUS_OK || !plan) {
        *known = NULL;
        return status;
    }
    if (!*known) {
        *known = arena_new(&cache->arena, struct known_schema, 1);
        (*known)->uri = arena_view(&cache->arena, uri);
        (*known)->role = role;
        (*known)->uri_hash = hash_view(uri);
        map_put(&cache->by_role[role], uri, *known);
    }
    (*known)->plan = plan;
    (*known)->age = cache->age;
    return STATUS_OK;
}

enum status plan_cache_find_slowly(struct plan_cache *cache, struct view uri, enum role role,
                                   struct known_schema **out, struct error *err)
{
    *out = *plan_cache_recent(cache, uri, role) = map_get(&cache->by_role[role], uri);
    if (likely(*out && (*out)->age == cache->age))
        return STATUS_OK;
    return ask_planner(cache, uri, role, out, err);
}
