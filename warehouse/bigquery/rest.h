/* Requests to BigQuery's REST API, with their tokens, their retries and the meaning of their
 * errors. Thread-safe. */
#ifndef WAREHOUSE_BIGQUERY_REST_H
#define WAREHOUSE_BIGQUERY_REST_H
#include "base/json_members.h"
#include "warehouse/bigquery/table.h"

#define REST_ROOT "/bigquery/v2"

struct rest_request {
    const char *method;
    const char *path;   /* All that follows the host. */
    const char *header; /* One more, as "name: value"; or NULL. */
    const json_t *json; /* The body, unless it is NULL. */
    struct view bytes;  /* Or else this. */
};

/* Starts zeroed, may be used again, and is to be released even after a failure. */
struct rest_answer {
    long code; /* 0 if there was none. */
    json_t *json;
    struct buf headers;
};

void answer_release(struct rest_answer *answer);

/* Any code but 2xx, or 308 for an upload, fails, with `answer` filled all the same. */
MUST_CHECK enum status rest_attempt(struct bigquery *table, const struct rest_request *call,
                                    struct rest_answer *answer, struct error *err);
/* These two retry, so the call must be safe to repeat. */
MUST_CHECK enum status rest_call(struct bigquery *table, const struct rest_request *call,
                                 struct rest_answer *answer, struct error *err);
MUST_CHECK enum status rest_get(struct bigquery *table, const char *path,
                                struct rest_answer *answer, struct error *err);

/* For a caller that changes its request between attempts. Starts zeroed. */
struct rest_retry {
    struct retry faults, limits;
    int64_t patient_until; /* With rate limits. */
};

/* As retry_again, by the table's policy. */
bool rest_retry_again(const struct bigquery *table, struct rest_retry *retry,
                      const struct rest_answer *answer, enum status status,
                      const struct error *err);
/* The code that BigQuery gave for its failure, as "backendError"; or "". */
const char *answer_reason(const struct rest_answer *answer);
/* The failure for an object with a `reason` and a `message`, as answers and jobs have them. */
MUST_CHECK enum status rest_failure(const json_t *error, enum status otherwise, struct error *err);

/* Appends "NAME=VALUE" to a path's query, unless the value is empty. */
void buf_add_parameter(struct buf *path, const char *name, const char *value);
#endif
