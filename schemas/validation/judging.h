/* Internal to the validator. A check that passes leaves the lexer just after the value. A check
 * that fails may leave it anywhere. When the validator gives up at a limit, it sets the lexer's
 * error, which ends every loop. */
#ifndef SCHEMAS_VALIDATION_JUDGING_H
#define SCHEMAS_VALIDATION_JUDGING_H
#include "schemas/validation/digest.h"
#include "schemas/validation/validator.h"

/* A resource with dynamic anchors that validation has entered, and not yet left. */
struct scope {
    const struct map *anchors;
    const struct scope *outer;
};

struct validator {
    struct lexer lexer;
    struct arena scratch;
    struct digester digester;
    struct matcher *matcher; /* Made on first use. */

    int nesting; /* The depth of the rules being applied. */
    /* The work spent on reading values again, as anyOf and the like need. Its budget grows with the
     * size of the data. */
    size_t spent;
    const char *start, *furthest;
    const char *gave_up_on; /* The keyword at which a limit was reached. */

    const struct scope *scope;
    /* The object or array that an `unevaluated...` keyword is waiting for, and the start of each
     * member or item in it that a rule has covered so far. */
    const char *watched;
    VEC(const char *) evaluated;

    struct violations *out; /* NULL where only the verdict matters. */
    const struct instance *instance;
    size_t most;
};

/* A saved position, for backtracking. */
struct mark {
    const char *at;
    int depth;
    struct arena scratch;
};

static ALWAYS_INLINE struct mark mark_here(struct validator *validator)
{
    lex_peek(&validator->lexer);
    return (struct mark){validator->lexer.at, validator->lexer.depth, validator->scratch};
}

/* Whether, after a violation, more are wanted. */
static inline bool goes_on(const struct validator *validator)
{
    return validator->out && validator->out->count < validator->most && !validator->lexer.problem;
}

/* Charges `work` to the budget. If the budget is exceeded, gives up and returns false. */
bool spend(struct validator *validator, size_t work);
void go_back(struct validator *validator, struct mark mark);
/* Records a violation by the key or value at `at`, and returns false. */
bool refuse(struct validator *validator, const char *at, const char *keyword, const char *format,
            ...) PRINTF_LIKE(4);
/* Records a count that is out of range. `keywords` are those of the minimum and the maximum, and
 * `noun` is what was counted. */
bool refuse_count(struct validator *validator, const char *at, size_t count, struct range range,
                  const char *const keywords[2], const char *noun);
bool matches(struct validator *validator, const struct pattern *pattern, struct view text,
             const char *at);
/* Validates the value at `value` without recording violations. If the value is not valid, what the
 * rule has evaluated does not count. */
bool try_rule(struct validator *validator, const struct rule *rule, struct mark value);
/* Checks the members or items of `value` that are not among `evaluated`, from `first` on. */
bool check_unevaluated(struct validator *validator, struct others others, struct mark value,
                       size_t first);

/* Each reads the next value. */
bool check_value(struct validator *validator, const struct rule *rule);
bool check_string(struct validator *validator, const struct rule *rule);
bool check_number(struct validator *validator, const struct rule *rule);
bool check_array(struct validator *validator, const struct rule *rule);
bool check_object(struct validator *validator, const struct rule *rule);
/* For the value at `at`, which has the type `found`. */
bool refuse_type(struct validator *validator, const char *at, const struct rule *rule,
                 unsigned found);
bool refuse_constant(struct validator *validator, const char *at, const struct rule *rule);
#endif
