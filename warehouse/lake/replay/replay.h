/* Replays into a lake table. */
#ifndef WAREHOUSE_LAKE_REPLAY_REPLAY_H
#define WAREHOUSE_LAKE_REPLAY_REPLAY_H
#include "warehouse/lake/lake.h"
#include "warehouse/replay.h"

extern const struct replay_ops lake_replay_ops;

/* The warehouse's `begin`, for a replay's batch. */
MUST_CHECK enum status lake_replay_begin(struct lake *lake, const struct replay_batch *batch,
                                         struct transaction **out, struct error *err);
#endif
