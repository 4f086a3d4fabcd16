/* The JSON of `firn describe` and `firn history`. */
#include "base/saturate.h"
#include "warehouse/iceberg/branch.h"
#include "warehouse/iceberg/layout.h"
#include "warehouse/iceberg/marks.h"
#include "warehouse/iceberg/metadata_text.h"
#include "warehouse/iceberg/statistics.h"
#include "warehouse/iceberg/table.h"
#include "warehouse/lake/marks_change.h"

/* Adds an array of a partition spec's or a sort order's fields, as the options take them. */
static enum status add_layout(json_t *report, const char *key, const json_t *layout,
                              const struct field *columns, struct error *err)
{
    struct arena arena = ARENA_INIT;
    struct buf text = BUF_INIT;
    struct partition_spec spec;
    json_t *fields = json_array();
    enum status status = layout_from_json(&arena, layout, columns, &spec, err);
    for (size_t i = 0; status == STATUS_OK && i < spec.count; i++) {
        const json_t *field = json_array_get(json_object_get(layout, "fields"), i);
        text.len = 0;
        buf_add_partition_field(&text, &spec.fields[i]);
        buf_add_string(&text, strcmp(member_text(field, "direction"), "desc") ? "" : " desc");
        json_array_append_new(fields, json_string(buf_string(&text)));
    }
    json_object_set_new(report, key, fields);
    buf_release(&text);
    arena_release(&arena);
    return status;
}

/* Oldest first. Main's are all but those that are known to belong to another branch, since a
 * rollback leaves commits that are no ancestors of its head. */
static struct snapshots list_commits(const struct iceberg *table)
{
    const json_t *metadata = table->metadata;
    struct snapshots snapshots = metadata_snapshots_in_order(metadata);
    struct map ancestry = snapshot_ancestry(metadata, table_head(table, metadata));
    size_t count = 0;
    VEC_EACH (snapshot, &snapshots) {
        int64_t id = member_number(*snapshot, "snapshot-id", SNAPSHOT_NONE);
        if (map_get(&ancestry, VIEW_OF_OBJECT(id)) ||
            (!table->branch && !snapshot_is_of_branch(*snapshot)))
            snapshots.items[count++] = *snapshot;
    }
    snapshots.count = count;
    map_release(&ancestry, NULL);
    return snapshots;
}

enum status iceberg_describe(struct lake *lake, json_t *report, struct error *err)
{
    const json_t *metadata = ((struct iceberg *)lake)->metadata;
    struct snapshots commits = list_commits((struct iceberg *)lake);
    json_object_set(report, "uuid", json_object_get(metadata, "table-uuid"));
    json_object_set_new(report, "commits", json_integer((json_int_t)commits.count));
    vec_release(&commits);
    json_object_set_new(report, "branches", branches_to_json(metadata));
    json_object_set_new(report, "statistics", statistics_to_json((struct iceberg *)lake));
    json_object_set_new(report, "metadata_bytes", json_integer(metadata_text_size(metadata)));
    enum status status =
        add_layout(report, "partitioning", metadata_partition_spec(metadata), lake->columns, err);
    if (status != STATUS_OK)
        return status;
    return add_layout(report, "sort_order", metadata_sort_order(metadata), lake->columns, err);
}

struct chronicle {
    struct iceberg *table;
    struct map snapshots;    /* By id. */
    struct map predecessors; /* From an id to the entry before that snapshot's in main's log. */
};

/* A new reference to the marks that the table had before one of Firn's commits, or NULL if they
 * have expired. A rollback's parent is the commit that it restores, so the log tells instead. */
static json_t *marks_before(const struct chronicle *chronicle, const json_t *snapshot,
                            bool is_rollback)
{
    const json_t *naming = snapshot;
    const char *key = "parent-snapshot-id";
    if (is_rollback) {
        naming = snapshot_named_in(&chronicle->predecessors, snapshot, "snapshot-id");
        key = "snapshot-id";
    } else if (member_number(snapshot, key, SNAPSHOT_NONE) == SNAPSHOT_NONE) {
        return json_object();
    }
    const json_t *before = snapshot_named_in(&chronicle->snapshots, naming, key);
    bool is_known = false;
    json_t *marks =
        before ? marks_of_snapshot(chronicle->table->metadata, before, &is_known) : NULL;
    if (is_known)
        return marks;
    json_decref(marks);
    return NULL;
}

/* A position delete removes a row, and a file that goes takes its position deletes with it. */
static void count_changes(const json_t *summary, struct history_entry *entry)
{
    struct snapshot_totals added, removed;
    summary_read(summary, &added, &removed);
    int64_t masked = saturating_sub(added.counts[COUNT_POSITIONS], removed.counts[COUNT_POSITIONS]);
    int64_t gone = saturating_add(removed.counts[COUNT_ROWS], masked);
    entry->added_rows = saturating_sub(added.counts[COUNT_ROWS], MIN(gone, 0));
    entry->removed_rows = MAX(gone, 0);
    /* The rows stay the same, although deletes of files that are long gone may be dropped. */
    if (!strcmp(member_text(summary, "operation"), "replace"))
        entry->added_rows = entry->removed_rows = added.counts[COUNT_ROWS];
    entry->added_files = added.counts[COUNT_DATA_FILES];
    entry->removed_files = removed.counts[COUNT_DATA_FILES];
}

static enum status add_commit(const struct chronicle *chronicle, const json_t *snapshot,
                              json_t *commits, struct error *err)
{
    json_t *summary = snapshot_summary(snapshot), *marks = marks_in_summary(summary);
    const char *of_firn = member_text(summary, SUMMARY_OPERATION);
    struct history_entry entry = {
        .id = member_number(snapshot, "snapshot-id", SNAPSHOT_NONE),
        .time = metadata_time(snapshot),
        .operation = *of_firn ? of_firn : member_text(summary, "operation"),
        .marks = marks,
    };
    count_changes(summary, &entry);
    json_t *commit = lake_history_entry(&entry);
    json_t *before = *of_firn ? marks_before(chronicle, snapshot, !strcmp(of_firn, "rollback"))
                              : json_incref(marks);
    enum status status = lake_marks_change(&chronicle->table->lake, before, marks, commit, err);
    json_array_append_new(commits, commit);
    json_decref(before);
    json_decref(marks);
    json_decref(summary);
    return status;
}

enum status iceberg_history(struct lake *lake, json_t *commits, struct error *err)
{
    struct iceberg *table = (struct iceberg *)lake;
    struct chronicle chronicle = {table, metadata_snapshots_by_id(table->metadata), MAP_INIT};
    const json_t *log = json_object_get(table->metadata, "snapshot-log");
    for (size_t i = json_array_size(log); i-- > 1;) { /* A snapshot's first entry counts. */
        int64_t id = member_number(json_array_get(log, i), "snapshot-id", SNAPSHOT_NONE);
        map_put(&chronicle.predecessors, VIEW_OF_OBJECT(id), json_array_get(log, i - 1));
    }
    struct snapshots snapshots = list_commits(table);
    enum status status = STATUS_OK;
    VEC_EACH (each, &snapshots)
        if (status == STATUS_OK)
            status = add_commit(&chronicle, *each, commits, err);
    vec_release(&snapshots);
    map_release(&chronicle.predecessors, NULL);
    map_release(&chronicle.snapshots, NULL);
    return status;
}
