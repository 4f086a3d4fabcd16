#include "warehouse/lake/repair/drop.h"

#include "base/log.h"
#include "base/map.h"
#include "warehouse/lake/lake.h"
#include "warehouse/lake/reader.h"
#include "warehouse/lake/recovery_columns.h"
#include "warehouse/lake/stored_file.h"
#include "warehouse/repair.h"

struct dropping {
    struct repair_plan *plan;
    const struct maintenance_resources *resources;
    struct map checked; /* The keys of the files that were read. */
    bool unsure;
};

static bool is_marked(const void *context, const struct field *column)
{
    const struct repair_plan *plan = context;
    VEC_EACH (move, &plan->moves)
        if (move->is_dropped && !strcmp(move->column.from->name, column->name))
            return true;
    return false;
}

static bool is_unmarked(const void *plan, const struct field *column)
{
    return !is_marked(plan, column);
}

static void unmark_filled(struct repair_plan *plan, const struct row *row)
{
    VEC_EACH (move, &plan->moves) {
        const struct field *column =
            move->is_dropped ? field_child(row->columns, move->column.from->name) : NULL;
        const struct cell *cell = column ? row_find(row, column->handle) : NULL;
        if (cell && !cell_is_null(cell) && (!move->is_entity || cell->size))
            move->is_dropped = false;
    }
}

static enum status check_file(struct dropping *dropping, struct lake_reader *reader,
                              const struct live_file *file, struct error *err)
{
    const struct row *row;
    enum status status = maintenance_check_stop(dropping->resources, err);
    if (status == STATUS_OK)
        status = lake_reader_start(reader, file, err);
    while (status == STATUS_OK && (status = lake_reader_next(reader, &row, err)) == STATUS_OK &&
           row)
        if (row->cell_count)
            unmark_filled(dropping->plan, row);
    /* A rollback could bring deleted rows back, so a file with any is read again each time. */
    if (status == STATUS_OK && !file->deletion_count)
        map_put(&dropping->checked, view_of(file->key), dropping);
    return status;
}

/* Reads the marked columns of the files that were not checked before. A drop cannot be undone, so
 * it does not rely on what the metadata says of a file's columns. */
static enum status check_files(struct lake *lake, struct dropping *dropping,
                               struct live_files *files, struct error *err)
{
    const struct field *marked = columns_for_reading(
        &files->arena, columns_where(&files->arena, files->columns, is_marked, dropping->plan));
    struct lake_reader *reader = lake_reader_new(lake->store, lake->retry, marked);
    enum status status = STATUS_OK;
    VEC_EACH (file, files)
        if (status == STATUS_OK && marked->child_count &&
            !map_get(&dropping->checked, view_of(file->key)))
            status = check_file(dropping, reader, file, err);
    lake_reader_free(reader);
    return status;
}

/* All branches share the columns, and only main's rows are checked. Needs the lock. */
static void unmark_for_branches(const struct lake *lake, struct repair_plan *plan)
{
    VEC_EACH (move, &plan->moves) {
        if (!move->is_dropped || !lake->has_branches)
            continue;
        log_warning("the column '%s' is kept, since a branch may have values in it; publish or "
                    "discard the table's branches first",
                    move->column.from->name);
        move->is_dropped = false;
    }
}

static enum status attempt_drop(struct lake *lake, void *context, bool *lost, struct error *err)
{
    struct dropping *dropping = context;
    struct live_files files = {0};
    unmark_for_branches(lake, dropping->plan);
    enum status status = lake->format->files(lake, &(struct file_query){0}, &files, err);
    if (status == STATUS_OK)
        status = check_files(lake, dropping, &files, err);
    const struct field *kept =
        columns_where(&files.arena, lake->columns, is_unmarked, dropping->plan);
    if (status == STATUS_OK && kept->child_count < lake->columns->child_count)
        status = lake_try(lake->format->try_columns(lake, kept, &dropping->unsure, err), lost);
    live_files_release(&files);
    return status;
}

static bool spec_uses(const struct partition_spec *spec, const char *column)
{
    for (size_t i = 0; i < spec->count; i++) {
        struct view path = view_of(spec->fields[i].source), first;
        if (view_split(&path, '.', &first) && view_is(first, column))
            return true;
    }
    return false;
}

enum status lake_drop_empty(struct warehouse *warehouse, const struct repair_request *request,
                            struct row_result *out, struct error *err)
{
    (void)out;
    struct lake *lake = (struct lake *)warehouse;
    VEC_EACH (move, &request->plan->moves) {
        const char *name = move->column.from->name;
        if (move->is_dropped &&
            (spec_uses(&lake->target.spec, name) || spec_uses(&lake->clustering.keys, name))) {
            log_warning("the column '%s' is kept, since the table is partitioned or sorted by it",
                        name);
            move->is_dropped = false;
        }
    }
    unmark_for_branches(lake_lock(lake), request->plan);
    pthread_mutex_unlock(&lake->lock);
    if (request->rows->dry_run)
        return STATUS_OK;

    /* Most files are read first, so that each attempt is short enough to win against a stream. */
    struct dropping dropping = {request->plan, request->rows->resources, .checked = MAP_INIT};
    struct live_files files = {0};
    enum status status = lake_files(lake, &(struct file_query){0}, &files, err);
    if (status == STATUS_OK)
        status = check_files(lake, &dropping, &files, err);
    live_files_release(&files);
    if (status == STATUS_OK) {
        status = lake_update(lake_lock(lake), attempt_drop, &dropping, err);
        status = lake_unlock(lake, status, "drop columns of", err);
    }
    map_release(&dropping.checked, NULL);
    return status;
}

enum status check_columns_restorable(const struct live_files *then, const struct live_files *now,
                                     struct error *err)
{
    const struct field *dropped = find_dropped_column(then->columns, now->columns);
    if (!dropped)
        return STATUS_OK;
    error_set(err,
              "the column '%s' has been dropped since that version, so a rollback would hide "
              "the values that it had then",
              dropped->name);
    error_hint(err, "choose a later version from 'firn history'; 'firn scan --as-of' still reads "
                    "this one");
    return STATUS_SETUP;
}
