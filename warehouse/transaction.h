/* One atomic change to a table. A transaction owns its writers and all that they have staged.
 *
 * Each thread appends rows to a writer of its own. Flushing all the writers stages their rows,
 * which nobody can see yet. The commit publishes all the staged rows, with the source's position,
 * or nothing. Writers add the columns that their rows need. A table that cannot store offsets
 * promises less to a stream: a commit that fails may have published some rows.
 *
 * One thread calls a transaction at a time, and none of its writers is in use meanwhile. */
#ifndef WAREHOUSE_TRANSACTION_H
#define WAREHOUSE_TRANSACTION_H
#include "base/error.h"
#include "base/vec.h"
#include "model/row.h"

#include <jansson.h>

struct warehouse;

struct writer {
    const struct writer_ops *ops;
};

/* STATUS_CONFLICT: another process gave a new column a different type first, so the rows must be
 * made again from the table's present columns. After any failure, only free is allowed. */
struct writer_ops {
    /* Copies the row. */
    enum status (*append)(struct writer *writer, const struct row *row, struct error *err);
    /* The encoded bytes that the writer has taken since it was made, in memory or not. */
    size_t (*size)(const struct writer *writer);
    enum status (*flush)(struct writer *writer, struct error *err);
    /* Drops the rows that were not flushed. Only the writer's owner calls this. */
    void (*free)(struct writer *writer);
};

/* A row that the table will never accept. */
struct row_error {
    uint64_t ticket;         /* From the row's `source`; it identifies the event. */
    const char *cause;       /* It quotes none of the row's values. */
    struct view detail;      /* The server's message, which may quote the values; or empty. */
    size_t size, size_limit; /* Not 0 if the row is too large. */
};

/* What a commit may ask of its caller, on the calling thread. */
struct committer {
    void *context;
    /* Turns the row's event into a failed event, which is stored by the time the offsets move. */
    enum status (*refuse)(void *context, const struct row_error *row_error, struct error *err);
    /* Stores those failed events now. */
    enum status (*store)(void *context, struct error *err);
    /* Sleeps through a delay that is expected, and so is not reported as a fault. Returns false if
     * the commit should give up. */
    bool (*pause)(void *context, int64_t micros);
};

/* Moves a checkpoint: a JSON object in which a source keeps a position that is not a Kafka offset.
 * A lake table stores one for each stream, in the same commit as the rows. Each version of the
 * table repeats it, so keep it small. Digits take a sixth of the room of letters. */
struct checkpoint_move {
    /* As "kinesis:enriched". No Kafka topic has a colon in its name. NULL for no move. */
    const char *stream;
    /* Called on each attempt at the commit, with the checkpoint of the version that the attempt
     * builds on, or an empty object. It edits that in place; leaving it empty removes it.
     * STATUS_CONFLICT ends the commit. It may use the warehouse's store, but none of its methods.
     */
    enum status (*edit)(void *context, json_t *checkpoint, struct error *err);
    void *context;
};

/* What is committed together with the rows. */
struct commit {
    const char *operation; /* For the history: "load", "run". */
    const struct advance *advances;
    size_t advance_count;
    /* Merged into the states that the table has, as by topic_state_update. A stream that has a
     * checkpoint stores its watermark here too, with its name as the topic. */
    const struct topic_state *topics;
    size_t topic_count;
    /* The user chose these offsets. They are accepted even after a rollback, and `topics` replace
     * the states that the table has. */
    bool resets;
    struct checkpoint_move checkpoint;
    /* The pipeline sets the rest. */
    /* The revision of the erasures that the rows were checked against (erasure/erasure.h), or NULL.
     */
    const int64_t *erasure_revision;
    bool has_failed_events;
    const struct committer *committer;
};

static inline bool commit_moves_stream(const struct commit *commit)
{
    return commit->advance_count || commit->checkpoint.stream;
}

/* All zeros is a plain append. */
struct transaction_options {
    /* Makes the transaction append, merge or overwrite as the batch's `strategy` says, and add a
     * record to a ledger (warehouse/replay.h). Borrowed until the transaction is freed. */
    const struct replay_batch *replay;
    /* The rows come from the same planner as those of the table's previous transaction. The table
     * may then reuse what it derived from their fields, such as BigQuery's row encoders. */
    bool has_same_planner;
};

/* Each warehouse embeds this at the start of its own transaction. */
struct transaction {
    const struct transaction_ops *ops;
    VEC(struct writer *) writers;
};

/* Callers go through the functions below, which have the contracts. */
struct transaction_ops {
    struct writer *(*writer_new)(struct transaction *transaction, size_t memory_bytes);
    enum status (*commit)(struct transaction *transaction, const struct commit *commit,
                          struct error *err);
    void (*free)(struct transaction *transaction); /* Its writers are already freed. */
};

/* The writer lasts as long as the transaction. All its writers together keep about the sum of their
 * `memory_bytes` in memory at most. */
struct writer *transaction_writer_new(struct transaction *transaction, size_t memory_bytes);

/* A plain append with no staged rows that moves no stream changes nothing. A replay's batch is
 * committed even without rows. After STATUS_OK or STATUS_CONFLICT, the caller frees the
 * transaction.
 *
 * STATUS_CONFLICT: nothing was published. An offset is not the expected one or was rolled back, the
 * staged rows are too old to commit, people were erased meanwhile, or another writer changed the
 * rows that a replay's batch was planned on.
 *
 * After any other failure the commit may have landed. Calling again with the same argument finds
 * out, and never publishes twice, unless the table cannot store offsets. */
MUST_CHECK enum status transaction_commit(struct transaction *transaction,
                                          const struct commit *commit, struct error *err);

/* Frees the writers too, and deletes what is staged unless a commit of it may have landed. Accepts
 * NULL. */
void transaction_free(struct transaction *transaction);

/* Makes one attempt at a commit without rows, in a transaction of its own. */
MUST_CHECK enum status commit_without_rows(struct warehouse *warehouse, const struct commit *commit,
                                           struct error *err);
#endif
