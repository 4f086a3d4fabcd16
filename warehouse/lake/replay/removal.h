/* Taking out the rows that a batch replaces. */
#ifndef WAREHOUSE_LAKE_REPLAY_REMOVAL_H
#define WAREHOUSE_LAKE_REPLAY_REMOVAL_H
#include "warehouse/lake/replay/batch.h"

/* Lists those of the batch's `files` that lose rows, and stages what is left of them. An overwrite
 * goes through its check before anything is written. A preview writes nothing. */
MUST_CHECK enum status removal_prepare(struct lake_replay *replay, struct error *err);
#endif
