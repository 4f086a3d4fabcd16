/* 1. A commit keeps one id through all its attempts, and each attempt looks for that id in the very
 *    version that it builds on. So one that lands late is never published twice.
 * 2. Each attempt checks the offsets, and the files that it removes or masks, against that same
 *    version. That fences off stale instances, and keeps rows that others have deleted from
 *    coming back.
 * 3. Once an attempt's outcome is unknown, nothing that it names is deleted. */
#include "warehouse/lake/transaction.h"

#include "base/json_members.h"
#include "base/map.h"
#include "base/uuid.h"
#include "warehouse/discard.h"
#include "warehouse/lake/erasures.h"
#include "warehouse/lake/marks.h"
#include "warehouse/lake/methods.h"
#include "warehouse/lake/output.h"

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
    /* Masks name their data file by its path, so that must be spelled as before.
     * A rewrite that began before row tracking was enabled has not copied the rows' ids. */
    bool same = now && !strcmp(now->path, then->path) &&
                now->deletion_count == then->deletion_count &&
                !now->tracking.columns == !then->tracking.columns;
    for (size_t i = 0; same && i < then->deletion_count; i++)
        same = has_deletion(now, &then->deletions[i]);
    return same;
}

static enum status check_unchanged(const struct live_file *planned, const struct live_file *now,
                                   struct error *err)
{
    if (live_file_is_unchanged(planned, now))
        return STATUS_OK;
    return fail(err, STATUS_CONFLICT, "another writer has %s '%s'",
                now ? "changed or deleted rows of" : "removed", planned->key);
}

/* Checks the files that lose rows, and fills `removed` with this version's records of those that
 * the change removes. */
static enum status check_files(const struct lake_change *change, const struct staged *staged,
                               const struct live_files *files, const struct live_file **removed,
                               struct error *err)
{
    struct map by_key = MAP_INIT;
    VEC_EACH (file, files)
        map_put(&by_key, view_of(file->key), (void *)file);
    enum status status = STATUS_OK;
    for (size_t i = 0; i < change->removed_count && status == STATUS_OK; i++) {
        removed[i] = map_get(&by_key, view_of(change->removed[i]->key));
        status = check_unchanged(change->removed[i], removed[i], err);
    }
    for (size_t i = 0; i < staged->count && status == STATUS_OK; i++) {
        const struct live_file *masked = staged->items[i]->masked;
        if (masked)
            status = check_unchanged(masked, map_get(&by_key, view_of(masked->key)), err);
    }
    map_release(&by_key, NULL);
    return status;
}

static enum status propose(struct lake_transaction *transaction, const struct lake_change *change,
                           bool *lost, struct error *err)
{
    struct lake *lake = transaction->lake;
    struct pending_commit *pending = &transaction->pending;
    const struct lake_format *format = lake->format;
    struct live_files fresh = {0};
    bool is_listed = change->listed && change->listed->version == lake->files_version;
    const struct live_files *files = is_listed ? change->listed : &fresh;
    const struct live_file **removed = xcalloc(change->removed_count + 1, sizeof *removed);
    json_t *marks = change->restores ? NULL : marks_next(lake);

    enum status status = staged_check_age(&transaction->staged, lake_max_write_age(lake), err);
    if (status == STATUS_OK && transaction->staged.mask_count && format->enables_masks &&
        !format->enables_masks(lake))
        status = fail(err, STATUS_CONFLICT, "another writer has turned deletion vectors off");
    if (status == STATUS_OK && change->kind != CHANGE_REARRANGE)
        status = staged_check_columns(&transaction->staged, lake->columns, err);
    if (status == STATUS_OK && change->erasure_revision &&
        *change->erasure_revision != lake_erasure_revision(lake))
        status = fail_missed_erasure(err);
    if (status == STATUS_OK && change->restores)
        status = format->marks_as_of(lake, change->restores, &marks, err);
    if (status == STATUS_OK)
        marks_keep_erasures(lake, marks);
    bool needs_files = change->query || change->removed_count || transaction->staged.mask_count;
    if (status == STATUS_OK && !is_listed && needs_files)
        status = format->files(lake, change->query ? change->query : &(struct file_query){0},
                               &fresh, err);
    if (status == STATUS_OK)
        status = check_files(change, &transaction->staged, files, removed, err);
    if (status == STATUS_OK && change->amend)
        status = change->amend(change->context, lake, change->query ? files : NULL, marks, err);
    if (status == STATUS_OK) {
        struct proposal proposal = {
            .id = pending->id,
            .state = pending->state,
            .kind = change->kind,
            .operation = change->operation,
            .added = &transaction->staged,
            .is_clustered = change->is_clustered,
            .removed = removed,
            .removed_count = change->removed_count,
            .restores = change->restores,
            .publishes = change->publishes,
            .rewrites_manifests = change->rewrites_manifests,
            .forgets_removed_files = change->forgets_removed_files,
            .marks = marks,
        };
        status =
            lake_try(format->try_commit(lake, &proposal, &pending->may_have_landed, err), lost);
        if (status == STATUS_OK && !*lost && change->made_version)
            *change->made_version =
                format->names_versions_by_commit ? pending->id : lake->files_version;
    }
    json_decref(marks);
    free(removed);
    live_files_release(&fresh);
    return status;
}

