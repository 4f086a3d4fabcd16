/* Publishing the staged files of a lake table, with whatever else changes, as one version. */
#ifndef WAREHOUSE_LAKE_COMMIT_H
#define WAREHOUSE_LAKE_COMMIT_H
#include "warehouse/lake/lake.h"

struct lake_change {
    enum change_kind kind;
    const char *operation;
    bool is_clustered;
    bool rewrites_manifests;
    const char *restores; /* Its marks come back too. */
    /* Each must still be live, with the same deletions. */
    const struct live_file *const *removed;
    size_t removed_count;

    /* If set, `amend` gets the files of the version that an attempt builds on. */
    const struct file_query *query;
    /* Or NULL: what lake_files gave for that query. It serves until another writer commits. */
    const struct live_files *listed;
    /* Called on each attempt, with the lock held, unless it is NULL. It checks what the change was
     * planned on, and edits the marks that the table is to have. STATUS_CONFLICT ends the commit.
     */
    enum status (*amend)(void *context, struct lake *lake, const struct live_files *files,
                         json_t *marks, struct error *err);
    void *context;
    /* Or NULL. Gets the `files_version` that the commit made, unless it landed unnoticed. */
    int64_t *made_version;
};

/* Takes the lock. STATUS_CONFLICT: nothing was published, and the change must be planned anew after
 * lake_abort. After another failure, calling again with the same change never publishes twice. */
MUST_CHECK enum status lake_commit(struct lake *lake, const struct lake_change *change,
                                   struct error *err);
/* Takes the lock. Forgets what is staged, and deletes it unless a commit of it may have landed. */
void lake_abort(struct lake *lake);

/* Whether `now`, which may be NULL, has the deletions that the same file had `then`. */
bool live_file_is_unchanged(const struct live_file *then, const struct live_file *now);
#endif
