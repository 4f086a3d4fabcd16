#include "loader/sources/kafka/consumer.h"

#include "base/calendar.h"

#include <inttypes.h>
#include <stdio.h>

enum { HAS_QUEUE_BACKOFF = 0x02020000, QUICK_MILLIS = 1000 };

enum status consumer_open(struct consumer *consumer, const struct kafka_input *input,
                          const struct warehouse *table, const struct consumer_role *role,
                          struct error *err)
{
    const char *given = pairs_get(input->settings.properties, "group.id");
    consumer->topics = &input->topics;
    snprintf(consumer->group, sizeof consumer->group, "%s%s", given ? "" : "firn-",
             given   ? given
             : table ? table->identity
                     : "");

    /* Being evicted by mistake costs only some work, so a dead instance is given up on soon. */
    const struct pair defaults[] = {
        {"partition.assignment.strategy", "cooperative-sticky"},
        {"session.timeout.ms", "6000"},
        {"heartbeat.interval.ms", "1000"},
        {"topic.metadata.refresh.interval.ms", "60000"},
        {"fetch.max.bytes", "8388608"},
        {"fetch.wait.max.ms", "100"},
        /* Otherwise a full queue stops fetching for a second. Older versions get a nudge. */
        {rd_kafka_version() >= HAS_QUEUE_BACKOFF ? "fetch.queue.backoff.ms" : NULL, "10"},
        {0},
    };
    const struct pair shared[] = {
        {"group.id", consumer->group},         {"enable.auto.commit", "false"},
        {"enable.auto.offset.store", "false"}, {"auto.offset.reset", "error"},
        {"enable.partition.eof", "true"},      {"isolation.level", "read_committed"},
        {"allow.auto.create.topics", "false"},
    };
    VEC(struct pair) fixed = {0};
    for (size_t i = 0; i < ARRAY_LEN(shared); i++)
        vec_push(&fixed, shared[i]);
    for (const struct pair *property = role->fixed; property && property->key; property++)
        vec_push(&fixed, *property);
    vec_push(&fixed, (struct pair){0});

    struct client_config config = {
        .type = RD_KAFKA_CONSUMER,
        .settings = &input->settings,
        .defaults = defaults,
        .fixed = fixed.items,
        .prepare = role->prepare,
        .owner = role->owner,
    };
    enum status status = client_open(&consumer->client, &config, err);
    vec_release(&fixed);
    return status;
}

enum status consumer_partition_count(struct consumer *consumer, const char *name, int32_t *count,
                                     struct error *err)
{
    rd_kafka_topic_t *topic = rd_kafka_topic_new(consumer->client.kafka, name, NULL);
    const struct rd_kafka_metadata *metadata = NULL;
    rd_kafka_resp_err_t code =
        topic ? client_metadata(&consumer->client, topic, REQUEST_MILLIS, &metadata)
              : RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION;
    if (!code) {
        code = metadata->topic_cnt ? metadata->topics[0].err : RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC;
        *count = code ? 0 : metadata->topics[0].partition_cnt;
        rd_kafka_metadata_destroy(metadata);
    }
    if (topic)
        rd_kafka_topic_destroy(topic);
    if (code)
        return client_fail(&consumer->client, code, err, "cannot find topic '%s'", name);
    return STATUS_OK;
}

static enum status check(struct consumer *consumer, rd_kafka_resp_err_t code, struct shard shard,
                         struct error *err)
{
    if (!code)
        return STATUS_OK;
    return client_fail(&consumer->client, code, err, "cannot get offsets of '%s', partition %d",
                       shard.topic, shard.partition);
}

/* Asks `question`, which has the form of two librdkafka calls, about one partition. */
static enum status ask(struct consumer *consumer,
                       rd_kafka_resp_err_t (*question)(rd_kafka_t *,
                                                       rd_kafka_topic_partition_list_t *, int),
                       struct position about, int64_t *answer, struct error *err)
{
    rd_kafka_topic_partition_list_t *list = partition_list(&about, 1);
    rd_kafka_resp_err_t code = question(consumer->client.kafka, list, REQUEST_MILLIS);
    code = code ? code : list->elems[0].err;
    *answer = MAX(list->elems[0].offset, OFFSET_NONE);
    rd_kafka_topic_partition_list_destroy(list);
    return check(consumer, code, about.shard, err);
}

