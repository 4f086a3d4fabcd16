#include "warehouse/lake/replay/removal.h"

#include "base/saturate.h"
#include "warehouse/lake/replay/matching.h"
#include "warehouse/lake/rewrite/rewrite.h"
#include "warehouse/lake/stored_file.h"

enum { REWRITER_BYTES = 64 << 20 };

struct removal {
    struct lake_replay *replay;
    int64_t *rows; /* Removed, for each interval. */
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
        *(match.is_removed ? &loses_rows : &keeps_rows) = true;
    }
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

static bool keeps_row(void *matcher, const struct row *row)
{
    return !matcher_match(matcher, row).is_removed;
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
        .keeps_row = keeps_row,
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

enum status removal_prepare(struct lake_replay *replay, struct error *err)
{
    const struct replay_batch *batch = replay->batch;
    bool overwrites = batch->strategy == STRATEGY_OVERWRITE;
    struct removal removal = {replay, .rows = xcalloc(batch->interval_count, sizeof(int64_t))};
    replay->shows_rows = overwrites && batch->check.start(batch->check.context) != WANTS_NO_ROWS;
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
