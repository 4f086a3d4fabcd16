#include "warehouse/lake/replay/replay.h"

#include "base/json_members.h"
#include "base/saturate.h"
#include "warehouse/lake/marks.h"
#include "warehouse/lake/mask.h"
#include "warehouse/lake/replay/batch.h"
#include "warehouse/lake/replay/ledger.h"
#include "warehouse/lake/replay/matching.h"
#include "warehouse/lake/rewrite/rewrite.h"
#include "warehouse/lake/stored_file.h"

enum { REWRITER_BYTES = 64 << 20 };

struct removal {
    struct lake_replay *replay;
    int64_t *rows; /* Removed, for each interval. */
    bool writes_masks;
    VEC(const struct live_file *) to_rewrite;
};

static void show_row(const struct matcher *matcher, const struct row *row)
{
    const struct overwrite_check *check = &matcher->replay->batch->check;
    const struct cell *id = matcher->event_id ? row_find(row, matcher->event_id->handle) : NULL;
    check->note_row(check->context, id && !cell_is_null(id) ? cell_view(id) : VIEW_NONE,
                    row_find(row, matcher->time->handle)->integer);
}

static enum status count_file(struct removal *removal, struct matcher *matcher,
                              const struct live_file *file, struct error *err)
{
    struct lake_replay *replay = removal->replay;
    const struct replayed_interval *first = replay->batch->intervals;
    const struct replayed_interval *within = file_lies_within(replay->batch, file);
    if (within && !replay->shows_rows) {
        removal->rows[within - first] =
            saturating_add(removal->rows[within - first], file->row_count);
        vec_push(&replay->removed, file);
        return STATUS_OK;
    }
    bool loses_rows = false, keeps_rows = false;
    struct file_match match;
    enum status status = lake_reader_start(matcher->reader, file, err);
    while (status == STATUS_OK && (status = matcher_next(matcher, &match, err)) == STATUS_OK &&
           match.row) {
        if (match.is_removed)
            removal->rows[match.interval - first]++;
        if (match.is_removed && replay->shows_rows)
            show_row(matcher, match.row);
        if (match.is_removed && removal->writes_masks)
            lake_reader_delete_row(matcher->reader);
        *(match.is_removed ? &loses_rows : &keeps_rows) = true;
    }
    if (status == STATUS_OK && loses_rows && keeps_rows && removal->writes_masks)
        return mask_write(replay->lake, file, matcher->reader, &replay->inner->staged, err);
    if (loses_rows)
        vec_push(&replay->removed, file);
    if (loses_rows && keeps_rows)
        vec_push(&removal->to_rewrite, file);
    return status;
}

static enum status count_files(struct removal *removal, struct error *err)
{
    struct lake_replay *replay = removal->replay;
    struct matcher matcher;
    if (!replay->files.count)
        return STATUS_OK;
    enum status status = matcher_init(&matcher, replay, replay->files.columns, err);
    VEC_EACH (file, &replay->files)
        if (status == STATUS_OK && file_may_match(replay->batch, file))
            status = count_file(removal, &matcher, file, err);
    matcher_release(&matcher);
    return status;
}

static const struct row *unless_removed(void *matcher, const struct row *row)
{
    return matcher_match(matcher, row).is_removed ? NULL : row;
}

static enum status stage_remaining_rows(const struct removal *removal, struct error *err)
{
    struct lake_replay *replay = removal->replay;
    struct matcher matcher;
    struct rewrite_options options = {
        .lake = replay->lake,
        .columns = columns_for_rewriting(&replay->files.arena, replay->files.columns),
        .file_bytes = replay->lake->target.file_bytes,
        .reader_bytes = FILE_READER_USUAL_BYTES,
        .writer_bytes = REWRITER_BYTES,
        .map_row = unless_removed,
        .context = &matcher,
    };
    struct staged remaining = {0};
    enum status status = matcher_init(&matcher, replay, options.columns, err);
    if (status == STATUS_OK)
        status = rewrite_files(&options, removal->to_rewrite.items, removal->to_rewrite.count,
                               &remaining, err);
    staged_take(&replay->inner->staged, &remaining);
    matcher_release(&matcher);
    return status;
}

