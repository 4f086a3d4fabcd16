/* A table's rows, as the JSON that lakes give. */
#include "base/calendar.h"
#include "base/json_members.h"
#include "base/json_write.h"
#include "warehouse/bigquery/report.h"
#include "warehouse/bigquery/rest.h"
#include "warehouse/bigquery/schema.h"
#include "warehouse/bigquery/sql.h"
#include "warehouse/columns.h"

#include <inttypes.h>

struct scan {
    const struct scan_request *request;
    int64_t rows_left;
    struct arena arena;
    const struct field *columns; /* The wanted ones, from the first row on. */
    size_t *places;              /* Of each of them, among a row's cells. */
    struct buf row;
};

static void add_value(struct buf *out, const struct field *field, const json_t *value);

/* Without `places`, the cells are in the order of the fields. */
static void add_struct(struct buf *out, const struct field *parent, const json_t *cells,
                       const size_t *places)
{
    buf_add_char(out, '{');
    for (size_t i = 0; i < parent->child_count; i++) {
        const json_t *value = json_object_get(json_array_get(cells, places ? places[i] : i), "v");
        buf_add_string(out, i ? "," : "");
        buf_add_json_string(out, view_of(parent->children[i]->name));
        buf_add_char(out, ':');
        /* BigQuery stores a null array as an empty one, and a column of entities is never empty. */
        add_value(out, parent->children[i],
                  places && json_is_array(value) && !json_array_size(value) ? NULL : value);
    }
    buf_add_char(out, '}');
}

static void add_scalar(struct buf *out, const struct field *field, struct view text)
{
    struct cell cell = {0};
    struct number number;
    if ((field->type == TYPE_TIMESTAMP && parse_int64(text, &cell.integer)) ||
        (field->type == TYPE_DOUBLE && parse_double(text, &cell.real)))
        buf_add_cell_json(out, field, &cell);
    else if (field->type == TYPE_BOOLEAN)
        buf_add_string(out, view_is(text, "true") ? "true" : "false");
    else if ((field->type == TYPE_INT64 || field->type == TYPE_DECIMAL) &&
             number_parse(text, &number))
        buf_add_view(out, text);
    else
        buf_add_json_string(out, text);
}

static void add_value(struct buf *out, const struct field *field, const json_t *value)
{
    if (field->type == TYPE_LIST && json_is_array(value)) {
        buf_add_char(out, '[');
        for (size_t i = 0; i < json_array_size(value); i++) {
            buf_add_string(out, i ? "," : "");
            add_value(out, field->children[0], json_object_get(json_array_get(value, i), "v"));
        }
        buf_add_char(out, ']');
    } else if (json_is_object(value)) {
        add_struct(out, field, json_object_get(value, "f"), NULL);
    } else if (json_is_string(value)) {
        add_scalar(out, field, json_view(value));
    } else {
        buf_add_string(out, "null");
    }
}

/* The result has the wanted columns, but in the table's order. */
static void find_places(struct scan *scan, const json_t *fields)
{
    const struct field *given = bigquery_schema_read(&scan->arena, fields, NAMES_AS_WRITTEN);
    struct error ignored;
    if (columns_select(&scan->arena, given, scan->request->columns, &scan->columns, &ignored) !=
        STATUS_OK)
        scan->columns = given;
    scan->places = arena_new(&scan->arena, size_t, scan->columns->child_count + 1);
    for (size_t i = 0; i < scan->columns->child_count; i++)
        while (given->children[scan->places[i]] != scan->columns->children[i])
            scan->places[i]++;
}

static bool emit_row(void *context, const json_t *fields, const json_t *cells)
{
    struct scan *scan = context;
    if (!scan->columns)
        find_places(scan, fields);
    scan->row.len = 0;
    add_struct(&scan->row, scan->columns, cells, scan->places);
    return scan->request->emit(scan->request->context, buf_view(&scan->row)) && --scan->rows_left;
}

