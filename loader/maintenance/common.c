#include "loader/maintenance/common.h"

#include "base/number.h"
#include "base/output.h"
#include "base/stop.h"
#include "loader/config/setup.h"
#include "storage/store.h"

#include <inttypes.h>

const struct warehouse_driver *self_maintaining_driver(const struct options *options)
{
    const char *where = setup_table_name(options);
    const struct warehouse_driver *driver = where ? warehouse_driver_for(uri_scheme(where)) : NULL;
    return driver && !driver->needs_maintenance ? driver : NULL;
}

enum status maintenance_open(const struct options *options, struct retry_policy retry,
                             struct warehouse **out, struct error *err)
{
    *out = NULL;
    if (self_maintaining_driver(options))
        return STATUS_OK;
    bool dry_run = option_value(options, OPTION_DRY_RUN);
    return setup_existing_table(options, dry_run ? TABLE_PREVIEW : TABLE_WRITE, retry, out, err);
}

static void show_progress(void *progress, uint64_t rows, uint64_t bytes, uint64_t total_bytes)
{
    progress_show(progress, rows, bytes, total_bytes);
}

struct maintenance_resources maintenance_resources_of(const struct options *options,
                                                      struct progress *progress)
{
    return (struct maintenance_resources){1, (size_t)options->settings.batch_bytes, is_stopping,
                                          show_progress, progress};
}

static void report_not_needed(const struct options *options)
{
    const char *name = setup_table_name(options);
    if (!option_value(options, OPTION_JSON)) {
        output_line("%s needs no upkeep: %s looks after its storage itself.", name,
                    self_maintaining_driver(options)->type);
        return;
    }
    json_t *report = json_pack("{so sb}", "table", json_repaired(name), "needs_upkeep", false);
    output_json(report);
    json_decref(report);
}

enum status maintenance_run(const struct options *options, maintenance_task *task, void *request,
                            struct error *err)
{
    struct warehouse *table;
    enum status status = maintenance_open(options, options->settings.transient_retry, &table, err);
    if (status == STATUS_OK && !table)
        report_not_needed(options);
    if (status != STATUS_OK || !table)
        return status;
    status = task(options, table, request, err);
    table->ops->close(table);
    return status;
}

void maintenance_report(const struct options *options, const struct warehouse *table,
                        json_t *report, struct buf *text)
{
    json_t *whole = json_pack("{so sb}", "table", json_repaired(table->name), "dry_run",
                              option_value(options, OPTION_DRY_RUN) != NULL);
    json_object_update_new(whole, report);
    if (option_value(options, OPTION_JSON))
        output_json(whole);
    else
        output_line("%s.", buf_string(text));
    json_decref(whole);
    buf_release(text);
}

void report_add_files(json_t *report, const char *what, struct file_totals totals)
{
    char key[32];
    snprintf(key, sizeof key, "files_%s", what);
    json_object_set_new(report, key, json_integer(totals.files));
    snprintf(key, sizeof key, "bytes_%s", what);
    json_object_set_new(report, key, json_integer(totals.bytes));
}

void report_add_rows(json_t *report, const struct row_changes *changes)
{
    json_object_set_new(report, "rows_added", json_integer(changes->added_rows));
    json_object_set_new(report, "rows_removed", json_integer(changes->removed_rows));
}

void buf_add_row_changes(struct buf *out, const struct row_changes *changes)
{
    buf_printf(out, "%" PRId64 " row%s added and %" PRId64 " removed", changes->added_rows,
               plural(changes->added_rows), changes->removed_rows);
}

void buf_add_files(struct buf *out, struct file_totals totals)
{
    char size[16];
    buf_printf(out, "%" PRId64 " file%s (%s)", totals.files, plural(totals.files),
               format_bytes((uint64_t)totals.bytes, size));
}

void buf_add_optimized(struct buf *out, const struct optimize_result *result)
{
    buf_add_files(out, result->removed);
    if (result->commits) {
        buf_add_string(out, " into ");
        buf_add_files(out, result->added);
    }
    buf_printf(out, ", with the strategy %s", result->strategy);
}

void buf_add_vacuumed(struct buf *out, const struct vacuum_result *result, bool dry_run)
{
    buf_printf(out, "%" PRId64 " version%s and %s ", result->expired_versions,
               plural(result->expired_versions), dry_run ? "delete" : "deleted");
    buf_add_files(out, vacuumed_files(result));
    if (result->orphans.files)
        buf_printf(out, ", with %" PRId64 " orphan%s", result->orphans.files,
                   plural(result->orphans.files));
}
