/* A search along the keywords that apply another schema to the same value. Recursion through a
 * property or an item ends with the data, and dynamic references meet the validator's limits. */
#include "schemas/validation/compiler.h"

enum { MAX_CHAINED_RULES = 200 };

struct search {
    struct compiler *compiler;
    struct arena arena;
    struct map counts; /* For each rule that is done: how many rules it applies, itself included. */
    const struct subschema *last; /* The latest with a `$ref`, which gets the blame. */
};

static size_t refuse(struct search *search, const char *why)
{
    const struct subschema *last = search->last;
    compiler_flaw(search->compiler, last->resource->document,
                  last->ref.keyword ? last->ref.keyword : last->dynamic_ref.keyword, "%s", why);
    return 0;
}

static size_t count_applied(struct search *search, const struct rule *rule, int depth)
{
    if (!rule || search->compiler->flawed)
        return 0;
    if (!rule->target && !rule->rereads && !rule->has_dependencies)
        return 1;
    const size_t *known = map_get(&search->counts, VIEW_OF_OBJECT(rule));
    if (known)
        return *known;
    if (rule->source->ref.keyword)
        search->last = rule->source;
    if (++depth > MAX_CHAINED_RULES)
        return refuse(search, "leads back to itself, or through more than 200 schemas, without "
                              "entering a property or an item");

    const struct rule *single[] = {rule->target, rule->negated, rule->condition, rule->then,
                                   rule->otherwise};
    struct rules lists[] = {{single, ARRAY_LEN(single)}, rule->all_of, rule->any_of, rule->one_of};
    size_t count = 1;
    for (size_t i = 0; i < ARRAY_LEN(lists); i++)
        for (size_t k = 0; k < lists[i].count; k++)
            count += count_applied(search, lists[i].items[k], depth);
    VEC_EACH (key, &rule->keys)
        count += count_applied(search, (*key)->needs_rule, depth);
    if (count > MAX_RULES && !search->compiler->flawed)
        return refuse(search, "is part of a chain of references that applies more than 100,000 "
                              "schemas to one value");
    map_put(&search->counts, VIEW_OF_OBJECT(rule),
            arena_copy(&search->arena, &count, sizeof count));
    return count;
}

void check_loops(struct compiler *compiler)
{
    struct search search = {.compiler = compiler};
    VEC_EACH (rule, &compiler->ruleset->rules) {
        search.last = (*rule)->source;
        if (search.last->ref.keyword || search.last->dynamic_ref.keyword)
            count_applied(&search, *rule, 0);
    }
    map_release(&search.counts, NULL);
    arena_release(&search.arena);
}
