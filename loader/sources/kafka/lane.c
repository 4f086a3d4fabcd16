#include "loader/sources/kafka/lane.h"

#include "base/calendar.h"
#include "base/number.h"
#include "loader/sources/kafka/fingerprint.h"

#include <inttypes.h>
#include <stdio.h>

#define LAST_MILLISECOND INT64_C(253402300799999) /* Of the year 9999. */
#define QUEUE_PROPERTY "queued.max.messages.kbytes"

/* A queue is also full at 100,000 messages, so a message counts as MIN_NUDGE_SHARE bytes at least.
 */
enum { QUEUE_KIB = 32768, MIN_NUDGE_SHARE = 320 };
enum { POLL_MILLIS = 1000, MAX_POLLS = 4096 };

void haul_release(struct haul *haul)
{
    if (haul->messages)
        haul->messages->ops->free(haul->messages);
    haul->messages = NULL;
    vec_release(&haul->tracks);
}

enum status lane_open(struct lane *lane, const struct kafka_input *input,
                      const struct warehouse *table, const struct unpacking *unpacking,
                      size_t share_count, struct dock *dock, struct error *err)
{
    const char *given = pairs_get(input->settings.properties, QUEUE_PROPERTY);
    int64_t kib = QUEUE_KIB;
    bool is_number = !given || parse_int64(view_of(given), &kib);
    kib = MAX(kib / (int64_t)share_count, 1);
    char share[32];
    snprintf(share, sizeof share, "%" PRId64, kib);

    *lane = (struct lane){.unpacking = unpacking,
                          .nudge_bytes = (size_t)QUEUE_KIB * 1024 / share_count * 3 / 8,
                          .dock = dock};
    pthread_cond_init(&lane->has_room, NULL);
    const struct pair fixed[] = {{is_number ? QUEUE_PROPERTY : NULL, share}, {0}};
    return consumer_open(&lane->consumer, input, table, &(struct consumer_role){.fixed = fixed},
                         err);
}

void lane_close(struct lane *lane)
{
    lane_stop(lane);
    client_close(&lane->consumer.client);
    vec_release(&lane->tracks);
    pthread_cond_destroy(&lane->has_room);
}

/* Before version 2.2, librdkafka sleeps up to a second once its queue is full, however fast that
 * drains. Any request to the broker wakes it. */
static void nudge(struct lane *lane, const rd_kafka_message_t *message)
{
    lane->bytes_since_nudge += MAX(message->len, MIN_NUDGE_SHARE);
    if (likely(lane->bytes_since_nudge < lane->nudge_bytes))
        return;
    lane->bytes_since_nudge = 0;
    rd_kafka_t *kafka = lane->consumer.client.kafka;
    struct shard shard = lane->current->shard;
    int64_t first, end = 0;
    rd_kafka_get_watermark_offsets(kafka, shard.topic, shard.partition, &first, &end);
    if (end > message->offset + 1)
        rd_kafka_query_watermark_offsets(kafka, shard.topic, shard.partition, &first, &end,
                                         REQUEST_MILLIS);
}

/* Moves on to `offset`, past gaps: transaction markers, aborted and compacted messages. */
static void reach(struct track *track, int64_t offset)
{
    int64_t next = MIN(offset, track->limit);
    if (next > track->next) {
        track->next = next;
        track->skipped = 0;
    }
}

static struct track *find_track(struct lane *lane, struct shard shard)
{
    VEC_EACH (track, &lane->tracks)
        if (shard_equal(track->shard, shard))
            return track;
    return NULL;
}

static void add_message(struct bundle *bundle, struct track *track, rd_kafka_message_t *message)
{
    int64_t millis = rd_kafka_message_timestamp(message, NULL);
    bool has_time = millis > 0 && millis < LAST_MILLISECOND;
    struct origin origin = {track->shard.topic, message->offset, message->partition,
                            .time = has_time ? millis * MICROS_PER_MILLI : 0};
    bundle_add(bundle,
               (struct bundled_message){{message->payload, message->len},
                                        origin,
                                        message->offset == track->next ? track->skipped : 0});
    bundle_hold(bundle, message);
    track->latest = message;
    reach(track, message->offset + 1);
}

