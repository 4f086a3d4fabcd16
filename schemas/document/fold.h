/* Folding oneOf and anyOf into one schema that admits every alternative. The rules are those of
 * schema-ddl, oddities included, since existing tables have the types that they give. */
#ifndef SCHEMAS_DOCUMENT_FOLD_H
#define SCHEMAS_DOCUMENT_FOLD_H
#include "schemas/document/outline.h"

extern const struct outline outline_anything;

/* Returns an outline that admits every value that `a` or `b` admits. */
const struct outline *outline_widen(struct workspace *work, const struct outline *a,
                                    const struct outline *b);
/* Returns an outline without oneOf or anyOf, at any depth. */
const struct outline *outline_fold(struct workspace *work, const struct outline *outline);
#endif
