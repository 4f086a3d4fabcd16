/* Checks of the fields that one schema gives. They walk the loader's own field tree, and look up
 * the schema's text only to say where. */
#include "model/limits.h"
#include "schemas/lint/rules.h"
#include "schemas/types/shape.h"

struct walk {
    struct lint *lint;
    const struct schema_file *file;
};

struct nodes {
    VEC_MEMBERS(const struct node *);
};

/* Adds the values of `keyword`: the schema's own, and then those of its alternatives. */
static void find_all(const struct node *schema, const char *keyword, struct nodes *out)
{
    static const char *const lists[] = {"oneOf", "anyOf"};
    if (node_get(schema, keyword))
        vec_push(out, node_get(schema, keyword));
    for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
        const struct node *list = node_get(schema, lists[i]);
        if (node_is(list, NODE_ARRAY))
            NODE_EACH (alternative, list)
                find_all(alternative, keyword, out);
    }
}

static const struct node *find_first(const struct node *schema, const char *keyword)
{
    struct nodes values = {0};
    find_all(schema, keyword, &values);
    const struct node *first = values.count ? values.items[0] : NULL;
    vec_release(&values);
    return first;
}

static void index_properties(const struct node *schema, struct map *out)
{
    struct nodes objects = {0};
    find_all(schema, "properties", &objects);
    for (size_t i = objects.count; i--;)
        if (objects.items[i]->kind == NODE_OBJECT)
            NODE_EACH (property, objects.items[i])
                map_put(out, property->key, (void *)property);
    vec_release(&objects);
}

static void check_name(const struct walk *walk, const char *name, const struct node *at)
{
    static const char *const reserved[] = {RESERVED_PREFIXES};
    const char *hint = "rename the property";
    if (strlen(name) > MAX_NAME_LENGTH)
        lint_report(walk->lint, CHECK_COLUMN_NAME, walk->file, at,
                    "the field's name has %zu characters, and BigQuery takes %d", strlen(name),
                    MAX_NAME_LENGTH)
            ->hint = hint;
    for (size_t i = 0; i < ARRAY_LEN(reserved); i++)
        if (view_starts(view_of(name), view_of(reserved[i])))
            lint_report(walk->lint, CHECK_COLUMN_NAME, walk->file, at,
                        "the field '%s' starts with '%s', which BigQuery reserves", name,
                        reserved[i])
                ->hint = hint;
}

/* Returns whether one of them explains why a field is JSON. */
static bool check_ignored_keywords(const struct walk *walk, const struct field *field,
                                   const struct node *schema)
{
    static const struct {
        const char *keyword;
        enum node_kind kind;
        bool only_in_structs; /* Elsewhere the whole object is kept, as JSON. */
        const char *effect, *hint;
    } keywords[] = {
        {"$ref", NODE_STRING, false, "is not followed", "write the schema out in its place"},
        {"allOf", NODE_ARRAY, false, "gives no type and no fields", "merge its parts into one"},
        {"patternProperties", NODE_OBJECT, true, "gives no fields, so such keys are dropped",
         "name the properties, or move them into an object without 'properties'"},
        {"additionalProperties", NODE_OBJECT, true, "gives no fields, so such keys are dropped",
         "name the properties, or move them into an object without 'properties'"},
    };
    size_t before = walk->lint->findings.count;
    for (size_t i = 0; i < ARRAY_LEN(keywords); i++) {
        const struct node *value = find_first(schema, keywords[i].keyword);
        if (node_is(value, keywords[i].kind) &&
            (field->type == TYPE_STRUCT || !keywords[i].only_in_structs))
            lint_report(walk->lint, CHECK_IGNORED_KEYWORD, walk->file, value, "'%s' %s%s",
                        keywords[i].keyword, keywords[i].effect,
                        field->type == TYPE_JSON ? ", so this is stored as JSON" : "")
                ->hint = keywords[i].hint;
    }
    return walk->lint->findings.count > before;
}

static const struct node *or_else(const struct node *node, const struct node *fallback)
{
    return node ? node : fallback;
}

static void check_field(const struct walk *walk, const struct field *field,
                        const struct node *schema, int depth);

static void check_members(const struct walk *walk, const struct field *parent,
                          const struct node *schema, int depth)
{
    if (depth == MAX_STRUCT_DEPTH)
        lint_report(walk->lint, CHECK_NESTING_DEPTH, walk->file, schema,
                    "this object is more than %d levels deep, so BigQuery gets it as JSON",
                    MAX_STRUCT_DEPTH);
    struct map properties = MAP_INIT;
    index_properties(schema, &properties);
    for (size_t i = 0; i < parent->child_count; i++) {
        const struct field *field = parent->children[i];
        const struct node *property = or_else(map_get(&properties, field->keys[0]), schema);
        for (size_t k = 1; k < field->key_count; k++)
            lint_report(walk->lint, CHECK_FIELD_COLLISION, walk->file,
                        or_else(map_get(&properties, field->keys[k]), schema),
                        "'%.*s' and '%.*s' share the field '%s', which keeps only one value",
                        VIEW_ARG(field->keys[0]), VIEW_ARG(field->keys[k]), field->name)
                ->hint = "rename one of them";
        check_name(walk, field->name, property);
        check_field(walk, field, property, depth + 1);
    }
    map_release(&properties, NULL);
}

/* `depth` counts the structs around it. */
static void check_field(const struct walk *walk, const struct field *field,
                        const struct node *schema, int depth)
{
    bool explained = check_ignored_keywords(walk, field, schema);
    if (field->type == TYPE_STRUCT) {
        check_members(walk, field, schema, depth);
    } else if (field->type == TYPE_LIST) {
        const struct node *items = or_else(find_first(schema, "items"), schema);
        if (field->children[0]->type == TYPE_LIST)
            lint_report(walk->lint, CHECK_NESTING_DEPTH, walk->file, items,
                        "this array is directly inside another, so BigQuery gets it as JSON");
        check_field(walk, field->children[0], items, depth);
    } else if (field->type == TYPE_JSON && !explained) {
        bool is_element = !field->key_count && !strcmp(field->name, "element");
        lint_report(walk->lint, CHECK_JSON_FALLBACK, walk->file, schema, "%s stored as JSON",
                    is_element ? "the array's items are" : "this is")
            ->hint = "give it one type; give an object 'properties', and an array 'items'";
    }
}

void lint_fields(struct lint *lint, const struct schema_file *file, bool sound)
{
    struct arena arena = ARENA_INIT;
    struct error err = ERROR_INIT;
    const struct field *shape;
    if (shape_build(&file->doc, ROLE_EVENT, SHAPE_FAMILY, &arena, &shape, &err) == STATUS_OK)
        check_field(&(struct walk){lint, file}, shape, file->doc.root, 0);
    else if (sound)
        lint_report(lint, CHECK_UNUSABLE_SCHEMA, file, NULL, "its events would all fail: %s",
                    err.text);
    arena_release(&arena);
}
