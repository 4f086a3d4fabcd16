/* A replay's batch, as the parts of this folder share it. */
#ifndef WAREHOUSE_LAKE_REPLAY_BATCH_H
#define WAREHOUSE_LAKE_REPLAY_BATCH_H
#include "base/map.h"
#include "model/key_set.h"
#include "warehouse/lake/lake.h"
#include "warehouse/replay.h"

enum key_flag {
    KEY_IN_TABLE = 1,
    KEY_WRITTEN = 2,
    KEY_PASSED_OVER = 4, /* A row had it, and was left out because the table did too. */
};

struct lake_replay {
    struct lake *lake;
    const struct replay_batch *batch;
    struct file_query query; /* For the ranges of the time column. */

    pthread_mutex_t lock; /* Guards these two while writers work. */
    struct key_set keys;  /* Only for a merge. */
    struct replay_effect effect;

    /* The files whose rows are accounted for, each with the deletions that it had then. */
    struct map examined;
    bool is_prepared;
    bool shows_rows;         /* To the check of an overwrite, so no file goes unread. */
    struct live_files files; /* Those that it was planned on. */
    VEC(const struct live_file *) removed;
    int64_t vacant_until; /* From the batch's end on, in the version that was last listed. */
    int64_t side_file;    /* The id of the one that the last attempt wrote, or 0. */
};

/* Whether rows of the table give way to the batch's. */
static inline bool batch_removes(const struct replay_batch *batch)
{
    return batch->strategy == STRATEGY_OVERWRITE || batch->replaces;
}
#endif
