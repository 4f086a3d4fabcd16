#include "formats/avro/type.h"

#include "base/json_members.h"

static const struct {
    const char *name;
    enum avro_kind kind;
    size_t size;
} kinds[] = {
    {"null", AVRO_KIND_NULL, 0},     {"boolean", AVRO_KIND_BOOLEAN, 0},
    {"int", AVRO_KIND_INTEGER, 0},   {"long", AVRO_KIND_INTEGER, 0},
    {"enum", AVRO_KIND_INTEGER, 0},  {"float", AVRO_KIND_REAL, 4},
    {"double", AVRO_KIND_REAL, 8},   {"bytes", AVRO_KIND_BYTES, 0},
    {"string", AVRO_KIND_BYTES, 0},  {"fixed", AVRO_KIND_FIXED, 0},
    {"record", AVRO_KIND_RECORD, 0}, {"array", AVRO_KIND_ARRAY, 0},
};

struct parser {
    struct arena *arena;
    json_t *fixed_sizes; /* By name, for a schema that uses such a type twice. */
    struct error *err;
};

static enum status parse_type(struct parser *parser, const json_t *json, struct avro_type *out);

static enum status parse_field(struct parser *parser, const json_t *json, struct avro_type *out)
{
    out->name = arena_string(parser->arena, view_of(member_text(json, "name")));
    out->id = member_number(json, "field-id", -1);
    out->defaults_to_zero = member_number(json, "default", -1) == 0;
    return parse_type(parser, json_object_get(json, "type"), out);
}

/* `list` is the JSON array of a record's fields or a union's branches. For an Avro array, it is the
 * type of the items. */
static enum status parse_parts(struct parser *parser, const json_t *list, struct avro_type *out)
{
    out->part_count = out->kind == AVRO_KIND_ARRAY ? 1 : json_array_size(list);
    struct avro_type *parts = arena_new(parser->arena, struct avro_type, out->part_count);
    out->parts = parts;
    enum status status = STATUS_OK;
    for (size_t i = 0; status == STATUS_OK && i < out->part_count; i++) {
        const json_t *part = out->kind == AVRO_KIND_ARRAY ? list : json_array_get(list, i);
        status =
            (out->kind == AVRO_KIND_RECORD ? parse_field : parse_type)(parser, part, &parts[i]);
    }
    return status;
}

static enum status parse_type(struct parser *parser, const json_t *json, struct avro_type *out)
{
    if (json_is_array(json)) {
        out->kind = AVRO_KIND_UNION;
        return parse_parts(parser, json, out);
    }
    const char *name = json_is_string(json) ? json_string_value(json) : member_text(json, "type");
    size_t i = 0;
    while (i < ARRAY_LEN(kinds) && strcmp(name, kinds[i].name) != 0)
        i++;
    if (i == ARRAY_LEN(kinds)) {
        out->kind = AVRO_KIND_FIXED;
        out->size = (size_t)member_number(parser->fixed_sizes, name, 0);
        return out->size ? STATUS_OK
                         : fail(parser->err, STATUS_FATAL, "its Avro type '%.40s' is not supported",
                                name);
    }
    out->kind = kinds[i].kind;
    out->size =
        out->kind == AVRO_KIND_FIXED ? (size_t)member_number(json, "size", 0) : kinds[i].size;
    out->is_map = out->kind == AVRO_KIND_ARRAY && !strcmp(member_text(json, "logicalType"), "map");
    if (out->kind == AVRO_KIND_FIXED)
        json_object_set(parser->fixed_sizes, member_text(json, "name"),
                        json_object_get(json, "size"));
    if (out->kind != AVRO_KIND_RECORD && out->kind != AVRO_KIND_ARRAY)
        return STATUS_OK;
    return parse_parts(
        parser, json_object_get(json, out->kind == AVRO_KIND_ARRAY ? "items" : "fields"), out);
}

enum status avro_type_parse(struct arena *arena, struct view schema, struct avro_type *out,
                            struct error *err)
{
    json_error_t problem;
    json_t *json = json_loadb(schema.data, schema.len, 0, &problem);
    if (!json)
        return fail(err, STATUS_FATAL, "its Avro schema is damaged: %s", problem.text);
    struct parser parser = {arena, json_object(), err};
    *out = (struct avro_type){0};
    enum status status = parse_type(&parser, json, out);
    json_decref(parser.fixed_sizes);
    json_decref(json);
    return status;
}

bool avro_type_equal(const struct avro_type *a, const struct avro_type *b)
{
    bool equal = a->kind == b->kind && a->size == b->size && a->part_count == b->part_count;
    for (size_t i = 0; equal && i < a->part_count; i++)
        equal = a->parts[i].id == b->parts[i].id && avro_type_equal(&a->parts[i], &b->parts[i]);
    return equal;
}
