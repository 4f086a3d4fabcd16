#include "base/output.h"
#include "loader/cli/command.h"
#include "loader/cli/inspect.h"
#include "loader/cli/table_health.h"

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
        output_line("%*s%-*s  %s%s", indent, "", MAX(width - indent, 0), member_text(field, "name"),
                    member_text(field, "type"),
                    json_is_true(json_object_get(field, "required")) ? " not null" : "");
        print_fields(json_object_get(field, "fields"), indent + INDENT, width);
    }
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
    buf_add_offsets(&offsets, json_object_get(table, "offsets"));
    print_fact("Offsets", buf_string(&offsets));
    buf_release(&offsets);
}

static void print_description(const json_t *table)
{
    print_fact("Location", member_text(table, "location"));
    print_fact("Format", member_text(table, "format"));
    print_fact("UUID", member_text(table, "uuid"));
    print_list("Partitioning", json_object_get(table, "partitioning"));
    print_list("Sort order", json_object_get(table, "sort_order"));

    char size[16];
    output_line("Rows          %" PRId64 "%s", member_number(table, "rows", 0),
                member_number(table, "delete_files", 0) ? ", less those in delete files" : "");
    format_bytes((uint64_t)member_number(table, "bytes", 0), size);
    if (json_object_get(table, "files"))
        print_lake_facts(table, size);
    else
        print_fact("Size", size);

    table_health_print(json_object_get(table, "health"));

    const json_t *columns = json_object_get(table, "columns");
    output_line("Columns       %zu", json_array_size(columns));
    print_fields(columns, INDENT, name_width(columns, INDENT));
}

static enum status fetch(struct warehouse *warehouse, json_t **out, struct error *err)
{
    enum status status = warehouse->ops->describe(warehouse, out, err);
    return status == STATUS_OK && warehouse->maintenance ? table_health_add(warehouse, *out, err)
                                                         : status;
}

static enum status run(const struct options *options, struct error *err)
{
    return inspect_table(options, fetch, print_description, err);
}

const struct command describe_command = {
    .name = "describe",
    .summary = "Show a table's columns, partitioning, size, health and offsets",
    .details = "Offsets are the next ones to read, as TOPIC PARTITION:OFFSET.",
    .example = "firn describe --table lake/events",
    .options = inspect_options,
    .run = run,
};
