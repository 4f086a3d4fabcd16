#include "warehouse/lake/maintenance/inventory.h"

#include "base/map.h"
#include "base/uuid.h"
#include "warehouse/lake/neighbours.h"

static bool add_file(void *context, const struct store_object *object)
{
    struct inventory *inventory = context;
    vec_push(inventory,
             (struct inventory_file){arena_string(&inventory->arena, view_of(object->key)),
                                     (int64_t)object->size_bytes, object->modified_at});
    return true;
}

static int compare_keys(const void *a, const void *b)
{
    return strverscmp(((const struct inventory_file *)a)->key,
                      ((const struct inventory_file *)b)->key);
}

static void note_tables(struct map *folders, const char *key)
{
    for (const char *slash = key; (slash = strchr(slash, '/')); slash++)
        if (table_format_at(slash + 1))
            map_put(folders, view_between(key, slash), folders);
}

static bool is_within(const struct map *folders, const char *key)
{
    for (const char *slash = key; (slash = strchr(slash, '/')); slash++)
        if (map_get(folders, view_between(key, slash)))
            return true;
    return false;
}

/* Fails if the file shows that another table has the same folder. */
static enum status check_is_own(struct lake *lake, const struct inventory_file *file,
                                int64_t *reads_left, struct error *err)
{
    const char *format = table_format_at(file->key);
    bool is_foreign = format && strcmp(format, lake->format->name) != 0;
    enum status status = STATUS_OK;
    if (format && !is_foreign && lake->format->is_of_another && (*reads_left)-- > 0) {
        struct store_object object = {.key = file->key, .size_bytes = (uint64_t)file->size_bytes};
        status = lake->format->is_of_another(lake_lock(lake), &object, &is_foreign, err);
        pthread_mutex_unlock(&lake->lock);
    }
    if (status != STATUS_OK || !is_foreign)
        return status;
    error_set(err, "'%s' is of another table, which may need any file", file->key);
    error_hint(err, "move one of the tables to a folder of its own; or, if the other was dropped "
                    "for good, delete its metadata");
    return STATUS_SETUP;
}

bool is_temporary_file(const char *key)
{
    const char *slash = strrchr(key, '/');
    struct view name = view_of(slash ? slash + 1 : key);
    return view_skip(&name, VIEW(".")) && name.len > UUID_LEN &&
           is_uuid(view_head(name, UUID_LEN)) && view_is(view_after(name, UUID_LEN), ".tmp");
}

enum status inventory_take(struct lake *lake, bool is_estimate, struct inventory *out,
                           struct error *err)
{
    enum status status = lake->format->has_orphans_in_root
                             ? check_not_enclosed(lake->store, lake->retry, err)
                             : STATUS_OK;
    if (status == STATUS_OK)
        status = lake->store->ops->walk(lake->store, "", NULL, add_file, out, err);
    int64_t reads_left = is_estimate ? ESTIMATE_VERSIONS : INT64_MAX;
    struct map spared = MAP_INIT;
    VEC_EACH (file, out) {
        if (status == STATUS_OK)
            status = check_is_own(lake, file, &reads_left, err);
        note_tables(&spared, file->key);
    }
    size_t count = 0;
    VEC_EACH (file, out)
        if (!is_within(&spared, file->key) &&
            (!view_starts(view_of(file->key), VIEW(FAILED_FOLDER "/")) ||
             is_temporary_file(file->key)))
            out->items[count++] = *file;
    out->count = count;
    vec_sort(out, compare_keys);
    map_release(&spared, NULL);
    return status;
}

void inventory_release(struct inventory *inventory)
{
    vec_release(inventory);
    arena_release(&inventory->arena);
}
