#include "schemas/validation/compiler.h"

enum { MAX_RULES = 100000 };

/* A schema whose keywords are being read. */
struct draft {
    struct compiler *compiler;
    struct rule *rule;
    struct view base;
};

void compiler_flaw(struct compiler *compiler, const struct node *node, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    violations_add(
        compiler->flaws, &compiler->subject, compiler->ruleset->doc.text.data + node->offset,
        node->key.data ? arena_string(&compiler->flaws->arena, node->key) : "type", format, args);
    va_end(args);
    compiler->flawed = true;
}

static bool expect(struct draft *draft, const struct node *node, enum node_kind kind)
{
    if (node->kind != kind)
        compiler_flaw(draft->compiler, node, "must be %s", node_kind_name(kind));
    return node->kind == kind;
}

static const struct node *keyword(struct draft *draft, const char *name, enum node_kind kind)
{
    const struct node *value = stated_keyword(draft->rule->source, name);
    return value && expect(draft, value, kind) ? value : NULL;
}

static bool flag(struct draft *draft, const char *name)
{
    const struct node *value = keyword(draft, name, NODE_BOOLEAN);
    return value && view_is(value->text, "true");
}

static const struct rule *subschema(struct draft *draft, const struct node *schema)
{
    return schema ? compile_schema(draft->compiler, schema, draft->base) : NULL;
}

static struct rules subschemas(struct draft *draft, const char *name)
{
    const struct node *list = keyword(draft, name, NODE_ARRAY);
    struct rules rules = {0};
    if (!list)
        return rules;
    rules.items = arena_new(&draft->compiler->ruleset->arena, const struct rule *, list->count);
    NODE_EACH (schema, list)
        rules.items[rules.count++] = subschema(draft, schema);
    return rules;
}

/* The members of an object-valued keyword; of repeated keys, the last. */
static const struct node **members(struct draft *draft, const char *name, size_t *count)
{
    const struct node *object = keyword(draft, name, NODE_OBJECT);
    *count = 0;
    return object ? node_sorted_members(&draft->compiler->ruleset->arena, object, count) : NULL;
}

static unsigned read_type(struct draft *draft, const struct node *name)
{
    unsigned type = type_named(name);
    if (!type)
        compiler_flaw(draft->compiler, name, "is not the name of a type");
    return type == ADMITS_NUMBER ? ADMITS_NUMBER | ADMITS_INTEGER : type;
}

static unsigned read_types(struct draft *draft)
{
    const struct node *type = stated_keyword(draft->rule->source, "type");
    if (!node_is(type, NODE_ARRAY))
        return type ? read_type(draft, type) : ADMITS_ANYTHING;
    unsigned types = 0;
    NODE_EACH (name, type)
        types |= read_type(draft, name);
    return types;
}

static void read_constants(struct draft *draft, struct rule *rule)
{
    rule->constants = keyword(draft, "enum", NODE_ARRAY);
    if (!rule->constants)
        return;
    NODE_EACH (constant, rule->constants) {
        if (constant->kind == NODE_STRING) {
            map_put(&rule->strings, constant->text, rule);
            continue;
        }
        struct lexer lexer = lexer_over(draft->compiler->subject.lexer.index, constant->text);
        uint128 digest = digest_value(&draft->compiler->digester, &lexer);
        map_put(&rule->digests, digest_bytes(&digest), rule);
    }
}

static struct bound read_bound(struct draft *draft, const char *name, const char *exclusive)
{
    const struct node *value = keyword(draft, name, NODE_NUMBER);
    if (!value)
        return (struct bound){0};
    return (struct bound){value->text, constant_number(value), exclusive && flag(draft, exclusive)};
}

