/* From one JSON Schema to the field tree of its column. */
#ifndef SCHEMAS_TYPES_SHAPE_H
#define SCHEMAS_TYPES_SHAPE_H
#include "base/json_doc.h"
#include "schemas/types/placement.h"

enum shape_mode { SHAPE_FAMILY, SHAPE_LEGACY };

/* Builds the column in `arena`. It has no name yet, and is not yet made nullable. For an event
 * whose schema allows no data, it is a struct without fields. A schema that is malformed, or too
 * complex or too wide for any table, is STATUS_BAD_EVENT. */
MUST_CHECK enum status shape_build(const struct doc *schema, enum role role, enum shape_mode mode,
                                   struct arena *arena, const struct field **out,
                                   struct error *err);

static inline bool shape_is_empty(const struct field *shape)
{
    return shape->type == TYPE_STRUCT && !shape->child_count;
}
#endif
