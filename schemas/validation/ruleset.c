#include "schemas/validation/compiler.h"

/* A subschema whose keywords are being read. */
struct reader {
    struct compiler *compiler;
    struct arena *arena;
    struct rule *rule;
    const struct document *document;
    enum draft draft;
};

static struct lexer lexer_for(struct compiler *compiler, struct view text)
{
    if (compiler->index.text.data != text.data || compiler->index.text.len != text.len)
        text_index_build(&compiler->index, text);
    return lexer_over(&compiler->index, text);
}

void compiler_flaw(struct compiler *compiler, const struct document *document,
                   const struct node *node, const char *format, ...)
{
    compiler->flawed = true;
    if (compiler->flaws->count == MAX_VIOLATIONS)
        return;
    struct instance instance = {lexer_for(compiler, document->doc.text), "the schema"};
    va_list args;
    va_start(args, format);
    violations_add(compiler->flaws, &instance, document->doc.text.data + node->offset,
                   node->key.data ? arena_string(&compiler->flaws->arena, node->key) : "type",
                   format, args);
    va_end(args);
    vec_last(compiler->flaws)->document = document;
}

#define flaw(reader, ...) compiler_flaw((reader)->compiler, (reader)->document, __VA_ARGS__)

/* A new rule accepts anything. */
static struct rule *rule_new(struct ruleset *ruleset, const struct subschema *source)
{
    const struct range any = {0, SIZE_MAX};
    struct rule *rule = arena_new(&ruleset->arena, struct rule, 1);
    *rule = (struct rule){.source = source,
                          .types = ADMITS_ANYTHING,
                          .length = any,
                          .item_count = any,
                          .key_count = any};
    vec_push(&ruleset->rules, rule);
    return rule;
}

/* The rule's keywords are read later, so that a chain of references takes no stack. */
static const struct rule *rule_for(struct compiler *compiler, const struct subschema *schema)
{
    struct rule *rule = map_get(&compiler->by_source, VIEW_OF_OBJECT(schema));
    if (!rule && compiler->ruleset->rules.count < MAX_RULES) {
        rule = rule_new(compiler->ruleset, schema);
        map_put(&compiler->by_source, VIEW_OF_OBJECT(schema), rule);
    } else if (!rule && !compiler->flawed) {
        const struct document *own = compiler->bundle->document;
        compiler_flaw(compiler, own, own->doc.root, "has more than 100,000 schemas within it");
    }
    return rule;
}

static bool expect(struct reader *reader, const struct node *node, enum node_kind kind)
{
    if (node->kind != kind)
        flaw(reader, node, "must be %s", node_kind_name(kind));
    return node->kind == kind;
}

static const struct node *stated(struct reader *reader, const char *name)
{
    return subschema_keyword(reader->rule->source, name);
}

static const struct node *keyword(struct reader *reader, const char *name, enum node_kind kind)
{
    const struct node *value = stated(reader, name);
    return value && expect(reader, value, kind) ? value : NULL;
}

static bool flag(struct reader *reader, const char *name)
{
    const struct node *value = keyword(reader, name, NODE_BOOLEAN);
    return value && view_is(value->text, "true");
}

static const struct rule *subschema(struct reader *reader, const struct node *schema)
{
    if (!schema)
        return NULL;
    const struct subschema *found = bundle_find(reader->compiler->bundle, schema);
    if (found && (schema->kind == NODE_OBJECT || reader->draft > DRAFT_4))
        return rule_for(reader->compiler, found);
    flaw(reader, schema, "must be an object%s", reader->draft > DRAFT_4 ? " or a boolean" : "");
    return NULL;
}

static struct rules subschemas(struct reader *reader, const char *name)
{
    const struct node *list = keyword(reader, name, NODE_ARRAY);
    struct rules rules = {0};
    if (!list)
        return rules;
    rules.items = arena_new(reader->arena, const struct rule *, list->count);
    NODE_EACH (schema, list)
        rules.items[rules.count++] = subschema(reader, schema);
    return rules;
}

