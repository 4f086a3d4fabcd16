/* The checks, by what they look at. */
#ifndef SCHEMAS_LINT_RULES_H
#define SCHEMAS_LINT_RULES_H
#include "schemas/lint/corpus.h"

/* Runs every check that needs only the corpus. `lint` starts zeroed, and the corpus must outlive
 * it. */
void lint_corpus(struct lint *lint, const struct corpus *corpus);
/* For --against. Drops the findings that `base` has too. Reports the schemas that differ from their
 * copy in `base`, and the selected schemas of `base` that no longer exist. */
void lint_against(struct lint *lint, const struct corpus *corpus, const struct corpus *base);

/* The parts of lint_corpus. Each file is JSON. */
void lint_as_igluctl(struct lint *lint, const struct schema_file *file);
/* `sound` says that the file satisfies the meta-schema. In that case no earlier finding explains
 * why the schema may be unusable. */
void lint_fields(struct lint *lint, const struct schema_file *file, bool sound);
void lint_columns(struct lint *lint, const struct corpus *corpus);
#endif
