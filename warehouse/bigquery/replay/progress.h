/* What the table knows of each topic that streams into it: the watermark, which replays stay
 * behind, and the fingerprint. Both are in one label for each topic. A label is written seldom,
 * since that counts towards BigQuery's limits on changes to a table.
 *
 * The label is a stored format. Its numbers are hexadecimal, and its times are in microseconds:
 *
 *     firn-topic-NAME-HASH = EVENT_TIME-RESET_TIME-PARTITION-OFFSET-DIGEST
 *
 * The label "firn-event-time" has the least of the watermarks, in decimal. Release 0.1.0 wrote only
 * that one, so it counts when there is no other. */
#ifndef WAREHOUSE_BIGQUERY_REPLAY_PROGRESS_H
#define WAREHOUSE_BIGQUERY_REPLAY_PROGRESS_H
#include "warehouse/bigquery/table.h"
#include "warehouse/replay.h"

/* After a stream's commit. A failure to write is only a warning. */
void progress_advance(struct bigquery *table, const struct commit *commit);
/* Writes what is still unwritten, and releases the table's topics. */
void progress_finish(struct bigquery *table);
/* For a commit that resets offsets. Writes at once. */
MUST_CHECK enum status progress_reset(struct bigquery *table, const struct commit *commit,
                                      struct error *err);
/* When the topic's offsets were last reset, or 0. */
int64_t progress_reset_time(struct bigquery *table, const char *topic);
/* The `fingerprint` of warehouse_ops, and the `stream` of replay_ops. */
struct fingerprint progress_fingerprint(struct warehouse *warehouse, const char *topic);
enum status progress_read(struct warehouse *warehouse, struct stream_progress *out,
                          struct error *err);
#endif