/* Each name between two of `quote`. */
static void add_names(struct buf *out, const struct field *columns, const char *quote)
{
    for (size_t i = 0; i < columns->child_count; i++)
        buf_printf(out, "%s%s%s%s", i ? "," : "", quote, columns->children[i]->name, quote);
}

/* Listing rows is free, where a query is billed for all the rows of its columns. */
static enum status list_present(struct bigquery *table, struct scan *scan, json_t *fields,
                                const struct field *wanted, struct error *err)
{
    struct buf names = BUF_INIT;
    if (scan->request->columns)
        add_names(&names, wanted, "");
    for (size_t i = json_array_size(fields); names.len && i--;)
        if (!field_child(wanted, member_text(json_array_get(fields, i), "name")))
            json_array_remove(fields, i);
    enum status status = bigquery_list(table, &table->address, fields, buf_string(&names),
                                       scan->request->limit, emit_row, scan, err);
    buf_release(&names);
    return status;
}

static enum status query_rows(struct bigquery *table, struct scan *scan, const struct field *wanted,
                              struct error *err)
{
    const struct scan_request *request = scan->request;
    int64_t time = 0;
    if (request->as_of && !parse_timestamp(view_of(request->as_of), TIME_ARGUMENT, &time))
        return fail(err, STATUS_USAGE,
                    "--as-of is '%s', but for BigQuery must be a time like 2026-01-01T05:00",
                    request->as_of);
    struct buf sql = BUF_INIT;
    buf_add_string(&sql, request->columns ? "SELECT " : "SELECT *");
    if (request->columns)
        add_names(&sql, wanted, "`");
    buf_printf(&sql, " FROM %s%s", table->address.sql, request->where ? " AS T" : "");
    if (request->as_of)
        buf_printf(&sql, " FOR SYSTEM_TIME AS OF TIMESTAMP_MICROS(%" PRId64 ")", time);
    enum status status = STATUS_OK;
    if (request->where) {
        buf_add_string(&sql, " WHERE ");
        status = sql_add_where(&sql, table, request->where, err);
    }
    if (request->limit >= 0)
        buf_printf(&sql, " LIMIT %" PRId64, request->limit);
    if (status == STATUS_OK)
        status = bigquery_query(table, buf_string(&sql), emit_row, scan, err);
    buf_release(&sql);
    return status;
}

/* BigQuery ignores case, so this gives each of the names the table's own spelling. */
static const char *respell(struct arena *arena, const struct field *columns, const char *names)
{
    char *copy = arena_string(arena, view_of(names));
    for (struct view name, rest = view_of(copy); view_split(&rest, ',', &name);) {
        name = view_trim(name);
        for (size_t i = 0; i < columns->child_count; i++)
            if (view_is_word(name, columns->children[i]->name))
                memcpy(copy + (name.data - copy), columns->children[i]->name, name.len);
    }
    return copy;
}

enum status bigquery_scan(struct warehouse *warehouse, const struct scan_request *request,
                          struct error *err)
{
    struct bigquery *table = (struct bigquery *)warehouse;
    struct scan_request respelled = *request;
    struct scan scan = {&respelled, .rows_left = request->limit < 0 ? INT64_MAX : request->limit};
    json_t *resource = bigquery_resource(table), *fields = resource_fields(resource);
    const struct field *wanted = bigquery_schema_read(&scan.arena, fields, NAMES_AS_WRITTEN);
    if (request->columns)
        respelled.columns = respell(&scan.arena, wanted, request->columns);
    enum status status = columns_select(&scan.arena, wanted, respelled.columns, &wanted, err);
    if (status == STATUS_OK && scan.rows_left)
        status = request->as_of || request->where ? query_rows(table, &scan, wanted, err)
                                                  : list_present(table, &scan, fields, wanted, err);
    json_decref(resource);
    buf_release(&scan.row);
    arena_release(&scan.arena);
    return status;
}
