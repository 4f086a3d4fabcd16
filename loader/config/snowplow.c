#include "loader/config/snowplow.h"

#include "loader/config/keys.h"

/* Keys and sections, with spaces between them. */
static const char ignored_keys[] =
    "license telemetry spark cpuParallelism cpuParallelismFraction numEagerWindows gcpUserAgent "
    "monitoring.sentry output.good.gcpUserAgent output.good.dataSkippingColumns "
    "output.good.icebergWriteOptions output.good.hudiWriteOptions output.good.hudiTableProperties "
    "output.good.catalog.project output.good.catalog.region";

static const char pubsub_keys[] =
    "input.subscription input.parallelPullFactor input.parallelPullCount input.bufferMaxBytes "
    "input.durationPerAckExtension input.minRemainingAckDeadline input.maxAckExtensionPeriod "
    "input.minDurationPerAckExtension input.maxDurationPerAckExtension input.maxMessagesPerPull "
    "input.debounceRequests input.streamingPull input.retries input.gcpUserAgent output.bad.topic "
    "output.bad.batchSize output.bad.requestByteThreshold output.bad.retries";

static const char kinesis_keys[] =
    "input.streamName input.appName input.initialPosition input.retrievalMode "
    "input.workerIdentifier input.leaseDuration input.maxLeasesToStealAtOneTimeFactor "
    "input.checkpointThrottledBackoffPolicy input.debounceCheckpoints input.maxRetries "
    "input.apiCallAttemptTimeout input.bufferSize output.bad.streamName "
    "output.bad.throttledBackoffPolicy output.bad.recordLimit output.bad.byteLimit "
    "output.bad.maxRetries";

/* The keys of BigQuery Loader 1.x that have a successor. None is a secret. */
static const struct {
    const char *old, *key;
} successors[] = {
    {"projectId", "output.good.project"},
    {"loader.output.good.datasetId", "output.good.dataset"},
    {"loader.output.good.tableId", "output.good.table"},
    {"monitoring.statsd.hostname", "monitoring.metrics.statsd.hostname"},
    {"monitoring.statsd.port", "monitoring.metrics.statsd.port"},
    {"monitoring.statsd.tags", "monitoring.metrics.statsd.tags"},
    {"monitoring.statsd.period", "monitoring.metrics.statsd.period"},
    {"monitoring.statsd.prefix", "monitoring.metrics.statsd.prefix"},
};

struct view snowplow_only_key(const char *key)
{
    return key_find_in(ignored_keys, key);
}

enum status snowplow_check_stream(const char *key, struct hocon_origin origin, struct error *err)
{
    bool pubsub = key_find_in(pubsub_keys, key).data;
    if (!pubsub && !key_find_in(kinesis_keys, key).data)
        return STATUS_OK;
    const char *section = key_within(key, "input") ? "input" : "output.bad";
    error_set(err, "'%s' is for %s, which is not supported yet", key,
              pubsub ? "Pub/Sub" : "Kinesis");
    error_hint(err, "for Kafka, set '%s.topicName' and '%s.bootstrapServers'", section, section);
    error_locate(err, origin);
    return STATUS_USAGE;
}

enum status snowplow_check_generation(const struct hocon_value *root, struct error *err)
{
    const struct hocon_value *project = hocon_find(root, "projectId");
    if (!project || !(hocon_find(root, "loader") || hocon_find(root, "mutator") ||
                      hocon_find(root, "repeater")))
        return STATUS_OK;

    struct buf equivalent = BUF_INIT;
    for (size_t i = 0; i < ARRAY_LEN(successors); i++) {
        const struct hocon_value *value = hocon_find(root, successors[i].old);
        if (value) {
            buf_printf(&equivalent, "%s = ", successors[i].key);
            buf_add_hocon_json(&equivalent, value);
            buf_add_string(&equivalent, ", ");
        }
    }
    error_set(err,
              "these are settings of BigQuery Loader 1.x; their equivalent is: "
              "%slegacyColumnMode = true",
              buf_string(&equivalent));
    error_hint(err, "the mutator and the repeater need no settings. Pub/Sub is not supported yet: "
                    "set 'input.topicName' and 'input.bootstrapServers' for Kafka");
    error_locate(err, project->origin);
    buf_release(&equivalent);
    return STATUS_USAGE;
}
