#include "loader/pipeline/schema_stats.h"

#include "base/utf8.h"

#include <stdatomic.h>

static bool has_room(struct schema_stats *stats, struct view name, bool is_missing)
{
    if (is_stand_in(name))
        return true;
    size_t *count = is_missing ? &stats->missing_count : &stats->real_count;
    size_t limit = is_missing ? MAX_COUNTED_MISSING : stats->max_real;
    if (limit && *count == limit)
        return false;
    ++*count;
    return true;
}

static struct schema_counts *find_counts(struct schema_stats *stats, struct view name,
                                         bool is_missing)
{
    struct schema_counts *counts = map_get(&stats->by_name, name);
    if (counts)
        return counts;
    if (!has_room(stats, name, is_missing))
        return find_counts(stats, VIEW(OTHER_SCHEMAS), false);
    counts = xcalloc(1, sizeof *counts + name.len + 1);
    counts->schema = memcpy(counts + 1, name.data, name.len);
    map_put(&stats->by_name, name, counts);
    return counts;
}

void schema_stats_add(struct schema_stats *stats, const struct schema_counts *counts)
{
    bool is_missing =
        counts->failures[FAILED_SCHEMA_MISSING] && !counts->events && !counts->entities;
    struct schema_counts *sum = find_counts(stats, view_of(counts->schema), is_missing);
    sum->events += counts->events;
    sum->entities += counts->entities;
    sum->dropped_keys += counts->dropped_keys;
    for (size_t i = 0; i < FAILED_CLASS_COUNT; i++)
        sum->failures[i] += counts->failures[i];
}

void schema_stats_merge(struct schema_stats *into, const struct schema_stats *from)
{
    const struct schema_counts *counts;
    for (size_t cursor = 0; (counts = map_next(&from->by_name, &cursor));)
        schema_stats_add(into, counts);
}

void schema_stats_release(struct schema_stats *stats)
{
    map_release(&stats->by_name, free);
    *stats = (struct schema_stats){0};
}

static enum failure_class class_of(const struct outcome *failure)
{
    switch (failure->failure_kind) {
    case FAILURE_FIELD_COUNT:
    case FAILURE_UNREADABLE:
        break;
    case FAILURE_FIELD:
        return FAILED_BAD_FIELD;
    case FAILURE_SCHEMA:
        return failure->missing_schema.data ? FAILED_SCHEMA_MISSING : FAILED_BAD_DATA;
    case FAILURE_REFUSED:
        return FAILED_REFUSED;
    case FAILURE_TOO_LARGE:
        return FAILED_TOO_LARGE;
    }
    return FAILED_UNREADABLE;
}

void schema_stats_add_failure(struct schema_stats *stats, const struct outcome *failure)
{
    /* A flattened event names a column in place of a schema, and that name can be any text. */
    struct buf name = BUF_INIT;
    utf8_add_printable(&name, failure->schema.len ? failure->schema : VIEW(NO_SCHEMA));
    struct schema_counts counts = {.schema = buf_string(&name)};
    counts.failures[class_of(failure)] = 1;
    schema_stats_add(stats, &counts);
    buf_release(&name);
}

void schema_stats_take_back(struct schema_stats *stats, const char *schema)
{
    /* This may wrap around, until `stats` is merged with the tally that counted the event. */
    if (strcmp(schema, NO_SCHEMA) != 0)
        find_counts(stats, view_of(schema), false)->events--;
}

void schema_stats_attach(struct schema_stats *stats, struct known_schema *schema)
{
    static _Atomic uint64_t last_id;
    if (!stats->id)
        stats->id = ++last_id;
    struct schema_counts *counts = find_counts(stats, schema->uri, false);
    schema->counter = schema->role == ROLE_EVENT ? &counts->events : &counts->entities;
    schema->counter_owner = stats->id;
}
