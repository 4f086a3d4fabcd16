#include "loader/monitor/prometheus.h"

#include "base/map.h"
#include "base/utf8.h"
#include "base/version.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

static void add_label_name(struct buf *out, const char *key)
{
    if (!*key || is_digit(*key))
        buf_add_char(out, '_');
    for (; *key; key++)
        buf_add(out, isalnum((unsigned char)*key) ? key : "_", 1);
}

enum status prometheus_check_tags(struct pairs tags, struct error *err)
{
    enum status status = STATUS_OK;
    struct map taken = MAP_INIT;
    struct buf name = BUF_INIT;
    map_put(&taken, VIEW("partition"), &taken);
    for (size_t i = 0; i < tags.count && status == STATUS_OK; i++) {
        name.len = 0;
        add_label_name(&name, tags.items[i].key);
        if (map_get(&taken, buf_view(&name)) || view_starts(buf_view(&name), VIEW("__"))) {
            status = fail(err, STATUS_USAGE, "the tag '%s' needs the label '%s', which is taken",
                          tags.items[i].key, buf_string(&name));
            error_hint(err, "rename it in 'monitoring.metrics.prometheus.tags'");
        }
        map_put(&taken, buf_view(&name), &taken);
    }
    buf_release(&name);
    map_release(&taken, NULL);
    return status;
}

static void add_label(struct buf *labels, const char *key, const char *value)
{
    struct buf text = BUF_INIT;
    utf8_add_repaired(&text, view_of(value));
    if (labels->len)
        buf_add_char(labels, ',');
    add_label_name(labels, key);
    buf_add_string(labels, "=\"");
    for (const char *at = buf_string(&text); *at; at++) {
        if (strchr("\\\"\n", *at))
            buf_add_char(labels, '\\');
        buf_add(labels, *at == '\n' ? "n" : at, 1);
    }
    buf_add_char(labels, '"');
    buf_release(&text);
}

/* Writes the series of one metric after another. */
struct page {
    struct buf *out;
    struct pairs tags;
    const char *name;
    struct buf labels; /* The tags, and then the labels of the series at hand. */
    size_t tags_len;
};

static const char *const failure_labels[FAILED_CLASS_COUNT] = {
    [FAILED_UNREADABLE] = "unreadable",
    [FAILED_BAD_FIELD] = "bad_field",
    [FAILED_SCHEMA_MISSING] = "schema_missing",
    [FAILED_BAD_DATA] = "bad_data",
    [FAILED_REFUSED] = "refused",
    [FAILED_TOO_LARGE] = "too_large",
};

