#include "warehouse/iceberg/owner.h"

#include "base/log.h"
#include "base/uuid.h"
#include "warehouse/iceberg/metadata_text.h"
#include "warehouse/iceberg/paths.h"
#include "warehouse/lake/neighbours.h"
#include "warehouse/lake/stored_file.h"

enum owner { OWNER_NONE, OWNER_THIS, OWNER_OTHER };

/* Writers put the table's uuid near the top of the file, so this saves reading megabytes. */
static bool starts_with_uuid(struct store *store, const struct store_object *file, const char *uuid)
{
    static const char key[] = "\"table-uuid\"";
    enum { HEAD_BYTES = 2048 };
    struct buf head = BUF_INIT;
    struct error ignored;
    bool was_read = store->ops->read_range(store, file->key, 0, MIN(file->size_bytes, HEAD_BYTES),
                                           &head, &ignored) == STATUS_OK;
    const char *at = was_read ? strstr(buf_string(&head), key) : NULL;
    if (at)
        at += strlen(key) + strspn(at + strlen(key), " \t\r\n:\"");
    bool starts = at && *uuid && view_starts(view_of(at), view_of(uuid));
    buf_release(&head);
    return starts;
}

/* A catalog writes a table's first version before it knows whether it can create the table, and
 * leaves that file behind if it cannot. */
static bool may_be_of_a_failed_creation(const struct iceberg *table, const json_t *metadata)
{
    return table->catalog && table->catalog->ops->open_store &&
           !json_array_size(json_object_get(metadata, "snapshots")) &&
           !json_array_size(json_object_get(metadata, "metadata-log"));
}

/* No table owns a file that is gone, or that a crash has cut short. */
static enum status find_owner(const struct iceberg *table, struct store *store,
                              const struct store_object *file, enum owner *out, struct error *err)
{
    const char *uuid = member_text(table->metadata, "table-uuid");
    *out = starts_with_uuid(store, file, uuid) ? OWNER_THIS : OWNER_NONE;
    if (*out == OWNER_THIS)
        return STATUS_OK;
    struct buf stored = BUF_INIT;
    struct error ignored;
    json_t *metadata = NULL;
    bool found;
    enum status status = read_patiently(store, table->lake.retry, file->key, &stored, &found, err);
    if (status == STATUS_OK && found &&
        metadata_text_parse(buf_view(&stored), &metadata, &ignored) == STATUS_OK)
        *out = *uuid && !strcmp(member_text(metadata, "table-uuid"), uuid) ? OWNER_THIS
               : may_be_of_a_failed_creation(table, metadata)              ? OWNER_NONE
                                                                           : OWNER_OTHER;
    json_decref(metadata);
    buf_release(&stored);
    return status;
}

enum status iceberg_is_of_another(struct lake *lake, const struct store_object *file, bool *out,
                                  struct error *err)
{
    const struct iceberg *table = (struct iceberg *)lake;
    enum owner owner = OWNER_THIS;
    enum status status = metadata_has_logged(table->metadata, strrchr(file->key, '/') + 1)
                             ? STATUS_OK
                             : find_owner(table, lake->store, file, &owner, err);
    *out = owner == OWNER_OTHER;
    return status;
}

/* Which tables have files in a folder. */
struct census {
    const struct iceberg *table;
    struct store *store;
    struct keys own; /* The table's files of metadata. */
    bool is_shared;
    enum status status;
    struct error *err;
};

static bool count_file(void *context, const struct store_object *file)
{
    struct census *census = context;
    const char *format = table_format_at(file->key);
    bool is_iceberg = format && !strcmp(format, census->table->lake.format->name);
    enum owner owner = format && !is_iceberg ? OWNER_OTHER : OWNER_NONE;
    if (is_iceberg)
        census->status = find_owner(census->table, census->store, file, &owner, census->err);
    if (owner == OWNER_THIS)
        vec_push(&census->own, xstrdup(file->key));
    census->is_shared |= owner == OWNER_OTHER;
    return census->status == STATUS_OK && (is_iceberg || !format);
}

