#include "loader/pipeline/sealed_batch.h"

#include "base/stop.h"
#include "base/thread.h"

struct flush {
    struct thread thread;
    struct writer *writer;
    enum status status;
    struct error err;
};

static void *run_flush(void *context)
{
    struct flush *flush = context;
    flush->status = flush->writer->ops->flush(flush->writer, &flush->err);
    return NULL;
}

/* All at once, the first on the calling thread. */
static enum status flush_writers(struct transaction *transaction, struct error *err)
{
    size_t count = transaction->writers.count;
    struct flush *flushes = xcalloc(count + 1, sizeof *flushes);
    for (size_t i = count; i--;) {
        flushes[i].writer = transaction->writers.items[i];
        if (i)
            thread_start_or_run(&flushes[i].thread, run_flush, &flushes[i]);
        else
            run_flush(&flushes[i]);
    }
    enum status status = STATUS_OK;
    for (size_t i = 0; i < count; i++) {
        thread_join(&flushes[i].thread);
        if (status == STATUS_OK && flushes[i].status != STATUS_OK) {
            status = flushes[i].status;
            *err = flushes[i].err;
        }
    }
    free(flushes);
    return status;
}

static enum status refuse(void *context, const struct row_error *row_error, struct error *err)
{
    struct sealed_batch *sealed = context;
    enum status status = worker_refuse(&sealed->refuser, sealed->kept, row_error, err);
    sealed->has_lost_row_errors |= status != STATUS_OK;
    return status;
}

static enum status store_row_errors(void *context, struct error *err)
{
    struct sealed_batch *sealed = context;
    enum status status = batch_store_failed(sealed->refuser.batch, err);
    sealed->has_lost_row_errors |= status != STATUS_OK;
    return status;
}

static bool pause_commit(void *context, int64_t micros)
{
    struct retry_policy policy = ((struct sealed_batch *)context)->retry;
    if (policy.wait)
        return policy.wait(policy.context, NULL, micros);
    return sleep_unless_stopped(micros);
}

enum status sealed_batch_commit(struct sealed_batch *sealed, struct error *err)
{
    if (!sealed->transaction)
        return STATUS_OK;
    enum status status = flush_writers(sealed->transaction, err);
    if (status != STATUS_OK)
        return status;
    struct commit commit = sealed->commit;
    commit.committer = &(struct committer){sealed, refuse, store_row_errors, pause_commit};
    struct retry retry = {.policy = sealed->retry};
    do
        status = transaction_commit(sealed->transaction, &commit, err);
    while (!sealed->has_lost_row_errors && retry_again(&retry, status, err));
    if (status == STATUS_OK && sealed->refuser.stats.failed)
        status = store_row_errors(sealed, err);
    return status;
}
