#include "loader/sources/kafka/fetcher.h"

#include "base/calendar.h"
#include "loader/sources/kafka/fingerprint.h"

#define LAST_MILLISECOND INT64_C(253402300799999) /* Of the year 9999. */

/* The queue is full at 32 MiB or at 100,000 messages, so a small one counts for more. */
enum { NUDGE_BYTES = 12 * 1024 * 1024, MIN_NUDGE_SHARE = 320, MAX_MESSAGES = 4096 };

static void drop_unfinished(struct fetcher *fetcher)
{
    message_drop(&fetcher->message);
    if (fetcher->unfinished)
        rd_kafka_message_destroy(fetcher->unfinished);
    fetcher->unfinished = NULL;
}

/* Takes over `message`, which may be NULL. */
static void set_latest(struct fetcher *fetcher, size_t topic, rd_kafka_message_t *message)
{
    if (fetcher->latest.items[topic])
        rd_kafka_message_destroy(fetcher->latest.items[topic]);
    fetcher->latest.items[topic] = message;
}

static void forget_messages(struct fetcher *fetcher)
{
    drop_unfinished(fetcher);
    for (size_t i = 0; i < fetcher->latest.count; i++)
        set_latest(fetcher, i, NULL);
}

void fetcher_close(struct fetcher *fetcher)
{
    forget_messages(fetcher);
    client_close(&fetcher->consumer.client);
    vec_release(&fetcher->cursors);
    vec_release(&fetcher->latest);
}

struct cursor *fetcher_cursor(struct fetcher *fetcher, struct shard shard)
{
    VEC_EACH (cursor, &fetcher->cursors)
        if (shard_equal(cursor->shard, shard))
            return cursor;
    return NULL;
}

static enum status add_cursor(struct fetcher *fetcher, struct position start, int64_t limit,
                              struct error *err)
{
    struct extent extent;
    enum status status = consumer_checked_extent(&fetcher->consumer, start, &extent, err);
    if (status != STATUS_OK)
        return status;
    *vec_next(&fetcher->cursors) = (struct cursor){
        .shard = start.shard,
        .topic_index = topic_index(fetcher->consumer.topics, start.shard.topic),
        .committed = start.offset,
        .next = start.offset,
        .limit = limit,
        .end = extent.end,
    };
    return STATUS_OK;
}

enum status fetcher_assign(struct fetcher *fetcher, const struct positions *starts,
                           const struct positions *limits, struct error *err)
{
    struct consumer *consumer = &fetcher->consumer;
    forget_messages(fetcher);
    while (fetcher->latest.count < consumer->topics->count)
        vec_push(&fetcher->latest, NULL);
    fetcher->cursors.count = 0;
    fetcher->current = NULL;
    /* Once this returns, librdkafka hands out no message that it fetched before. */
    rd_kafka_resp_err_t code = rd_kafka_assign(consumer->client.kafka, NULL);
    VEC_EACH (start, starts) {
        int64_t limit = limits->count ? offset_of(limits, start->shard) : NO_LIMIT;
        enum status status = add_cursor(fetcher, *start, limit, err);
        if (status != STATUS_OK)
            return status;
    }
    rd_kafka_topic_partition_list_t *list = partition_list(starts->items, starts->count);
    code = code ? code : rd_kafka_assign(consumer->client.kafka, list);
    rd_kafka_topic_partition_list_destroy(list);
    if (code)
        return client_fail(&consumer->client, code, err, "cannot begin to read the partitions");
    return STATUS_OK;
}

static int64_t refresh_end(struct fetcher *fetcher, struct cursor *cursor)
{
    int64_t first, end;
    if (!rd_kafka_get_watermark_offsets(fetcher->consumer.client.kafka, cursor->shard.topic,
                                        cursor->shard.partition, &first, &end))
        cursor->end = MAX(cursor->end, end);
    return cursor->end;
}

/* Before version 2.2, librdkafka sleeps up to a second once its queue is full, however fast that
 * drains. Any request to the broker wakes it. */
static void nudge(struct fetcher *fetcher, const rd_kafka_message_t *message)
{
    fetcher->bytes_since_nudge += MAX(message->len, MIN_NUDGE_SHARE);
    if (likely(fetcher->bytes_since_nudge < NUDGE_BYTES))
        return;
    fetcher->bytes_since_nudge = 0;
    if (refresh_end(fetcher, fetcher->current) > message->offset + 1) {
        int64_t first, end;
        rd_kafka_query_watermark_offsets(fetcher->consumer.client.kafka,
                                         fetcher->current->shard.topic, message->partition, &first,
                                         &end, REQUEST_MILLIS);
    }
}

