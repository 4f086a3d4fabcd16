/* What the two halves of narrowing.h share: narrowing.c pairs schemas up, and tightening.c compares
 * the keywords of a pair. */
#ifndef SCHEMAS_LINT_COMPARISON_H
#define SCHEMAS_LINT_COMPARISON_H
#include "schemas/lint/narrowing.h"
#include "schemas/validation/validator.h"

struct comparison {
    struct narrowings *out; /* NULL during a trial, which only counts. */
    size_t found;
    size_t steps;
    struct arena *arena;
    struct validator *validator;
    struct matcher *matcher;
    struct text_index older_text;
};

/* Two schemas for the same place in the data. */
struct schema_pair {
    const struct rule *older, *newer;
    unsigned types; /* Only values of these are in question. */
    bool certain;   /* All data that the older document accepts has such a value there. */
    const struct schema_pair *parent;
    struct view step; /* From the parent: a key, "[]", or VIEW_NONE for the same place. */
};

/* The message goes on from the pair's path. */
void narrowed(struct comparison *comparison, const struct schema_pair *pair,
              const struct node *keyword, bool total, const char *format, ...) PRINTF_LIKE(5);
void compare_pair(struct comparison *comparison, struct schema_pair pair);
/* All but allOf, anyOf, oneOf and not. Neither schema is a `$ref`. */
void compare_keywords(struct comparison *comparison, const struct schema_pair *pair);
#endif
