#include "warehouse/lake/replay/replay.h"

#include "base/json_members.h"
#include "base/saturate.h"
#include "warehouse/lake/marks.h"
#include "warehouse/lake/replay/ledger.h"
#include "warehouse/lake/replay/matching.h"
#include "warehouse/lake/replay/removal.h"
#include "warehouse/lake/replay/review.h"

static enum status read_ledgers(struct warehouse *warehouse, const char *name, json_t **out,
                                struct error *err)
{
    struct lake *lake = lake_lock(warehouse);
    enum status status = lake_refresh(lake, err);
    if (status == STATUS_OK)
        status = lake_ledgers_read(lake, name, out, err);
    return lake_unlock(lake, status, "read", err);
}

static enum status read_stream(struct warehouse *warehouse, struct stream_progress *out,
                               struct error *err)
{
    struct lake *lake = lake_lock(warehouse);
    enum status status = lake_refresh(lake, err);
    *out = slowest_stream(lake->marks);
    return lake_unlock(lake, status, "read", err);
}

static bool reads_rows(const struct replay_batch *batch)
{
    return batch->strategy != STRATEGY_APPEND && batch->interval_count;
}

static struct file_query query_of(const struct replay_batch *batch)
{
    return (struct file_query){.columns = &batch->time_column, .column_count = 1};
}

static enum status explain(struct warehouse *warehouse, const struct replay_batch *batch,
                           json_t *out, struct error *err)
{
    struct lake_replay trial = {
        .lake = (struct lake *)warehouse, .batch = batch, .query = query_of(batch)};
    enum status status =
        reads_rows(batch) ? lake_files(trial.lake, &trial.query, &trial.files, err) : STATUS_OK;
    if (status == STATUS_OK && batch->strategy == STRATEGY_OVERWRITE && reads_rows(batch))
        status = removal_prepare(&trial, err);
    int64_t bytes = 0;
    VEC_EACH (file, &trial.files)
        if (file_may_match(batch, file) && (trial.shows_rows || !file_lies_within(batch, file)))
            bytes = saturating_add(bytes, file->size_bytes);
    json_object_set_new(out, "scanned_bytes", json_integer(bytes));
    vec_release(&trial.removed);
    live_files_release(&trial.files);
    return status;
}

static int64_t end_of(const struct replay_batch *batch)
{
    return batch->intervals[batch->interval_count - 1].to;
}

/* Lists no file if the previous batch has shown that none bears on this one. */
static enum status list_files(struct lake_replay *replay, struct error *err)
{
    const struct replay_batch *batch = replay->batch;
    const struct vacancy *vacancy = batch->vacancy;
    struct lake *lake = replay->lake;
    enum status status;
    if (vacancy->version && vacancy->from <= batch->intervals[0].from - batch->lookback &&
        end_of(batch) + batch->lookback <= vacancy->to) {
        status = lake_refresh(lake_lock(lake), err);
        bool is_current = lake->files_version == vacancy->version;
        status = lake_unlock(lake, status, "read", err);
        if (status != STATUS_OK || is_current) {
            replay->files.version = vacancy->version;
            replay->vacant_until = vacancy->to;
            return status;
        }
    }
    status = lake_files(lake, &replay->query, &replay->files, err);
    replay->vacant_until = files_next_time(&replay->files, end_of(batch));
    return status;
}

const struct replay_ops lake_replay_ops = {read_ledgers, read_stream, explain};

static void drop_side_file(struct lake_replay *replay)
{
    if (replay->side_file && !replay->inner->pending.may_have_landed)
        lake_ledger_discard(replay->lake, replay->side_file);
    replay->side_file = 0;
}

