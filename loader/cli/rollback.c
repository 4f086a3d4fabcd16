#include "base/log.h"
#include "base/output.h"
#include "loader/cli/command.h"
#include "loader/cli/inspect.h"
#include "loader/maintenance/common.h"
#include "loader/sources/source.h"

#include <inttypes.h>

static void warn_of_undone_retries(const json_t *records)
{
    int64_t retries = 0;
    for (size_t i = 0; i < json_array_size(records); i++)
        retries += json_object_get(json_array_get(records, i), "settled") != NULL;
    if (!retries)
        return;
    log_warning("this rollback undoes %" PRId64 " commit%s of 'firn failed --retry', whose events "
                "become pending again; those that were purged cannot be retried",
                retries, plural(retries));
    log_hint("until a vacuum, rolling forward again brings their rows back");
}

static void add_changes(struct buf *text, const struct rollback_result *result)
{
    buf_add_files(text, result->changes.removed);
    buf_add_string(text, " out, ");
    buf_add_files(text, result->changes.added);
    buf_add_string(text, " in");
    if (result->are_rows_known) {
        buf_add_string(text, ", with ");
        buf_add_row_changes(text, &result->changes);
    }
    const json_t *moved = json_object_get(result->state_change, "offsets_moved");
    if (json_object_size(moved)) {
        buf_add_string(text, "; moves the offsets of ");
        buf_add_offsets(text, NULL, moved);
    }
    buf_add_interval_changes(text, result->state_change);
}

static void report(const struct options *options, const struct warehouse *table, const char *to,
                   const struct rollback_result *result)
{
    bool dry_run = option_value(options, OPTION_DRY_RUN);
    warn_of_undone_retries(json_object_get(result->state_change, "records_removed"));
    const char *stream;
    json_t *move;
    json_object_foreach (json_object_get(result->state_change, "offsets_moved"), stream, move)
        if (result->changes.removed.files)
            source_warn_of_rollback(stream);
    state_change_find_intervals(result->state_change);
    json_t *json = json_pack("{ss si sn sn}", "to", to, "commits", result->is_needed && !dry_run,
                             "rows_added", "rows_removed");
    if (result->are_rows_known)
        report_add_rows(json, &result->changes);
    report_add_files(json, "restored", result->changes.added);
    report_add_files(json, "removed", result->changes.removed);
    json_object_update(json, result->state_change);
    struct buf text = BUF_INIT;
    if (result->is_needed) {
        buf_printf(&text, "%s back to %s: ", dry_run ? "Would roll" : "Rolled", to);
        add_changes(&text, result);
    } else {
        buf_printf(&text, "The table is already as it was at %s", to);
    }
    maintenance_report(options, table, json, &text);
}

static enum status rollback(const struct options *options, struct error *err)
{
    const char *to = option_value(options, OPTION_TO_VERSION);
    if (!to)
        return fail(err, STATUS_USAGE, "'firn rollback' needs --to, with a time or a commit's id");
    struct warehouse *table;
    enum status status = maintenance_open(options, options->settings.transient_retry, &table, err);
    if (status != STATUS_OK)
        return status;
    if (!table) {
        error_set(err, "only Iceberg and Delta tables can be rolled back");
        error_hint(err,
                   "%s restores a table with FOR SYSTEM_TIME AS OF; then move the offsets with "
                   "'firn offsets --reset'",
                   self_maintaining_driver(options)->type);
        return STATUS_USAGE;
    }
    struct rollback_result result = {0};
    status = table->maintenance->rollback(table, to, option_value(options, OPTION_DRY_RUN), &result,
                                          err);
    if (status == STATUS_OK)
        report(options, table, to, &result);
    json_decref(result.state_change);
    table->ops->close(table);
    return status;
}

const struct command rollback_command = {
    .name = "rollback",
    .summary = "Bring a table back to an earlier time or commit",
    .details = "--to takes a time, or an id from 'firn history'. One new commit restores the\n"
               "rows, a stream's offsets and the replayed intervals together, so a rollback can\n"
               "be undone too. A running stream continues from the restored offsets.",
    .example = "firn rollback --table lake/events --to 2026-01-01T05:00",
    .options = (const enum option[]){OPTION_TO_VERSION, MAINTENANCE_OPTIONS, OPTION_END},
    .run = rollback,
};
