#include "base/json_members.h"
#include "base/log.h"
#include "base/output.h"
#include "loader/cli/command.h"
#include "loader/config/setup.h"
#include "schemas/view/select.h"
#include "storage/store.h"
#include "warehouse/driver.h"

/* The table that the view selects from. */
struct subject {
    const char *format;
    struct view location;
    struct view name;  /* Without its dataset or namespace. */
    struct view scope; /* Its dataset or catalog namespace; else VIEW_NONE. */
    char separator;    /* Within the scope. */
};

static struct subject subject_of(const struct options *options, const char *where,
                                 const json_t *description)
{
    struct subject subject = {member_text(description, "format"),
                              view_of(member_text(description, "location")), view_of(where),
                              .separator = '/'};
    const char *scheme = warehouse_driver_for(uri_scheme(where))->scheme;
    if (scheme)
        subject.name = view_after(subject.name, strlen(scheme) + strlen("://"));
    while (subject.location.len && subject.location.data[subject.location.len - 1] == '/')
        subject.location.len--;
    if (setup_catalog(options).driver)
        subject.separator = '.';
    else if (!scheme)
        subject.name = subject.location;
    view_skip(&subject.location, VIEW("file://"));

    const char *last = memrchr(subject.name.data, subject.separator, subject.name.len);
    if (last && (scheme || subject.separator == '.'))
        subject.scope = view_between(subject.name.data, last);
    if (last)
        subject.name = view_between(last + 1, subject.name.data + subject.name.len);
    return subject;
}

/* The table's name, with `suffix`, in its scope. */
static void add_full_name(struct buf *out, const struct engine *engine,
                          const struct subject *subject, const char *suffix)
{
    for (struct view rest = subject->scope, part; view_split(&rest, subject->separator, &part);) {
        engine_add_object_name(engine, part, out);
        buf_add_char(out, '.');
    }
    char *name = xasprintf("%.*s%s", VIEW_ARG(subject->name), suffix);
    engine_add_object_name(engine, view_of(name), out);
    free(name);
}

static void add_source(struct buf *out, const struct engine *engine, const struct subject *subject)
{
    if (!subject->scope.data && engine->kind == ENGINE_DUCKDB) {
        buf_printf(out, "%s_scan(", subject->format);
        engine_add_string(engine, subject->location, out);
        buf_add_char(out, ')');
    } else if (engine->kind == ENGINE_SPARK && !strcmp(subject->format, "delta")) {
        buf_add_string(out, "delta.");
        engine_add_name(engine, subject->location, out);
    } else {
        add_full_name(out, engine, subject, "");
    }
}

static void add_statement(struct buf *out, const struct options *options,
                          const struct engine *engine, const struct subject *subject,
                          struct view select)
{
    const char *name = option_value(options, OPTION_VIEW_NAME);
    const char *source = option_value(options, OPTION_SOURCE);
    buf_add_string(out, "CREATE OR REPLACE VIEW ");
    if (name)
        buf_add_string(out, name);
    else
        add_full_name(out, engine, subject, "_consolidated");
    buf_printf(out, " AS\n%.*s\nFROM ", VIEW_ARG(select));
    if (source)
        buf_add_string(out, source);
    else
        add_source(out, engine, subject);
    buf_add_string(out, ";\n");
}

static void add_model(struct buf *out, const char *source, struct view select)
{
    buf_add_string(out, "{{ config(materialized='view') }}\n\n");
    /* A brace in a name must not start a Jinja expression in dbt. */
    for (size_t i = 0; i < select.len; i++)
        buf_add_view(out,
                     select.data[i] == '{' ? VIEW("{{ '{' }}") : (struct view){select.data + i, 1});
    buf_printf(out, "\nFROM %s\n", source ? source : "{{ source('firn', 'events') }}");
}

/* Adds the paths of the fields that had to take another name. `path` leads to `siblings`. */
static void find_clashes(const struct consolidated *siblings, struct buf *path, json_t *out)
{
    size_t start = path->len;
    for (const struct consolidated *place = siblings; place; place = place->next) {
        const struct feed *parent = place->feeds->parent;
        if (parent && parent->field->type == TYPE_LIST)
            buf_add_string(path, "[]");
        else
            buf_printf(path, "%s%s", parent ? "." : "", place->type.name);
        if (place->type.name != place->origin)
            json_array_append_new(out, json_string(buf_string(path)));
        find_clashes(place->children, path, out);
        path->len = start;
    }
}

static void print_view(const struct options *options, const struct engine *engine,
                       const struct subject *subject, const struct consolidated *columns)
{
    struct buf select = BUF_INIT, sql = BUF_INIT, path = BUF_INIT;
    buf_add_select(&select, engine, columns);
    if (option_value(options, OPTION_DBT))
        add_model(&sql, option_value(options, OPTION_SOURCE), buf_view(&select));
    else
        add_statement(&sql, options, engine, subject, buf_view(&select));

    json_t *clashes = json_array();
    json_t *result = json_pack("{ss sO}", "sql", buf_string(&sql), "kept_apart", clashes);
    find_clashes(columns, &path, clashes);
    for (size_t i = 0; i < json_array_size(clashes); i++)
        log_note("'%s' is kept apart as a field of its own, since another version gives that field "
                 "another type",
                 json_string_value(json_array_get(clashes, i)));
    if (option_value(options, OPTION_JSON))
        output_json(result);
    else
        fputs(buf_string(&sql), stdout);
    json_decref(result);
    json_decref(clashes);
    buf_release(&path);
    buf_release(&sql);
    buf_release(&select);
}

static enum status view(const struct options *options, struct error *err)
{
    const char *dialect = option_value(options, OPTION_DIALECT);
    const struct engine *engine = dialect ? engine_find(dialect) : NULL;
    if (!engine)
        return fail(err, STATUS_USAGE, "--dialect must be " ENGINE_NAMES);
    if (option_value(options, OPTION_DBT) && option_value(options, OPTION_VIEW_NAME))
        return fail(err, STATUS_USAGE, "--name cannot go with --dbt: a model is named by its file");
    struct warehouse *table;
    enum status status = setup_table(options, TABLE_READ, &table, err);
    if (status != STATUS_OK)
        return status;

    struct arena arena = ARENA_INIT;
    const struct field *columns;
    json_t *description = NULL;
    status = table->ops->columns(table, &arena, &columns, err);
    if (status == STATUS_OK)
        status = table->ops->describe(table, &description, err);
    if (status == STATUS_OK) {
        struct subject subject = subject_of(options, table->name, description);
        print_view(options, engine, &subject, consolidate(&arena, columns, engine->max_precision));
    }
    json_decref(description);
    arena_release(&arena);
    table->ops->close(table);
    return status;
}

const struct command view_command = {
    .name = "view",
    .summary = "Print a view that consolidates old and new columns",
    .details = "The view has one column for each family of schemas, filled field by field from\n"
               "its major-version, legacy and recovery columns. Fields whose types clash are\n"
               "kept apart. --dialect is " ENGINE_NAMES ".",
    .example = "firn view --table ./events --dialect duckdb",
    .options =
        (const enum option[]){OPTION_TABLE, OPTION_DIALECT, OPTION_DBT, OPTION_VIEW_NAME,
                              OPTION_SOURCE, OPTION_CONFIG, OPTION_SET, OPTION_JSON, OPTION_END},
    .run = view,
};
