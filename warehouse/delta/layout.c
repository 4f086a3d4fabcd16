#include "warehouse/delta/layout.h"

#include "base/json_members.h"
#include "warehouse/delta/protocol.h"
#include "warehouse/delta/schema.h"
#include "warehouse/delta/values.h"

#include <strings.h>

#define MARK_DAY_OF "firn.day-of"
#define PROPERTY_COLUMN_MAPPING "delta.columnMapping.mode"

bool delta_is_mapped(const struct snapshot *snapshot)
{
    const json_t *properties = delta_properties(snapshot);
    return delta_protocol_has(snapshot->protocol, "columnMapping") &&
           (delta_property_is(properties, PROPERTY_COLUMN_MAPPING, "name") ||
            delta_property_is(properties, PROPERTY_COLUMN_MAPPING, "id"));
}

json_t *delta_schema_of(const struct snapshot *snapshot)
{
    return json_loads(member_text(snapshot->metadata, "schemaString"), JSON_ALLOW_NUL, NULL);
}

/* Takes these words off both ends, whatever their case. */
static bool unwrap(struct view *text, const char *start, const char *end)
{
    size_t head = strlen(start), tail = strlen(end);
    if (text->len <= head + tail || strncasecmp(text->data, start, head) != 0 ||
        strncasecmp(text->data + text->len - tail, end, tail) != 0)
        return false;
    *text = view_trim((struct view){text->data + head, text->len - head - tail});
    return true;
}

/* The column whose date a SQL expression is, or NULL. */
static const char *dated_column(struct arena *arena, const char *expression)
{
    struct view text = view_trim(view_of(expression));
    if (!unwrap(&text, "cast(", " as date)") && !unwrap(&text, "date(", ")") &&
        !unwrap(&text, "to_date(", ")"))
        return NULL;
    (void)unwrap(&text, "`", "`");
    return arena_string(arena, text);
}

/* The partition field that column `i` stands for. */
static struct partition_field field_of(struct arena *arena, const json_t *schema,
                                       const struct field *columns, size_t i, bool *is_generated)
{
    const json_t *entry = json_array_get(json_object_get(schema, "fields"), i);
    const json_t *metadata = json_object_get(entry, "metadata");
    const char *generator =
        dated_column(arena, member_text(metadata, "delta.generationExpression"));
    struct partition_field day = {
        generator ? generator : arena_string(arena, view_of(member_text(metadata, MARK_DAY_OF))),
        TRANSFORM_DAY, 0};
    struct error ignored;
    bool is_day = columns->children[i]->type == TYPE_DATE &&
                  partition_field_check(&day, columns, &ignored) == STATUS_OK;
    *is_generated = is_day && generator;
    return is_day ? day : (struct partition_field){.source = columns->children[i]->name};
}

static enum status read_partitions(struct arena *arena, const json_t *schema, const json_t *names,
                                   struct delta_layout *layout, struct error *err)
{
    size_t count = json_array_size(names);
    struct partition_field *fields = arena_new(arena, struct partition_field, count);
    layout->spec = (struct partition_spec){fields, count};
    layout->partitions = arena_new(arena, const struct field *, count);
    layout->is_generated = arena_new(arena, bool, count);
    for (size_t i = 0; i < count; i++) {
        const struct field *columns = layout->columns;
        const char *name = json_string_value(json_array_get(names, i));
        const struct field *found = name ? field_child(columns, name) : NULL;
        if (!found || !field_is_leaf(found) || found->type == TYPE_BINARY)
            return fail(err, STATUS_FATAL, "the partition column '%s' is %s", name ? name : "",
                        found ? "of a type that is not supported" : "not in the schema");
        size_t place = 0;
        while (columns->children[place] != found)
            place++;
        fields[i] = field_of(arena, schema, columns, place, &layout->is_generated[i]);

        struct field *column = field_clone(arena, found);
        column->is_unstored = true;
        column->required &= fields[i].transform == TRANSFORM_IDENTITY; /* Days are computed. */
        layout->partitions[i] = column;
        layout->columns = field_with_child(arena, columns, column);
    }
    return STATUS_OK;
}

static enum status check_rules(const struct snapshot *snapshot, const json_t *schema,
                               const struct delta_layout *layout, struct error *err)
{
    const char *key;
    const json_t *value;
    json_object_foreach (delta_properties(snapshot), key, value) {
        struct view name = view_of(key);
        if (!view_skip(&name, VIEW("delta.constraints.")))
            continue;
        error_set(err, "it has the constraint '%s', and Firn does not implement 'checkConstraints'",
                  name.data);
        error_hint(err, "remove it with ALTER TABLE ... DROP CONSTRAINT, or use another table");
        return STATUS_SETUP;
    }
    json_t *generated = json_object();
    for (size_t i = 0; i < layout->spec.count; i++)
        if (layout->is_generated[i])
            json_object_set_new(generated, layout->partitions[i]->name, json_true());
    enum status status = delta_schema_check_rules(schema, generated, err);
    json_decref(generated);
    return status;
}

