/* Settings, with the keys of Snowplow's loaders. One table defines each key, its default and its
 * help. Durations are in microseconds; a string that is not set is NULL. */
#ifndef LOADER_CONFIG_SETTINGS_H
#define LOADER_CONFIG_SETTINGS_H
#include "base/retry.h"
#include "base/vec.h"
#include "schemas/types/placement.h"

struct pair {
    const char *key, *value;
};

struct pairs {
    const struct pair *items;
    size_t count;
};

struct kafka_settings {
    const char *topic;
    const char *brokers;
    struct pairs properties; /* In librdkafka's terms. */
};

/* output.good, as it was given. */
struct output_settings {
    const char *type;
    const char *location, *database, *table;
    const char *catalog_type, *catalog_uri, *catalog_name;
    struct pairs catalog_options, iceberg_properties, delta_properties;

    const char *project, *dataset, *credentials, *endpoint, *storage_endpoint;
    bool exactly_once;
};

struct monitoring_settings {
    const char *log_format; /* "text" or "json". */

    const char *health_address;
    int64_t health_port;
    int64_t unhealthy_latency;
    struct pairs prometheus_tags;

    const char *statsd_host; /* NULL if StatsD is off. */
    int64_t statsd_port;
    struct pairs statsd_tags;
    int64_t statsd_period;
    const char *statsd_prefix;

    const char *webhook_endpoint; /* NULL if the webhook is off. May hold a secret. */
    struct pairs webhook_tags;
    int64_t webhook_heartbeat;
};

struct maintenance_settings {
    int64_t optimize_every, vacuum_every; /* 0 for never. */
    int64_t retain, retain_last;
    bool has_retain, has_retain_last; /* Set by the user, so they override the table's. */
    bool allows_short_retention;
    const char *expiry;         /* "auto", "true" or "false". */
    int64_t max_metadata_bytes; /* 0 for no limit. */
};

struct settings {
    struct arena arena; /* Holds what the members point to. */

    struct kafka_settings input;
    int64_t group_commit_interval; /* input.debounceCommitOffsets */
    int64_t group_commit_timeout;  /* input.commitTimeout */

    struct output_settings output;
    /* Derived from `output`. */
    const char *table_location;
    const char *table_catalog; /* The URL of a REST catalog; the location is then a name in it. */
    const char *table_format;  /* As --format takes it. */

    struct kafka_settings bad;
    int64_t bad_record_bytes;

    int64_t window;      /* windowing */
    int64_t batch_bytes; /* inMemBatchBytes */

    struct {
        int64_t max_bytes, max_delay, concurrency, timeout;
    } batching;
    struct maintenance_settings maintenance;

    struct column_rules columns;
    bool exit_on_missing_schema;
    const char *validation; /* "unenriched", "all" or "none". */

    struct retry_policy transient_retry;
    int64_t setup_retry_delay;
    int64_t alter_table_delay;
    int64_t too_many_columns_delay;

    int64_t max_batch_bytes; /* decompression.maxBytesInBatch */
    int64_t max_event_bytes; /* decompression.maxBytesSinglePayload */
    int64_t connections_per_server;

    struct monitoring_settings monitoring;
};

/* Applies the defaults, then `file` unless it is NULL, then each KEY=VALUE in turn. `out` starts
 * zeroed, and must be released even after a failure. A failure is STATUS_USAGE. Logs notes about
 * the keys that it ignores. */
MUST_CHECK enum status settings_load(struct settings *out, const char *file,
                                     const char *const *assignments, size_t assignment_count,
                                     struct error *err);
void settings_release(struct settings *settings);
#endif
