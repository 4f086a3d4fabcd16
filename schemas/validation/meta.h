/* Checks that a document is a valid self-describing schema. */
#ifndef SCHEMAS_VALIDATION_META_H
#define SCHEMAS_VALIDATION_META_H
#include "schemas/validation/validator.h"

/* Adds every violation of the draft 4 meta-schema, and of the rules for `$schema`, `self`,
 * `$supersedes` and `$supersededBy`. If the meta-schema is satisfied, also adds what would stop the
 * schema from compiling: a bad pattern, or a `$ref` without a target. Offsets are in
 * `schema->text`. Thread-safe. */
void meta_check(const struct doc *schema, struct violations *out);
#endif
