/* The second reading of an archive: gives each batch its events, in the archive's order, and reads
 * no byte again. A file is read up to a batch's last event in it, and waits there for the next
 * batch. Any events of later batches that come before that point go to a spill file. The pipeline's
 * workers do the reading, of several files at once. */
#ifndef LOADER_REPLAY_FEED_H
#define LOADER_REPLAY_FEED_H
#include "loader/pipeline/job.h"
#include "loader/replay/dedup.h"

struct feed;

/* Borrows its arguments. With `restates`, failed events that were stored before are stored again.
 * `file_indexes` is the `earlier` of index_archive. */
struct feed *feed_new(const struct replay_plan *plan, const struct key_rules *key_rules,
                      struct job *job, struct dedup *dedup, json_t *file_indexes, bool restates);
void feed_free(struct feed *feed);
/* For each batch in turn. STATUS_CONFLICT: a file has changed since it was indexed. */
MUST_CHECK enum status feed_batch(struct feed *feed, const struct planned_batch *planned,
                                  struct error *err);
#endif
