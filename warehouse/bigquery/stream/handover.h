/* Exactly once: how a partition passes from one owner to the next.
 *
 * 1. A partition's rows go to a stream of its own, in order, each with its place.
 * 2. The note beside the partition's offset names that stream before it gets its first row.
 * 3. A new owner finalizes the stream in the note, which shuts the old owner out. If the stream has
 *    rows that the note does not count, it resumes after the highest place in the table.
 *
 * The note is a stored format. ROWS, OFFSET and INDEX say how far the stream had come at TIME:
 *
 *     firn1 ROWS OFFSET INDEX TIME STREAM TABLE_IDENTITY */
#ifndef WAREHOUSE_BIGQUERY_STREAM_HANDOVER_H
#define WAREHOUSE_BIGQUERY_STREAM_HANDOVER_H
#include "warehouse/bigquery/stream/append_stream.h"

/* As the warehouse's `assign`. Afterwards there is one appender for each assignment. */
MUST_CHECK enum status handover_assign(struct service *service, struct append_streams *appenders,
                                       struct assignment *assignments, size_t count,
                                       struct error *err);
void handover_note(const struct bigquery *table, struct append_stream *appender, struct buf *out);
#endif