/* Takes over `message`. */
static enum status accept_message(struct lane *lane, rd_kafka_message_t *message,
                                  struct bundle *bundle, struct error *err)
{
    struct consumer *consumer = &lane->consumer;
    struct shard shard = {message->rkt ? rd_kafka_topic_name(message->rkt)
                                       : consumer->topics->items[0],
                          message->partition};
    /* Messages come in runs from one partition. */
    if (unlikely(!lane->current || !shard_equal(lane->current->shard, shard)))
        lane->current = find_track(lane, shard);
    struct track *track = lane->current;
    enum status status = STATUS_OK;
    if (unlikely(message->err && message->err != RD_KAFKA_RESP_ERR__PARTITION_EOF)) {
        status = client_fail(&consumer->client, message->err, err, "cannot read topic '%s' (%s)",
                             shard.topic, rd_kafka_message_errstr(message));
    } else if (likely(track && message->offset >= track->next)) {
        track->is_at_end = message->err != RD_KAFKA_RESP_ERR_NO_ERROR;
        if (likely(!track->is_at_end && message->offset < track->limit)) {
            add_message(bundle, track, message);
            nudge(lane, message);
            return STATUS_OK;
        }
        reach(track, message->offset);
    }
    rd_kafka_message_destroy(message);
    return status;
}

static void destroy_message(void *message)
{
    rd_kafka_message_destroy(message);
}

/* Takes what has arrived. False if nothing does for a while. */
static bool fill_haul(struct lane *lane, struct haul *haul)
{
    rd_kafka_t *kafka = lane->consumer.client.kafka;
    rd_kafka_message_t *message = rd_kafka_consumer_poll(kafka, POLL_MILLIS);
    if (!message)
        return false;
    struct bundle *bundle = bundle_new(lane->unpacking, destroy_message);
    for (int polls = 1; message; polls++) {
        haul->status = accept_message(lane, message, bundle, &haul->err);
        bool goes_on = haul->status == STATUS_OK && !bundle_is_full(bundle) && polls < MAX_POLLS;
        message = goes_on ? rd_kafka_consumer_poll(kafka, 0) : NULL;
    }
    VEC_EACH (track, &lane->tracks) {
        track->fingerprint =
            track->latest ? fingerprint_of(track->latest) : (struct fingerprint){0};
        track->latest = NULL;
        vec_push(&haul->tracks, *track);
    }
    haul->messages = bundle_close(bundle);
    return true;
}

static void hand_over(struct lane *lane, struct haul *haul)
{
    struct dock *dock = lane->dock;
    pthread_mutex_lock(&dock->lock);
    while (lane->is_ready && !lane->is_stopping)
        pthread_cond_wait(&lane->has_room, &dock->lock);
    haul_release(&lane->ready); /* It holds something only if the lane is stopping. */
    lane->ready = *haul;
    lane->is_ready = true;
    pthread_cond_signal(&dock->has_haul);
    pthread_mutex_unlock(&dock->lock);
}

static void *run_lane(void *context)
{
    struct lane *lane = context;
    for (enum status status = STATUS_OK; status == STATUS_OK && !lane->is_stopping;) {
        struct haul haul = {0};
        if (fill_haul(lane, &haul))
            hand_over(lane, &haul);
        status = haul.status;
    }
    return NULL;
}

enum status lane_start(struct lane *lane, struct error *err)
{
    struct client *client = &lane->consumer.client;
    rd_kafka_topic_partition_list_t *list = partition_list(NULL, 0);
    VEC_EACH (track, &lane->tracks)
        partition_list_add(list, (struct position){track->shard, track->next});
    rd_kafka_resp_err_t code = rd_kafka_assign(client->kafka, list);
    rd_kafka_topic_partition_list_destroy(list);
    if (code)
        return client_fail(client, code, err, "cannot begin to read the partitions");
    lane->is_stopping = false;
    lane->current = NULL;
    if (!thread_start(&lane->thread, run_lane, lane))
        return fail(err, STATUS_FATAL, "cannot start a thread to read Kafka");
    return STATUS_OK;
}

void lane_stop(struct lane *lane)
{
    rd_kafka_t *kafka = lane->consumer.client.kafka;
    if (lane->thread.is_running) {
        pthread_mutex_lock(&lane->dock->lock);
        lane->is_stopping = true;
        pthread_cond_signal(&lane->has_room);
        pthread_mutex_unlock(&lane->dock->lock);
        rd_kafka_queue_t *queue = rd_kafka_queue_get_consumer(kafka);
        rd_kafka_queue_yield(queue);
        rd_kafka_queue_destroy(queue);
        thread_join(&lane->thread);
    }
    haul_release(&lane->ready);
    lane->is_ready = false;
    lane->tracks.count = 0;
}

bool lane_take(struct lane *lane, struct haul *out)
{
    ASSERT_LOCKED(&lane->dock->lock);
    if (!lane->is_ready)
        return false;
    *out = lane->ready;
    lane->ready = (struct haul){0};
    lane->is_ready = false;
    pthread_cond_signal(&lane->has_room);
    return true;
}
