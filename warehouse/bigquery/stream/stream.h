/* Writing through the Storage Write API. Writers only encode; a commit alters the table, sends the
 * rows, and returns once BigQuery has answered for each. One thread calls these functions,
 * except that the writers of the next transaction may work during a commit. */
#ifndef WAREHOUSE_BIGQUERY_STREAM_STREAM_H
#define WAREHOUSE_BIGQUERY_STREAM_STREAM_H
#include "warehouse/bigquery/table.h"

/* Borrows the open table, and fills in what its `struct warehouse` says of streams. Every table
 * has one, so it makes no connection until it needs one. */
struct streams *streams_new(struct bigquery *table);
void streams_free(struct streams *streams); /* Accepts NULL. */

/* These two keep the contracts of the transaction_ops of their names. */
struct writer *streams_writer_new(struct streams *streams);
MUST_CHECK enum status streams_commit(struct streams *streams,
                                      const struct transaction *transaction,
                                      const struct commit *commit, struct error *err);
/* For a transaction whose commit failed: gives up on its rows, and disconnects. */
void streams_abort(struct streams *streams);
/* While no transaction is open: drops the encoders and the descriptor, which belong to one planner.
 */
void streams_forget_columns(struct streams *streams);

/* These two keep the contracts of the warehouse_ops of their names. */
MUST_CHECK enum status streams_assign(struct streams *streams, struct assignment *assignments,
                                      size_t count, struct error *err);
void streams_note(struct streams *streams, struct shard shard, struct buf *out);
#endif
