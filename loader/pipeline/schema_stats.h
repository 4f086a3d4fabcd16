/* What became of a stream's events, schema by schema. All zeros is an empty tally. It has no lock.
 */
#ifndef LOADER_PIPELINE_SCHEMA_STATS_H
#define LOADER_PIPELINE_SCHEMA_STATS_H
#include "transform/entities.h"
#include "transform/transformer.h"

/* Names that stand in for a schema's key. */
#define NO_SCHEMA "none"
#define OTHER_SCHEMAS "other"

static inline bool is_stand_in(struct view schema)
{
    return view_is(schema, NO_SCHEMA) || view_is(schema, OTHER_SCHEMAS);
}

/* The few classes into which all failures fall. */
enum failure_class {
    FAILED_UNREADABLE,
    FAILED_BAD_FIELD,
    FAILED_SCHEMA_MISSING,
    FAILED_BAD_DATA,
    FAILED_REFUSED,
    FAILED_TOO_LARGE,
    FAILED_CLASS_COUNT,
};

struct schema_counts {
    const char *schema;
    uint64_t events, entities; /* That were loaded. */
    uint64_t dropped_keys;
    uint64_t failures[FAILED_CLASS_COUNT];
};

/* Events can name endless schemas that no registry has. Only so many of those get their own counts,
 * and they take no room from real schemas. The rest count as OTHER_SCHEMAS. */
enum { MAX_COUNTED_MISSING = 100 };

struct schema_stats {
    struct map by_name; /* Of struct schema_counts. */
    size_t missing_count, real_count;
    size_t max_real; /* Or 0 for no limit. */
    uint64_t id;     /* Unique in the process. 0 until a row is counted. */
};

void schema_stats_add(struct schema_stats *stats, const struct schema_counts *counts);
void schema_stats_merge(struct schema_stats *into, const struct schema_stats *from);
void schema_stats_release(struct schema_stats *stats);

void schema_stats_add_failure(struct schema_stats *stats, const struct outcome *failure);
/* Takes back the count of an event whose row the table has refused. */
void schema_stats_take_back(struct schema_stats *stats, const char *schema);
/* Points the schema's counter into `stats`. */
void schema_stats_attach(struct schema_stats *stats, struct known_schema *schema);

/* Looks a schema up only the first time that it is counted in `stats`. */
static inline void schema_stats_add_row(struct schema_stats *stats, const struct outcome *row)
{
    for (size_t i = 0; i < row->use_count; i++) {
        struct known_schema *schema = row->uses[i].schema;
        if (unlikely(!stats->id || schema->counter_owner != stats->id))
            schema_stats_attach(stats, schema);
        ++*schema->counter;
    }
}

/* The schema of the row's self-describing event, or NO_SCHEMA. */
static inline struct view schema_of_row(const struct outcome *row)
{
    bool has_one = row->use_count && row->uses[0].schema->role == ROLE_EVENT;
    return has_one ? row->uses[0].schema->uri : VIEW(NO_SCHEMA);
}
#endif
