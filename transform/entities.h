/* Unwraps the self-describing data of an event (its unstruct_event and its entities), and casts it
 * into its columns. */
#ifndef TRANSFORM_ENTITIES_H
#define TRANSFORM_ENTITIES_H
#include "schemas/validation/validator.h"
#include "transform/entity_cache.h"
#include "transform/envelope.h"
#include "transform/plan_cache.h"
#include "transform/undeclared.h"

#define CONTEXTS_WRAPPER "iglu:com.snowplowanalytics.snowplow/contexts/jsonschema/1-"
#define EVENT_WRAPPER "iglu:com.snowplowanalytics.snowplow/unstruct_event/jsonschema/1-"

/* One self-describing event or entity in the row. */
struct use {
    struct known_schema *schema;
    struct drops drops; /* Those that are not kept. */
};

/* Starts zeroed but for `caster.builder`, `plans.planner`, `validator` and the settings. */
struct entities {
    struct caster caster;
    struct plan_cache plans;
    struct entity_cache cache;
    struct validator *validator;
    enum validation validation;
    bool exit_on_missing_schema;
    bool assumes_utc;
    bool bypasses_cache;

    /* Of the latest event. */
    VEC(struct use) uses;
    struct kept_values kept;
    VEC(uint32_t) list_sizes; /* By handle: the entities among the first `counted_uses`. */
    size_t counted_uses;
    size_t lone_surrogates;
    VEC(struct known_entity) recalled; /* Entities that came from the cache. */
    VEC(size_t) lists;                 /* The first cell in each list of entities. */
};

/* Adds the cells, and the columns for them. STATUS_BAD_EVENT fails the event, and any other
 * failure stops the loader. */
MUST_CHECK enum status entities_cast(struct entities *entities, const struct envelope *envelope,
                                     const struct text_index *index, struct failure *failure);
void entities_release(struct entities *entities);
/* For a `failure` whose cause is a missing schema: STATUS_BAD_EVENT, or STATUS_FATAL to stop. */
MUST_CHECK enum status entities_lack_schema(const struct entities *entities,
                                            const struct envelope *envelope,
                                            struct failure *failure);

static inline enum time_syntax entities_time_syntax(const struct entities *entities,
                                                    const struct plan *plan)
{
    if (entities->assumes_utc)
        return TIME_ENRICHED;
    return plan->asserts_formats ? TIME_RFC3339 : TIME_ZONED;
}
#endif