/* Lists in `removed` those of the replay's `files` that lose rows, and stages new files with their
 * remaining rows. A merge may stage masks for them instead. An overwrite's check runs before
 * anything is written. A dry run writes nothing. */
static enum status removal_prepare(struct lake_replay *replay, struct error *err)
{
    const struct replay_batch *batch = replay->batch;
    bool overwrites = batch->strategy == STRATEGY_OVERWRITE;
    struct removal removal = {replay, .rows = xcalloc(batch->interval_count, sizeof(int64_t))};
    replay->shows_rows = overwrites && batch->check.start(batch->check.context) != WANTS_NO_ROWS;
    removal.writes_masks = !overwrites && lake_wants_masks(replay->lake, PROPERTY_MERGE_MODE);
    enum status status = count_files(&removal, err);
    for (size_t i = 0; i < batch->interval_count; i++)
        replay->effect.removed += removal.rows[i];
    if (status == STATUS_OK && overwrites)
        status = batch->check.approve(batch->check.context, removal.rows, err);
    if (status == STATUS_OK && removal.to_rewrite.count && replay->inner)
        status = stage_remaining_rows(&removal, err);
    vec_release(&removal.to_rewrite);
    free(removal.rows);
    return status;
}

/* Other writers may change the table during a batch. A file that is new, or that a compaction has
 * replaced, is read, and causes a conflict only if its rows do. */

static struct view identity_of(const struct live_file *file, struct buf *scratch)
{
    scratch->len = 0;
    buf_add_string(scratch, file->key);
    for (size_t i = 0; i < file->deletion_count; i++) {
        const struct deletion *deletion = &file->deletions[i];
        buf_add_char(scratch, '\0');
        buf_add_view(scratch, deletion->key ? view_of(deletion->key) : deletion->vector);
        buf_add_zigzag(scratch, deletion->offset);
    }
    return buf_view(scratch);
}

/* Records these files, and no others, as examined. */
static void review_accept(struct lake_replay *replay, const struct live_files *files)
{
    struct buf scratch = BUF_INIT;
    map_release(&replay->examined, NULL);
    VEC_EACH (file, files)
        if (file_may_match(replay->batch, file))
            map_put(&replay->examined, identity_of(file, &scratch), replay);
    buf_release(&scratch);
}

static enum status review_file(struct lake_replay *replay, struct matcher *matcher,
                               const struct live_file *file, struct error *err)
{
    bool notes_keys = !batch_removes(replay->batch);
    const struct key_set *possible = replay->batch->possible_keys;
    struct file_match match;
    enum status status = lake_reader_start(matcher->reader, file, err);
    while (status == STATUS_OK && (status = matcher_next(matcher, &match, err)) == STATUS_OK &&
           match.row)
        if (match.is_removed ||
            (notes_keys && match.interval && (!possible || key_set_flags(possible, match.key)) &&
             (key_set_mark(&replay->keys, match.key, KEY_IN_TABLE) & KEY_WRITTEN)))
            return fail(err, STATUS_CONFLICT, "another writer has added rows to the same interval");
    return status;
}

/* Reads the files that are not yet examined, and notes the keys that a merge must leave out.
 * STATUS_CONFLICT: with these files, the batch would have written or removed other rows than it
 * has. */
static enum status review_files(struct lake_replay *replay, const struct live_files *files,
                                struct error *err)
{
    struct buf scratch = BUF_INIT;
    VEC(const struct live_file *) unread = {0};
    size_t unchanged = 0;
    VEC_EACH (file, files)
        unchanged += file_may_match(replay->batch, file) &&
                     map_get(&replay->examined, identity_of(file, &scratch));
    /* New rows were left out because the table had their keys. Those table rows may be gone now, so
     * all keys must be found again. */
    bool starts_over = replay->effect.kept && unchanged < replay->examined.count;
    if (starts_over)
        key_set_clear(&replay->keys, KEY_IN_TABLE);
    VEC_EACH (file, files)
        if (file_may_match(replay->batch, file) &&
            (starts_over || !map_get(&replay->examined, identity_of(file, &scratch))))
            vec_push(&unread, file);

