/* The checks of igluctl. They visit the parts of a schema that it visits, which leaves out anyOf,
 * allOf and definitions, so that a schema that passed them there passes them here. */
#include "base/map.h"
#include "schemas/document/outline.h"
#include "schemas/lint/rules.h"
#include "schemas/types/names.h"
#include "schemas/validation/formats.h"

/* One schema within a file. */
struct site {
    struct lint *lint;
    const struct schema_file *file;
    const struct node *schema;
    bool is_plain; /* The file is not a self-describing schema. */
};

#define report(site, check, node, ...)                                                             \
    lint_report((site)->lint, check, (site)->file, node, __VA_ARGS__)

static bool has_type(const struct node *schema, const char *name)
{
    const struct node *type = node_get(schema, "type");
    if (!node_is(type, NODE_ARRAY))
        return type && view_is(type->text, name);
    NODE_EACH (item, type)
        if (item->kind == NODE_STRING && view_is(item->text, name))
            return true;
    return false;
}

static bool exceeds(const struct node *a, const struct node *b)
{
    return node_is(a, NODE_NUMBER) && node_is(b, NODE_NUMBER) && constant_compare(a, b) > 0;
}

static void check_bounds(const struct site *site)
{
    static const struct {
        enum check check;
        const char *least, *most;
    } pairs[] = {
        {CHECK_NUMERIC_MINIMUM_MAXIMUM, "minimum", "maximum"},
        {CHECK_STRING_MIN_MAX_LENGTH, "minLength", "maxLength"},
        {CHECK_ARRAY_MIN_MAX_ITEMS, "minItems", "maxItems"},
    };
    for (size_t i = 0; i < ARRAY_LEN(pairs); i++) {
        const struct node *least = node_get(site->schema, pairs[i].least);
        const struct node *most = node_get(site->schema, pairs[i].most);
        if (exceeds(least, most))
            report(site, pairs[i].check, least, "'%s' is %.*s, which is above '%s', %.*s",
                   pairs[i].least, VIEW_ARG(least->text), pairs[i].most, VIEW_ARG(most->text));
    }
}

static void check_keywords_fit_type(const struct site *site)
{
    static const struct {
        enum check check;
        const char *type, *keywords[5];
    } kinds[] = {
        {CHECK_NUMERIC_PROPERTIES, "number", {"multipleOf", "minimum", "maximum"}},
        {CHECK_STRING_PROPERTIES, "string", {"maxLength", "minLength", "pattern", "format"}},
        {CHECK_ARRAY_PROPERTIES, "array", {"items", "additionalItems", "minItems", "maxItems"}},
        {CHECK_OBJECT_PROPERTIES,
         "object",
         {"properties", "additionalProperties", "required", "patternProperties"}},
    };
    const struct node *schema = site->schema;
    if (!node_get_stated(schema, "type"))
        return;
    for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
        if (has_type(schema, kinds[i].type) ||
            (kinds[i].check == CHECK_NUMERIC_PROPERTIES && has_type(schema, "integer")))
            continue;
        for (const char *const *keyword = kinds[i].keywords; *keyword; keyword++) {
            /* Outside Iglu, numbers have formats too, such as int64. */
            if (!node_get_stated(schema, *keyword) ||
                (site->is_plain && !strcmp(*keyword, "format")))
                continue;
            struct finding *finding =
                report(site, kinds[i].check, node_get_stated(schema, *keyword),
                       "'%s' has no effect, since the type is not %s", *keyword, kinds[i].type);
            finding->hint = "correct the type, or remove the keyword";
            if (site->is_plain)
                finding->severity = SEVERITY_WARNING;
        }
    }
}

static void check_scalars(const struct site *site)
{
    static const struct node redshift_limit = {.kind = NODE_NUMBER, .text = {"65535", 5}};
    const struct node *schema = site->schema;
    const struct node *format = node_get_stated(schema, "format"),
                      *length = node_get_stated(schema, "maxLength");
    bool known = format && format_named(format->text);
    if (node_is(format, NODE_STRING) && !known)
        report(site, CHECK_UNKNOWN_FORMATS, format, "the format '%.*s' is not known",
               VIEW_ARG(format->text))
            ->hint = "the formats are date-time, date, email, hostname, ipv4, ipv6, uri and uuid";

    if (has_type(schema, "string") && !length && !known && !node_get_stated(schema, "enum"))
        report(site, CHECK_STRING_LENGTH, schema,
               "this string has no 'maxLength', 'enum' or known 'format'");
    if (has_type(schema, "string") && exceeds(length, &redshift_limit))
        report(site, CHECK_STRING_MAX_LENGTH_RANGE, length,
               "'maxLength' is above 65535, the most that Redshift holds");
    if ((has_type(schema, "number") || has_type(schema, "integer")) &&
        !(node_get_stated(schema, "minimum") && node_get_stated(schema, "maximum")))
        report(site, CHECK_NUMERIC_MIN_MAX, schema, "this number lacks a 'minimum' or a 'maximum'");
}

