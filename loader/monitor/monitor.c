#include "loader/monitor/monitor.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/stop.h"
#include "base/thread.h"
#include "loader/monitor/prometheus.h"
#include "loader/monitor/reporter.h"
#include "loader/monitor/server.h"
#include "loader/monitor/webhook.h"

#include <signal.h>

/* A warning joins only a short queue, so that warnings never take the room of faults. */
enum { MAX_ALERTS = 16, MAX_QUEUED_WARNINGS = 8, HTTP_UNAVAILABLE = 503 };

bool monitor_is_healthy(const struct monitor *monitor)
{
    ASSERT_LOCKED(&monitor->lock);
    return health_judge(&monitor->health, clock_monotonic()) == VERDICT_HEALTHY;
}

struct readings monitor_readings(const struct monitor *monitor, const struct counters *counters)
{
    ASSERT_LOCKED(&monitor->lock);
    struct readings readings = {*counters, monitor->lags.items, monitor->lags.count,
                                monitor->lags.unit, monitor->breakdown};
    struct column_counts columns = monitor->breakdown.columns.counts;
    if (columns.leaves) {
        counters_set(&readings.counters, METRIC_LEAVES, columns.leaves);
        counters_set(&readings.counters, METRIC_LEAF_LIMIT, MAX_TABLE_LEAVES);
        counters_set(&readings.counters, METRIC_TABLE_RECOVERY_COLUMNS, columns.recovery_columns);
    }
    counters_set(&readings.counters, METRIC_HEALTHY, monitor_is_healthy(monitor));
    return readings;
}

static void write_page(void *context, const char *path, struct http_page *page)
{
    struct monitor *monitor = context;
    pthread_mutex_lock(&monitor->lock);
    if (!strcmp(path, "/metrics")) {
        struct readings readings = monitor_readings(monitor, &monitor->total);
        page->content_type = PROMETHEUS_CONTENT_TYPE;
        prometheus_write(&page->body, &readings, monitor->settings->prometheus_tags);
    } else if (!strcmp(path, "/live")) {
        bool stuck = health_is_stuck(&monitor->health, clock_monotonic());
        buf_add_string(&page->body, stuck ? "stuck\n" : "live\n");
        page->code = stuck ? HTTP_UNAVAILABLE : page->code;
    } else if (!health_explain(&monitor->health, clock_monotonic(), &page->body)) {
        page->code = HTTP_UNAVAILABLE;
    }
    pthread_mutex_unlock(&monitor->lock);
}

