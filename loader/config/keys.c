#include "loader/config/keys.h"

#include "base/calendar.h"
#include "loader/config/settings.h"

#include <ctype.h>

#define MEMBER(kind, member) .type = SETTING_##kind, .offset = offsetof(struct settings, member)
#define TEXT(member) MEMBER(TEXT, member)
#define BOOLEAN(member) MEMBER(BOOLEAN, member)
#define CRITERIA(member) MEMBER(CRITERIA, member)
#define MAP(member) MEMBER(MAP, member)
#define INTEGER(member, low, high) MEMBER(INTEGER, member), .least = (low), .most = (high)
#define SIZE(member, low, high) MEMBER(SIZE, member), .least = (low), .most = (high)
/* The longest still fits an int as milliseconds, which is how libraries take timeouts. */
#define DURATION(member, low) MEMBER(DURATION, member), .least = (low), .most = 24 * MICROS_PER_DAY

#define GIB (INT64_C(1) << 30)

const struct setting setting_table[] = {
    {"input.topicName", TEXT(input.topic), .help = "The Kafka topic to consume."},
    {"input.bootstrapServers", TEXT(input.brokers),
     .help = "The brokers, as host:port with commas between them."},
    {"input.consumerConf", MAP(input.properties),
     .help = "Properties of the Kafka consumer, by their Java or librdkafka names."},
    {"input.debounceCommitOffsets", DURATION(group_commit_interval, 0), .preset = "10 seconds",
     .help = "The least time between commits of the consumer group's offsets."},
    {"input.commitTimeout", DURATION(group_commit_timeout, MICROS_PER_MILLI),
     .preset = "15 seconds", .help = "How long to wait for a commit of the group's offsets."},

    {"output.good.type", TEXT(output.type), .choices = "Iceberg|Delta|Hudi|BigQuery",
     .help = "The table's format. Delta if a file gives a location and no type."},
    {"output.good.location", TEXT(output.location),
     .help = "The table's root or, with a database and no REST catalog, the warehouse's."},
    {"output.good.database", TEXT(output.database),
     .help = "The Iceberg namespace. With Hadoop, the table is at LOCATION/DATABASE/TABLE."},
    {"output.good.table", TEXT(output.table), .preset = "events",
     .help = "The table's name in its database or dataset."},
    {"output.good.catalog.type", TEXT(output.catalog_type), .choices = "Hadoop|Rest|Glue|BigLake",
     .help = "The Iceberg catalog: Rest if it has a URI, else Hadoop, which has no server."},
    {"output.good.catalog.uri", TEXT(output.catalog_uri), .help = "The URL of a REST catalog."},
    {"output.good.catalog.name", TEXT(output.catalog_name),
     .help = "Which warehouse of a REST catalog to ask for."},
    {"output.good.catalog.options", MAP(output.catalog_options), .secret = true,
     .help = "Properties of a REST catalog, such as credential or token."},
    {"output.good.icebergTableProperties", MAP(output.iceberg_properties),
     .help = "Properties of a new Iceberg table."},
    {"output.good.deltaTableProperties", MAP(output.delta_properties),
     .help = "Properties of a new Delta table."},
    {"output.good.project", TEXT(output.project), .help = "The BigQuery project."},
    {"output.good.dataset", TEXT(output.dataset), .help = "The BigQuery dataset."},
    {"output.good.credentials", TEXT(output.credentials), .secret = true,
     .help = "A Google service account's key, as JSON. Without one, Google's default credentials."},
    {"output.good.endpoint", TEXT(output.endpoint),
     .help = "A URL to use in place of BigQuery's. With http://, no credentials are sent."},
    {"output.good.storageEndpoint", TEXT(output.storage_endpoint),
     .help = "A URL to use in place of the BigQuery Storage API's."},
    {"output.good.exactlyOnce", BOOLEAN(output.exactly_once), .preset = "false",
     .help = "Whether BigQuery gets each event exactly once, not at least once."},

    {"output.bad.topicName", TEXT(bad.topic), .help = "The Kafka topic for failed events."},
    {"output.bad.bootstrapServers", TEXT(bad.brokers),
     .help = "The brokers of that topic, if they are not the input's."},
    {"output.bad.producerConf", MAP(bad.properties),
     .help = "Properties of the Kafka producer, by their Java or librdkafka names."},
    {"output.bad.maxRecordSize", SIZE(bad_record_bytes, 1000, 1000000000), .preset = "1000000",
     .help = "A failed event that is larger is published as a size violation."},

    {"windowing", DURATION(window, MICROS_PER_MILLI), .preset = "1 minute",
     .help = "How often 'firn run' commits."},
    {"inMemBatchBytes", SIZE(batch_bytes, 1, 1024 * GIB), .preset = "128 MiB",
     .help = "The encoded bytes that the writers may hold in memory. 'firn run' closes a window "
             "early when it reaches them."},
    {"batching.maxBytes", SIZE(batching.max_bytes, 1, GIB), .preset = "10000000",
     .help = "The size at which a batch is sent to BigQuery."},
    {"batching.maxDelay", DURATION(batching.max_delay, MICROS_PER_MILLI), .preset = "1 second",
     .help = "The age at which a batch is sent to BigQuery."},
    {"batching.writeBatchConcurrency", INTEGER(batching.concurrency, 1, 1000), .preset = "2",
     .help = "How many batches may be on their way to BigQuery."},
    {"batching.timeout", DURATION(batching.timeout, MICROS_PER_MILLI), .preset = "1 minute",
     .help = "How long to wait for an answer from BigQuery's Storage Write API."},

    {"legacyColumnMode", BOOLEAN(columns.legacy_mode), .preset = "false",
     .help = "Give every schema version a column of its own, as BigQuery Loader 1.x does."},
    {"legacyColumns", CRITERIA(columns.legacy_columns),
     .help = "Schemas whose versions each get a column of their own."},
    {"skipSchemas", CRITERIA(columns.skip_schemas),
     .help = "Schemas whose data is left out. The rest of the event is loaded."},
    {"exitOnMissingIgluSchema", BOOLEAN(exit_on_missing_schema), .preset = "true",
     .help = "Stop if no registry has an enriched event's schema. If false, the event fails."},
    {"respectIgluNullability", BOOLEAN(columns.respect_nullability), .preset = "false",
     .help = "Declare a nested field as required if its schema requires it."},
    {"validation", TEXT(validation), .choices = "unenriched|all|none", .preset = "unenriched",
     .help = "Which events to check against all the rules of their schemas."},

    {"retries.transientErrors.delay", DURATION(transient_retry.delay_micros, 0),
     .preset = "1 second", .help = "The first wait after a fault that may pass. It then doubles."},
    {"retries.transientErrors.attempts", INTEGER(transient_retry.attempts, 1, 1000000),
     .preset = "5", .help = "How many attempts to make in the face of such a fault."},
    {"retries.setupErrors.delay", DURATION(setup_retry_delay, 0), .preset = "30 seconds",
     .help = "The first wait after a fault that someone must repair, such as a permission."},
    {"retries.alterTableWait.delay", DURATION(alter_table_delay, 0), .preset = "1 second",
     .help = "The wait for BigQuery to take up new columns."},
    {"retries.tooManyColumns.delay", DURATION(too_many_columns_delay, 0), .preset = "5 minutes",
     .help = "The wait after BigQuery refuses more columns."},

    {"decompression.maxBytesInBatch", SIZE(max_batch_bytes, 1, GIB), .preset = "5 MiB",
     .help = "How much of a compressed Kafka message is unpacked at a time."},
    {"decompression.maxBytesSinglePayload", SIZE(max_event_bytes, 1, GIB), .preset = "10000000",
     .help = "An event that is larger, once decompressed, fails."},
    {"maintenance.optimizeEvery", DURATION(maintenance.optimize_every, MICROS_PER_SECOND),
     .may_be_off = true, .preset = "1 hour",
     .help = "How often to merge or cluster a lake table's recent files, or off."},
    {"maintenance.vacuumEvery", DURATION(maintenance.vacuum_every, MICROS_PER_SECOND),
     .may_be_off = true, .preset = "off",
     .help = "How often to expire old versions and delete unused files, or off."},
    {"maintenance.expireSnapshots", TEXT(maintenance.expiry), .choices = "auto|true|false",
     .preset = "auto",
     .help = "Whether commits expire old Iceberg snapshots, deleting no file. With auto, those of "
             "'firn run' do, in tables that it created."},
    {"maintenance.maxMetadataSize", SIZE(maintenance.max_metadata_bytes, 10000, GIB),
     .may_be_off = true, .preset = "off",
     .help = "Commits expire Iceberg snapshots of any age to keep the metadata under this size."},
    {"maintenance.retain", MEMBER(DURATION, maintenance.retain), .most = 36500 * MICROS_PER_DAY,
     .preset = "7 days", .help = "Expiry and vacuums keep the versions of this long."},
    {"maintenance.retainLast", INTEGER(maintenance.retain_last, 1, 1000000000), .preset = "1",
     .help = "Expiry and vacuums keep this many of the last versions too."},
    {"maintenance.allowShortRetention", BOOLEAN(maintenance.allows_short_retention),
     .preset = "false", .help = "Allow 'maintenance.retain' to be under a day."},
    {"http.client.maxConnectionsPerServer", INTEGER(connections_per_server, 1, 1000), .preset = "4",
     .help = "How many requests may be open to one HTTP server."},

    {"monitoring.logFormat", TEXT(monitoring.log_format), .choices = "text|json", .preset = "text",
     .help = "The form of messages on standard error, unless --log-format gives it."},
    {"monitoring.healthProbe.address", TEXT(monitoring.health_address), .preset = "0.0.0.0",
     .help = "The IP address at which the health probe and /metrics listen."},
    {"monitoring.healthProbe.port", INTEGER(monitoring.health_port, 0, 65535), .preset = "8000",
     .help = "Where 'firn run' serves its health probe and /metrics; 0 for nowhere."},
    {"monitoring.healthProbe.unhealthyLatency",
     DURATION(monitoring.unhealthy_latency, MICROS_PER_MILLI), .preset = "5 minutes",
     .help = "The probe fails while an event has waited longer than this."},
    {"monitoring.metrics.prometheus.tags", MAP(monitoring.prometheus_tags),
     .help = "Labels for every Prometheus metric."},
    {"monitoring.metrics.statsd.hostname", TEXT(monitoring.statsd_host),
     .help = "The StatsD server. Without one, nothing is sent."},
    {"monitoring.metrics.statsd.port", INTEGER(monitoring.statsd_port, 1, 65535), .preset = "8125",
     .help = "The StatsD server's UDP port."},
    {"monitoring.metrics.statsd.tags", MAP(monitoring.statsd_tags),
     .help = "Tags for every StatsD metric."},
    {"monitoring.metrics.statsd.period", DURATION(monitoring.statsd_period, MICROS_PER_MILLI),
     .preset = "1 minute", .help = "How often to report to StatsD."},
    {"monitoring.metrics.statsd.prefix", TEXT(monitoring.statsd_prefix),
     .preset = "snowplow.lakeloader", .help = "What the names of StatsD metrics begin with."},
    {"monitoring.webhook.endpoint", TEXT(monitoring.webhook_endpoint), .secret = true,
     .help = "The URL for alerts and heartbeats. Without one, nothing is sent."},
    {"monitoring.webhook.tags", MAP(monitoring.webhook_tags),
     .help = "Tags for every alert and heartbeat."},
    {"monitoring.webhook.heartbeat", DURATION(monitoring.webhook_heartbeat, MICROS_PER_MILLI),
     .preset = "5 minutes", .help = "How often to send a heartbeat while healthy."},
};
const size_t setting_count = ARRAY_LEN(setting_table);

