/* What became of the events. All zeros is an empty tally. It has no lock. */
#ifndef LOADER_PIPELINE_LOAD_STATS_H
#define LOADER_PIPELINE_LOAD_STATS_H
#include "base/map.h"
#include "base/vec.h"
#include "loader/pipeline/schema_stats.h"

/* The events that failed for one cause, the keys that were dropped from one schema, or the values
 * of one field that were adjusted alike. */
struct stats_entry {
    char *name;
    uint64_t count;
    char *first;    /* The first one's place, or its key. */
    uint64_t order; /* Of that first one in the input. */
};

/* The name of the entry that counts for all those that found no room. */
#define OTHER_ENTRIES "others"

struct load_stats {
    uint64_t loaded, failed;
    uint64_t reloaded; /* Events that came out of Firn's failed events. */
    uint64_t repeats;  /* Failed events that were reloaded more than once. */
    uint64_t erased;   /* Events of erased people, which are neither loaded nor failed. */
    uint64_t empty;    /* Messages with nothing in them. */
    uint64_t repaired;
    uint64_t lacking_id,
        lacking_time; /* Loaded, but with no value at --id-field or --time-field. */
    uint64_t dropped_keys;
    uint64_t rounded, nulled; /* Values of plain fields that did not fit. */
    int64_t oldest_message_time, oldest_collector_time; /* Or 0. */
    struct map causes, drops, adjustments;
    struct schema_stats schemas; /* Only a stream counts its rows here. */
};

struct stats_entries {
    VEC_MEMBERS(const struct stats_entry *);
};

static inline uint64_t stats_events(const struct load_stats *stats)
{
    return stats->loaded + stats->failed + stats->repeats + stats->erased;
}

static inline void keep_oldest(int64_t *oldest, int64_t time)
{
    if (time && (!*oldest || time < *oldest))
        *oldest = time;
}

void stats_count(struct map *entries, struct view name, uint64_t count, struct view first,
                 uint64_t order);
/* Adds `from` to `into`, and empties it. */
void stats_take(struct load_stats *into, struct load_stats *from);
/* The commonest first. The caller releases the vector. */
struct stats_entries stats_sorted(const struct map *entries);
void stats_release(struct load_stats *stats);
#endif
