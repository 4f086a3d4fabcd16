#include "loader/maintenance/rows.h"

#include "base/number.h"
#include "base/output.h"
#include "base/stop.h"
#include "loader/config/setup.h"

enum status row_job_open(struct row_job *job, const struct options *options, const char *operation,
                         struct error *err)
{
    *job = (struct row_job){
        .request = {.operation = operation,
                    .where = option_value(options, OPTION_WHERE_ROWS),
                    .dry_run = option_value(options, OPTION_DRY_RUN),
                    .resources = &job->resources},
        .resources = maintenance_resources_of(options, &job->progress),
        .progress = progress_start(),
    };
    enum status status = option_threads(options, &job->resources.threads, err);
    if (status == STATUS_OK)
        status = setup_existing_table(options, job->request.dry_run ? TABLE_PREVIEW : TABLE_WRITE,
                                      options->settings.transient_retry, &job->table, err);
    catch_stop_signals();
    return status;
}

void row_job_close(struct row_job *job)
{
    progress_end();
    free(job->result.sql);
    if (job->table)
        job->table->ops->close(job->table);
}

static void describe_statement(const struct row_job *job, json_t *report, struct buf *text)
{
    char size[16];
    json_object_set_new(report, "scanned_bytes", json_integer(job->result.scanned_bytes));
    if (job->request.dry_run)
        json_object_set_new(report, "sql", json_repaired(job->result.sql));
    buf_printf(text, ", scanning %s", format_bytes((uint64_t)job->result.scanned_bytes, size));
}

static void describe_files(const struct row_result *result, json_t *report, struct buf *text)
{
    report_add_files(report, "scanned", result->scanned);
    report_add_files(report, "removed", result->removed);
    report_add_files(report, "added", result->added);
    report_add_files(report, "masked", result->masked);
    struct file_totals touched = {result->removed.files + result->masked.files,
                                  result->removed.bytes + result->masked.bytes};
    if (touched.files) {
        buf_add_string(text, " in ");
        buf_add_files(text, touched);
    }
}

void row_job_describe(const struct row_job *job, const struct options *options, json_t *report,
                      struct buf *text)
{
    const struct row_result *result = &job->result;
    progress_end();
    json_object_set_new(report, "rows", json_integer(result->rows));
    json_object_set_new(report, "commits", json_integer(result->commits));
    if (!result->sql) {
        describe_files(result, report, text);
        return;
    }
    describe_statement(job, report, text);
    bool prints_sql = job->request.dry_run && !option_value(options, OPTION_JSON);
    for (struct view line, rest = view_of(result->sql);
         prints_sql && view_split(&rest, '\n', &line);)
        output_line("%.*s", VIEW_ARG(line));
}