enum status consumer_extent(struct consumer *consumer, struct shard shard, struct extent *out,
                            struct error *err)
{
    return check(consumer,
                 rd_kafka_query_watermark_offsets(consumer->client.kafka, shard.topic,
                                                  shard.partition, &out->first, &out->end,
                                                  REQUEST_MILLIS),
                 shard, err);
}

static enum status check_in_range(struct position start, struct extent extent, struct error *err)
{
    if (start.offset >= extent.first && start.offset <= extent.end)
        return STATUS_OK;
    bool expired = start.offset < extent.first;
    error_set(err,
              "the table has offset %" PRId64 " for " SHARD_FORMAT ", which %s at %" PRId64 ": %s",
              start.offset, SHARD_ARG(start.shard), expired ? "now begins" : "ends",
              expired ? extent.first : extent.end,
              expired ? "the events between have passed out of retention"
                      : "the topic was recreated or truncated");
    if (expired)
        error_hint(err,
                   "to go on without them, run 'firn offsets --reset earliest --partition %d'; "
                   "then load the gap from an archive",
                   start.shard.partition);
    else
        error_hint(err, RECREATED_HINT);
    return STATUS_FATAL;
}

enum status consumer_checked_extent(struct consumer *consumer, struct position start,
                                    struct extent *out, struct error *err)
{
    enum status status = consumer_extent(consumer, start.shard, out, err);
    return status == STATUS_OK ? check_in_range(start, *out, err) : status;
}

bool consumer_try_ends(struct consumer *consumer, struct positions *partitions)
{
    VEC_EACH (partition, partitions)
        partition->offset = RD_KAFKA_OFFSET_END;
    rd_kafka_topic_partition_list_t *list = partition_list(partitions->items, partitions->count);
    bool is_known = !rd_kafka_offsets_for_times(consumer->client.kafka, list, QUICK_MILLIS) &&
                    !partition_list_error(list);
    VEC_EACH (partition, partitions) {
        int64_t end = partition_list_find(list, partition->shard)->offset;
        partition->offset = MAX(end, 0);
        is_known &= end >= 0;
    }
    rd_kafka_topic_partition_list_destroy(list);
    return is_known;
}

enum status consumer_offset_at(struct consumer *consumer, struct shard shard,
                               struct landmark landmark, int64_t *out, struct error *err)
{
    struct extent extent;
    enum status status = consumer_extent(consumer, shard, &extent, err);
    if (status != STATUS_OK)
        return status;
    int64_t found = landmark.kind == LANDMARK_EARLIEST ? extent.first : OFFSET_NONE;
    if (landmark.kind == LANDMARK_TIME) {
        struct position when = {shard, MAX(landmark.time / MICROS_PER_MILLI, 0)};
        status = ask(consumer, rd_kafka_offsets_for_times, when, &found, err);
    }
    *out = found == OFFSET_NONE ? extent.end : found;
    return status;
}

enum status consumer_group_offset(struct consumer *consumer, struct shard shard, int64_t *out,
                                  struct error *err)
{
    return ask(consumer, rd_kafka_committed, (struct position){shard, OFFSET_NONE}, out, err);
}

rd_kafka_topic_partition_list_t *partition_list(const struct position *positions, size_t count)
{
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new((int)count);
    for (size_t i = 0; i < count; i++)
        partition_list_add(list, positions[i]);
    return list;
}

rd_kafka_topic_partition_t *partition_list_add(rd_kafka_topic_partition_list_t *list,
                                               struct position position)
{
    rd_kafka_topic_partition_t *entry =
        rd_kafka_topic_partition_list_add(list, position.shard.topic, position.shard.partition);
    entry->offset = position.offset;
    return entry;
}

rd_kafka_topic_partition_t *partition_list_find(rd_kafka_topic_partition_list_t *list,
                                                struct shard shard)
{
    return rd_kafka_topic_partition_list_find(list, shard.topic, shard.partition);
}

rd_kafka_resp_err_t partition_list_error(const rd_kafka_topic_partition_list_t *list)
{
    for (int i = 0; i < list->cnt; i++)
        if (list->elems[i].err)
            return list->elems[i].err;
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

size_t topic_index(const struct strings *topics, const char *name)
{
    size_t index = 0;
    while (index < topics->count && strcmp(topics->items[index], name) != 0)
        index++;
    return index;
}

int64_t offset_of(const struct positions *positions, struct shard shard)
{
    VEC_EACH (position, positions)
        if (shard_equal(position->shard, shard))
            return position->offset;
    return OFFSET_NONE;
}
