/* Puts a condition to a row, or to the statistics of many rows.
 *
 * A clause can be true, false or unknown. So each function is asked whether a clause has the truth
 * value `wanted`, and NOT asks its operand for the other one. */
#include "warehouse/columns.h"
#include "warehouse/condition/condition.h"

#include <math.h>

/* A null cell is a bound that is unknown, and lies `beyond` all values. */
static int compare(enum type type, const struct cell *bound, const struct cell *value, int beyond)
{
    if (cell_is_null(bound))
        return beyond;
    /* Unlike cell_compare, this takes -0.0 for 0.0. */
    return type_is_real(type) ? COMPARE(bound->real, value->real)
                              : cell_compare(type, bound, value);
}

/* The first span that does not end before `lower`, or NULL. */
static const struct value_span *span_from(const struct clause *clause, enum type type,
                                          const struct cell *lower)
{
    size_t low = 0, high = clause->span_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare(type, lower, &clause->spans[middle].last, -1) <= 0)
            high = middle;
        else
            low = middle + 1;
    }
    return low < clause->span_count ? &clause->spans[low] : NULL;
}

static enum clause_kind opposite(enum clause_kind kind)
{
    static const enum clause_kind opposites[] = {
        [CLAUSE_IS_NULL] = CLAUSE_NOT_NULL, [CLAUSE_NOT_NULL] = CLAUSE_IS_NULL,
        [CLAUSE_WITHIN] = CLAUSE_OUTSIDE,   [CLAUSE_OUTSIDE] = CLAUSE_WITHIN,
        [CLAUSE_BELOW] = CLAUSE_AT_LEAST,   [CLAUSE_AT_LEAST] = CLAUSE_BELOW,
        [CLAUSE_ABOVE] = CLAUSE_AT_MOST,    [CLAUSE_AT_MOST] = CLAUSE_ABOVE,
    };
    return opposites[kind];
}

/* Whether some value from `lower` to `upper` passes the test `kind` with the clause's spans. */
static bool may_pass(const struct clause *clause, enum clause_kind kind, enum type type,
                     const struct cell *lower, const struct cell *upper)
{
    const struct value_span *span = clause->spans;
    switch (kind) {
    case CLAUSE_WITHIN:
        span = span_from(clause, type, lower);
        return span && compare(type, upper, &span->first, 1) >= 0;
    case CLAUSE_OUTSIDE:
        span = span_from(clause, type, lower);
        return !span || compare(type, lower, &span->first, -1) < 0 ||
               compare(type, upper, &span->last, 1) > 0;
    case CLAUSE_BELOW:
        return compare(type, lower, &span->first, -1) < 0;
    case CLAUSE_AT_MOST:
        return compare(type, lower, &span->last, -1) <= 0;
    case CLAUSE_ABOVE:
        return compare(type, upper, &span->last, 1) > 0;
    case CLAUSE_AT_LEAST:
        return compare(type, upper, &span->first, 1) >= 0;
    default:
        return true;
    }
}

/* NaN differs from every value, and is neither below nor above any. */
static bool passes(const struct clause *clause, enum type type, const struct cell *value)
{
    if (clause->span_count && type_is_real(type) && isnan(value->real))
        return clause->kind == CLAUSE_OUTSIDE;
    return may_pass(clause, clause->kind, type, value, value);
}

typedef bool test_judge(const struct subject *subject, const struct clause *test, bool wanted,
                        const void *evidence);

static bool judge(const struct condition *condition, const struct clause *clause, bool wanted,
                  test_judge *judge_test, const void *evidence)
{
    if (!clause->parts)
        return judge_test(&condition->subjects[clause->subject], clause, wanted, evidence);
    if (clause->kind == CLAUSE_NOT)
        return judge(condition, clause->parts, !wanted, judge_test, evidence);
    /* One operand is enough to make OR true, or AND false. */
    bool needs_one = (clause->kind == CLAUSE_OR) == wanted;
    for (const struct clause *part = clause->parts; part; part = part->next)
        if (judge(condition, part, wanted, judge_test, evidence) == needs_one)
            return needs_one;
    return !needs_one;
}

static bool judge_row(const struct subject *subject, const struct clause *test, bool wanted,
                      const void *evidence)
{
    const struct row *row = evidence;
    const struct field *field = subject->field;
    bool has_value = false, has_passed = false;
    for (size_t i = 0; i < row->cell_count && !has_passed; i++) {
        const struct cell *cell = &row->cells[i];
        if (cell->handle == field->handle && !cell_is_null(cell)) {
            has_value = true;
            has_passed = passes(test, field->type, cell);
        }
    }
    if (test->kind == CLAUSE_IS_NULL)
        return has_value != wanted;
    bool is_known = has_value || subject->is_in_list || test->kind == CLAUSE_NOT_NULL;
    return is_known && has_passed == wanted;
}

bool condition_matches(const struct condition *condition, const struct row *row)
{
    return !condition->root || judge(condition, condition->root, true, judge_row, row);
}

struct statistics {
    const struct value_range *ranges;
    int64_t row_count;
};

static bool judge_statistics(const struct subject *subject, const struct clause *test, bool wanted,
                             const void *evidence)
{
    const struct statistics *statistics = evidence;
    const struct value_range *range = &statistics->ranges[test->subject];
    enum type type = subject->field->type;
    enum clause_kind kind = wanted ? test->kind : opposite(test->kind);
    if (subject->is_in_list || !field_is_leaf(subject->field))
        return true;
    if (kind == CLAUSE_IS_NULL)
        return range->null_count != 0;
    if (statistics->row_count >= 0 && range->null_count == statistics->row_count)
        return false;
    bool may_be_nan = type_is_real(type) && wanted == (test->kind == CLAUSE_OUTSIDE);
    return may_be_nan || may_pass(test, kind, type, &range->lower, &range->upper);
}

bool condition_may_match(const struct condition *condition, const struct value_range *ranges,
                         int64_t row_count)
{
    return !condition->root || judge(condition, condition->root, true, judge_statistics,
                                     &(struct statistics){ranges, row_count});
}

static const struct field *with_steps(struct arena *arena, const struct field *parent,
                                      const struct field *const *steps, size_t count)
{
    const struct field *child = steps[0];
    if (count > 1) {
        const struct field *had = field_child(parent, child->name);
        child = with_steps(arena, had ? had : without_children(arena, child), steps + 1, count - 1);
    }
    return field_with_child(arena, parent, child);
}

const struct field *subjects_columns(struct arena *arena, const struct subject *subjects,
                                     size_t count, const struct field *columns)
{
    const struct field *needed = without_children(arena, columns);
    for (size_t i = 0; i < count; i++)
        needed = with_steps(arena, needed, subjects[i].steps, subjects[i].step_count);
    return needed;
}

const struct field *condition_columns(struct arena *arena, const struct condition *condition,
                                      const struct field *columns)
{
    return subjects_columns(arena, condition->subjects, condition->subject_count, columns);
}
