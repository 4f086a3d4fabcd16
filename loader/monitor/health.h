/* Decides whether the loader is healthy, from what it last reported. Times are on the monotonic
 * clock. */
#ifndef LOADER_MONITOR_HEALTH_H
#define LOADER_MONITOR_HEALTH_H
#include "base/buf.h"
#include "base/error.h"

/* Starts with only `patience` and `started_at` set. */
struct health {
    int64_t patience; /* How long the loop may stall, and events may be overdue. */
    int64_t started_at, last_progress;
    int64_t waiting_since;
    bool all_failed; /* In the latest window. */
    bool troubled;
    struct error trouble;
};

enum health_verdict {
    VERDICT_HEALTHY,
    VERDICT_TROUBLED,
    VERDICT_STARTING,
    VERDICT_STALLED,
    VERDICT_OVERDUE,
    VERDICT_ALL_FAILED,
};

/* Whether the stream's loop has stopped making progress, which a restart may cure. A loop that is
 * retrying during an outage is not stuck. */
bool health_is_stuck(const struct health *health, int64_t now);
enum health_verdict health_judge(const struct health *health, int64_t now);
/* Appends the verdict as one line for people, and returns whether it is a healthy one. */
bool health_explain(const struct health *health, int64_t now, struct buf *out);
#endif
