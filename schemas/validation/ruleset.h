/* A JSON Schema compiled for validation: immutable, and shared by all threads. */
#ifndef SCHEMAS_VALIDATION_RULESET_H
#define SCHEMAS_VALIDATION_RULESET_H
#include "base/map.h"
#include "schemas/document/outline.h"
#include "schemas/validation/formats.h"
#include "schemas/validation/pattern.h"
#include "schemas/validation/violations.h"

enum { ADMITS_ANYTHING = 2 * ADMITS_OBJECT - 1 };

struct rules {
    const struct rule **items;
    size_t count;
};

/* Of characters, items or properties. */
struct range {
    size_t least, most;
};

struct bound {
    struct view text; /* VIEW_NONE if it is not stated. */
    struct number value;
    bool exclusive;
};

/* A key that `properties`, `required` or `dependencies` names. */
struct named_key {
    struct view name;
    size_t index;            /* In the rule's `keys`. */
    const struct rule *rule; /* NULL unless `properties` names it. */
    bool required;
    /* From `dependencies`: the other keys that an object with this key must have, or the schema
     * that it must satisfy. */
    const struct node *needs_keys;
    const struct rule *needs_rule;
};

struct pattern_rule {
    const struct pattern *pattern;
    const struct rule *rule;
};

/* What additionalProperties or additionalItems says. */
struct others {
    bool forbidden;
    const struct rule *rule;
};

/* One schema within the document. A keyword that is not stated is NULL, or bounds nothing. */
struct rule {
    const struct rule *target; /* The target of `$ref`. If set, all other keywords are ignored. */
    unsigned types;            /* ADMITS_..., where a number includes an integer. */
    bool rereads; /* It has allOf, anyOf, oneOf or not, so it reads a value more than once. */
    struct rules all_of, any_of, one_of;
    const struct rule *negated;

    const struct node *constants; /* `enum`: its strings by value, and the rest by digest. */
    struct map strings, digests;

    struct bound minimum, maximum, multiple_of;

    struct range length;
    const struct pattern *pattern;
    const struct format *format;

    struct range item_count;
    struct rules tuple;
    struct others other_items; /* After the tuple, which may be empty. */
    bool unique_items;

    struct range key_count;
    VEC(struct named_key *) keys;
    struct map keys_by_name;
    size_t required_count;
    bool has_dependencies;
    VEC(struct pattern_rule) patterned;
    struct others other_keys;

    const struct node *source;
    bool built_in; /* Its source is in the meta-schema, not in `doc`. */
};

/* All zeros is safe to release. */
struct ruleset {
    const struct rule *root; /* NULL if the schema has flaws. */
    struct doc doc;
    struct arena arena;
    VEC(struct rule *) rules;
    VEC(struct pattern *) patterns;
};

/* Copies `text`, and fetches nothing. Adds to `flaws` each keyword that is malformed, and each
 * `$ref` that cannot be followed. */
void ruleset_compile(struct ruleset *out, struct view text, struct violations *flaws);
void ruleset_release(struct ruleset *ruleset);

/* Follows any chain of `$ref`, and returns the rule at its end. */
static inline const struct rule *rule_resolved(const struct rule *rule)
{
    while (rule->target)
        rule = rule->target;
    return rule;
}

/* As "string or null". */
void buf_add_types(struct buf *out, unsigned types);
#endif
