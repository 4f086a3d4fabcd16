#include "warehouse/bigquery/stream/append_stream.h"

#include "base/clock.h"
#include "warehouse/bigquery/stream/source_columns.h"

/* Calls are opened anew before the token that they began with can expire. */
#define CALL_LIFE (4 * MICROS_PER_MINUTE)

enum {
    LARGEST_REQUEST = 10 * 1000 * 1000, /* BigQuery's limit. */
    FULL_REQUEST = 9 * 1000 * 1000,
    HEADER_ROOM = 2048, /* For all of a request but its descriptor and rows. */
    ROW_ROOM = 8,       /* For a row's tag and length. */
};

size_t full_request_bytes(const struct bigquery *table)
{
    return MIN((size_t)table->options.batch_bytes, FULL_REQUEST);
}

void append_stream_load(struct append_stream *appender, struct staged_row *rows, size_t count)
{
    appender->next = rows;
    appender->end = rows + count;
    appender->max_rows = count;
}

void append_stream_hang_up(struct append_stream *appender)
{
    appender->is_in_doubt |= appender->sent_end != NULL;
    grpc_call_free(appender->call);
    appender->call = NULL;
    appender->sent_end = NULL;
    appender->has_answered = false;
}

void append_streams_release(struct append_streams *appenders)
{
    VEC_EACH (appender, appenders) {
        append_stream_hang_up(appender);
        free(appender->stream);
    }
    vec_release(appenders);
}

struct append_stream *append_stream_of(const struct append_streams *appenders, struct shard shard)
{
    VEC_EACH (appender, appenders)
        if (appender->has_offsets && shard_equal(appender->shard, shard))
            return appender;
    return NULL;
}

static enum status refuse(struct delivery *delivery, struct staged_row *row,
                          struct row_error row_error, struct error *err)
{
    const struct committer *committer = delivery->commit->committer;
    row_error.ticket = row->source.ticket;
    row->is_refused = delivery->has_new_row_errors = true;
    return committer->refuse(committer->context, &row_error, err);
}

/* Adds rows from `next` on, and sets `sent_end` and `sent_count`. */
static enum status fill(struct append_stream *appender, struct delivery *delivery,
                        struct append *append, struct error *err)
{
    size_t header = delivery->descriptor.len + HEADER_ROOM, taken = 0;
    size_t room = MIN(full_request_bytes(delivery->service->table),
                      LARGEST_REQUEST - MIN(header, LARGEST_REQUEST));
    struct buf source = BUF_INIT;
    enum status status = STATUS_OK;
    struct staged_row *row = appender->next;
    appender->sent_count = 0;
    for (; row < appender->end && appender->sent_count < appender->max_rows && status == STATUS_OK;
         row++) {
        if (row->is_refused)
            continue;
        source.len = 0;
        if (appender->has_offsets)
            source_columns_encode(&source, row->source);
        size_t size = row->bytes.len + source.len + ROW_ROOM;
        if (header + size > LARGEST_REQUEST) {
            struct row_error row_error = {.cause =
                                              "the row is larger than a request to BigQuery may be",
                                          .size = header + size,
                                          .size_limit = LARGEST_REQUEST};
            status = refuse(delivery, row, row_error, err);
            continue;
        }
        if (taken && taken + size > room)
            break;
        append_add_row(append, row->bytes, buf_view(&source));
        taken += size;
        appender->sent_count++;
    }
    appender->sent_end = row;
    buf_release(&source);
    return status;
}

/* A new owner resumes after the last written row, so the events that failed before that row must
 * be stored before it is sent. */
static enum status store_row_errors(struct delivery *delivery, struct error *err)
{
    const struct committer *committer = delivery->commit->committer;
    bool any = delivery->has_new_row_errors;
    delivery->has_new_row_errors = false;
    return any ? committer->store(committer->context, err) : STATUS_OK;
}

enum status append_stream_send(struct append_stream *appender, struct delivery *delivery,
                               struct error *err)
{
    if (appender->next == appender->end)
        return STATUS_OK;
    int64_t timeout = delivery->service->table->options.stream_timeout;
    if (clock_monotonic() - appender->call_opened_at > CALL_LIFE)
        append_stream_hang_up(appender);

    struct append append = {0};
    append_begin(&append, appender->stream, appender->has_offsets ? appender->row_count : -1,
                 appender->call ? VIEW_NONE : delivery->descriptor);
    enum status status = fill(appender, delivery, &append, err);
    append_end(&append);
    if (status == STATUS_OK && appender->has_offsets)
        status = store_row_errors(delivery, err);
    if (status == STATUS_OK && appender->sent_count && !appender->call) {
        appender->call_opened_at = clock_monotonic();
        status = service_open_appends(delivery->service, appender->stream,
                                      appender->call_opened_at + CALL_LIFE + timeout,
                                      &appender->call, err);
    }
    if (status == STATUS_OK && appender->sent_count) {
        appender->answer_due_at = clock_monotonic() + timeout;
        grpc_send(appender->call, &append.bytes, false);
    } else {
        appender->next = status == STATUS_OK ? appender->end : appender->next;
        appender->sent_end = NULL;
    }
    buf_release(&append.bytes);
    return status;
}

static void move_on(struct append_stream *appender, struct staged_row *sent_end)
{
    struct row_source last = sent_end[-1].source;
    appender->resume = (struct place){last.offset, last.index + 1};
    appender->row_count += (int64_t)appender->sent_count;
    appender->is_in_doubt = false;
    appender->next = sent_end;
    appender->max_rows = MIN(2 * appender->max_rows, (size_t)(appender->end - appender->next));
}

