#include "loader/sources/kafka/driver.h"

#include "loader/sources/kafka/source.h"
#include "loader/sources/kafka/topic_sink.h"

#define HOW_TO_NAME "--brokers and --topic, or 'input.bootstrapServers' and 'input.topicName'"

static const struct kafka_source_settings *source_settings(const struct options *options)
{
    return setting_values_of(&options->settings.groups, &kafka_source_group);
}

static const char *input_brokers(const struct options *options)
{
    const char *brokers = option_value(options, OPTION_BROKERS);
    return brokers ? brokers : source_settings(options)->client.brokers;
}

static enum status read_input(const struct options *options, struct kafka_input *out,
                              struct error *err)
{
    out->settings = source_settings(options)->client;
    out->settings.brokers = input_brokers(options);
    if (!out->settings.brokers) {
        error_set(err, "no Kafka brokers were named");
        error_hint(err, "give " HOW_TO_NAME);
        return STATUS_USAGE;
    }
    VEC_EACH (topic, &options->given[OPTION_TOPIC])
        if (topic_index(&out->topics, *topic) == out->topics.count)
            vec_push(&out->topics, *topic);
    if (!out->topics.count)
        vec_push(&out->topics, out->settings.topic);
    return client_check_login(RD_KAFKA_CONSUMER, &out->settings, err);
}

static enum status read_start(const struct options *options, struct start_rules *out,
                              struct error *err)
{
    struct pairs properties = source_settings(options)->client.properties;
    const char *reset = pairs_get(properties, "auto.offset.reset");
    out->from_group = pairs_get(properties, "group.id") != NULL;
    if (reset)
        landmark_parse(reset, &out->reset);
    return landmark_of_option(options, OPTION_START, &out->landmark, err);
}

static enum status open_source(const struct source_request *request, struct source **out,
                               struct error *err)
{
    struct kafka_config config = {.request = *request,
                                  .settings = source_settings(request->options),
                                  .start.dry_run = request->dry_run};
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

/* librdkafka reads certificates and weighs properties against each other only for a new client. */
static enum status validate(const struct options *options, struct error *err)
{
    struct kafka_input input = {0};
    struct consumer consumer = {0};
    enum status status = read_input(options, &input, err);
    input.settings.is_offline = true;
    if (status == STATUS_OK)
        status = consumer_open(&consumer, &input, NULL, &(struct consumer_role){0}, err);
    client_close(&consumer.client);
    vec_release(&input.topics);
    return status;
}

static enum status open_topic(const struct options *options, bool is_offline, struct sink **out,
                              struct error *err)
{
    const struct kafka_sink_settings *settings =
        setting_values_of(&options->settings.groups, &kafka_sink_group);
    struct kafka_settings client = settings->client;
    client.is_offline = is_offline;
    if (!client.brokers)
        client.brokers = input_brokers(options);
    if (!client.brokers)
        return fail(err, STATUS_USAGE,
                    "'output.bad.topicName' needs 'output.bad.bootstrapServers'");
    enum status status = client_check_login(RD_KAFKA_PRODUCER, &client, err);
    return status == STATUS_OK ? topic_sink_open(&client, (size_t)settings->record_bytes, out, err)
                               : status;
}

static enum status open_sink(const struct options *options, struct sink **out, struct error *err)
{
    return open_topic(options, false, out, err);
}

static enum status validate_sink(const struct options *options, struct error *err)
{
    struct sink *sink = NULL;
    enum status status = open_topic(options, true, &sink, err);
    if (sink)
        sink->ops->close(sink);
    return status;
}

const struct source_driver kafka_driver = {
    .name = "Kafka",
    .option = OPTION_TOPIC,
    .how_to_name = HOW_TO_NAME,
    .settings = &kafka_source_group,
    .open = open_source,
    .validate = validate,
    .sink_settings = &kafka_sink_group,
    .open_sink = open_sink,
    .validate_sink = validate_sink,
};
