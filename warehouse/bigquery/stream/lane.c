#include "warehouse/bigquery/stream/lane.h"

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

void lane_load(struct lane *lane, struct staged_row *rows, size_t count)
{
    lane->next = rows;
    lane->end = rows + count;
    lane->most_rows = count;
}

void lane_hang_up(struct lane *lane)
{
    lane->is_in_doubt |= lane->sent_end != NULL;
    grpc_call_free(lane->call);
    lane->call = NULL;
    lane->sent_end = NULL;
    lane->has_answered = false;
}

void lanes_release(struct lanes *lanes)
{
    VEC_EACH (lane, lanes) {
        lane_hang_up(lane);
        free(lane->stream);
    }
    vec_release(lanes);
}

struct lane *lane_of(const struct lanes *lanes, struct shard shard)
{
    VEC_EACH (lane, lanes)
        if (lane->has_offsets && shard_equal(lane->shard, shard))
            return lane;
    return NULL;
}

static enum status refuse(struct delivery *delivery, struct staged_row *row, struct refusal refusal,
                          struct error *err)
{
    const struct committer *committer = delivery->commit->committer;
    refusal.ticket = row->source.ticket;
    row->is_refused = delivery->has_new_refusals = true;
    return committer->refuse(committer->context, &refusal, err);
}

/* Adds rows from `next` on, and sets `sent_end` and `sent_count`. */
static enum status fill(struct lane *lane, struct delivery *delivery, struct append *append,
                        struct error *err)
{
    size_t header = delivery->descriptor.len + HEADER_ROOM, taken = 0;
    size_t room = MIN(full_request_bytes(delivery->service->table),
                      LARGEST_REQUEST - MIN(header, LARGEST_REQUEST));
    struct buf source = BUF_INIT;
    enum status status = STATUS_OK;
    struct staged_row *row = lane->next;
    lane->sent_count = 0;
    for (; row < lane->end && lane->sent_count < lane->most_rows && status == STATUS_OK; row++) {
        if (row->is_refused)
            continue;
        source.len = 0;
        if (lane->has_offsets)
            source_columns_encode(&source, row->source);
        size_t size = row->bytes.len + source.len + ROW_ROOM;
        if (header + size > LARGEST_REQUEST) {
            struct refusal refusal = {.cause =
                                          "the row is larger than a request to BigQuery may be",
                                      .size = header + size,
                                      .size_limit = LARGEST_REQUEST};
            status = refuse(delivery, row, refusal, err);
            continue;
        }
        if (taken && taken + size > room)
            break;
        append_add_row(append, row->bytes, buf_view(&source));
        taken += size;
        lane->sent_count++;
    }
    lane->sent_end = row;
    buf_release(&source);
    return status;
}

/* A new owner resumes after the last row, so what was refused before it must be safe by then. */
static enum status store_refusals(struct delivery *delivery, struct error *err)
{
    const struct committer *committer = delivery->commit->committer;
    bool any = delivery->has_new_refusals;
    delivery->has_new_refusals = false;
    return any ? committer->store(committer->context, err) : STATUS_OK;
}

enum status lane_send(struct lane *lane, struct delivery *delivery, struct error *err)
{
    if (lane->next == lane->end)
        return STATUS_OK;
    int64_t timeout = delivery->service->table->options.stream_timeout;
    if (clock_monotonic() - lane->call_opened_at > CALL_LIFE)
        lane_hang_up(lane);

    struct append append = {0};
    append_begin(&append, lane->stream, lane->has_offsets ? lane->row_count : -1,
                 lane->call ? VIEW_NONE : delivery->descriptor);
    enum status status = fill(lane, delivery, &append, err);
    append_end(&append);
    if (status == STATUS_OK && lane->has_offsets)
        status = store_refusals(delivery, err);
    if (status == STATUS_OK && lane->sent_count && !lane->call) {
        lane->call_opened_at = clock_monotonic();
        status = service_open_appends(delivery->service, lane->stream,
                                      lane->call_opened_at + CALL_LIFE + timeout, &lane->call, err);
    }
    if (status == STATUS_OK && lane->sent_count) {
        lane->answer_due_at = clock_monotonic() + timeout;
        grpc_send(lane->call, &append.bytes, false);
    } else {
        lane->next = status == STATUS_OK ? lane->end : lane->next;
        lane->sent_end = NULL;
    }
    buf_release(&append.bytes);
    return status;
}

static void move_on(struct lane *lane, struct staged_row *sent_end)
{
    struct row_source last = sent_end[-1].source;
    lane->resume = (struct place){last.offset, last.index + 1};
    lane->row_count += (int64_t)lane->sent_count;
    lane->is_in_doubt = false;
    lane->next = sent_end;
    lane->most_rows = MIN(2 * lane->most_rows, (size_t)(lane->end - lane->next));
}

/* Its descriptor is only looked at when a call begins. */
static enum status wait_for_table(struct lane *lane, struct delivery *delivery,
                                  const struct write_answer *answer)
{
    lane_hang_up(lane);
    delivery->must_wait = true;
    service_fail(delivery->service, answer, "yet append to", &delivery->why);
    return STATUS_OK;
}

