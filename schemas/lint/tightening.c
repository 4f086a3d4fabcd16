#include "base/utf8.h"
#include "schemas/lint/comparison.h"
#include "schemas/validation/multiples.h"

enum { MAX_QUOTED_CHARACTERS = 40, MAX_DIVIDED_DIGITS = 1000 };

static const struct node empty_object = {.kind = NODE_OBJECT};
static const struct subschema empty_schema = {.node = &empty_object};
static const struct rule anything = {.source = &empty_schema,
                                     .types = ADMITS_ANYTHING,
                                     .length = {0, SIZE_MAX},
                                     .item_count = {0, SIZE_MAX},
                                     .key_count = {0, SIZE_MAX}};

static const struct node *newer_keyword(const struct schema_pair *pair, const char *name)
{
    const struct node *keyword = node_get(pair->newer->source->node, name);
    return keyword ? keyword : pair->newer->source->node;
}

/* Reports that a keyword with a scalar value, such as maxLength, is new or has become stricter. */
static void tightened(struct comparison *comparison, const struct schema_pair *pair,
                      const char *name)
{
    const struct node *was = node_get_stated(pair->older->source->node, name);
    const struct node *is = newer_keyword(pair, name);
    struct view shown = utf8_head(is->text, MAX_QUOTED_CHARACTERS);
    if (was)
        narrowed(comparison, pair, is, false, "has the %s %.*s, which was %.*s", name,
                 VIEW_ARG(shown), VIEW_ARG(utf8_head(was->text, MAX_QUOTED_CHARACTERS)));
    else
        narrowed(comparison, pair, is, false, "gains the %s %.*s", name, VIEW_ARG(shown));
}

/* An `enum` lists all that the older schema accepts, so the validator can say for certain. */
static void compare_constants(struct comparison *comparison, const struct schema_pair *pair)
{
    struct text_index index = {0};
    struct violations why = {0};
    struct buf lost = BUF_INIT, text = BUF_INIT;
    size_t accepted = 0, rejected = 0;
    NODE_EACH (constant, pair->older->constants) {
        text.len = 0;
        buf_add_canonical(&text, constant, NULL);
        text_index_build(&index, buf_view(&text));
        struct instance value = {.lexer = lexer_over(&index, index.text), .name = ""};
        if (!(pair->types & constant_type(constant)) ||
            !validator_accepts(comparison->validator, pair->older, &value.lexer))
            continue;
        if (validator_accepts(comparison->validator, pair->newer, &value.lexer)) {
            accepted++;
        } else if (!rejected++) {
            validator_explain(comparison->validator, pair->newer, &value, 1, &why);
            buf_add_view(&lost, index.text);
        }
    }
    VEC_EACH (first, &why) {
        lost.len = utf8_head(buf_view(&lost), MAX_QUOTED_CHARACTERS).len;
        if (rejected > 1)
            buf_printf(&lost, " and %zu more", rejected - 1);
        narrowed(comparison, pair, newer_keyword(pair, first->keyword), !accepted,
                 "no longer admits %s", buf_string(&lost));
    }
    buf_release(&lost);
    buf_release(&text);
    text_index_release(&index);
    violations_release(&why);
}

static void compare_ranges(struct comparison *comparison, const struct schema_pair *pair,
                           struct range older, struct range newer, const char *least,
                           const char *most)
{
    if (newer.least > older.least)
        tightened(comparison, pair, least);
    if (newer.most < older.most)
        tightened(comparison, pair, most);
}

/* `side` is 1 for a maximum, and -1 for a minimum. */
static void compare_bounds(struct comparison *comparison, const struct schema_pair *pair,
                           const struct bound *older, const struct bound *newer, int side)
{
    if (!newer->text.data)
        return;
    int order = older->text.data ? side * number_compare(&newer->value, &older->value) : -1;
    const char *exclusive = side > 0 ? "exclusiveMaximum" : "exclusiveMinimum";
    if (order < 0)
        tightened(comparison, pair, newer->keyword);
    else if (order == 0 && newer->exclusive && !older->exclusive)
        narrowed(comparison, pair, newer_keyword(pair, exclusive), false, "no longer admits %.*s",
                 VIEW_ARG(newer->text));
}

