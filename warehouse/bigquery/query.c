/* Reading rows, page by page. */
#include "base/uuid.h"
#include "net/http.h"
#include "warehouse/bigquery/jobs.h"

static bool is_complete(const json_t *page)
{
    return json_is_true(json_object_get(page, "jobComplete"));
}

/* Returns whether there is another page to read. */
static bool read_page(const json_t *page, const json_t *fields, row_reader *read, void *context)
{
    const json_t *row;
    size_t i;
    json_array_foreach (json_object_get(page, "rows"), i, row)
        if (!read || !read(context, fields, json_object_get(row, "f")))
            return false;
    return *member_text(page, "pageToken");
}

/* Replaces `answer` with the page that follows it, from `path`. */
static enum status turn_page(struct bigquery *table, const char *path, struct rest_answer *answer,
                             struct error *err)
{
    struct buf next = BUF_INIT;
    buf_add_string(&next, path);
    buf_add_parameter(&next, "formatOptions.useInt64Timestamp", "true");
    buf_add_parameter(&next, "pageToken", member_text(answer->json, "pageToken"));
    enum status status = rest_get(table, buf_string(&next), answer, err);
    buf_release(&next);
    return status;
}

/* Leaves the answer to jobs.query in `answer`, and waits until its job has ended. Sets `*failed`
 * if BigQuery has said that the request or its job failed. */
static enum status try_query(struct bigquery *table, const struct rest_request *call,
                             struct rest_answer *answer, bool *failed, struct error *err)
{
    enum status status = rest_attempt(table, call, answer, err);
    *failed = *answer_reason(answer);
    if (status != STATUS_OK || is_complete(answer->json))
        return status;
    /* An error from jobs.getQueryResults would not tell whether the job or the poll had failed. */
    struct rest_answer job = {0};
    const char *id = member_text(json_object_get(answer->json, "jobReference"), "jobId");
    status = job_await(table, id, &job, err);
    if (status == STATUS_OK) {
        status = job_result(job.json, err);
        *failed = status != STATUS_OK;
    }
    answer_release(&job);
    return status;
}

/* BigQuery answers a repeated requestId with the first outcome. That spares a second job when an
 * answer is lost, but a job that failed can only run again under a new id. */
static enum status run_query(struct bigquery *table, const char *path, const char *sql,
                             struct rest_answer *answer, struct error *err)
{
    json_t *request = xcheck(json_pack("{ss sb ss* s{sb}}", "query", sql, "useLegacySql", false,
                                       "location", *table->location ? table->location : NULL,
                                       "formatOptions", "useInt64Timestamp", true));
    struct rest_retry retry = {0};
    bool needs_id = true;
    enum status status;
    do {
        if (needs_id)
            json_object_set_new(request, "requestId", json_string(uuid_random().text));
        status = try_query(table, &(struct rest_request){"POST", path, .json = request}, answer,
                           &needs_id, err);
    } while (rest_retry_again(table, &retry, answer, status, err));
    json_decref(request);
    return status;
}

enum status bigquery_query(struct bigquery *table, const char *sql, row_reader *read, void *context,
                           struct error *err)
{
    struct buf path = BUF_INIT;
    struct rest_answer answer = {0};
    buf_printf(&path, REST_ROOT "/projects/%s/queries", table->project);
    enum status status = run_query(table, buf_string(&path), sql, &answer, err);

    const json_t *job = json_object_get(answer.json, "jobReference");
    buf_add_char(&path, '/');
    buf_add_url_escaped(&path, view_of(member_text(job, "jobId")));
    buf_add_parameter(&path, "location", member_text(job, "location"));
    if (status == STATUS_OK && !is_complete(answer.json))
        status = turn_page(table, buf_string(&path), &answer, err);
    while (status == STATUS_OK && is_complete(answer.json) &&
           read_page(answer.json, resource_fields(answer.json), read, context))
        status = turn_page(table, buf_string(&path), &answer, err);
    if (status == STATUS_OK && !is_complete(answer.json))
        status = fail(err, STATUS_RETRY, "the job has ended, but BigQuery gave no result");
    if (status != STATUS_OK)
        error_prefix(err, "cannot query table '%s'", table->warehouse.name);
    answer_release(&answer);
    buf_release(&path);
    return status;
}

enum status bigquery_list(struct bigquery *table, const struct address *address,
                          const json_t *fields, const char *selected, int64_t limit,
                          row_reader *read, void *context, struct error *err)
{
    struct buf path = BUF_INIT;
    struct rest_answer answer = {0};
    buf_printf(&path, "%s/data", address->url);
    if (limit > 0)
        buf_printf(&path, "?maxResults=%d", (int)MIN(limit, INT32_MAX));
    buf_add_parameter(&path, "selectedFields", selected);
    enum status status;
    do
        status = turn_page(table, buf_string(&path), &answer, err);
    while (status == STATUS_OK && read_page(answer.json, fields, read, context));
    if (status != STATUS_OK)
        error_prefix(err, "cannot read the rows of table '%s'",
                     address == &table->address ? table->warehouse.name : address->name);
    answer_release(&answer);
    buf_release(&path);
    return status;
}
