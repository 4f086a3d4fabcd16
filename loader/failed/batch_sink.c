#include "loader/failed/batch_sink.h"

#include "base/arena.h"
#include "base/log.h"
#include "base/stop.h"
#include "transform/failed_event.h"

struct batch_sink {
    struct sink sink;
    struct batch_sink_config config;
    struct arena bytes;
    VEC(struct batch_record) records; /* Of the next request. */
    size_t request_bytes;
};

/* Moves the records that are not stored to the front, and returns their number. */
static size_t keep_unstored(struct batch_record *records, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!records[i].is_stored)
            records[kept++] = records[i];
    return kept;
}

/* Leaves the records that are not stored at the front, and their number in `*count`. */
static enum status send_with_retries(const struct batch_sink_config *config,
                                     struct batch_record *records, size_t *count, struct error *err)
{
    for (int failures = 0;;) {
        size_t sent = *count;
        enum status status = config->send(config->service, records, sent, err);
        *count = status == STATUS_OK ? 0 : keep_unstored(records, sent);
        if (!*count)
            return STATUS_OK;
        /* A throttled stream takes a part of each request. That is progress, so it goes on even
         * after a stop signal. */
        failures = *count < sent ? 0 : failures + 1;
        if (status != STATUS_RETRY || (failures && (failures >= config->attempts || is_stopping())))
            return status;
        int64_t delay =
            MIN(retry_delay(config->first_delay_micros, failures), config->longest_delay_micros);
        if (!failures) {
            clock_sleep(delay);
            continue;
        }
        log_warning("%s; trying again in %.1f s", err->text, (double)delay / MICROS_PER_SECOND);
        if (!sleep_unless_stopped(delay))
            return status;
    }
}

static struct view shrink(struct batch_sink *sink, struct view event, size_t max_bytes)
{
    struct buf violation = BUF_INIT;
    failed_event_shrink(&violation, event, max_bytes);
    struct view kept = arena_view(&sink->bytes, buf_view(&violation));
    buf_release(&violation);
    return kept;
}

/* The service's limits may be below the settings. So a refused request is halved until the records
 * that are too large stand alone, and only those are replaced. */
static enum status send_records(struct batch_sink *sink, struct batch_record *records, size_t count,
                                struct error *err)
{
    bool is_alone = count == 1;
    enum status status = count ? send_with_retries(&sink->config, records, &count, err) : STATUS_OK;
    if (status != STATUS_BAD_EVENT)
        return status;
    if (!is_alone) {
        size_t half = count / 2;
        status = send_records(sink, records, half, err);
        return status == STATUS_OK ? send_records(sink, records + half, count - half, err) : status;
    }
    records->bytes = shrink(sink, records->bytes, SMALL_FAILED_EVENT_BYTES);
    status = send_with_retries(&sink->config, records, &count, err);
    return status == STATUS_BAD_EVENT ? STATUS_SETUP : status;
}

static void discard(struct sink *base)
{
    struct batch_sink *sink = (struct batch_sink *)base;
    arena_reset(&sink->bytes);
    sink->records.count = sink->request_bytes = 0;
}

static enum status flush(struct sink *base, struct error *err)
{
    struct batch_sink *sink = (struct batch_sink *)base;
    enum status status = send_records(sink, sink->records.items, sink->records.count, err);
    discard(base);
    return status;
}

static enum status add(struct sink *base, struct view event, struct error *err)
{
    struct batch_sink *sink = (struct batch_sink *)base;
    const struct batch_sink_config *config = &sink->config;
    size_t size = MIN(event.len, config->record_bytes) + config->record_overhead;
    if (sink->records.count >= config->request_records ||
        sink->request_bytes + size > config->request_bytes) {
        enum status status = flush(base, err);
        if (status != STATUS_OK)
            return status;
    }
    struct view kept = event.len > config->record_bytes ? shrink(sink, event, config->record_bytes)
                                                        : arena_view(&sink->bytes, event);
    vec_push(&sink->records, (struct batch_record){.bytes = kept});
    sink->request_bytes += kept.len + config->record_overhead;
    return STATUS_OK;
}

static void check(struct sink *base, struct checklist *list)
{
    const struct batch_sink_config *config = &((struct batch_sink *)base)->config;
    config->check(config->service, list);
}

static void close_sink(struct sink *base)
{
    struct batch_sink *sink = (struct batch_sink *)base;
    sink->config.close(sink->config.service);
    arena_release(&sink->bytes);
    vec_release(&sink->records);
    free((char *)sink->config.name);
    free(sink);
}

struct sink *batch_sink_new(struct batch_sink_config config)
{
    static const struct sink_ops ops = {
        .add = add, .flush = flush, .discard = discard, .close = close_sink, .check = check};
    struct batch_sink *sink = xmalloc(sizeof *sink);
    config.name = xstrdup(config.name);
    *sink = (struct batch_sink){.sink = {&ops, config.name}, .config = config};
    return &sink->sink;
}