struct attempt {
    struct lake_transaction *transaction;
    const struct lake_change *change;
};

static enum status attempt_commit(struct lake *lake, void *context, bool *lost, struct error *err)
{
    const struct attempt *attempt = context;
    const struct pending_commit *pending = &attempt->transaction->pending;
    bool landed = false;
    enum status status =
        pending->may_have_landed
            ? lake->format->has_landed(lake, pending->id, pending->state, &landed, err)
            : STATUS_OK;
    if (status != STATUS_OK || landed)
        return status;
    return propose(attempt->transaction, attempt->change, lost, err);
}

static void end_commit(struct lake_transaction *transaction, enum commit_fate fate)
{
    struct lake *lake = transaction->lake;
    struct pending_commit *pending = &transaction->pending;
    if (pending->id && lake->format->end_commit)
        lake->format->end_commit(lake, pending->state, fate);
    free(pending->state);
    *pending = (struct pending_commit){0};
}

static enum status commit_staged(struct lake_transaction *transaction,
                                 const struct lake_change *change, struct error *err)
{
    struct lake *lake = transaction->lake;
    struct pending_commit *pending = &transaction->pending;
    if (!pending->may_have_landed) {
        end_commit(transaction, COMMIT_DROPPED);
        pending->id = (int64_t)(random_bits() >> 1) | 1;
        pending->state = xcalloc(1, lake->format->commit_state_bytes);
        pending->file_count = transaction->staged.count;
    } else if (pending->file_count != transaction->staged.count) {
        return fail(err, STATUS_FATAL, "rows were added to a commit that may have landed");
    }
    enum status status =
        lake_update(lake, attempt_commit, &(struct attempt){transaction, change}, err);
    if (status == STATUS_OK) {
        end_commit(transaction, COMMIT_LANDED);
        staged_release(&transaction->staged);
    } else if (status != STATUS_CONFLICT && pending->may_have_landed) {
        error_append(err, "; the commit may have landed, with the id %" PRId64, pending->id);
        error_hint(err, "look for that id in 'firn history' before loading the same files again");
    }
    return status;
}

enum status lake_commit(struct lake_transaction *transaction, const struct lake_change *change,
                        struct error *err)
{
    enum status status = lake_output_check(transaction->output, err);
    struct lake *lake = lake_lock(transaction->lake);
    if (status == STATUS_OK && lake->access == TABLE_WRITE)
        status = commit_staged(transaction, change, err);
    return lake_unlock(lake, status, "commit to", err);
}

enum status lake_commit_metadata(struct lake *lake, const struct lake_change *change,
                                 struct error *err)
{
    struct lake_transaction *transaction = lake_begin(lake);
    enum status status = lake_commit(transaction, change, err);
    transaction_free(&transaction->base);
    return status;
}

