#include "loader/sources/kafka/group.h"

#include "base/stop.h"
#include "base/thread.h"

#include <stdatomic.h>

/* The rest of the group waits for a partition this long at most. */
#define HANDOVER_MICROS (5 * MICROS_PER_SECOND)

enum { POLL_MILLIS = 100, BUSY_POLL_MILLIS = 10, LAST_WORD_MILLIS = 2000 };

struct holding {
    struct position position;
    char *note;    /* Or NULL. */
    bool is_taken; /* By group_take, since it was last assigned. */
};

struct group {
    struct consumer consumer;
    int64_t commit_interval;
    struct thread thread;
    atomic_bool stopping, changed;
    /* Counts of the changes to offsets and notes. */
    _Atomic uint64_t published, hurried, stored;
    _Atomic rd_kafka_resp_err_t commit_error; /* Of the latest commit. */

    /* For the polling thread alone. */
    rd_kafka_topic_partition_list_t *leaving; /* Revoked, but not yet given up. */
    int64_t leaving_until, next_commit_at, quiet_until;
    uint64_t sent;
    bool is_committing, has_had_assignment;
    bool is_static, must_rejoin;

    pthread_mutex_t lock; /* Guards the rest. */
    VEC(struct holding) owned;
    bool is_member;
    enum status status;
    struct error problem;
};

static struct group *group_of(void *opaque)
{
    return client_owner(opaque);
}

/* Answers a rebalance, under either protocol. */
static void settle(struct group *group, rd_kafka_topic_partition_list_t *list, bool assign)
{
    rd_kafka_t *kafka = group->consumer.client.kafka;
    if (strcmp(rd_kafka_rebalance_protocol(kafka), "COOPERATIVE") != 0) {
        rd_kafka_assign(kafka, assign ? list : NULL);
        return;
    }
    rd_kafka_error_t *error = assign ? rd_kafka_incremental_assign(kafka, list)
                                     : rd_kafka_incremental_unassign(kafka, list);
    if (error)
        rd_kafka_error_destroy(error); /* The group then rebalances again. */
}

static void hand_over(struct group *group)
{
    if (!group->leaving)
        return;
    settle(group, group->leaving, false);
    rd_kafka_topic_partition_list_destroy(group->leaving);
    group->leaving = NULL;
}

static void update_owned(struct group *group, rd_kafka_topic_partition_list_t *list, bool assign)
{
    pthread_mutex_lock(&group->lock);
    size_t kept = 0;
    VEC_EACH (held, &group->owned) {
        if (partition_list_find(list, held->position.shard))
            free(held->note);
        else
            group->owned.items[kept++] = *held;
    }
    group->owned.count = kept;
    for (int i = 0; assign && i < list->cnt; i++) {
        const struct strings *topics = group->consumer.topics;
        size_t index = topic_index(topics, list->elems[i].topic);
        if (index == topics->count) /* See covers_topics. */
            continue;
        struct shard shard = {topics->items[index], list->elems[i].partition};
        vec_push(&group->owned, (struct holding){.position = {shard, OFFSET_NONE}});
    }
    if (list->cnt || !group->is_member)
        group->changed = true;
    group->is_member = true;
    pthread_mutex_unlock(&group->lock);
}

/* Kafka gives a static member that returns its old partitions without a rebalance, even if it now
 * subscribes to other topics. Nobody would then read those. */
static bool covers_topics(const struct strings *topics, const rd_kafka_topic_partition_list_t *list)
{
    VEC_EACH (topic, topics) {
        bool is_covered = false;
        for (int i = 0; i < list->cnt; i++)
            is_covered |= !strcmp(list->elems[i].topic, *topic);
        if (!is_covered)
            return false;
    }
    for (int i = 0; i < list->cnt; i++)
        if (topic_index(topics, list->elems[i].topic) == topics->count)
            return false;
    return true;
}

static void on_rebalance(rd_kafka_t *kafka, rd_kafka_resp_err_t event,
                         rd_kafka_topic_partition_list_t *list, void *opaque)
{
    struct group *group = group_of(opaque);
    bool assign = event == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
    hand_over(group);
    update_owned(group, list, assign);
    if (assign) {
        group->must_rejoin = group->is_static && !group->has_had_assignment &&
                             !covers_topics(group->consumer.topics, list);
        group->has_had_assignment = true;
        for (int i = 0; i < list->cnt; i++)
            list->elems[i].offset = RD_KAFKA_OFFSET_END;
        settle(group, list, true);
        rd_kafka_pause_partitions(kafka, list); /* Only assigned partitions can be paused. */
    } else if (group->stopping || rd_kafka_assignment_lost(kafka)) {
        settle(group, list, false);
    } else {
        group->leaving = rd_kafka_topic_partition_list_copy(list);
        group->leaving_until = clock_monotonic() + HANDOVER_MICROS;
    }
}

static void end_commit(struct group *group, rd_kafka_resp_err_t code)
{
    group->is_committing = false;
    group->commit_error = code;
    if (code)
        group->quiet_until = clock_monotonic() + MICROS_PER_SECOND;
    else
        group->stored = group->sent;
}

