/* The keywords that apply to every type, and the limits on work. */
#include "base/utf8.h"
#include "schemas/validation/judging.h"

enum {
    MAX_NESTED_RULES = 1000,
    ALLOWANCE = 8 << 20,
    ALLOWANCE_PER_BYTE = 64,
    COST_OF_GOING_BACK = 16, /* Beyond one for each byte. */
    MAX_QUOTED_CHARACTERS = 100,
};

static const char too_complex[] = "takes too much work to validate; simplify its schema";

struct validator *validator_new(void)
{
    return xcalloc(1, sizeof(struct validator));
}

void validator_free(struct validator *validator)
{
    if (!validator)
        return;
    arena_release(&validator->scratch);
    digester_release(&validator->digester);
    vec_release(&validator->evaluated);
    matcher_free(validator->matcher);
    free(validator);
}

static COLD bool give_up(struct validator *validator, const char *at, const char *keyword,
                         const char *why)
{
    if (!validator->lexer.problem) {
        validator->gave_up_on = keyword;
        validator->lexer.at = at;
        lex_reject(&validator->lexer, why);
    }
    return false;
}

bool spend(struct validator *validator, size_t work)
{
    validator->furthest = MAX(validator->furthest, validator->lexer.at);
    validator->spent += work;
    size_t size = (size_t)(validator->furthest - validator->start);
    return validator->spent <= ALLOWANCE + ALLOWANCE_PER_BYTE * size ||
           give_up(validator, validator->start, "limit", too_complex);
}

void go_back(struct validator *validator, struct mark mark)
{
    struct lexer *lexer = &validator->lexer;
    if (lexer->problem || !spend(validator, (size_t)(lexer->at - mark.at) + COST_OF_GOING_BACK))
        return;
    lexer->at = mark.at;
    lexer->depth = mark.depth;
    arena_rewind(&validator->scratch, mark.scratch);
}

bool refuse(struct validator *validator, const char *at, const char *keyword, const char *format,
            ...)
{
    if (!goes_on(validator))
        return false;
    va_list args;
    va_start(args, format);
    violations_add(validator->out, validator->instance, at, keyword, format, args);
    va_end(args);
    return false;
}

bool refuse_count(struct validator *validator, const char *at, size_t count, struct range range,
                  const char *const keywords[2], const char *noun)
{
    bool many = count >= range.least;
    return refuse(validator, at, keywords[many], "has too %s %s: the %s is %zu",
                  many ? "many" : "few", noun, many ? "most" : "least",
                  many ? range.most : range.least);
}

bool refuse_type(struct validator *validator, const char *at, const struct rule *rule,
                 unsigned found)
{
    if (!goes_on(validator))
        return false;
    if (rule->source->node->kind == NODE_BOOLEAN)
        return refuse(validator, at, "false", "is not allowed");
    struct buf types = BUF_INIT;
    buf_add_types(&types, rule->types);
    buf_add_string(&types, ", not ");
    buf_add_types(&types, found);
    refuse(validator, at, "type", "must be of type %s", buf_string(&types));
    buf_release(&types);
    return false;
}

bool refuse_constant(struct validator *validator, const char *at, const struct rule *rule)
{
    if (!goes_on(validator))
        return false;
    struct buf all = BUF_INIT;
    bool is_const = view_is(rule->constants->key, "const");
    buf_add_canonical(&all, is_const ? rule->constants->first : rule->constants, NULL);
    struct view shown = utf8_head(buf_view(&all), MAX_QUOTED_CHARACTERS);
    refuse(validator, at, is_const ? "const" : "enum", "must be %s%.*s%s",
           is_const ? "" : "one of ", VIEW_ARG(shown), shown.len < all.len ? "..." : "");
    buf_release(&all);
    return false;
}

bool matches(struct validator *validator, const struct pattern *pattern, struct view text,
             const char *at)
{
    if (unlikely(!validator->matcher))
        validator->matcher = matcher_new();
    enum pattern_match match = pattern_find(pattern, validator->matcher, text);
    if (unlikely(match == MATCH_TOO_COSTLY))
        give_up(validator, at, "pattern", "takes too much work to match; simplify its pattern");
    return match == MATCH_FOUND;
}

