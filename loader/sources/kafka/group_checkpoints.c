/* Offsets in the consumer group, for a table that cannot store them. They are committed after the
 * rows, so a crash repeats events, unless the warehouse can tell a partition's next owner how far
 * the table has come. For that, each offset carries the warehouse's note. */
#include "loader/sources/kafka/checkpoints.h"

static rd_kafka_resp_err_t read_list(struct consumer *consumer,
                                     rd_kafka_topic_partition_list_t *list)
{
    rd_kafka_resp_err_t code =
        list->cnt ? rd_kafka_committed(consumer->client.kafka, list, REQUEST_MILLIS) : 0;
    return code ? code : partition_list_error(list);
}

/* Gives each assignment that lacks an offset the group's offset and note, if there are any. */
static enum status read_assignments(struct consumer *consumer, struct assignment *assignments,
                                    size_t count, struct arena *arena, struct error *err)
{
    rd_kafka_topic_partition_list_t *list = partition_list(NULL, 0);
    for (size_t i = 0; i < count; i++)
        if (assignments[i].offset == OFFSET_NONE)
            partition_list_add(list, (struct position){assignments[i].shard, OFFSET_NONE});
    rd_kafka_resp_err_t code = read_list(consumer, list);
    for (size_t i = 0; i < count && !code; i++) {
        const rd_kafka_topic_partition_t *found = partition_list_find(list, assignments[i].shard);
        if (found && found->offset >= 0) {
            assignments[i].offset = found->offset;
            assignments[i].note = arena_string(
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
    struct assignment *all = arena_new(&arena, struct assignment, (size_t)count);
    for (int32_t i = 0; i < count; i++)
        all[i] = (struct assignment){.shard = {topic, i}, .offset = OFFSET_NONE};
    status = read_assignments(consumer, all, (size_t)count, &arena, err);
    for (int32_t i = 0; i < count; i++)
        if (all[i].offset != OFFSET_NONE)
            vec_push(out, (struct position){all[i].shard, all[i].offset});
    arena_release(&arena);
    return status;
}

static enum status load(struct consumer *consumer, struct warehouse *table, struct positions *out,
                        bool *rolled_back, struct error *err)
{
    (void)table;
    *rolled_back = false;
    out->count = 0;
    enum status status = STATUS_OK;
    VEC_EACH (topic, consumer->topics)
        if (status == STATUS_OK)
            status = add_group_offsets(consumer, *topic, out, err);
    return status;
}

/* A group takes offsets from a non-member only while it has no members. */
static enum status set(struct consumer *consumer, struct warehouse *table,
                       const struct commit *commit, struct error *err)
{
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
        return commit->resets ? commit_without_rows(table, commit, err) : STATUS_OK;
    enum status status = client_fail(&consumer->client, code, err,
                                     "cannot set the offsets of group '%s'", consumer->group);
    if (code == RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID ||
        code == RD_KAFKA_RESP_ERR_REBALANCE_IN_PROGRESS)
        error_hint(err, "this table's offsets are kept in that group, which must have no members; "
                        "stop the loaders first");
    return status;
}

/* Returns whether there is a note. */
static bool publish_with_note(struct group_member *member, struct position position)
{
    struct buf note = BUF_INIT;
    if (member->table->ops->note)
        member->table->ops->note(member->table, position.shard, &note);
    group_publish(member->group, position, note.len ? buf_string(&note) : NULL);
    bool has_note = note.len > 0;
    buf_release(&note);
    return has_note;
}

static void publish(struct group_member *member)
{
    VEC_EACH (cursor, &member->fetcher.cursors)
        publish_with_note(member, (struct position){cursor->shard, cursor->committed});
}

/* Each partition begins where this instance had come to, or else at the group's offset, or else at
 * the one that it came with; or later, if the warehouse knows better. */
static enum status take_over(struct group_member *member, struct error *err)
{
    struct warehouse *table = member->table;
    struct position *owned = member->owned.items;
    size_t count = member->owned.count;
    struct arena arena = ARENA_INIT;
    struct assignment *assignments = arena_new(&arena, struct assignment, count);
    for (size_t i = 0; i < count; i++)
        assignments[i] = group_assignment(member->group, owned[i].shard, &arena);
    enum status status =
        read_assignments(member->fetcher.consumer, assignments, count, &arena, err);

    bool must_store = false;
    for (size_t i = 0; i < count; i++) {
        assignments[i].is_unstored = assignments[i].offset == OFFSET_NONE;
        must_store |= assignments[i].is_unstored;
        if (assignments[i].is_unstored)
            assignments[i].offset = owned[i].offset;
    }
    if (status == STATUS_OK && table->ops->assign)
        status = table->ops->assign(table, assignments, count, err);
    for (size_t i = 0; i < count && status == STATUS_OK; i++) {
        owned[i].offset = assignments[i].offset;
        must_store |= publish_with_note(member, owned[i]);
    }
    if (status == STATUS_OK && must_store)
        status = group_store(member->group, member->commit_timeout, err);
    if (status == STATUS_OK)
        status = fetcher_assign(&member->fetcher, &member->owned, &member->ends, err);
    for (size_t i = 0; i < count && status == STATUS_OK; i++)
        fetcher_cursor(&member->fetcher, assignments[i].shard)->skipped = assignments[i].skipped;
    arena_release(&arena);
    return status;
}

const struct checkpoint_store group_checkpoints = {false, load, set, take_over, publish};