#define OWN_LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A tag that has the name of one of the metric's `own_labels` is left out. */
static void begin_metric(struct page *page, const char *name, const char *type, const char *help,
                         const char *const *own_labels)
{
    buf_printf(page->out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
    page->name = name;
    page->labels.len = 0;
    for (size_t i = 0; i < page->tags.count; i++) {
        struct pair tag = page->tags.items[i];
        bool clashes = false;
        for (const char *const *own = own_labels; own && *own; own++)
            clashes |= !strcmp(tag.key, *own);
        if (!clashes)
            add_label(&page->labels, tag.key, tag.value);
    }
    page->tags_len = page->labels.len;
}

/* Writes all but the value, with the labels that were added since the last series. */
static void begin_series(struct page *page, const char *suffix)
{
    buf_printf(page->out, "%s%s", page->name, suffix);
    if (page->labels.len)
        buf_printf(page->out, "{%s}", buf_string(&page->labels));
    page->labels.len = page->tags_len;
}

static void add_count(struct page *page, const char *suffix, uint64_t count)
{
    begin_series(page, suffix);
    buf_printf(page->out, " %" PRIu64 "\n", count);
}

static void add_seconds(struct page *page, const char *suffix, int64_t micros)
{
    begin_series(page, suffix);
    buf_printf(page->out, " %.15g\n", (double)micros / MICROS_PER_SECOND);
}

enum naming { NAMES_PLAIN, NAMES_PREFIXED };

/* Returns false if the metric has no such name. */
static bool begin_defined(struct page *page, const struct metric_definition *metric,
                          enum naming naming)
{
    const char *name = naming == NAMES_PREFIXED ? metric->prefixed_name : metric->name;
    if (name)
        begin_metric(page, name, metric->is_counter ? "counter" : "gauge", metric->help, NULL);
    return name != NULL;
}

static void add_value(struct page *page, const struct metric_definition *metric, enum naming naming,
                      int64_t value)
{
    if (naming == NAMES_PREFIXED && metric->is_millis) {
        add_seconds(page, "", value * MICROS_PER_MILLI);
    } else {
        begin_series(page, "");
        buf_printf(page->out, " %" PRId64 "\n", value);
    }
}

static void add_counters(struct page *page, const struct counters *counters, enum naming naming)
{
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        if (counters_has(counters, metric) && begin_defined(page, &metric_table[metric], naming))
            add_value(page, &metric_table[metric], naming, (int64_t)counters->values[metric]);
}

static void add_lags(struct page *page, const struct readings *readings, enum naming naming)
{
    /* A user's tag named "topic" can serve as the label for one topic, but cannot distinguish
     * several topics. */
    bool topic_is_tagged = false, has_several = false;
    for (size_t i = 0; i < page->tags.count; i++)
        topic_is_tagged |= !strcmp(page->tags.items[i].key, "topic");
    for (size_t i = 1; i < readings->lag_count; i++)
        has_several |= !shard_is_of(readings->lags[i].shard, readings->lags[0].shard.topic);

    const struct metric_definition *metric = &lag_metrics[readings->lag_unit];
    begin_defined(page, metric, naming);
    for (size_t i = 0; i < readings->lag_count; i++) {
        const struct shard_lag *lag = &readings->lags[i];
        if (!topic_is_tagged || has_several)
            add_label(&page->labels, topic_is_tagged ? "kafka_topic" : "topic", lag->shard.topic);
        if (lag->shard.partition != NO_PARTITION)
            buf_printf(&page->labels, ",partition=\"%" PRId32 "\"", lag->shard.partition);
        add_value(page, metric, naming, lag->amount);
    }
}

static void add_commit_times(struct page *page, const struct readings *readings)
{
    uint64_t commits = readings->counters.values[METRIC_COMMITS];
    begin_metric(page, "firn_commit_duration_seconds", "histogram",
                 metric_table[METRIC_COMMIT_TIME].help, OWN_LABELS("le"));
    for (size_t i = 0; i < COMMIT_BUCKETS; i++) {
        char bound[16];
        snprintf(bound, sizeof bound, "%g", (double)commit_bucket_millis[i] / 1000);
        add_label(&page->labels, "le", bound);
        add_count(page, "_bucket", readings->breakdown.commits_within[i]);
    }
    add_label(&page->labels, "le", "+Inf");
    add_count(page, "_bucket", commits);
    add_seconds(page, "_sum", readings->breakdown.commit_micros);
    add_count(page, "_count", commits);
}

/* `member` is the offset of a count in struct schema_counts. */
static void add_by_schema(struct page *page, const struct schema_stats *schemas, const char *name,
                          const char *help, size_t member)
{
    begin_metric(page, name, "counter", help, OWN_LABELS("schema"));
    const struct schema_counts *counts;
    for (size_t cursor = 0; (counts = map_next(&schemas->by_name, &cursor));) {
        uint64_t count = *(const uint64_t *)((const char *)counts + member);
        if (!count)
            continue;
        add_label(&page->labels, "schema", counts->schema);
        add_count(page, "", count);
    }
}

static void add_failures(struct page *page, const struct schema_stats *schemas)
{
    uint64_t totals[FAILED_CLASS_COUNT] = {0};
    begin_metric(page, "firn_schema_failures_total", "counter",
                 "Failed events, by the schema that they failed on and by cause.",
                 OWN_LABELS("schema", "cause"));
    const struct schema_counts *counts;
    for (size_t cursor = 0; (counts = map_next(&schemas->by_name, &cursor));) {
        for (size_t i = 0; i < FAILED_CLASS_COUNT; i++) {
            if (!counts->failures[i])
                continue;
            totals[i] += counts->failures[i];
            add_label(&page->labels, "schema", counts->schema);
            add_label(&page->labels, "cause", failure_labels[i]);
            add_count(page, "", counts->failures[i]);
        }
    }
    /* These are there from the start, since rate() misses the first value of a new series. */
    begin_metric(page, "firn_events_failed_total", "counter", metric_table[METRIC_BAD].help,
                 OWN_LABELS("cause"));
    for (size_t i = 0; i < FAILED_CLASS_COUNT; i++) {
        add_label(&page->labels, "cause", failure_labels[i]);
        add_count(page, "", totals[i]);
    }
}

static void add_breakdown(struct page *page, const struct breakdown *breakdown)
{
    const struct schema_stats *schemas = &breakdown->schemas;
    add_by_schema(page, schemas, "firn_schema_events_total",
                  "Loaded events, by the schema of their self-describing event.",
                  offsetof(struct schema_counts, events));
    add_by_schema(page, schemas, "firn_schema_entities_total", "Loaded entities, by schema.",
                  offsetof(struct schema_counts, entities));
    add_by_schema(page, schemas, "firn_schema_dropped_keys_total",
                  "Keys left out because no column holds them, by schema.",
                  offsetof(struct schema_counts, dropped_keys));
    add_failures(page, schemas);

    begin_metric(page, "firn_table_recovery_column_info", "gauge",
                 "1 for each of the table's newest recovery columns.", OWN_LABELS("column"));
    struct view names = buf_view(&breakdown->columns.recovery_names);
    for (struct view name; view_split(&names, '\0', &name) && name.len;) {
        add_label(&page->labels, "column", name.data);
        add_count(page, "", 1);
    }
}

void prometheus_write(struct buf *out, const struct readings *readings, struct pairs tags)
{
    struct page page = {out, .tags = tags};
    for (enum naming naming = NAMES_PLAIN; naming <= NAMES_PREFIXED; naming++) {
        add_counters(&page, &readings->counters, naming);
        add_lags(&page, readings, naming);
    }
    add_commit_times(&page, readings);
    add_breakdown(&page, &readings->breakdown);
    begin_metric(&page, "firn_build_info", "gauge", "1, with the loader's version.",
                 OWN_LABELS("version"));
    add_label(&page.labels, "version", FIRN_VERSION);
    add_count(&page, "", 1);
    buf_release(&page.labels);
}
