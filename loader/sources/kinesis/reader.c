#include "loader/sources/kinesis/reader.h"

#include "base/log.h"
#include "base/retry.h"
#include "base/stop.h"

#define FETCH_INTERVAL (200 * MICROS_PER_MILLI) /* A shard allows five fetches a second. */
#define LONGEST_DELAY (5 * MICROS_PER_SECOND)   /* The longest that one fetch throttles a shard. */
#define WARNING_INTERVAL (5 * MICROS_PER_MINUTE)
#define SHORTEST_RETENTION (24 * MILLIS_PER_HOUR)

enum { THROTTLES_BEFORE_WARNING = 8 };

static int64_t shortest_interval(const struct reader_context *context)
{
    return MIN(FETCH_INTERVAL, context->settings->idle_time);
}

void reader_prepare(struct shard_reader *reader, const struct reader_context *context,
                    struct shard_fetch *fetch)
{
    fetch->client = context->client;
    fetch->stream_created_at = context->stream->created_at;
    fetch->follows_fault = reader->failures > 0;
    fetch->shard = reader->number;
    fetch->limit = context->settings->max_records;
    fetch->place = reader->read.place;
    fetch->iterator.len = 0;
    buf_add_view(&fetch->iterator, buf_view(&reader->iterator));
    reader->is_iterator_new |= !reader->iterator.len;
    reader->due_at = clock_monotonic() + shortest_interval(context);
}

static int64_t back_off(struct shard_reader *reader, const struct reader_context *context,
                        int count)
{
    int64_t delay = MIN(retry_delay(shortest_interval(context), count), LONGEST_DELAY);
    reader->due_at = clock_monotonic() + delay;
    return delay;
}

/* Throttling is normal when other programs read the stream too, so it is never a failure. */
static void note_throttling(struct shard_reader *reader, const struct reader_context *context,
                            struct error *err)
{
    int64_t now = clock_monotonic();
    reader->throttles = MIN(reader->throttles + 1, THROTTLES_BEFORE_WARNING);
    back_off(reader, context, reader->throttles);
    if (reader->throttles < THROTTLES_BEFORE_WARNING ||
        (reader->warned_at && now < reader->warned_at + WARNING_INTERVAL))
        return;
    reader->warned_at = now;
    error_hint(err, "Firn keeps trying. All the programs that poll a shard share 5 reads and 2 MiB "
                    "a second, so add shards, or let the others poll less often");
    log_failure(LOG_WARNING, err);
}

enum status reader_recover(struct shard_reader *reader, const struct reader_context *context,
                           const struct shard_fetch *fetch, enum status status, struct error *err)
{
    reader->is_at_tip = false;
    if (is_stopping()) /* The signal may have cut the request short. The window is still good. */
        return STATUS_OK;
    if (fetch->call.is_throttled) {
        note_throttling(reader, context, err);
        return STATUS_OK;
    }
    /* An iterator lasts five minutes, which a slow commit or a pause can exceed. */
    bool has_expired = aws_failed_with(&fetch->call, "ExpiredIteratorException");
    if (has_expired)
        reader->iterator.len = 0;
    if (has_expired && !reader->failures++)
        return STATUS_OK;
    if ((status == STATUS_RETRY || has_expired) &&
        reader->failures < context->settings->max_retries) {
        int64_t delay = back_off(reader, context, ++reader->failures);
        log_warning("%s; trying again in %.1f s", err->text, (double)delay / MICROS_PER_SECOND);
        return STATUS_OK;
    }
    reader->failures = 0;
    reader->iterator.len = 0;
    /* The next look at the stream tells whether the shard expired or the stream was deleted. */
    return aws_failed_with(&fetch->call, "ResourceNotFoundException") ? STATUS_RETRY : status;
}

static bool is_older_than(int64_t time, int64_t age)
{
    return time < clock_now_millis() - age;
}

/* A start at the oldest record races with the expiry of the first records, which must not stop the
 * loader. So a gap is only a warning in the first hour after a start or a reset. If no record has
 * been read since, the allowance is the whole retention. */
static bool is_just_chosen(const struct shard_position *position, int64_t retention)
{
    bool has_read = position->place.kind == PLACE_RECORD && position->read_until;
    return !is_older_than(position->chosen_at, has_read ? MILLIS_PER_HOUR : retention);
}

