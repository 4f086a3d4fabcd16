#include "warehouse/bigquery/stream/stream.h"

#include "base/clock.h"
#include "base/log.h"
#include "warehouse/bigquery/stream/handover.h"
#include "warehouse/bigquery/stream/source_columns.h"

enum { MAX_DOUBLINGS = 4 };

struct streams {
    struct bigquery *table;
    struct service service;
    struct staging staging;
    struct append_streams appenders;

    const struct field *evolved; /* The columns that the table was last altered for. */
    struct arena arena;
    const struct field *first_columns; /* The table's, when it was opened. */
    struct retry losses;               /* Of a partition's stream, since the last commit. */
    struct buf descriptor;             /* Of the appenders' calls. */
    struct delivery delivery;
    bool is_under_way; /* A commit that failed has left rows in the appenders. */
};

struct streams *streams_new(struct bigquery *table)
{
    struct streams *streams = xcalloc(1, sizeof *streams);
    streams->table = streams->service.table = table;
    streams->first_columns = bigquery_columns(table, &streams->arena);
    streams->losses.policy = table->retry;
    const struct bigquery_settings *options = &table->options;
    struct warehouse *warehouse = &table->warehouse;
    if (table->streaming) {
        warehouse->refuses_rows = true;
        warehouse->window_micros = options->batch_delay;
        /* Short of full, since events that are being encoded still come on top. */
        size_t bytes = full_request_bytes(table) * (size_t)options->batch_concurrency;
        warehouse->window_bytes = bytes - bytes / 8;
    }
    return streams;
}

static void hang_up(struct streams *streams)
{
    VEC_EACH (appender, &streams->appenders)
        append_stream_hang_up(appender);
}

/* After a fault, the connection itself may be what is wrong. */
static void disconnect(struct streams *streams)
{
    hang_up(streams);
    google_disconnect(&streams->service.client);
}

void streams_forget_columns(struct streams *streams)
{
    staging_release(&streams->staging);
    buf_release(&streams->descriptor);
    streams->evolved = NULL;
}

void streams_abort(struct streams *streams)
{
    disconnect(streams);
    streams->is_under_way = false;
}

void streams_free(struct streams *streams)
{
    if (!streams)
        return;
    disconnect(streams);
    streams_forget_columns(streams);
    append_streams_release(&streams->appenders);
    arena_release(&streams->arena);
    free(streams);
}

struct writer *streams_writer_new(struct streams *streams)
{
    return staging_writer_new(&streams->staging);
}

enum status streams_assign(struct streams *streams, struct assignment *assignments, size_t count,
                           struct error *err)
{
    if (!streams->table->options.exactly_once)
        return STATUS_OK;
    enum status status =
        handover_assign(&streams->service, &streams->appenders, assignments, count, err);
    if (status != STATUS_OK)
        disconnect(streams);
    return status;
}

void streams_note(struct streams *streams, struct shard shard, struct buf *out)
{
    struct append_stream *appender = append_stream_of(&streams->appenders, shard);
    if (appender)
        handover_note(streams->table, appender, out);
}

/* The Write API refuses a descriptor that lacks a field which it still takes for required. */
static void keep_required(struct handle_set *described, const struct field *wanted,
                          const struct field *had)
{
    /* TYPE_BINARY also stands for types that a descriptor of Firn's cannot name. */
    if (had->required && had->type != TYPE_BINARY)
        handle_set_add(described, wanted->handle);
    for (size_t i = 0; i < had->child_count; i++) {
        const struct field *child = had->children[i];
        const struct field *match =
            child->required || child->child_count ? field_child(wanted, child->name) : NULL;
        if (match)
            keep_required(described, match, child);
    }
}

static enum status evolve(struct streams *streams, struct error *err)
{
    const struct field *wanted = streams->staging.columns;
    if (wanted == streams->evolved)
        return STATUS_OK;
    struct arena arena = ARENA_INIT;
    keep_required(&streams->staging.used, wanted, streams->first_columns);
    keep_required(&streams->staging.used, wanted, bigquery_columns(streams->table, &arena));
    arena_release(&arena);
    enum status status = bigquery_evolve(streams->table, wanted, err);
    if (status == STATUS_OK)
        streams->evolved = wanted;
    return status;
}

/* The descriptor has only the fields that have had a value or have been required, so that no row
 * waits for a new column that none needs. */
static void describe(struct streams *streams)
{
    struct buf descriptor = BUF_INIT;
    descriptor_write(&descriptor, streams->staging.columns, &streams->staging.used);
    if (streams->table->options.exactly_once)
        source_columns_describe(&descriptor);
    if (!view_equal(buf_view(&descriptor), buf_view(&streams->descriptor)))
        hang_up(streams);
    buf_release(&streams->descriptor);
    streams->descriptor = descriptor;
}

static int compare_places(const void *left, const void *right)
{
    const struct row_source *a = &((const struct staged_row *)left)->source;
    const struct row_source *b = &((const struct staged_row *)right)->source;
    if (!shard_equal(a->shard, b->shard))
        return shard_compare(a->shard, b->shard);
    return a->offset != b->offset ? COMPARE(a->offset, b->offset) : COMPARE(a->index, b->index);
}

