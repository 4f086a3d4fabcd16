#include "warehouse/delta/schema.h"

#include "base/hash.h"
#include "base/uuid.h"

#include <strings.h>

#define MAPPING_ID "delta.columnMapping.id"
#define MAPPING_NAME "delta.columnMapping.physicalName"

/* A narrow integer has its bits as its precision, so that no wider value is written to it. */
static const struct {
    const char *name;
    enum type type;
    int precision;
} plain_types[] = {
    {"string", TYPE_STRING, 0},       {"string", TYPE_JSON, 0},
    {"boolean", TYPE_BOOLEAN, 0},     {"integer", TYPE_INT32, 0},
    {"byte", TYPE_INT32, 8},          {"short", TYPE_INT32, 16},
    {"long", TYPE_INT64, 0},          {"float", TYPE_FLOAT, 0},
    {"double", TYPE_DOUBLE, 0},       {"date", TYPE_DATE, 0},
    {"timestamp", TYPE_TIMESTAMP, 0}, {"timestamp_ntz", TYPE_LOCAL_TIMESTAMP, 0},
    {"binary", TYPE_BINARY, 0},
};

/* Where the JSON of a list or a map has each of its children. */
static const struct part {
    const char *name, *type, *nullable;
} parts[] = {{"element", "elementType", "containsNull"},
             {"key", "keyType", NULL},
             {"value", "valueType", "valueContainsNull"}};

static const struct part *part_of(const struct field *parent, size_t i)
{
    return &parts[parent->type == TYPE_LIST ? 0 : 1 + i];
}

static bool parse_leaf(struct view name, struct field *field)
{
    struct view digits, places;
    int64_t precision, scale;
    if (view_skip(&name, VIEW("decimal(")) && view_split(&name, ',', &digits) &&
        view_split(&name, ')', &places) && parse_int64(view_trim(digits), &precision) &&
        parse_int64(view_trim(places), &scale)) {
        field->type = TYPE_DECIMAL;
        field->precision = (int)precision;
        field->scale = (int)scale;
        return precision > 0 && precision <= DECIMAL_MAX_PRECISION && scale >= 0 &&
               scale <= precision;
    }
    for (size_t i = 0; i < ARRAY_LEN(plain_types); i++) {
        if (view_is(name, plain_types[i].name)) {
            field->type = plain_types[i].type;
            field->precision = plain_types[i].precision;
            return true;
        }
    }
    return false;
}

static enum status parse_type(struct arena *arena, const json_t *type, bool is_mapped,
                              struct field *field, struct error *err);

static enum status parse_member(struct arena *arena, const json_t *entry, bool is_mapped,
                                struct field *field, struct error *err)
{
    const json_t *metadata = json_object_get(entry, "metadata");
    const char *comment = member_text(metadata, "comment");
    field->name = arena_string(arena, view_of(member_text(entry, "name")));
    field->doc = *comment ? arena_string(arena, view_of(comment)) : NULL;
    field->required = json_is_false(json_object_get(entry, "nullable"));
    if (json_object_get(metadata, "delta.typeChanges"))
        return fail(err, STATUS_FATAL, "its type was changed, and 'typeWidening' is not supported");
    if (is_mapped) {
        int64_t id = member_number(metadata, MAPPING_ID, 0);
        if (id < 0 || id > INT32_MAX)
            return fail(err, STATUS_FATAL, "its '" MAPPING_ID "' is out of range");
        field->id = (int32_t)id;
        field->stored_name = arena_string(arena, view_of(member_text(metadata, MAPPING_NAME)));
        if (!*field->stored_name)
            return fail(err, STATUS_FATAL, "it has no physical name");
    }
    return parse_type(arena, json_object_get(entry, "type"), is_mapped, field, err);
}

static enum status parse_child(struct arena *arena, const json_t *type, bool is_mapped,
                               const struct field *parent, size_t i, struct field *child,
                               struct error *err)
{
    if (parent->type == TYPE_STRUCT)
        return parse_member(arena, json_array_get(json_object_get(type, "fields"), i), is_mapped,
                            child, err);
    const struct part *part = part_of(parent, i);
    child->name = part->name;
    child->required = !part->nullable || json_is_false(json_object_get(type, part->nullable));
    return parse_type(arena, json_object_get(type, part->type), is_mapped, child, err);
}

