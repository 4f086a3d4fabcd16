#include "warehouse/bigquery/repair/repair.h"

#include "base/json_members.h"
#include "transform/atomic.h"
#include "warehouse/bigquery/change.h"
#include "warehouse/bigquery/jobs.h"
#include "warehouse/bigquery/repair/expression.h"
#include "warehouse/bigquery/repair/kept_sql.h"
#include "warehouse/bigquery/sql.h"
#include "warehouse/replay.h"

#include <strings.h>

/* Each UPDATE is billed for whole partitions, so one should move many columns. But BigQuery limits
 * the length and the subqueries of a statement. */
enum { MOVES_PER_STATEMENT = 20, BYTES_PER_STATEMENT = 400 * 1000 };

struct update {
    struct bigquery *table;
    const struct repair_request *request;
    const char *where; /* As SQL. */
    struct move_batch batch;
    struct changed_rows rows;
};

static const char *find_partition_column(struct bigquery *table, struct arena *arena)
{
    json_t *resource = bigquery_resource(table);
    const char *name = member_text(json_object_get(resource, "timePartitioning"), "field");
    const struct field *columns = bigquery_columns(table, arena), *found = NULL;
    for (size_t i = 0; i < columns->child_count; i++)
        if (!strcasecmp(columns->children[i]->name, name))
            found = columns->children[i];
    json_decref(resource);
    return found && found->type == TYPE_TIMESTAMP ? member_sql(arena, "T", found) : NULL;
}

/* A table may require a filter on its partitions. This one leaves no row out. */
static void add_all_rows(struct buf *sql, const char *partition_column)
{
    if (!partition_column) {
        buf_add_string(sql, "TRUE");
        return;
    }
    buf_printf(sql, "(%s IS NULL OR %s >= ", partition_column, partition_column);
    sql_add_timestamp(sql, SQL_EARLIEST);
    buf_add_char(sql, ')');
}

static void note_statement(struct row_result *out, const char *sql)
{
    char *all = xasprintf("%s%s%s", out->sql, *out->sql ? ";\n" : "", sql);
    free(out->sql);
    out->sql = all;
}

static bool read_count(void *context, const json_t *fields, const json_t *cells)
{
    (void)fields;
    struct update *update = context;
    struct repair_plan *plan = update->request->plan;
    uint64_t reason = (uint64_t)bigquery_cell_number(cells, 0);
    if (reason == REASON_CHANGED_ROWS)
        update->rows =
            (struct changed_rows){bigquery_cell_number(cells, 1), bigquery_cell_number(cells, 2),
                                  bigquery_cell_number(cells, 3), bigquery_cell_number(cells, 4)};
    else if (reason < plan->reasons.count)
        plan->counts[reason] = bigquery_cell_number(cells, 1);
    return true;
}

/* BigQuery assigns a record's fields by position, so both columns must be exactly as planned. */
static enum status add_targets(struct update *update, struct error *err)
{
    struct repair_plan *plan = update->request->plan;
    struct move_batch *batch = &update->batch;
    enum status status = bigquery_refresh(update->table, err);
    const struct field *columns = bigquery_columns(update->table, batch->arena);
    if (status == STATUS_OK)
        status = bigquery_evolve(update->table, repair_plan_grown(plan, columns), err);
    columns = batch->columns = bigquery_columns(update->table, batch->arena);
    for (const struct move *move = batch->moves; move < batch->end; move++) {
        const struct field *both[] = {move->column.from, move->column.to};
        for (size_t i = 0; i < ARRAY_LEN(both) && status == STATUS_OK; i++)
            if (values_moved(plan, move) &&
                !field_is_as_planned(both[i], field_child(columns, both[i]->name)))
                status = fail_as_outdated(both[i], err);
    }
    return status;
}

static enum status run_update(struct update *update, struct row_result *out, struct error *err)
{
    struct row_result result = {0};
    enum status status = add_targets(update, err);
    if (status == STATUS_OK)
        status = bigquery_change_rows(
            update->table, update_sql(&update->batch, update->request->renews_load_time),
            guard_sql(&update->batch, &update->rows), update->request->rows, &result, err);
    out->rows += result.rows;
    out->commits += result.commits;
    out->scanned_bytes += result.scanned_bytes;
    free(result.sql);
    return status;
}

static const char *condition_sql(const struct update *update)
{
    bool has_where = update->request->rows->where;
    return arena_printf(update->batch.arena, "(%s)%s%s", guard_sql(&update->batch, &update->rows),
                        has_where ? " AND " : "", has_where ? update->where : "");
}

/* BigQuery cannot estimate a statement whose fields the table does not have yet. An UPDATE is
 * billed for all columns of its partitions, so a query for those stands in. */
