#include "warehouse/lake/change/revision.h"

#include "warehouse/lake/mask.h"

struct file_worker {
    const struct change_plan *plan;
    struct arena scratch;
};

struct revision *revision_new(const struct change_plan *plan, const struct live_file *file)
{
    size_t tallies = plan->editor ? plan->editor->tally_count : 0;
    struct revision *revision = xcalloc(1, sizeof *revision + tallies * sizeof *revision->tallies);
    revision->file = file;
    return revision;
}

void revision_free(struct revision *revision, struct store *store)
{
    staged_delete(&revision->written, store);
    staged_release(&revision->written);
    free(revision);
}

static bool is_changed(struct file_worker *worker, const struct row *row, int64_t *tallies)
{
    const struct row_editor *editor = worker->plan->editor;
    if (!condition_matches(&worker->plan->selection.condition, row))
        return false;
    arena_reset(&worker->scratch);
    return !editor || editor->examine(editor->context, row, &worker->scratch, tallies);
}

static enum status count_rows(struct file_worker *worker, struct revision *revision,
                              struct lake_reader *finder, struct error *err)
{
    const struct row *row;
    enum status status = lake_reader_start(finder, revision->file, err);
    while (status == STATUS_OK && (status = lake_reader_next(finder, &row, err)) == STATUS_OK &&
           row) {
        revision->rows++;
        if (!is_changed(worker, row, revision->tallies))
            continue;
        revision->changed_rows++;
        if (worker->plan->writes_masks || !worker->plan->editor)
            lake_reader_delete_row(finder);
    }
    return status;
}

/* Removes the file if any row that is stored in it matches, deleted rows included. */
static enum status examine_stored_rows(struct revision *revision, const struct change_plan *plan,
                                       struct lake_reader *finder, struct error *err)
{
    struct live_file unmasked = *revision->file;
    unmasked.deletion_count = 0;
    const struct row *row;
    enum status status = lake_reader_start(finder, &unmasked, err);
    while (status == STATUS_OK && revision->fate != FILE_REMOVED &&
           (status = lake_reader_next(finder, &row, err)) == STATUS_OK && row)
        if (condition_matches(&plan->selection.condition, row))
            revision->fate = FILE_REMOVED;
    return status;
}

static const struct row *change_row(void *context, const struct row *row)
{
    struct file_worker *worker = context;
    const struct row_editor *editor = worker->plan->editor;
    if (!condition_matches(&worker->plan->selection.condition, row))
        return row;
    arena_reset(&worker->scratch);
    return editor ? editor->edit(editor->context, row, &worker->scratch) : NULL;
}

static enum status write_files(struct file_worker *worker, struct revision *revision,
                               const struct lake_reader *finder, struct error *err)
{
    struct rewrite_options how = worker->plan->how;
    if (revision->fate == FILE_MASKED)
        return mask_write(how.lake, revision->file, finder, &revision->written, err);
    how.map_row = change_row;
    how.context = worker;
    if (!worker->plan->editor)
        how.dropped_rows = lake_reader_deleted_rows(finder);
    return rewrite_files(&how, &revision->file, 1, &revision->written, err);
}

enum status revision_prepare(struct revision *revision, const struct change_plan *plan,
                             struct lake_reader *finder, struct error *err)
{
    struct file_worker worker = {.plan = plan};
    enum status status = maintenance_check_stop(plan->request->resources, err);
    if (status == STATUS_OK)
        status = count_rows(&worker, revision, finder, err);
    bool keeps_rows = plan->editor || revision->changed_rows < revision->rows;
    if (revision->changed_rows)
        revision->fate = keeps_rows && plan->writes_masks ? FILE_MASKED : FILE_REMOVED;
    else if (status == STATUS_OK && may_hide_matches(plan, revision->file))
        status = examine_stored_rows(revision, plan, finder, err);
    if (status == STATUS_OK && revision->fate != FILE_UNTOUCHED && keeps_rows && !plan->only_counts)
        status = write_files(&worker, revision, finder, err);
    arena_release(&worker.scratch);
    return status;
}