    struct matcher matcher = {0};
    enum status status =
        unread.count ? matcher_init(&matcher, replay, files->columns, err) : STATUS_OK;
    for (size_t i = 0; i < unread.count && status == STATUS_OK; i++)
        status = review_file(replay, &matcher, unread.items[i], err);
    if (status == STATUS_OK && starts_over &&
        key_set_has(&replay->keys, KEY_PASSED_OVER | KEY_IN_TABLE, KEY_PASSED_OVER))
        status = fail(err, STATUS_CONFLICT, "another writer has deleted rows of the same interval");
    if (status == STATUS_OK)
        review_accept(replay, files);
    matcher_release(&matcher);
    vec_release(&unread);
    buf_release(&scratch);
    return status;
}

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
    if (status == STATUS_OK && batch->counts_kept) {
        status = review_files(&trial, &trial.files, err);
        json_object_set_new(out, "kept", json_integer((json_int_t)trial.keys.count));
    }
    int64_t bytes = 0;
    VEC_EACH (file, &trial.files)
        if (file_may_match(batch, file) && (trial.shows_rows || !file_lies_within(batch, file)))
            bytes = saturating_add(bytes, file->size_bytes);
    json_object_set_new(out, "scanned_bytes", json_integer(bytes));
    key_set_release(&trial.keys);
    map_release(&trial.examined, NULL);
    vec_release(&trial.removed);
    live_files_release(&trial.files);
    return status;
}

static int64_t end_of(const struct replay_batch *batch)
{
    return batch->intervals[batch->interval_count - 1].to;
}

static bool is_vacant(const struct replay_batch *batch)
{
    const struct vacancy *vacancy = batch->vacancy;
    return vacancy->version && vacancy->from <= batch->intervals[0].from - batch->lookback &&
           end_of(batch) + batch->lookback <= vacancy->to;
}

/* Lists no file if the previous batch has shown that none bears on this one. */
static enum status list_files(struct lake_replay *replay, struct error *err)
{
    const struct replay_batch *batch = replay->batch;
    const struct vacancy *vacancy = batch->vacancy;
    struct lake *lake = replay->lake;
    enum status status;
    if (is_vacant(batch)) {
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
    enum status status = streams_check_reached(lake->marks, batch->watermark, batch->offsets, err);
    if (status == STATUS_OK)
        status = lake_ledgers_read(lake, batch->ledger, &ledgers, err);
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

/* Called as late as possible, so that other writers have little time to change the same files. */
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

/* The previous batch may have been committed since this one began. If no file bears on this batch,
 * then or now, the files need not be listed again. */
static void take_newer_vacancy(struct lake_replay *replay)
{
    const struct replay_batch *batch = replay->batch;
    if (!reads_rows(batch) || batch_removes(batch) || replay->examined.count ||
        batch->vacancy->version == replay->vacancy_at_begin || !is_vacant(batch))
        return;
    replay->files.version = batch->vacancy->version;
    replay->vacant_until = batch->vacancy->to;
}

static enum status commit_replay(struct transaction *transaction, const struct commit *commit,
                                 struct error *err)
{
    struct lake_replay *replay = (struct lake_replay *)transaction;
    enum status status = prepare(replay, err);
    take_newer_vacancy(replay);
    int64_t made_version = 0;
    bool removes_rows = replay->removed.count || replay->inner->staged.mask_count;
    struct lake_change change = {
        .kind = removes_rows ? CHANGE_OVERWRITE : CHANGE_APPEND,
        .operation = commit->operation,
        .erasure_revision = commit->erasure_revision,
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
            error_hint(err, "replay again: the ledger tells whether the commit landed");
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
                                   .query = query_of(batch),
                                   .vacancy_at_begin = batch->vacancy->version};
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