static void add_to_all_of(struct reader *reader, const struct rule *member)
{
    struct rules *all = &reader->rule->all_of;
    const struct rule **items = arena_new(reader->arena, const struct rule *, all->count + 1);
    for (size_t i = 0; i < all->count; i++)
        items[i] = all->items[i];
    items[all->count++] = member;
    all->items = items;
}

/* The members of an object-valued keyword; of repeated keys, the last. */
static const struct node **members(struct reader *reader, const char *name, size_t *count)
{
    const struct node *object = keyword(reader, name, NODE_OBJECT);
    *count = 0;
    return object ? node_sorted_members(reader->arena, object, count) : NULL;
}

static unsigned read_type(struct reader *reader, const struct node *name)
{
    unsigned type = type_named(name);
    if (!type)
        flaw(reader, name, "is not the name of a type");
    return type == ADMITS_NUMBER ? ADMITS_NUMBER | ADMITS_INTEGER : type;
}

static unsigned read_types(struct reader *reader)
{
    const struct node *type = stated(reader, "type");
    if (!node_is(type, NODE_ARRAY))
        return type ? read_type(reader, type) : ADMITS_ANYTHING;
    unsigned types = 0;
    NODE_EACH (name, type)
        types |= read_type(reader, name);
    return types;
}

static void set_constants(struct compiler *compiler, struct rule *rule, const struct node *list)
{
    rule->constants = list;
    NODE_EACH (constant, list) {
        if (constant->kind == NODE_STRING) {
            map_put(&rule->strings, constant->text, rule);
            continue;
        }
        struct lexer lexer = lexer_for(compiler, constant->text);
        uint128 digest = digest_value(&compiler->digester, &lexer);
        map_put(&rule->digests, VIEW_OF_OBJECT(digest), rule);
    }
}

static void read_constants(struct reader *reader, struct rule *rule)
{
    const struct node *list = keyword(reader, "enum", NODE_ARRAY);
    const struct node *constant = stated(reader, "const");
    if (list)
        set_constants(reader->compiler, rule, list);
    if (!constant)
        return;
    if (list) {
        rule = rule_new(reader->compiler->ruleset, rule->source);
        add_to_all_of(reader, rule);
    }
    struct node *nodes = arena_new(reader->arena, struct node, 2);
    nodes[0] = nodes[1] = *constant;
    nodes[0].kind = NODE_ARRAY;
    nodes[0].first = &nodes[1];
    nodes[1].next = NULL;
    set_constants(reader->compiler, rule, nodes);
}

static struct bound read_number(struct reader *reader, const char *name)
{
    const struct node *value = keyword(reader, name, NODE_NUMBER);
    return value ? (struct bound){value->text, constant_number(value), false, name}
                 : (struct bound){0};
}

/* `side` is 1 for a maximum, and -1 for a minimum. Draft 4's boolean form of the exclusive keyword
 * is understood in every draft. Of two numbers, the tighter counts. */
static struct bound read_bound(struct reader *reader, const char *name, const char *exclusive_name,
                               int side)
{
    struct bound bound = read_number(reader, name);
    if (reader->draft == DRAFT_4 || node_is(stated(reader, exclusive_name), NODE_BOOLEAN)) {
        bound.exclusive = bound.text.data && flag(reader, exclusive_name);
        return bound;
    }
    struct bound exclusive = read_number(reader, exclusive_name);
    exclusive.exclusive = true;
    if (!exclusive.text.data ||
        (bound.text.data && side * number_compare(&bound.value, &exclusive.value) < 0))
        return bound;
    return exclusive;
}

static void read_number_keywords(struct reader *reader, struct rule *rule)
{
    rule->minimum = read_bound(reader, "minimum", "exclusiveMinimum", -1);
    rule->maximum = read_bound(reader, "maximum", "exclusiveMaximum", 1);
    rule->multiple_of = read_number(reader, "multipleOf");
    const struct number *factor = &rule->multiple_of.value;
    if (rule->multiple_of.text.data && (factor->negative || !factor->digit_count))
        flaw(reader, stated(reader, "multipleOf"), "must be more than 0");
}