static void on_commit(rd_kafka_t *kafka, rd_kafka_resp_err_t code,
                      rd_kafka_topic_partition_list_t *offsets, void *opaque)
{
    (void)kafka;
    end_commit(group_of(opaque), code || !offsets ? code : partition_list_error(offsets));
}

static void set_callbacks(rd_kafka_conf_t *conf)
{
    rd_kafka_conf_set_rebalance_cb(conf, on_rebalance);
    rd_kafka_conf_set_offset_commit_cb(conf, on_commit);
}

static void commit_offsets(struct group *group)
{
    if (group->stored == group->published)
        return;
    rd_kafka_topic_partition_list_t *list = partition_list(NULL, 0);
    pthread_mutex_lock(&group->lock);
    group->sent = group->published;
    VEC_EACH (held, &group->owned) {
        if (held->position.offset == OFFSET_NONE)
            continue;
        rd_kafka_topic_partition_t *entry = partition_list_add(list, held->position);
        entry->metadata = held->note ? xstrdup(held->note) : NULL; /* The list frees it. */
        entry->metadata_size = held->note ? strlen(held->note) : 0;
    }
    pthread_mutex_unlock(&group->lock);

    rd_kafka_resp_err_t code =
        list->cnt ? rd_kafka_commit(group->consumer.client.kafka, list, true) : 0;
    group->is_committing = true;
    if (code || !list->cnt)
        end_commit(group, code);
    group->next_commit_at = clock_monotonic() + MAX(group->commit_interval, MICROS_PER_SECOND);
    rd_kafka_topic_partition_list_destroy(list);
}

static void note_problem(struct group *group, const rd_kafka_message_t *message)
{
    struct client *client = &group->consumer.client;
    struct error problem;
    char why[256];
    enum status status;
    if (rd_kafka_fatal_error(client->kafka, why, sizeof why))
        status = fail(&problem, STATUS_FATAL, "consumer group '%s' has shut this instance out: %s",
                      group->consumer.group, why);
    else
        status = client_fail(
            client, message->err, &problem, "cannot consume topic '%s' in group '%s'",
            message->rkt ? rd_kafka_topic_name(message->rkt) : group->consumer.topics->items[0],
            group->consumer.group);
    if (status == STATUS_RETRY)
        return; /* librdkafka retries transient faults itself. */
    pthread_mutex_lock(&group->lock);
    group->status = status;
    group->problem = problem;
    group->changed = true;
    pthread_mutex_unlock(&group->lock);
}

static void poll_once(struct group *group, int millis)
{
    rd_kafka_message_t *message = rd_kafka_consumer_poll(group->consumer.client.kafka, millis);
    if (!message)
        return;
    if (message->err)
        note_problem(group, message);
    rd_kafka_message_destroy(message);
}

static rd_kafka_resp_err_t subscribe(struct group *group)
{
    rd_kafka_topic_partition_list_t *topics = partition_list(NULL, 0);
    VEC_EACH (topic, group->consumer.topics)
        rd_kafka_topic_partition_list_add(topics, *topic, RD_KAFKA_PARTITION_UA);
    rd_kafka_resp_err_t code = rd_kafka_subscribe(group->consumer.client.kafka, topics);
    rd_kafka_topic_partition_list_destroy(topics);
    return code;
}

static void *stay_in_group(void *argument)
{
    struct group *group = argument;
    while (!group->stopping) {
        poll_once(group, group->leaving ? BUSY_POLL_MILLIS : POLL_MILLIS);
        if (group->must_rejoin) { /* Leaving the group forces a rebalance. */
            group->must_rejoin = false;
            rd_kafka_unsubscribe(group->consumer.client.kafka);
            subscribe(group); /* It has succeeded before, with the same topics. */
        }
        int64_t now = clock_monotonic();
        if (group->leaving && (!group->changed || now >= group->leaving_until))
            hand_over(group);
        /* A commit during a rebalance can cost the member all its partitions. */
        if (group->leaving || group->changed)
            group->quiet_until = now + MICROS_PER_SECOND;
        bool is_due = now >= group->next_commit_at || group->hurried > group->stored;
        if (is_due && !group->is_committing && now >= group->quiet_until)
            commit_offsets(group);
    }
    return NULL;
}

static void free_group(struct group *group)
{
    client_close(&group->consumer.client);
    pthread_mutex_destroy(&group->lock);
    VEC_EACH (held, &group->owned)
        free(held->note);
    vec_release(&group->owned);
    free(group);
}

enum status group_join(const struct kafka_input *input, const struct warehouse *table,
                       int64_t commit_interval, struct group **out, struct error *err)
{
    struct group *group = xcalloc(1, sizeof *group);
    group->commit_interval = commit_interval;
    group->is_static = pairs_get(input->settings.properties, "group.instance.id") != NULL;
    pthread_mutex_init(&group->lock, NULL);
    enum status status =
        consumer_open(&group->consumer, input, table,
                      &(struct consumer_role){.prepare = set_callbacks, .owner = group}, err);
    if (status == STATUS_OK) {
        rd_kafka_resp_err_t code = subscribe(group);
        if (code)
            status = client_fail(&group->consumer.client, code, err, "cannot join group '%s'",
                                 group->consumer.group);
    }
    if (status == STATUS_OK && !thread_start(&group->thread, stay_in_group, group))
        status = fail(err, STATUS_FATAL, "cannot start a thread for the consumer group");
    if (status == STATUS_OK)
        *out = group;
    else
        free_group(group);
    return status;
}

