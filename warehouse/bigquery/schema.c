#include "warehouse/bigquery/schema.h"

#include "base/json_members.h"
#include "model/limits.h"

#include <ctype.h>
#include <strings.h>

enum {
    NUMERIC_PRECISION = 38,
    NUMERIC_SCALE = 9,
    BIGNUMERIC_PRECISION = 76,
    BIGNUMERIC_SCALE = 38,
};

const struct dialect bigquery_dialect = {
    .has_json = true,
    .lacks_int32 = true,
    .has_ascii_names = true,
    .repeats_fields = true,
    .decimals = {{NUMERIC_PRECISION, NUMERIC_SCALE}, {BIGNUMERIC_PRECISION, BIGNUMERIC_SCALE}},
    .max_struct_depth = MAX_STRUCT_DEPTH,
    .max_name_bytes = MAX_NAME_LENGTH,
    .reserved_prefixes = (const char *const[]){RESERVED_PREFIXES, NULL},
};

static const struct known_type {
    const char *name, *alias;
    enum type type;
    struct decimal_type decimal;
} known_types[] = {
    {"STRING", "", .type = TYPE_STRING},
    {"INTEGER", "INT64", .type = TYPE_INT64},
    {"FLOAT", "FLOAT64", .type = TYPE_DOUBLE},
    {"BOOLEAN", "BOOL", .type = TYPE_BOOLEAN},
    {"RECORD", "STRUCT", .type = TYPE_STRUCT},
    {"TIMESTAMP", "", .type = TYPE_TIMESTAMP},
    {"DATE", "", .type = TYPE_DATE},
    {"JSON", "", .type = TYPE_JSON},
    {"NUMERIC", "DECIMAL", TYPE_DECIMAL, {NUMERIC_PRECISION, NUMERIC_SCALE}},
    {"BIGNUMERIC", "BIGDECIMAL", TYPE_DECIMAL, {BIGNUMERIC_PRECISION, BIGNUMERIC_SCALE}},
    {"DATETIME", "", .type = TYPE_LOCAL_TIMESTAMP},
    {"TIME", "", .type = TYPE_TIME},
    {"BYTES", "", .type = TYPE_BINARY}, /* Last, since it stands for the unknown ones. */
};

#define LAST_TYPE (&known_types[ARRAY_LEN(known_types) - 1])

/* Of a declared field that is no list, as the REST API has it: "INTEGER", "RECORD". */
static const char *declared_type(const struct field *field)
{
    const struct known_type *known = known_types;
    while (known < LAST_TYPE && (known->type != field->type || known->decimal.scale < field->scale))
        known++;
    return known->name;
}

static json_t *field_to_json(const struct field *field)
{
    const struct field *item = field_without_list(field);
    const char *mode = item != field ? "REPEATED" : field->required ? "REQUIRED" : "NULLABLE";
    return xcheck(json_pack("{ss ss ss ss* so*}", "name", field->name, "type", declared_type(item),
                            "mode", mode, "description", field->doc ? field->doc : item->doc,
                            "fields",
                            item->type == TYPE_STRUCT ? bigquery_fields_to_json(item) : NULL));
}

json_t *bigquery_fields_to_json(const struct field *parent)
{
    json_t *fields = json_array();
    for (size_t i = 0; i < parent->child_count; i++)
        json_array_append_new(fields, field_to_json(parent->children[i]));
    return fields;
}

static void read_children(struct arena *arena, struct field *parent, const json_t *fields,
                          enum name_case names);

static void read_type(struct field *field, const json_t *json)
{
    const char *name = member_text(json, "type");
    const struct known_type *known = known_types;
    while (known < LAST_TYPE && strcasecmp(name, known->name) != 0 &&
           strcasecmp(name, known->alias) != 0)
        known++;
    field->type = known->type;
    int64_t precision = member_number(json, "precision", 0);
    bool is_narrowed = known->type == TYPE_DECIMAL && precision > 0;
    field->precision = is_narrowed ? (int)precision : known->decimal.precision;
    field->scale = is_narrowed ? (int)member_number(json, "scale", 0) : known->decimal.scale;
}

static const struct field *read_field(struct arena *arena, const json_t *json, enum name_case names)
{
    struct field *field = arena_new(arena, struct field, 1), *item = field;
    const char *mode = member_text(json, "mode"), *doc = member_text(json, "description");
    char *name = arena_string(arena, view_of(member_text(json, "name")));
    for (char *at = name; *at && names == NAMES_LOWERED; at++)
        *at = (char)tolower((unsigned char)*at);
    field->name = name;
    field->doc = *doc ? arena_string(arena, view_of(doc)) : NULL;
    field->required = !strcasecmp(mode, "REQUIRED");
    if (!strcasecmp(mode, "REPEATED")) {
        item = field_clone(arena, &(struct field){.name = "element"});
        field->type = TYPE_LIST;
        field->children = arena_copy(arena, &item, sizeof(struct field *));
        field->child_count = 1;
    }
    read_type(item, json);
    if (item->type == TYPE_STRUCT)
        read_children(arena, item, json_object_get(json, "fields"), names);
    return field;
}

static void read_children(struct arena *arena, struct field *parent, const json_t *fields,
                          enum name_case names)
{
    parent->child_count = json_array_size(fields);
    const struct field **children = arena_new(arena, const struct field *, parent->child_count);
    for (size_t i = 0; i < parent->child_count; i++)
        children[i] = read_field(arena, json_array_get(fields, i), names);
    parent->children = children;
}

const struct field *bigquery_schema_read(struct arena *arena, const json_t *fields,
                                         enum name_case names)
{
    struct field *root =
        field_clone(arena, &(struct field){.name = "", .type = TYPE_STRUCT, .required = true});
    read_children(arena, root, fields, names);
    return root;
}

void bigquery_schema_extend(json_t *fields, const struct field *had, const struct field *merged)
{
    for (size_t i = 0; i < had->child_count; i++) {
        const struct field *before = had->children[i], *after = merged->children[i];
        json_t *json = json_array_get(fields, i);
        if (before->required && !after->required)
            json_object_set_new(json, "mode", json_string("NULLABLE"));
        if (before != after)
            bigquery_schema_extend(json_object_get(json, "fields"), field_without_list(before),
                                   field_without_list(after));
    }
    for (size_t i = had->child_count; i < merged->child_count; i++)
        json_array_append_new(fields, field_to_json(merged->children[i]));
}

size_t bigquery_column_count(const struct field *root)
{
    size_t count = root->child_count;
    for (size_t i = 0; i < root->child_count; i++)
        count += bigquery_column_count(field_without_list(root->children[i]));
    return count;
}
