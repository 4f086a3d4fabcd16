#include "warehouse/bigquery/change.h"

#include "warehouse/bigquery/jobs.h"
#include "warehouse/bigquery/sql.h"

static bool read_count(void *count, const json_t *fields, const json_t *cells)
{
    (void)fields;
    *(int64_t *)count = bigquery_cell_number(cells, 0);
    return false;
}

static enum status preview(struct bigquery *table, const char *condition, struct row_result *out,
                           struct error *err)
{
    char *count = xasprintf("SELECT COUNT(*) FROM %s AS T WHERE %s", table->address.sql, condition);
    enum status status = query_estimate(table, out->sql, &out->scanned_bytes, err);
    if (status == STATUS_OK)
        status = bigquery_query(table, count, read_count, &out->rows, err);
    free(count);
    return status;
}

static void read_effect(const json_t *job, struct row_result *out)
{
    const json_t *statistics = json_object_get(job, "statistics");
    const json_t *counts = json_object_get(json_object_get(statistics, "query"), "dmlStats");
    out->rows =
        member_number(counts, "deletedRowCount", 0) + member_number(counts, "updatedRowCount", 0);
    out->commits = out->rows > 0;
    out->scanned_bytes = member_number(statistics, "totalBytesProcessed", 0);
}

/* The job's id is chosen here, so a request that is sent twice starts one job. Sets `*has_failed`
 * if the job ran and failed, in which case it changed nothing. */
static enum status run_job(struct bigquery *table, const char *operation, struct row_result *out,
                           bool *has_failed, struct error *err)
{
    char *id = xasprintf("firn_%s_%s", operation, uuid_random().text);
    struct rest_answer answer = {0};
    enum status status = job_submit(table, id, query_configuration(out->sql), &answer, err);
    if (status == STATUS_OK)
        status = job_await(table, id, &answer, err);
    if (status == STATUS_RETRY)
        error_hint(err, "the job '%s' may still finish; it is safe to run the command again", id);
    bool has_ended = status == STATUS_OK;
    if (has_ended)
        status = job_result(answer.json, err);
    if (status == STATUS_OK)
        read_effect(answer.json, out);
    *has_failed = has_ended && status != STATUS_OK;
    answer_release(&answer);
    free(id);
    return status;
}

static enum status run_statement(struct bigquery *table, const char *operation,
                                 struct row_result *out, struct error *err)
{
    struct retry retry = {.policy = table->retry};
    enum status status;
    bool has_failed;
    do {
        status = run_job(table, operation, out, &has_failed, err);
        if (has_failed && is_contention(err))
            status = STATUS_RETRY;
    } while (has_failed && retry_again(&retry, status, err));
    if (has_failed && strcasestr(err->text, "streaming buffer"))
        error_hint(err, "rows that were streamed with insertAll cannot be changed for up to 90 "
                        "minutes; run the command again later");
    return status;
}

enum status bigquery_change_rows(struct bigquery *table, const char *head, const char *guard,
                                 const struct row_request *request, struct row_result *out,
                                 struct error *err)
{
    struct buf condition = BUF_INIT;
    if (guard)
        buf_printf(&condition, "(%s)%s", guard, request->where ? " AND " : "");
    enum status status =
        request->where ? sql_add_where(&condition, table, request->where, err) : STATUS_OK;
    if (status == STATUS_OK) {
        out->sql = xasprintf("%s\nWHERE %s", head, buf_string(&condition));
        status = request->dry_run ? preview(table, buf_string(&condition), out, err)
                                  : run_statement(table, request->operation, out, err);
        if (status != STATUS_OK)
            error_prefix(err, "cannot change the rows of table '%s'", table->warehouse.name);
    }
    buf_release(&condition);
    return status;
}

static enum status delete_rows(struct warehouse *warehouse, const struct row_request *request,
                               struct row_result *out, struct error *err)
{
    struct bigquery *table = (struct bigquery *)warehouse;
    char *head = xasprintf("DELETE FROM %s AS T", table->address.sql);
    enum status status = bigquery_change_rows(table, head, NULL, request, out, err);
    free(head);
    return status;
}

const struct deletion_ops bigquery_deletion_ops = {delete_rows};
