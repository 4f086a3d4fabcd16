#include "loader/config/keys.h"

#include "loader/config/settings.h"
#include "loader/sources/source.h"
#include "warehouse/driver.h"

#include <ctype.h>

#define SETTINGS struct settings
#define GIB (INT64_C(1) << 30)

static const struct setting general[] = {
    {"output.good.type", AS_TEXT(output.type), .choices = "Iceberg|Delta|Hudi|BigQuery",
     .help = "The table's format. Delta if a file gives a location and no type."},
    {"output.good.location", AS_TEXT(output.location),
     .help = "The table's root or, with a database and no catalog, the warehouse's."},
    {"output.good.database", AS_TEXT(output.database),
     .help = "The Iceberg namespace. With Hadoop, the table is at LOCATION/DATABASE/TABLE."},
    {"output.good.table", AS_TEXT(output.table), .preset = "events",
     .help = "The table's name in its database or dataset."},
    {"output.good.catalog.type", AS_TEXT(output.catalog_type),
     .choices = "Hadoop|Rest|Glue|BigLake",
     .help = "The Iceberg catalog: Rest if it has a URI, else Hadoop, which has no server."},
    {"output.good.catalog.uri", AS_TEXT(output.catalog_uri), .help = "The URL of a REST catalog."},
    {"output.good.catalog.name", AS_TEXT(output.catalog_name),
     .help = "Which warehouse of a REST catalog to ask for."},
    {"output.good.catalog.options", AS_MAP(output.catalog_options), .secret = true,
     .help = "Properties of the catalog, such as credential or glue.id."},
    {"output.good.icebergTableProperties", AS_MAP(output.iceberg_properties),
     .help = "Properties of a new Iceberg table."},
    {"output.good.deltaTableProperties", AS_MAP(output.delta_properties),
     .help = "Properties of a new Delta table."},

    {"windowing", AS_DURATION(window, MICROS_PER_MILLI), .preset = "1 minute",
     .help = "How often 'firn run' commits."},
    {"inMemBatchBytes", AS_SIZE(batch_bytes, 1, 1024 * GIB), .preset = "128 MiB",
     .help = "The encoded bytes that the writers may hold in memory. 'firn run' closes a window "
             "early when it reaches half of them, since the next fills meanwhile."},

    {"schemaMapping", AS_TEXT(schema_mapping), .choices = "snowplow|full",
     .help = "How a new table maps schemas to columns: as Snowplow's loaders do, which is the "
             "default, or through all of JSON Schema. An existing table keeps its own."},
    {"undeclaredKeys", AS_TEXT(undeclared_keys), .choices = "drop|keep|fail",
     .help = "What becomes of keys that a schema does not declare. By default, drop under the "
             "snowplow mapping and keep under full."},
    {"legacyColumnMode", AS_BOOLEAN(columns.legacy_mode), .preset = "false",
     .help = "Give every schema version a column of its own, as BigQuery Loader 1.x does."},
    {"legacyColumns", AS_CRITERIA(columns.legacy_columns),
     .help = "Schemas whose versions each get a column of their own."},
    {"skipSchemas", AS_CRITERIA(columns.skip_schemas),
     .help = "Schemas whose data is left out. The rest of the event is loaded."},
    {"exitOnMissingIgluSchema", AS_BOOLEAN(exit_on_missing_schema), .preset = "true",
     .help = "Stop if no registry has an enriched event's schema. If false, the event fails."},
    {"respectIgluNullability", AS_BOOLEAN(columns.respect_nullability), .preset = "false",
     .help = "Declare a nested field as required if its schema requires it."},
    {"validation", AS_TEXT(validation), .choices = "unenriched|all|none", .preset = "unenriched",
     .help = "Which events to check against all the rules of their schemas."},
    {"timesWithoutZone", AS_TEXT(times_without_zone), .choices = "fail|utc", .preset = "fail",
     .help = "How to read a date-time in an event's data that has no offset."},
    {"unfitPlainFields", AS_TEXT(unfit_plain_fields), .choices = "fail|adjust", .preset = "fail",
     .help = "What a plain field that does not fit its column does to the event. With adjust, "
             "money is rounded, any other optional field becomes null, and both are counted."},

    {"retries.transientErrors.delay", AS_DURATION(transient_retry.delay_micros, 0),
     .preset = "1 second", .help = "The first wait after a fault that may pass. It then doubles."},
    {"retries.transientErrors.attempts", AS_INTEGER(transient_retry.attempts, 1, 1000000),
     .preset = "5", .help = "How many attempts to make in the face of such a fault."},
    {"retries.setupErrors.delay", AS_DURATION(setup_retry_delay, 0), .preset = "30 seconds",
     .help = "The first wait after a fault that someone must repair, such as a permission."},

    {"decompression.maxBytesInBatch", AS_SIZE(max_batch_bytes, 1, GIB), .preset = "5 MiB",
     .help = "How much of a compressed message is unpacked at a time."},
    {"decompression.maxBytesSinglePayload", AS_SIZE(max_event_bytes, 1, GIB), .preset = "10000000",
     .help = "An event that is larger, once decompressed, fails."},
    {"maintenance.optimizeEvery", AS_DURATION(maintenance.optimize_every, MICROS_PER_SECOND),
     .may_be_off = true, .preset = "1 hour",
     .help = "How often to merge or cluster a lake table's recent files, or off."},
    {"maintenance.vacuumEvery", AS_DURATION(maintenance.vacuum_every, MICROS_PER_SECOND),
     .may_be_off = true, .preset = "off",
     .help = "How often to expire old versions and delete unused files, or off."},
    {"maintenance.expireSnapshots", AS_TEXT(maintenance.expiry), .choices = "auto|true|false",
     .preset = "auto",
     .help = "Whether commits expire old Iceberg snapshots, deleting no file. With auto, those of "
             "'firn run' do, in tables that it created."},
    {"maintenance.maxMetadataSize", AS_SIZE(maintenance.max_metadata_bytes, 10000, GIB),
     .may_be_off = true, .preset = "off",
     .help = "Commits expire Iceberg snapshots of any age to keep the metadata under this size."},
    {"maintenance.retain", AS_MEMBER(DURATION, maintenance.retain), .most = 36500 * MICROS_PER_DAY,
     .preset = "7 days", .help = "Expiry and vacuums keep the versions of this long."},
    {"maintenance.retainLast", AS_INTEGER(maintenance.retain_last, 1, 1000000000), .preset = "1",
     .help = "Expiry and vacuums keep this many of the last versions too."},
    {"maintenance.allowShortRetention", AS_BOOLEAN(maintenance.allows_short_retention),
     .preset = "false", .help = "Allow 'maintenance.retain' to be under a day."},
    {"erasure.key", AS_TEXT(erasure_key), .secret = true,
     .help = "A secret for the hashes that 'firn erase' stores. Once an erasure has used it, every "
             "loader of the table needs it."},
    {"http.client.maxConnectionsPerServer", AS_INTEGER(connections_per_server, 1, 1000),
     .preset = "4", .help = "How many requests may be open to one HTTP server."},

    {"monitoring.logFormat", AS_TEXT(monitoring.log_format), .choices = "text|json",
     .preset = "text",
     .help = "The form of messages on standard error, unless --log-format gives it."},
    {"monitoring.healthProbe.address", AS_TEXT(monitoring.health_address), .preset = "0.0.0.0",
     .help = "The IP address at which the health probe and /metrics listen."},
    {"monitoring.healthProbe.port", AS_INTEGER(monitoring.health_port, 0, 65535), .preset = "8000",
     .help = "Where 'firn run' serves its health probe and /metrics; 0 for nowhere."},
    {"monitoring.healthProbe.unhealthyLatency",
     AS_DURATION(monitoring.unhealthy_latency, MICROS_PER_MILLI), .preset = "5 minutes",
     .help = "The probe fails while an event has waited longer than this."},
    {"monitoring.metrics.prometheus.tags", AS_MAP(monitoring.prometheus_tags),
     .help = "Labels for every Prometheus metric."},
    {"monitoring.metrics.statsd.hostname", AS_TEXT(monitoring.statsd_host),
     .help = "The StatsD server. Without one, nothing is sent."},
    {"monitoring.metrics.statsd.port", AS_INTEGER(monitoring.statsd_port, 1, 65535),
     .preset = "8125", .help = "The StatsD server's UDP port."},
    {"monitoring.metrics.statsd.tags", AS_MAP(monitoring.statsd_tags),
     .help = "Tags for every StatsD metric."},
    {"monitoring.metrics.statsd.period", AS_DURATION(monitoring.statsd_period, MICROS_PER_MILLI),
     .preset = "1 minute", .help = "How often to report to StatsD."},
    {"monitoring.metrics.statsd.prefix", AS_TEXT(monitoring.statsd_prefix),
     .preset = "snowplow.lakeloader", .help = "What the names of StatsD metrics begin with."},
    {"monitoring.webhook.endpoint", AS_TEXT(monitoring.webhook_endpoint), .secret = true,
     .help = "The URL for alerts and heartbeats. Without one, nothing is sent."},
    {"monitoring.webhook.tags", AS_MAP(monitoring.webhook_tags),
     .help = "Tags for every alert and heartbeat."},
    {"monitoring.webhook.heartbeat", AS_DURATION(monitoring.webhook_heartbeat, MICROS_PER_MILLI),
     .preset = "5 minutes", .help = "How often to send a heartbeat while healthy."},
};

