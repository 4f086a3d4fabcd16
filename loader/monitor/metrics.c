#include "loader/monitor/metrics.h"

#include "base/calendar.h"

/* With a few series for each, a page of metrics stays under a megabyte. */
enum { MAX_REAL_SCHEMAS = 1000 };

const struct metric_definition metric_table[METRIC_COUNT] = {
    [METRIC_RECEIVED] = {"events_received", true, "Events read from the stream.",
                         .prefixed_name = "firn_events_received_total"},
    [METRIC_GOOD] = {"events_good", true, "Events loaded into the table.",
                     .prefixed_name = "firn_events_loaded_total"},
    [METRIC_BAD] = {"events_bad", true, .help = "Events stored as failed events."},
    [METRIC_COMMITTED] = {"events_committed", true, .help = "Events committed to the table."},
    [METRIC_COMMITS] = {"commits", true, "Windows committed.",
                        .prefixed_name = "firn_commits_total"},
    [METRIC_COLUMNS] = {"columns_added", true, "Columns added to the table.",
                        .prefixed_name = "firn_columns_added_total"},
    [METRIC_RECOVERY_COLUMNS] = {"recovery_columns_added", true,
                                 "Columns added for versions that break their schema's family.",
                                 .prefixed_name = "firn_recovery_columns_added_total"},
    [METRIC_DROPPED_KEYS] = {"dropped_keys", true, "Keys left out because no column holds them.",
                             .prefixed_name = "firn_dropped_keys_total"},
    [METRIC_ERASED] = {"events_erased", true, "Events of erased people that were held back.",
                       .prefixed_name = "firn_events_erased_total"},
    [METRIC_ROUNDED] = {NULL, true, "Values of plain fields that were rounded to fit.",
                        .prefixed_name = "firn_values_rounded_total"},
    [METRIC_NULLED] = {NULL, true, "Values of plain fields that did not fit, and became null.",
                       .prefixed_name = "firn_values_nulled_total"},
    [METRIC_LATENCY] = {"latency_millis", false, "From a window's oldest message to its commit.",
                        "firn_latency_seconds", .is_millis = true},
    [METRIC_E2E_LATENCY] = {"e2e_latency_millis", false,
                            "From a window's oldest collector time to its commit.",
                            "firn_e2e_latency_seconds", .is_millis = true},
    [METRIC_COMMIT_TIME] = {"commit_millis", false, .help = "How long a window's commit took."},
    [METRIC_HEALTHY] = {"healthy", false, "1 if the health probe passes, else 0.",
                        .prefixed_name = "firn_healthy"},
    [METRIC_LEAVES] = {NULL, false, "Leaf columns of the table.",
                       .prefixed_name = "firn_table_leaf_columns"},
    [METRIC_LEAF_LIMIT] = {NULL, false, "The most leaf columns that the table may have.",
                           .prefixed_name = "firn_table_leaf_columns_limit"},
    [METRIC_TABLE_RECOVERY_COLUMNS] = {NULL, false, "Recovery columns of the table.",
                                       .prefixed_name = "firn_table_recovery_columns"},
};

const struct metric_definition lag_metrics[] = {
    [LAG_MESSAGES] = {"lag_messages", false,
                      "Messages from the table's offset to the end of the partition.",
                      .prefixed_name = "firn_lag_messages"},
    [LAG_MILLIS] = {"lag_millis", false, "How far the table is behind the stream, in time.",
                    "firn_lag_seconds", .is_millis = true},
};

const int64_t commit_bucket_millis[COMMIT_BUCKETS] = {10,   25,   50,    100,   250,   500,   1000,
                                                      2500, 5000, 10000, 30000, 60000, 300000};

void counters_set(struct counters *counters, enum metric gauge, uint64_t value)
{
    counters->values[gauge] = value;
    counters->measured[gauge] = true;
}

/* Another machine's clock may be ahead, and to StatsD a negative gauge is a subtraction. */
static void set_age(struct counters *counters, enum metric gauge, int64_t time, int64_t now)
{
    if (time)
        counters_set(counters, gauge, time < now ? (uint64_t)(now - time) / MICROS_PER_MILLI : 0);
}

struct counters counters_of_window(const struct result *window, int64_t commit_micros, int64_t now)
{
    const struct load_stats *stats = &window->stats;
    struct counters counters = {0};
    counters.values[METRIC_GOOD] = counters.values[METRIC_COMMITTED] = stats->loaded;
    counters.values[METRIC_BAD] = stats->failed;
    counters.values[METRIC_COMMITS] = 1;
    VEC_EACH (change, &window->changes) {
        counters.values[METRIC_COLUMNS] += change->type && change->is_column;
        counters.values[METRIC_RECOVERY_COLUMNS] += change->is_recovery;
    }
    counters.values[METRIC_DROPPED_KEYS] = stats->dropped_keys;
    counters.values[METRIC_ERASED] = stats->erased;
    counters.values[METRIC_ROUNDED] = stats->rounded;
    counters.values[METRIC_NULLED] = stats->nulled;
    set_age(&counters, METRIC_LATENCY, stats->oldest_message_time, now);
    set_age(&counters, METRIC_E2E_LATENCY, stats->oldest_collector_time, now);
    counters_set(&counters, METRIC_COMMIT_TIME, (uint64_t)commit_micros / MICROS_PER_MILLI);
    return counters;
}

void counters_merge(struct counters *into, const struct counters *from, enum gauge_rule rule)
{
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        uint64_t value = from->values[metric];
        if (metric_table[metric].is_counter)
            into->values[metric] += value;
        else if (from->measured[metric] && (rule == KEEP_LATEST || value >= into->values[metric]))
            counters_set(into, metric, value);
    }
}

static void add_dropped_keys(struct schema_stats *schemas, const struct map *drops)
{
    const struct stats_entry *entry;
    for (size_t cursor = 0; (entry = map_next(drops, &cursor));) {
        struct schema_counts counts = {entry->name, .dropped_keys = entry->count};
        if (!view_starts(view_of(entry->name), VIEW("iglu:")))
            counts.schema = !strcmp(entry->name, OTHER_ENTRIES) ? OTHER_SCHEMAS : NO_SCHEMA;
        schema_stats_add(schemas, &counts);
    }
}

void breakdown_add(struct breakdown *breakdown, const struct result *window, int64_t commit_micros)
{
    const struct load_stats *stats = &window->stats;
    struct schema_counts plain = {NO_SCHEMA, .events = stats->loaded};
    const struct schema_counts *counts;
    for (size_t cursor = 0; (counts = map_next(&stats->schemas.by_name, &cursor));)
        plain.events -= counts->events;
    breakdown->schemas.max_real = MAX_REAL_SCHEMAS;
    schema_stats_add(&breakdown->schemas, &plain);
    schema_stats_merge(&breakdown->schemas, &stats->schemas);
    add_dropped_keys(&breakdown->schemas, &stats->drops);

    census_update(&breakdown->columns, &window->changes.after);
    breakdown->commit_micros += commit_micros;
    for (size_t i = 0; i < COMMIT_BUCKETS; i++)
        breakdown->commits_within[i] += commit_micros <= commit_bucket_millis[i] * MICROS_PER_MILLI;
}

void breakdown_release(struct breakdown *breakdown)
{
    schema_stats_release(&breakdown->schemas);
    census_release(&breakdown->columns);
}
