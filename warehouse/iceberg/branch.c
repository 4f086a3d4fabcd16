#include "warehouse/iceberg/branch.h"

#include "base/calendar.h"
#include "warehouse/iceberg/additions.h"
#include "warehouse/iceberg/deletes.h"
#include "warehouse/iceberg/folded.h"
#include "warehouse/iceberg/retention.h"

#include <inttypes.h>

#define SUMMARY_NAME "branch.name"
#define SUMMARY_START "branch.start"
#define SUMMARY_PUBLISHED "branch.published"
#define MIN_SNAPSHOTS "min-snapshots-to-keep"

static int64_t id_of(const json_t *naming)
{
    return member_number(naming, "snapshot-id", SNAPSHOT_NONE);
}

static int64_t parent_id(const json_t *snapshot)
{
    return member_number(snapshot, "parent-snapshot-id", SNAPSHOT_NONE);
}

static json_t *find_by_id(const struct map *snapshots, int64_t id)
{
    return map_get(snapshots, VIEW_OF_OBJECT(id));
}

static json_t *ref_named(const json_t *metadata, const char *name)
{
    return json_object_get(json_object_get(metadata, "refs"), name);
}

static bool is_branch(const json_t *ref)
{
    return !strcmp(member_text(ref, "type"), "branch");
}

json_t *branch_head(const json_t *metadata, const char *name)
{
    return metadata_snapshot(metadata, id_of(ref_named(metadata, name)));
}

const json_t *table_head(const struct iceberg *table, const json_t *metadata)
{
    const json_t *head = table->branch ? branch_head(metadata, table->branch) : NULL;
    return head ? head : metadata_current_snapshot(metadata);
}

enum status branch_check(const json_t *metadata, const char *name, bool must_exist,
                         struct error *err)
{
    const json_t *ref = ref_named(metadata, name);
    if (ref && !is_branch(ref)) {
        error_set(err, "'%s' is a tag, not a branch", name);
        error_hint(err, "give --branch another name");
        return STATUS_USAGE;
    }
    if (ref && !branch_head(metadata, name))
        return fail(err, STATUS_FATAL, "its metadata lacks the head of the branch '%s'", name);
    if (ref || !must_exist)
        return STATUS_OK;
    error_set(err, "it has no branch '%s'", name);
    error_hint(err, "'firn describe' lists the branches; a branch begins with its first commit");
    return STATUS_SETUP;
}

bool has_branches(const json_t *metadata)
{
    const char *name;
    json_t *ref;
    json_object_foreach (json_object_get(metadata, "refs"), name, ref)
        if (is_branch(ref) && strcmp(name, MAIN_BRANCH) != 0)
            return true;
    return false;
}

json_t *branches_to_json(const json_t *metadata)
{
    json_t *branches = json_array(), *ref;
    struct buf time = BUF_INIT;
    const char *name;
    json_object_foreach (json_object_get(metadata, "refs"), name, ref) {
        if (!is_branch(ref) || !strcmp(name, MAIN_BRANCH))
            continue;
        time.len = 0;
        buf_add_timestamp(&time, metadata_time(branch_head(metadata, name)));
        json_array_append_new(branches, json_pack("{ss so ss}", "name", name, "commit",
                                                  json_sprintf("%" PRId64, id_of(ref)), "time",
                                                  buf_string(&time)));
    }
    buf_release(&time);
    return branches;
}

bool snapshot_is_of_branch(const json_t *snapshot)
{
    return folded_mentions(snapshot, VIEW("\"" SUMMARY_NAME "\""));
}

int64_t snapshot_published_head(const json_t *snapshot)
{
    if (!folded_mentions(snapshot, VIEW("\"" SUMMARY_PUBLISHED "\"")))
        return SNAPSHOT_NONE;
    json_t *summary = snapshot_summary(snapshot);
    int64_t id = member_number(summary, SUMMARY_PUBLISHED, SNAPSHOT_NONE);
    json_decref(summary);
    return id;
}

