/* 1. A commit keeps one id through all its attempts, and each attempt looks for that id in the very
 *    version that it builds on. So one that lands late is never published twice.
 * 2. Each attempt checks the offsets, and the files that it removes, against that same version.
 * That fences off stale instances, and keeps rows that others have deleted from coming back.
 * 3. Once an attempt's outcome is unknown, nothing that it names is deleted. */
#include "warehouse/lake/commit.h"

#include "base/json_members.h"
#include "base/map.h"
#include "base/uuid.h"
#include "warehouse/lake/marks.h"
#include "warehouse/lake/methods.h"

#include <inttypes.h>

static bool same_deletion(const struct deletion *a, const struct deletion *b)
{
    if (!a->key || !b->key)
        return a->key == b->key && view_equal(a->vector, b->vector);
    return a->offset == b->offset && !strcmp(a->key, b->key);
}

static bool has_deletion(const struct live_file *file, const struct deletion *wanted)
{
    for (size_t i = 0; i < file->deletion_count; i++)
        if (same_deletion(&file->deletions[i], wanted))
            return true;
    return false;
}

bool live_file_is_unchanged(const struct live_file *then, const struct live_file *now)
{
    bool same = now && now->deletion_count == then->deletion_count;
    for (size_t i = 0; same && i < then->deletion_count; i++)
        same = has_deletion(now, &then->deletions[i]);
    return same;
}

/* Fills `out` with the files of this version that the change removes. */
static enum status find_removed(const struct lake_change *change, const struct live_files *files,
                                const struct live_file **out, struct error *err)
{
    struct map by_key = MAP_INIT;
    VEC_EACH (file, files)
        map_put(&by_key, view_of(file->key), (void *)file);
    enum status status = STATUS_OK;
    for (size_t i = 0; i < change->removed_count && status == STATUS_OK; i++) {
        const struct live_file *planned = change->removed[i];
        out[i] = map_get(&by_key, view_of(planned->key));
        if (!live_file_is_unchanged(planned, out[i]))
            status = fail(err, STATUS_CONFLICT, "another writer has %s '%s'",
                          out[i] ? "deleted rows of" : "removed", planned->key);
    }
    map_release(&by_key, NULL);
    return status;
}

static enum status propose(struct lake *lake, const struct lake_change *change, bool *lost,
                           struct error *err)
{
    const struct lake_format *format = lake->format;
    struct live_files fresh = {0};
    bool is_listed = change->listed && change->listed->version == lake->files_version;
    const struct live_files *files = is_listed ? change->listed : &fresh;
    const struct live_file **removed = xcalloc(change->removed_count + 1, sizeof *removed);
    json_t *marks = change->restores ? NULL : marks_next(lake);

    enum status status = staged_check_age(&lake->staged, lake_max_write_age(lake), err);
    if (status == STATUS_OK && change->restores)
        status = format->marks_as_of(lake, change->restores, &marks, err);
    if (status == STATUS_OK && !is_listed && (change->query || change->removed_count))
        status = format->files(lake, change->query ? change->query : &(struct file_query){0},
                               &fresh, err);
    if (status == STATUS_OK)
        status = find_removed(change, files, removed, err);
    if (status == STATUS_OK && change->amend)
        status = change->amend(change->context, lake, change->query ? files : NULL, marks, err);
    if (status == STATUS_OK) {
        struct proposal proposal = {
            .id = lake->pending.id,
            .kind = change->kind,
            .operation = change->operation,
            .added = &lake->staged,
            .is_clustered = change->is_clustered,
            .removed = removed,
            .removed_count = change->removed_count,
            .restores = change->restores,
            .rewrites_manifests = change->rewrites_manifests,
            .marks = marks,
        };
        status = lake_try(format->try_commit(lake, &proposal, &lake->pending.may_have_landed, err),
                          lost);
        if (status == STATUS_OK && !*lost && change->made_version)
            *change->made_version = lake->files_version;
    }
    json_decref(marks);
    free(removed);
    live_files_release(&fresh);
    return status;
}

static enum status attempt_commit(struct lake *lake, void *change, bool *lost, struct error *err)
{
    bool landed = false;
    enum status status = lake->pending.may_have_landed
                             ? lake->format->has_landed(lake, lake->pending.id, &landed, err)
                             : STATUS_OK;
    return status != STATUS_OK || landed ? status : propose(lake, change, lost, err);
}

static void end_commit(struct lake *lake, enum commit_fate fate)
{
    if (lake->pending.id)
        lake->format->end_commit(lake, fate);
    lake->pending = (struct pending_commit){0};
}

/* Lets go of the staged files, and of the earlier schemas that they and the writers pointed to. */
static void end_batch(struct lake *lake, enum commit_fate fate)
{
    end_commit(lake, fate);
    staged_release(&lake->staged);
    struct arena old = lake->schemas;
    lake->schemas = ARENA_INIT;
    if (lake->columns)
        lake->columns = field_copy(&lake->schemas, lake->columns);
    arena_release(&old);
}

static enum status commit_staged(struct lake *lake, const struct lake_change *change,
                                 struct error *err)
{
    struct pending_commit *pending = &lake->pending;
    if (!pending->may_have_landed) {
        end_commit(lake, COMMIT_DROPPED);
        pending->id = (int64_t)(random_bits() >> 1) | 1;
        pending->file_count = lake->staged.count;
    } else if (pending->file_count != lake->staged.count) {
        return fail(err, STATUS_FATAL, "rows were added to a commit that may have landed");
    }
    enum status status = lake_update(lake, attempt_commit, (void *)change, err);
    if (status == STATUS_OK) {
        end_batch(lake, COMMIT_LANDED);
    } else if (status != STATUS_CONFLICT && pending->may_have_landed) {
        error_append(err, "; the commit may have landed, with the id %" PRId64, pending->id);
        error_hint(err, "look for that id in 'firn history' before loading the same files again");
    }
    return status;
}

enum status lake_commit(struct lake *lake, const struct lake_change *change, struct error *err)
{
    lake_lock(lake);
    enum status status = lake->access == TABLE_WRITE ? commit_staged(lake, change, err) : STATUS_OK;
    return lake_unlock(lake, status, "commit to", err);
}

void lake_abort(struct lake *lake)
{
    bool may_have_landed = lake_lock(lake)->pending.may_have_landed;
    if (!may_have_landed)
        staged_delete(&lake->staged, lake->store);
    end_batch(lake, may_have_landed ? COMMIT_UNKNOWN : COMMIT_DROPPED);
    pthread_mutex_unlock(&lake->lock);
}

static enum status advance(void *context, struct lake *lake, const struct live_files *files,
                           json_t *marks, struct error *err)
{
    (void)files;
    const struct commit *commit = context;
    if (commit->has_failed_events && !commit->advance_count) {
        int64_t serial = member_number(marks, MARK_LOAD_SERIAL, 0);
        json_object_set_new(marks, MARK_LOAD_SERIAL, json_integer(serial % INT64_MAX + 1));
    }
    return offsets_advance(lake, commit, marks, err);
}

enum status lake_commit_rows(struct warehouse *warehouse, const struct commit *commit,
                             struct error *err)
{
    struct lake *lake = (struct lake *)warehouse;
    if (!lake->staged.count && !commit->advance_count)
        return STATUS_OK;
    struct lake_change change = {
        .operation = commit->operation, .amend = advance, .context = (void *)commit};
    return lake_commit(lake, &change, err);
}
