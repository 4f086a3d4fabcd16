/* Gives each schema version its plan, and grows the table's columns to hold it. Thread-safe.
 *
 * A plan starts on trial: it can tell whether an event's data fits, but has no column. Only once an
 * event is known to load is its plan adopted, so a failed event never adds a column. */
#ifndef SCHEMAS_TYPES_PLANNER_H
#define SCHEMAS_TYPES_PLANNER_H
#include "model/dialect.h"
#include "schemas/types/cast.h"
#include "schemas/validation/ruleset.h"

/* Immutable, and valid as long as the planner. */
struct plan {
    const struct cast *cast; /* For the data. NULL if it is to be skipped. */
    uint32_t list_handle;    /* An entity's column. */
    bool holds_nothing;      /* The data is checked, but there is no column to put it in. */
    bool on_trial;
    struct view version;
    struct view successor; /* The URI of the version that supersedes it, or VIEW_NONE. */
    struct planned *owner;
};

/* The rule for validation, or NULL if the schema has a flaw. It is compiled at first use, since it
 * is larger than the rest of the plan and most loads never validate. */
const struct rule *plan_rule(const struct plan *plan);
/* The first flaw, once plan_rule has given NULL. */
const char *plan_flaw(const struct plan *plan);

struct planner;

/* Copies the root struct `columns`, and borrows the rest. */
struct planner *planner_new(struct resolver *resolver, const struct column_rules *rules,
                            const struct field *columns, const struct table_limits *limits);
void planner_free(struct planner *planner); /* Accepts NULL. */
/* The root struct, with every adopted plan's handles. Takes no lock. */
const struct field *planner_columns(const struct planner *planner);

/* May ask the registries. If they all lack the schema, the status is STATUS_OK, `*out` is NULL and
 * `err` has their answers. An edited schema gets a new plan, so callers ask again now and then. */
MUST_CHECK enum status planner_find(struct planner *planner, const struct schema_key *key,
                                    enum role role, const struct plan **out, struct error *err);
/* Replaces a plan on trial by one with a column, which may have other types.
 * STATUS_BAD_EVENT: the table has no room for it. */
MUST_CHECK enum status planner_adopt(struct planner *planner, const struct plan **plan,
                                     struct error *err);
#endif
