/* From one JSON Schema to the field tree of its column. */
#ifndef SCHEMAS_TYPES_SHAPE_H
#define SCHEMAS_TYPES_SHAPE_H
#include "base/json_doc.h"
#include "schemas/types/placement.h"

enum shape_mode { SHAPE_FAMILY, SHAPE_LEGACY };

/* The column, not yet named or made nullable, wholly in `arena`. For an event whose schema can hold
 * nothing it is a struct without fields. A schema that is malformed, or too complex or too wide
 * for any table, is STATUS_BAD_EVENT. */
MUST_CHECK enum status shape_build(const struct doc *schema, enum role role, enum shape_mode mode,
                                   struct arena *arena, const struct field **out,
                                   struct error *err);

static inline bool shape_is_empty(const struct field *shape)
{
    return shape->type == TYPE_STRUCT && !shape->child_count;
}
#endif
