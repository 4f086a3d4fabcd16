#include "loader/stream/supervisor.h"

#include "base/log.h"

/* Waiting on purpose is not being stuck. */
static bool show_progress(void *monitor)
{
    monitor_progress(monitor, 0);
    return false;
}

static bool wait_to_retry(void *context, const struct error *cause, int64_t micros)
{
    struct supervisor *supervisor = context;
    if (!cause)
        return sleep_until(micros, show_progress, supervisor->monitor);
    supervisor->retrying++;
    supervisor->failures++;
    monitor_trouble(supervisor->monitor, STATUS_RETRY, cause);
    bool goes_on = sleep_until(micros, show_progress, supervisor->monitor);
    supervisor->retrying--;
    return goes_on;
}

struct retry_policy supervisor_retry_policy(struct supervisor *supervisor)
{
    struct retry_policy policy = supervisor->settings->transient_retry;
    policy.wait = wait_to_retry;
    policy.context = supervisor;
    return policy;
}

bool supervisor_back_off(struct supervisor *supervisor, enum status status, const struct error *err)
{
    const struct settings *settings = supervisor->settings;
    int failures = ++supervisor->failures;
    /* A fault that outlasts its attempts needs a person, as a fault of set-up does. */
    if (status == STATUS_RETRY && failures >= settings->transient_retry.attempts)
        status = STATUS_SETUP;
    monitor_trouble(supervisor->monitor, status, err);
    if (status != STATUS_RETRY && (status != STATUS_SETUP || supervisor->gives_up))
        return false;

    int64_t delay = status == STATUS_RETRY
                        ? retry_delay(settings->transient_retry.delay_micros, failures)
                        : settings->setup_retry_delay;
    log_failure(status == STATUS_RETRY ? LOG_WARNING : LOG_ERROR, err);
    if (!is_stopping())
        log_note("what was not committed will be read again, in %.1f s",
                 (double)delay / MICROS_PER_SECOND);
    sleep_until(delay, show_progress, supervisor->monitor);
    return true;
}

void supervisor_recovered(struct supervisor *supervisor)
{
    if (!supervisor->retrying && atomic_exchange(&supervisor->failures, 0)) {
        monitor_recovered(supervisor->monitor);
        log_info("loading again");
    }
}
