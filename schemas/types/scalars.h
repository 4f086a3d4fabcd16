/* The type of a schema that is neither an object with properties nor an array. */
#ifndef SCHEMAS_TYPES_SCALARS_H
#define SCHEMAS_TYPES_SCALARS_H
#include "model/field.h"
#include "schemas/document/outline.h"

/* A nameless field, `required` unless the schema admits null. */
struct field scalar_field(const struct outline *outline);
struct field legacy_scalar_field(const struct outline *outline);
#endif
