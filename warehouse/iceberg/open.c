/* Finding or creating a table, and giving it the layout that the user asks for. */
#include "base/log.h"
#include "warehouse/columns.h"
#include "warehouse/iceberg/layout.h"
#include "warehouse/iceberg/owner.h"
#include "warehouse/iceberg/paths.h"
#include "warehouse/iceberg/schema.h"
#include "warehouse/iceberg/table.h"

static enum status add_properties(const struct table_options *options, json_t *out,
                                  struct error *err)
{
    /* For a table that gets many small commits, which Iceberg's own defaults do not suit. */
    static const struct pair defaults[] = {
        {"write.parquet.compression-codec", "zstd"},
        {"write.metadata.delete-after-commit.enabled", "true"},
        {"commit.manifest.min-count-to-merge", "20"},
    };
    for (size_t i = 0; i < ARRAY_LEN(defaults); i++)
        json_object_set_new(out, defaults[i].key, json_string(defaults[i].value));
    if (options->streaming && options->expiry.by_age != EXPIRE_NEVER)
        json_object_set_new(out, PROPERTY_EXPIRES, json_string("true"));
    enum status status = lake_new_properties(options, out, err);
    /* Engines take the version as a property, but never store it as one. */
    const char *version = json_string_value(json_object_get(out, "format-version"));
    if (status == STATUS_OK && version && strcmp(version, "2") != 0)
        status = fail(err, STATUS_USAGE, "'format-version' %s is not supported", version);
    json_object_del(out, "format-version");
    return status;
}

/* Gives `next` the partition spec and the sort order of these options, unless they are NULL. */
static enum status set_layout(json_t *next, const struct field *columns, const char *partition_by,
                              const char *cluster_by, struct error *err)
{
    struct arena arena = ARENA_INIT;
    struct partition_spec spec, order;
    enum status status =
        partition_option_parse(&arena, "--partition-by", partition_by, columns, &spec, err);
    if (status == STATUS_OK)
        status = partition_option_parse(&arena, "--cluster-by", cluster_by, columns, &order, err);
    if (status == STATUS_OK && partition_by)
        metadata_set_partition_spec(next, partition_fields_to_json(&spec, columns, next));
    if (status == STATUS_OK && cluster_by)
        metadata_set_sort_order(next, sort_fields_to_json(&order, columns));
    arena_release(&arena);
    return status;
}

/* "" leaves it to the catalog, which a preview cannot ask. */
static const char *first_location(const struct iceberg *table, const struct table_options *options)
{
    if (table->lake.store)
        return table->lake.store->uri;
    if (options->access != TABLE_WRITE)
        return options->where;
    return options->catalog.location ? options->catalog.location : "";
}

/* `*out` is to be released in any case. */
static enum status first_version(struct iceberg *table, const struct table_options *options,
                                 json_t **out, struct error *err)
{
    json_t *location = json_string(first_location(table, options));
    if (!location)
        return fail(err, STATUS_USAGE, "its path is not UTF-8");
    int64_t last_id = 0;
    json_t *fields = schema_fields_to_json(options->columns, NULL, &last_id);
    *out = metadata_new(location, fields, last_id, json_object());

    struct arena arena = ARENA_INIT;
    const struct field *columns;
    enum status status = schema_from_json(&arena, metadata_schema(*out), &columns, err);
    if (status == STATUS_OK)
        status = set_layout(*out, columns,
                            options->partition_by ? options->partition_by : DEFAULT_PARTITIONING,
                            options->cluster_by ? options->cluster_by : "none", err);
    if (status == STATUS_OK)
        status = add_properties(options, metadata_properties(*out), err);
    if (status == STATUS_OK) /* So that no table is made which would then be refused. */
        status = table_configure(table, *out, columns, err);
    arena_release(&arena);
    return status;
}

static enum status attempt_first(struct lake *lake, void *first, bool *lost, struct error *err)
{
    struct iceberg *table = (struct iceberg *)lake;
    bool unsure = false;
    if (!table->metadata)
        return lake_try(table_try(table, json_incref(first), &unsure, err), lost);
    table->catalog->ops->confirm(table->catalog); /* It may be ours, with its answer lost. */
    return STATUS_OK;
}

static enum status open_store(struct iceberg *table, struct error *err)
{
    struct lake *lake = &table->lake;
    struct catalog *catalog = table->catalog;
    if (lake->store)
        return STATUS_OK;
    return catalog
               ? catalog->ops->open_store(catalog, table->metadata, lake->retry, &lake->store, err)
               : store_open(member_text(table->metadata, "location"), &lake->store, err);
}

