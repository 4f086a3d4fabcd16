#include "warehouse/iceberg/deletes.h"

#include "formats/avro/records.h"
#include "warehouse/iceberg/metrics.h"

enum { PATH_COLUMN_ID = 2147483546 };

/* The path of the one data file that a file of positions is for, or VIEW_NONE. */
static struct view only_target(const json_t *file)
{
    struct view stated = records_view(json_object_get(file, "referenced_data_file"));
    return stated.data ? stated : metrics_only_value(file, PATH_COLUMN_ID);
}

static void add_to_scope(struct map *scopes, struct view key, struct delete_file *file)
{
    file->same_scope = map_get(scopes, key);
    map_put(scopes, key, file);
}

void deletes_add(struct deletes *deletes, struct delete_file *file,
                 const struct manifest_entry *entry, struct view partition)
{
    vec_push(deletes, file);
    struct view target = entry->content == CONTENT_POSITIONS ? only_target(entry->file) : VIEW_NONE;
    if (target.data) {
        add_to_scope(&deletes->by_path, target, file);
    } else if (entry->content == CONTENT_POSITIONS || partitioning_splits(entry->partitioning)) {
        add_to_scope(&deletes->by_partition, partition, file);
    } else {
        file->same_scope = deletes->everywhere;
        deletes->everywhere = file;
    }
}

void deletes_release(struct deletes *deletes)
{
    vec_release(deletes);
    map_release(&deletes->by_path, NULL);
    map_release(&deletes->by_partition, NULL);
}

void deletes_find(const struct deletes *deletes, const struct live_file *file, struct applying *out)
{
    struct delete_file *scopes[] = {map_get(&deletes->by_path, view_of(file->path)),
                                    map_get(&deletes->by_partition, file->partition),
                                    deletes->everywhere};
    int64_t sequence = ((const struct file_origin *)file->entry)->sequence;
    out->count = 0;
    for (size_t i = 0; i < ARRAY_LEN(scopes); i++) {
        for (struct delete_file *each = scopes[i]; each; each = each->same_scope) {
            /* Positions can delete rows of their own commit; values, only those of earlier ones. */
            if (each->deletion.kind == DELETION_POSITIONS ? sequence <= each->origin.sequence
                                                          : sequence < each->origin.sequence)
                vec_push(out, each);
        }
    }
}
