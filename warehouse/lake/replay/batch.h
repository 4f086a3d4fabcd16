/* The transaction of a replay's batch, as the files of this folder share it. */
#ifndef WAREHOUSE_LAKE_REPLAY_BATCH_H
#define WAREHOUSE_LAKE_REPLAY_BATCH_H
#include "base/map.h"
#include "model/key_set.h"
#include "warehouse/lake/transaction.h"
#include "warehouse/replay.h"

/* The flags of `keys`. */
enum {
    KEY_IN_TABLE = 1,
    KEY_WRITTEN = 2,
    KEY_PASSED_OVER = 4, /* A new row had this key, and was left out because the table had it. */
};

struct lake_replay {
    struct transaction base;
    /* Holds the staged files, and commits them. NULL in a dry run, which only explains. */
    struct lake_transaction *inner;
    struct lake *lake;
    const struct replay_batch *batch;
    struct file_query query; /* For the ranges of the time column. */

    pthread_mutex_t lock; /* Guards these two while writers work. */
    struct key_set keys;  /* Only for a merge. */
    struct replay_effect effect;

    /* The files whose rows are accounted for, each with the deletions that it had then. */
    struct map examined;
    bool is_prepared;
    bool shows_rows;         /* The overwrite's check wants each row, so all files are read. */
    struct live_files files; /* The table's files when the batch was planned. */
    VEC(const struct live_file *) removed;
    /* The version last listed has no rows from the batch's end until this time. */
    int64_t vacant_until;
    int64_t vacancy_at_begin; /* The version of the batch's vacancy when the transaction began. */
    int64_t side_file;        /* The id of the ledger file that the last attempt wrote, or 0. */
};

/* Whether rows of the table give way to the batch's. */
static inline bool batch_removes(const struct replay_batch *batch)
{
    return batch->strategy == STRATEGY_OVERWRITE || batch->replaces;
}

/* The transaction's `writer_new`. */
struct writer *lake_replay_writer_new(struct transaction *transaction, size_t memory_bytes);
#endif