struct map snapshot_ancestry(const json_t *metadata, const json_t *snapshot)
{
    struct map unseen = metadata_snapshots_by_id(metadata), ancestry = MAP_INIT;
    json_t *each;
    for (int64_t id = id_of(snapshot); (each = map_remove(&unseen, VIEW_OF_OBJECT(id)));
         id = parent_id(each))
        map_put(&ancestry, VIEW_OF_OBJECT(id), each);
    map_release(&unseen, NULL);
    return ancestry;
}

json_t *snapshot_named_in(const struct map *by_id, const json_t *object, const char *key)
{
    int64_t id = member_number(object, key, SNAPSHOT_NONE);
    return map_get(by_id, VIEW_OF_OBJECT(id));
}

/* A new reference to the snapshot's "branch.start", or NULL. */
static json_t *read_start(const json_t *snapshot)
{
    if (!folded_mentions(snapshot, VIEW("\"" SUMMARY_START "\"")))
        return NULL;
    json_t *summary = snapshot_summary(snapshot);
    json_t *start = json_loads(member_text(summary, SUMMARY_START), 0, NULL);
    json_decref(summary);
    return start;
}

/* NULL if the ancestry is empty. */
static const json_t *oldest_of(const struct map *ancestry)
{
    const json_t *each;
    for (size_t cursor = 0; (each = map_next(ancestry, &cursor));)
        if (!find_by_id(ancestry, parent_id(each)))
            return each;
    return NULL;
}

enum status fork_find(const json_t *metadata, const json_t *head, struct fork *out,
                      struct error *err)
{
    struct map of_main = snapshot_ancestry(metadata, metadata_current_snapshot(metadata));
    struct map unseen = metadata_snapshots_by_id(metadata);
    const json_t *snapshot;
    json_t *start = NULL;
    *out = (struct fork){.base = id_of(head)};
    /* Main's own snapshots after the base may have expired, so the base that was noted counts too.
     */
    while (!find_by_id(&of_main, out->base) &&
           out->base != member_number(start, "base", SNAPSHOT_NONE) &&
           (snapshot = map_remove(&unseen, VIEW_OF_OBJECT(out->base)))) {
        start = start ? start : read_start(snapshot);
        out->base = parent_id(snapshot);
        out->depth++;
    }
    const json_t *base = find_by_id(&unseen, out->base), *oldest = oldest_of(&of_main);
    bool main_is_whole = parent_id(oldest) == SNAPSHOT_NONE;
    bool is_known = base || (out->base == SNAPSHOT_NONE && (start || main_is_whole));
    out->is_rolled_back = base && !find_by_id(&of_main, out->base) &&
                          (main_is_whole || snapshot_sequence(oldest) < snapshot_sequence(base));
    out->marks = json_incref(json_object_get(start, "marks"));
    json_decref(start);
    map_release(&unseen, NULL);
    map_release(&of_main, NULL);
    if (is_known)
        return STATUS_OK;
    error_set(err, "the snapshots that show where the branch left main have expired");
    error_hint(err, "drop the branch with 'firn publish --discard', and write it again");
    return STATUS_SETUP;
}

enum status branch_prepare(const struct iceberg *table, json_t *next, json_t *summary,
                           struct error *err)
{
    struct fork fork;
    enum status status = fork_find(table->metadata, table_head(table, table->metadata), &fork, err);
    json_object_set_new(summary, SUMMARY_NAME, json_string(table->branch));
    if (!fork.marks) {
        char *start = json_take_text(
            json_pack("{sI sO}", "base", (json_int_t)fork.base, "marks", table->lake.marks));
        json_object_set_new(summary, SUMMARY_START, json_string(start));
        free(start);
    }
    json_t *ref = metadata_edit_object(metadata_edit_object(next, "refs"), table->branch);
    int64_t needed = fork.depth + 2; /* With the new snapshot and the base. */
    json_object_set_new(ref, MIN_SNAPSHOTS,
                        json_integer(MAX(needed, member_number(ref, MIN_SNAPSHOTS, 0))));
    json_decref(fork.marks);
    return status;
}

