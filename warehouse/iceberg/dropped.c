#include "warehouse/iceberg/dropped.h"

#include "formats/avro/container.h"
#include "warehouse/iceberg/paths.h"

struct list_file {
    const char *key;
    int64_t written_at;
};

struct search {
    struct arena arena;
    const char *prefix;
    int64_t from;
    struct map lists; /* By the id of their snapshot. */
};

static bool note_list(void *context, const struct store_object *object)
{
    struct search *search = context;
    const char *digits = object->key + strlen(search->prefix);
    int64_t id;
    if (object->modified_at >= search->from &&
        parse_int64((struct view){digits, strcspn(digits, "-")}, &id)) {
        struct list_file *list = arena_new(&search->arena, struct list_file, 1);
        *list = (struct list_file){arena_string(&search->arena, view_of(object->key)),
                                   object->modified_at};
        map_put(&search->lists, VIEW_OF_OBJECT(id), list);
    }
    return true;
}

static enum status read_parent_id(struct store *store, const char *key, int64_t *out,
                                  struct error *err)
{
    struct buf file = BUF_INIT;
    bool found;
    enum status status = store->ops->read(store, key, &file, &found, err);
    struct view text = container_header_value(buf_view(&file), "parent-snapshot-id");
    if (!text.data || !parse_int64(text, out))
        *out = SNAPSHOT_NONE;
    buf_release(&file);
    return status;
}

enum status find_dropped_snapshots(struct iceberg *table, int64_t from, int64_t until, json_t *out,
                                   struct error *err)
{
    struct store *store = table->lake.store;
    struct search search = {.from = from};
    struct map present = metadata_snapshots_by_id(table->metadata);
    search.prefix = arena_printf(&search.arena, "%s/snap-", table->metadata_folder);
    enum status status = store->ops->walk(store, search.prefix, NULL, note_list, &search, err);
    const json_t *child;
    for (size_t cursor = 0; (child = map_next(&present, &cursor));) {
        int64_t id = member_number(child, "parent-snapshot-id", SNAPSHOT_NONE);
        const struct list_file *list;
        for (int64_t replaced_at = metadata_time(child);
             status == STATUS_OK && !map_get(&present, VIEW_OF_OBJECT(id)) &&
             (list = map_remove(&search.lists, VIEW_OF_OBJECT(id)));
             replaced_at = list->written_at) {
            if (replaced_at <= until)
                json_array_append_new(out, json_pack("{s:o}", "manifest-list",
                                                     path_from_key(table->metadata, list->key)));
            status = read_parent_id(store, list->key, &id, err);
        }
    }
    map_release(&present, NULL);
    map_release(&search.lists, NULL);
    arena_release(&search.arena);
    return status;
}
