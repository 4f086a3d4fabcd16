#include "loader/sources/kafka/fetcher.h"

#include "base/clock.h"

enum { THREADS_PER_LANE = 2 };

static size_t most_lanes(const struct fetcher *fetcher)
{
    return MAX(MIN(fetcher->unpacking.threads / THREADS_PER_LANE, MAX_LANES), 1);
}

static enum status open_lane(struct fetcher *fetcher, struct error *err)
{
    struct lane *lane = &fetcher->lanes[fetcher->open_count];
    enum status status = lane_open(lane, fetcher->input, fetcher->table, &fetcher->unpacking,
                                   most_lanes(fetcher), &fetcher->dock, err);
    fetcher->open_count += status == STATUS_OK;
    return status;
}

enum status fetcher_open(struct fetcher *fetcher, const struct kafka_input *input,
                         const struct warehouse *table, const struct unpacking *unpacking,
                         struct error *err)
{
    *fetcher = (struct fetcher){
        .consumer = &fetcher->lanes[0].consumer,
        .latest = xcalloc(input->topics.count, sizeof *fetcher->latest),
        .input = input,
        .table = table,
        .unpacking = *unpacking,
        .dock = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER},
    };
    return open_lane(fetcher, err);
}

void fetcher_close(struct fetcher *fetcher)
{
    for (size_t i = 0; i < fetcher->open_count; i++)
        lane_close(&fetcher->lanes[i]);
    vec_release(&fetcher->cursors);
    free(fetcher->latest);
}

struct cursor *fetcher_cursor(struct fetcher *fetcher, struct shard shard)
{
    VEC_EACH (cursor, &fetcher->cursors)
        if (shard_equal(cursor->shard, shard))
            return cursor;
    return NULL;
}

static struct lane *lane_of(struct fetcher *fetcher, const struct cursor *cursor)
{
    return &fetcher->lanes[(size_t)(cursor - fetcher->cursors.items) % fetcher->lane_count];
}

static enum status add_cursor(struct fetcher *fetcher, struct position start, int64_t limit,
                              struct error *err)
{
    struct cursor *cursor = vec_next(&fetcher->cursors);
    struct extent extent = {0};
    enum status status =
        consumer_checked_extent(&lane_of(fetcher, cursor)->consumer, start, &extent, err);
    *cursor = (struct cursor){
        .shard = start.shard,
        .committed = start.offset,
        .cut = start.offset,
        .next = start.offset,
        .limit = limit,
        .end = extent.end,
    };
    return status;
}

enum status fetcher_assign(struct fetcher *fetcher, const struct positions *starts,
                           const struct positions *limits, struct error *err)
{
    enum status status = STATUS_OK;
    for (size_t i = 0; i < fetcher->open_count; i++) {
        struct client *client = &fetcher->lanes[i].consumer.client;
        lane_stop(&fetcher->lanes[i]);
        /* Once this returns, librdkafka hands out no message that it fetched before. */
        rd_kafka_resp_err_t code = rd_kafka_assign(client->kafka, NULL);
        if (code)
            status = client_fail(client, code, err, "cannot stop reading the partitions");
    }
    memset(fetcher->latest, 0, fetcher->input->topics.count * sizeof *fetcher->latest);
    fetcher->cursors.count = 0;
    fetcher->is_started = false;
    fetcher->lane_count = MAX(MIN(starts->count, most_lanes(fetcher)), 1);
    while (status == STATUS_OK && fetcher->open_count < fetcher->lane_count)
        status = open_lane(fetcher, err);
    for (size_t i = 0; i < starts->count && status == STATUS_OK; i++) {
        struct position start = starts->items[i];
        status = add_cursor(fetcher, start,
                            limits->count ? offset_of(limits, start.shard) : NO_LIMIT, err);
    }
    return status;
}

static enum status start_lanes(struct fetcher *fetcher, struct error *err)
{
    VEC_EACH (cursor, &fetcher->cursors)
        vec_push(
            &lane_of(fetcher, cursor)->tracks,
            (struct track){cursor->shard, cursor->next, cursor->limit, .skipped = cursor->skipped});
    enum status status = STATUS_OK;
    for (size_t i = 0; i < fetcher->lane_count && status == STATUS_OK; i++)
        status = lane_start(&fetcher->lanes[i], err);
    fetcher->is_started = true;
    return status;
}

/* Asks the lanes in turn, so that none starves. */
static bool take_haul(struct fetcher *fetcher, struct haul *haul, size_t *lane)
{
    for (size_t i = 0; i < fetcher->lane_count; i++) {
        *lane = fetcher->next_lane++ % fetcher->lane_count;
        if (lane_take(&fetcher->lanes[*lane], haul))
            return true;
    }
    return false;
}

static void follow_track(struct fetcher *fetcher, struct cursor *cursor, const struct track *track)
{
    cursor->next = track->next;
    cursor->is_at_end = track->is_at_end;
    if (track->fingerprint.digest)
        fetcher->latest[topic_index(&fetcher->input->topics, track->shard.topic)] =
            track->fingerprint;
}

enum status fetcher_read(struct fetcher *fetcher, int millis, struct producer **out,
                         struct error *err)
{
    enum status status = fetcher->is_started ? STATUS_OK : start_lanes(fetcher, err);
    if (status != STATUS_OK)
        return status;
    struct haul haul = {0};
    size_t lane = 0;
    pthread_mutex_lock(&fetcher->dock.lock);
    if (!take_haul(fetcher, &haul, &lane)) {
        clock_wait(&fetcher->dock.has_haul, &fetcher->dock.lock, millis * MICROS_PER_MILLI);
        take_haul(fetcher, &haul, &lane);
    }
    pthread_mutex_unlock(&fetcher->dock.lock);

    if (haul.status == STATUS_OK) {
        for (size_t i = 0; i < haul.tracks.count; i++)
            follow_track(fetcher, &fetcher->cursors.items[lane + i * fetcher->lane_count],
                         &haul.tracks.items[i]);
        *out = haul.messages;
        haul.messages = NULL;
    } else {
        *err = haul.err;
    }
    haul_release(&haul);
    return haul.status;
}

bool fetcher_has_window(const struct fetcher *fetcher)
{
    VEC_EACH (cursor, &fetcher->cursors)
        if (cursor->next != cursor->cut)
            return true;
    return false;
}

void fetcher_cut(struct fetcher *fetcher, struct advances *out)
{
    out->count = 0;
    VEC_EACH (cursor, &fetcher->cursors) {
        if (cursor->next != cursor->cut)
            vec_push(out, (struct advance){cursor->shard, cursor->cut, cursor->next});
        cursor->cut = cursor->next;
    }
}

void fetcher_mark_committed(struct fetcher *fetcher)
{
    VEC_EACH (cursor, &fetcher->cursors)
        cursor->committed = cursor->cut;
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
    int64_t first, end;
    if (!rd_kafka_get_watermark_offsets(lane_of(fetcher, cursor)->consumer.client.kafka,
                                        cursor->shard.topic, cursor->shard.partition, &first, &end))
        cursor->end = MAX(cursor->end, end);
    return MAX(cursor->end - cursor->committed, 0);
}

struct fingerprint fetcher_take_fingerprint(struct fetcher *fetcher, size_t topic)
{
    struct fingerprint fingerprint = fetcher->latest[topic];
    fetcher->latest[topic] = (struct fingerprint){0};
    return fingerprint;
}
