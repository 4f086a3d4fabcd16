/* The regular expressions of schemas: PCRE2, set to read them as ECMA 262 does. */
#ifndef SCHEMAS_VALIDATION_PATTERN_H
#define SCHEMAS_VALIDATION_PATTERN_H
#include "base/error.h"
#include "base/view.h"

struct pattern; /* Immutable. */
struct matcher; /* Working memory, for one thread at a time. */

enum pattern_match { MATCH_NONE, MATCH_FOUND, MATCH_TOO_COSTLY };

/* Borrows `text`. NULL if it is malformed; then `err` says how. */
struct pattern *pattern_new(struct view text, struct error *err);
void pattern_free(struct pattern *pattern);
struct view pattern_text(const struct pattern *pattern);

struct matcher *matcher_new(void);
void matcher_free(struct matcher *matcher); /* Accepts NULL. */
/* Looks anywhere in `text`, which is valid UTF-8. */
enum pattern_match pattern_find(const struct pattern *pattern, struct matcher *matcher,
                                struct view text);
#endif
