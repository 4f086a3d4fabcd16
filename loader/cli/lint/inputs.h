/* Turns the paths on the command line into the files to lint, and the neighbouring files that are
 * read for context. All zeros is an empty set of inputs. */
#ifndef LOADER_CLI_LINT_INPUTS_H
#define LOADER_CLI_LINT_INPUTS_H
#include "schemas/lint/corpus.h"

/* A folder that was searched. */
struct area {
    const char *path;  /* As it is shown. */
    const char *place; /* Absolute. */
    int max_depth;     /* As in folder_walk. */
    bool selected;
};

struct inputs {
    struct corpus corpus;
    VEC(struct area) areas;
    /* The key prefixes that the paths cover completely: "", "VENDOR/" or "VENDOR/NAME/". */
    struct map scopes;
    bool has_folder;
};

/* A path that is missing, or a folder without schemas, is STATUS_USAGE. Indexes the corpus. */
MUST_CHECK enum status inputs_read(struct inputs *inputs, const char *const *paths, size_t count,
                                   struct error *err);
/* Whether a schema with this key, if there were one, would lie among those that are linted. */
bool inputs_cover(const struct inputs *inputs, const struct schema_key *key);
void inputs_release(struct inputs *inputs);

/* Describes the file at `relative` within `area`. The result's strings are allocated in `arena`. */
struct schema_copy area_copy(const struct area *area, const char *relative, struct arena *arena);
#endif