static void await_commit(struct group *group, int64_t deadline)
{
    while (group->is_committing && clock_monotonic() < deadline)
        poll_once(group, BUSY_POLL_MILLIS);
}

static bool brokers_answer(struct client *client)
{
    const struct rd_kafka_metadata *metadata;
    if (client_metadata(client, NULL, LAST_WORD_MILLIS, &metadata))
        return false;
    rd_kafka_metadata_destroy(metadata);
    return true;
}

static void take_leave(struct group *group, rd_kafka_queue_t *events, int64_t timeout)
{
    rd_kafka_t *kafka = group->consumer.client.kafka;
    int64_t deadline = clock_monotonic() + timeout;
    await_commit(group, deadline);
    if (!group->leaving)
        commit_offsets(group);
    await_commit(group, deadline);
    hand_over(group);

    /* Not rd_kafka_consumer_close, which has no time limit. */
    rd_kafka_error_t *error = rd_kafka_consumer_close_queue(kafka, events);
    deadline = clock_monotonic() + LAST_WORD_MILLIS * MICROS_PER_MILLI;
    while (!error && !rd_kafka_consumer_closed(kafka) && clock_monotonic() < deadline)
        poll_once(group, BUSY_POLL_MILLIS);
    if (error)
        rd_kafka_error_destroy(error);
}

void group_leave(struct group *group, int64_t timeout)
{
    if (!group)
        return;
    rd_kafka_t *kafka = group->consumer.client.kafka;
    rd_kafka_queue_t *events = rd_kafka_queue_get_consumer(kafka);
    group->stopping = true;
    rd_kafka_queue_yield(events);
    thread_join(&group->thread);

    if (brokers_answer(&group->consumer.client))
        take_leave(group, events, timeout);
    rd_kafka_queue_destroy(events);
    /* In librdkafka 2.0, destroying a member that has joined but has had no assignment trips an
     * assertion in the sticky assignor. The process is ending, so such a member is left in place.
     */
    if (group->has_had_assignment)
        free_group(group);
    else
        client_silence(&group->consumer.client);
}

bool group_has_changed(struct group *group)
{
    return group->changed;
}

enum status group_take(struct group *group, struct positions *out, bool *is_member,
                       struct error *err)
{
    pthread_mutex_lock(&group->lock);
    out->count = 0;
    VEC_EACH (held, &group->owned) {
        held->is_taken = true;
        vec_push(out, (struct position){held->position.shard, OFFSET_NONE});
    }
    *is_member = group->is_member;
    enum status status = group->status;
    if (status != STATUS_OK)
        *err = group->problem;
    group->status = STATUS_OK;
    group->changed = false;
    pthread_mutex_unlock(&group->lock);
    return status;
}

static struct holding *find_taken(struct group *group, struct shard shard)
{
    ASSERT_LOCKED(&group->lock);
    VEC_EACH (held, &group->owned)
        if (shard_equal(held->position.shard, shard) && held->is_taken)
            return held;
    return NULL;
}

void group_publish(struct group *group, struct position position, const char *note)
{
    pthread_mutex_lock(&group->lock);
    struct holding *held = find_taken(group, position.shard);
    if (held && (held->position.offset != position.offset || note)) {
        free(held->note);
        *held = (struct holding){position, note ? xstrdup(note) : NULL, true};
        group->published++;
    }
    pthread_mutex_unlock(&group->lock);
}

struct assignment group_assignment(struct group *group, struct shard shard, struct arena *arena)
{
    pthread_mutex_lock(&group->lock);
    const struct holding *held = find_taken(group, shard);
    struct assignment assignment = {
        .shard = shard,
        .offset = held ? held->position.offset : OFFSET_NONE,
        .note = held && held->note ? arena_string(arena, view_of(held->note)) : NULL,
    };
    pthread_mutex_unlock(&group->lock);
    return assignment;
}

void group_hurry(struct group *group)
{
    group->hurried = group->published;
}

enum status group_store(struct group *group, int64_t timeout, struct error *err)
{
    int64_t deadline = clock_monotonic() + timeout;
    group_hurry(group);
    while (group->stored < group->hurried && !group->changed && clock_monotonic() < deadline &&
           !is_stopping())
        clock_sleep(BUSY_POLL_MILLIS * MICROS_PER_MILLI);
    if (group->changed)
        return fail(err, STATUS_CONFLICT, "the consumer group has changed");
    if (group->stored >= group->hurried)
        return STATUS_OK;
    rd_kafka_resp_err_t code = group->commit_error;
    return client_fail(&group->consumer.client, code ? code : RD_KAFKA_RESP_ERR__TIMED_OUT, err,
                       "cannot commit the offsets of group '%s'", group->consumer.group);
}
