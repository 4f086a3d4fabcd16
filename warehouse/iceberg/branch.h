/* Branches other than main. The table's properties hold main's marks, so a branch has its marks
 * only in the summaries of its snapshots. Those summaries have up to two more members, which are a
 * stored format:
 *
 *     branch.name    The branch that the snapshot was committed to
 *     branch.start   In Firn's first snapshot on the branch: {"base": ID, "marks": {...}}
 *
 * The *base* is the snapshot of main at which the branch began, or -1 if main had none. "marks" are
 * those that Firn found on the branch. The branch's "min-snapshots-to-keep" counts back to the
 * base, so that no engine expires it. The commit that publishes a branch has the id of the branch's
 * head as "branch.published". */
#ifndef WAREHOUSE_ICEBERG_BRANCH_H
#define WAREHOUSE_ICEBERG_BRANCH_H
#include "warehouse/iceberg/table.h"

/* NULL if there is no such branch or tag. */
json_t *branch_head(const json_t *metadata, const char *name);
/* The snapshot that the table is read at, and that its next commit builds on; or NULL. A branch
 * that does not exist yet will begin at the head of main. */
const json_t *table_head(const struct iceberg *table, const json_t *metadata);
/* Refuses a tag's name, and a branch that `must_exist` and does not. */
MUST_CHECK enum status branch_check(const json_t *metadata, const char *name, bool must_exist,
                                    struct error *err);
bool has_branches(const json_t *metadata); /* Other than main. */
/* A new array with the name, the head's id and the head's time of each branch other than main. */
json_t *branches_to_json(const json_t *metadata);

/* Whether Firn committed this snapshot to a branch other than main. */
bool snapshot_is_of_branch(const json_t *snapshot);
/* The head of the branch that this snapshot published, or SNAPSHOT_NONE. */
int64_t snapshot_published_head(const json_t *snapshot);
/* `snapshot`, which may be NULL, and those of its ancestors that have not expired, by id. */
struct map snapshot_ancestry(const json_t *metadata, const json_t *snapshot);
/* Looks up in `by_id` the snapshot id that `object` has under `key`. NULL if there is none. */
json_t *snapshot_named_in(const struct map *by_id, const json_t *object, const char *key);

/* Where a branch left main. */
struct fork {
    int64_t base;
    int64_t depth;       /* The number of the branch's snapshots after the base. */
    json_t *marks;       /* Those of "branch.start", or NULL. The caller releases them. */
    bool is_rolled_back; /* Main has gone back to before the base. */
};

/* Fails if the base has expired, or the snapshots that would lead to it. */
MUST_CHECK enum status fork_find(const json_t *metadata, const json_t *head, struct fork *out,
                                 struct error *err);

/* For a commit to the table's branch: adds to its snapshot's summary, and sets the branch's
 * retention in `next`. */
MUST_CHECK enum status branch_prepare(const struct iceberg *table, json_t *next, json_t *summary,
                                      struct error *err);

/* For a commit that publishes a branch: writes the manifests of the files that the branch has
 * added, which serve every attempt. */
MUST_CHECK enum status write_published(struct iceberg *table, const struct proposal *proposal,
                                       struct error *err);
/* Takes the branch and its own snapshots out of `next`, and notes that in the summary. */
MUST_CHECK enum status branch_remove_published(json_t *next, const char *name, json_t *summary,
                                               struct error *err);
#endif
