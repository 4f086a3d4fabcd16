/* Delta's part of `firn describe` and `firn history`. */
#include "warehouse/delta/clustering.h"
#include "warehouse/delta/paths.h"
#include "warehouse/delta/statistics.h"
#include "warehouse/delta/table.h"
#include "warehouse/lake/marks_change.h"

struct chronicle {
    struct lake *lake;
    json_t *commits;
    json_t *rows;    /* Of the live files, by identity, since a remove need not tell. */
    json_t *marks;   /* Those before the commit, or NULL if that version is gone. */
    json_t *touched; /* The rows of the files that the commit has named so far, by path. */
    struct buf identity;
    struct arena scratch;
    struct history_entry entry;
};

static int64_t rows_of(struct chronicle *chronicle, const json_t *file)
{
    arena_reset(&chronicle->scratch);
    int64_t rows = delta_statistics_rows(delta_statistics_parse(&chronicle->scratch, file));
    int64_t deleted = delta_member_count(delta_vector_of(file), "cardinality");
    return MAX(rows - MAX(deleted, 0), 0);
}

/* A file that gets another deletion vector is removed and added in one commit. The rows that it has
 * both before and after have not changed. */
static void discount_kept_rows(struct chronicle *chronicle, const json_t *file, int64_t rows)
{
    const char *path = member_text(file, "path");
    int64_t kept = MIN(member_number(chronicle->touched, path, 0), rows);
    chronicle->entry.added_rows -= kept;
    chronicle->entry.removed_rows -= kept;
    json_object_set_new(chronicle->touched, path, json_integer(rows));
}

static enum status count_file(void *context, json_t *action, struct error *err)
{
    (void)err;
    struct chronicle *chronicle = context;
    const json_t *file = delta_action_file(action);
    if (!file)
        return STATUS_OK;
    struct view id = delta_file_identity(chronicle->lake->store, file, &chronicle->identity);
    int64_t rows = rows_of(chronicle, file);
    if (file == json_object_get(action, "add")) {
        chronicle->entry.added_files++;
        chronicle->entry.added_rows += rows;
        json_object_setn_new_nocheck(chronicle->rows, id.data, id.len, json_integer(rows));
    } else {
        const json_t *known = json_object_getn(chronicle->rows, id.data, id.len);
        chronicle->entry.removed_files++;
        rows = known ? json_integer_value(known) : rows;
        chronicle->entry.removed_rows += rows;
        json_object_deln(chronicle->rows, id.data, id.len);
    }
    if (chronicle->touched)
        discount_kept_rows(chronicle, file, rows);
    return STATUS_OK;
}

static enum status add_entry(void *context, const struct past_commit *commit,
                             struct snapshot *snapshot, struct error *err)
{
    struct chronicle *chronicle = context;
    if (!commit->is_listed)
        return STATUS_OK;
    const json_t *note = delta_commit_note(commit->actions);
    const json_t *named = note ? note : delta_action_find(commit->actions, "commitInfo");
    json_t *marks = delta_stored_marks(snapshot);
    chronicle->entry = (struct history_entry){.id = snapshot->version,
                                              .time = commit->time,
                                              .operation = member_text(named, "operation"),
                                              .marks = note ? marks : NULL};
    chronicle->touched = json_object();
    for (size_t i = 0; i < json_array_size(commit->actions); i++)
        count_file(chronicle, json_array_get(commit->actions, i), err);
    json_decref(chronicle->touched);
    json_t *entry = lake_history_entry(&chronicle->entry);
    if (note) /* What a failure with an unknown outcome names. */
        json_object_set(entry, "attempt_id", json_object_get(note, "id"));
    enum status status = lake_marks_change(chronicle->lake, chronicle->marks, marks, entry, err);
    json_decref(chronicle->marks);
    chronicle->marks = marks;
    json_array_append_new(chronicle->commits, entry);
    return status;
}

enum status delta_history(struct lake *lake, json_t *commits, struct error *err)
{
    const struct delta *table = (struct delta *)lake;
    struct chronicle chronicle = {.lake = lake, .commits = commits, .rows = json_object()};
    struct snapshot at = SNAPSHOT_INIT;
    int64_t first;
    enum status status = delta_snapshot_oldest(lake->store, &first, err);
    int64_t version = MAX(first, delta_oldest_kept(&table->snapshot));
    /* The version before tells what the first commit removed. */
    if (status == STATUS_OK)
        status = delta_snapshot_load(lake->store, MAX(first, version - 1), &at, err);
    if (status == STATUS_OK && (!version || at.version < version))
        chronicle.marks = version ? delta_stored_marks(&at) : json_object();
    if (status == STATUS_OK)
        status = delta_snapshot_files(lake->store, &at, ACTIONS_ADD, count_file, &chronicle, err);
    if (status == STATUS_OK)
        status = delta_commits_follow(lake->store, version, table->snapshot.version, COMMIT_WHOLE,
                                      &at, add_entry, &chronicle, err);
    delta_snapshot_release(&at);
    json_decref(chronicle.marks);
    json_decref(chronicle.rows);
    buf_release(&chronicle.identity);
    arena_release(&chronicle.scratch);
    return status;
}

/* Counts the commits that `firn history` lists, without parsing their actions on files. */
static enum status count_commits(const struct delta *table, int64_t *count, struct error *err)
{
    struct store *store = table->lake.store;
    int64_t oldest;
    enum status status = delta_oldest_version(store, &table->snapshot, &oldest, err);
    return status == STATUS_OK
               ? delta_commits_count(store, oldest, table->snapshot.version, count, err)
               : status;
}

enum status delta_describe(struct lake *lake, json_t *report, struct error *err)
{
    const struct delta *table = (struct delta *)lake;
    const struct partition_spec *spec = &table->layout.spec;
    json_t *partitioning = json_array();
    int64_t commits = 0;
    struct buf text = BUF_INIT;
    for (size_t i = 0; i < spec->count; i++) {
        text.len = 0;
        buf_add_partition_field(&text, &spec->fields[i]);
        json_array_append_new(partitioning, json_string(buf_string(&text)));
    }
    enum status status = table->is_imagined ? STATUS_OK : count_commits(table, &commits, err);
    json_object_set(report, "uuid", json_object_get(table->snapshot.metadata, "id"));
    json_object_set_new(report, "partitioning", partitioning);
    json_object_set_new(report, "sort_order", delta_clustering_names(&lake->clustering.keys));
    json_object_set_new(report, "commits", json_integer(commits));
    buf_release(&text);
    return status;
}
