/* Casts an event's plain fields to the types that the table has for them. The plain (or atomic)
 * fields are all enriched fields except the three that hold self-describing JSON. */
#ifndef TRANSFORM_PLAIN_H
#define TRANSFORM_PLAIN_H
#include "model/dialect.h"
#include "transform/envelope.h"
#include "transform/event.h"

/* Returns the root struct `table`, changed so that it can take every row: missing plain columns are
 * added, and any column that an event may leave empty is made nullable. Fails if a plain column's
 * type cannot hold its values. */
MUST_CHECK enum status plain_complete(struct arena *arena, const struct dialect *dialect,
                                      const struct field *table, const struct field **out,
                                      struct error *err);

/* What most values need of their column, packed to stay in the CPU cache. */
struct plain_target {
    uint32_t handle;
    enum type type;
};

struct plain_columns {
    const struct field *fields[ATOMIC_COUNT]; /* NULL for the three JSON fields. */
    struct plain_target targets[ATOMIC_COUNT];
    struct field_set strings, parsed; /* By the type of the column. */
    struct field_set required;
    const struct field *load_tstamp;
    bool adjusts;                /* An optional field that does not fit is rounded or made null. */
    bool is_exact[ATOMIC_COUNT]; /* The field is never adjusted. */
};

/* The fields of one event that did not fit. */
struct adjustments {
    VEC_MEMBERS(struct adjustment);
};

/* `plain` starts zeroed. `columns` comes from plain_complete, and has handles. */
void plain_columns_init(struct plain_columns *plain, const struct field *columns);
MUST_CHECK enum status plain_cast(const struct plain_columns *plain,
                                  const struct envelope *envelope, struct builder *builder,
                                  struct adjustments *adjustments, struct failure *failure);
/* Casts one field's text. False, with nothing added, if it does not fit. */
MUST_CHECK bool plain_cast_text(struct builder *builder, const struct field *column,
                                struct view text);
#endif
