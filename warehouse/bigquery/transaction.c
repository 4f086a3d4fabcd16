#include "warehouse/bigquery/transaction.h"

#include "base/clock.h"
#include "warehouse/bigquery/erasures.h"
#include "warehouse/bigquery/load/load.h"
#include "warehouse/bigquery/replay/progress.h"
#include "warehouse/bigquery/replay/replay.h"
#include "warehouse/bigquery/stream/stream.h"
#include "warehouse/discard.h"

#include <assert.h>

struct bigquery_transaction {
    struct transaction base;
    struct bigquery *table;
    struct load *load;         /* NULL for a stream, whose rows wait in the table's `streams`. */
    struct replayer *replayer; /* Only for a replay's batch. */
    bool has_failed;           /* A stream's commit has, and may have left rows under way. */
    bool is_checked;           /* Against erasures. Rows may have been written since. */
    int64_t erasure_revision;
};

static struct writer *new_writer(struct transaction *base, size_t memory_bytes)
{
    (void)memory_bytes; /* A load's rows go to disk, and a stream's window bounds its own. */
    struct bigquery_transaction *self = (struct bigquery_transaction *)base;
    if (self->table->access != TABLE_WRITE)
        return discard_writer_new();
    return self->load ? load_writer_new(self->load) : streams_writer_new(self->table->streams);
}

static enum status commit_rows(struct transaction *base, const struct commit *commit,
                               struct error *err)
{
    struct bigquery_transaction *self = (struct bigquery_transaction *)base;
    struct bigquery *table = self->table;
    if (commit->resets)
        return progress_reset(table, commit, err);
    if (commit->erasure_revision && !self->is_checked) {
        self->erasure_revision = *commit->erasure_revision;
        enum status status = erasures_before_commit(table, self->erasure_revision, err);
        if (status != STATUS_OK)
            return status;
        self->is_checked = true;
    }
    if (self->replayer)
        return replayer_commit(self->replayer, err);
    if (self->load)
        return load_commit(self->load, err);
    enum status status = streams_commit(table->streams, base, commit, err);
    self->has_failed = status != STATUS_OK;
    if (status == STATUS_OK && table->access == TABLE_WRITE)
        progress_advance(table, commit);
    return status;
}

static void free_transaction(struct transaction *base)
{
    struct bigquery_transaction *self = (struct bigquery_transaction *)base;
    if (self->has_failed)
        streams_abort(self->table->streams);
    if (self->is_checked)
        erasures_after_commit(self->table, self->erasure_revision);
    replayer_free(self->replayer);
    load_free(self->load);
    self->table->open_transactions--;
    free(self);
}

enum status bigquery_begin(struct warehouse *warehouse, const struct transaction_options *options,
                           struct transaction **out, struct error *err)
{
    (void)err;
    static const struct transaction_ops ops = {new_writer, commit_rows, free_transaction};
    struct bigquery *table = (struct bigquery *)warehouse;
    assert(!table->open_transactions || (table->streaming && !options->replay));

    struct bigquery_transaction *self = xmalloc(sizeof *self);
    *self = (struct bigquery_transaction){.base.ops = &ops, .table = table};
    if (options->replay || !table->streaming)
        self->load = load_new(table);
    if (options->replay)
        self->replayer = replayer_new(table, options->replay, self->load);
    if (!options->has_same_planner && !table->open_transactions)
        streams_forget_columns(table->streams);
    table->open_transactions++;
    table->last_begun_at = clock_now();
    *out = &self->base;
    return STATUS_OK;
}
