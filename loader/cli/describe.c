#include "base/json_members.h"
#include "base/log.h"
#include "base/output.h"
#include "base/stop.h"
#include "loader/cli/command.h"
#include "loader/cli/inspect.h"
#include "loader/maintenance/common.h"
#include "schemas/types/layout.h"
#include "transform/atomic.h"
#include "warehouse/warehouse.h"

#include <inttypes.h>

enum { INDENT = 2, WIDEST_NAME = 60 };

static void print_fact(const char *label, const char *text)
{
    output_line("%-14s%s", label, *text ? text : "none");
}

static void print_list(const char *label, const json_t *items)
{
    struct buf text = BUF_INIT;
    for (size_t i = 0; i < json_array_size(items); i++)
        buf_printf(&text, "%s%s", i ? ", " : "", json_string_value(json_array_get(items, i)));
    print_fact(label, buf_string(&text));
    buf_release(&text);
}

/* The width that lines up the types. A very long name just pushes its own type along. */
static int name_width(const json_t *fields, int indent)
{
    int width = 0;
    const json_t *field;
    size_t i;
    json_array_foreach (fields, i, field) {
        int own = indent + (int)strlen(member_text(field, "name"));
        int nested = name_width(json_object_get(field, "fields"), indent + INDENT);
        width = MAX(width, MAX(MIN(own, WIDEST_NAME), nested));
    }
    return width;
}

static void print_fields(const json_t *fields, int indent, int width)
{
    const json_t *field;
    size_t i;
    json_array_foreach (fields, i, field) {
        output_line("%*s%-*s  %s%s%s", indent, "", MAX(width - indent, 0),
                    member_text(field, "name"), member_text(field, "type"),
                    json_is_true(json_object_get(field, "required")) ? " not null" : "",
                    json_is_true(json_object_get(field, "recovery")) ? "  (recovery column)" : "");
        print_fields(json_object_get(field, "fields"), indent + INDENT, width);
    }
}

static bool is_built_in(const char *name)
{
    return atomic_find(view_of(name)) >= 0 || !strcmp(name, LOAD_TSTAMP);
}

static void print_columns(const json_t *table)
{
    const json_t *columns = json_object_get(table, "columns"), *column;
    json_t *own = json_array(), *built_in = json_array();
    size_t i;
    int64_t recovery = 0;
    json_array_foreach (columns, i, column) {
        json_array_append(is_built_in(member_text(column, "name")) ? built_in : own,
                          (json_t *)column);
        recovery += json_is_true(json_object_get(column, "recovery"));
    }
    output_line(
        "Leaf columns  %" PRId64 " of %" PRId64 "%s", member_number(table, "leaf_columns", 0),
        member_number(table, "leaf_column_limit", 0),
        json_is_true(json_object_get(table, "near_column_limit")) ? ", near the limit" : "");
    if (recovery)
        output_line("Recovery      %" PRId64 " column%s; 'firn status' says why, and what to do",
                    recovery, plural(recovery));
    output_line("Columns       %zu", json_array_size(columns));
    print_fields(own, INDENT, name_width(own, INDENT));
    if (json_array_size(built_in))
        output_line("Built in      %zu of those", json_array_size(built_in));
    print_fields(built_in, INDENT, name_width(built_in, INDENT));
    json_decref(own);
    json_decref(built_in);
}

static void print_lake_facts(const json_t *table, const char *size)
{
    output_line("Files         %" PRId64 " (%s)", member_number(table, "files", 0), size);
    output_line("Commits       %" PRId64, member_number(table, "commits", 0));

    char metadata[16];
    if (json_object_get(table, "metadata_bytes"))
        print_fact("Metadata",
                   format_bytes((uint64_t)member_number(table, "metadata_bytes", 0), metadata));

    struct buf offsets = BUF_INIT;
    buf_add_offsets(&offsets, json_object_get(table, "offsets"), NULL);
    print_fact("Offsets", buf_string(&offsets));
    buf_release(&offsets);

    const json_t *branch;
    size_t i;
    json_array_foreach (json_object_get(table, "branches"), i, branch)
        output_line("Branch        %s, last written at %s", member_text(branch, "name"),
                    member_text(branch, "time"));
}

/* A table that cannot be vacuumed can still be described. */
static void add_vacuum(struct warehouse *table, json_t *health, json_t *advice)
{
    struct vacuum_request request = {.retain = -1, .dry_run = true, .is_estimate = true};
    struct maintenance_resources resources = {.is_stopping = is_stopping};
    struct vacuum_result result = {0};
    struct error err = ERROR_INIT;
    if (table->maintenance->vacuum(table, &request, &resources, &result, &err) != STATUS_OK) {
        json_object_set_new(health, "vacuum_error", json_repaired(err.text));
        return;
    }
    json_object_set_new(health, "versions_to_expire", json_integer(result.expired_versions));
    report_add_files(health, "to_vacuum", vacuumed_files(&result));
    if (result.expired_versions || vacuumed_files(&result).files)
        json_array_append_new(advice, json_string("firn vacuum"));
}