static void compare_numbers(struct comparison *comparison, const struct schema_pair *pair,
                            unsigned types)
{
    static const struct number one = {.digits = {"1", 1}, .digit_count = 1};
    const struct bound *was = &pair->older->multiple_of, *is = &pair->newer->multiple_of;
    compare_bounds(comparison, pair, &pair->older->minimum, &pair->newer->minimum, -1);
    compare_bounds(comparison, pair, &pair->older->maximum, &pair->newer->maximum, 1);
    if (is->text.data && is->value.digit_count <= MAX_DIVIDED_DIGITS &&
        !(was->text.data && is_multiple(&was->value, &is->value, comparison->arena)) &&
        (types & ADMITS_NUMBER || !is_multiple(&one, &is->value, comparison->arena)))
        tightened(comparison, pair, "multipleOf");
}

static bool are_one_pattern(const struct pattern *a, const struct pattern *b)
{
    return a && view_equal(pattern_text(a), pattern_text(b));
}

static void compare_strings(struct comparison *comparison, const struct schema_pair *pair)
{
    const struct rule *older = pair->older, *newer = pair->newer;
    compare_ranges(comparison, pair, older->length, newer->length, "minLength", "maxLength");
    if (newer->pattern && !are_one_pattern(older->pattern, newer->pattern))
        tightened(comparison, pair, "pattern");
    if (newer->format && newer->format != older->format)
        tightened(comparison, pair, "format");
}

/* Compares what two schemas say of one item or member. Returns false if the newer forbids it. */
static bool descend(struct comparison *comparison, const struct schema_pair *pair, struct view step,
                    struct others older, struct others newer, bool certain)
{
    if (!older.forbidden && newer.rule)
        compare_pair(comparison,
                     (struct schema_pair){older.rule ? older.rule : &anything, newer.rule,
                                          ADMITS_ANYTHING, certain, pair, step});
    return older.forbidden || !newer.forbidden;
}

static struct others item_at(const struct rule *rule, size_t i)
{
    return i < rule->tuple.count ? (struct others){.rule = rule->tuple.items[i]}
                                 : rule->other_items;
}

static void compare_arrays(struct comparison *comparison, const struct schema_pair *pair)
{
    const struct rule *older = pair->older, *newer = pair->newer;
    compare_ranges(comparison, pair, older->item_count, newer->item_count, "minItems", "maxItems");
    if (newer->unique_items && !older->unique_items)
        narrowed(comparison, pair, newer_keyword(pair, "uniqueItems"), false,
                 "may no longer repeat an item");
    static const char *const intricate[] = {"contains", "minContains", "maxContains",
                                            "unevaluatedItems"};
    for (size_t i = 0; i < ARRAY_LEN(intricate); i++)
        compare_as_text(comparison, pair, intricate[i]);
    size_t positions = MIN(MAX(older->tuple.count, newer->tuple.count) + 1, older->item_count.most);
    for (size_t i = 0; i < positions; i++)
        if (!descend(comparison, pair, VIEW("[]"), item_at(older, i), item_at(newer, i), false))
            narrowed(comparison, pair, newer_keyword(pair, newer->other_items.keyword), false,
                     "allows fewer items");
}

static struct others member_named(struct comparison *comparison, const struct rule *rule,
                                  struct view name)
{
    const struct named_key *key = map_get(&rule->keys_by_name, name);
    if (key && key->rule)
        return (struct others){.rule = key->rule};
    VEC_EACH (patterned, &rule->patterned)
        if (pattern_find(patterned->pattern, comparison->matcher, name) == MATCH_FOUND)
            return (struct others){.rule = patterned->rule};
    return rule->other_keys;
}

static struct others members_matching(const struct rule *rule, const struct pattern *pattern)
{
    VEC_EACH (patterned, &rule->patterned)
        if (are_one_pattern(patterned->pattern, pattern))
            return (struct others){.rule = patterned->rule};
    return rule->other_keys;
}

