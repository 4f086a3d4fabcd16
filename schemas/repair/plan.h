/* Which of a table's recovery and legacy columns can be emptied, and into which columns. The target
 * is the column in which a load would put the version's data today. */
#ifndef SCHEMAS_REPAIR_PLAN_H
#define SCHEMAS_REPAIR_PLAN_H
#include "base/map.h"
#include "schemas/repair/column_key.h"
#include "schemas/repair/conversion.h"
#include "schemas/types/cast.h"
#include "schemas/types/layout.h"

/* From one source column to its target. A *value* is an event's data, or one entity. Each value
 * moves whole, or stays. */
struct move {
    struct conversion column; /* For entities, its only child converts one value. */
    const char *schema;       /* The key of the version that the values get. */
    bool is_entity;
    bool adds_fields; /* The table lacks the target, or some of its fields. */
    bool is_dropped;  /* The source column was dropped, or would be but for a dry run. */

    /* The move's part of the plan's counts. Its reasons lie between these two. */
    size_t moved_counter, end_reason;
    size_t if_occupied; /* The reason for an event whose row has data in the target already. */

    /* For a move of kept keys (kept_plan.h), whose `column` has no tree: the cast of the target,
     * and the values for which it has a field or has none. Otherwise NULL and zeros. */
    const struct cast *kept;
    int64_t declared_count, undeclared_count;
};

/* A recovery or legacy column that has no target. */
struct skipped_column {
    const char *name, *reason;
};

/* All zeros is empty. */
struct repair_plan {
    VEC(struct move) moves;
    VEC(struct skipped_column) skipped;
    struct reasons reasons;
    int64_t *counts;      /* Of values, for each reason. The warehouse fills them in. */
    struct map kept_uses; /* For kept_use_of. */

    /* The conversions point into these. */
    struct families *families;
    struct layout layout;
    struct table_limits limits;
    struct arena arena;
};

struct repair_rules {
    struct resolver *resolver;
    const struct column_rules *columns;
    const struct dialect *dialect;
    bool casts, includes_legacy;
    /* If there are any, only the columns of these schemas are planned, whatever their version. */
    struct schema_keys schemas;
};

/* `columns` is the table's root struct. `out` must not move, and must be released even after a
 * failure. */
MUST_CHECK enum status repair_plan_make(struct repair_plan *out, const struct repair_rules *rules,
                                        const struct field *columns, struct error *err);
/* Prepares a plan without moves. */
void repair_plan_start(struct repair_plan *out, const struct repair_rules *rules,
                       const struct field *columns);
void repair_plan_release(struct repair_plan *plan);

static inline int64_t values_moved(const struct repair_plan *plan, const struct move *move)
{
    return plan->counts[move->moved_counter];
}

/* Whether the survey of kept keys has shown that the move can take no value. */
static inline bool move_is_idle(const struct move *move)
{
    return move->kept && !move->declared_count;
}

int64_t values_left(const struct repair_plan *plan, const struct move *move);
/* Returns `columns` with the targets that the table lacks, if the counts have values for them. */
const struct field *repair_plan_grown(struct repair_plan *plan, const struct field *columns);

/* Whether `actual`, which may be NULL, has the same type and the same fields in the same order. */
bool field_is_as_planned(const struct field *planned, const struct field *actual);
/* The failure for a column that is no longer as planned. */
MUST_CHECK enum status fail_as_outdated(const struct field *column, struct error *err);
#endif