/* A number gets both numeric bits here. check_number finds out whether it is an integer. */
static ALWAYS_INLINE unsigned type_beginning_with(char first)
{
    switch (first) {
    case '"':
        return ADMITS_STRING;
    case '{':
        return ADMITS_OBJECT;
    case '[':
        return ADMITS_ARRAY;
    case 'n':
        return ADMITS_NULL;
    case 't':
    case 'f':
        return ADMITS_BOOLEAN;
    default:
        return ADMITS_NUMBER | ADMITS_INTEGER;
    }
}

static ALWAYS_INLINE bool check_by_type(struct validator *validator, const struct rule *rule,
                                        unsigned type)
{
    if (unlikely(!(rule->types & type)))
        return refuse_type(validator, validator->lexer.at, rule, type);
    if (type == ADMITS_STRING)
        return check_string(validator, rule);
    if (type & ADMITS_NUMBER)
        return check_number(validator, rule);
    if (type == ADMITS_OBJECT)
        return check_object(validator, rule);
    if (type == ADMITS_ARRAY)
        return check_array(validator, rule);
    lex_skip(&validator->lexer);
    return true;
}

/* Strings are not handled here: check_string checks `enum` itself. */
static bool check_constant(struct validator *validator, const struct rule *rule, struct mark value)
{
    go_back(validator, value);
    uint128 digest = digest_value(&validator->digester, &validator->lexer);
    return map_get(&rule->digests, VIEW_OF_OBJECT(digest)) ||
           refuse_constant(validator, value.at, rule);
}

bool try_rule(struct validator *validator, const struct rule *rule, struct mark value)
{
    struct violations *out = validator->out;
    size_t evaluated = validator->evaluated.count;
    validator->out = NULL;
    go_back(validator, value);
    bool valid = check_value(validator, rule);
    validator->out = out;
    if (!valid)
        validator->evaluated.count = evaluated;
    return valid;
}

static bool check_again(struct validator *validator, const struct rule *rule, struct mark value)
{
    go_back(validator, value);
    return check_value(validator, rule);
}

/* If only one alternative accepts this type of value, its own violations are the most helpful ones
 * to report. */
static bool refuse_alternatives(struct validator *validator, struct rules rules,
                                const char *keyword, struct mark value)
{
    if (!goes_on(validator))
        return false;
    const struct rule *likeliest = NULL;
    size_t candidates = 0;
    for (size_t i = 0; i < rules.count; i++) {
        if (rule_resolved(rules.items[i])->types & type_beginning_with(*value.at)) {
            likeliest = rules.items[i];
            candidates++;
        }
    }
    if (candidates != 1)
        return refuse(validator, value.at, keyword, "fits none of its alternatives");
    return check_again(validator, likeliest, value);
}

static bool check_alternatives(struct validator *validator, struct rules rules, bool only_one,
                               struct mark value)
{
    /* Each alternative that accepts a watched value may evaluate other parts of it. */
    size_t enough = only_one ? 2 : validator->watched == value.at ? SIZE_MAX : 1, accepting = 0;
    for (size_t i = 0; i < rules.count && accepting < enough && !validator->lexer.problem; i++)
        accepting += try_rule(validator, rules.items[i], value);
    if (only_one && accepting > 1)
        return refuse(validator, value.at, "oneOf", "fits more than one of its alternatives");
    return accepting || !rules.count ||
           refuse_alternatives(validator, rules, only_one ? "oneOf" : "anyOf", value);
}

/* The outermost resource that has the anchor decides. */
static const struct rule *dynamic_target(struct validator *validator, const struct rule *rule)
{
    const struct rule *target = rule->dynamic_default;
    for (const struct scope *scope = validator->scope; scope; scope = scope->outer) {
        const struct rule *anchored = map_get(scope->anchors, rule->dynamic_name);
        target = anchored ? anchored : target;
        validator->spent++;
    }
    return target;
}

