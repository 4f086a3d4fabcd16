#include "loader/sources/kafka/topic_sink.h"
#include "base/stop.h"
#include "loader/sources/kafka/client.h"
#include "transform/failed_event.h"

enum { MESSAGE_OVERHEAD_BYTES = 1024 }; /* What a message needs besides its value. */
enum { POLL_MILLIS = 100 };

struct events {
    VEC_MEMBERS(struct buf);
};

struct topic_sink {
    struct sink base;
    struct client client;
    char *name;
    const char *topic;
    size_t max_bytes;
    /* Filled by delivery reports, which come only while this sink is called. */
    rd_kafka_resp_err_t undelivered;
    struct events too_large;
};

static void on_delivery(rd_kafka_t *kafka, const rd_kafka_message_t *message, void *opaque)
{
    (void)kafka;
    struct topic_sink *sink = client_owner(opaque);
    if (message->err == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE ||
        message->err == RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE) {
        vec_push(&sink->too_large, BUF_INIT);
        buf_add(vec_last(&sink->too_large), message->payload, message->len);
    } else if (message->err) {
        sink->undelivered = message->err;
    }
}

/* Waits for every report, which 'message.timeout.ms' bounds. Purged messages count as undelivered.
 */
static void await_reports(struct topic_sink *sink)
{
    rd_kafka_t *kafka = sink->client.kafka;
    int64_t began_at = clock_monotonic();
    while (rd_kafka_flush(kafka, POLL_MILLIS) == RD_KAFKA_RESP_ERR__TIMED_OUT)
        if (stop_abandons_request(began_at, began_at))
            rd_kafka_purge(kafka, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
}

static void publish(struct topic_sink *sink, struct view event)
{
    rd_kafka_message_t message = {.payload = (void *)event.data, .len = event.len};
    do {
        message.err =
            rd_kafka_producev(sink->client.kafka, RD_KAFKA_V_TOPIC(sink->topic),
                              RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
                              RD_KAFKA_V_VALUE(message.payload, message.len), RD_KAFKA_V_END);
        if (message.err == RD_KAFKA_RESP_ERR__QUEUE_FULL)
            await_reports(sink);
        else
            rd_kafka_poll(sink->client.kafka, 0);
    } while (message.err == RD_KAFKA_RESP_ERR__QUEUE_FULL);
    on_delivery(sink->client.kafka, &message, sink->client.state);
}

static void publish_shrunk(struct topic_sink *sink, struct view event, size_t max_bytes)
{
    struct buf violation = BUF_INIT;
    failed_event_shrink(&violation, event, max_bytes);
    publish(sink, buf_view(&violation));
    buf_release(&violation);
}

static void release_events(struct events *events)
{
    VEC_EACH (event, events)
        buf_release(event);
    vec_release(events);
}

/* Waits for every report. Returns whether a size was refused. */
static bool is_refused(struct topic_sink *sink)
{
    await_reports(sink);
    bool refused = sink->too_large.count > 0;
    release_events(&sink->too_large);
    return refused;
}

/* The topic's limit may be below ours, and a broker refuses a whole batch for its size. So each
 * refused event gets a chance by itself. */
static void publish_refused(struct topic_sink *sink)
{
    await_reports(sink);
    struct events refused = sink->too_large;
    sink->too_large = (struct events){0};
    VEC_EACH (event, &refused) {
        if (sink->undelivered)
            break;
        publish(sink, buf_view(event));
        if (!is_refused(sink))
            continue;
        publish_shrunk(sink, buf_view(event), SMALL_FAILED_EVENT_BYTES);
        if (is_refused(sink))
            sink->undelivered = RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE;
    }
    release_events(&refused);
}

static enum status check(struct topic_sink *sink, struct error *err)
{
    if (!sink->undelivered)
        return STATUS_OK;
    return client_fail(&sink->client, sink->undelivered, err, "cannot publish failed events to %s",
                       sink->name);
}

static enum status add(struct sink *base, struct view event, struct error *err)
{
    struct topic_sink *sink = (struct topic_sink *)base;
    if (event.len > sink->max_bytes)
        publish_shrunk(sink, event, sink->max_bytes);
    else
        publish(sink, event);
    if (sink->too_large.count)
        publish_refused(sink);
    return check(sink, err);
}

static enum status flush(struct sink *base, struct error *err)
{
    struct topic_sink *sink = (struct topic_sink *)base;
    publish_refused(sink);
    return check(sink, err);
}

static void discard(struct sink *base)
{
    struct topic_sink *sink = (struct topic_sink *)base;
    rd_kafka_purge(sink->client.kafka, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
    is_refused(sink);
    sink->undelivered = RD_KAFKA_RESP_ERR_NO_ERROR;
}

static void close_sink(struct sink *base)
{
    struct topic_sink *sink = (struct topic_sink *)base;
    client_close(&sink->client);
    release_events(&sink->too_large);
    free(sink->name);
    free(sink);
}

/* Asks for all topics, because a producer that asks for one by name may create it. */
static enum status find_topic(struct topic_sink *sink, struct error *err)
{
    const struct rd_kafka_metadata *metadata;
    rd_kafka_resp_err_t code =
        rd_kafka_metadata(sink->client.kafka, true, NULL, &metadata, REQUEST_MILLIS);
    if (!code) {
        code = RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
        for (int i = 0; i < metadata->topic_cnt; i++)
            if (!strcmp(metadata->topics[i].topic, sink->topic))
                code = metadata->topics[i].err;
        rd_kafka_metadata_destroy(metadata);
    }
    return code ? client_fail(&sink->client, code, err, "cannot find %s", sink->name) : STATUS_OK;
}

static void check_topic(struct sink *base, struct checklist *list)
{
    struct error err = ERROR_INIT;
    if (checklist_add(list, find_topic((struct topic_sink *)base, &err), &err,
                      "find %s for failed events", base->name))
        checklist_add_untried(list,
                              "that would publish a message; the loader needs Write on the topic",
                              "write to %s", base->name);
}

static void set_callbacks(rd_kafka_conf_t *conf)
{
    rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
}

enum status topic_sink_open(const struct kafka_settings *settings, size_t max_bytes,
                            struct sink **out, struct error *err)
{
    static const struct sink_ops ops = {
        .add = add, .flush = flush, .discard = discard, .close = close_sink, .check = check_topic};
    struct topic_sink *sink = xcalloc(1, sizeof *sink);
    sink->name = xasprintf("topic '%s'", settings->topic);
    sink->base = (struct sink){&ops, sink->name};
    sink->topic = settings->topic;
    sink->max_bytes = max_bytes;

    char *message_bytes = xasprintf("%zu", max_bytes + MESSAGE_OVERHEAD_BYTES);
    struct client_config config = {
        .type = RD_KAFKA_PRODUCER,
        .settings = settings,
        .defaults = (struct pair[]){{"message.max.bytes", message_bytes},
                                    {"message.timeout.ms", "10000"},
                                    /* Sooner, so that an absent topic is called that. */
                                    {"topic.metadata.propagation.max.ms", "3000"},
                                    {"queue.buffering.max.kbytes", "32768"},
                                    {0}},
        /* Offsets pass over these events, so they must be as safe as Kafka can make them. */
        .fixed = (struct pair[]){{"acks", "all"}, {0}},
        .prepare = set_callbacks,
        .owner = sink,
    };
    enum status status = client_open(&sink->client, &config, err);
    free(message_bytes);
    if (status == STATUS_OK)
        *out = &sink->base;
    else
        close_sink(&sink->base);
    return status;
}
