#include "warehouse/bigquery/replay/statements.h"

#include "base/calendar.h"
#include "base/json_members.h"
#include "transform/atomic.h"
#include "warehouse/bigquery/sql.h"

#include <strings.h>

/* An event's time can be later than its load_tstamp by as much as two clocks differ. */
#define CLOCK_MARGIN MICROS_PER_DAY

const struct replayed_interval *next_touched(const struct replay_batch *batch,
                                             const struct replayed_interval *last)
{
    for (size_t i = last ? (size_t)(last - batch->intervals) + 1 : 0; i < batch->interval_count;
         i++)
        if (batch->intervals[i].rows || (batch->strategy == STRATEGY_OVERWRITE && batch->is_static))
            return &batch->intervals[i];
    return NULL;
}

static void add_range(struct buf *sql, const char *column, int64_t from, int64_t to)
{
    buf_printf(sql, "T.`%s` >= ", column);
    sql_add_timestamp(sql, from);
    buf_printf(sql, " AND T.`%s` < ", column);
    sql_add_timestamp(sql, to);
}

/* That a row lies within `slack` of a touched interval, of which there is one at least. */
static void add_ranges(struct buf *sql, const struct replay_batch *batch, int64_t slack)
{
    const struct replayed_interval *next = next_touched(batch, NULL);
    int64_t from = next->from - slack, to = next->to + slack;
    buf_add_char(sql, '(');
    while ((next = next_touched(batch, next))) {
        if (next->from - slack > to) {
            add_range(sql, batch->time_column, from, to);
            buf_add_string(sql, " OR ");
            from = next->from - slack;
        }
        to = next->to + slack;
    }
    add_range(sql, batch->time_column, from, to);
    buf_add_char(sql, ')');
}

/* That a row of the table is one that the batch may concern. Late rows can lie in any later
 * partition of load_tstamp, and those of old loaders have none. */
static void add_bounds(struct buf *sql, const struct statement_plan *plan)
{
    const struct replay_batch *batch = plan->batch;
    int64_t slack =
        batch->strategy == STRATEGY_MERGE ? MIN(batch->lookback, SQL_LATEST - SQL_EARLIEST) : 0;
    add_ranges(sql, batch, slack);
    const char *partitioned_on =
        member_text(json_object_get(plan->resource, "timePartitioning"), "field");
    if (strcasecmp(partitioned_on, LOAD_TSTAMP) != 0)
        return;
    int64_t earliest = next_touched(batch, NULL)->from - slack;
    buf_add_string(sql, "\n  AND (T.load_tstamp >= ");
    sql_add_timestamp(sql, MIN(earliest, plan->now) - CLOCK_MARGIN);
    buf_add_string(sql, " OR T.load_tstamp IS NULL)");
}

/* All of the table's, so that a row is replaced whole. */
static void add_columns(struct buf *sql, const struct statement_plan *plan, const char *prefix)
{
    const json_t *fields = resource_fields(plan->resource);
    for (size_t i = 0; i < json_array_size(fields); i++)
        buf_printf(sql, "%s%s`%s`", i ? ", " : "", prefix,
                   member_text(json_array_get(fields, i), "name"));
}

static void add_insert(struct buf *sql, const struct statement_plan *plan)
{
    buf_add_string(sql, "THEN\n  INSERT (");
    add_columns(sql, plan, "");
    buf_add_string(sql, ")\n  VALUES (");
    add_columns(sql, plan, "S.");
    buf_add_char(sql, ')');
}

static void add_match(struct buf *sql, const struct statement_plan *plan)
{
    const struct replay_batch *batch = plan->batch;
    for (size_t i = 0; i < batch->key_count; i++) {
        const char *name = batch->key[i];
        if (!strcmp(name, batch->time_column))
            buf_printf(sql, "T.`%s` = S.`%s`", name, name);
        else
            buf_printf(sql, "(T.`%s` = S.`%s` OR T.`%s` IS NULL AND S.`%s` IS NULL)", name, name,
                       name, name);
        buf_add_string(sql, "\n  AND ");
    }
    add_bounds(sql, plan);
}

/* An UPDATE would leave a row twice that a stream has delivered twice. So a restated row takes part
 * two times: one deletes all that it matches, and the other, which matches nothing, is inserted. */
