#include "base/json_members.h"
#include "base/output.h"
#include "loader/cli/command.h"
#include "loader/cli/inspect.h"
#include "loader/config/setup.h"
#include "loader/maintenance/rows.h"
#include "warehouse/statistics.h"

#include <inttypes.h>

static void report(const struct options *options, const struct warehouse *table,
                   const struct analyze_result *result)
{
    json_t *json = json_pack("{sI sI sO?}", "rows", (json_int_t)result->rows, "commits",
                             (json_int_t)result->commits, "statistics", result->statistics);
    report_add_files(json, "scanned", result->read);
    const char *commit = member_text(result->statistics, "commit");
    struct buf text = BUF_INIT;
    if (!result->statistics) {
        buf_add_string(&text, "Nothing to analyze: the table has no commits yet");
    } else if (!result->commits && !result->read.files) {
        buf_printf(&text, "Nothing to read for the counts of commit %s", commit);
    } else {
        buf_printf(&text, "%s the counts of commit %s, from %" PRId64 " row%s in ",
                   option_value(options, OPTION_DRY_RUN) ? "Would store" : "Stored", commit,
                   result->rows, plural(result->rows));
        buf_add_files(&text, result->read);
    }
    maintenance_report(options, table, json, &text);
    if (!option_value(options, OPTION_JSON))
        print_distinct_values(result->statistics);
}

static enum status refuse(const char *where, const char *kind, struct error *err)
{
    error_set(err, "only Iceberg tables store counts of distinct values, and '%s' is a %s table",
              where, kind);
    return STATUS_USAGE;
}

static enum status analyze(const struct options *options, struct error *err)
{
    struct analyze_request request = {.columns = option_value(options, OPTION_ANALYZED_COLUMNS),
                                      .dry_run = option_value(options, OPTION_DRY_RUN)};
    if (!request.columns)
        return fail(err, STATUS_USAGE, "'firn analyze' needs --columns, with the columns to count");
    const struct warehouse_driver *driver = self_maintaining_driver(options);
    if (driver) {
        enum status refusal = refuse(setup_table_name(options), driver->type, err);
        error_hint(err, "%s gathers the statistics for its planner itself", driver->type);
        return refusal;
    }
    struct row_job job;
    struct analyze_result result = {0};
    enum status status = row_job_open(&job, options, "analyze", err);
    if (status == STATUS_OK && job.table->statistics) {
        status = job.table->statistics->analyze(job.table, &request, &job.resources, &result, err);
    } else if (status == STATUS_OK) {
        status = refuse(job.table->name, "Delta", err);
        error_hint(err, "Delta's protocol has no place for them; use the ANALYZE of the engine "
                        "that queries the table");
    }
    progress_end();
    if (status == STATUS_OK)
        report(options, job.table, &result);
    json_decref(result.statistics);
    row_job_close(&job);
    return status;
}

const struct command analyze_command = {
    .name = "analyze",
    .summary = "Count the distinct values of columns, for query planners",
    .details = "Stores a sketch and an estimate for each column with the newest commit of an\n"
               "Iceberg table. Spark and Trino plan joins by them, and 'firn describe' shows\n"
               "them. Counts above 4,096 are usually within 3%.",
    .example = "firn analyze --table lake/events --columns user_id,event_name",
    .options = (const enum option[]){OPTION_ANALYZED_COLUMNS, ROW_JOB_OPTIONS, OPTION_END},
    .run = analyze,
};
