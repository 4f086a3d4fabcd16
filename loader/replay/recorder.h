/* Makes the ledger's record of each batch, unless another replay's records conflict with the plan.
 * Records of other intervals, such as those of other shards, do not conflict. */
#ifndef LOADER_REPLAY_RECORDER_H
#define LOADER_REPLAY_RECORDER_H
#include "loader/replay/plan.h"

/* The caller sets the first five members, and zeros the rest. */
struct recorder {
    const char *archive, *time_column;
    const struct request *request;
    struct ledger_state *ledger;
    const struct planned_batch *batch; /* The one that is being committed. */

    size_t seen;        /* How many records it knows of. */
    json_t *last_id;    /* Of the last of them. */
    json_t *pending_id; /* Of the record last made. */
    struct spans taken; /* Loaded by others since the plan was made. */
    bool has_recorded_files;
};

/* With the records that the ledger was folded from. */
void recorder_start(struct recorder *recorder, const json_t *records);
/* STATUS_CONFLICT if another replay is known to have loaded an interval of the batch. */
MUST_CHECK enum status recorder_check(const struct recorder *recorder,
                                      const struct planned_batch *batch, struct error *err);
/* The `record` of a `struct replay_batch`. */
MUST_CHECK enum status recorder_record(void *context, const json_t *records, json_t **out,
                                       struct error *err);
/* The record last made has landed. */
void recorder_landed(struct recorder *recorder);
void recorder_release(struct recorder *recorder);
#endif