static enum status start_threads(struct monitor *monitor, struct error *err)
{
    const struct monitoring_settings *settings = monitor->settings;
    /* New threads inherit this mask, so signals are delivered to the loader's threads and not to
     * the monitor's. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    enum status status = STATUS_OK;
    if (settings->health_port)
        status = server_start(settings->health_address, (int)settings->health_port, write_page,
                              monitor, &monitor->server, err);
    if (status != STATUS_OK) {
        error_prefix(err, "cannot serve the health probe");
        error_hint(err, "change 'monitoring.healthProbe.port' (0 for no probe) or "
                        "'monitoring.healthProbe.address'");
    } else if (settings->statsd_host || settings->webhook_endpoint) {
        monitor->reporter = reporter_start(monitor);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return status;
}

enum status monitor_validate(const struct monitoring_settings *settings, struct error *err)
{
    if (settings->webhook_endpoint && !is_http_url(settings->webhook_endpoint))
        return fail(err, STATUS_USAGE,
                    "'monitoring.webhook.endpoint' must be an http:// or https:// URL");
    if (settings->health_port && !server_takes_address(settings->health_address))
        return fail(err, STATUS_USAGE,
                    "'monitoring.healthProbe.address' is '%s', which is not an IP address",
                    settings->health_address);
    return prometheus_check_tags(settings->prometheus_tags, err);
}

enum status monitor_start(const struct monitoring_settings *settings, struct monitor **out,
                          struct error *err)
{
    *out = NULL;
    enum status status = monitor_validate(settings, err);
    if (status != STATUS_OK)
        return status;

    struct monitor *monitor = xcalloc(1, sizeof *monitor);
    monitor->settings = settings;
    monitor->health.patience = settings->unhealthy_latency;
    monitor->health.started_at = clock_monotonic();
    pthread_mutex_init(&monitor->lock, NULL);
    pthread_cond_init(&monitor->news, NULL);
    status = start_threads(monitor, err);
    if (status == STATUS_OK)
        *out = monitor;
    else
        monitor_stop(monitor);
    return status;
}

static void queue_warnings(struct monitor *monitor, bool is_last_chance)
{
    ASSERT_LOCKED(&monitor->lock);
    const struct monitoring_settings *settings = monitor->settings;
    struct warning warning;
    while (settings->webhook_endpoint &&
           (monitor->alerts.count < MAX_QUEUED_WARNINGS || is_last_chance) &&
           warnings_take(&monitor->warnings, clock_monotonic(), is_last_chance, &warning)) {
        error_prefix(&warning.message, "warning: %s", monitor->table_name);
        vec_push(&monitor->alerts,
                 webhook_alert(&warning.message, warning.name, settings->webhook_tags));
        pthread_cond_signal(&monitor->news);
    }
}

void monitor_stop(struct monitor *monitor)
{
    if (!monitor)
        return;
    pthread_mutex_lock(&monitor->lock);
    queue_warnings(monitor, true);
    pthread_mutex_unlock(&monitor->lock);
    server_stop(monitor->server);
    reporter_stop(monitor->reporter);
    VEC_EACH (alert, &monitor->alerts)
        free(*alert);
    vec_release(&monitor->alerts);
    vec_release(&monitor->alerted);
    vec_release(&monitor->lags);
    breakdown_release(&monitor->breakdown);
    free(monitor->table_name);
    pthread_cond_destroy(&monitor->news);
    pthread_mutex_destroy(&monitor->lock);
    free(monitor);
}

static bool begin_update(struct monitor *monitor)
{
    if (monitor)
        pthread_mutex_lock(&monitor->lock);
    return monitor != NULL;
}

static void end_update(struct monitor *monitor)
{
    queue_warnings(monitor, false);
    if (monitor->heartbeat_held && monitor_is_healthy(monitor))
        pthread_cond_signal(&monitor->news);
    pthread_mutex_unlock(&monitor->lock);
}

void monitor_progress(struct monitor *monitor, int64_t waiting_since)
{
    if (take_hangup())
        log_note("SIGHUP changes nothing, and loading goes on; to read the settings again, restart "
                 "the loader, and to stop it, send SIGTERM");
    if (!begin_update(monitor))
        return;
    monitor->health.last_progress = clock_monotonic();
    monitor->health.waiting_since = waiting_since;
    end_update(monitor);
}

static void raise_alert(struct monitor *monitor, const struct error *trouble)
{
    if (!monitor->settings->webhook_endpoint)
        return;
    uint64_t fingerprint = trouble_fingerprint(trouble);
    VEC_EACH (known, &monitor->alerted)
        if (*known == fingerprint)
            return;
    if (monitor->alerted.count == MAX_ALERTS ||
        monitor->alerts.count >= MAX_ALERTS + MAX_QUEUED_WARNINGS)
        return;
    vec_push(&monitor->alerted, fingerprint);
    vec_push(&monitor->alerts, webhook_alert(trouble, NULL, monitor->settings->webhook_tags));
    pthread_cond_signal(&monitor->news);
}

void monitor_trouble(struct monitor *monitor, enum status status, const struct error *err)
{
    if (!begin_update(monitor))
        return;
    monitor->health.troubled = true;
    monitor->health.trouble = *err;
    if (status != STATUS_RETRY)
        raise_alert(monitor, err);
    end_update(monitor);
}

void monitor_alert(struct monitor *monitor, const struct error *err)
{
    if (!begin_update(monitor))
        return;
    raise_alert(monitor, err);
    end_update(monitor);
}

void monitor_recovered(struct monitor *monitor)
{
    if (!begin_update(monitor))
        return;
    monitor->health.troubled = false;
    monitor->alerted.count = 0;
    end_update(monitor);
}

enum status monitor_table(struct monitor *monitor, struct warehouse *table, bool is_brief,
                          struct error *err)
{
    if (!monitor)
        return STATUS_OK;
    struct arena arena = ARENA_INIT;
    const struct field *columns;
    enum status status = table->ops->columns(table, &arena, &columns, err);
    if (status == STATUS_OK && begin_update(monitor)) {
        free(monitor->table_name);
        monitor->table_name = xstrdup(table->name);
        census_take(&monitor->breakdown.columns, columns);
        warnings_check_columns(&monitor->warnings, &monitor->breakdown.columns, is_brief,
                               clock_monotonic());
        end_update(monitor);
    }
    arena_release(&arena);
    return status;
}

void monitor_received(struct monitor *monitor, size_t events)
{
    if (!begin_update(monitor))
        return;
    monitor->total.values[METRIC_RECEIVED] += events;
    monitor->unreported.values[METRIC_RECEIVED] += events;
    end_update(monitor);
}

void monitor_committed(struct monitor *monitor, const struct result *window, int64_t commit_micros)
{
    if (!begin_update(monitor))
        return;
    struct counters counters = counters_of_window(window, commit_micros, clock_now());
    counters_merge(&monitor->total, &counters, KEEP_LATEST);
    counters_merge(&monitor->unreported, &counters, KEEP_HIGHEST);
    breakdown_add(&monitor->breakdown, window, commit_micros);
    warnings_check_window(&monitor->warnings, window, clock_monotonic());
    monitor->health.all_failed = window->stats.failed && !window->stats.loaded;
    end_update(monitor);
}

void monitor_lag(struct monitor *monitor, const struct shard_lags *lags)
{
    if (!begin_update(monitor))
        return;
    monitor->lags.count = 0;
    monitor->lags.unit = lags->unit;
    VEC_EACH (lag, lags)
        vec_push(&monitor->lags, *lag);
    end_update(monitor);
}