static void read_number_keywords(struct draft *draft, struct rule *rule)
{
    rule->minimum = read_bound(draft, "minimum", "exclusiveMinimum");
    rule->maximum = read_bound(draft, "maximum", "exclusiveMaximum");
    rule->multiple_of = read_bound(draft, "multipleOf", NULL);
    const struct number *factor = &rule->multiple_of.value;
    if (rule->multiple_of.text.data && (factor->negative || !factor->digit_count))
        compiler_flaw(draft->compiler, node_get(rule->source, "multipleOf"), "must be more than 0");
}

static size_t read_count(struct draft *draft, const char *name, size_t otherwise)
{
    const struct node *value = keyword(draft, name, NODE_NUMBER);
    if (!value)
        return otherwise;
    struct number number = constant_number(value);
    int64_t count;
    if (!number_is_whole(&number) || (number.negative && number.digit_count))
        compiler_flaw(draft->compiler, value, "must be a whole number, 0 or more");
    return parse_int64(value->text, &count) ? (size_t)count : SIZE_MAX;
}

static struct range read_range(struct draft *draft, const char *least, const char *most)
{
    return (struct range){read_count(draft, least, 0), read_count(draft, most, SIZE_MAX)};
}

static const struct pattern *read_pattern(struct draft *draft, const struct node *node,
                                          struct view text)
{
    struct error err;
    struct pattern *pattern = pattern_new(text, &err);
    if (pattern)
        vec_push(&draft->compiler->ruleset->patterns, pattern);
    else
        compiler_flaw(draft->compiler, node, "is no regular expression: %s", err.text);
    return pattern;
}

static void read_string_keywords(struct draft *draft, struct rule *rule)
{
    const struct node *pattern = keyword(draft, "pattern", NODE_STRING);
    const struct node *format = keyword(draft, "format", NODE_STRING);
    rule->length = read_range(draft, "minLength", "maxLength");
    rule->pattern = pattern ? read_pattern(draft, pattern, pattern->text) : NULL;
    rule->format = format ? format_named(format->text) : NULL;
}

static struct others read_others(struct draft *draft, const char *name)
{
    const struct node *value = stated_keyword(draft->rule->source, name);
    if (node_is(value, NODE_BOOLEAN))
        return (struct others){.forbidden = view_is(value->text, "false")};
    return (struct others){.rule = subschema(draft, value)};
}

static void read_array_keywords(struct draft *draft, struct rule *rule)
{
    rule->item_count = read_range(draft, "minItems", "maxItems");
    rule->unique_items = flag(draft, "uniqueItems");
    rule->other_items = read_others(draft, "additionalItems");
    const struct node *items = stated_keyword(rule->source, "items");
    if (node_is(items, NODE_ARRAY))
        rule->tuple = subschemas(draft, "items");
    else
        rule->other_items = (struct others){.rule = subschema(draft, items)};
}

static struct named_key *name_key(struct draft *draft, struct view name)
{
    struct rule *rule = draft->rule;
    struct named_key *key = map_get(&rule->keys_by_name, name);
    if (!key) {
        key = arena_new(&draft->compiler->ruleset->arena, struct named_key, 1);
        *key = (struct named_key){.name = name, .index = rule->keys.count};
        vec_push(&rule->keys, key);
        map_put(&rule->keys_by_name, name, key);
    }
    return key;
}

static void read_required(struct draft *draft, const struct node *names)
{
    NODE_EACH (name, names) {
        if (!expect(draft, name, NODE_STRING))
            continue;
        struct named_key *key = name_key(draft, name->text);
        draft->rule->required_count += !key->required;
        key->required = true;
    }
}

static void read_dependency(struct draft *draft, const struct node *dependency)
{
    struct named_key *key = name_key(draft, dependency->key);
    draft->rule->has_dependencies = true;
    if (dependency->kind != NODE_ARRAY) {
        key->needs_rule = subschema(draft, dependency);
        return;
    }
    key->needs_keys = dependency;
    NODE_EACH (name, dependency)
        if (expect(draft, name, NODE_STRING))
            name_key(draft, name->text);
}