enum status delta_layout_read(struct arena *arena, const struct snapshot *snapshot, bool writes,
                              struct delta_layout *out, struct error *err)
{
    const char *provider = member_text(json_object_get(snapshot->metadata, "format"), "provider");
    if (strcasecmp(provider, "parquet") != 0)
        return fail(err, STATUS_FATAL, "its files are '%s', but Firn reads only Parquet", provider);
    enum status status = delta_protocol_check(snapshot->protocol, writes, err);
    if (status != STATUS_OK)
        return status;

    json_t *schema = delta_schema_of(snapshot);
    out->is_mapped = delta_is_mapped(snapshot);
    status = delta_schema_parse(arena, schema, out->is_mapped, &out->columns, err);
    if (status == STATUS_OK)
        status = read_partitions(arena, schema,
                                 json_object_get(snapshot->metadata, "partitionColumns"), out, err);
    if (status == STATUS_OK && writes)
        status = check_rules(snapshot, schema, out, err);
    json_decref(schema);
    return status;
}

bool delta_specs_are_equal(const struct partition_spec *a, const struct partition_spec *b)
{
    bool equal = a->count == b->count;
    for (size_t i = 0; equal && i < a->count; i++)
        equal = a->fields[i].transform == b->fields[i].transform &&
                !strcmp(a->fields[i].source, b->fields[i].source);
    return equal;
}

bool delta_layouts_split_alike(const struct delta_layout *a, const struct delta_layout *b)
{
    bool alike = delta_specs_are_equal(&a->spec, &b->spec);
    for (size_t i = 0; alike && i < a->spec.count; i++)
        alike = delta_schema_holds(a->partitions[i], b->partitions[i]) &&
                !strcmp(field_stored_name(a->partitions[i]), field_stored_name(b->partitions[i]));
    return alike;
}

enum status delta_layout_plan(struct arena *arena, const struct partition_spec *spec,
                              const struct field **columns, json_t *names, struct error *err)
{
    for (size_t i = 0; i < spec->count; i++) {
        const char *name = spec->fields[i].source;
        enum transform transform = spec->fields[i].transform;
        if (transform == TRANSFORM_DAY) {
            struct field day = {.name = arena_printf(arena, "%s_date", name), .type = TYPE_DATE};
            *columns = field_with_child(arena, *columns, field_clone(arena, &day));
            name = day.name;
        } else if (transform != TRANSFORM_IDENTITY) {
            error_set(err, "Delta cannot partition by %s", transform_name(transform));
            error_hint(err, "give day(%s) or whole columns, or use --cluster-by or Iceberg", name);
            return STATUS_USAGE;
        }
        json_array_append_new(names, json_string(name));
    }
    return STATUS_OK;
}

void delta_layout_mark_days(json_t *schema, const struct partition_spec *spec, const json_t *names)
{
    json_t *entry;
    size_t place;
    json_array_foreach (json_object_get(schema, "fields"), place, entry)
        for (size_t i = 0; i < spec->count; i++)
            if (spec->fields[i].transform == TRANSFORM_DAY &&
                json_equal(json_object_get(entry, "name"), json_array_get(names, i)))
                json_object_set_new(json_object_get(entry, "metadata"), MARK_DAY_OF,
                                    json_string(spec->fields[i].source));
}

json_t *delta_partition_to_json(const struct delta_layout *layout, const struct cell *values)
{
    json_t *json = json_object();
    struct buf text = BUF_INIT;
    for (size_t i = 0; i < layout->spec.count; i++) {
        text.len = 0;
        buf_add_delta_value(&text, layout->partitions[i], &values[i]);
        json_object_set_new(json, field_stored_name(layout->partitions[i]),
                            text.len ? json_stringn_nocheck(text.data, text.len) : json_null());
    }
    buf_release(&text);
    return json;
}

enum status delta_partition_parse(struct arena *arena, const struct delta_layout *layout,
                                  const json_t *add, struct cell **out, struct error *err)
{
    struct cell *values = *out = arena_new(arena, struct cell, layout->spec.count);
    for (size_t i = 0; i < layout->spec.count; i++) {
        const struct field *column = layout->partitions[i];
        const json_t *value =
            json_object_get(json_object_get(add, "partitionValues"), field_stored_name(column));
        struct view text = json_view(value);
        values[i].size = CELL_NULL;
        if (text.len && !delta_value_parse(arena, column, text, &values[i]))
            return fail(err, STATUS_FATAL, "the value of '%s' for the file '%s' is malformed",
                        column->name, member_text(add, "path"));
    }
    return STATUS_OK;
}

struct view delta_partition_key(struct arena *arena, const struct delta_layout *layout,
                                const struct cell *values)
{
    struct buf text = BUF_INIT;
    for (size_t i = 0; i < layout->spec.count; i++) {
        size_t start = text.len;
        buf_add_delta_value(&text, layout->partitions[i], &values[i]);
        buf_printf(&text, "/%zu;", text.len - start);
    }
    struct view key = arena_view(arena, buf_view(&text));
    buf_release(&text);
    return key;
}
