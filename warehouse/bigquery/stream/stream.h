/* Writing through the Storage Write API. Writers only encode; a commit alters the table, sends the
 * rows, and returns once BigQuery has answered for each. The functions after the first two keep
 * the contracts of the warehouse_ops of their names, but one thread calls them. */
#ifndef WAREHOUSE_BIGQUERY_STREAM_STREAM_H
#define WAREHOUSE_BIGQUERY_STREAM_STREAM_H
#include "warehouse/bigquery/table.h"

/* Borrows the open table, and fills in what its `struct warehouse` says of streams. Every table
 * has one, so it makes no connection until it needs one. */
struct streams *streams_new(struct bigquery *table);
void streams_free(struct streams *streams); /* Accepts NULL. */

struct writer *streams_writer_new(struct streams *streams);
MUST_CHECK enum status streams_commit(struct streams *streams, const struct commit *commit,
                                      struct error *err);
void streams_abort(struct streams *streams);
MUST_CHECK enum status streams_assign(struct streams *streams, struct assignment *assignments,
                                      size_t count, struct error *err);
void streams_note(struct streams *streams, struct shard shard, struct buf *out);
#endif
