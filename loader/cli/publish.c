#include "loader/cli/command.h"
#include "loader/config/setup.h"
#include "loader/maintenance/common.h"
#include "loader/replay/records.h"
#include "warehouse/branch.h"

static void report(const struct options *options, const struct warehouse *table,
                   const struct publish_request *request, const struct publish_result *result)
{
    static const char *const verbs[2][2] = {{"Published", "Would publish"},
                                            {"Discarded", "Would discard"}};
    json_t *intervals = records_to_intervals(result->records);
    json_t *json = json_pack("{ss sb sb sI so}", "branch", request->branch, "exists",
                             result->exists, "discard", request->discards, "commits",
                             (json_int_t)result->commits, "intervals_added", intervals);
    report_add_rows(json, &result->changes);
    report_add_files(json, "added", result->changes.added);
    report_add_files(json, "removed", result->changes.removed);
    struct buf text = BUF_INIT;
    if (result->exists) {
        buf_printf(&text, "%s the branch '%s', with ", verbs[request->discards][request->dry_run],
                   request->branch);
        buf_add_row_changes(&text, &result->changes);
    } else {
        buf_printf(&text, "Nothing to %s: the table has no branch '%s'",
                   request->discards ? "discard" : "publish", request->branch);
    }
    if (json_array_size(intervals)) {
        buf_add_string(&text, ", and the replay of ");
        buf_add_intervals(&text, intervals);
    }
    maintenance_report(options, table, json, &text);
}

static enum status publish(const struct options *options, struct error *err)
{
    struct publish_request request = {
        .branch = option_value(options, OPTION_PUBLISHED_BRANCH),
        .discards = option_value(options, OPTION_DISCARD),
        .dry_run = option_value(options, OPTION_DRY_RUN),
        .check_records = records_check_independent,
    };
    if (!request.branch || !strcmp(request.branch, MAIN_BRANCH))
        return fail(err, STATUS_USAGE,
                    "'firn publish' needs --branch, with a name other than main");
    struct warehouse *table = NULL;
    enum status status = branch_check_name(request.branch, err);
    if (status == STATUS_OK)
        status = maintenance_open(options, options->settings.transient_retry, &table, err);
    if (status != STATUS_OK)
        return status;
    struct publish_result result = {0};
    status = table && table->branches
                 ? table->branches->publish(table, &request, &result, err)
                 : branch_refuse(setup_table_name(options),
                                 table ? "Delta" : self_maintaining_driver(options)->type, err);
    if (status == STATUS_OK)
        report(options, table, &request, &result);
    json_decref(result.records);
    if (table)
        table->ops->close(table);
    return status;
}

const struct command publish_command = {
    .name = "publish",
    .summary = "Bring a branch of an Iceberg table to main, or discard it",
    .details = "Commands that are given --branch write to a branch, which readers of the table do\n"
               "not see. Audit it with 'firn scan --branch' or any engine. One commit then brings\n"
               "its rows and its replayed intervals to main, and drops the branch. Main may have\n"
               "moved on meanwhile, unless it has changed the same rows.",
    .example = "firn publish --table lake/events --branch backfill",
    .options = (const enum option[]){OPTION_PUBLISHED_BRANCH, OPTION_DISCARD, MAINTENANCE_OPTIONS,
                                     OPTION_END},
    .run = publish,
};
