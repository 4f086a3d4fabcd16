#include "loader/config/destination.h"

#include "storage/store.h"
#include "warehouse/driver.h"

#include <strings.h>

#define TYPE "output.good.type"
#define LOCATION "output.good.location"
#define CATALOG_TYPE "output.good.catalog.type"

static bool is(const char *text, const char *wanted)
{
    return text && wanted && !strcasecmp(text, wanted);
}

/* The value as it was written, in the entries' arena; or NULL. */
static const char *text_of(const struct entries *entries, const char *key)
{
    const struct config_entry *entry = entries_find(entries, key);
    return entry && entry->value->text.len ? arena_string(entries->reader.arena, entry->value->text)
                                           : NULL;
}

/* Checks the location only if some key is unknown, since that key may belong to a store that Firn
 * lacks. */
static enum status check_store(const struct entries *entries, struct error *err)
{
    const char *location = text_of(entries, LOCATION);
    struct store *store;
    struct error unknown_key;
    if (!location || entries_check_keys(entries, &unknown_key) == STATUS_OK)
        return STATUS_OK;
    enum status status = store_open(location, &store, err);
    if (status == STATUS_OK)
        store->ops->close(store);
    if (status != STATUS_USAGE)
        return STATUS_OK;
    error_prefix(err, "cannot be used");
    return entries_blame(entries, LOCATION, err);
}

enum status destination_check_supported(const struct entries *entries, struct error *err)
{
    const char *type = text_of(entries, TYPE), *catalog = text_of(entries, CATALOG_TYPE);
    if (is(type, "Hudi") || is(type, "Snowflake") || is(type, "Redshift") ||
        is(type, "Databricks")) {
        error_set(err, "asks for %s, which is not supported", type);
        error_hint(err, "set '" TYPE "' to Iceberg or Delta, and '" LOCATION "' to a folder");
        return entries_blame(entries, TYPE, err);
    }
    if (catalog && !is(catalog, "Hadoop") && !catalog_driver_for(catalog)) {
        error_set(err, "asks for %s, which is not supported", catalog);
        error_hint(err,
                   "set it to Rest, and 'output.good.catalog.uri' to an Iceberg REST endpoint");
        return entries_blame(entries, CATALOG_TYPE, err);
    }
    return check_store(entries, err);
}

/* Sets `*out` to the warehouse, other than a lake, that the settings are for. They may still lack
 * its table, which --table then gives. */
static enum status find_warehouse(struct settings *settings, struct setting_check *check,
                                  const struct warehouse_driver **out, struct error *err)
{
    const struct output_settings *output = &settings->output;
    enum status status = STATUS_OK;
    for (const struct warehouse_driver *const *at = warehouse_drivers;
         *at && !*out && status == STATUS_OK; at++) {
        const struct warehouse_driver *driver = *at;
        if (!driver->locate || (output->type && !is(output->type, driver->type)))
            continue;
        status = driver->locate(setting_values_of(&settings->groups, driver->settings),
                                output->table, check, &settings->table_location, err);
        if (output->type || settings->table_location)
            *out = driver;
    }
    return status;
}

static enum status locate_in_catalog(struct settings *settings, bool names_warehouse,
                                     struct setting_check *check, struct error *err)
{
    const struct output_settings *output = &settings->output;
    const char *key = output->catalog_type ? CATALOG_TYPE : "output.good.catalog.uri";
    if (settings->table_catalog->needs_uri && !output->catalog_uri)
        return fail_setting(check, key, err, "needs 'output.good.catalog.uri'");
    if (output->type ? !is(output->type, "Iceberg") : names_warehouse)
        return fail_setting(check, key, err, "needs '" TYPE "' to be Iceberg");
    if (output->location && !output->database)
        return fail_setting(check, key, err, "needs 'output.good.database'");
    if (output->database)
        settings->table_location =
            arena_printf(check->arena, "%s.%s", output->database, output->table);
    return STATUS_OK;
}

static void locate_in_folder(struct settings *settings, bool file_has_location)
{
    struct output_settings *output = &settings->output;
    if (!output->type && output->location && file_has_location)
        output->type = "Delta"; /* As Lake Loader reads such a file. */
    settings->table_location = output->location;
    if (is(output->type, "Iceberg") && output->location && output->database) {
        /* The layout of Iceberg's Hadoop catalog, whose warehouse is the location. */
        struct view root = view_of(output->location);
        root.len -= root.data[root.len - 1] == '/';
        settings->table_location = arena_printf(&settings->arena, "%.*s/%s/%s", VIEW_ARG(root),
                                                output->database, output->table);
    }
}

static enum status locate(struct settings *settings, bool file_has_location,
                          struct setting_check *check, struct error *err)
{
    const struct output_settings *output = &settings->output;
    const struct warehouse_driver *warehouse = NULL;
    if (output->catalog_type || output->catalog_uri)
        settings->table_catalog = catalog_driver_for(output->catalog_type);
    enum status status = find_warehouse(settings, check, &warehouse, err);
    if (status == STATUS_OK && settings->table_catalog)
        status = locate_in_catalog(settings, warehouse != NULL, check, err);
    if (status != STATUS_OK)
        return status;

    if (warehouse && output->location)
        return fail_setting(check, LOCATION, err,
                            "is for lakes, but the other settings name a %s table",
                            warehouse->type);
    if (output->database && !output->type && !settings->table_catalog)
        return fail_setting(check, "output.good.database", err, "needs '" TYPE "' to be Iceberg");
    if (is(output->type, "Iceberg") && !output->database && strcmp(output->table, "events") != 0)
        return fail_setting(check, "output.good.table", err, "needs 'output.good.database'");
    if (!warehouse && !settings->table_catalog)
        locate_in_folder(settings, file_has_location);
    if (output->type && !warehouse)
        settings->table_format = is(output->type, "Iceberg") ? "iceberg" : "delta";
    return STATUS_OK;
}

enum status destination_locate(struct settings *settings, const struct entries *entries,
                               bool file_has_location, struct error *err)
{
    struct setting_check check = {&settings->arena, NULL};
    enum status status = locate(settings, file_has_location, &check, err);
    return status == STATUS_OK ? status : entries_blame(entries, check.key, err);
}
