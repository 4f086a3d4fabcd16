/* One attempt at a snapshot, whose id is that of the commit.
 *
 * A rollback is a child of the snapshot that it restores, as if another engine had rolled back and
 * then committed. Were it to add the old files again, engines that expire snapshots by their
 * lineage would still delete them. */
#include "base/uuid.h"
#include "warehouse/iceberg/additions.h"
#include "warehouse/iceberg/branch.h"
#include "warehouse/iceberg/manifest_list.h"
#include "warehouse/iceberg/marks.h"
#include "warehouse/iceberg/paths.h"
#include "warehouse/iceberg/rewrite.h"
#include "warehouse/lake/marks.h"

#include <inttypes.h>

/* Forgets Avro files of the pending commit. */
static void drop_files(struct iceberg *table, struct keys *keys, bool may_be_used)
{
    VEC_EACH (key, keys) {
        if (!may_be_used)
            remove_unused(table->lake.store, *key);
        free(*key);
    }
    vec_release(keys);
}

void iceberg_end_commit(struct lake *lake, void *state, enum commit_fate fate)
{
    struct iceberg_pending *pending = state;
    struct iceberg *table = (struct iceberg *)lake;
    drop_files(table, &pending->of_attempt, fate != COMMIT_DROPPED);
    drop_files(table, &pending->of_all, fate != COMMIT_DROPPED);
    json_decref(pending->manifests);
    map_release(&pending->superseded, NULL);
    vec_release(&pending->unsure_sequences);
}

struct comparison {
    struct map paths;             /* Of one snapshot's files. */
    struct snapshot_totals other; /* The files of another that are not among them. */
};

static enum status note_path(void *comparison, const struct manifest_entry *entry,
                             struct error *err)
{
    (void)err;
    map_put(&((struct comparison *)comparison)->paths, view_of(entry->path), comparison);
    return STATUS_OK;
}

static enum status count_other(void *context, const struct manifest_entry *entry, struct error *err)
{
    (void)err;
    struct comparison *comparison = context;
    if (!map_get(&comparison->paths, view_of(entry->path)))
        totals_add(&comparison->other, entry->file);
    return STATUS_OK;
}

/* Counts the files that `snapshot` has and `without` lacks. */
static enum status subtract(struct iceberg *table, const json_t *snapshot, const json_t *without,
                            struct snapshot_totals *out, struct error *err)
{
    struct comparison comparison = {0};
    enum status status = table_all_entries(table, without, note_path, &comparison, err);
    if (status == STATUS_OK)
        status = table_all_entries(table, snapshot, count_other, &comparison, err);
    map_release(&comparison.paths, NULL);
    *out = comparison.other;
    return status;
}

static enum status note_restored(struct iceberg *table, const json_t *restored, json_t *summary,
                                 struct error *err)
{
    const json_t *current = table_head(table, table->metadata);
    struct snapshot_totals added, removed;
    enum status status = subtract(table, restored, current, &added, err);
    if (status == STATUS_OK)
        status = subtract(table, current, restored, &removed, err);
    if (status == STATUS_OK)
        summary_note_restored(summary, &added, &removed);
    return status;
}

static const char *operation_of(const struct proposal *proposal)
{
    if (proposal->kind == CHANGE_REARRANGE)
        return "replace";
    const int64_t *added = ((const struct iceberg_pending *)proposal->state)->added.counts;
    if (!proposal->removed_count && !added[COUNT_DELETE_FILES])
        return "append";
    return added[COUNT_DATA_FILES] ? "overwrite" : "delete";
}

static void inherit_sequence(json_t *manifests, int64_t sequence)
{
    static const char *const keys[] = {"sequence_number", "min_sequence_number"};
    json_t *manifest;
    size_t i;
    json_array_foreach (manifests, i, manifest)
        for (size_t j = 0; j < ARRAY_LEN(keys); j++)
            if (member_number(manifest, keys[j], 0) == SEQUENCE_NONE)
                json_object_set_new(manifest, keys[j], json_integer(sequence));
}

/* Makes a snapshot of `manifests` the head of the table's branch in `next`, and writes its list. */
static enum status add_snapshot(struct iceberg *table, const struct proposal *proposal,
                                json_t *next, const json_t *parent, json_t *summary,
                                json_t *manifests, struct error *err)
{
    struct iceberg_pending *pending = proposal->state;
    int64_t id = proposal->id;
    int64_t sequence = member_number(next, "last-sequence-number", 0) + 1;
    /* Every later version repeats this name, so it is short. The ending tells attempts apart. */
    char *key = xasprintf("%s/snap-%" PRId64 "-%08" PRIx32 ".avro", table->metadata_folder, id,
                          (uint32_t)random_bits());
    vec_push(&pending->of_attempt, key);
    /* clang-format off */
    json_t *snapshot = xcheck(json_pack(
        "{s:I, s:I, s:O*, s:O, s:O, s:o, s:O}",
        "sequence-number", (json_int_t)sequence,
        "snapshot-id", (json_int_t)id,
        "parent-snapshot-id", json_object_get(parent, "snapshot-id"),
        "timestamp-ms", json_object_get(next, "last-updated-ms"),
        "summary", summary,
        "manifest-list", path_from_key(next, key),
        "schema-id", json_object_get(next, "current-schema-id")));
    /* clang-format on */
    metadata_add_snapshot(next, table->branch, snapshot);
    inherit_sequence(manifests, sequence);
    table_remember_manifests(table, snapshot, manifests);
    enum status status = manifest_list_write(table->lake.store, key, snapshot, manifests, err);
    json_decref(snapshot);
    return status;
}

