/* The keywords for arrays and objects. */
#include "schemas/validation/judging.h"

enum { FEW_KEYS = 128 };

static bool is_in_range(size_t count, struct range range)
{
    return count >= range.least && count <= range.most;
}

static void skip_again(struct validator *validator, struct mark value)
{
    go_back(validator, value);
    lex_skip(&validator->lexer);
}

/* For an item or member that nothing else has a rule for. */
static bool check_other(struct validator *validator, struct others others, const char *at)
{
    if (others.rule)
        return check_value(validator, others.rule);
    if (others.forbidden)
        return refuse(validator, at, others.keyword, "is not allowed");
    lex_skip(&validator->lexer);
    return true;
}

/* For the member or item at `at`, which lies in the watched value. */
static void note_evaluated(struct validator *validator, const char *at)
{
    if (spend(validator, sizeof at))
        vec_push(&validator->evaluated, at);
}

static bool check_contains(struct validator *validator, const struct rule *rule, struct mark array)
{
    struct lexer *lexer = &validator->lexer;
    bool evaluates = validator->watched == array.at && rule_draft(rule) >= DRAFT_2020;
    size_t count = 0;
    go_back(validator, array);
    for (bool more = lex_first(lexer, '['); more; more = lex_next(lexer, ']')) {
        struct mark item = mark_here(validator);
        if (!try_rule(validator, rule->contained, item)) {
            skip_again(validator, item);
            continue;
        }
        count++;
        if (evaluates)
            note_evaluated(validator, item.at);
    }
    const char *keywords[] = {rule->contained_count.least > 1 ? "minContains" : "contains",
                              "maxContains"};
    return is_in_range(count, rule->contained_count) ||
           refuse_count(validator, array.at, count, rule->contained_count, keywords,
                        "items that fit 'contains'");
}

bool check_array(struct validator *validator, const struct rule *rule)
{
    static const char *const keywords[] = {"minItems", "maxItems"};
    struct lexer *lexer = &validator->lexer;
    struct mark array = mark_here(validator);
    bool valid = true;
    size_t count = 0;
    for (bool more = lex_first(lexer, '['); more; more = lex_next(lexer, ']'), count++) {
        struct mark item = mark_here(validator);
        if (unlikely(validator->watched == array.at) &&
            (count < rule->tuple.count || rule->other_items.keyword))
            note_evaluated(validator, item.at);
        if (count < rule->tuple.count ? check_value(validator, rule->tuple.items[count])
                                      : check_other(validator, rule->other_items, item.at))
            continue;
        if (!goes_on(validator))
            return false;
        valid = false;
        skip_again(validator, item);
    }
    if (!is_in_range(count, rule->item_count))
        valid = refuse_count(validator, array.at, count, rule->item_count, keywords, "items");
    if (unlikely(rule->contained))
        valid &= check_contains(validator, rule, array);
    if (rule->unique_items && count > 1) {
        go_back(validator, array);
        if (!has_unique_items(&validator->digester, lexer))
            valid = refuse(validator, array.at, "uniqueItems", "must not repeat an item");
    }
    return valid;
}

struct member {
    const char *at; /* Its key. */
    struct view name;
    const struct rule *rule; /* From `properties`, or NULL. */
    struct mark value;
};

static bool check_patterned(struct validator *validator, const struct rule *rule,
                            const struct member *member, bool is_watched)
{
    bool known = member->rule;
    if (known && !check_value(validator, member->rule))
        return false;
    VEC_EACH (patterned, &rule->patterned) {
        if (!matches(validator, patterned->pattern, member->name, member->at))
            continue;
        known = true;
        go_back(validator, member->value);
        if (!check_value(validator, patterned->rule))
            return false;
    }
    if (is_watched && (known || rule->other_keys.keyword))
        note_evaluated(validator, member->at);
    return known || check_other(validator, rule->other_keys, member->at);
}

static size_t violation_count(const struct validator *validator)
{
    return validator->out ? validator->out->count : 0;
}

/* Whether a later member has the same key, and so counts instead. If so, only the first `reported`
 * violations stay. Leaves the lexer behind this member. */
static COLD bool is_overridden(struct validator *validator, const struct member *member,
                               size_t reported)
{
    struct lexer *lexer = &validator->lexer;
    skip_again(validator, member->value);
    struct mark behind = mark_here(validator);
    bool found = false;
    while (!found && lex_next(lexer, '}')) {
        found = view_equal(lex_key(lexer, &validator->scratch), member->name);
        lex_skip(lexer);
    }
    go_back(validator, behind);
    if (found && validator->out)
        validator->out->count = reported;
    return found;
}

static ALWAYS_INLINE struct member read_key(struct validator *validator)
{
    lex_peek(&validator->lexer);
    struct member member = {.at = validator->lexer.at};
    member.name = lex_key(&validator->lexer, &validator->scratch);
    member.value = mark_here(validator);
    return member;
}

static int compare_places(const void *a, const void *b)
{
    return COMPARE(*(const char *const *)a, *(const char *const *)b);
}