/* Copies the entries of the files that the base lacks, as new ones. */
struct adoption {
    struct additions additions;
    struct map in_base, in_head; /* By path. */
};

static enum status note_in_base(void *adoption, const struct manifest_entry *entry,
                                struct error *err)
{
    (void)err;
    map_put(&((struct adoption *)adoption)->in_base, view_of(entry->path), adoption);
    return STATUS_OK;
}

static enum status adopt_entry(void *context, const struct manifest_entry *entry, struct error *err)
{
    struct adoption *adoption = context;
    map_put(&adoption->in_head, view_of(entry->path), adoption);
    if (map_get(&adoption->in_base, view_of(entry->path)))
        return STATUS_OK;
    return additions_add(&adoption->additions, entry->file, entry->partitioning->id,
                         entry->partition, err);
}

static enum status drop_if_replaced(void *context, const struct manifest_entry *entry,
                                    struct error *err)
{
    (void)err;
    struct adoption *adoption = context;
    if (deletes_only_target(entry).data && !map_get(&adoption->in_head, view_of(entry->path)))
        additions_supersede(&adoption->additions, entry->path);
    return STATUS_OK;
}

enum status write_published(struct iceberg *table, const struct proposal *proposal,
                            struct error *err)
{
    struct adoption adoption = {.additions = additions_begin(table, proposal)};
    const json_t *head = branch_head(table->metadata, proposal->publishes);
    struct fork fork;
    enum status status = fork_find(table->metadata, head, &fork, err);
    const json_t *base = status == STATUS_OK ? metadata_snapshot(table->metadata, fork.base) : NULL;
    if (status == STATUS_OK)
        status = table_all_entries(table, base, note_in_base, &adoption, err);
    if (status == STATUS_OK)
        status = table_all_entries(table, head, adopt_entry, &adoption, err);
    if (status == STATUS_OK)
        status = table_all_entries(table, base, drop_if_replaced, &adoption, err);
    json_decref(fork.marks);
    map_release(&adoption.in_base, NULL);
    map_release(&adoption.in_head, NULL);
    return additions_end(&adoption.additions, status, err);
}

/* The snapshots cannot be left to expire later. When Iceberg's Java library expires a snapshot that
 * is no ancestor of main, it may delete the files which that snapshot added, and main needs them.
 */
static void remove_with_snapshots(json_t *next, const char *name, int64_t depth)
{
    struct kept_snapshots selection = {next, metadata_snapshots_by_id(next),
                                       .kept = metadata_snapshots_by_id(next)};
    const json_t *snapshot = branch_head(next, name);
    for (; snapshot && depth; depth--) {
        int64_t id = id_of(snapshot);
        map_remove(&selection.kept, VIEW_OF_OBJECT(id));
        snapshot = find_by_id(&selection.snapshots, parent_id(snapshot));
    }
    json_t *refs = metadata_edit_object(next, "refs"), *ref;
    const char *other;
    json_object_del(refs, name);
    json_object_foreach (refs, other, ref) { /* Another branch or a tag may build on them. */
        struct map ancestry = snapshot_ancestry(next, ref);
        for (size_t cursor = 0; (snapshot = map_next(&ancestry, &cursor));)
            selection_keep(&selection, snapshot);
        map_release(&ancestry, NULL);
    }
    selection_apply(&selection, next);
    kept_snapshots_release(&selection);
}

enum status branch_remove_published(json_t *next, const char *name, json_t *summary,
                                    struct error *err)
{
    const json_t *head = branch_head(next, name);
    struct fork fork;
    enum status status = fork_find(next, head, &fork, err);
    json_object_set_new(summary, SUMMARY_PUBLISHED, json_sprintf("%" PRId64, id_of(head)));
    if (status == STATUS_OK)
        remove_with_snapshots(next, name, fork.depth);
    json_decref(fork.marks);
    return status;
}
