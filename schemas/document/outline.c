#include "schemas/document/outline.h"

#include "schemas/document/draft.h"
#include "schemas/document/fold.h"

#include <stdlib.h>

struct reader {
    struct workspace *work;
    enum tuples tuples;
    bool has_boolean_schemas;
    const struct node *culprit; /* The first malformed value. Reading goes on without it. */
    const char *wanted;
};

struct number constant_number(const struct node *constant)
{
    struct number number;
    return number_parse(constant->text, &number) ? number : (struct number){0};
}

unsigned constant_type(const struct node *constant)
{
    static const unsigned types[] = {
        [NODE_NULL] = ADMITS_NULL,   [NODE_BOOLEAN] = ADMITS_BOOLEAN, [NODE_STRING] = ADMITS_STRING,
        [NODE_ARRAY] = ADMITS_ARRAY, [NODE_OBJECT] = ADMITS_OBJECT,
    };
    if (constant->kind != NODE_NUMBER)
        return types[constant->kind];
    struct number number = constant_number(constant);
    return number_is_whole(&number) ? ADMITS_INTEGER : ADMITS_NUMBER;
}

int constant_compare(const struct node *a, const struct node *b)
{
    if (a->kind != b->kind)
        return COMPARE(a->kind, b->kind);
    if (a->kind != NODE_NUMBER)
        return view_compare(a->text, b->text);
    struct number left = constant_number(a), right = constant_number(b);
    return number_compare(&left, &right);
}

static bool expect(struct reader *reader, const struct node *node, bool met, const char *wanted)
{
    if (!met && !reader->culprit) {
        reader->culprit = node;
        reader->wanted = wanted;
    }
    return met;
}

static const struct node *keyword(struct reader *reader, const struct node *schema,
                                  const char *name, enum node_kind kind)
{
    const struct node *value = node_get_stated(schema, name);
    return value && expect(reader, value, value->kind == kind, node_kind_name(kind)) ? value : NULL;
}

static const struct outline *read_schema(struct reader *reader, const struct node *schema);

static bool is_boolean_schema(const struct reader *reader, const struct node *schema)
{
    return reader->has_boolean_schemas && schema->kind == NODE_BOOLEAN;
}

const char *const type_names[TYPE_NAME_COUNT] = {"null",   "boolean", "integer", "number",
                                                 "string", "array",   "object"};

unsigned type_named(const struct node *name)
{
    for (size_t i = 0; i < TYPE_NAME_COUNT; i++)
        if (name->kind == NODE_STRING && view_is(name->text, type_names[i]))
            return 1U << i;
    return 0;
}

static unsigned read_type_name(struct reader *reader, const struct node *name)
{
    unsigned type = type_named(name);
    expect(reader, name, type,
           "\"null\", \"boolean\", \"integer\", \"number\", \"string\", \"array\" or \"object\"");
    return type;
}

static void read_types(struct reader *reader, const struct node *type, struct outline *out)
{
    out->typed = type != NULL;
    if (type && type->kind != NODE_ARRAY)
        out->types = read_type_name(reader, type);
    else if (type)
        NODE_EACH (name, type)
            out->types |= read_type_name(reader, name);
}

static const struct number *read_number(struct reader *reader, const struct node *schema,
                                        const char *name)
{
    const struct node *value = keyword(reader, schema, name, NODE_NUMBER);
    if (!value)
        return NULL;
    struct number *number = workspace_new(reader->work, struct number, 1);
    *number = constant_number(value);
    return number;
}

enum string_format string_format_named(struct view name)
{
    if (!name.data)
        return FORMAT_UNSTATED;
    if (view_is(name, "date"))
        return FORMAT_DATE;
    return view_is(name, "date-time") ? FORMAT_DATE_TIME : FORMAT_OTHER;
}

static int compare_constants(const void *a, const void *b)
{
    return constant_compare(*(const struct node *const *)a, *(const struct node *const *)b);
}

static void read_constants(struct reader *reader, const struct node *schema, struct outline *out)
{
    const struct node *list = keyword(reader, schema, "enum", NODE_ARRAY);
    if (!list)
        return;
    const struct node **constants = workspace_new(reader->work, const struct node *, list->count);
    NODE_EACH (constant, list)
        constants[out->constant_count++] = constant;
    qsort(constants, out->constant_count, sizeof *constants, compare_constants);
    out->constants = constants;
}

static void read_alternatives(struct reader *reader, const struct node *schema, struct outline *out)
{
    const struct node *lists[] = {keyword(reader, schema, "oneOf", NODE_ARRAY),
                                  keyword(reader, schema, "anyOf", NODE_ARRAY)};
    size_t count = (lists[0] ? lists[0]->count : 0) + (lists[1] ? lists[1]->count : 0);
    const struct outline **all = workspace_new(reader->work, const struct outline *, count);
    for (size_t i = 0; i < ARRAY_LEN(lists); i++)
        if (lists[i])
            NODE_EACH (alternative, lists[i])
                all[out->alternative_count++] = read_schema(reader, alternative);
    out->alternatives = all;
}

