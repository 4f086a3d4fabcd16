#include "warehouse/bigquery/stream/handover.h"

#include "base/clock.h"
#include "base/number.h"
#include "warehouse/bigquery/replay/progress.h"
#include "warehouse/bigquery/sql.h"
#include "warehouse/bigquery/stream/source_columns.h"

#include <inttypes.h>

#define NOTE_START "firn1 "

/* What is known of a partition's last owner. */
struct predecessor {
    struct shard shard;
    const char *stream; /* NULL if there is none to deal with. */
    int64_t noted_rows, noted_at;
    struct place resume;

    bool wrote_more;     /* The stream has other rows than noted, so the table must be queried. */
    int64_t unseen_rows; /* The stream's rows that neither the note nor the table has shown. */
};

struct predecessors {
    VEC_MEMBERS(struct predecessor);
};

void handover_note(const struct bigquery *table, struct append_stream *appender, struct buf *out)
{
    /* No row that the stream gets later has an older load_tstamp. */
    int64_t time = table->open_transactions ? table->last_begun_at : clock_now();
    appender->is_noted = true;
    buf_printf(out, NOTE_START "%" PRId64 " %" PRId64 " %u %" PRId64 " %s %s", appender->row_count,
               appender->resume.offset, appender->resume.index, time, appender->stream,
               table->warehouse.identity);
}

static struct place later(struct place a, struct place b)
{
    return (a.offset != b.offset ? a.offset > b.offset : a.index > b.index) ? a : b;
}

static bool take_number(struct view *rest, int64_t *out)
{
    struct view word;
    return view_split(rest, ' ', &word) && parse_int64(word, out) && *out >= 0;
}

/* The name of a stream has that of its table, which may have spaces. */
static bool take_stream(struct view *rest, struct view *out)
{
    const char *space = rest->len ? memrchr(rest->data, ' ', rest->len) : NULL;
    if (space) {
        *out = view_between(rest->data, space);
        *rest = view_after(*rest, out->len + 1);
    }
    return space;
}

/* Notes of other programs, and about other tables, say nothing. */
static struct predecessor read_note(const struct assignment *assignment, const char *identity,
                                    struct arena *arena)
{
    struct predecessor found = {.shard = assignment->shard, .resume = {assignment->offset, 0}};
    struct view rest = view_of(assignment->note ? assignment->note : ""), stream;
    int64_t offset, index;
    if (view_skip(&rest, VIEW(NOTE_START)) && take_number(&rest, &found.noted_rows) &&
        take_number(&rest, &offset) && take_number(&rest, &index) &&
        take_number(&rest, &found.noted_at) && take_stream(&rest, &stream) &&
        view_is(rest, identity)) {
        found.stream = arena_string(arena, stream);
        found.resume = later(found.resume, (struct place){offset, (uint32_t)index});
    }
    return found;
}

static enum status add_source_columns(struct bigquery *table, struct arena *arena, bool *had_them,
                                      struct error *err)
{
    const struct field *columns = bigquery_columns(table, arena);
    const struct field *wanted = source_columns_add(arena, columns);
    if (!wanted) {
        error_set(err, "'output.good.exactlyOnce' needs the STRING column " TOPIC_COLUMN
                       " and the INT64 columns " PARTITION_COLUMN ", " OFFSET_COLUMN
                       " and " INDEX_COLUMN ", but the table has one of them with another type");
        error_hint(err, "rename that column");
        return STATUS_FATAL;
    }
    *had_them = wanted == columns;
    enum status status = *had_them ? STATUS_OK : bigquery_evolve(table, wanted, err);
    return status == STATUS_CONFLICT ? STATUS_SETUP : status;
}

/* Streams are scarce, so an appender is kept if it knows all that its stream holds, or if nobody
 * else knows of that stream. */
static void keep_appenders(struct append_streams *appenders, struct predecessors *predecessors)
{
    struct append_streams kept = {0};
    VEC_EACH (last, predecessors) {
        struct append_stream *appender = append_stream_of(appenders, last->shard);
        bool goes_on = appender && last->stream && !strcmp(last->stream, appender->stream);
        if (!appender || appender->is_in_doubt || (appender->is_noted && !goes_on))
            continue;
        if (goes_on) {
            last->stream = NULL;
            last->resume = later(last->resume, appender->resume);
        }
        vec_push(&kept, *appender);
        *appender = appenders->items[--appenders->count];
    }
    append_streams_release(appenders);
    *appenders = kept;
}

static enum status shut_out(struct service *service, struct predecessor *last, struct error *err)
{
    int64_t rows;
    enum status status = service_finalize(service, last->stream, &rows, err);
    if (status == STATUS_OK) {
        last->wrote_more = rows != last->noted_rows;
        last->unseen_rows = rows - last->noted_rows;
    }
    return status;
}

/* The bounds on load_tstamp keep the scan short, and leave out rows from before a reset. Each
 * comes from the clock that also stamped the rows. */
