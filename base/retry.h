/* Retrying with back-off:
 *
 *     struct retry retry = {.policy = policy};
 *     do
 *         status = attempt(err);
 *     while (retry_again(&retry, status, err));
 */
#ifndef BASE_RETRY_H
#define BASE_RETRY_H
#include "base/error.h"

struct retry_policy {
    int64_t delay_micros; /* Before the second attempt; it doubles from there. */
    int64_t attempts;
    /* If set, it is called instead of sleeping, and returns false to give up. `cause` is NULL if
     * the delay is not caused by a fault. */
    bool (*wait)(void *context, const struct error *cause, int64_t micros);
    void *context;
};

struct retry {
    struct retry_policy policy;
    int failures;
};

/* If `status` is STATUS_RETRY and attempts are left, warns, waits and returns true. Returns false
 * otherwise, or if a stop signal arrives. */
bool retry_again(struct retry *retry, enum status status, const struct error *err);
/* The wait after this many failures in a row: doubling, capped, and jittered so that instances
 * that failed together do not return together. */
int64_t retry_delay(int64_t first_micros, int failures);
#endif