static enum status preview_update(struct update *update, struct row_result *out, struct error *err)
{
    struct move_batch *batch = &update->batch;
    const char *query = arena_printf(batch->arena, "SELECT * FROM %s AS T WHERE %s", batch->table,
                                     condition_sql(update));
    int64_t bytes = 0;
    enum status status = query_estimate(update->table, query, &bytes, err);
    batch->columns = repair_plan_grown(update->request->plan, batch->columns);
    note_statement(out, arena_printf(batch->arena, "%s\nWHERE %s",
                                     update_sql(batch, update->request->renews_load_time),
                                     condition_sql(update)));
    out->rows += update->rows.count;
    out->scanned_bytes += bytes;
    return status;
}

/* How many of the moves one statement takes: at least one. */
static size_t count_batch(const struct move *moves, size_t available)
{
    if (moves->kept) /* All such moves assign the column of undeclared keys. */
        return 1;
    size_t count = 1, bytes = move_sql_bytes(moves);
    while (count < MIN(available, MOVES_PER_STATEMENT) &&
           (bytes += move_sql_bytes(&moves[count])) <= BYTES_PER_STATEMENT)
        count++;
    return count;
}

static enum status move_values(struct warehouse *warehouse, const struct repair_request *request,
                               struct row_result *out, struct error *err)
{
    struct bigquery *table = (struct bigquery *)warehouse;
    const struct repair_plan *plan = request->plan;
    struct arena arena = ARENA_INIT;
    struct buf where = BUF_INIT;
    const char *partition_column = find_partition_column(table, &arena);
    enum status status = STATUS_OK;
    if (request->rows->where)
        status = sql_add_where(&where, table, request->rows->where, err);
    else
        add_all_rows(&where, partition_column);
    out->sql = xstrdup("");
    for (size_t done = 0, count; done < plan->moves.count && status == STATUS_OK; done += count) {
        const struct move *first = plan->moves.items + done;
        count = count_batch(first, plan->moves.count - done);
        if (move_is_idle(first))
            continue;
        struct update update = {table, request, buf_string(&where),
                                .batch = {&arena, table->address.sql, partition_column,
                                          bigquery_columns(table, &arena), first, first + count,
                                          plan}};
        status =
            bigquery_query(table, count_sql(&update.batch, update.where), read_count, &update, err);
        if (status == STATUS_OK && update.rows.count)
            status = request->rows->dry_run ? preview_update(&update, out, err)
                                            : run_update(&update, out, err);
    }
    if (status != STATUS_OK && out->commits)
        error_append(err, "; the earlier columns are repaired, and the next repair does the rest");
    buf_release(&where);
    arena_release(&arena);
    return status;
}

static struct view text_at(const json_t *cells, size_t i)
{
    return view_of(member_text(json_array_get(cells, i), "v"));
}

static bool read_group(void *survey, const json_t *fields, const json_t *cells)
{
    (void)fields;
    kept_survey_add(survey, text_at(cells, 0), text_at(cells, 1), text_at(cells, 2),
                    bigquery_cell_number(cells, 3));
    return true;
}

static enum status survey_kept(struct warehouse *warehouse, const struct row_request *rows,
                               struct kept_survey *out, struct error *err)
{
    struct bigquery *table = (struct bigquery *)warehouse;
    struct buf sql = BUF_INIT;
    buf_printf(&sql,
               "SELECT JSON_VALUE(m, '$.schema') AS kept_schema, JSON_VALUE(m, '$.column') AS "
               "kept_column, "
               "JSON_VALUE(m, '$.path') AS kept_path, COUNT(*) AS total FROM %s AS T CROSS "
               "JOIN " KEPT_RECORDS " WHERE ",
               table->address.sql);
    enum status status = rows->where ? sql_add_where(&sql, table, rows->where, err) : STATUS_OK;
    if (!rows->where)
        add_all_rows(&sql, find_partition_column(table, &out->arena));
    buf_add_string(&sql, " GROUP BY 1, 2, 3");
    if (status == STATUS_OK)
        status = bigquery_query(table, buf_string(&sql), read_group, out, err);
    buf_release(&sql);
    return status;
}

/* Every commit of a load, a stream or a replay that brings rows changes one of these. */
struct table_extent {
    int64_t rows, last_load_time;
};

struct census {
    struct table_extent extent;
    struct repair_plan *plan; /* Its marked columns are checked too, unless it is NULL. */
};

static bool read_census(void *context, const json_t *fields, const json_t *cells)
{
    (void)fields;
    struct census *census = context;
    census->extent =
        (struct table_extent){bigquery_cell_number(cells, 0), bigquery_cell_number(cells, 1)};
    size_t cell = 2;
    if (census->plan)
        VEC_EACH (move, &census->plan->moves)
            if (move->is_dropped)
                move->is_dropped = !bigquery_cell_number(cells, cell++);
    return false;
}