static void read_object_keywords(struct draft *draft, struct rule *rule)
{
    size_t count;
    rule->key_count = read_range(draft, "minProperties", "maxProperties");
    rule->other_keys = read_others(draft, "additionalProperties");
    const struct node *required = keyword(draft, "required", NODE_ARRAY);
    if (required)
        read_required(draft, required);

    const struct node **all = members(draft, "properties", &count);
    for (size_t i = 0; i < count; i++)
        name_key(draft, all[i]->key)->rule = subschema(draft, all[i]);
    all = members(draft, "patternProperties", &count);
    for (size_t i = 0; i < count; i++)
        vec_push(&rule->patterned, (struct pattern_rule){read_pattern(draft, all[i], all[i]->key),
                                                         subschema(draft, all[i])});
    all = members(draft, "dependencies", &count);
    for (size_t i = 0; i < count; i++)
        read_dependency(draft, all[i]);
}

static void read_keywords(struct draft *draft, struct rule *rule)
{
    const struct node *id = node_get(rule->source, "id");
    if (node_is(id, NODE_STRING))
        draft->base = references_add_id(draft->compiler, rule->source, id, draft->base);
    rule->types = read_types(draft);
    read_constants(draft, rule);
    read_number_keywords(draft, rule);
    read_string_keywords(draft, rule);
    read_array_keywords(draft, rule);
    read_object_keywords(draft, rule);
    rule->all_of = subschemas(draft, "allOf");
    rule->any_of = subschemas(draft, "anyOf");
    rule->one_of = subschemas(draft, "oneOf");
    rule->negated = subschema(draft, stated_keyword(rule->source, "not"));
    rule->rereads = rule->all_of.count || rule->any_of.count || rule->one_of.count || rule->negated;
}

const struct rule *compile_schema(struct compiler *compiler, const struct node *schema,
                                  struct view base)
{
    struct ruleset *ruleset = compiler->ruleset;
    struct view address = address_bytes(&schema);
    struct rule *rule = map_get(&compiler->by_source, address);
    if (rule)
        return rule;
    if (ruleset->rules.count == MAX_RULES) {
        if (!compiler->flawed)
            compiler_flaw(compiler, ruleset->doc.root, "has more than 100,000 schemas within it");
        return NULL;
    }
    rule = arena_new(&ruleset->arena, struct rule, 1);
    *rule = (struct rule){.source = schema, .built_in = compiler->in_meta_schema};
    vec_push(&ruleset->rules, rule);
    map_put(&compiler->by_source, address, rule);

    struct draft draft = {compiler, rule, base};
    if (!expect(&draft, schema, NODE_OBJECT))
        return rule;
    const struct node *reference = keyword(&draft, "$ref", NODE_STRING);
    if (reference)
        vec_push(&compiler->references, (struct reference){rule, reference, base});
    else
        read_keywords(&draft, rule);
    size_t count;
    const struct node **definitions = members(&draft, "definitions", &count);
    for (size_t i = 0; i < count; i++)
        subschema(&draft, definitions[i]);
    return rule;
}

void ruleset_compile(struct ruleset *out, struct view text, struct violations *flaws)
{
    struct error err;
    *out = (struct ruleset){0};
    if (doc_parse(&out->arena, arena_view(&out->arena, text), &out->doc, &err) != STATUS_OK) {
        *vec_next(flaws) =
            (struct violation){"type", "", arena_string(&flaws->arena, view_of(err.text)), 0};
        return;
    }
    struct text_index index = {0};
    text_index_build(&index, out->doc.text);
    struct compiler compiler = {
        .ruleset = out,
        .subject = {lexer_over(&index, out->doc.text), "the schema"},
        .flaws = flaws,
    };
    const struct rule *root = compile_schema(&compiler, out->doc.root, VIEW(""));
    references_follow(&compiler);
    out->root = compiler.flawed ? NULL : root;

    digester_release(&compiler.digester);
    map_release(&compiler.by_source, NULL);
    map_release(&compiler.by_uri, NULL);
    vec_release(&compiler.references);
    text_index_release(&index);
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