static enum status share_by_partition(struct streams *streams, struct error *err)
{
    vec_sort(&streams->staging.rows, compare_places);
    struct staged_row *rows = streams->staging.rows.items;
    for (size_t start = 0, end = 0; start < streams->staging.rows.count; start = end) {
        struct shard shard = rows[start].source.shard;
        while (end < streams->staging.rows.count && shard_equal(rows[end].source.shard, shard))
            end++;
        struct append_stream *appender = append_stream_of(&streams->appenders, shard);
        if (!appender)
            return fail(err, STATUS_FATAL, SHARD_FORMAT " was read, but not claimed",
                        SHARD_ARG(shard));
        append_stream_load(appender, rows + start, end - start);
    }
    return STATUS_OK;
}

/* Over as many appenders to the default stream as there are batches to send, and may be in flight.
 */
static void share_evenly(struct streams *streams)
{
    const struct bigquery *table = streams->table;
    size_t bytes = 0, rows = streams->staging.rows.count;
    VEC_EACH (row, &streams->staging.rows)
        bytes += row->bytes.len;
    size_t count =
        MIN(bytes / full_request_bytes(table) + 1, (size_t)table->options.batch_concurrency);
    while (streams->appenders.count < count)
        vec_push(&streams->appenders,
                 (struct append_stream){.stream = xasprintf("%s/streams/_default", table->path)});
    for (size_t i = 0; i < count; i++) {
        size_t start = rows * i / count, end = rows * (i + 1) / count;
        append_stream_load(&streams->appenders.items[i], streams->staging.rows.items + start,
                           end - start);
    }
}

static enum status load_appenders(struct streams *streams, const struct transaction *transaction,
                                  struct error *err)
{
    VEC_EACH (appender, &streams->appenders)
        appender->next = appender->end = NULL;
    staging_gather(&streams->staging, transaction);
    if (!streams->staging.rows.count)
        return STATUS_OK;
    enum status status = evolve(streams, err);
    if (status != STATUS_OK)
        return status;
    describe(streams);
    streams->delivery = (struct delivery){
        .service = &streams->service,
        .descriptor = buf_view(&streams->descriptor),
    };
    if (streams->table->options.exactly_once)
        return share_by_partition(streams, err);
    share_evenly(streams);
    return STATUS_OK;
}

/* One request in each appender. Every answer is heard, even after a failure, so that none is in
 * doubt without need. A lost stream comes before other failures, since trying again cannot help it.
 */
static enum status run_round(struct streams *streams, struct error *err)
{
    enum status status = STATUS_OK;
    VEC_EACH (appender, &streams->appenders)
        if (status == STATUS_OK)
            status = append_stream_send(appender, &streams->delivery, err);
    VEC_EACH (appender, &streams->appenders) {
        struct error problem;
        enum status heard = append_stream_receive(appender, &streams->delivery, &problem);
        if (heard != STATUS_OK && (status == STATUS_OK || heard == STATUS_CONFLICT)) {
            status = heard;
            *err = problem;
        }
    }
    return status;
}

static bool has_rows_left(const struct streams *streams)
{
    VEC_EACH (appender, &streams->appenders)
        if (appender->next != appender->end)
            return true;
    return false;
}

static enum status wait_for_bigquery(struct streams *streams, int waits, int64_t waited,
                                     struct error *err)
{
    const struct committer *committer = streams->delivery.commit->committer;
    *err = streams->delivery.why;
    if (waited > LONGEST_LAG) {
        error_hint(err, "check whether the table's columns were changed by hand");
        return STATUS_SETUP;
    }
    if (waits == 1)
        log_info("%s; waiting for BigQuery to take up the change", err->text);
    int64_t delay = retry_delay(MAX(streams->table->options.alter_table_delay, MICROS_PER_MILLI),
                                MIN(waits, MAX_DOUBLINGS + 1));
    return committer->pause(committer->context, delay) ? STATUS_OK : STATUS_RETRY;
}

/* One lost stream is normal after a rebalance. If each new one is lost too, something else is
 * wrong, and replacing them without a pause would use up the project's quota of streams. */
static enum status judge_loss(struct streams *streams, const struct error *err)
{
    if (!streams->losses.failures) {
        streams->losses.failures = 1;
        return STATUS_CONFLICT;
    }
    return retry_again(&streams->losses, STATUS_RETRY, err) ? STATUS_CONFLICT : STATUS_SETUP;
}

enum status streams_commit(struct streams *streams, const struct transaction *transaction,
                           const struct commit *commit, struct error *err)
{
    enum status status =
        streams->is_under_way ? STATUS_OK : load_appenders(streams, transaction, err);
    if (status != STATUS_OK)
        return status;
    streams->delivery.commit = commit;
    int64_t started_at = clock_monotonic();
    for (int waits = 0; status == STATUS_OK && has_rows_left(streams);) {
        streams->delivery.must_wait = false;
        status = run_round(streams, err);
        if (status == STATUS_OK && streams->delivery.must_wait)
            status = wait_for_bigquery(streams, ++waits, clock_monotonic() - started_at, err);
    }
    streams->is_under_way = status != STATUS_OK;
    if (status != STATUS_OK) {
        disconnect(streams);
        return status == STATUS_CONFLICT ? judge_loss(streams, err) : status;
    }
    streams->losses.failures = 0;
    return STATUS_OK;
}
