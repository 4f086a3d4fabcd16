#include "loader/sources/kafka/driver.h"

#include "loader/sources/kafka/source.h"
#include "loader/sources/kafka/topic_sink.h"

static const char *input_brokers(const struct options *options)
{
    const char *brokers = option_value(options, OPTION_BROKERS);
    return brokers ? brokers : options->settings.input.brokers;
}

static enum status read_input(const struct options *options, struct kafka_input *out,
                              struct error *err)
{
    out->settings = options->settings.input;
    out->settings.brokers = input_brokers(options);
    VEC_EACH (topic, &options->given[OPTION_TOPIC])
        if (topic_index(&out->topics, *topic) == out->topics.count)
            vec_push(&out->topics, *topic);
    if (!out->topics.count && out->settings.topic)
        vec_push(&out->topics, out->settings.topic);
    if (out->topics.count)
        return STATUS_OK;
    error_set(err, "no Kafka topic was named");
    error_hint(err, KAFKA_INPUT_HINT);
    return STATUS_USAGE;
}

static enum status read_start(const struct options *options, struct start_rules *out,
                              struct error *err)
{
    const char *start = option_value(options, OPTION_START);
    const char *reset = kafka_property(&options->settings.input, "auto.offset.reset");
    out->from_group = kafka_property(&options->settings.input, "group.id") != NULL;
    if (reset && !landmark_parse(reset, &out->reset))
        out->reset.kind = LANDMARK_NONE;
    if (start && !landmark_parse(start, &out->landmark))
        return fail(err, STATUS_USAGE,
                    "--start is '%s', but must be earliest, latest or a time such as "
                    "2026-01-01T05:00",
                    start);
    return STATUS_OK;
}

static enum status open_source(const struct source_request *request, struct source **out,
                               struct error *err)
{
    if (!input_brokers(request->options))
        return STATUS_OK;
    struct kafka_config config = {.request = *request, .start.dry_run = request->dry_run};
    enum status status = read_input(request->options, &config.input, err);
    if (status == STATUS_OK)
        status = read_start(request->options, &config.start, err);
    if (status == STATUS_OK)
        status = offsets_read_request(request->options, &config.offsets, err);
    if (status == STATUS_OK)
        *out = kafka_source_new(config);
    else
        vec_release(&config.input.topics);
    return status;
}

static enum status open_sink(const struct options *options, struct sink **out, struct error *err)
{
    struct kafka_settings bad = options->settings.bad;
    if (!bad.topic)
        return STATUS_OK;
    if (!bad.brokers)
        bad.brokers = input_brokers(options);
    if (!bad.brokers)
        return fail(err, STATUS_USAGE,
                    "'output.bad.topicName' needs 'output.bad.bootstrapServers'");
    return topic_sink_open(&bad, (size_t)options->settings.bad_record_bytes, out, err);
}

const struct source_driver kafka_driver = {open_source, open_sink};