static size_t read_count(struct reader *reader, const char *name, size_t otherwise)
{
    const struct node *value = keyword(reader, name, NODE_NUMBER);
    if (!value)
        return otherwise;
    struct number number = constant_number(value);
    int64_t count;
    if (!number_is_whole(&number) || (number.negative && number.digit_count))
        flaw(reader, value, "must be a whole number, 0 or more");
    return parse_int64(value->text, &count) ? (size_t)count : SIZE_MAX;
}

static struct range read_range(struct reader *reader, const char *least, const char *most)
{
    return (struct range){read_count(reader, least, 0), read_count(reader, most, SIZE_MAX)};
}

static const struct pattern *read_pattern(struct reader *reader, const struct node *node,
                                          struct view text)
{
    struct error err;
    struct pattern *pattern = pattern_new(text, &err);
    if (pattern)
        vec_push(&reader->compiler->ruleset->patterns, pattern);
    else
        flaw(reader, node, "is no regular expression: %s", err.text);
    return pattern;
}

static void read_string_keywords(struct reader *reader, struct rule *rule)
{
    const struct node *pattern = keyword(reader, "pattern", NODE_STRING);
    const struct node *format = keyword(reader, "format", NODE_STRING);
    rule->length = read_range(reader, "minLength", "maxLength");
    rule->pattern = pattern ? read_pattern(reader, pattern, pattern->text) : NULL;
    if (format && draft_asserts_formats(reader->draft))
        rule->format = format_named(format->text);
}

static struct others read_others(struct reader *reader, const char *name)
{
    const struct node *value = stated(reader, name);
    if (node_is(value, NODE_BOOLEAN))
        return (struct others){.keyword = name, .forbidden = view_is(value->text, "false")};
    return (struct others){.keyword = value ? name : NULL, .rule = subschema(reader, value)};
}

static void read_items(struct reader *reader, struct rule *rule)
{
    const struct node *items = stated(reader, "items");
    rule->other_items = read_others(reader, "additionalItems");
    if (!node_is(items, NODE_ARRAY)) {
        rule->tuple = subschemas(reader, "prefixItems");
        rule->other_items = read_others(reader, "items");
    } else if (reader->draft < DRAFT_2020) {
        rule->tuple = subschemas(reader, "items");
    } else {
        flaw(reader, items,
             "must be one schema in draft 2020-12; rename it to 'prefixItems', or "
             "name an earlier draft in '$schema'");
    }
}

static void read_array_keywords(struct reader *reader, struct rule *rule)
{
    rule->item_count = read_range(reader, "minItems", "maxItems");
    rule->unique_items = flag(reader, "uniqueItems");
    read_items(reader, rule);
    rule->contained = subschema(reader, stated(reader, "contains"));
    rule->contained_count = (struct range){read_count(reader, "minContains", 1),
                                           read_count(reader, "maxContains", SIZE_MAX)};
    rule->unevaluated_items = read_others(reader, "unevaluatedItems");
}

static struct named_key *name_key(struct reader *reader, struct view name)
{
    struct rule *rule = reader->rule;
    struct named_key *key = map_get(&rule->keys_by_name, name);
    if (!key) {
        key = arena_new(reader->arena, struct named_key, 1);
        *key = (struct named_key){.name = name, .index = rule->keys.count};
        vec_push(&rule->keys, key);
        map_put(&rule->keys_by_name, name, key);
    }
    return key;
}

static void read_required(struct reader *reader, const struct node *names)
{
    NODE_EACH (name, names) {
        if (!expect(reader, name, NODE_STRING))
            continue;
        struct named_key *key = name_key(reader, name->text);
        reader->rule->required_count += !key->required;
        key->required = true;
    }
}

static void read_dependency(struct reader *reader, const struct node *dependency)
{
    struct named_key *key = name_key(reader, dependency->key);
    reader->rule->has_dependencies = true;
    if (dependency->kind != NODE_ARRAY) {
        key->needs_rule = subschema(reader, dependency);
        return;
    }
    key->needs_keys = dependency;
    NODE_EACH (name, dependency)
        if (expect(reader, name, NODE_STRING))
            name_key(reader, name->text);
}