static void compare_required(struct comparison *comparison, const struct schema_pair *pair)
{
    NODE_EACH (name, node_get(pair->newer->source->node, "required")) {
        const struct named_key *was = map_get(&pair->older->keys_by_name, name->text);
        if (was && was->required)
            continue;
        bool was_forbidden = member_named(comparison, pair->older, name->text).forbidden;
        narrowed(comparison, pair, name, was_forbidden && pair->types == ADMITS_OBJECT,
                 "now requires '%.*s'", VIEW_ARG(name->text));
    }
}

static void compare_dependencies(struct comparison *comparison, const struct schema_pair *pair,
                                 const char *keyword)
{
    const struct node *was = node_get(pair->older->source->node, keyword);
    const struct node *dependencies = subschema_keyword(pair->newer->source, keyword);
    if (!dependencies)
        return;
    NODE_EACH (is, dependencies)
        if (!member_named(comparison, pair->older, is->key).forbidden &&
            !nodes_are_alike(node_get(was, arena_string(comparison->arena, is->key)), is))
            narrowed(comparison, pair, is, false, "asks something new where it has '%.*s'",
                     VIEW_ARG(is->key));
}

static void compare_members(struct comparison *comparison, const struct schema_pair *pair)
{
    const struct rule *older = pair->older, *newer = pair->newer;
    const struct node *closure = newer_keyword(pair, "additionalProperties");
    VEC_EACH (each, &older->keys) {
        const struct named_key *key = *each;
        bool always = key->required && pair->types == ADMITS_OBJECT;
        if (key->rule &&
            !descend(comparison, pair, key->name, (struct others){.rule = key->rule},
                     member_named(comparison, newer, key->name), always && pair->certain))
            narrowed(comparison, pair, closure, always, "no longer allows '%.*s'",
                     VIEW_ARG(key->name));
    }
    VEC_EACH (patterned, &older->patterned)
        if (!descend(comparison, pair, VIEW("*"), (struct others){.rule = patterned->rule},
                     members_matching(newer, patterned->pattern), false))
            narrowed(comparison, pair, closure, false, "no longer allows keys that match %.*s",
                     VIEW_ARG(pattern_text(patterned->pattern)));
    if (!descend(comparison, pair, VIEW("*"), older->other_keys, newer->other_keys, false))
        narrowed(comparison, pair, closure, false, "no longer allows other properties");
}

static void compare_objects(struct comparison *comparison, const struct schema_pair *pair)
{
    compare_ranges(comparison, pair, pair->older->key_count, pair->newer->key_count,
                   "minProperties", "maxProperties");
    if (pair->newer->required_count)
        compare_required(comparison, pair);
    compare_dependencies(comparison, pair, "dependencies");
    compare_dependencies(comparison, pair, "dependentRequired");
    compare_dependencies(comparison, pair, "dependentSchemas");
    compare_as_text(comparison, pair, "propertyNames");
    compare_as_text(comparison, pair, "unevaluatedProperties");
    compare_members(comparison, pair);
}

void compare_keywords(struct comparison *comparison, const struct schema_pair *pair)
{
    if (pair->older->constants) {
        compare_constants(comparison, pair);
        return;
    }
    const struct bound *step = &pair->older->multiple_of;
    bool whole = step->text.data && number_is_whole(&step->value);
    unsigned types = whole ? pair->types & ~ADMITS_NUMBER : pair->types;
    unsigned kept = types & pair->newer->types, lost = types & ~kept;
    if (lost) {
        struct buf names = BUF_INIT;
        buf_add_types(&names, lost);
        narrowed(comparison, pair, newer_keyword(pair, "type"), !kept,
                 "no longer admits the type %s", buf_string(&names));
        buf_release(&names);
    }
    if (kept && pair->newer->constants) {
        bool is_const = view_is(pair->newer->constants->key, "const");
        narrowed(comparison, pair, newer_keyword(pair, is_const ? "const" : "enum"), false,
                 "gains %s", is_const ? "a const" : "an enum");
    }
    if (kept & (ADMITS_INTEGER | ADMITS_NUMBER))
        compare_numbers(comparison, pair, kept);
    if (kept & ADMITS_STRING)
        compare_strings(comparison, pair);
    if (kept & ADMITS_ARRAY)
        compare_arrays(comparison, pair);
    if (kept & ADMITS_OBJECT)
        compare_objects(comparison, pair);
}