static void add_query(struct buf *sql, const struct bigquery *table, const char *topic,
                      const struct predecessors *predecessors)
{
    buf_printf(sql,
               "SELECT " PARTITION_COLUMN ", " OFFSET_COLUMN ", " INDEX_COLUMN ", row_total FROM "
               "(SELECT " PARTITION_COLUMN ", " OFFSET_COLUMN ", " INDEX_COLUMN ", COUNT(*) OVER "
               "(PARTITION BY " PARTITION_COLUMN ") AS row_total, ROW_NUMBER() OVER (PARTITION "
               "BY " PARTITION_COLUMN " ORDER BY " OFFSET_COLUMN " DESC, " INDEX_COLUMN
               " DESC) AS from_last FROM %s WHERE " TOPIC_COLUMN " = ",
               table->address.sql);
    sql_add_text(sql, view_of(topic));
    int64_t earliest = INT64_MAX;
    VEC_EACH (last, predecessors) {
        if (!last->wrote_more || !shard_is_of(last->shard, topic))
            continue;
        buf_printf(sql,
                   "%s(" PARTITION_COLUMN " = %d AND " OFFSET_COLUMN " >= %" PRId64
                   " AND load_tstamp >= TIMESTAMP_MICROS(%" PRId64 "))",
                   earliest == INT64_MAX ? " AND (" : " OR ", last->shard.partition,
                   last->resume.offset, last->noted_at);
        earliest = MIN(earliest, last->noted_at);
    }
    buf_printf(sql, ") AND load_tstamp >= TIMESTAMP_MICROS(%" PRId64 ")) WHERE from_last = 1",
               earliest);
}

struct topic_query {
    const char *topic;
    struct predecessors *predecessors;
};

static bool read_last_place(void *context, const json_t *fields, const json_t *cells)
{
    (void)fields;
    enum { PARTITION, OFFSET, INDEX, ROW_TOTAL, COLUMNS };
    int64_t values[COLUMNS];
    for (size_t i = 0; i < COLUMNS; i++)
        if (!bigquery_cell(cells, i) || !parse_int64(view_of(bigquery_cell(cells, i)), &values[i]))
            return true;
    const struct topic_query *query = context;
    VEC_EACH (last, query->predecessors) {
        if (last->shard.partition == values[PARTITION] && shard_is_of(last->shard, query->topic)) {
            struct place after = {values[OFFSET], (uint32_t)values[INDEX] + 1};
            last->resume = later(last->resume, after);
            last->unseen_rows -= values[ROW_TOTAL];
        }
    }
    return true;
}

static enum status find_last_places(struct bigquery *table, const char *topic,
                                    struct predecessors *predecessors, struct error *err)
{
    struct buf sql = BUF_INIT;
    add_query(&sql, table, topic, predecessors);
    enum status status = bigquery_query(table, buf_string(&sql), read_last_place,
                                        &(struct topic_query){topic, predecessors}, err);
    buf_release(&sql);
    VEC_EACH (last, predecessors) {
        if (!shard_is_of(last->shard, topic))
            continue;
        last->wrote_more = false;
        if (status != STATUS_OK || last->unseen_rows <= 0)
            continue;
        status =
            fail(err, STATUS_RETRY,
                 "the table does not show %" PRId64 " rows that the last owner of " SHARD_FORMAT
                 " wrote, so it is not known where to resume",
                 last->unseen_rows, SHARD_ARG(last->shard));
        error_hint(err, "if those rows were deleted, choose an offset with 'firn offsets --reset'");
    }
    return status;
}

static enum status open_appender(struct service *service, struct append_streams *appenders,
                                 const struct predecessor *last, struct error *err)
{
    struct append_stream *appender = append_stream_of(appenders, last->shard);
    if (!appender) {
        char *stream;
        enum status status = service_create(service, &stream, err);
        if (status != STATUS_OK)
            return status;
        appender = vec_next(appenders);
        *appender = (struct append_stream){stream, .has_offsets = true, .shard = last->shard,
                                           .created_at = clock_monotonic()};
    }
    appender->resume = last->resume;
    return STATUS_OK;
}

enum status handover_assign(struct service *service, struct append_streams *appenders,
                            struct assignment *assignments, size_t count, struct error *err)
{
    struct bigquery *table = service->table;
    struct arena arena = ARENA_INIT;
    struct predecessors predecessors = {0};
    for (size_t i = 0; i < count; i++)
        vec_push(&predecessors, read_note(&assignments[i], table->warehouse.identity, &arena));
    keep_appenders(appenders, &predecessors);

    bool has_places = false;
    enum status status = count ? add_source_columns(table, &arena, &has_places, err) : STATUS_OK;
    for (size_t i = 0; i < count; i++) {
        struct predecessor *last = &predecessors.items[i];
        /* Kafka forgets an idle group's offsets. The table still knows how far it was filled. */
        last->wrote_more = has_places && !table->warehouse.created && assignments[i].is_unstored;
        if (last->wrote_more) /* Rows from before a reset may be those of a recreated topic. */
            last->noted_at = progress_reset_time(table, last->shard.topic);
        if (status == STATUS_OK && last->stream)
            status = shut_out(service, last, err);
    }
    VEC_EACH (last, &predecessors)
        if (status == STATUS_OK && last->wrote_more)
            status = find_last_places(table, last->shard.topic, &predecessors, err);
    for (size_t i = 0; i < count && status == STATUS_OK; i++) {
        const struct predecessor *last = &predecessors.items[i];
        status = open_appender(service, appenders, last, err);
        assignments[i].offset = last->resume.offset;
        assignments[i].skipped = last->resume.index;
    }
    vec_release(&predecessors);
    arena_release(&arena);
    return status;
}
