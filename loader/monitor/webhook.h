/* Alerts and heartbeats, as self-describing JSON of the schemas in Iglu Central's
 * com.snowplowanalytics.monitoring.loader. */
#ifndef LOADER_MONITOR_WEBHOOK_H
#define LOADER_MONITOR_WEBHOOK_H
#include "loader/config/settings.h"
#include "net/http.h"

/* Both are for the caller to free. */
char *webhook_alert(const struct error *trouble, struct pairs tags);
char *webhook_heartbeat(struct pairs tags);

/* The same for each recurrence of a trouble: it leaves out what is in parentheses, and words with
 * digits, which are counts, times and the names of files. */
uint64_t trouble_fingerprint(const struct error *trouble);

/* A failure shows no part of the endpoint but its host: the path is often the secret. */
MUST_CHECK enum status webhook_post(struct http_client *client, const char *endpoint,
                                    const char *payload, struct error *err);
#endif