static void add_restatement(struct buf *sql, const struct statement_plan *plan)
{
    buf_printf(sql,
               "MERGE INTO %s AS T\nUSING (\n"
               "  SELECT *, TRUE AS _firn_deletes FROM %s\n  UNION ALL\n"
               "  SELECT *, FALSE AS _firn_deletes FROM %s\n) AS S\n"
               "ON S._firn_deletes\n  AND ",
               plan->target, plan->staging, plan->staging);
    add_match(sql, plan);
    buf_add_string(sql, "\nWHEN MATCHED THEN DELETE\nWHEN NOT MATCHED AND NOT S._firn_deletes ");
    add_insert(sql, plan);
}

char *change_sql(const struct statement_plan *plan)
{
    const struct replay_batch *batch = plan->batch;
    struct buf sql = BUF_INIT;
    if (!next_touched(batch, NULL))
        return NULL;
    if (batch->strategy == STRATEGY_APPEND) {
        buf_printf(&sql, "INSERT INTO %s (", plan->target);
        add_columns(&sql, plan, "");
        buf_printf(&sql, ")\nSELECT * FROM %s", plan->staging);
    } else if (batch->replaces) {
        add_restatement(&sql, plan);
    } else {
        buf_printf(&sql, "MERGE INTO %s AS T\nUSING %s AS S\nON ", plan->target, plan->staging);
        if (batch->strategy == STRATEGY_MERGE) {
            add_match(&sql, plan);
        } else {
            buf_add_string(&sql, "FALSE\nWHEN NOT MATCHED BY SOURCE AND ");
            add_bounds(&sql, plan);
            buf_add_string(&sql, " THEN DELETE");
        }
        buf_add_string(&sql, "\nWHEN NOT MATCHED ");
        add_insert(&sql, plan);
    }
    return buf_detach(&sql);
}

static char *finish_query(struct buf *sql, const struct statement_plan *plan)
{
    buf_printf(sql, "\nFROM %s AS T WHERE ", plan->target);
    add_bounds(sql, plan);
    return buf_detach(sql);
}

/* A statement that deletes is billed for every column of the partitions that it changes. */
char *estimate_sql(const struct statement_plan *plan)
{
    const struct replay_batch *batch = plan->batch;
    struct buf sql = BUF_INIT;
    if (batch->strategy == STRATEGY_APPEND || !next_touched(batch, NULL))
        return NULL;
    bool deletes = batch->strategy == STRATEGY_OVERWRITE || batch->replaces;
    buf_add_string(&sql, deletes ? "SELECT *" : "SELECT ");
    for (size_t i = 0; !deletes && i < batch->key_count; i++)
        buf_printf(&sql, "%sT.`%s`", i ? ", " : "", batch->key[i]);
    return finish_query(&sql, plan);
}

char *census_sql(const struct statement_plan *plan)
{
    const struct replay_batch *batch = plan->batch;
    struct buf sql = BUF_INIT;
    for (const struct replayed_interval *next = NULL; (next = next_touched(batch, next));) {
        buf_add_string(&sql, sql.len ? ",\n  COUNTIF(" : "SELECT COUNTIF(");
        add_range(&sql, batch->time_column, next->from, next->to);
        buf_printf(&sql, ") AS rows_%td", next - batch->intervals);
    }
    return sql.len ? finish_query(&sql, plan) : NULL;
}

char *unmatched_sql(const struct statement_plan *plan, enum rows_wanted wanted)
{
    const char *time = plan->batch->time_column;
    struct buf sql = BUF_INIT;
    buf_printf(&sql, "SELECT T.event_id, UNIX_MICROS(T.`%s`) AS micros\nFROM %s AS T WHERE ", time,
               plan->target);
    add_bounds(&sql, plan);
    if (plan->staging && wanted == WANTS_UNMATCHED_ROWS)
        buf_printf(&sql,
                   "\n  AND NOT EXISTS (SELECT 1 FROM %s AS S\n"
                   "    WHERE S.event_id = T.event_id AND S.`%s` = T.`%s`)",
                   plan->staging, time, time);
    return buf_detach(&sql);
}
