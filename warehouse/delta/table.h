/* An open table, as the files of this folder share it. All of this needs the lake's lock. */
#ifndef WAREHOUSE_DELTA_TABLE_H
#define WAREHOUSE_DELTA_TABLE_H
#include "warehouse/delta/layout.h"
#include "warehouse/delta/log_keeper.h"
#include "warehouse/delta/timeline.h"
#include "warehouse/lake/lake.h"

/* A tag of an add: the stored names of the recovery columns that have values, each with a comma. */
#define TAG_RECOVERY_COLUMNS "firn.recoveryColumns"
/* Another: "HASH:ROWS," for each schema's column that has values. HASH is delta_column_hash in
 * hexadecimal, because hundreds of whole names would be most of the log. */
#define TAG_SCHEMA_ROWS "firn.schemaRows"

/* What a commit remembers between its attempts. It is one file, so it leaves nothing to delete. */
struct delta_pending {
    int64_t attempted_version; /* If the last attempt's outcome is unknown, look for it here. */
};

struct delta {
    struct lake lake;
    bool is_imagined; /* The preview of a table that does not exist. */

    struct snapshot snapshot; /* The newest that was seen. */
    int64_t committed_at;     /* Of that version. */
    json_t *row_marks;        /* NULL while they are the stored ones. */
    bool knows_row_marks;

    /* The layout, and the actions that it was read from. */
    struct delta_layout layout;
    struct arena layout_arena;
    json_t *layout_protocol, *layout_metadata;

    struct log_keeper keeper;
};

/* Loads the table, or creates it if `options` allow that, and checks it against them. */
MUST_CHECK enum status delta_open_or_create(struct delta *table,
                                            const struct table_options *options, struct error *err);
/* Moves on to the version that `actions` make. */
MUST_CHECK enum status delta_adopt(struct delta *table, const json_t *actions, struct error *err);

/* A commit's first action. `operation` is Delta's name for it. Takes over the JSON, of which `note`
 * is as delta_commit_note gives it, or NULL if only metadata changes. */
json_t *delta_commit_begin(const struct delta *table, const char *operation, json_t *parameters,
                           json_t *note);
void delta_add_txn(json_t *actions, const char *prefix, const char *name, int64_t version);
/* As a format's try_ methods. Releases `actions`. */
MUST_CHECK enum status delta_try(struct delta *table, json_t *actions, bool *unsure,
                                 struct error *err);
/* The same in two steps, between which the caller may append actions on files to `text`. As lines,
 * they take a fraction of the memory. */
MUST_CHECK enum status delta_encode(const struct delta *table, const json_t *actions,
                                    struct buf *text, struct error *err);
MUST_CHECK enum status delta_try_encoded(struct delta *table, const json_t *actions,
                                         struct view text, bool *unsure, struct error *err);

/* Visits the adds of the snapshot. */
MUST_CHECK enum status delta_visit_live(struct delta *table, delta_visitor *visit, void *context,
                                        struct error *err);
/* Appends the adds and removes that bring back the files of an earlier version. */
MUST_CHECK enum status delta_plan_restore(struct delta *table, const char *as_of, json_t *actions,
                                          struct error *err);
/* The remove for an add. */
json_t *delta_remove_of(const json_t *add, bool changes_data);

/* The methods of struct lake_format. */
enum status delta_check_may_remove(const struct lake *lake, enum change_kind kind,
                                   struct error *err);
enum status delta_load(struct lake *lake, struct error *err);
enum status delta_files(struct lake *lake, const struct file_query *query, struct live_files *out,
                        struct error *err);
enum status delta_marks_as_of(struct lake *lake, const char *as_of, json_t **out,
                              struct error *err);
enum status delta_try_columns(struct lake *lake, const struct field *columns, bool *unsure,
                              struct error *err);
enum status delta_has_landed(struct lake *lake, int64_t id, const void *state, bool *found,
                             struct error *err);
enum status delta_try_commit(struct lake *lake, const struct proposal *proposal, bool *unsure,
                             struct error *err);
enum status delta_visit_versions(struct lake *lake, struct retention retention,
                                 const struct version_visitor *visitor, int64_t *expired,
                                 struct error *err);
enum status delta_try_expire(struct lake *lake, struct retention retention, bool *unsure,
                             struct error *err);
enum status delta_purge_expired(struct lake *lake, struct error *err);
enum status delta_find_remains(struct lake *lake, struct erasure_remains *out, struct error *err);
enum status delta_describe(struct lake *lake, json_t *report, struct error *err);
enum status delta_history(struct lake *lake, json_t *commits, struct error *err);
#endif
