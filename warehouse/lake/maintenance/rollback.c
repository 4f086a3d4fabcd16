#include "warehouse/lake/maintenance/rollback.h"

#include "base/map.h"
#include "warehouse/lake/transaction.h"

/* A version may outlive its files, if another engine cleaned up. */
static enum status check_exists(const struct lake *lake, const char *key, struct error *err)
{
    struct retry retry = {.policy = lake->retry};
    enum status status;
    bool found;
    do
        status = lake->store->ops->exists(lake->store, key, &found, err);
    while (retry_again(&retry, status, err));
    if (status != STATUS_OK || found)
        return status;
    error_set(err, "cannot roll '%s' back: that version needs '%s', which was deleted",
              lake->warehouse.name, key);
    error_hint(err, "choose a later version from 'firn history'");
    return STATUS_SETUP;
}

static enum status check_restorable(const struct lake *lake, const struct live_file *file,
                                    struct error *err)
{
    enum status status = check_exists(lake, file->key, err);
    for (size_t i = 0; status == STATUS_OK && i < file->deletion_count; i++)
        if (file->deletions[i].key)
            status = check_exists(lake, file->deletions[i].key, err);
    return status;
}

static enum status compare_files(const struct lake *lake, const struct live_files *now,
                                 const struct live_files *then, struct rollback_result *out,
                                 struct error *err)
{
    struct map leaving = MAP_INIT;
    VEC_EACH (file, now)
        map_put(&leaving, view_of(file->key), file);
    enum status status = STATUS_OK;
    VEC_EACH (file, then) {
        const struct live_file *present = map_get(&leaving, view_of(file->key));
        if (live_file_is_unchanged(file, present)) {
            map_remove(&leaving, view_of(file->key));
        } else if (status == STATUS_OK) {
            file_totals_add(&out->restored, file->size_bytes);
            status = check_restorable(lake, file, err);
        }
    }
    const struct live_file *file;
    for (size_t cursor = 0; (file = map_next(&leaving, &cursor));)
        file_totals_add(&out->removed, file->size_bytes);
    map_release(&leaving, NULL);
    out->is_needed = out->restored.files || out->removed.files;
    return status;
}

static enum status compare_marks(struct lake *lake, const char *to, struct rollback_result *out,
                                 struct error *err)
{
    json_t *marks = NULL;
    enum status status = lake->format->marks_as_of(lake_lock(lake), to, &marks, err);
    out->is_needed |= !json_equal(marks, lake->marks) || !json_equal(marks, lake->stored_marks);
    json_decref(marks);
    return lake_unlock(lake, status, "read", err);
}

enum status lake_rollback(struct warehouse *warehouse, const char *to, bool dry_run,
                          struct rollback_result *out, struct error *err)
{
    struct lake *lake = (struct lake *)warehouse;
    struct live_files now = {0}, then = {0};
    enum status status = lake_files(lake, &(struct file_query){.as_of = to}, &then, err);
    if (status == STATUS_OK)
        status = lake_files(lake, &(struct file_query){0}, &now, err);
    if (status == STATUS_OK)
        status = compare_files(lake, &now, &then, out, err);
    if (status == STATUS_OK)
        status = compare_marks(lake, to, out, err);
    live_files_release(&now);
    live_files_release(&then);
    if (status != STATUS_OK || dry_run || !out->is_needed)
        return status;
    struct lake_change change = {.kind = CHANGE_RESTORE, .operation = "rollback", .restores = to};
    return lake_commit_metadata(lake, &change, err);
}
