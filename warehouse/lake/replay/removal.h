/* Taking out the rows that a batch replaces. */
#ifndef WAREHOUSE_LAKE_REPLAY_REMOVAL_H
#define WAREHOUSE_LAKE_REPLAY_REMOVAL_H
#include "warehouse/lake/replay/batch.h"

/* Lists in `removed` those of the replay's `files` that lose rows, and stages new files with their
 * remaining rows. An overwrite's check runs before anything is written. A dry run writes nothing.
 */
MUST_CHECK enum status removal_prepare(struct lake_replay *replay, struct error *err);
#endif
