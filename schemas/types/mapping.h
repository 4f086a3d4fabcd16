/* Gives every value that a schema declares a field, in either mapping.
 *
 * Under `full`, that is the whole column. Under `snowplow`, the column is the one that Snowplow's
 * rules give (shape.h), and the values that those rules would drop get additional fields. */
#ifndef SCHEMAS_TYPES_MAPPING_H
#define SCHEMAS_TYPES_MAPPING_H
#include "schemas/document/bundle.h"
#include "schemas/types/shape.h"

/* The draft of a schema whose `$schema` is missing or unknown. */
static inline enum draft mapping_default_draft(enum mapping mapping)
{
    return mapping == MAPPING_FULL ? DRAFT_2020 : DRAFT_4;
}

/* As shape_build, under `full`. A `$ref` that cannot be followed is STATUS_BAD_EVENT too. */
MUST_CHECK enum status mapping_build_full(const struct bundle *schema, enum role role,
                                          struct arena *arena, const struct field **out,
                                          struct error *err);

struct shapes {
    const struct field *own;    /* What one version defines. */
    const struct field *column; /* `own`, merged onto the earlier versions. */
    /* The paths of the fields that are JSON, although `full` would type them; or NULL. */
    const char *untyped;
};

/* Takes shapes by Snowplow's rules, and adds the fields that they lack. No field changes its name
 * or type. A schema that expands past a limit gets no additions. */
struct shapes mapping_complete(const struct bundle *schema, enum role role, enum shape_mode mode,
                               struct shapes shapes, struct arena *arena);

/* Renames each addition that `existing` has with another type, as from "total" to "total__double",
 * so that an addition never sends a version to a recovery column. `dialect` is that of the table
 * that `existing` belongs to, or NULL if `existing` is a shape. */
const struct field *additions_set_apart(struct arena *arena, const struct dialect *dialect,
                                        const struct field *shape, const struct field *existing);
#endif