/* Release 0.1.0 cannot read packed marks, and may still be running beside this process during an
 * upgrade. So a table keeps its form until the user asks for smaller metadata. */
static bool may_pack_marks(const struct iceberg *table)
{
    const struct expiry_options *options = &table->expiry.options;
    return options->by_age == EXPIRE_ALWAYS || options->max_metadata_bytes ||
           !marks_are_unpacked(table->metadata);
}

static bool moves_offsets(const struct lake *lake, const struct proposal *proposal)
{
    json_t *before = offsets_to_json(lake->marks), *after = offsets_to_json(proposal->marks);
    bool moves = proposal->kind == CHANGE_APPEND && !json_equal(before, after);
    json_decref(after);
    json_decref(before);
    return moves;
}

static enum status build_next(struct iceberg *table, const struct proposal *proposal,
                              const json_t *parent, json_t **next, struct error *err)
{
    const struct iceberg_pending *pending = proposal->state;
    struct snapshot_totals removed = {0};
    json_t *manifests = json_array();
    for (size_t i = json_array_size(pending->manifests); i--;)
        json_array_append_new(manifests, json_copy(json_array_get(pending->manifests, i)));
    enum status status = rewrite_manifests(table, parent, proposal, manifests, &removed, err);

    json_t *summary = xcheck(json_pack("{s:s, s:s*}", "operation", operation_of(proposal),
                                       SUMMARY_OPERATION, proposal->operation));
    json_object_update_new(summary, summary_new(parent, &pending->added, &removed));
    if (status == STATUS_OK && proposal->kind == CHANGE_RESTORE)
        status = note_restored(table, parent, summary, err);
    if (status == STATUS_OK) {
        *next = metadata_next(table->metadata);
        marks_store_in_summary(summary, proposal->marks, may_pack_marks(table));
        if (table->branch)
            status = branch_prepare(table, *next, summary, err);
        else
            marks_store_in_properties(*next, proposal->marks);
    }
    if (status == STATUS_OK && proposal->publishes)
        status = branch_remove_published(*next, proposal->publishes, summary, err);
    if (status == STATUS_OK)
        status = add_snapshot(table, proposal, *next, parent, summary, manifests, err);
    json_decref(summary);
    json_decref(manifests);
    return status;
}

enum status iceberg_try_commit(struct lake *lake, const struct proposal *proposal, bool *unsure,
                               struct error *err)
{
    struct iceberg *table = (struct iceberg *)lake;
    struct iceberg_pending *pending = proposal->state;
    const json_t *parent = table_head(table, table->metadata);
    json_t *next = NULL;
    drop_files(table, &pending->of_attempt, *unsure);
    enum status status =
        proposal->kind == CHANGE_RESTORE
            ? metadata_snapshot_as_of(table->metadata, proposal->restores, &parent, err)
            : STATUS_OK;
    if (status == STATUS_OK && !pending->manifests) {
        status = (proposal->publishes ? write_published : write_staged)(table, proposal, err);
        if (status != STATUS_OK)
            drop_files(table, &pending->of_all, false);
    }
    if (status == STATUS_OK)
        status = build_next(table, proposal, parent, &next, err);
    if (status != STATUS_OK) {
        json_decref(next);
        return status;
    }
    int64_t sequence = member_number(next, "last-sequence-number", 0);
    bool is_unsure = false;
    pending->moves_offsets = moves_offsets(lake, proposal);
    /* After an attempt with an unknown outcome, the expiry may be what the catalog fails on. */
    status = table_try_expiring(table, next, !pending->unsure_sequences.count, &is_unsure, err);
    if (is_unsure)
        vec_push(&pending->unsure_sequences, sequence);
    *unsure = *unsure || is_unsure;
    return status;
}

/* Whether the snapshot that got this sequence number, be it ours or not, has been removed. */
static bool has_expired(const json_t *metadata, int64_t sequence)
{
    return sequence <= member_number(metadata, "last-sequence-number", 0) &&
           !member_item(metadata, "snapshots", "sequence-number", sequence);
}

enum status iceberg_has_landed(struct lake *lake, int64_t id, const void *state, bool *found,
                               struct error *err)
{
    const struct iceberg_pending *pending = state;
    struct iceberg *table = (struct iceberg *)lake;
    *found = metadata_knows_snapshot(table->metadata, id);
    if (*found) {
        table->catalog->ops->confirm(table->catalog);
        return STATUS_OK;
    }
    /* If a stream's commit has landed, the offsets that it moved refuse the next attempt. */
    if (pending->moves_offsets)
        return STATUS_OK;
    VEC_EACH (sequence, &pending->unsure_sequences)
        if (has_expired(table->metadata, *sequence))
            return fail(err, STATUS_FATAL,
                        "the snapshot that would show the outcome of a commit has expired");
    return STATUS_OK;
}