/* Adds "health" to the description. */
static enum status add_health(struct warehouse *table, json_t *description, struct error *err)
{
    struct table_health found = {0};
    enum status status = table->maintenance->health(table, &found, err);
    if (status != STATUS_OK)
        return status;
    const struct {
        const char *name;
        int64_t value;
    } figures[] = {
        {"target_file_bytes", found.target_bytes},
        {"smallest_file_bytes", found.smallest_bytes},
        {"median_file_bytes", found.median_bytes},
        {"largest_file_bytes", found.largest_bytes},
        {"small_files", found.small_files},
        {"files_with_deletes", found.files_with_deletes},
        {"unclustered_files", found.unclustered_files},
        {"files_to_optimize", found.files_to_optimize},
    };
    json_t *health = json_object(), *advice = json_array();
    for (size_t i = 0; i < ARRAY_LEN(figures); i++)
        json_object_set_new(health, figures[i].name, json_integer(figures[i].value));
    if (found.files_to_optimize)
        json_array_append_new(advice, json_string("firn optimize"));
    add_vacuum(table, health, advice);
    json_object_set_new(health, "advice", advice);
    json_object_set_new(description, "health", health);
    return STATUS_OK;
}

static const char *size_text(const json_t *health, const char *key, char out[16])
{
    return format_bytes((uint64_t)member_number(health, key, 0), out);
}

static void print_file_sizes(const json_t *health)
{
    char smallest[16], median[16], largest[16], target[16];
    if (!member_number(health, "largest_file_bytes", 0))
        return;
    output_line("File sizes    %s to %s, median %s; the target is %s",
                size_text(health, "smallest_file_bytes", smallest),
                size_text(health, "largest_file_bytes", largest),
                size_text(health, "median_file_bytes", median),
                size_text(health, "target_file_bytes", target));
    output_line("Small files   %" PRId64, member_number(health, "small_files", 0));
}

/* Prints nothing for NULL. */
static void print_health(const json_t *health)
{
    if (!health)
        return;
    print_file_sizes(health);
    int64_t files = member_number(health, "files_to_optimize", 0);
    int64_t versions = member_number(health, "versions_to_expire", 0);
    char size[16];
    if (!json_array_size(json_object_get(health, "advice")))
        output_line("Upkeep        none needed");
    if (files)
        output_line("Upkeep        'firn optimize' would rewrite %" PRId64 " file%s", files,
                    plural(files));
    if (versions || member_number(health, "files_to_vacuum", 0))
        output_line("Upkeep        'firn vacuum' would expire %" PRId64 " version%s and free %s",
                    versions, plural(versions), size_text(health, "bytes_to_vacuum", size));
    if (json_object_get(health, "vacuum_error"))
        output_line("Upkeep        %s", member_text(health, "vacuum_error"));
}

static void print_statistics(const json_t *statistics)
{
    if (!json_object_size(json_object_get(statistics, "distinct_values")))
        return;
    output_line("Distinct      values in commit %s%s", member_text(statistics, "commit"),
                json_is_true(json_object_get(statistics, "is_current"))
                    ? ""
                    : ", which is no longer the newest");
    print_distinct_values(statistics);
}

static void print_description(const json_t *table)
{
    print_fact("Location", member_text(table, "location"));
    print_fact("Format", member_text(table, "format"));
    print_fact("UUID", member_text(table, "uuid"));
    print_list("Partitioning", json_object_get(table, "partitioning"));
    print_list("Sort order", json_object_get(table, "sort_order"));

    char size[16];
    output_line("Rows          %" PRId64, member_number(table, "rows", 0));
    format_bytes((uint64_t)member_number(table, "bytes", 0), size);
    if (json_object_get(table, "files"))
        print_lake_facts(table, size);
    else
        print_fact("Size", size);

    print_health(json_object_get(table, "health"));
    print_statistics(json_object_get(table, "statistics"));
    print_columns(table);
}

static void flag_columns(json_t *description)
{
    json_t *column;
    size_t i;
    json_array_foreach (json_object_get(description, "columns"), i, column)
        if (is_recovery_column(member_text(column, "name")))
            json_object_set_new(column, "recovery", json_true());
    if (!json_is_true(json_object_get(description, "near_column_limit")))
        return;
    log_warning("the table has %" PRId64 " leaf columns; past %" PRId64
                ", events that need a new one will fail",
                member_number(description, "leaf_columns", 0),
                member_number(description, "leaf_column_limit", 0));
    log_hint("'firn status --all' lists each schema's rows and leaf columns, and 'skipSchemas' can "
             "leave schemas out");
}

static enum status fetch(struct warehouse *warehouse, json_t **out, struct error *err)
{
    enum status status = warehouse->ops->describe(warehouse, out, err);
    if (status != STATUS_OK)
        return status;
    flag_columns(*out);
    return warehouse->maintenance ? add_health(warehouse, *out, err) : STATUS_OK;
}

static enum status run(const struct options *options, struct error *err)
{
    return inspect_table(options, fetch, print_description, err);
}

const struct command describe_command = {
    .name = "describe",
    .summary = "Show a table's columns, partitioning, size, health and offsets",
    .details = "The columns of schemas come first, and the built-in ones last. Offsets are the\n"
               "next ones to read, as TOPIC PARTITION:OFFSET.",
    .example = "firn describe --table lake/events",
    .options = inspect_options,
    .run = run,
};