bool check_unevaluated(struct validator *validator, struct others others, struct mark value,
                       size_t first)
{
    struct lexer *lexer = &validator->lexer;
    size_t next = first, end = validator->evaluated.count;
    if (end > first)
        qsort(validator->evaluated.items + first, end - first, sizeof(const char *),
              compare_places);
    bool is_object = *value.at == '{';
    go_back(validator, value);
    for (bool more = lex_first(lexer, *value.at); more;
         more = lex_next(lexer, is_object ? '}' : ']')) {
        struct member member = {.at = mark_here(validator).at};
        if (is_object)
            member = read_key(validator);
        while (next < end && validator->evaluated.items[next] < member.at)
            next++;
        if (next < end && validator->evaluated.items[next] == member.at) {
            lex_skip(lexer);
            continue;
        }
        note_evaluated(validator, member.at);
        size_t reported = violation_count(validator);
        if (!check_other(validator, others, member.at) &&
            !(is_object && is_overridden(validator, &member, reported)))
            return false;
    }
    return true;
}

static bool check_key_names(struct validator *validator, const struct rule *names,
                            struct mark object)
{
    struct lexer *lexer = &validator->lexer;
    go_back(validator, object);
    for (bool more = lex_first(lexer, '{'); more; more = lex_next(lexer, '}')) {
        struct mark key = mark_here(validator);
        if (!try_rule(validator, names, key))
            return refuse(validator, key.at, "propertyNames", "is not an allowed name");
        lex_take(lexer, ':');
        lex_skip(lexer);
    }
    return true;
}

/* Which of the rule's named keys an object has. */
struct presence {
    bool *has;
    size_t required_count, member_count;
};

static bool check_members(struct validator *validator, const struct rule *rule,
                          struct presence *presence)
{
    struct lexer *lexer = &validator->lexer;
    bool is_watched = validator->watched == lexer->at;
    bool is_plain = !rule->patterned.count && !is_watched, valid = true;
    for (bool more = lex_first(lexer, '{'); more; more = lex_next(lexer, '}')) {
        struct member member = read_key(validator);
        const struct named_key *key = map_get(&rule->keys_by_name, member.name);
        presence->member_count++;
        if (key) {
            presence->required_count += key->required && !presence->has[key->index];
            presence->has[key->index] = true;
            member.rule = key->rule;
        }
        size_t reported = violation_count(validator);
        if (likely(member.rule && is_plain ? check_value(validator, member.rule)
                                           : check_patterned(validator, rule, &member, is_watched)))
            continue;
        valid &= is_overridden(validator, &member, reported);
        if (!valid && !goes_on(validator))
            break;
    }
    return valid;
}

static COLD bool refuse_missing(struct validator *validator, const struct rule *rule,
                                const bool *has, const char *at)
{
    VEC_EACH (key, &rule->keys)
        if ((*key)->required && !has[(*key)->index])
            refuse(validator, at, "required", "lacks the required '%.*s'", VIEW_ARG((*key)->name));
    return false;
}

static bool check_dependency(struct validator *validator, const struct rule *rule,
                             const struct named_key *key, const bool *has, struct mark object)
{
    const char *keyword = rule_draft(rule) < DRAFT_2019 ? "dependencies" : "dependentRequired";
    bool valid = true;
    if (key->needs_rule) {
        go_back(validator, object);
        valid = check_value(validator, key->needs_rule);
    }
    if (key->needs_keys) {
        NODE_EACH (name, key->needs_keys) {
            const struct named_key *needed = map_get(&rule->keys_by_name, name->text);
            if (!has[needed->index])
                valid = refuse(validator, object.at, keyword, "has '%.*s', but lacks '%.*s'",
                               VIEW_ARG(key->name), VIEW_ARG(name->text));
        }
    }
    return valid;
}

static bool check_key_count(struct validator *validator, struct range range, size_t member_count,
                            struct mark object)
{
    static const char *const keywords[] = {"minProperties", "maxProperties"};
    /* Repeated keys make the count lower, but never zero. */
    if (likely(MIN(member_count, 1) >= range.least && member_count <= range.most))
        return true;
    go_back(validator, object);
    size_t count = count_distinct_keys(&validator->digester, &validator->lexer);
    return is_in_range(count, range) ||
           refuse_count(validator, object.at, count, range, keywords, "properties");
}

bool check_object(struct validator *validator, const struct rule *rule)
{
    bool few[FEW_KEYS] = {0};
    struct presence presence = {.has = few};
    struct arena before = validator->scratch;
    if (unlikely(rule->keys.count > FEW_KEYS))
        presence.has = arena_new(&validator->scratch, bool, rule->keys.count);
    struct mark object = mark_here(validator);

    bool valid = check_members(validator, rule, &presence);
    if (!valid && !goes_on(validator))
        return false;
    if (unlikely(presence.required_count < rule->required_count))
        valid = refuse_missing(validator, rule, presence.has, object.at);
    valid &= check_key_count(validator, rule->key_count, presence.member_count, object);
    if (unlikely(rule->key_names) && (valid || goes_on(validator)))
        valid &= check_key_names(validator, rule->key_names, object);
    for (size_t i = 0; rule->has_dependencies && i < rule->keys.count; i++)
        if (presence.has[i] && (valid || goes_on(validator)))
            valid &= check_dependency(validator, rule, rule->keys.items[i], presence.has, object);
    if (unlikely(presence.has != few))
        arena_rewind(&validator->scratch, before);
    return valid;
}
