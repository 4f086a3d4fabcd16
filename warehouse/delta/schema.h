/* Schemas, between Delta's JSON and fields. A column's `metadata` stays in the JSON. */
#ifndef WAREHOUSE_DELTA_SCHEMA_H
#define WAREHOUSE_DELTA_SCHEMA_H
#include "base/error.h"
#include "base/json_members.h"
#include "model/field.h"

/* With column mapping, fields get ids and stored names. */
MUST_CHECK enum status delta_schema_parse(struct arena *arena, const json_t *schema, bool is_mapped,
                                          const struct field **out, struct error *err);
/* Changes `schema`, which gave the root struct `before`, to have what `after` adds and relaxes.
 * `before` is NULL for an empty one. With column mapping, new fields count on from `*last_id`. */
MUST_CHECK enum status delta_schema_grow(json_t *schema, const struct field *before,
                                         const struct field *after, int64_t *last_id,
                                         struct error *err);
/* Takes the columns that the root struct `after` lacks out of `schema`. Fails if one of the table's
 * `properties` names such a column, since other engines would then refuse to write. */
MUST_CHECK enum status delta_schema_shrink(json_t *schema, const struct field *after,
                                           json_t *properties, struct error *err);
/* Fails on a rule for values that Firn cannot follow. Only `generated` columns may be generated. */
MUST_CHECK enum status delta_schema_check_rules(const json_t *schema, const json_t *generated,
                                                struct error *err);
/* Whether every field that files of the struct `then` have can be read as one of `now`. */
bool delta_schema_holds(const struct field *now, const struct field *then);

/* NULL if no child has this stored name. */
const struct field *delta_stored_child(const struct field *parent, const char *name);
/* The low 40 bits of the XXH3 of the column's stored name. Tables store it. */
int64_t delta_column_hash(const struct field *column);
#endif