static const struct outline *read_items(struct reader *reader, const struct node *schema)
{
    const struct node *items = node_get_stated(schema, "items");
    if (!node_is(items, NODE_ARRAY))
        return items ? read_schema(reader, items) : NULL;
    if (reader->tuples == TUPLES_IGNORED)
        return NULL;

    const struct node *rest = node_get(schema, "additionalItems");
    const struct outline *any = node_is(rest, NODE_OBJECT) ? read_schema(reader, rest) : NULL;
    NODE_EACH (item, items) {
        const struct outline *next = read_schema(reader, item);
        any = any ? outline_widen(reader->work, any, next) : next;
    }
    return any;
}

static int compare_properties(const void *a, const void *b)
{
    return view_compare(((const struct property *)a)->key, ((const struct property *)b)->key);
}

static void read_properties(struct reader *reader, const struct node *schema, struct outline *out)
{
    const struct node *defined = keyword(reader, schema, "properties", NODE_OBJECT);
    const struct node *required = keyword(reader, schema, "required", NODE_ARRAY);
    size_t count = 0;
    const struct node **members =
        defined ? node_sorted_members(&reader->work->arena, defined, &count) : NULL;
    struct property *all =
        workspace_new(reader->work, struct property, count + (required ? required->count : 0));
    /* Snowplow's rules have no type for `true`. The property gets an additional field instead
     * (schemas/types/mapping.h), which a later version that gives it a type cannot clash with. */
    for (size_t i = 0; i < count; i++) {
        all[i].key = members[i]->key;
        if (!is_boolean_schema(reader, members[i]))
            all[i].outline = read_schema(reader, members[i]);
    }
    if (required)
        NODE_EACH (key, required)
            if (expect(reader, key, key->kind == NODE_STRING, "a property's name"))
                all[count++] = (struct property){key->text, NULL, true};

    qsort(all, count, sizeof *all, compare_properties);
    for (size_t i = 0; i < count; i++) {
        if (!i || !view_equal(all[i].key, all[out->property_count - 1].key))
            all[out->property_count++] = all[i];
        struct property *kept = &all[out->property_count - 1];
        kept->required |= all[i].required;
        kept->outline = kept->outline ? kept->outline : all[i].outline;
    }
    out->properties = all;
}

static void read_extras(struct reader *reader, const struct node *extras, struct outline *out)
{
    if (node_is(extras, NODE_BOOLEAN)) {
        out->extras = view_is(extras->text, "true") ? EXTRAS_ALLOWED : EXTRAS_FORBIDDEN;
    } else if (extras) {
        out->extras = EXTRAS_TYPED;
        out->extra = read_schema(reader, extras);
    }
}

static const struct outline *read_schema(struct reader *reader, const struct node *schema)
{
    if (workspace_exhausted(reader->work) || is_boolean_schema(reader, schema) ||
        !expect(reader, schema, schema->kind == NODE_OBJECT, "a schema, which is an object"))
        return &outline_anything;
    struct outline *out = workspace_new(reader->work, struct outline, 1);
    read_types(reader, node_get_stated(schema, "type"), out);
    out->description = node_get_string(schema, "description");
    read_constants(reader, schema, out);
    read_alternatives(reader, schema, out);
    const struct node *format = keyword(reader, schema, "format", NODE_STRING);
    out->format = string_format_named(format ? format->text : VIEW_NONE);
    out->minimum = read_number(reader, schema, "minimum");
    out->maximum = read_number(reader, schema, "maximum");
    out->multiple_of = read_number(reader, schema, "multipleOf");
    out->fractional = out->multiple_of && !number_is_whole(out->multiple_of);
    out->items = read_items(reader, schema);
    read_properties(reader, schema, out);
    read_extras(reader, node_get_stated(schema, "additionalProperties"), out);
    return out;
}

enum status outline_read(struct workspace *work, const struct doc *doc, enum tuples tuples,
                         const struct outline **out, struct error *err)
{
    struct reader reader = {work, tuples,
                            .has_boolean_schemas = draft_of(doc->root, DRAFT_4) > DRAFT_4};
    *out = read_schema(&reader, doc->root);
    if (!reader.culprit)
        return STATUS_OK;
    if (reader.culprit->key.data)
        error_set(err, "'%.*s' must be %s", VIEW_ARG(reader.culprit->key), reader.wanted);
    else
        error_set(err, "this value must be %s", reader.wanted);
    doc_prefix_error(doc, reader.culprit->offset, err);
    return STATUS_BAD_EVENT;
}