static void read_object_keywords(struct reader *reader, struct rule *rule)
{
    size_t count;
    rule->key_count = read_range(reader, "minProperties", "maxProperties");
    rule->other_keys = read_others(reader, "additionalProperties");
    const struct node *required = keyword(reader, "required", NODE_ARRAY);
    if (required)
        read_required(reader, required);

    const struct node **all = members(reader, "properties", &count);
    for (size_t i = 0; i < count; i++)
        name_key(reader, all[i]->key)->rule = subschema(reader, all[i]);
    all = members(reader, "patternProperties", &count);
    for (size_t i = 0; i < count; i++)
        vec_push(&rule->patterned, (struct pattern_rule){read_pattern(reader, all[i], all[i]->key),
                                                         subschema(reader, all[i])});
    all = members(reader, "dependencies", &count);
    for (size_t i = 0; i < count; i++)
        read_dependency(reader, all[i]);
    all = members(reader, "dependentRequired", &count);
    for (size_t i = 0; i < count; i++)
        if (expect(reader, all[i], NODE_ARRAY))
            read_dependency(reader, all[i]);
    all = members(reader, "dependentSchemas", &count);
    for (size_t i = 0; i < count; i++)
        if (subschema(reader, all[i]))
            read_dependency(reader, all[i]);
    rule->key_names = subschema(reader, stated(reader, "propertyNames"));
    rule->unevaluated_keys = read_others(reader, "unevaluatedProperties");
}

static const struct rule *follow(struct reader *reader, const struct reference *reference)
{
    if (reference->problem)
        flaw(reader, reference->keyword, "%s", reference->problem);
    return reference->target ? rule_for(reader->compiler, reference->target) : NULL;
}

static bool only_refers(const struct subschema *schema)
{
    if (!schema->ref.keyword || draft_ignores_ref_siblings(schema->resource->draft))
        return schema->ref.keyword;
    NODE_EACH (member, schema->node) {
        const struct keyword *known = keyword_named(member->key);
        if (member != schema->ref.keyword && known && keyword_asserts(known))
            return false;
    }
    return true;
}

static void read_references(struct reader *reader, struct rule *rule)
{
    const struct reference *dynamic = &rule->source->dynamic_ref;
    if (keyword(reader, "$ref", NODE_STRING))
        add_to_all_of(reader, follow(reader, &rule->source->ref));
    if (!keyword(reader, "$dynamicRef", NODE_STRING) &&
        !keyword(reader, "$recursiveRef", NODE_STRING))
        return;
    if (dynamic->anchor) {
        rule->dynamic_default = follow(reader, dynamic);
        rule->dynamic_name = dynamic->anchor->name;
    } else {
        add_to_all_of(reader, follow(reader, dynamic));
    }
}

static void read_keywords(struct reader *reader, struct rule *rule)
{
    rule->types = read_types(reader);
    rule->all_of = subschemas(reader, "allOf");
    rule->any_of = subschemas(reader, "anyOf");
    rule->one_of = subschemas(reader, "oneOf");
    rule->negated = subschema(reader, stated(reader, "not"));
    rule->condition = subschema(reader, stated(reader, "if"));
    if (rule->condition) {
        rule->then = subschema(reader, stated(reader, "then"));
        rule->otherwise = subschema(reader, stated(reader, "else"));
    }
    read_references(reader, rule);
    read_constants(reader, rule);
    read_number_keywords(reader, rule);
    read_string_keywords(reader, rule);
    read_array_keywords(reader, rule);
    read_object_keywords(reader, rule);
    rule->rereads = rule->all_of.count || rule->any_of.count || rule->one_of.count ||
                    rule->negated || rule->condition || rule->dynamic_default ||
                    rule->unevaluated_items.keyword || rule->unevaluated_keys.keyword;
}

/* A definition that nothing refers to is compiled too, so that its flaws are found. */
static void read_definitions(struct reader *reader, const char *name)
{
    size_t count;
    const struct node **definitions = members(reader, name, &count);
    for (size_t i = 0; i < count; i++)
        subschema(reader, definitions[i]);
}

