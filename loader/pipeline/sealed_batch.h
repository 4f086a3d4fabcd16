/* A batch that takes no more events, on its way into the table. Its commit uses no worker, so it
 * can run on any thread while the workers fill the next batch. */
#ifndef LOADER_PIPELINE_SEALED_BATCH_H
#define LOADER_PIPELINE_SEALED_BATCH_H
#include "loader/pipeline/worker.h"

struct sealed_batch {
    struct transaction *transaction; /* NULL in a dry run. */
    struct commit commit;
    int64_t erasure_revision; /* For `commit` to point to. */
    struct retry_policy retry;
    struct load_stats stats;
    const struct field *columns; /* The planner's, when the batch was sealed. */

    /* For a table that may refuse rows. */
    struct chunk *kept;       /* The events of each worker's rows. */
    struct worker refuser;    /* Makes and counts the failed events of refused rows. */
    bool has_lost_row_errors; /* The sink failed, so the commit must not be tried again. */
};

/* Flushes the writers, and commits with retries. */
MUST_CHECK enum status sealed_batch_commit(struct sealed_batch *sealed, struct error *err);
#endif
