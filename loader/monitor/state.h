/* What the parts of the monitor share. The loader's threads write it, and the server's thread and
 * the reporter's read it. Nobody uses the network while holding the lock. */
#ifndef LOADER_MONITOR_STATE_H
#define LOADER_MONITOR_STATE_H
#include "loader/monitor/health.h"
#include "loader/monitor/metrics.h"
#include "loader/monitor/warnings.h"

#include <pthread.h>

struct monitor {
    const struct monitoring_settings *settings;
    struct server *server;
    struct reporter *reporter;

    pthread_mutex_t lock; /* Guards the rest. */
    struct health health;
    struct counters total;      /* Since the start, with the latest gauges. */
    struct counters unreported; /* Since the last report to StatsD, with the highest gauges. */
    struct shard_lags lags;
    struct breakdown breakdown;
    char *table_name; /* NULL until the table is open. */
    struct warnings warnings;
    VEC(uint64_t) alerted; /* Fingerprints of the troubles since the last recovery. */
    VEC(char *) alerts;    /* Payloads still to send, oldest first. */

    pthread_cond_t news; /* Wakes the reporter. */
    bool heartbeat_held; /* A heartbeat is due, and waits for the loader to be healthy. */
    bool stopping;
};

/* Call both with the lock held. */
bool monitor_is_healthy(const struct monitor *monitor);
struct readings monitor_readings(const struct monitor *monitor, const struct counters *counters);
#endif