const struct setting_group general_settings = {
    SETTING_GROUP(general),
    .ignored = "license telemetry spark cpuParallelism cpuParallelismFraction numEagerWindows "
               "gcpUserAgent monitoring.sentry output.good.gcpUserAgent "
               "output.good.dataSkippingColumns output.good.icebergWriteOptions "
               "output.good.hudiWriteOptions output.good.hudiTableProperties "
               "output.good.catalog.project output.good.catalog.region",
};

static void add_group(struct setting_groups *groups, const struct setting_group *group)
{
    if (group)
        vec_push(groups, group);
}

struct setting_groups setting_groups_list(void)
{
    struct setting_groups groups = {0};
    for (const struct source_driver *const *driver = source_drivers; *driver; driver++) {
        add_group(&groups, (*driver)->settings);
        add_group(&groups, (*driver)->sink_settings);
    }
    for (const struct warehouse_driver *const *driver = warehouse_drivers; *driver; driver++)
        add_group(&groups, (*driver)->settings);
    add_group(&groups, &general_settings);
    return groups;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `setting` is the name of a new variable. */
#define EACH_SETTING(setting, groups)                                                              \
    VEC_EACH (group, groups)                                                                       \
        for (const struct setting *setting = (*group)->items;                                      \
             setting < (*group)->items + (*group)->count; setting++)
/* NOLINTEND(bugprone-macro-parentheses) */

const struct setting *setting_find(const struct setting_groups *groups, const char *key)
{
    EACH_SETTING (setting, groups)
        if (setting->type == SETTING_MAP ? key_within(key, setting->key)
                                         : !strcmp(key, setting->key))
            return setting;
    return NULL;
}

bool setting_is_section(const struct setting_groups *groups, const char *key)
{
    EACH_SETTING (setting, groups)
        if (key_within(setting->key, key) && strcmp(setting->key, key) != 0)
            return true;
    return false;
}

struct view setting_ignored(const struct setting_groups *groups, const char *key)
{
    struct view section = VIEW_NONE;
    VEC_EACH (group, groups)
        if (!section.data && (*group)->ignored)
            section = key_find_in((*group)->ignored, key);
    return section;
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

struct view setting_nearest(const struct setting_groups *groups, const char *key)
{
    struct view given = view_of(key), nearest = VIEW("");
    size_t least = SIZE_MAX;
    EACH_SETTING (setting, groups) {
        for (struct view rest = view_of(setting->key), part; view_split(&rest, '.', &part);) {
            struct view known = view_between(setting->key, part.data + part.len);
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
