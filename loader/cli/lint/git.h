/* Reading a folder as it was in a commit, by running git. */
#ifndef LOADER_CLI_LINT_GIT_H
#define LOADER_CLI_LINT_GIT_H
#include "loader/cli/lint/inputs.h"

/* Adds the files that `area` had at `ref`. A ref that the repository lacks is STATUS_USAGE. */
MUST_CHECK enum status git_read_area(const char *ref, const struct area *area, struct corpus *out,
                                     struct error *err);
#endif
