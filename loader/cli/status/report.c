#include "loader/cli/status/report.h"

#include "base/clock.h"
#include "base/output.h"
#include "loader/backlog/summary.h"
#include "loader/cli/status/figures.h"
#include "loader/replay/coverage.h"
#include "loader/sources/source.h"
#include "model/limits.h"
#include "schemas/types/names.h"
#include "warehouse/activity.h"
#include "warehouse/describe.h"
#include "warehouse/replay.h"

enum { DEFAULT_DAYS = 7, MAX_DAYS = 366, FAILED_BYTES = 64 << 20 };

static json_t *count_to_json(struct figure count)
{
    return figure_to_json(count, QUANTITY_COUNT);
}

static json_t *time_to_json(int64_t time)
{
    char text[TIMESTAMP_SIZE];
    format_timestamp(time / MICROS_PER_SECOND * MICROS_PER_SECOND, text);
    return time > 0 ? json_string(text) : json_null();
}

static json_t *days_to_json(const struct table_activity *activity)
{
    json_t *days = json_array();
    struct buf date = BUF_INIT;
    for (size_t i = 0; activity->day_column && i < activity->day_count; i++) {
        date.len = 0;
        buf_add_date(&date, activity->first_day + (int64_t)i);
        json_array_append_new(days, json_pack("{ss so}", "day", buf_string(&date), "rows",
                                              count_to_json(activity->days[i])));
    }
    buf_release(&date);
    return days;
}

struct schema_column {
    const struct field *column;
    struct schema_activity activity;
};

static int by_volume(const void *a, const void *b)
{
    const struct schema_column *x = a, *y = b;
    int order = COMPARE(y->activity.recent_rows.least, x->activity.recent_rows.least);
    order = order ? order : COMPARE(y->activity.rows.least, x->activity.rows.least);
    return order ? order : strcmp(x->column->name, y->column->name);
}

static void add_schemas(json_t *report, const struct table_activity *activity, int64_t now)
{
    const struct schema_activity unknown = {FIGURE_UNKNOWN, FIGURE_UNKNOWN, FIGURE_UNKNOWN};
    VEC(struct schema_column) columns = {0};
    struct column_name name;
    for (size_t i = 0; i < activity->columns->child_count; i++)
        if (column_name_parse(activity->columns->children[i]->name, &name))
            vec_push(&columns,
                     (struct schema_column){activity->columns->children[i],
                                            activity->schemas ? activity->schemas[i] : unknown});
    vec_sort(&columns, by_volume);

    json_t *schemas = json_array(), *recovery_columns = json_array();
    VEC_EACH (each, &columns) {
        column_name_parse(each->column->name, &name);
        /* clang-format off */
        json_t *entry = xcheck(json_pack(
            "{so ss sI so so so}",
            "column", json_repaired(each->column->name),
            "kind", name.role == ROLE_EVENT ? "event" : "entity",
            "leaves", (json_int_t)field_leaf_count(each->column),
            "rows", count_to_json(each->activity.rows),
            "recent_rows", count_to_json(each->activity.recent_rows),
            "age_seconds", age_to_json(each->activity.last_load, now)));
        /* clang-format on */
        json_array_append_new(name.kind == PLACEMENT_RECOVERY ? recovery_columns : schemas, entry);
    }
    json_object_set_new(report, "schemas", schemas);
    json_object_set_new(report, "recovery_columns", recovery_columns);
    json_object_set_new(report, "uncounted_files",
                        activity->schemas ? json_integer(activity->uncounted_files) : json_null());
    vec_release(&columns);
}

static json_t *activity_to_json(const struct warehouse *table,
                                const struct table_activity *activity, int64_t now)
{
    struct figure loaded = activity->last_load;
    /* clang-format off */
    json_t *report = xcheck(json_pack(
        "{so ss so so so so ss? so}",
        "table", json_repaired(table->name),
        "format", activity->format,
        "time", time_to_json(now),
        "rows", count_to_json(activity->rows),
        "last_load", time_to_json(loaded.least == loaded.most ? loaded.most : 0),
        "age_seconds", age_to_json(loaded, now),
        "day_column", activity->day_column,
        "days", days_to_json(activity)));
    /* clang-format on */
    describe_leaves(report, activity->columns);
    add_schemas(report, activity, now);
    return report;
}

static json_t *failed_to_json(const struct options *options, struct warehouse *table)
{
    struct backlog backlog = {0};
    struct error err = ERROR_INIT;
    json_t *causes = NULL;
    uint64_t budget = option_value(options, OPTION_SHOW_ALL) ? UINT64_MAX : FAILED_BYTES;
    enum status status = backlog_read_newest(&backlog, options, table, budget, &err);
    if (status == STATUS_OK && !table->failed_to && !option_value(options, OPTION_BAD) &&
        !backlog.listing.count)
        status = fail(&err, STATUS_USAGE, "this table does not hold them; give --bad");
    if (status == STATUS_OK)
        status = backlog_summarize(&backlog, 0, &causes, &err);
    struct figure pending = FIGURE_UNKNOWN;
    if (status == STATUS_OK) {
        pending.least = backlog_count(&backlog).pending;
        pending.most = backlog.is_partial ? UNBOUNDED : pending.least;
    }
    /* clang-format off */
    json_t *failed = xcheck(json_pack(
        "{so? so so so*}",
        "where", status == STATUS_OK ? json_repaired(backlog.where) : NULL,
        "pending", count_to_json(pending),
        "causes", causes ? causes : json_array(),
        "error", status == STATUS_OK ? NULL : json_repaired(err.text)));
    /* clang-format on */
    backlog_release(&backlog);
    return failed;
}

