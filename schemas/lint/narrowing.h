/* Finds where a newer schema rejects data that an older one accepts. The comparison goes keyword by
 * keyword, so it may report a schema that was only rewritten in an equivalent form. A property that
 * is added to an open object is not reported, because that is how schemas normally grow. */
#ifndef SCHEMAS_LINT_NARROWING_H
#define SCHEMAS_LINT_NARROWING_H
#include "schemas/validation/ruleset.h"

struct narrowing {
    const struct node *keyword; /* In the newer ruleset's document. */
    const char *message;        /* As "'a' has a lower 'maximum'". */
    bool total;                 /* Nothing that the older schema accepts is valid any more. */
};

struct narrowings {
    VEC_MEMBERS(struct narrowing);
};

/* Both rulesets must have compiled without flaws. The messages are allocated in `arena`. */
void narrowings_find(const struct ruleset *older, const struct ruleset *newer, struct arena *arena,
                     struct narrowings *out);
#endif
