#include "loader/monitor/reporter.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "loader/monitor/statsd.h"
#include "loader/monitor/webhook.h"

#define NEVER INT64_MAX

/* The reporter's functions are called with the monitor's lock held, and release it while they
 * send. */
struct reporter {
    struct monitor *monitor;
    struct thread thread;
    struct http_client *client;
    int64_t statsd_due, heartbeat_due, alert_due;
    int statsd_failures, webhook_failures; /* Consecutive failures. */
};

/* Warns once for each outage. */
static void count_failure(int *failures, enum status status, const struct error *err)
{
    if (status == STATUS_OK)
        *failures = 0;
    else if (!(*failures)++)
        log_failure(LOG_WARNING, err);
}

static void send_metrics(struct reporter *reporter)
{
    struct monitor *monitor = reporter->monitor;
    struct error err = ERROR_INIT;
    struct buf lines = BUF_INIT;
    struct readings readings = monitor_readings(monitor, &monitor->unreported);
    statsd_write(&lines, &readings, monitor->settings);
    monitor->unreported = (struct counters){0};

    pthread_mutex_unlock(&monitor->lock);
    enum status status = statsd_send(monitor->settings, buf_view(&lines), &err);
    count_failure(&reporter->statsd_failures, status, &err);
    pthread_mutex_lock(&monitor->lock);

    reporter->statsd_due = clock_monotonic() + monitor->settings->statsd_period;
    buf_release(&lines);
}

static enum status post(struct reporter *reporter, const char *payload)
{
    struct monitor *monitor = reporter->monitor;
    struct error err = ERROR_INIT;
    pthread_mutex_unlock(&monitor->lock);
    enum status status =
        webhook_post(reporter->client, monitor->settings->webhook_endpoint, payload, &err);
    count_failure(&reporter->webhook_failures, status, &err);
    pthread_mutex_lock(&monitor->lock);
    return status;
}

static void send_heartbeat(struct reporter *reporter)
{
    const struct monitoring_settings *settings = reporter->monitor->settings;
    char *payload = webhook_heartbeat(settings->webhook_tags);
    post(reporter, payload);
    free(payload);
    reporter->heartbeat_due = clock_monotonic() + settings->webhook_heartbeat;
}

/* Returns false if the oldest alert is kept for another attempt. */
static bool send_alert(struct reporter *reporter)
{
    struct monitor *monitor = reporter->monitor;
    if (post(reporter, monitor->alerts.items[0]) == STATUS_RETRY) {
        reporter->alert_due =
            clock_monotonic() + retry_delay(MICROS_PER_SECOND, reporter->webhook_failures);
        return false;
    }
    char **alerts = monitor->alerts.items;
    free(alerts[0]);
    memmove(alerts, alerts + 1, --monitor->alerts.count * sizeof *alerts);
    return true;
}

/* Does what has been due the longest, so that a slow webhook cannot starve StatsD. */
static void send_or_sleep(struct reporter *reporter)
{
    struct monitor *monitor = reporter->monitor;
    int64_t now = clock_monotonic();
    monitor->heartbeat_held = reporter->heartbeat_due <= now && !monitor_is_healthy(monitor);
    int64_t heartbeat_due = monitor->heartbeat_held ? NEVER : reporter->heartbeat_due;
    int64_t alert_due = monitor->alerts.count ? reporter->alert_due : NEVER;
    int64_t due = MIN(reporter->statsd_due, MIN(heartbeat_due, alert_due));

    if (due == NEVER)
        pthread_cond_wait(&monitor->news, &monitor->lock);
    else if (due > now)
        clock_wait(&monitor->news, &monitor->lock, due - now);
    else if (due == alert_due)
        send_alert(reporter);
    else if (due == heartbeat_due)
        send_heartbeat(reporter);
    else
        send_metrics(reporter);
}

static void *report(void *context)
{
    struct reporter *reporter = context;
    struct monitor *monitor = reporter->monitor;
    pthread_mutex_lock(&monitor->lock);
    while (!monitor->stopping)
        send_or_sleep(reporter);

    if (monitor->settings->statsd_host)
        send_metrics(reporter);
    int64_t deadline = clock_monotonic() + MICROS_PER_SECOND;
    while (monitor->alerts.count && clock_monotonic() < deadline && send_alert(reporter))
        continue;
    pthread_mutex_unlock(&monitor->lock);
    return NULL;
}

struct reporter *reporter_start(struct monitor *monitor)
{
    const struct monitoring_settings *settings = monitor->settings;
    struct reporter *reporter = xmalloc(sizeof *reporter);
    *reporter = (struct reporter){
        .monitor = monitor,
        .client = settings->webhook_endpoint ? http_client_new(1) : NULL,
        .statsd_due = settings->statsd_host ? clock_monotonic() + settings->statsd_period : NEVER,
        .heartbeat_due = settings->webhook_endpoint ? 0 : NEVER,
    };
    if (!thread_start(&reporter->thread, report, reporter))
        xcheck(NULL);
    return reporter;
}

void reporter_stop(struct reporter *reporter)
{
    if (!reporter)
        return;
    struct monitor *monitor = reporter->monitor;
    pthread_mutex_lock(&monitor->lock);
    monitor->stopping = true;
    pthread_cond_signal(&monitor->news);
    pthread_mutex_unlock(&monitor->lock);
    thread_join(&reporter->thread);
    http_client_free(reporter->client);
    free(reporter);
}
