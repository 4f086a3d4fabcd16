#include "loader/kafka/stored.h"

static rd_kafka_resp_err_t read_list(struct consumer *consumer,
                                     rd_kafka_topic_partition_list_t *list)
{
    rd_kafka_resp_err_t code =
        list->cnt ? rd_kafka_committed(consumer->client.kafka, list, REQUEST_MILLIS) : 0;
    return code ? code : partition_list_error(list);
}

enum status stored_claims_read(struct consumer *consumer, struct claim *claims, size_t count,
                               struct arena *arena, struct error *err)
{
    rd_kafka_topic_partition_list_t *list = partition_list(NULL, 0);
    for (size_t i = 0; i < count; i++)
        if (claims[i].offset == OFFSET_NONE)
            partition_list_add(list, (struct position){claims[i].shard, OFFSET_NONE});
    rd_kafka_resp_err_t code = read_list(consumer, list);
    for (size_t i = 0; i < count && !code; i++) {
        const rd_kafka_topic_partition_t *found = partition_list_find(list, claims[i].shard);
        if (found && found->offset >= 0) {
            claims[i].offset = found->offset;
            claims[i].note = arena_string(
                arena, (struct view){found->metadata ? found->metadata : "", found->metadata_size});
        }
    }
    rd_kafka_topic_partition_list_destroy(list);
    if (code)
        return client_fail(&consumer->client, code, err, "cannot get the offsets of group '%s'",
                           consumer->group);
    return STATUS_OK;
}

static enum status add_group_offsets(struct consumer *consumer, const char *topic,
                                     struct positions *out, struct error *err)
{
    int32_t count;
    enum status status = consumer_partition_count(consumer, topic, &count, err);
    if (status != STATUS_OK)
        return status;

    struct arena arena = ARENA_INIT;
    struct claim *all = arena_new(&arena, struct claim, (size_t)count);
    for (int32_t i = 0; i < count; i++)
        all[i] = (struct claim){.shard = {topic, i}, .offset = OFFSET_NONE};
    status = stored_claims_read(consumer, all, (size_t)count, &arena, err);
    for (int32_t i = 0; i < count; i++)
        if (all[i].offset != OFFSET_NONE)
            vec_push(out, (struct position){all[i].shard, all[i].offset});
    arena_release(&arena);
    return status;
}

enum status stored_offsets_read(struct consumer *consumer, struct warehouse *table,
                                struct positions *out, bool *rolled_back, struct error *err)
{
    if (!table->lacks_offsets)
        return table->ops->positions(table, consumer->topics, out, rolled_back, err);
    *rolled_back = false;
    out->count = 0;
    enum status status = STATUS_OK;
    VEC_EACH (topic, consumer->topics)
        if (status == STATUS_OK)
            status = add_group_offsets(consumer, *topic, out, err);
    return status;
}

enum status stored_offsets_write(struct consumer *consumer, struct warehouse *table,
                                 const struct commit *commit, struct error *err)
{
    if (!table->lacks_offsets)
        return table->ops->commit(table, commit, err);
    rd_kafka_topic_partition_list_t *list = partition_list(NULL, 0);
    for (size_t i = 0; i < commit->advance_count; i++) {
        struct advance advance = commit->advances[i];
        if (advance.to != OFFSET_NONE)
            partition_list_add(list, (struct position){advance.shard, advance.to});
    }
    rd_kafka_resp_err_t code = rd_kafka_commit(consumer->client.kafka, list, false);
    code = code ? code : partition_list_error(list);
    rd_kafka_topic_partition_list_destroy(list);
    if (!code) /* The table still has to forget what it knows of the topic. */
        return commit->resets ? table->ops->commit(table, commit, err) : STATUS_OK;
    enum status status = client_fail(&consumer->client, code, err,
                                     "cannot set the offsets of group '%s'", consumer->group);
    if (code == RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID ||
        code == RD_KAFKA_RESP_ERR_REBALANCE_IN_PROGRESS)
        error_hint(err, "this table's offsets are kept in that group, which must have no members; "
                        "stop the loaders first");
    return status;
}