/* An old position is safe if the reply still begins with the position's own record. */
static enum status check_no_gap(const struct shard_reader *reader,
                                const struct reader_context *context,
                                const struct record_batch *batch, struct error *err)
{
    const struct shard_position *position = &reader->read;
    bool still_has_record =
        position->place.kind == PLACE_RECORD && batch->records.count &&
        sequence_compare(batch->records.items[0].sequence, view_of(position->place.sequence)) <= 0;
    /* If the position's record is gone, it may have expired before the retention was raised. */
    int64_t retention = context->stream->retention;
    if (position->place.kind == PLACE_RECORD)
        retention = MIN(retention, SHORTEST_RETENTION);
    if (still_has_record || !is_older_than(position->read_until, retention))
        return STATUS_OK;

    if (is_just_chosen(position, context->stream->retention)) {
        bool oldest_has_changed = is_older_than(position->chosen_at, MILLIS_PER_HOUR) &&
                                  is_older_than(context->stream->created_at, retention);
        if (position->place.kind != PLACE_OLDEST || oldest_has_changed)
            log_warning("shard %d of stream '%s' no longer reaches back to where reading was to "
                        "start, so it starts at its oldest record; any before that have expired",
                        reader->number, context->client->stream);
        return STATUS_OK;
    }
    char time[TIMESTAMP_SIZE];
    int64_t since = position->read_until ? position->read_until : position->chosen_at;
    error_set(err,
              "shard %d of stream '%s' was read up to %s, but the stream may have kept its records "
              "for only %" PRId64 " hours, so events may have expired unread",
              reader->number, context->client->stream,
              format_timestamp(since * MICROS_PER_MILLI, time).data, retention / MILLIS_PER_HOUR);
    error_hint(err,
               "reload that period from an archive with 'firn replay', and then accept the gap "
               "with 'firn offsets --partition %d --reset earliest'. If every shard is that far "
               "behind, leave out --partition",
               reader->number);
    return STATUS_FATAL;
}

enum status reader_accept(struct shard_reader *reader, const struct reader_context *context,
                          const struct shard_fetch *fetch, struct error *err)
{
    const struct record_batch *batch = &fetch->batch;
    reader->failures = reader->throttles = 0;
    bool is_still_searching = !batch->records.count && batch->behind && batch->next_iterator.len;
    if (!reader->is_iterator_new || is_still_searching)
        return STATUS_OK;
    reader->is_iterator_new = false;
    return check_no_gap(reader, context, batch, err);
}

void reader_pass(struct shard_reader *reader, const struct kinesis_record *record)
{
    place_set_record(&reader->read.place, record->sequence, ALL_PARTS);
    reader->read.read_until = MAX(reader->read.read_until, record->arrived_at);
    if (!reader->oldest_read)
        reader->oldest_read = record->arrived_at;
}

static bool is_closed(const struct shard_reader *reader, const struct reader_context *context)
{
    const struct kinesis_shard *shard = kinesis_find_shard(context->stream, reader->number);
    return !shard || shard->is_closed;
}

/* An end is for good, so one reply is not enough: the list of shards must agree. */
static void try_to_end(struct shard_reader *reader, const struct reader_context *context)
{
    struct error err = ERROR_INIT;
    if (!is_closed(reader, context) &&
        kinesis_list_shards(context->client, context->stream, &err) != STATUS_OK)
        log_failure(LOG_WARNING, &err);
    if (is_closed(reader, context))
        reader->read.place = (struct shard_place){.kind = PLACE_END};
    else
        reader->due_at = clock_monotonic() + context->settings->idle_time;
}

void reader_end_batch(struct shard_reader *reader, const struct reader_context *context,
                      const struct shard_fetch *fetch)
{
    const struct record_batch *batch = &fetch->batch;
    reader->iterator.len = 0;
    buf_add_view(&reader->iterator, batch->next_iterator);
    if (!batch->next_iterator.len) {
        try_to_end(reader, context);
        return;
    }
    /* A closed shard's children inherit its time, so that must stay before their records. */
    bool is_open = !is_closed(reader, context);
    if (!batch->records.count && is_open && !reader->is_iterator_new)
        reader->read.read_until = MAX(reader->read.read_until, fetch->began_at - batch->behind);
    reader->is_at_tip = is_open && !batch->behind && (int64_t)batch->records.count < fetch->limit;
    if (reader->is_at_tip && context->end_time == INT64_MAX)
        reader->due_at += context->settings->idle_time - shortest_interval(context);
    /* An iterator skips expired records silently. A new one begins with the last record read, which
     * shows that none after it has expired. If the reply had only that record, another new iterator
     * would give the same reply for ever. */
    if (shard_fetch_first_unread(fetch, &fetch->place) < batch->records.count &&
        is_older_than(reader->read.read_until, context->stream->retention))
        reader->iterator.len = 0;
}

void reader_rewind(struct shard_reader *reader)
{
    reader->read = reader->loaded;
    reader->oldest_read = reader->oldest_cut = reader->due_at = 0;
    reader->iterator.len = 0;
    reader->is_at_tip = false;
}

int64_t reader_lag(const struct shard_reader *reader)
{
    int64_t since = reader->oldest_cut    ? reader->oldest_cut
                    : reader->oldest_read ? reader->oldest_read
                    : reader->is_at_tip   ? 0
                                          : reader->read.read_until;
    return since ? MAX(clock_now_millis() - since, 0) : 0;
}