static enum status amend(void *context, struct lake *lake, const struct live_files *files,
                         json_t *marks, struct error *err)
{
    struct lake_replay *replay = context;
    const struct replay_batch *batch = replay->batch;
    json_t *ledgers = NULL, *record = NULL;
    drop_side_file(replay);
    enum status status = lake_ledgers_read(lake, batch->ledger, &ledgers, err);
    if (status == STATUS_OK)
        status =
            batch->record(batch->context, json_object_get(ledgers, batch->ledger), &record, err);
    if (status == STATUS_OK && files)
        status = review_files(replay, files, err);
    if (files && files != &replay->files)
        replay->vacant_until = files_next_time(files, end_of(batch));
    if (status == STATUS_OK)
        status = lake_ledger_append(lake, batch->ledger, record, marks, &replay->side_file, err);
    json_decref(record);
    json_decref(ledgers);
    return status;
}

/* As late as can be, so that others have little time to touch the same files. */
static enum status prepare(struct lake_replay *replay, struct error *err)
{
    if (replay->is_prepared || !reads_rows(replay->batch) || !batch_removes(replay->batch))
        return STATUS_OK;
    enum status status = list_files(replay, err);
    if (status == STATUS_OK)
        status = removal_prepare(replay, err);
    review_accept(replay, &replay->files);
    replay->is_prepared = status == STATUS_OK;
    /* Each step has had its retries, and the removed rows are already counted, so it cannot be done
     * again. */
    return status == STATUS_RETRY ? STATUS_FATAL : status;
}

static void free_replay(struct transaction *transaction)
{
    struct lake_replay *replay = (struct lake_replay *)transaction;
    drop_side_file(replay);
    transaction_free(&replay->inner->base);
    key_set_release(&replay->keys);
    map_release(&replay->examined, NULL);
    live_files_release(&replay->files);
    vec_release(&replay->removed);
    pthread_mutex_destroy(&replay->lock);
    free(replay);
}

static enum status commit_replay(struct transaction *transaction, const struct commit *commit,
                                 struct error *err)
{
    struct lake_replay *replay = (struct lake_replay *)transaction;
    enum status status = prepare(replay, err);
    int64_t made_version = 0;
    struct lake_change change = {
        .kind = replay->removed.count ? CHANGE_OVERWRITE : CHANGE_APPEND,
        .operation = commit->operation,
        .removed = replay->removed.items,
        .removed_count = replay->removed.count,
        .query = reads_rows(replay->batch) ? &replay->query : NULL,
        .listed = reads_rows(replay->batch) ? &replay->files : NULL,
        .amend = amend,
        .context = replay,
        .made_version = &made_version,
    };
    if (status == STATUS_OK)
        status = lake_commit(replay->inner, &change, err);
    if (status != STATUS_OK) {
        if (replay->inner->pending.may_have_landed)
            error_hint(err, "replay again: the ledger tells whether it did");
        return status;
    }
    replay->side_file = 0; /* It belongs to the table now. */
    if (reads_rows(replay->batch))
        *replay->batch->vacancy =
            (struct vacancy){made_version, end_of(replay->batch), replay->vacant_until};
    struct replay_effect *effect = replay->batch->effect;
    effect->added += replay->effect.added;
    effect->kept += replay->effect.kept;
    effect->removed += replay->effect.removed;
    return STATUS_OK;
}

enum status lake_replay_begin(struct lake *lake, const struct replay_batch *batch,
                              struct transaction **out, struct error *err)
{
    static const struct transaction_ops ops = {lake_replay_writer_new, commit_replay, free_replay};
    struct lake_replay *replay = xmalloc(sizeof *replay);
    *replay = (struct lake_replay){.base.ops = &ops,
                                   .inner = lake_begin(lake),
                                   .lake = lake,
                                   .batch = batch,
                                   .query = query_of(batch)};
    pthread_mutex_init(&replay->lock, NULL);

    /* A merge that keeps the table's rows must know their keys before it is given its own. */
    bool needs_keys = reads_rows(batch) && !batch_removes(batch);
    enum status status = needs_keys ? list_files(replay, err) : STATUS_OK;
    if (status == STATUS_OK && needs_keys)
        status = review_files(replay, &replay->files, err);
    if (status == STATUS_OK)
        *out = &replay->base;
    else
        transaction_free(&replay->base);
    return status;
}