static bool check_combined(struct validator *validator, const struct rule *rule, struct mark value)
{
    bool valid = true;
    for (size_t i = 0; i < rule->all_of.count && (valid || goes_on(validator)); i++)
        valid &= check_again(validator, rule->all_of.items[i], value);
    if (rule->dynamic_default && (valid || goes_on(validator)))
        valid &= check_again(validator, dynamic_target(validator, rule), value);
    if (rule->condition && (valid || goes_on(validator))) {
        const struct rule *branch =
            try_rule(validator, rule->condition, value) ? rule->then : rule->otherwise;
        valid &= !branch || check_again(validator, branch, value);
    }
    if (valid || goes_on(validator))
        valid &= check_alternatives(validator, rule->any_of, false, value);
    if (valid || goes_on(validator))
        valid &= check_alternatives(validator, rule->one_of, true, value);
    if (rule->negated && try_rule(validator, rule->negated, value))
        valid = refuse(validator, value.at, "not", "fits a schema that it must not");
    return valid;
}

static bool check_in_passes(struct validator *validator, const struct rule *rule, unsigned type)
{
    struct lexer *lexer = &validator->lexer;
    struct mark value = mark_here(validator);
    bool valid = check_by_type(validator, rule, type);
    if (valid && rule->constants && type != ADMITS_STRING)
        valid = check_constant(validator, rule, value);
    if (!rule->rereads || !(valid || goes_on(validator)))
        return valid;

    const char *end = lexer->at;
    valid &= check_combined(validator, rule, value);
    if (valid && !lexer->problem) {
        lexer->at = end;
        lexer->depth = value.depth;
    }
    return valid;
}

/* As check_in_passes, and then applies `others` to the members or items that no rule covered. */
static bool check_watching(struct validator *validator, const struct rule *rule, unsigned type,
                           struct others others)
{
    struct mark value = mark_here(validator);
    const char *outer = validator->watched;
    size_t first = validator->evaluated.count;
    validator->watched = value.at;
    bool valid = check_in_passes(validator, rule, type) &&
                 check_unevaluated(validator, others, value, first);
    validator->watched = outer;
    if (outer != value.at)
        validator->evaluated.count = first;
    return valid;
}

static bool check_in_scope(struct validator *validator, const struct rule *rule)
{
    struct scope scope = {rule->dynamic_anchors, validator->scope};
    validator->scope = &scope;
    bool valid = check_value(validator, rule);
    validator->scope = scope.outer;
    return valid;
}

static bool check_rereading(struct validator *validator, const struct rule *rule, unsigned type)
{
    if (type == ADMITS_OBJECT && rule->unevaluated_keys.keyword)
        return check_watching(validator, rule, type, rule->unevaluated_keys);
    if (type == ADMITS_ARRAY && rule->unevaluated_items.keyword)
        return check_watching(validator, rule, type, rule->unevaluated_items);
    return check_in_passes(validator, rule, type);
}

bool check_value(struct validator *validator, const struct rule *rule)
{
    unsigned type = type_beginning_with(lex_peek(&validator->lexer));
    if (unlikely(validator->nesting == MAX_NESTED_RULES))
        return give_up(validator, validator->start, "limit", too_complex);
    bool valid;
    validator->nesting++;
    if (unlikely(rule->dynamic_anchors) &&
        (!validator->scope || validator->scope->anchors != rule->dynamic_anchors))
        valid = check_in_scope(validator, rule);
    else if (rule->target)
        valid = check_value(validator, rule->target);
    else if (rule->rereads || (rule->constants && type != ADMITS_STRING))
        valid = check_rereading(validator, rule, type);
    else
        valid = check_by_type(validator, rule, type);
    validator->nesting--;
    return valid;
}

static bool judge(struct validator *validator, const struct rule *rule, const struct lexer *lexer)
{
    validator->lexer = *lexer;
    lex_peek(&validator->lexer);
    validator->start = validator->furthest = validator->lexer.at;
    validator->spent = 0;
    validator->gave_up_on = "type";
    arena_reset(&validator->scratch);
    return check_value(validator, rule) && !validator->lexer.problem;
}

bool validator_accepts(struct validator *validator, const struct rule *rule,
                       const struct lexer *lexer)
{
    validator->out = NULL;
    return judge(validator, rule, lexer);
}

void validator_explain(struct validator *validator, const struct rule *rule,
                       const struct instance *instance, size_t most, struct violations *out)
{
    validator->out = out;
    validator->instance = instance;
    validator->most = most;
    judge(validator, rule, &instance->lexer);

    struct lexer ended = validator->lexer;
    validator->lexer.problem = NULL;
    if (ended.problem)
        refuse(validator, ended.problem_at, validator->gave_up_on, "%s", ended.problem);
}
