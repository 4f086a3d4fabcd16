/* What the commits in the log tell: when, by whom, and which marks go with their rows. */
#ifndef WAREHOUSE_DELTA_TIMELINE_H
#define WAREHOUSE_DELTA_TIMELINE_H
#include "warehouse/delta/snapshot.h"
#include "warehouse/lake/marks.h"

/* A mark is a txn with MARK_PREFIX before its name, and a negative version once it is removed. This
 * txn is no mark: its version is the oldest that a vacuum has kept. */
#define APP_OLDEST_KEPT "firn-oldest-kept-version"

/* Firn's commits have an object "firn" in their commitInfo, with
 *   id         the proposal's, unless the commit changes only metadata, and is in no history;
 *   operation  Firn's name for it;
 *   rowMarks   the marks that go with the rows, if those are not the stored ones. */
json_t *delta_commit_note(const json_t *actions);

struct past_commit {
    json_t *actions; /* The caller releases them. NULL if only a checkpoint is left of it. */
    int64_t time;
    bool is_listed; /* In the history. */
};

MUST_CHECK enum status delta_commit_read(struct store *store, int64_t version,
                                         enum commit_part part, struct past_commit *out,
                                         struct error *err);
/* Gets a commit, and the snapshot that it made. */
typedef enum status delta_commit_visitor(void *context, const struct past_commit *commit,
                                         struct snapshot *snapshot, struct error *err);
/* Visits the commits from `first` to `last`. `snapshot` is at `first`, or the version before. */
MUST_CHECK enum status delta_commits_follow(struct store *store, int64_t first, int64_t last,
                                            enum commit_part part, struct snapshot *snapshot,
                                            delta_commit_visitor *visit, void *context,
                                            struct error *err);
/* Counts the commits from `first` to `last` that the history lists. */
MUST_CHECK enum status delta_commits_count(struct store *store, int64_t first, int64_t last,
                                           int64_t *out, struct error *err);
/* The time that the commit's writer recorded, or 0. */
int64_t delta_commit_time(const json_t *actions);
/* Whether another engine brought an earlier version's files back with it. */
bool delta_commit_is_foreign_restore(const json_t *actions);

/* The value of APP_OLDEST_KEPT, or 0. */
int64_t delta_oldest_kept(const struct snapshot *snapshot);
/* The oldest version that is still whole, as far as `newest` knows. */
MUST_CHECK enum status delta_oldest_version(struct store *store, const struct snapshot *newest,
                                            int64_t *out, struct error *err);
/* The version from `oldest` to `newest` that was current at `time`, or the one before `oldest`. */
MUST_CHECK enum status delta_version_at(struct store *store, int64_t oldest, int64_t newest,
                                        int64_t time, int64_t *out, struct error *err);
/* Loads the version that a time or a number names. STATUS_USAGE if there is none. */
MUST_CHECK enum status delta_snapshot_as_of(struct store *store, const struct snapshot *newest,
                                            const char *as_of, struct snapshot *out,
                                            struct error *err);

/* Each gives a new object. */
json_t *delta_stored_marks(const struct snapshot *snapshot);
/* The marks that go with the rows. They differ from the stored ones after another engine's RESTORE,
 * which leaves txns alone. They are empty if the restored version is no longer in the log. */
MUST_CHECK enum status delta_row_marks(struct store *store, const struct snapshot *snapshot,
                                       json_t **out, struct error *err);
#endif