/* Moves on to `offset`, past gaps: transaction markers, aborted and compacted messages. */
static void reach(struct cursor *cursor, int64_t offset)
{
    int64_t next = MIN(offset, cursor->limit);
    if (next > cursor->next) {
        cursor->next = next;
        cursor->skipped = 0;
    }
}

/* Takes over `message`, which becomes `unfinished` if it has events to read. */
static enum status accept_message(struct fetcher *fetcher, rd_kafka_message_t *message,
                                  struct error *err)
{
    struct consumer *consumer = &fetcher->consumer;
    struct shard shard = {message->rkt ? rd_kafka_topic_name(message->rkt)
                                       : consumer->topics->items[0],
                          message->partition};
    /* Messages come in runs from one partition. */
    if (unlikely(!fetcher->current || !shard_equal(fetcher->current->shard, shard)))
        fetcher->current = fetcher_cursor(fetcher, shard);
    struct cursor *cursor = fetcher->current;
    enum status status = STATUS_OK;
    if (unlikely(message->err && message->err != RD_KAFKA_RESP_ERR__PARTITION_EOF)) {
        status = client_fail(&consumer->client, message->err, err, "cannot read topic '%s' (%s)",
                             shard.topic, rd_kafka_message_errstr(message));
    } else if (likely(cursor && message->offset >= cursor->next)) {
        cursor->is_at_end = message->err != RD_KAFKA_RESP_ERR_NO_ERROR;
        if (likely(!cursor->is_at_end && message->offset < cursor->limit)) {
            int64_t millis = rd_kafka_message_timestamp(message, NULL);
            bool has_time = millis > 0 && millis < LAST_MILLISECOND;
            struct origin origin = {cursor->shard.topic, message->offset, message->partition,
                                    .time = has_time ? millis * MICROS_PER_MILLI : 0};
            message_start(&fetcher->message, (struct view){message->payload, message->len}, origin);
            fetcher->message.skipped = message->offset == cursor->next ? cursor->skipped : 0;
            fetcher->unfinished = message;
            nudge(fetcher, message);
            return STATUS_OK;
        }
        reach(cursor, message->offset);
    }
    rd_kafka_message_destroy(message);
    return status;
}

enum status fetcher_read(struct fetcher *fetcher, struct chunk *chunk, int millis,
                         struct error *err)
{
    /* Messages that give no bytes must not keep the caller from its clock. */
    for (int turns = 0; turns < MAX_MESSAGES && chunk->bytes.len < fetcher->chunk_bytes; turns++) {
        if (!fetcher->unfinished) {
            rd_kafka_message_t *message =
                rd_kafka_consumer_poll(fetcher->consumer.client.kafka, turns ? 0 : millis);
            if (!message)
                break;
            enum status status = accept_message(fetcher, message, err);
            if (unlikely(status != STATUS_OK))
                return status;
        }
        rd_kafka_message_t *message = fetcher->unfinished;
        if (message && message_read(&fetcher->message, chunk, fetcher->chunk_bytes)) {
            reach(fetcher->current, message->offset + 1);
            set_latest(fetcher, fetcher->current->topic_index, message);
            fetcher->unfinished = NULL;
        }
    }
    return STATUS_OK;
}

void fetcher_advances(const struct fetcher *fetcher, struct advances *out)
{
    out->count = 0;
    VEC_EACH (cursor, &fetcher->cursors)
        if (cursor->next != cursor->committed)
            vec_push(out, (struct advance){cursor->shard, cursor->committed, cursor->next});
}

void fetcher_mark_committed(struct fetcher *fetcher)
{
    VEC_EACH (cursor, &fetcher->cursors)
        cursor->committed = cursor->next;
}

bool fetcher_is_caught_up(const struct fetcher *fetcher)
{
    VEC_EACH (cursor, &fetcher->cursors)
        if (cursor->limit == NO_LIMIT ? !cursor->is_at_end : cursor->next < cursor->limit)
            return false;
    return true;
}

int64_t fetcher_lag(struct fetcher *fetcher, struct cursor *cursor)
{
    return MAX(refresh_end(fetcher, cursor) - cursor->committed, 0);
}

struct fingerprint fetcher_take_fingerprint(struct fetcher *fetcher, size_t topic)
{
    const rd_kafka_message_t *message = fetcher->latest.items[topic];
    struct fingerprint fingerprint = message ? fingerprint_of(message) : (struct fingerprint){0};
    set_latest(fetcher, topic, NULL);
    return fingerprint;
}
