#include "warehouse/bigquery/rest.h"

#include "base/clock.h"
#include "net/http.h"

#define TIMEOUT MICROS_PER_MINUTE
/* Rate limits count over ten seconds, and several instances may be sharing one. */
#define RATE_LIMIT_PATIENCE MICROS_PER_MINUTE
#define RATE_LIMIT_MIN_DELAY (250 * MICROS_PER_MILLI)

enum { MAX_ANSWER_BYTES = 256 << 20, SLOWEST_BYTES_PER_SECOND = 50000 };

void answer_release(struct rest_answer *answer)
{
    json_decref(answer->json);
    buf_release(&answer->headers);
    *answer = (struct rest_answer){0};
}

void buf_add_parameter(struct buf *path, const char *name, const char *value)
{
    if (!*value)
        return;
    buf_printf(path, "%c%s=", strchr(buf_string(path), '?') ? '&' : '?', name);
    buf_add_url_escaped(path, view_of(value));
}

enum status rest_failure(const json_t *error, enum status otherwise, struct error *err)
{
    static const struct {
        const char *reason;
        enum status status;
        const char *hint;
    } known[] = {
        {"rateLimitExceeded", STATUS_RETRY, ""},
        {"jobRateLimitExceeded", STATUS_RETRY, ""},
        {"backendError", STATUS_RETRY, ""},
        {"jobBackendError", STATUS_RETRY, ""},
        {"internalError", STATUS_RETRY, ""},
        {"jobInternalError", STATUS_RETRY, ""},
        {"badGateway", STATUS_RETRY, ""},
        {"accessDenied", STATUS_SETUP,
         "grant roles/bigquery.dataEditor on the dataset, and roles/bigquery.jobUser on the "
         "project"},
        {"quotaExceeded", STATUS_SETUP, "wait for the quota to be replenished, or have it raised"},
        {"notFound", STATUS_SETUP, "check the names; Firn creates tables, but not datasets"},
    };
    const char *reason = member_text(error, "reason"), *message = member_text(error, "message");
    error_set(err, "BigQuery says: %.700s", *message ? message : "no reason given");
    for (size_t i = 0; i < ARRAY_LEN(known); i++) {
        if (!strcmp(reason, known[i].reason)) {
            error_hint(err, "%s", known[i].hint);
            return known[i].status;
        }
    }
    return otherwise;
}

static const json_t *error_of(const struct rest_answer *answer)
{
    const json_t *error = json_object_get(answer->json, "error");
    const json_t *first = json_array_get(json_object_get(error, "errors"), 0);
    return first ? first : error;
}

const char *answer_reason(const struct rest_answer *answer)
{
    return member_text(error_of(answer), "reason");
}

static enum status judge(const struct rest_request *call, const struct rest_answer *answer,
                         struct error *err)
{
    long code = answer->code;
    bool is_upload = view_starts(view_of(call->path), VIEW("/upload/"));
    bool needs_body = !is_upload && strcmp(call->method, "DELETE") != 0;
    if (code / 100 == 2 && needs_body && !json_object_size(answer->json))
        return fail(err, STATUS_RETRY, "BigQuery's answer is empty, or is not JSON");
    if (code / 100 == 2 || (code == 308 && is_upload))
        return STATUS_OK;
    bool lasts = code == 401 || code == 403 || code == 404;
    enum status status = rest_failure(error_of(answer),
                                      http_code_is_transient(code) ? STATUS_RETRY
                                      : lasts                      ? STATUS_SETUP
                                                                   : STATUS_FATAL,
                                      err);
    error_append(err, " (HTTP %ld)", code);
    return status;
}

/* `token` is empty for an endpoint that takes none. */
static enum status exchange(struct bigquery *table, const struct rest_request *call,
                            struct view token, struct rest_answer *answer, struct error *err)
{
    struct arena arena = ARENA_INIT;
    char *text = call->json ? json_text(call->json) : NULL;
    struct view body = text ? view_of(text) : call->bytes;
    const char *payer = token.len ? credentials_quota_project(table->credentials) : NULL;
    const char *headers[5] = {0}, **next = headers;
    if (body.data)
        *next++ =
            text ? "Content-Type: application/json" : "Content-Type: application/octet-stream";
    if (token.len)
        *next++ = arena_printf(&arena, "Authorization: Bearer %.*s", VIEW_ARG(token));
    if (payer)
        *next++ = arena_printf(&arena, "X-Goog-User-Project: %s", payer);
    *next = call->header;

    struct http_request request = {
        .url = arena_printf(&arena, "%s%s", table->options.endpoint, call->path),
        .headers = headers,
        .timeout_micros =
            TIMEOUT + (int64_t)(body.len / SLOWEST_BYTES_PER_SECOND) * MICROS_PER_SECOND,
        .max_bytes = MAX_ANSWER_BYTES,
        .answer_headers = &answer->headers,
    };
    struct http_response response = {0};
    enum status status = http_send(table->http, call->method, &request, body, &response, err);
    if (status == STATUS_OK) {
        struct view bytes = buf_view(&response.body);
        answer->code = response.code;
        answer->json = json_loadb(bytes.data, bytes.len, JSON_ALLOW_NUL, NULL);
        status = judge(call, answer, err);
    } else {
        error_prefix(err, "no answer from BigQuery");
    }
    buf_release(&response.body);
    arena_release(&arena);
    free(text);
    return status;
}

enum status rest_attempt(struct bigquery *table, const struct rest_request *call,
                         struct rest_answer *answer, struct error *err)
{
    bool secure = endpoint_is_secure(table->options.endpoint);
    struct buf token = BUF_INIT;
    enum status status;
    /* A token can be revoked, or expire on the way, so a refused request is repeated once with a
     * new token. */
    for (int tokens = 0; tokens < 2; tokens++) {
        answer_release(answer);
        status = secure ? credentials_token(table->credentials, &token, err) : STATUS_OK;
        if (status == STATUS_OK)
            status = exchange(table, call, buf_view(&token), answer, err);
        if (!secure || answer->code != 401)
            break;
        credentials_refused(table->credentials, buf_view(&token));
    }
    buf_release(&token);
    return status;
}

bool rest_retry_again(const struct bigquery *table, struct rest_retry *retry,
                      const struct rest_answer *answer, enum status status, const struct error *err)
{
    if (!retry->patient_until) {
        retry->faults.policy = retry->limits.policy = table->retry;
        retry->limits.policy.attempts = INT32_MAX;
        retry->limits.policy.delay_micros = MAX(table->retry.delay_micros, RATE_LIMIT_MIN_DELAY);
        retry->patient_until = clock_monotonic() + RATE_LIMIT_PATIENCE;
    }
    if (answer->code == 429 || !strcmp(answer_reason(answer), "rateLimitExceeded"))
        return clock_monotonic() < retry->patient_until && retry_again(&retry->limits, status, err);
    return retry_again(&retry->faults, status, err);
}

enum status rest_call(struct bigquery *table, const struct rest_request *call,
                      struct rest_answer *answer, struct error *err)
{
    struct rest_retry retry = {0};
    enum status status;
    do
        status = rest_attempt(table, call, answer, err);
    while (rest_retry_again(table, &retry, answer, status, err));
    return status;
}

enum status rest_get(struct bigquery *table, const char *path, struct rest_answer *answer,
                     struct error *err)
{
    return rest_call(table, &(struct rest_request){"GET", .path = path}, answer, err);
}