static enum status parse_type(struct arena *arena, const json_t *type, bool is_mapped,
                              struct field *field, struct error *err)
{
    const char *name = json_is_string(type) ? json_string_value(type) : member_text(type, "type");
    if (!strcmp(name, "struct")) {
        field->type = TYPE_STRUCT;
        field->child_count = json_array_size(json_object_get(type, "fields"));
    } else if (!strcmp(name, "array")) {
        field->type = TYPE_LIST;
        field->child_count = 1;
    } else if (!strcmp(name, "map")) {
        field->type = TYPE_MAP;
        field->child_count = 2;
    } else if (!parse_leaf(view_of(name), field)) {
        return fail(err, STATUS_FATAL, "the type '%s' is not supported", name);
    }
    const struct field **children = arena_new(arena, const struct field *, field->child_count);
    field->children = children;
    for (size_t i = 0; i < field->child_count; i++) {
        struct field *child = arena_new(arena, struct field, 1);
        children[i] = child;
        enum status status = parse_child(arena, type, is_mapped, field, i, child, err);
        if (status != STATUS_OK) {
            error_prefix(err, "field '%s'", child->name);
            return status;
        }
    }
    return STATUS_OK;
}

enum status delta_schema_parse(struct arena *arena, const json_t *schema, bool is_mapped,
                               const struct field **out, struct error *err)
{
    if (strcmp(member_text(schema, "type"), "struct") != 0)
        return fail(err, STATUS_FATAL, "its schema is missing or malformed");
    struct field *root = arena_new(arena, struct field, 1);
    *root = (struct field){.name = "", .required = true};
    *out = root;
    return parse_type(arena, schema, is_mapped, root, err);
}

/* Without its children. */
static json_t *type_new(const struct field *field)
{
    if (field->type == TYPE_STRUCT)
        return json_pack("{s:s, s:[]}", "type", "struct", "fields");
    if (!field_is_leaf(field))
        return json_pack("{s:s}", "type", field->type == TYPE_LIST ? "array" : "map");
    if (field->type == TYPE_DECIMAL)
        return json_sprintf("decimal(%d,%d)", field->precision, field->scale);
    for (size_t i = 0; i < ARRAY_LEN(plain_types); i++)
        if (plain_types[i].type == field->type)
            return json_string(plain_types[i].name);
    return json_string("binary");
}

static json_t *member_new(const struct field *field, bool is_nullable, int64_t *last_id)
{
    json_t *metadata = json_pack("{s:o*}", "comment", json_string(field->doc));
    if (last_id) {
        json_object_set_new(metadata, MAPPING_ID, json_integer(++*last_id));
        json_object_set_new(metadata, MAPPING_NAME, json_sprintf("col-%s", uuid_random().text));
    }
    return xcheck(json_pack("{s:s, s:o, s:b, s:o}", "name", field->name, "type", type_new(field),
                            "nullable", is_nullable, "metadata", metadata));
}

static enum status check_name_is_free(const struct field *parent, size_t i, struct error *err)
{
    const char *name = parent->children[i]->name;
    while (i--) {
        if (strcasecmp(parent->children[i]->name, name) != 0)
            continue;
        error_set(
            err,
            "'%s' is needed, but Delta ignores case, so it cannot tell it from the table's '%s'",
            name, parent->children[i]->name);
        error_hint(err, "rename the table's field, or leave the schema out with 'skipSchemas'");
        return STATUS_SETUP;
    }
    return STATUS_OK;
}

struct growth {
    int64_t *last_id;
    bool in_list; /* Spark refuses to write to a table that requires fields there. */
};

/* Trees grow at the end, so a child's former self has the same place. */
static enum status grow(json_t *type, const struct field *before, const struct field *after,
                        struct growth growth, struct error *err)
{
    enum status status = STATUS_OK;
    json_t *members = json_object_get(type, "fields");
    growth.in_list |= !members;
    for (size_t i = 0; status == STATUS_OK && before != after && i < after->child_count; i++) {
        const struct field *child = after->children[i];
        const struct field *former = before && i < before->child_count ? before->children[i] : NULL;
        const struct part *part =
            members ? &(struct part){NULL, "type", "nullable"} : part_of(after, i);
        if (!former && members) {
            status = check_name_is_free(after, i, err);
            json_array_append_new(members, member_new(child, growth.in_list, growth.last_id));
        } else if (!former) {
            json_object_set_new(type, part->type, type_new(child));
        }
        json_t *entry = members ? json_array_get(members, i) : type;
        bool is_relaxed = former ? former->required && !child->required : !child->required;
        if (part->nullable && (is_relaxed || (!former && growth.in_list)))
            json_object_set_new(entry, part->nullable, json_true());
        if (status == STATUS_OK)
            status = grow(json_object_get(entry, part->type), former, child, growth, err);
    }
    return status;
}

