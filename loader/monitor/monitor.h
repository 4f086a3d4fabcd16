/* The monitoring of `firn run`: health, metrics and alerts. Every call is thread-safe, accepts a
 * NULL monitor, and returns at once. Only monitor_table waits for the network. */
#ifndef LOADER_MONITOR_MONITOR_H
#define LOADER_MONITOR_MONITOR_H
#include "loader/config/settings.h"
#include "loader/pipeline/pipeline.h"
#include "model/shard.h"

struct monitor;

/* Borrows `settings`. The loader counts as not yet healthy until the first monitor_progress. */
MUST_CHECK enum status monitor_start(const struct monitoring_settings *settings,
                                     struct monitor **out, struct error *err);
/* Refuses what monitor_start would refuse in the settings, and starts nothing. */
MUST_CHECK enum status monitor_validate(const struct monitoring_settings *settings,
                                        struct error *err);
/* Sends what is still unsent, within a few seconds, and frees the monitor. */
void monitor_stop(struct monitor *monitor);

/* Reports that the stream's loop is alive, whether or not it had work. The loop calls this at least
 * every second unless it is stuck. `waiting_since`, on the monotonic clock, is when the oldest
 * uncommitted event was due to be committed, or 0 if none is overdue. */
void monitor_progress(struct monitor *monitor, int64_t waiting_since);
/* Reports a fault that keeps events from loading, until monitor_recovered. STATUS_RETRY means that
 * the fault is transient. Any other status needs a person, and raises an alert. */
void monitor_trouble(struct monitor *monitor, enum status status, const struct error *err);
void monitor_recovered(struct monitor *monitor);
/* Raises an alert, once, for something that needs a person although loading goes on. */
void monitor_alert(struct monitor *monitor, const struct error *err);

/* Reads the columns that the table has at the start. Call it before the first batch begins. A
 * run that `is_brief` is repeated by a scheduler, so it does not warn of what it only finds. */
MUST_CHECK enum status monitor_table(struct monitor *monitor, struct warehouse *table,
                                     bool is_brief, struct error *err);
void monitor_received(struct monitor *monitor, size_t events);
void monitor_committed(struct monitor *monitor, const struct result *window, int64_t commit_micros);

/* Replaces the list: these are the partitions that this instance has now. */
void monitor_lag(struct monitor *monitor, const struct shard_lags *lags);
#endif
