/* Alerts and heartbeats, as self-describing JSON of the schemas in Iglu Central's
 * com.snowplowanalytics.monitoring.loader. */
#ifndef LOADER_MONITOR_WEBHOOK_H
#define LOADER_MONITOR_WEBHOOK_H
#include "loader/config/settings.h"
#include "net/http.h"

/* Both are for the caller to free. `warning` is the name of a warning, or NULL for a fault. */
char *webhook_alert(const struct error *trouble, const char *warning, struct pairs tags);
char *webhook_heartbeat(struct pairs tags);

/* A hash that is the same for each recurrence of a fault. It ignores text in parentheses and words
 * with digits, which are usually counts, times and file names. */
uint64_t trouble_fingerprint(const struct error *trouble);

/* An error message shows only the endpoint's host, because the path is often a secret. */
MUST_CHECK enum status webhook_post(struct http_client *client, const char *endpoint,
                                    const char *payload, struct error *err);
#endif
