#include "warehouse/iceberg/deletes.h"

#include "base/json_members.h"
#include "formats/avro/records.h"
#include "warehouse/iceberg/metrics.h"
#include "warehouse/lake/deletions.h"

struct view deletes_only_target(const struct manifest_entry *entry)
{
    if (entry->content != CONTENT_POSITIONS)
        return VIEW_NONE;
    struct view stated = json_view(json_object_get(entry->file, "referenced_data_file"));
    return stated.data ? stated : metrics_only_value(entry->file, position_columns.children[0]->id);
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
    struct view target = deletes_only_target(entry);
    if (target.data) {
        file->deletion.row_count = member_number(entry->file, "record_count", 0);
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
