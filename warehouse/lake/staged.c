#include "warehouse/lake/staged.h"

#include "base/clock.h"
#include "base/log.h"
#include "warehouse/lake/live_file.h"
#include "warehouse/lake/recovery_columns.h"

#include <inttypes.h>

void staged_add(struct staged *staged, struct data_file *file)
{
    vec_push(staged, file);
    if (file->masked) {
        staged->mask_count++;
        return;
    }
    staged->rows += file->row_count;
    staged->bytes += file->size_bytes;
}

void staged_take(struct staged *staged, struct staged *from)
{
    VEC_EACH (file, from)
        staged_add(staged, *file);
    vec_release(from);
    *from = (struct staged){0};
}

struct map staged_masks(const struct staged *staged)
{
    struct map masks = MAP_INIT;
    VEC_EACH (file, staged)
        if ((*file)->masked)
            map_put(&masks, view_of((*file)->masked->path), *file);
    return masks;
}

enum status staged_check_age(const struct staged *staged, int64_t max_age, struct error *err)
{
    int64_t now = clock_now();
    VEC_EACH (file, staged)
        if (now - (*file)->started_at > max_age)
            return fail(err, STATUS_CONFLICT,
                        "'%s' is older than the table's maximum write age of %" PRId64
                        " seconds, so a clean-up may have removed it",
                        (*file)->key, max_age / MICROS_PER_SECOND);
    return STATUS_OK;
}

enum status staged_check_columns(const struct staged *staged, const struct field *columns,
                                 struct error *err)
{
    const struct field *checked = columns;
    VEC_EACH (file, staged) {
        if ((*file)->masked) /* A mask has none of the table's columns. */
            continue;
        const struct field *dropped =
            (*file)->columns == checked ? NULL : find_dropped_column((*file)->columns, columns);
        if (dropped)
            return fail(err, STATUS_CONFLICT, "the column '%s' was dropped meanwhile",
                        dropped->name);
        checked = (*file)->columns;
    }
    return STATUS_OK;
}

void remove_unused(struct store *store, const char *key)
{
    struct error err = ERROR_INIT;
    if (store->ops->remove(store, key, &err) != STATUS_OK)
        log_failure(LOG_WARNING, &err);
}

void staged_delete(const struct staged *staged, struct store *store)
{
    VEC_EACH (file, staged)
        remove_unused(store, (*file)->key);
}

void staged_release(struct staged *staged)
{
    VEC_EACH (file, staged)
        data_file_free(*file);
    vec_release(staged);
    *staged = (struct staged){0};
}
