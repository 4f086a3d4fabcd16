#include "loader/monitor/health.h"

#include "base/calendar.h"
#include "base/utf8.h"

bool health_is_stuck(const struct health *health, int64_t now)
{
    return now - MAX(health->started_at, health->last_progress) > health->patience;
}

enum health_verdict health_judge(const struct health *health, int64_t now)
{
    if (health->troubled)
        return VERDICT_TROUBLED;
    if (!health->last_progress)
        return VERDICT_STARTING;
    if (health_is_stuck(health, now))
        return VERDICT_STALLED;
    if (health->waiting_since && now - health->waiting_since > health->patience)
        return VERDICT_OVERDUE;
    return health->all_failed ? VERDICT_ALL_FAILED : VERDICT_HEALTHY;
}

static double seconds_between(int64_t start, int64_t end)
{
    return (double)(end - start) / MICROS_PER_SECOND;
}

bool health_explain(const struct health *health, int64_t now, struct buf *out)
{
    enum health_verdict verdict = health_judge(health, now);
    buf_add_string(out, verdict == VERDICT_HEALTHY ? "healthy" : "unhealthy: ");
    switch (verdict) {
    case VERDICT_HEALTHY:
        break;
    case VERDICT_TROUBLED:
        utf8_add_printable(out, view_of(health->trouble.text));
        break;
    case VERDICT_STARTING:
        buf_add_string(out, "still starting");
        break;
    case VERDICT_STALLED:
        buf_printf(out, "no progress for %.1f s", seconds_between(health->last_progress, now));
        break;
    case VERDICT_OVERDUE:
        buf_printf(out, "a commit is %.1f s overdue", seconds_between(health->waiting_since, now));
        break;
    case VERDICT_ALL_FAILED:
        buf_add_string(out, "every event of the latest window failed");
        break;
    }
    buf_add_char(out, '\n');
    return verdict == VERDICT_HEALTHY;
}
