/* A transaction on a lake table, which publishes its staged files, and whatever else changes, as
 * one version. Several may be open on one table. Their commits take turns under the lake's lock,
 * and each sees the others as it sees any other writer. */
#ifndef WAREHOUSE_LAKE_TRANSACTION_H
#define WAREHOUSE_LAKE_TRANSACTION_H
#include "warehouse/lake/lake.h"

/* The commit that is being tried. It keeps its id until it lands or is given up. */
struct pending_commit {
    int64_t id;           /* 0 for none. */
    void *state;          /* The format's; see struct proposal. */
    size_t file_count;    /* How many files were staged when it began. */
    bool may_have_landed; /* Once this is set, none of its files is deleted. */
};

struct lake_transaction {
    struct transaction base; /* Its `commit` appends the staged files and advances the offsets. */
    struct lake *lake;
    struct lake_target target;  /* For writers, which stage their files here. */
    struct lake_output *output; /* What its writers share. */
    struct staged staged;       /* The lake's lock guards it while writers work. */
    struct pending_commit pending;
    uint64_t retirements; /* The lake's `retired.count` when the transaction began. */
};

/* What a commit does besides adding the staged files. */
struct lake_change {
    enum change_kind kind;
    const char *operation;
    bool is_clustered;
    bool rewrites_manifests;
    bool forgets_removed_files;
    const int64_t *erasure_revision; /* As in `struct commit`. */
    const char *restores;  /* The version whose files and marks a CHANGE_RESTORE brings back. */
    const char *publishes; /* As in `struct proposal`. */
    /* Each of these files must still be in the table, with the same deletions. So must each file
     * that a staged mask is for. */
    const struct live_file *const *removed;
    size_t removed_count;

    /* If set, `amend` gets the files of the version that an attempt builds on. */
    const struct file_query *query;
    /* What lake_files gave for that query, or NULL. It is reused until another writer commits. */
    const struct live_files *listed;
    /* Called on each attempt, with the lock held, unless it is NULL. It checks what the change was
     * planned on, and edits the marks that the table is to have. STATUS_CONFLICT ends the commit.
     */
    enum status (*amend)(void *context, struct lake *lake, const struct live_files *files,
                         json_t *marks, struct error *err);
    void *context;
    /* Unless it is NULL, gets the `files_version` that the commit made. It is not set if the commit
     * landed in an attempt whose outcome was unknown. */
    int64_t *made_version;
};

/* The next three take the lock. */

/* To be freed with transaction_free. */
struct lake_transaction *lake_begin(struct lake *lake);
/* STATUS_CONFLICT: nothing was published, and the change must be planned anew in another
 * transaction. After any other failure, calling again with the same change never publishes twice.
 */
MUST_CHECK enum status lake_commit(struct lake_transaction *transaction,
                                   const struct lake_change *change, struct error *err);
/* Commits a change that adds no data files, in a transaction of its own. */
MUST_CHECK enum status lake_commit_metadata(struct lake *lake, const struct lake_change *change,
                                            struct error *err);

/* Whether `now`, which may be NULL, has the deletions that the same file had `then`. */
bool live_file_is_unchanged(const struct live_file *then, const struct live_file *now);
#endif