static enum status check_place(struct iceberg *table, const struct table_options *options,
                               struct error *err)
{
    enum status status = table_check_place(table, options->catalog.location, err);
    /* The table in that folder may be this one, which another instance has just created. */
    struct error ignored;
    if (status == STATUS_SETUP && iceberg_load(&table->lake, &ignored) == STATUS_OK &&
        table->metadata)
        return STATUS_OK;
    return status;
}

static enum status create(struct iceberg *table, const struct table_options *options,
                          struct error *err)
{
    json_t *first = NULL;
    enum status status = first_version(table, options, &first, err);
    if (status == STATUS_OK)
        status = check_place(table, options, err);
    if (status == STATUS_OK && options->access == TABLE_WRITE) {
        status = lake_update(&table->lake, attempt_first, first, err);
    } else if (status == STATUS_OK && !table->metadata) {
        table->catalog->ops->close(table->catalog);
        table->catalog = NULL;
        status = table_adopt(table, json_incref(first), err);
    }
    table->lake.warehouse.created = json_equal(json_object_get(first, "table-uuid"),
                                               json_object_get(table->metadata, "table-uuid"));
    json_decref(first);
    return status;
}

/* Logs, and returns, whether `next` has another spec or order than the version last loaded. */
static bool note_change(const struct iceberg *table, const json_t *next, const char *default_key,
                        const char *what, const char *text)
{
    bool changes =
        member_number(table->metadata, default_key, 0) != member_number(next, default_key, 0);
    if (changes)
        log_note("the %s of table '%s' %s to '%s'; its files stay as they are", what,
                 table->lake.warehouse.name,
                 table->lake.access == TABLE_WRITE ? "changes" : "would change", text);
    return changes;
}

static enum status attempt_layout(struct lake *lake, void *context, bool *lost, struct error *err)
{
    struct iceberg *table = (struct iceberg *)lake;
    const struct table_options *options = context;
    json_t *next = metadata_next(table->metadata);
    enum status status = columns_check_fillable(lake->columns, options->columns, err);
    if (status == STATUS_OK)
        status = set_layout(next, lake->columns, options->partition_by, options->cluster_by, err);
    if (status == STATUS_OK)
        status = table_configure(table, next, lake->columns, err);
    int changes = 0;
    if (status == STATUS_OK) {
        changes +=
            note_change(table, next, "default-spec-id", "partitioning", options->partition_by);
        changes +=
            note_change(table, next, "default-sort-order-id", "sort order", options->cluster_by);
    }
    if (changes && lake->access == TABLE_WRITE) {
        bool unsure = false;
        status = lake_try(table_try(table, json_incref(next), &unsure, err), lost);
        if (status == STATUS_OK && !*lost) /* A catalog may have chosen other ids. */
            status = table_configure(table, table->metadata, lake->columns, err);
    }
    json_decref(next);
    return status;
}

static enum status prepare_to_write(struct iceberg *table, const struct table_options *options,
                                    struct error *err)
{
    enum status status = lake_update(&table->lake, attempt_layout, (void *)options, err);
    if (status == STATUS_OK && location_has_moved(table->lake.store, table->metadata))
        log_warning("table '%s' was moved or copied from '%s', where other engines will look for "
                    "its files",
                    table->lake.warehouse.name, member_text(table->metadata, "location"));
    return status;
}

enum status table_open_or_create(struct iceberg *table, const struct table_options *options,
                                 struct error *err)
{
    enum status status = lake_refresh(&table->lake, err);
    if (status != STATUS_OK)
        return status;
    if ((options->access == TABLE_READ || !options->columns) && !table->metadata) {
        error_set(err, "there is no table there");
        error_hint(err, "check the %s; 'firn load' and 'firn run' create tables",
                   table->lake.store ? "path" : "name");
        return STATUS_SETUP;
    }
    if (!table->metadata)
        status = create(table, options, err);
    if (status == STATUS_OK)
        status = open_store(table, err);
    if (status == STATUS_OK && options->access == TABLE_WRITE && options->columns)
        status = table_leave_shared_folder(table, err);
    if (status == STATUS_OK) /* Again, if it has moved. */
        status = open_store(table, err);
    if (status != STATUS_OK)
        return status;
    return options->access == TABLE_READ
               ? table_configure(table, table->metadata, table->lake.columns, err)
               : prepare_to_write(table, options, err);
}