/* Fails the row's event, unless the Write API may have judged it by an outdated schema. */
static enum status blame_row(struct lane *lane, struct delivery *delivery, struct staged_row *row,
                             const struct write_answer *answer, struct view reason,
                             struct error *err)
{
    struct bigquery *table = delivery->service->table;
    if (cause_of(reason) == CAUSE_CLOCK)
        return service_fail(delivery->service, answer, "append to", err);
    enum status status = delivery->has_read_table ? STATUS_OK : bigquery_refresh(table, err);
    if (status != STATUS_OK)
        return status;
    delivery->has_read_table = true;
    if (answer->kind != ANSWER_TOO_LARGE && may_be_schema_lag(table, reason))
        return wait_for_table(lane, delivery, answer);
    return refuse(delivery, row,
                  (struct refusal){.cause = "BigQuery refused the row", .detail = reason}, err);
}

/* The request held a bad value, or was too large. */
static enum status narrow_down(struct lane *lane, struct delivery *delivery,
                               const struct write_answer *answer, struct error *err)
{
    lane->most_rows = (lane->sent_count + 1) / 2;
    if (lane->sent_count > 1)
        return STATUS_OK;
    while (lane->next->is_refused)
        lane->next++;
    /* A row that is the smaller part of its request is not what makes the request too large. */
    if (answer->kind == ANSWER_TOO_LARGE &&
        lane->next->bytes.len < delivery->descriptor.len + HEADER_ROOM)
        return service_fail(delivery->service, answer, "append to", err);
    return blame_row(lane, delivery, lane->next, answer, answer->message, err);
}

static enum status drop_named_rows(struct lane *lane, struct delivery *delivery,
                                   struct write_answer *answer, struct error *err)
{
    VEC(struct staged_row *) sent = {0};
    for (struct staged_row *row = lane->next; sent.count < lane->sent_count; row++)
        if (!row->is_refused)
            vec_push(&sent, row);

    enum status status = STATUS_OK;
    bool is_explained = false;
    struct view reason;
    for (uint64_t i; status == STATUS_OK && answer_next_row_error(answer, &i, &reason);) {
        if (i >= sent.count || sent.items[i]->is_refused)
            continue;
        is_explained = true;
        status = blame_row(lane, delivery, sent.items[i], answer, reason, err);
    }
    vec_release(&sent);
    return is_explained ? status : service_fail(delivery->service, answer, "append to", err);
}

/* A table can be unknown to this API for a while after it is made. */
static enum status look_for_table(struct lane *lane, struct delivery *delivery,
                                  const struct write_answer *answer, struct error *err)
{
    enum status status = bigquery_refresh(delivery->service->table, err);
    return status == STATUS_OK ? wait_for_table(lane, delivery, answer) : status;
}

/* Whether only a new claim can tell where the partition stands. */
static bool has_lost_track(const struct lane *lane, enum answer_kind kind)
{
    switch (kind) {
    case ANSWER_NOT_FOUND: /* Streams expire, but a new one may only be early. */
        return lane->row_count || clock_monotonic() - lane->created_at > LONGEST_LAG;
    case ANSWER_BAD_ROWS:
    case ANSWER_BAD_VALUE:
    case ANSWER_TOO_LARGE: /* Another request would have to take the offset of one in doubt. */
        return lane->is_in_doubt;
    case ANSWER_DONE_BEFORE:
        return !lane->is_in_doubt;
    default:
        return kind == ANSWER_FINALIZED || kind == ANSWER_MISPLACED;
    }
}

enum status lane_receive(struct lane *lane, struct delivery *delivery, struct error *err)
{
    struct staged_row *sent_end = lane->sent_end;
    if (!sent_end)
        return STATUS_OK;
    struct write_answer answer = service_await(delivery->service, lane->call, lane->answer_due_at);
    bool was_working = lane->has_answered;
    lane->sent_end = NULL;
    lane->has_answered = true;
    if (answer.ends_call)
        lane_hang_up(lane);

    if (lane->has_offsets && has_lost_track(lane, answer.kind)) {
        lane->is_in_doubt = true;
        service_fail(delivery->service, &answer, "go on with a stream of", err);
        return STATUS_CONFLICT;
    }
    if (answer.kind == ANSWER_DONE || (answer.kind == ANSWER_DONE_BEFORE && lane->has_offsets)) {
        move_on(lane, sent_end);
        return STATUS_OK;
    }
    switch (answer.kind) {
    case ANSWER_BAD_ROWS:
        return drop_named_rows(lane, delivery, &answer, err);
    case ANSWER_BAD_VALUE:
    case ANSWER_TOO_LARGE:
        return narrow_down(lane, delivery, &answer, err);
    case ANSWER_OTHER_SCHEMA:
        return wait_for_table(lane, delivery, &answer);
    case ANSWER_NOT_FOUND:
        return look_for_table(lane, delivery, &answer, err);
    default:
        lane->is_in_doubt |= answer.kind == ANSWER_UNKNOWN;
        /* BigQuery ends calls that have been idle, or open for long. That is no fault. */
        if (was_working && answer.ends_call && answer.code != GRPC_DEADLINE_EXCEEDED &&
            answer.code != GRPC_RESOURCE_EXHAUSTED)
            return STATUS_OK;
        return service_fail(delivery->service, &answer, "append to", err);
    }
}
