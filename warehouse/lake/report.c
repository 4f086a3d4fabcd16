/* The JSON of `firn describe` and `firn history`. */
#include "base/calendar.h"
#include "base/log.h"
#include "base/saturate.h"
#include "warehouse/describe.h"
#include "warehouse/lake/difference.h"
#include "warehouse/lake/marks.h"
#include "warehouse/lake/methods.h"

#include <inttypes.h>

/* Reads only the deletions whose number of rows is not in the metadata. */
static int64_t count_live_rows(const struct lake *lake, const struct live_files *files)
{
    struct file_changes to_read = {0};
    int64_t known = 0, stored = 0;
    VEC_EACH (file, files) {
        int64_t deleted = file->deletion_count == 1 ? file->deletions->row_count : 0;
        bool is_known = !file->deletion_count || (deleted > 0 && deleted <= file->row_count);
        if (is_known)
            known = saturating_add(known, MAX(file->row_count, 0) - deleted);
        else
            vec_push(&to_read, (struct file_change){.after = file});
        stored = saturating_add(stored, MAX(file->row_count, 0));
    }
    struct row_changes read = {0};
    struct error err = ERROR_INIT;
    enum status status = file_changes_count(lake, &to_read, &read, &err);
    vec_release(&to_read);
    if (status == STATUS_OK)
        return saturating_add(known, read.added_rows);
    log_warning("the number of rows includes the deleted ones: %s", err.text);
    return stored;
}

static void add_totals(json_t *report, const struct lake *lake, const struct live_files *files)
{
    json_int_t rows = count_live_rows(lake, files), bytes = 0;
    VEC_EACH (file, files)
        bytes = saturating_add(bytes, file->size_bytes);
    json_object_update_new(report, json_pack("{s:I, s:I, s:I, s:I}", "rows", rows, "files",
                                             (json_int_t)files->count, "bytes", bytes,
                                             "delete_files", (json_int_t)files->deletion_files));
}

enum status lake_describe(struct warehouse *warehouse, json_t **out, struct error *err)
{
    struct lake *lake = (struct lake *)warehouse;
    struct live_files files = {0};
    *out = NULL;
    enum status status = lake_files(lake, &(struct file_query){0}, &files, err);
    if (status == STATUS_OK) {
        json_t *report = json_pack("{s:s, s:s, s:o}", "format", lake->format->name, "location",
                                   lake->store->uri, "columns", describe_fields(files.columns));
        describe_leaves(report, files.columns);
        add_totals(report, lake, &files);
        json_object_set_new(report, "offsets", offsets_to_json(lake_lock(lake)->marks));
        status = lake_unlock(lake, lake->format->describe(lake, report, err), "read", err);
        *out = status == STATUS_OK ? json_incref(report) : NULL;
        json_decref(report);
    }
    live_files_release(&files);
    return status;
}

json_t *lake_history_entry(const struct history_entry *entry)
{
    struct buf time = BUF_INIT;
    buf_add_timestamp(&time, entry->time);
    /* The id is a string because many readers of JSON would round it. */
    /* clang-format off */
    json_t *commit = json_pack(
        "{s:o, s:s, s:s, s:I, s:I, s:I, s:I, s:o}",
        "id", json_sprintf("%" PRId64, entry->id),
        "time", buf_string(&time),
        "operation", entry->operation,
        "added_rows", (json_int_t)entry->added_rows,
        "added_files", (json_int_t)entry->added_files,
        "removed_rows", (json_int_t)entry->removed_rows,
        "removed_files", (json_int_t)entry->removed_files,
        "offsets", offsets_to_json(entry->marks));
    /* clang-format on */
    buf_release(&time);
    return commit;
}

enum status lake_history(struct warehouse *warehouse, json_t **out, struct error *err)
{
    struct lake *lake = lake_lock(warehouse);
    json_t *commits = json_array();
    enum status status = lake_refresh(lake, err);
    if (status == STATUS_OK)
        status = lake->format->history(lake, commits, err);
    *out = status == STATUS_OK ? json_pack("{s:O}", "commits", commits) : NULL;
    json_decref(commits);
    return lake_unlock(lake, status, "read", err);
}
