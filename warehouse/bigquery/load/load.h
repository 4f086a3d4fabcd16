/* Loading by one load job, which is all or nothing, and free.
 *
 * An Avro file has one schema, and the columns grow while events are read. So writers spool their
 * rows as they are. The commit alters the table, encodes the spools into one file with the columns
 * that they used, and uploads that. Memory stays small; both kinds of file lie in $TMPDIR. */
#ifndef WAREHOUSE_BIGQUERY_LOAD_LOAD_H
#define WAREHOUSE_BIGQUERY_LOAD_LOAD_H
#include "warehouse/bigquery/table.h"

/* Holds the rows of one transaction. Borrows the table. */
struct load *load_new(struct bigquery *table);
void load_free(struct load *load); /* Drops the rows that were not sent. Accepts NULL. */

/* These keep the contracts of the transaction_ops of their names. */
struct writer *load_writer_new(struct load *load);
MUST_CHECK enum status load_commit(struct load *load, struct error *err);

/* The two halves of a commit, each of which may be repeated. The first alters the table for the
 * staged rows. The second loads them into a table that has its columns. */
MUST_CHECK enum status load_prepare(struct load *load, struct error *err);
MUST_CHECK enum status load_send(struct load *load, const struct address *destination,
                                 struct error *err);
#endif
