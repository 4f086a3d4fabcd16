#include "warehouse/iceberg/iceberg.h"

#include "warehouse/driver.h"
#include "warehouse/iceberg/statistics.h"
#include "warehouse/iceberg/table.h"

static void iceberg_release(struct lake *lake)
{
    struct iceberg *table = (struct iceberg *)lake;
    json_decref(table->known_list);
    json_decref(table->metadata);
    if (table->catalog)
        table->catalog->ops->close(table->catalog);
}

static const struct lake_format format = {
    .name = "iceberg",
    .names_versions_by_commit = true,
    .has_manifests = true,
    .commit_state_bytes = sizeof(struct iceberg_pending),
    .mask_kind = DELETION_POSITIONS,
    .load = iceberg_load,
    .files = iceberg_files,
    .marks_as_of = iceberg_marks_as_of,
    .try_columns = iceberg_try_columns,
    .has_landed = iceberg_has_landed,
    .try_commit = iceberg_try_commit,
    .end_commit = iceberg_end_commit,
    .visit_versions = iceberg_visit_versions,
    .try_expire = iceberg_try_expire,
    .find_remains = iceberg_find_remains,
    .may_be_orphan = iceberg_may_be_orphan,
    .is_of_another = iceberg_is_of_another,
    .describe = iceberg_describe,
    .history = iceberg_history,
    .release = iceberg_release,
};

enum status iceberg_open(struct store *store, const struct table_options *options,
                         struct warehouse **out, struct error *err)
{
    struct iceberg *table = xcalloc(1, sizeof *table);
    lake_init(&table->lake, &format, store, options);
    static const struct branch_ops branch_ops = {iceberg_publish};
    table->lake.warehouse.branches = &branch_ops;
    static const struct statistics_ops statistics_ops = {iceberg_analyze};
    table->lake.warehouse.statistics = &statistics_ops;
    table->expiry.options = options->expiry;
    if (options->branch)
        table->branch = arena_string(&table->lake.arena, view_of(options->branch));
    lake_lock(table);
    enum status status = STATUS_OK;
    if (store)
        table->catalog = folder_catalog_new(store);
    else
        status = options->catalog.driver->open(options, &table->catalog, err);
    if (status == STATUS_OK)
        status = table_open_or_create(table, options, err);
    if (status == STATUS_OK) {
        table->lake.warehouse.identity =
            arena_string(&table->lake.arena, view_of(member_text(table->metadata, "table-uuid")));
        self_expiry_check_size(table);
    }
    /* A command that was killed right after its commit finds nothing to commit when it is run
     * again. Other engines must still come to see that commit. */
    if (status == STATUS_OK && options->access == TABLE_WRITE && table->catalog->needs_confirming)
        table->catalog->ops->confirm(table->catalog);
    return lake_opened(&table->lake, status, out, err);
}
