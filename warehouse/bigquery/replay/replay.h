/* Commits one batch of a replay. A load job puts the rows into a staging table, and one statement
 * moves them into the table. That statement runs as an epoch of the ledger (ledger.h), so only one
 * of two competing replays can start it. One thread uses a replayer at a time. */
#ifndef WAREHOUSE_BIGQUERY_REPLAY_REPLAY_H
#define WAREHOUSE_BIGQUERY_REPLAY_REPLAY_H
#include "warehouse/bigquery/load/load.h"
#include "warehouse/replay.h"

extern const struct replay_ops bigquery_replay_ops;

/* Borrows its arguments. The batch's rows are written to `load`. */
struct replayer *replayer_new(struct bigquery *table, const struct replay_batch *batch,
                              struct load *load);
void replayer_free(struct replayer *replayer); /* Deletes the staging table. Accepts NULL. */
/* As transaction_commit. */
MUST_CHECK enum status replayer_commit(struct replayer *replayer, struct error *err);
#endif