enum status delta_schema_grow(json_t *schema, const struct field *before, const struct field *after,
                              int64_t *last_id, struct error *err)
{
    return grow(schema, before, after, (struct growth){.last_id = last_id}, err);
}

enum status delta_schema_shrink(json_t *schema, const struct field *after, json_t *properties,
                                struct error *err)
{
    json_t *members = json_object_get(schema, "fields"), *value;
    for (size_t i = json_array_size(members); i--;) {
        const char *name = member_text(json_array_get(members, i), "name"), *key;
        if (field_child(after, name))
            continue;
        json_object_foreach (properties, key, value) {
            if (!strcasestr(member_text(properties, key), name))
                continue;
            error_set(err, "the property '%s' names the column '%s'", key, name);
            error_hint(err, "take the column out of that property first");
            return STATUS_SETUP;
        }
        json_array_remove(members, i);
    }
    return STATUS_OK;
}

static enum status check_member_rules(const json_t *entry, const json_t *generated,
                                      struct error *err)
{
    static const struct {
        const char *key, *feature;
    } rules[] = {{"delta.generationExpression", "generatedColumns"},
                 {"delta.invariants", "invariants"},
                 {"delta.identity.start", "identityColumns"},
                 {"CURRENT_DEFAULT", "allowColumnDefaults"}};
    const char *name = member_text(entry, "name");
    const json_t *metadata = json_object_get(entry, "metadata");
    for (size_t i = json_object_get(generated, name) ? 1 : 0; i < ARRAY_LEN(rules); i++) {
        if (!json_object_get(metadata, rules[i].key))
            continue;
        const char *rule = member_text(metadata, rules[i].key);
        error_set(err, "the column '%s' uses the feature '%s', which Firn cannot follow there%s%s",
                  name, rules[i].feature, *rule ? ": " : "", rule);
        error_hint(err, i ? "remove that feature from the column, or use another table"
                          : "Firn computes only partition columns of the form CAST(x AS DATE)");
        return STATUS_SETUP;
    }
    return delta_schema_check_rules(json_object_get(entry, "type"), NULL, err);
}

enum status delta_schema_check_rules(const json_t *schema, const json_t *generated,
                                     struct error *err)
{
    enum status status = STATUS_OK;
    const json_t *members = json_object_get(schema, "fields");
    for (size_t i = 0; status == STATUS_OK && i < json_array_size(members); i++)
        status = check_member_rules(json_array_get(members, i), generated, err);
    for (size_t i = 0; status == STATUS_OK && json_is_object(schema) && i < ARRAY_LEN(parts); i++)
        status = delta_schema_check_rules(json_object_get(schema, parts[i].type), NULL, err);
    return status;
}

const struct field *delta_stored_child(const struct field *parent, const char *name)
{
    for (size_t i = 0; i < parent->child_count; i++)
        if (!strcmp(field_stored_name(parent->children[i]), name))
            return parent->children[i];
    return NULL;
}

bool delta_schema_holds(const struct field *now, const struct field *then)
{
    if (!now || now->type != then->type || now->precision != then->precision ||
        now->scale != then->scale)
        return false;
    for (size_t i = 0; i < then->child_count; i++) {
        const struct field *child = then->children[i];
        const char *name = field_stored_name(child);
        /* It has mostly kept its place, which saves searching a wide table. */
        bool stayed = i < now->child_count && !strcmp(field_stored_name(now->children[i]), name);
        if (!delta_schema_holds(stayed ? now->children[i] : delta_stored_child(now, name), child))
            return false;
    }
    return true;
}

int64_t delta_column_hash(const struct field *column)
{
    const char *name = field_stored_name(column);
    return (int64_t)(XXH3_64bits(name, strlen(name)) % (UINT64_C(1) << 40));
}