struct view key_find_in(const char *sections, const char *key)
{
    for (struct view rest = view_of(sections), section; view_split(&rest, ' ', &section);)
        if (view_starts(view_of(key), section) && (!key[section.len] || key[section.len] == '.'))
            return section;
    return VIEW_NONE;
}

const struct setting *setting_find(const char *key)
{
    for (const struct setting *at = setting_table; at < setting_table + setting_count; at++)
        if (at->type == SETTING_MAP ? key_within(key, at->key) : !strcmp(key, at->key))
            return at;
    return NULL;
}

bool setting_is_section(const char *key)
{
    for (size_t i = 0; i < setting_count; i++)
        if (key_within(setting_table[i].key, key) && strcmp(setting_table[i].key, key) != 0)
            return true;
    return false;
}

/* The fewest insertions, deletions and changes that make `a` into `b`, without regard to case. */
static size_t edit_distance(struct view a, struct view b)
{
    size_t row[64];
    a = view_head(a, 2 * ARRAY_LEN(row));
    b = view_head(b, ARRAY_LEN(row) - 1);
    for (size_t j = 0; j < ARRAY_LEN(row); j++)
        row[j] = j;
    for (size_t i = 0; i < a.len; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b.len; j++) {
            bool same = tolower((unsigned char)a.data[i]) == tolower((unsigned char)b.data[j]);
            size_t changed = diagonal + !same;
            diagonal = row[j + 1];
            row[j + 1] = MIN(changed, MIN(row[j], diagonal) + 1);
        }
    }
    return row[b.len];
}

static struct view last_part(struct view key)
{
    const char *dot = memrchr(key.data, '.', key.len);
    return dot ? view_between(dot + 1, key.data + key.len) : key;
}

struct view setting_nearest(const char *key)
{
    struct view given = view_of(key), nearest = VIEW("");
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < setting_count; i++) {
        for (struct view rest = view_of(setting_table[i].key), part;
             view_split(&rest, '.', &part);) {
            struct view known = view_between(setting_table[i].key, part.data + part.len);
            size_t distance = edit_distance(given, known);
            /* The right name in the wrong section, and a name cut short, are near misses. */
            size_t cost = distance * 4;
            if (!edit_distance(last_part(given), part) || view_starts(known, given))
                cost = MIN(cost, 4 * 2) + distance / 4;
            if (cost < least) {
                least = cost;
                nearest = known;
            }
        }
    }
    return nearest;
}