static const struct map *dynamic_anchors_of(struct compiler *compiler,
                                            const struct resource *resource)
{
    struct ruleset *ruleset = compiler->ruleset;
    struct map *anchors = map_get(&ruleset->anchors_by_resource, VIEW_OF_OBJECT(resource));
    if (anchors || !resource->dynamic_anchors)
        return anchors;
    anchors = arena_new(&ruleset->arena, struct map, 1);
    map_put(&ruleset->anchors_by_resource, VIEW_OF_OBJECT(resource), anchors);
    for (const struct dynamic_anchor *each = resource->dynamic_anchors; each; each = each->next) {
        const struct rule *rule = rule_for(compiler, each->schema);
        if (rule)
            map_put(anchors, each->name, (void *)rule);
    }
    return anchors;
}

static void read_rule(struct compiler *compiler, struct rule *rule)
{
    const struct subschema *source = rule->source;
    struct reader reader = {compiler, &compiler->ruleset->arena, rule, source->resource->document,
                            source->resource->draft};
    if (source->node->kind == NODE_BOOLEAN) {
        rule->types = view_is(source->node->text, "true") ? ADMITS_ANYTHING : 0;
        return;
    }
    rule->dynamic_anchors = dynamic_anchors_of(compiler, source->resource);
    if (only_refers(source))
        rule->target = follow(&reader, &source->ref);
    else
        read_keywords(&reader, rule);
    find_neglected(compiler->ruleset, source);
    if (reader.document == compiler->bundle->document) {
        read_definitions(&reader, "definitions");
        read_definitions(&reader, "$defs");
    }
}

void ruleset_compile(struct ruleset *out, const struct bundle *bundle, struct violations *flaws)
{
    *out = (struct ruleset){0};
    struct compiler compiler = {.ruleset = out, .bundle = bundle, .flaws = flaws};
    struct reader outside = {
        .compiler = &compiler, .document = bundle->document, .draft = bundle->draft};
    const struct rule *root = subschema(&outside, bundle->document->doc.root);
    /* Reading a rule may add more to the list. One that was made for a `const` is complete. */
    for (size_t i = 0; i < out->rules.count; i++)
        if (!out->rules.items[i]->constants)
            read_rule(&compiler, out->rules.items[i]);
    check_loops(&compiler);
    out->root = compiler.flawed ? NULL : root;

    digester_release(&compiler.digester);
    map_release(&compiler.by_source, NULL);
    text_index_release(&compiler.index);
}

static void release_anchors(void *anchors)
{
    map_release(anchors, NULL);
}

enum status ruleset_compile_or_fail(struct ruleset *out, const struct bundle *bundle,
                                    struct error *err)
{
    struct violations flaws = {0};
    ruleset_compile(out, bundle, &flaws);
    if (flaws.count) {
        error_set(err, "%s", flaws.items[0].message);
        bundle_prefix_error(bundle, flaws.items[0].document, flaws.items[0].offset, err);
    }
    violations_release(&flaws);
    return out->root ? STATUS_OK : STATUS_BAD_EVENT;
}

void ruleset_release(struct ruleset *ruleset)
{
    VEC_EACH (rule, &ruleset->rules) {
        map_release(&(*rule)->strings, NULL);
        map_release(&(*rule)->digests, NULL);
        map_release(&(*rule)->keys_by_name, NULL);
        vec_release(&(*rule)->keys);
        vec_release(&(*rule)->patterned);
    }
    VEC_EACH (pattern, &ruleset->patterns)
        pattern_free(*pattern);
    map_release(&ruleset->anchors_by_resource, release_anchors);
    vec_release(&ruleset->neglected);
    vec_release(&ruleset->rules);
    vec_release(&ruleset->patterns);
    arena_release(&ruleset->arena);
    ruleset->root = NULL;
}

void buf_add_types(struct buf *out, unsigned types)
{
    if (types & ADMITS_NUMBER)
        types &= ~ADMITS_INTEGER;
    if (!types)
        buf_add_string(out, "none");
    /* From the top, which puts null last. */
    for (int bit = TYPE_NAME_COUNT - 1; bit >= 0; bit--)
        if (types & 1U << bit)
            buf_printf(out, "%s%s", type_names[bit], types & ((1U << bit) - 1) ? " or " : "");
}