/* Leaves `lag` alone if the stream cannot tell. */
static enum status ask_source(const struct options *options, struct warehouse *table,
                              struct stream_lag *lag, struct error *err)
{
    struct source *source;
    struct source_request request = {.options = options, .dry_run = true};
    enum status status = source_open(&request, &source, err);
    if (status != STATUS_OK)
        return status;
    if (source->ops->measure_lag)
        status = source->ops->measure_lag(source, table, lag, err);
    source->ops->close(source);
    return status;
}

static enum status add_lag(const struct options *options, struct warehouse *table, int64_t now,
                           json_t *report, struct error *err)
{
    struct stream_progress progress;
    enum status status = table->replay->stream(table, &progress, err);
    json_object_set_new(report, "lag", json_null());
    if (status != STATUS_OK || (!progress.exists && !source_is_named(options)))
        return status;

    struct stream_lag lag = {FIGURE_UNKNOWN, FIGURE_UNKNOWN};
    /* The stream may have had no event since the watermark, so its age is only a bound. */
    if (progress.time)
        lag.seconds.most = MAX(now - progress.time, 0) / MICROS_PER_SECOND + 1;
    enum status asked =
        source_is_named(options) ? ask_source(options, table, &lag, err) : STATUS_OK;
    /* clang-format off */
    json_object_set_new(report, "lag", xcheck(json_pack(
        "{so? so so so so*}",
        "stream", *progress.topic ? json_repaired(progress.topic) : NULL,
        "watermark", time_to_json(progress.time),
        "seconds", figure_to_json(lag.seconds, QUANTITY_SECONDS),
        "messages", count_to_json(lag.messages),
        "error", asked == STATUS_OK ? NULL : json_repaired(err->text))));
    /* clang-format on */
    *err = ERROR_INIT;
    return STATUS_OK;
}

/* A gap lies between the ledger's first interval and its last. An interval that has not ended is
 * no gap, although a replay may have begun it. */
static json_t *replay_to_json(const json_t *records, const struct coverage *coverage, int64_t now)
{
    struct span range = {coverage->known.items[0].from, vec_last(&coverage->known)->to};
    range.to = MIN(range.to, interval_at(coverage->unit, hour_of(now)).from);
    struct spans missing = coverage_missing(coverage, range);
    /* clang-format off */
    json_t *replay = xcheck(json_pack(
        "{ss ss so so sI}",
        "archive", ledger_member(records, "archive"),
        "time_column", ledger_member(records, "time_column"),
        "loaded", spans_to_json(&coverage->loaded),
        "missing", spans_to_json(&missing),
        "unreadable_files", (json_int_t)json_array_size(coverage->unreadable)));
    /* clang-format on */
    vec_release(&missing);
    return replay;
}

static enum status add_replays(struct warehouse *table, int64_t now, json_t *report,
                               struct error *err)
{
    json_t *ledgers = NULL, *records, *replays = json_array();
    int64_t lost = 0, gaps = 0;
    const char *name;
    enum status status = coverage_read_ledgers(table, &ledgers, &lost, err);
    json_object_foreach (ledgers, name, records) {
        struct coverage coverage = {0};
        if (status == STATUS_OK)
            status = coverage_add(&coverage, records, err);
        if (status == STATUS_OK && coverage.known.count) {
            json_t *replay = replay_to_json(records, &coverage, now);
            gaps += (int64_t)json_array_size(json_object_get(replay, "missing"));
            json_array_append_new(replays, replay);
        }
        coverage_release(&coverage);
    }
    json_object_set_new(report, "replays", replays);
    json_object_set_new(report, "lost_ledgers", json_integer(lost));
    json_object_set_new(
        report, "gaps",
        count_to_json((struct figure){.least = gaps, .most = lost ? UNBOUNDED : gaps}));
    json_decref(ledgers);
    return status;
}

enum status status_gather(const struct options *options, struct warehouse *table, json_t **out,
                          struct error *err)
{
    int64_t days = DEFAULT_DAYS;
    enum status status = option_number(options, OPTION_DAYS, 1, MAX_DAYS, &days, err);
    struct table_activity activity = {.day_count = (size_t)days};
    if (status == STATUS_OK)
        status = table->ops->activity(table, &activity, err);
    int64_t now = clock_now();
    if (status == STATUS_OK) {
        *out = activity_to_json(table, &activity, now);
        status = status_explain_recovery(options, table, activity.columns,
                                         json_object_get(*out, "recovery_columns"), err);
    }
    if (status == STATUS_OK)
        status = add_lag(options, table, now, *out, err);
    if (status == STATUS_OK)
        status = add_replays(table, now, *out, err);
    if (status == STATUS_OK)
        json_object_set_new(*out, "failed", failed_to_json(options, table));
    arena_release(&activity.arena);
    return status;
}
