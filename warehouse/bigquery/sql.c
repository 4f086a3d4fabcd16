#include "warehouse/bigquery/sql.h"

#include "base/number.h"
#include "warehouse/bigquery/schema.h"
#include "warehouse/condition/condition.h"

/* BigQuery takes 1,024,000 characters. This leaves room for the rest of the statement. */
enum { MAX_CONDITION_BYTES = 1000 * 1000 };

static void add_moment(struct buf *sql, const char *type, int64_t micros, const char *zone)
{
    micros = MIN(MAX(micros, SQL_EARLIEST), SQL_LATEST);
    int64_t days = floor_div(micros, MICROS_PER_DAY);
    buf_printf(sql, "%s '", type);
    buf_add_date(sql, days);
    buf_add_char(sql, ' ');
    buf_add_time(sql, micros - days * MICROS_PER_DAY);
    buf_printf(sql, "%s'", zone);
}

void sql_add_timestamp(struct buf *sql, int64_t micros)
{
    add_moment(sql, "TIMESTAMP", micros, "+00");
}

static void add_quoted(struct buf *sql, struct view text, char quote)
{
    buf_add_char(sql, quote);
    for (size_t i = 0; i < text.len; i++) {
        char c = text.data[i];
        if ((unsigned char)c < ' ')
            buf_printf(sql, "\\x%02x", c);
        else if (c == quote || c == '\\')
            buf_printf(sql, "\\%c", c);
        else
            buf_add_char(sql, c);
    }
    buf_add_char(sql, quote);
}

void sql_add_name(struct buf *sql, const char *name)
{
    add_quoted(sql, view_of(name), '`');
}

void sql_add_text(struct buf *sql, struct view text)
{
    add_quoted(sql, text, '\'');
}

enum status sql_check_size(size_t bytes, struct error *err)
{
    if (bytes <= MAX_CONDITION_BYTES)
        return STATUS_OK;
    error_set(err, "the statement would be over BigQuery's limit of 1 MB");
    error_hint(err, "split the values among several runs");
    return STATUS_USAGE;
}

static void add_value(struct buf *sql, const struct field *field, const struct cell *value)
{
    switch (field->type) {
    case TYPE_STRING:
        sql_add_text(sql, cell_view(value));
        break;
    case TYPE_TIMESTAMP:
        sql_add_timestamp(sql, value->integer);
        break;
    case TYPE_LOCAL_TIMESTAMP:
        add_moment(sql, "DATETIME", value->integer, "");
        break;
    case TYPE_DATE:
        buf_add_string(sql, "DATE '");
        buf_add_date(sql, value->integer);
        buf_add_char(sql, '\'');
        break;
    case TYPE_DECIMAL:
        buf_add_string(sql, "BIGNUMERIC '");
        buf_add_decimal(sql, *value->decimal, (int)value->size);
        buf_add_char(sql, '\'');
        break;
    case TYPE_DOUBLE: /* Without a point or an exponent, it could be too large for an INT64. */
        buf_printf(sql, "%.17e", value->real);
        break;
    default:
        buf_add_cell_json(sql, field, value);
    }
}

static void add_within(struct buf *sql, const char *name, const struct field *field,
                       const struct clause *test)
{
    const struct value_span *spans = test->spans;
    bool has_ranges = cell_compare(field->type, &spans->first, &spans->last) != 0;
    if (!has_ranges)
        buf_printf(sql, "%s IN ", name);
    buf_add_char(sql, '(');
    for (size_t i = 0; i < test->span_count; i++) {
        buf_add_string(sql, !i ? "" : has_ranges ? " OR " : ", ");
        if (has_ranges) {
            buf_printf(sql, "%s BETWEEN ", name);
            add_value(sql, field, &spans[i].first);
            buf_add_string(sql, " AND ");
        }
        add_value(sql, field, &spans[i].last);
    }
    buf_add_char(sql, ')');
}