static bool suits_column(char c)
{
    return is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static void check_property_name(const struct site *site, const struct node *property)
{
    struct view key = property->key;
    size_t plain = 0;
    while (plain < key.len && suits_column(key.data[plain]))
        plain++;
    if (plain < key.len)
        report(site, CHECK_BQ_DISALLOWED_CHARACTERS, property,
               "'%.*s' has a character that no column can have, so its field is '%s'",
               VIEW_ARG(key), property_field_name(&site->lint->arena, key));
    if (key.len && (!plain || is_digit(key.data[0])))
        report(site, CHECK_BQ_ILLEGAL_START, property,
               "'%.*s' starts as no column can, so its field is '%s'", VIEW_ARG(key),
               property_field_name(&site->lint->arena, key));
}

static void check_required(const struct site *site, const struct node *properties,
                           const struct node *required)
{
    const struct node *extras = node_get(site->schema, "additionalProperties");
    bool closed = node_is(extras, NODE_BOOLEAN) && view_is(extras->text, "false") &&
                  !node_get_stated(site->schema, "patternProperties");
    struct map defined = MAP_INIT, demanded = MAP_INIT;
    NODE_EACH (property, properties)
        map_put(&defined, property->key, (void *)property);
    NODE_EACH (name, required) {
        map_put(&demanded, name->text, (void *)name);
        if (closed && name->kind == NODE_STRING && !map_get(&defined, name->text))
            report(site, CHECK_REQUIRED_PROPERTIES_EXIST, name,
                   "'%.*s' is required but not among the properties, so no data can be valid",
                   VIEW_ARG(name->text));
    }
    NODE_EACH (property, properties)
        if (!site->is_plain && !map_get(&demanded, property->key) && !has_type(property, "null"))
            report(site, CHECK_OPTIONAL_NULL, property,
                   "'%.*s' is optional, but its type does not include null",
                   VIEW_ARG(property->key));
    map_release(&defined, NULL);
    map_release(&demanded, NULL);
}

static void check_properties(const struct site *site)
{
    const struct node *properties = node_get(site->schema, "properties");
    const struct node *required = node_get(site->schema, "required");
    if (!node_is(properties, NODE_OBJECT))
        return;
    NODE_EACH (property, properties)
        if (!site->is_plain && site->lint->mapping != MAPPING_FULL)
            check_property_name(site, property);
    if (node_is(required, NODE_ARRAY))
        check_required(site, properties, required);
}

static void visit(struct site site, const struct node *schema)
{
    static const struct {
        const char *keyword;
        enum node_kind holder; /* If the value is of this kind, it holds several schemas. */
    } parts[] = {
        {"items", NODE_ARRAY},          {"oneOf", NODE_ARRAY},
        {"properties", NODE_OBJECT},    {"patternProperties", NODE_OBJECT},
        {"additionalItems", NODE_NULL}, {"additionalProperties", NODE_NULL},
    };
    if (!node_is(schema, NODE_OBJECT))
        return;
    site.schema = schema;
    check_bounds(&site);
    check_keywords_fit_type(&site);
    check_scalars(&site);
    check_properties(&site);
    if (!node_get_stated(schema, "description"))
        report(&site, CHECK_DESCRIPTION, schema, "there is no 'description'");

    for (size_t i = 0; i < ARRAY_LEN(parts); i++) {
        const struct node *part = node_get(schema, parts[i].keyword);
        if (node_is(part, parts[i].holder))
            NODE_EACH (child, part)
                visit(site, child);
        else
            visit(site, part);
    }
}

void lint_as_igluctl(struct lint *lint, const struct schema_file *file)
{
    const struct node *root = file->doc.root, *uri = node_get(root, "$schema");
    struct site site = {lint, file, root, false};
    if (root->kind != NODE_OBJECT)
        return;
    if (!uri || !view_is(uri->text, IGLU_META_SCHEMA "#"))
        report(&site, CHECK_SCHEMA_URI, uri, "'$schema' is %s", uri ? "not Iglu's" : "missing")
            ->hint = "write \"$schema\": \"" IGLU_META_SCHEMA "#\"";
    if (!node_get_stated(root, "properties") || !view_is(node_get_string(root, "type"), "object"))
        report(&site, CHECK_ROOT_OBJECT, root,
               "the root should have the type 'object', and 'properties'");
    visit(site, root);
}

void lint_contradictions(struct lint *lint, const struct schema_file *file,
                         const struct bundle *bundle)
{
    for (size_t i = 0; i < bundle->subschema_count; i++) {
        struct site site = {lint, file, bundle->subschemas[i]->node, true};
        if (bundle->subschemas[i]->resource->document != bundle->document)
            continue;
        check_bounds(&site);
        check_keywords_fit_type(&site);
        check_properties(&site);
    }
}
