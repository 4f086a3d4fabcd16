/* What differs between the formats of lake tables: their metadata. A format embeds `struct lake` at
 * the start of its own table. Its methods are called with the lake's lock held, and never retry.
 *
 * *Marks* are named whole numbers, none negative, that are committed with the rows: Kafka offsets,
 * the ledgers of replays, when maintenance last ran. In memory they are a JSON object. A format
 * stores each under "firn." and its name. */
#ifndef WAREHOUSE_LAKE_FORMAT_H
#define WAREHOUSE_LAKE_FORMAT_H
#include "warehouse/lake/live_file.h"
#include "warehouse/lake/staged.h"

#include <jansson.h>

struct erasure_remains;
struct lake;

enum change_kind {
    CHANGE_APPEND,
    CHANGE_OVERWRITE, /* It may take rows away too. */
    CHANGE_REARRANGE, /* The same rows in other files, so incremental readers skip it. */
    CHANGE_RESTORE,   /* The files of an earlier version. */
};

/* One attempt at a commit, checked against the version last loaded. */
struct proposal {
    int64_t id; /* Positive, and the same for every attempt. So are `state` and `added`. */
    /* What the format remembers between the attempts: `commit_state_bytes`, zeroed at first. */
    void *state;
    enum change_kind kind;
    const char *operation;      /* For the history. */
    const struct staged *added; /* That version has the files that its masks are for. */
    bool is_clustered;          /* The added files are. */
    /* From `files` for that very version. */
    const struct live_file *const *removed;
    size_t removed_count;
    const char *restores;  /* For CHANGE_RESTORE: as a query's `as_of`. */
    const char *publishes; /* A branch, whose new files are added and which is dropped; or NULL. */
    bool rewrites_manifests; /* For a format that has them. */
    /* The new version is not to mention the files that earlier commits have removed. */
    bool forgets_removed_files;
    const json_t *marks; /* All that the table is to have. */
};

enum commit_fate { COMMIT_LANDED, COMMIT_DROPPED, COMMIT_UNKNOWN };

/* A version is kept if it was the newest at `since` or later, or is among the last `count`. */
struct retention {
    int64_t since;
    int64_t count;
};

struct version_visitor {
    void *context;
    /* A file, of data or metadata, that a version refers to. It may come more than once. */
    void (*file)(void *context, const char *key, bool is_kept);
    /* The marks of a version. */
    void (*marks)(void *context, const json_t *marks, bool is_kept);
    /* If it is set, an estimate will do. A visit of more than ESTIMATE_VERSIONS versions may then
     * read only the oldest that it keeps, and the newest. It reports the time from which on it has
     * skipped kept versions, which may need any file that was written since. */
    void (*skipped)(void *context, int64_t since);
};

enum { ESTIMATE_VERSIONS = 100 };

/* The methods named try_ make the version that follows the one last loaded, and adopt it if they
 * win. STATUS_CONFLICT: another writer was first. They set `*unsure` when a failure leaves the
 * outcome unknown, and never clear it. */
struct lake_format {
    const char *name; /* As --format takes it. */
    /* A folder, with its slash, that no cleaner of unreferenced files touches; or NULL. */
    const char *protected_folder;
    /* Whether a version's `files_version` is the id of the commit that made it. Such a format may
     * adopt a later version when it learns that a commit has landed. */
    bool names_versions_by_commit;
    bool has_manifests;
    bool has_orphans_in_root;  /* Otherwise they lie only in folders that are the format's own. */
    size_t commit_state_bytes; /* The size of a proposal's `state`. */
    enum deletion_kind mask_kind; /* What its masks (mask.h) are written as. */

    /* Whether the version last loaded has switched masks on, which makes them the default too. NULL
     * for a format whose tables may all have masks, but must ask for them. */
    bool (*enables_masks)(const struct lake *lake);
    /* Fails with STATUS_SETUP if the version last loaded forbids a change of this kind to remove or
     * replace rows. `try_commit` checks that too. May be NULL. */
    enum status (*check_may_remove)(const struct lake *lake, enum change_kind kind,
                                    struct error *err);
    /* Loads the newest version, and brings the lake's members that describe it up to date. */
    enum status (*load)(struct lake *lake, struct error *err);
    enum status (*files)(struct lake *lake, const struct file_query *query, struct live_files *out,
                         struct error *err);
    /* A new reference to the marks that went with the rows of an earlier version. */
    enum status (*marks_as_of)(struct lake *lake, const char *as_of, json_t **out,
                               struct error *err);

    /* `columns` grew out of the lake's: what is new has no id. Or they are the lake's, less some
     * columns in which no row has a value. */
    enum status (*try_columns)(struct lake *lake, const struct field *columns, bool *unsure,
                               struct error *err);
    /* Whether an earlier attempt at this commit is part of the version last loaded. If so, it does
     * what that attempt left undone. */
    enum status (*has_landed)(struct lake *lake, int64_t id, const void *state, bool *found,
                              struct error *err);
    enum status (*try_commit)(struct lake *lake, const struct proposal *proposal, bool *unsure,
                              struct error *err);
    /* There will be no more attempts, so this releases what `state` holds. It may delete the files
     * that the attempts wrote only if the commit was dropped. May be NULL. */
    void (*end_commit)(struct lake *lake, void *state, enum commit_fate fate);

    /* Visits all that the versions refer to, and counts those that `retention` does not keep.
     * Fails if it may have missed a file that is needed. */
    enum status (*visit_versions)(struct lake *lake, struct retention retention,
                                  const struct version_visitor *visitor, int64_t *expired,
                                  struct error *err);
    /* Makes the versions that are not kept unreachable, for rollbacks too. Does nothing if there
     * are none. It deletes no file that visit_versions names. */
    enum status (*try_expire)(struct lake *lake, struct retention retention, bool *unsure,
                              struct error *err);
    /* Deletes the metadata of expired versions that visit_versions does not name, since its
     * statistics may hold the values of erased people. May be NULL. */
    enum status (*purge_expired)(struct lake *lake, struct error *err);
    /* Tells what the version last loaded keeps of an erasure. */
    enum status (*find_remains)(struct lake *lake, struct erasure_remains *out, struct error *err);
    /* Whether a file that no version refers to is of a kind that a writer may have left behind. */
    bool (*may_be_orphan)(const struct lake *lake, const char *key);
    /* Whether a file of this format's metadata, in the table's folder, belongs to another table. It
     * does retry. NULL for a format that cannot have two tables in a folder. */
    enum status (*is_of_another)(struct lake *lake, const struct store_object *file, bool *out,
                                 struct error *err);

    /* Adds "uuid", "partitioning", "sort_order" and "commits" to what `firn describe` prints. */
    enum status (*describe)(struct lake *lake, json_t *report, struct error *err);
    /* Appends an entry from lake_history_entry for each commit, oldest first. */
    enum status (*history)(struct lake *lake, json_t *commits, struct error *err);
    /* Releases the format's own members. */
    void (*release)(struct lake *lake);
};
#endif
