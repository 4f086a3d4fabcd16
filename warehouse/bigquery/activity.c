/* A BigQuery table's activity, from its resource and from INFORMATION_SCHEMA.PARTITIONS. Both can
 * lag behind the rows, so every figure is an estimate. */
#include "warehouse/activity.h"
#include "base/clock.h"
#include "base/log.h"
#include "warehouse/bigquery/report.h"
#include "warehouse/bigquery/rest.h"
#include "warehouse/bigquery/sql.h"

struct partitions {
    struct dated_parts parts;
    struct figure last_write;
};

static struct figure estimate(int64_t value)
{
    return (struct figure){value, value, .is_estimate = true};
}

static int64_t number_in(const json_t *cells, size_t i)
{
    return MAX(bigquery_cell_number(cells, i), 0);
}

/* The id of a day or an hour begins with YYYYMMDD. Others are __NULL__ and __UNPARTITIONED__. */
static bool parse_day(const char *id, int64_t *day)
{
    char date[sizeof "YYYY-MM-DD"];
    return id && strlen(id) >= strlen("YYYYMMDD") &&
           snprintf(date, sizeof date, "%.4s-%.2s-%.2s", id, id + 4, id + 6) &&
           parse_date(view_of(date), day);
}

static bool add_partition(void *context, const json_t *fields, const json_t *cells)
{
    (void)fields;
    struct partitions *partitions = context;
    int64_t day, rows = number_in(cells, 1);
    if (rows)
        figure_raise(&partitions->last_write, estimate(number_in(cells, 2)));
    if (parse_day(bigquery_cell(cells, 0), &day))
        vec_push(&partitions->parts,
                 (struct dated_rows){estimate(rows), figure_exact(day * MICROS_PER_DAY)});
    return true;
}

/* Without the permission for this query, the rest of a status is still of use. */
static bool read_partitions(struct bigquery *table, struct partitions *out)
{
    struct buf sql = BUF_INIT;
    struct error err = ERROR_INIT;
    buf_printf(&sql,
               "SELECT partition_id, total_rows, last_modified_time "
               "FROM `%s`.`%s`.INFORMATION_SCHEMA.PARTITIONS WHERE table_name = ",
               table->project, table->dataset);
    sql_add_text(&sql, view_of(table->address.name));
    bool is_read = bigquery_query(table, buf_string(&sql), add_partition, out, &err) == STATUS_OK;
    if (!is_read) {
        error_prefix(&err, "cannot tell the rows of each day");
        log_failure(LOG_WARNING, &err);
        out->last_write = FIGURE_UNKNOWN;
    }
    buf_release(&sql);
    return is_read;
}

/* Streamed rows wait in a buffer, in no partition, and only the oldest one's time is known. */
static void add_buffer(const json_t *buffer, struct table_activity *activity,
                       struct partitions *partitions)
{
    int64_t rows = MAX(member_number(buffer, "estimatedRows", 0), 0);
    struct figure times = {
        .least = saturating_mul(member_number(buffer, "oldestEntryTime", 0), MICROS_PER_MILLI),
        .most = clock_now()};
    figure_add(&activity->rows, estimate(rows));
    figure_raise(&partitions->last_write, times);
    vec_push(&partitions->parts, (struct dated_rows){estimate(rows), times});
}

enum status bigquery_activity(struct warehouse *warehouse, struct table_activity *out,
                              struct error *err)
{
    struct bigquery *table = (struct bigquery *)warehouse;
    enum status status = bigquery_refresh(table, err);
    if (status != STATUS_OK)
        return status;
    json_t *resource = bigquery_resource(table);
    out->format = "bigquery";
    out->columns = bigquery_columns(table, &out->arena);
    out->rows = estimate(member_number(resource, "numRows", 0));

    struct partitions partitions = {0};
    bool is_read = read_partitions(table, &partitions);
    if (json_object_get(resource, "streamingBuffer"))
        add_buffer(json_object_get(resource, "streamingBuffer"), out, &partitions);
    out->last_load = partitions.last_write;

    const json_t *partitioning = json_object_get(resource, "timePartitioning");
    const char *period = member_text(partitioning, "type");
    const char *column = member_text(partitioning, "field");
    if (is_read && (!strcmp(period, "DAY") || !strcmp(period, "HOUR"))) {
        out->day_column = arena_string(&out->arena, view_of(*column ? column : "_PARTITIONTIME"));
        activity_count_days(out, &partitions.parts);
        for (size_t i = 0; i < out->day_count; i++)
            out->days[i].is_estimate = true; /* Also a day that has no partition yet. */
    }
    vec_release(&partitions.parts);
    json_decref(resource);
    return STATUS_OK;
}
