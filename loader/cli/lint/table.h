/* What the linted schemas would do to a live table, which is only read. */
#ifndef LOADER_CLI_LINT_TABLE_H
#define LOADER_CLI_LINT_TABLE_H
#include "loader/config/options.h"
#include "loader/pipeline/changes.h"
#include "schemas/lint/corpus.h"

/* Fills `changes`, and reports each selected version that does not fit the table's types. */
MUST_CHECK enum status lint_table(struct lint *lint, const struct corpus *corpus,
                                  const struct options *options, struct changes *changes,
                                  struct error *err);
#endif