static enum status take_census(struct census *census)
{
    struct store *store = census->store;
    struct error *err = census->err;
    enum status status = folder_holds_table(store, "data/", &census->is_shared, err);
    if (status == STATUS_OK)
        status = store->ops->walk(store, "_delta_log/", NULL, count_file, census, err);
    if (status == STATUS_OK)
        status = store->ops->walk(store, "metadata/", NULL, count_file, census, err);
    return status == STATUS_OK ? census->status : status;
}

static void census_release(struct census *census)
{
    VEC_EACH (key, &census->own)
        free(*key);
    vec_release(&census->own);
}

static enum status refuse_place(const struct store *store, struct error *err)
{
    error_set(err, "'%s' holds the files of another table, perhaps one that was renamed or dropped",
              store->uri);
    error_hint(err, "choose another folder; or empty this one, if nobody needs those files");
    return STATUS_SETUP;
}

enum status table_check_place(struct iceberg *table, const char *location, struct error *err)
{
    struct census census = {table, table->lake.store, .err = err};
    if (census.store) { /* Loading has shown that no table starts in the folder itself. */
        enum status status = folder_holds_table(census.store, "data/", &census.is_shared, err);
        return census.is_shared ? refuse_place(census.store, err) : status;
    }
    if (!location || !uri_local_path(location))
        return STATUS_OK;
    enum status status = store_open(location, &census.store, err);
    if (status != STATUS_OK)
        return status;
    status = take_census(&census);
    if (status == STATUS_OK)
        status = census.is_shared ? refuse_place(census.store, err)
                                  : check_not_enclosed(census.store, table->lake.retry, err);
    census.store->ops->close(census.store);
    census_release(&census);
    return status;
}

/* On any branch. */
static bool has_snapshots(const struct iceberg *table)
{
    return json_array_size(json_object_get(table->metadata, "snapshots"));
}

/* The commit asserts that there is still no snapshot, so no rows are left behind. */
static enum status attempt_move(struct lake *lake, void *location, bool *lost, struct error *err)
{
    struct iceberg *table = (struct iceberg *)lake;
    if (has_snapshots(table) || location_has_moved(lake->store, table->metadata))
        return STATUS_OK;
    json_t *next = metadata_next(table->metadata);
    json_object_set(next, "location", location);
    bool unsure = false;
    return lake_try(table_try(table, next, &unsure, err), lost);
}

static enum status move(struct iceberg *table, const struct census *census, struct error *err)
{
    struct lake *lake = &table->lake;
    json_t *location = path_beside(table->metadata, uuid_random().text);
    table->catalog->ops->allow_move(table->catalog);
    enum status status = lake_update(lake, attempt_move, location, err);
    json_decref(location);
    if (status == STATUS_OK && !location_has_moved(lake->store, table->metadata))
        status = fail(err, STATUS_SETUP, "the catalog did not change the table's location");
    if (status != STATUS_OK) {
        error_prefix(err, "its folder '%s' holds another table, and this table cannot be moved",
                     lake->store->uri);
        error_hint(err, "drop this empty table without purging, and set 'output.good.location' to "
                        "an empty folder");
        return status;
    }
    log_warning("'%s' holds another table, perhaps one that was renamed or dropped, so table '%s' "
                "gets the folder '%s'",
                lake->store->uri, lake->warehouse.name, member_text(table->metadata, "location"));
    /* This table's old metadata files would keep the other table from being vacuumed. */
    VEC_EACH (key, &census->own)
        remove_unused(lake->store, *key);
    lake->store->ops->close(lake->store);
    lake->store = NULL;
    return STATUS_OK;
}

enum status table_leave_shared_folder(struct iceberg *table, struct error *err)
{
    if (!table->catalog->ops->allow_move || has_snapshots(table) ||
        !json_object_get(table->lake.properties, PROPERTY_CREATED_BY))
        return STATUS_OK;
    struct census census = {table, table->lake.store, .err = err};
    enum status status = take_census(&census);
    if (status == STATUS_OK && census.is_shared)
        status = move(table, &census, err);
    census_release(&census);
    return status;
}
