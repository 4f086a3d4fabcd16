/* From a snapshot, through its manifests, to their entries. */
#include "warehouse/iceberg/folded.h"
#include "warehouse/iceberg/manifest_list.h"
#include "warehouse/iceberg/paths.h"
#include "warehouse/iceberg/table.h"

static enum status read_file(const struct iceberg *table, const char *path, const char **key,
                             struct buf *out, struct error *err)
{
    struct store *store = table->lake.store;
    bool found;
    enum status status = path_to_key(store, table->metadata, path, key, err);
    if (status == STATUS_OK)
        status = store->ops->read(store, *key, out, &found, err);
    if (status != STATUS_OK || found)
        return status;
    /* A vacuum removes files only after a commit that makes them unneeded. */
    json_t *newest = NULL;
    bool is_stale = table->catalog &&
                    table->catalog->ops->load(table->catalog, &newest, err) == STATUS_OK &&
                    !json_equal(newest, table->metadata);
    json_decref(newest);
    return fail(err, is_stale ? STATUS_RETRY : STATUS_FATAL, "'%s' is missing", *key);
}

void table_remember_manifests(struct iceberg *table, const json_t *snapshot, json_t *manifests)
{
    json_decref(table->known_list);
    table->known_list = json_pack("{s:O}", member_text(snapshot, "manifest-list"), manifests);
}

/* `snapshot` is unfolded. */
static enum status read_list(struct iceberg *table, const json_t *snapshot, json_t **out,
                             struct error *err)
{
    const char *path = member_text(snapshot, "manifest-list"), *key;
    json_t *known = json_object_get(table->known_list, path);
    *out = known ? json_incref(known) : json_array();
    if (known)
        return STATUS_OK;
    if (!*path)
        return fail(err, STATUS_FATAL, "a snapshot without a manifest list is not supported");
    if (json_object_get(snapshot, "key-id"))
        return fail(err, STATUS_FATAL, "encrypted snapshots are not supported");
    struct buf file = BUF_INIT;
    enum status status = read_file(table, path, &key, &file, err);
    if (status == STATUS_OK) {
        status = manifest_list_read(buf_view(&file), *out, err);
        if (status != STATUS_OK)
            error_prefix(err, "'%s'", key);
    }
    buf_release(&file);
    return status;
}

enum status table_manifests(struct iceberg *table, const json_t *snapshot, json_t **out,
                            struct error *err)
{
    if (!snapshot) {
        *out = json_array();
        return STATUS_OK;
    }
    json_t *whole = unfold(snapshot);
    enum status status = read_list(table, whole, out, err);
    json_decref(whole);
    return status;
}

enum status table_entries(struct iceberg *table, const json_t *manifest, entry_visitor *visit,
                          void *context, struct error *err)
{
    if (manifest_file_count(manifest) == 0)
        return STATUS_OK;
    if (json_is_string(json_object_get(manifest, "key_metadata")))
        return fail(err, STATUS_FATAL, "encrypted manifests are not supported");
    struct arena arena = ARENA_INIT;
    struct buf file = BUF_INIT;
    struct partitioning partitioning;
    const char *key;
    enum status status =
        partitioning_find(&arena, table->metadata, table->lake.columns,
                          member_number(manifest, "partition_spec_id", -1), &partitioning, err);
    if (status == STATUS_OK)
        status = read_file(table, member_text(manifest, "manifest_path"), &key, &file, err);
    if (status == STATUS_OK) {
        status = manifest_read(buf_view(&file), manifest, &partitioning, visit, context, err);
        if (status != STATUS_OK)
            error_prefix(err, "'%s'", key);
    }
    buf_release(&file);
    arena_release(&arena);
    return status;
}

enum status table_all_entries(struct iceberg *table, const json_t *snapshot, entry_visitor *visit,
                              void *context, struct error *err)
{
    json_t *manifests;
    enum status status = table_manifests(table, snapshot, &manifests, err);
    for (size_t i = json_array_size(manifests); status == STATUS_OK && i--;)
        status = table_entries(table, json_array_get(manifests, i), visit, context, err);
    json_decref(manifests);
    return status;
}