static enum status advance(void *context, struct lake *lake, const struct live_files *files,
                           json_t *marks, struct error *err)
{
    (void)files;
    const struct commit *commit = context;
    if (commit->has_failed_events && !commit_moves_stream(commit)) {
        int64_t serial = member_number(marks, MARK_LOAD_SERIAL, 0);
        json_object_set_new(marks, MARK_LOAD_SERIAL, json_integer(serial % INT64_MAX + 1));
    }
    return offsets_advance(lake, commit, marks, err);
}

static enum status commit_rows(struct transaction *base, const struct commit *commit,
                               struct error *err)
{
    struct lake_transaction *transaction = (struct lake_transaction *)base;
    if (!transaction->staged.count && !commit_moves_stream(commit))
        return lake_output_check(transaction->output, err);
    struct lake_change change = {.operation = commit->operation,
                                 .erasure_revision = commit->erasure_revision,
                                 .amend = advance,
                                 .context = (void *)commit};
    return lake_commit(transaction, &change, err);
}

static struct writer *new_writer(struct transaction *base, size_t memory_bytes)
{
    struct lake_transaction *transaction = (struct lake_transaction *)base;
    if (transaction->lake->access != TABLE_WRITE)
        return discard_writer_new();
    if (transaction->target.has_files_per_writer)
        return lake_writer_new(&transaction->target, memory_bytes);
    return lake_writer_of(transaction->output, memory_bytes);
}

static void free_earlier_schemas(struct lake *lake, const struct lake_transaction *ended)
{
    lake->retired.transactions -= ended->retirements < lake->retired.count;
    if (!lake->retired.transactions && lake->columns != lake->retired.successor) {
        arena_release(&lake->retired.schemas);
        lake->retired.schemas = lake->schemas;
        lake->retired.transactions = lake->open_transactions;
        lake->retired.count++;
        lake->schemas = ARENA_INIT;
        lake->columns = lake->retired.successor = field_copy(&lake->schemas, lake->columns);
    }
    if (!lake->retired.transactions)
        arena_release(&lake->retired.schemas);
}

static void free_transaction(struct transaction *base)
{
    struct lake_transaction *transaction = (struct lake_transaction *)base;
    lake_output_free(transaction->output);
    struct lake *lake = lake_lock(transaction->lake);
    bool may_have_landed = transaction->pending.may_have_landed;
    if (!may_have_landed)
        staged_delete(&transaction->staged, lake->store);
    end_commit(transaction, may_have_landed ? COMMIT_UNKNOWN : COMMIT_DROPPED);
    staged_release(&transaction->staged);
    lake->open_transactions--;
    free_earlier_schemas(lake, transaction);
    pthread_mutex_unlock(&lake->lock);
    free(transaction);
}

static enum status evolve(void *owner, const struct field *wanted, const struct field **committed,
                          struct error *err)
{
    return lake_evolve(((struct lake_transaction *)owner)->lake, wanted, committed, err);
}

static void stage(void *owner, struct data_file *file)
{
    struct lake_transaction *transaction = owner;
    struct lake *lake = lake_lock(transaction->lake);
    staged_add(&transaction->staged, file);
    pthread_mutex_unlock(&lake->lock);
}

struct lake_transaction *lake_begin(struct lake *lake)
{
    static const struct transaction_ops ops = {new_writer, commit_rows, free_transaction};
    struct lake_transaction *transaction = xmalloc(sizeof *transaction);
    *transaction =
        (struct lake_transaction){.base.ops = &ops, .lake = lake, .target = lake->target};
    transaction->target.owner = transaction;
    transaction->target.evolve = evolve;
    transaction->target.stage = stage;
    transaction->output = lake_output_new(&transaction->target, true);
    lake_lock(lake)->open_transactions++;
    transaction->retirements = lake->retired.count;
    pthread_mutex_unlock(&lake->lock);
    return transaction;
}
