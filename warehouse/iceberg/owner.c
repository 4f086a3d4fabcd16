#include "warehouse/iceberg/owner.h"

#include "base/log.h"
#include "base/uuid.h"
#include "warehouse/iceberg/metadata_text.h"
#include "warehouse/iceberg/paths.h"
#include "warehouse/lake/neighbours.h"

/* No table needs a version that is gone, or that a crash has cut short. */
enum owner { OWNER_NONE, OWNER_THIS, OWNER_OTHER };

/* Writers put the table's uuid near the top of the file, so this mostly saves reading megabytes. */
static enum owner owner_by_head(struct store *store, const struct store_object *file,
                                const char *uuid)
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
    enum owner owner = !at || !strchr(at, '"')                   ? OWNER_NONE
                       : view_starts(view_of(at), view_of(uuid)) ? OWNER_THIS
                                                                 : OWNER_OTHER;
    buf_release(&head);
    return owner;
}

static enum status find_owner(const struct lake *lake, const struct store_object *file,
                              const char *uuid, enum owner *out, struct error *err)
{
    *out = owner_by_head(lake->store, file, uuid);
    if (*out != OWNER_NONE)
        return STATUS_OK;
    struct retry retry = {.policy = lake->retry};
    struct buf stored = BUF_INIT;
    struct error ignored;
    json_t *metadata = NULL;
    enum status status;
    bool found;
    do {
        stored.len = 0;
        status = lake->store->ops->read(lake->store, file->key, &stored, &found, err);
    } while (retry_again(&retry, status, err));
    if (status == STATUS_OK && found &&
        metadata_text_parse(buf_view(&stored), &metadata, &ignored) == STATUS_OK)
        *out = strcmp(member_text(metadata, "table-uuid"), uuid) ? OWNER_OTHER : OWNER_THIS;
    json_decref(metadata);
    buf_release(&stored);
    return status;
}

static bool is_in_log(const struct iceberg *table, const char *key)
{
    const json_t *entry;
    size_t i;
    json_array_foreach (json_object_get(table->metadata, "metadata-log"), i, entry) {
        const char *slash = strrchr(member_text(entry, "metadata-file"), '/');
        if (slash && !strcmp(slash, strrchr(key, '/')))
            return true;
    }
    return false;
}

enum status iceberg_is_of_another(struct lake *lake, const struct store_object *file, bool *out,
                                  struct error *err)
{
    const struct iceberg *table = (struct iceberg *)lake;
    enum owner owner = OWNER_THIS;
    enum status status =
        is_in_log(table, file->key)
            ? STATUS_OK
            : find_owner(lake, file, member_text(table->metadata, "table-uuid"), &owner, err);
    *out = owner == OWNER_OTHER;
    return status;
}

/* Whether a table starts in a folder where an Iceberg table at the root would put its data. */
static enum status data_folder_holds_table(struct store *store, bool *found, struct error *err)
{
    return folder_holds_table(store, "data/", found, err);
}

enum status table_check_place(struct iceberg *table, const char *location, struct error *err)
{
    struct store *store = table->lake.store;
    bool is_taken = false;
    if (!store && !(location && uri_local_path(location)))
        return STATUS_OK;
    enum status status = store ? STATUS_OK : store_open(location, &store, err);
    if (status != STATUS_OK)
        return status;
    status = data_folder_holds_table(store, &is_taken, err);
    if (status == STATUS_OK && !is_taken && store != table->lake.store)
        status = folder_holds_table(store, "", &is_taken, err);
    if (status == STATUS_OK && is_taken) {
        status = fail(err, STATUS_SETUP, "'%s' holds the files of another table, perhaps one that "
                                         "was renamed or dropped", store->uri);
        error_hint(err, "choose another folder; or empty this one, if nobody needs those files");
    }
    if (status == STATUS_OK && store != table->lake.store)
        status = check_not_enclosed(store, table->lake.retry, err);
    if (store != table->lake.store)
        store->ops->close(store);
    return status;
}

struct census {
    struct lake *lake;
    struct keys own; /* The table's files of metadata. */
    bool is_shared;
    enum status status;
    struct error *err;
};

static bool count_file(void *context, const struct store_object *file)
{
    struct census *census = context;
    struct lake *lake = census->lake;
    const char *uuid = member_text(((struct iceberg *)lake)->metadata, "table-uuid");
    const char *format = table_format_at(file->key);
    bool is_iceberg = format && !strcmp(format, lake->format->name);
    enum owner owner = format && !is_iceberg ? OWNER_OTHER : OWNER_NONE;
    if (is_iceberg)
        census->status = find_owner(lake, file, uuid, &owner, census->err);
    if (owner == OWNER_THIS)
        vec_push(&census->own, xstrdup(file->key));
    census->is_shared |= owner == OWNER_OTHER;
    return census->status == STATUS_OK && (is_iceberg || !format);
}

static enum status take_census(struct census *census, struct error *err)
{
    struct store *store = census->lake->store;
    enum status status = data_folder_holds_table(store, &census->is_shared, err);
    if (status == STATUS_OK)
        status = store->ops->walk(store, "_delta_log/", NULL, count_file, census, err);
    if (status == STATUS_OK)
        status = store->ops->walk(store, "metadata/", NULL, count_file, census, err);
    return status == STATUS_OK ? census->status : status;
}

/* The commit asserts that there is still no snapshot, so no rows are left behind. */
static enum status attempt_move(struct lake *lake, void *location, bool *lost, struct error *err)
{
    struct iceberg *table = (struct iceberg *)lake;
    if (metadata_current_snapshot(table->metadata) ||
        location_has_moved(lake->store, table->metadata))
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
        status = fail(err, STATUS_SETUP, "it has stayed there");
    if (status != STATUS_OK) {
        error_prefix(err, "its folder '%s' holds another table, and it cannot be moved",
                     lake->store->uri);
        error_hint(err, "drop this empty table without purging, and set 'output.good.location' to "
                        "an empty folder");
        return status;
    }
    log_warning("'%s' holds another table, perhaps one that was renamed or dropped, so table '%s' "
                "gets the folder '%s'",
                lake->store->uri, lake->warehouse.name, member_text(table->metadata, "location"));
    /* They would keep the other table from being vacuumed. */
    VEC_EACH (key, &census->own)
        remove_unused(lake->store, *key);
    lake->store->ops->close(lake->store);
    lake->store = NULL;
    return STATUS_OK;
}

enum status table_leave_shared_folder(struct iceberg *table, struct error *err)
{
    if (!table->catalog->ops->allow_move || metadata_current_snapshot(table->metadata) ||
        !json_object_get(table->lake.properties, PROPERTY_CREATED_BY))
        return STATUS_OK;
    struct census census = {.lake = &table->lake, .err = err};
    enum status status = take_census(&census, err);
    if (status == STATUS_OK && census.is_shared)
        status = move(table, &census, err);
    VEC_EACH (key, &census.own)
        free(*key);
    vec_release(&census.own);
    return status;
}
