#include "warehouse/delta/delta.h"

#include "warehouse/delta/masks.h"
#include "warehouse/delta/paths.h"

static void release(struct lake *lake)
{
    struct delta *table = (struct delta *)lake;
    delta_keeper_release(&table->keeper);
    delta_snapshot_release(&table->snapshot);
    json_decref(table->row_marks);
    json_decref(table->layout_protocol);
    json_decref(table->layout_metadata);
    arena_release(&table->layout_arena);
}

static bool may_be_orphan(const struct lake *lake, const char *key)
{
    (void)lake;
    return delta_key_is_data(key);
}

static const struct lake_format format = {
    .name = "delta",
    /* The dot sorts before the versions, so a listing from a version on leaves the folder out. */
    .protected_folder = DELTA_LOG ".firn/",
    .has_orphans_in_root = true,
    .commit_state_bytes = sizeof(struct delta_pending),
    .mask_kind = DELETION_VECTOR,
    .enables_masks = delta_enables_masks,
    .check_may_remove = delta_check_may_remove,
    .load = delta_load,
    .files = delta_files,
    .marks_as_of = delta_marks_as_of,
    .try_columns = delta_try_columns,
    .has_landed = delta_has_landed,
    .try_commit = delta_try_commit,
    .visit_versions = delta_visit_versions,
    .try_expire = delta_try_expire,
    .purge_expired = delta_purge_expired,
    .find_remains = delta_find_remains,
    .may_be_orphan = may_be_orphan,
    .describe = delta_describe,
    .history = delta_history,
    .release = release,
};

static bool note_any(void *found, const struct store_object *object)
{
    (void)object;
    *(bool *)found = true;
    return false;
}

enum status delta_detect(struct store *store, bool *found, struct error *err)
{
    *found = false;
    return store->ops->walk(store, DELTA_LOG, NULL, note_any, found, err);
}

enum status delta_open(struct store *store, const struct table_options *options,
                       struct warehouse **out, struct error *err)
{
    struct delta *table = xcalloc(1, sizeof *table);
    table->snapshot = SNAPSHOT_INIT;
    lake_init(&table->lake, &format, store, options);
    lake_lock(table);
    return lake_opened(&table->lake, delta_open_or_create(table, options, err), out, err);
}