/* One query, so the extent is that of the rows which were checked. */
static enum status take_census(struct bigquery *table, struct census *census, struct error *err)
{
    struct arena arena = ARENA_INIT;
    struct buf sql = BUF_INIT;
    const struct field *time = field_child(bigquery_columns(table, &arena), LOAD_TSTAMP);
    buf_printf(&sql, "SELECT COUNT(*) AS total, %s AS latest",
               time && time->type == TYPE_TIMESTAMP ? "UNIX_MICROS(MAX(T.load_tstamp))" : "0");
    if (census->plan) {
        VEC_EACH (move, &census->plan->moves) {
            const struct field *column = move->column.from;
            if (move->is_dropped)
                buf_printf(&sql, ", COUNTIF(%s) AS filled_%zu",
                           presence_sql(&arena, column, member_sql(&arena, "T", column)),
                           move->moved_counter);
        }
    }
    buf_printf(&sql, " FROM %s AS T WHERE ", table->address.sql);
    add_all_rows(&sql, find_partition_column(table, &arena));
    enum status status = bigquery_query(table, buf_string(&sql), read_census, census, err);
    buf_release(&sql);
    arena_release(&arena);
    return status;
}

static enum status check_unchanged(struct bigquery *table, struct table_extent checked,
                                   struct error *err)
{
    struct census now = {0};
    enum status status = take_census(table, &now, err);
    if (status == STATUS_OK &&
        (now.extent.rows != checked.rows || now.extent.last_load_time != checked.last_load_time))
        return fail(err, STATUS_FATAL, "another writer changed its rows after they were checked");
    return status;
}

static void add_drop(struct buf *sql, const struct bigquery *table, const struct repair_plan *plan)
{
    VEC_EACH (move, &plan->moves) {
        if (!move->is_dropped)
            continue;
        if (!sql->len)
            buf_printf(sql, "ALTER TABLE %s", table->address.sql);
        else
            buf_add_char(sql, ',');
        buf_add_string(sql, " DROP COLUMN IF EXISTS ");
        sql_add_name(sql, move->column.from->name);
    }
}

/* BigQuery cannot check a column and drop it in one step. So the table must stand still from the
 * check to the drop. If rows arrive in the last moment, time travel still has their values. */
static enum status run_drop(struct bigquery *table, const char *sql, struct table_extent checked,
                            struct error *err)
{
    enum status status = check_unchanged(table, checked, err);
    if (status != STATUS_OK) {
        error_prefix(err, "cannot drop columns of table '%s'", table->warehouse.name);
        if (!*err->hint)
            error_hint(err, "nothing was dropped; repair again while nothing else writes");
        return status;
    }
    status = bigquery_query(table, sql, NULL, NULL, err);
    if (status != STATUS_OK)
        return status;
    status = check_unchanged(table, checked, err);
    if (status != STATUS_OK) {
        error_prefix(err, "the dropped columns of table '%s' may have had new values",
                     table->warehouse.name);
        error_hint(err,
                   "within BigQuery's time travel, 'bq cp TABLE@MILLISECONDS COPY' with a time "
                   "just before the ALTER TABLE job gets them back; or restate the latest "
                   "events with 'firn replay'");
    }
    return status;
}

static enum status drop_empty(struct warehouse *warehouse, const struct repair_request *request,
                              struct row_result *out, struct error *err)
{
    struct bigquery *table = (struct bigquery *)warehouse;
    struct stream_progress stream = {0};
    enum status status =
        request->ignores_stream ? STATUS_OK : warehouse->replay->stream(warehouse, &stream, err);
    if (status == STATUS_OK && stream.exists) {
        status = fail(err, STATUS_FATAL,
                      "a stream writes to it, and a value that arrived just before the drop would "
                      "be lost");
        error_hint(err, "stop the stream, and repair again with --drop-empty --ignore-stream");
    }
    struct census census = {.plan = request->plan};
    if (status == STATUS_OK && !request->rows->dry_run)
        status = take_census(table, &census, err);
    if (status != STATUS_OK) {
        error_prefix(err, "cannot drop columns of table '%s'", warehouse->name);
        return status;
    }
    struct buf sql = BUF_INIT;
    add_drop(&sql, table, request->plan);
    if (sql.len && request->rows->dry_run)
        note_statement(out, buf_string(&sql));
    else if (sql.len)
        status = run_drop(table, buf_string(&sql), census.extent, err);
    buf_release(&sql);
    return status;
}

const struct repair_ops bigquery_repair_ops = {move_values, drop_empty, survey_kept};
