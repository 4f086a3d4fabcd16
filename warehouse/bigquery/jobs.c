#include "warehouse/bigquery/jobs.h"

#include "base/stop.h"
#include "net/http.h"

#define FIRST_POLL_DELAY (50 * MICROS_PER_MILLI)
#define LONGEST_POLL_DELAY (5 * MICROS_PER_SECOND)

json_t *job_to_json(const struct bigquery *table, const char *id, json_t *configuration)
{
    return xcheck(json_pack("{s{ss ss* ss*} so}", "jobReference", "projectId", table->project,
                            "jobId", id, "location", *table->location ? table->location : NULL,
                            "configuration", configuration));
}

enum status job_submit(struct bigquery *table, const char *id, json_t *configuration,
                       struct rest_answer *answer, struct error *err)
{
    char *path = xasprintf(REST_ROOT "/projects/%s/jobs", table->project);
    json_t *job = job_to_json(table, id, configuration);
    enum status status =
        rest_call(table, &(struct rest_request){"POST", path, .json = job}, answer, err);
    json_decref(job);
    free(path);
    return answer->code == 409 ? STATUS_OK : status;
}

enum status job_fetch(struct bigquery *table, const char *id, struct rest_answer *answer,
                      struct error *err)
{
    struct buf path = BUF_INIT;
    buf_printf(&path, REST_ROOT "/projects/%s/jobs/", table->project);
    buf_add_url_escaped(&path, view_of(id));
    buf_add_parameter(&path, "location", table->location);
    enum status status = rest_get(table, buf_string(&path), answer, err);
    if (status == STATUS_SETUP && answer->code == 403)
        error_hint(err,
                   "if another account began that job, grant bigquery.jobs.get on the project");
    buf_release(&path);
    return status;
}

enum status job_await(struct bigquery *table, const char *id, struct rest_answer *answer,
                      struct error *err)
{
    struct retry absences = {.policy = table->retry};
    for (int64_t delay = FIRST_POLL_DELAY;; delay = MIN(delay * 2, LONGEST_POLL_DELAY)) {
        enum status status = job_fetch(table, id, answer, err);
        if (answer->code == 404) { /* A new job can take a moment to show. */
            if (!retry_again(&absences, STATUS_RETRY, err))
                return STATUS_RETRY;
        } else if (status != STATUS_OK || job_has_ended(answer->json)) {
            return status;
        }
        if (!sleep_unless_stopped(delay))
            return fail(err, STATUS_RETRY, "stopped by a signal while job '%s' was running", id);
    }
}

bool job_has_ended(const json_t *job)
{
    return !strcmp(member_text(json_object_get(job, "status"), "state"), "DONE");
}

/* "errorResult" may only count the errors. The last of "errors" says what was wrong. */
enum status job_result(const json_t *job, struct error *err)
{
    const json_t *progress = json_object_get(job, "status");
    const json_t *result = json_object_get(progress, "errorResult");
    const json_t *errors = json_object_get(progress, "errors");
    if (!result)
        return STATUS_OK;
    const char *detail =
        member_text(json_array_get(errors, json_array_size(errors) - 1), "message");
    enum status status = rest_failure(result, STATUS_FATAL, err);
    if (*detail && strcmp(detail, member_text(result, "message")) != 0)
        error_append(err, "; %.400s", detail);
    return status;
}

json_t *query_configuration(const char *sql)
{
    return xcheck(json_pack("{s{ss sb}}", "query", "query", sql, "useLegacySql", false));
}

enum status query_estimate(struct bigquery *table, const char *sql, int64_t *bytes,
                           struct error *err)
{
    json_t *configuration = query_configuration(sql);
    json_object_set_new(configuration, "dryRun", json_true());
    struct rest_answer answer = {0};
    enum status status = job_submit(table, NULL, configuration, &answer, err);
    *bytes = member_number(json_object_get(answer.json, "statistics"), "totalBytesProcessed", 0);
    answer_release(&answer);
    return status;
}

/* BigQuery has no reason codes for conflicts between statements. */
bool is_contention(const struct error *err)
{
    return strcasestr(err->text, "concurrent update") ||
           strcasestr(err->text, "DML statements outstanding");
}
