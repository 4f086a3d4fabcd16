/* The figures that the loader reports, and their names, which dashboards rely on. */
#ifndef LOADER_MONITOR_METRICS_H
#define LOADER_MONITOR_METRICS_H
#include "loader/monitor/monitor.h"

enum metric {
    METRIC_RECEIVED,
    METRIC_GOOD,
    METRIC_BAD,
    METRIC_COMMITTED,
    METRIC_COMMITS,
    METRIC_COLUMNS,
    METRIC_RECOVERY_COLUMNS,
    METRIC_DROPPED_KEYS,
    METRIC_ERASED,
    METRIC_ROUNDED,
    METRIC_NULLED,
    METRIC_LATENCY,
    METRIC_E2E_LATENCY,
    METRIC_COMMIT_TIME,
    METRIC_HEALTHY,
    METRIC_LEAVES,
    METRIC_LEAF_LIMIT,
    METRIC_TABLE_RECOVERY_COLUMNS,
    METRIC_COUNT,
};

struct metric_definition {
    const char *name; /* For StatsD and Prometheus, in the manner of Snowplow's loaders. Or NULL. */
    bool is_counter;
    const char *help;
    const char *prefixed_name; /* For Prometheus alone, by its conventions. Or NULL. */
    bool is_millis;            /* Under the prefixed name it is given in seconds. */
};

extern const struct metric_definition metric_table[METRIC_COUNT];
/* For each `enum lag_unit`. It has one value for each shard. */
extern const struct metric_definition lag_metrics[];

/* All zeros is the state before any event. */
struct counters {
    uint64_t values[METRIC_COUNT];
    bool measured[METRIC_COUNT]; /* Of gauges. */
};

enum { COMMIT_BUCKETS = 13 };
extern const int64_t commit_bucket_millis[COMMIT_BUCKETS]; /* The upper bound of each. */

/* The figures that are more than one number, since the start. Only Prometheus gets them. */
struct breakdown {
    struct schema_stats schemas;
    struct census columns;
    uint64_t commits_within[COMMIT_BUCKETS];
    int64_t commit_micros; /* Of all commits together. */
};

void breakdown_add(struct breakdown *breakdown, const struct result *window, int64_t commit_micros);
void breakdown_release(struct breakdown *breakdown);

/* What is reported at one moment. It borrows its lists. */
struct readings {
    struct counters counters;
    const struct shard_lag *lags;
    size_t lag_count;
    enum lag_unit lag_unit;
    struct breakdown breakdown;
};

/* A counter has a value from the start; a gauge only once it is measured. */
static inline bool counters_has(const struct counters *counters, enum metric metric)
{
    return metric_table[metric].is_counter || counters->measured[metric];
}

void counters_set(struct counters *counters, enum metric gauge, uint64_t value);
/* The counters for one window that was committed at `now`, in microseconds since 1970. */
struct counters counters_of_window(const struct result *window, int64_t commit_micros, int64_t now);

enum gauge_rule { KEEP_LATEST, KEEP_HIGHEST };

/* Adds up the counters, and keeps one value of each gauge. */
void counters_merge(struct counters *into, const struct counters *from, enum gauge_rule rule);
#endif