/* Hangs up, because BigQuery checks a descriptor against the table only when a call begins. */
static enum status wait_for_table(struct append_stream *appender, struct delivery *delivery,
                                  const struct write_answer *answer)
{
    append_stream_hang_up(appender);
    delivery->must_wait = true;
    service_fail(delivery->service, answer, "yet append to", &delivery->why);
    return STATUS_OK;
}

/* Fails the row's event, unless the Write API may have judged it by an outdated schema. */
static enum status handle_row_error(struct append_stream *appender, struct delivery *delivery,
                                    struct staged_row *row, const struct write_answer *answer,
                                    struct view reason, struct error *err)
{
    struct bigquery *table = delivery->service->table;
    if (cause_of(reason) == CAUSE_CLOCK)
        return service_fail(delivery->service, answer, "append to", err);
    enum status status = delivery->has_read_table ? STATUS_OK : bigquery_refresh(table, err);
    if (status != STATUS_OK)
        return status;
    delivery->has_read_table = true;
    if (answer->kind != ANSWER_TOO_LARGE && may_be_schema_lag(table, reason))
        return wait_for_table(appender, delivery, answer);
    return refuse(delivery, row,
                  (struct row_error){.cause = "BigQuery refused the row", .detail = reason}, err);
}

/* The request held a bad value, or was too large. */
static enum status narrow_down(struct append_stream *appender, struct delivery *delivery,
                               const struct write_answer *answer, struct error *err)
{
    appender->max_rows = (appender->sent_count + 1) / 2;
    if (appender->sent_count > 1)
        return STATUS_OK;
    while (appender->next->is_refused)
        appender->next++;
    /* A row that is the smaller part of its request is not what makes the request too large. */
    if (answer->kind == ANSWER_TOO_LARGE &&
        appender->next->bytes.len < delivery->descriptor.len + HEADER_ROOM)
        return service_fail(delivery->service, answer, "append to", err);
    return handle_row_error(appender, delivery, appender->next, answer, answer->message, err);
}

static enum status drop_named_rows(struct append_stream *appender, struct delivery *delivery,
                                   struct write_answer *answer, struct error *err)
{
    VEC(struct staged_row *) sent = {0};
    for (struct staged_row *row = appender->next; sent.count < appender->sent_count; row++)
        if (!row->is_refused)
            vec_push(&sent, row);

    enum status status = STATUS_OK;
    bool is_explained = false;
    struct view reason;
    for (uint64_t i; status == STATUS_OK && answer_next_row_error(answer, &i, &reason);) {
        if (i >= sent.count || sent.items[i]->is_refused)
            continue;
        is_explained = true;
        status = handle_row_error(appender, delivery, sent.items[i], answer, reason, err);
    }
    vec_release(&sent);
    return is_explained ? status : service_fail(delivery->service, answer, "append to", err);
}

/* A table can be unknown to this API for a while after it is made. */
static enum status look_for_table(struct append_stream *appender, struct delivery *delivery,
                                  const struct write_answer *answer, struct error *err)
{
    enum status status = bigquery_refresh(delivery->service->table, err);
    return status == STATUS_OK ? wait_for_table(appender, delivery, answer) : status;
}

/* Whether only a new assignment can tell where the partition stands. */
static bool has_lost_track(const struct append_stream *appender, enum answer_kind kind)
{
    switch (kind) {
    case ANSWER_NOT_FOUND: /* Streams expire, but a new one may only be early. */
        return appender->row_count || clock_monotonic() - appender->created_at > LONGEST_LAG;
    case ANSWER_BAD_ROWS:
    case ANSWER_BAD_VALUE:
    case ANSWER_TOO_LARGE: /* Another request would have to take the offset of one in doubt. */
        return appender->is_in_doubt;
    case ANSWER_DONE_BEFORE:
        return !appender->is_in_doubt;
    default:
        return kind == ANSWER_FINALIZED || kind == ANSWER_MISPLACED;
    }
}

enum status append_stream_receive(struct append_stream *appender, struct delivery *delivery,
                                  struct error *err)
{
    struct staged_row *sent_end = appender->sent_end;
    if (!sent_end)
        return STATUS_OK;
    struct write_answer answer =
        service_await(delivery->service, appender->call, appender->answer_due_at);
    bool was_working = appender->has_answered;
    appender->sent_end = NULL;
    appender->has_answered = true;
    if (answer.ends_call)
        append_stream_hang_up(appender);

    if (appender->has_offsets && has_lost_track(appender, answer.kind)) {
        appender->is_in_doubt = true;
        service_fail(delivery->service, &answer, "continue a write stream of", err);
        return STATUS_CONFLICT;
    }
    if (answer.kind == ANSWER_DONE ||
        (answer.kind == ANSWER_DONE_BEFORE && appender->has_offsets)) {
        move_on(appender, sent_end);
        return STATUS_OK;
    }
    switch (answer.kind) {
    case ANSWER_BAD_ROWS:
        return drop_named_rows(appender, delivery, &answer, err);
    case ANSWER_BAD_VALUE:
    case ANSWER_TOO_LARGE:
        return narrow_down(appender, delivery, &answer, err);
    case ANSWER_OTHER_SCHEMA:
        return wait_for_table(appender, delivery, &answer);
    case ANSWER_NOT_FOUND:
        return look_for_table(appender, delivery, &answer, err);
    default:
        appender->is_in_doubt |= answer.kind == ANSWER_UNKNOWN;
        /* BigQuery ends calls that have been idle, or open for long. That is no fault. */
        if (was_working && answer.ends_call && answer.code != GRPC_DEADLINE_EXCEEDED &&
            answer.code != GRPC_RESOURCE_EXHAUSTED)
            return STATUS_OK;
        return service_fail(delivery->service, &answer, "append to", err);
    }
}