static void add_comparison(struct buf *sql, const char *name, const struct field *field,
                           const struct clause *test)
{
    static const char *const symbols[] = {[CLAUSE_BELOW] = "<",
                                          [CLAUSE_AT_MOST] = "<=",
                                          [CLAUSE_ABOVE] = ">",
                                          [CLAUSE_AT_LEAST] = ">="};
    if (test->kind == CLAUSE_WITHIN || test->kind == CLAUSE_OUTSIDE) {
        buf_add_string(sql, test->kind == CLAUSE_OUTSIDE ? "NOT " : "");
        add_within(sql, name, field, test);
        return;
    }
    bool takes_first = test->kind == CLAUSE_BELOW || test->kind == CLAUSE_AT_LEAST;
    buf_printf(sql, "%s %s ", name, symbols[test->kind]);
    add_value(sql, field, takes_first ? &test->spans->first : &test->spans->last);
}

/* Each list on the subject's path opens a subquery over its elements. */
static void add_test(struct buf *sql, const struct subject *subject, const struct clause *test)
{
    bool wants_no_element = test->kind == CLAUSE_IS_NULL && subject->is_in_list;
    struct buf name = BUF_INIT;
    int lists = 0;
    buf_add_string(sql, wants_no_element ? "NOT " : "");
    buf_add_string(&name, "T");
    for (size_t i = 0; i < subject->step_count; i++) {
        if (i && subject->steps[i - 1]->type == TYPE_LIST) {
            buf_printf(sql, "EXISTS (SELECT 1 FROM UNNEST(%s) AS E%d WHERE ", buf_string(&name),
                       ++lists);
            name.len = 0;
            buf_printf(&name, "E%d", lists);
        } else {
            buf_add_char(&name, '.');
            sql_add_name(&name, subject->steps[i]->name);
        }
    }
    if (test->span_count)
        add_comparison(sql, buf_string(&name), subject->field, test);
    else
        buf_printf(sql, "%s IS %s", buf_string(&name),
                   test->kind == CLAUSE_NOT_NULL || wants_no_element ? "NOT NULL" : "NULL");
    while (lists--)
        buf_add_char(sql, ')');
    buf_release(&name);
}

static void add_clause(struct buf *sql, const struct condition *condition,
                       const struct clause *clause)
{
    if (!clause->parts) {
        add_test(sql, &condition->subjects[clause->subject], clause);
        return;
    }
    buf_add_string(sql, clause->kind == CLAUSE_NOT ? "NOT (" : "(");
    for (const struct clause *part = clause->parts; part; part = part->next) {
        add_clause(sql, condition, part);
        buf_add_string(sql, !part->next ? ")" : clause->kind == CLAUSE_OR ? " OR " : " AND ");
    }
}

/* BigQuery ignores case. So a field goes by the name that the table shows, and also by the one in
 * lower case that the warehouse's `columns` gives, from which `firn erase` writes its condition. */
static const struct field *with_both_names(struct arena *arena, const struct field *written,
                                           const struct field *lowered)
{
    size_t count = written->child_count;
    const struct field **children = arena_new(arena, const struct field *, 2 * count);
    struct field *both = field_clone(arena, written);
    both->children = children;
    for (size_t i = 0; i < count; i++) {
        children[i] = with_both_names(arena, written->children[i], lowered->children[i]);
        if (strcmp(children[i]->name, lowered->children[i]->name) != 0)
            children[both->child_count++] = lowered->children[i];
    }
    return both;
}

enum status sql_add_where(struct buf *sql, struct bigquery *table, const char *where,
                          struct error *err)
{
    struct arena arena = ARENA_INIT;
    struct condition condition;
    json_t *resource = bigquery_resource(table);
    const json_t *fields = resource_fields(resource);
    const struct field *columns =
        with_both_names(&arena, bigquery_schema_read(&arena, fields, NAMES_AS_WRITTEN),
                        bigquery_schema_read(&arena, fields, NAMES_LOWERED));
    enum status status =
        condition_parse(&arena, view_of(where), columns, QUOTING_STRICT, &condition, err);
    size_t start = sql->len;
    if (status == STATUS_OK)
        add_clause(sql, &condition, condition.root);
    if (status == STATUS_OK)
        status = sql_check_size(sql->len - start, err);
    json_decref(resource);
    arena_release(&arena);
    return status;
}
