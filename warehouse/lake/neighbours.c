#include "warehouse/lake/neighbours.h"

#include "base/alloc.h"

const char *table_format_at(const char *key)
{
    if (view_starts(view_of(key), VIEW("_delta_log/")))
        return "delta";
    struct view name = view_of(key);
    bool is_iceberg = view_skip(&name, VIEW("metadata/")) && !strchr(name.data, '/') &&
                      strstr(name.data, ".metadata.json");
    return is_iceberg ? "iceberg" : NULL;
}

struct search {
    size_t folder_len;
    bool *found;
};

static bool note_table(void *context, const struct store_object *object)
{
    const struct search *search = context;
    *search->found = table_format_at(object->key + search->folder_len) != NULL;
    return !*search->found;
}

enum status folder_holds_table(struct store *store, const char *folder, bool *found,
                               struct error *err)
{
    static const char *const places[] = {"_delta_log/", "metadata/"};
    struct search search = {strlen(folder), found};
    enum status status = STATUS_OK;
    *found = false;
    for (size_t i = 0; status == STATUS_OK && !*found && i < ARRAY_LEN(places); i++) {
        char *prefix = xasprintf("%s%s", folder, places[i]);
        status = store->ops->walk(store, prefix, NULL, note_table, &search, err);
        free(prefix);
    }
    return status;
}

/* Whether tables have folders of this name: their own, or a partition's such as "day=1". */
static bool is_part_of_a_table(const char *name)
{
    static const char *const names[] = {"data", "metadata", "_delta_log", "_change_data", "_firn"};
    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        if (!strcmp(name, names[i]))
            return true;
    return strchr(name, '=');
}

static enum status look_outside(const char *uri, struct retry_policy retry, bool *found,
                                struct error *err)
{
    struct store *outer;
    enum status status = store_open_with(uri, &(struct store_options){.retry = retry}, &outer, err);
    *found = false;
    if (status == STATUS_OK) {
        status = folder_holds_table(outer, "", found, err);
        outer->ops->close(outer);
    }
    /* A loader may well be allowed into its own folder only. */
    return status == STATUS_RETRY ? status : STATUS_OK;
}

enum status check_not_enclosed(const struct store *store, struct retry_policy retry,
                               struct error *err)
{
    char *uri = xstrdup(store->uri), *slash;
    const char *host = uri + uri_scheme(uri).len + strlen("://");
    enum status status = STATUS_OK;
    bool found = false;
    while (status == STATUS_OK && !found && (slash = strrchr(uri, '/')) > host &&
           is_part_of_a_table(slash + 1)) {
        *slash = '\0';
        status = look_outside(uri, retry, &found, err);
    }
    if (found) {
        status = fail(err, STATUS_SETUP, "the table at '%s' keeps its own files in '%s'", uri,
                      store->uri);
        error_hint(err, "give each table a folder of its own, outside any other table");
    }
    free(uri);
    return status;
}
