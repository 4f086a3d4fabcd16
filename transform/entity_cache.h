/* One thread's cache of the cells of entities that recur byte for byte, as those of a user agent or
 * a session do. It holds under a megabyte, and leaves alone the schemas whose entities seldom
 * recur.
 *
 * An entity is taken in when it is seen for the second time. Its text is then copied and the copy
 * is cast, so its cells point into the cache, and a row can take them as they are. Only compact
 * JSON is recognised, as trackers and enrichment write it.
 *
 * A whole derived_contexts field tends to recur too. The cache remembers which of its entities such
 * a field consists of, so that they need not be found and looked up one by one. */
#ifndef TRANSFORM_ENTITY_CACHE_H
#define TRANSFORM_ENTITY_CACHE_H
#include "transform/plan_cache.h"
#include "transform/values.h"

struct cached_entity {
    const struct plan *plan;
    struct view text; /* Of its data, which is an object. */
    bool is_valid;    /* False until the caller has validated it. */
    struct drops drops;
    size_t cell_count;
    struct cell cells[];
};

struct known_entity {
    struct known_schema *schema;
    const struct cached_entity *cached;
};

struct cached_field {
    struct view text;
    uint64_t
        plan_age; /* The entities' schemas and plans are current while the plan cache has it. */
    bool is_valid;
    size_t count;
    const struct known_entity *entities;
};

/* Starts zeroed. */
struct entity_cache {
    struct cache_slots *slots;
    struct builder builder; /* Its scratch arena holds the entities and fields. */
    size_t bytes;
    struct text_index index;
    uint32_t field_debt;
};

/* Each miss adds two to a debt, such as a schema's, and each hit takes one off. At the limit there
 * are no more look-ups until the debt, which then counts those that are left out, is forgiven. */
enum { CACHE_DEBT_LIMIT = 1 << 11, CACHE_DEBT_FORGIVEN = 1 << 16 };

static inline bool cache_is_worth_asking(uint32_t *debt)
{
    if (*debt < CACHE_DEBT_LIMIT)
        return true;
    *debt = (*debt + 1) % CACHE_DEBT_FORGIVEN;
    return false;
}

/* The entity whose data is next, if it has been seen before. It has what cast_data would give in
 * the quick pass, except for `caster->dropped`. Reads nothing from `lexer`. */
struct cached_entity *entity_cache_find(struct entity_cache *cache, struct known_schema *schema,
                                        struct caster *caster, const struct lexer *lexer);

/* Starts to look up a field, and has the processor fetch what may be found. Returns NULL unless the
 * text was probably seen before. The result is valid for one event. */
struct cache_slot *entity_cache_expect_field(struct entity_cache *cache, struct view text);
/* The cached field that has the text and the age of `wanted`, and is valid if that is; or NULL. */
const struct cached_field *entity_cache_find_field(struct entity_cache *cache,
                                                   struct cache_slot *slot,
                                                   const struct cached_field *wanted);
/* Copies `field`, if there is room. */
void entity_cache_keep_field(struct entity_cache *cache, struct cache_slot *slot,
                             const struct cached_field *field);

/* Call it between events. It empties a full cache, which ends the life of the last row. */
void entity_cache_make_room(struct entity_cache *cache);
void entity_cache_release(struct entity_cache *cache);
#endif
