/* Owning partitions for a table that lacks offsets. The consumer group then holds them, each with
 * the warehouse's note to the partition's next owner. */
#ifndef LOADER_STREAM_CLAIMS_H
#define LOADER_STREAM_CLAIMS_H
#include "loader/kafka/fetcher.h"
#include "loader/kafka/group.h"

/* Takes over the partitions that group_take gave, and assigns them to the fetcher, up to `limits`.
 * Each begins where this instance had come to, or else at the group's offset, or else at the one in
 * `starts`; or later, if the warehouse knows better. Sets the offsets of `owned`. */
MUST_CHECK enum status claims_make(struct fetcher *fetcher, struct group *group,
                                   struct warehouse *table, const struct positions *starts,
                                   const struct positions *limits, int64_t timeout,
                                   struct positions *owned, struct error *err);
/* After a commit: gives the group each partition's offset, and a new note. */
void claims_renew(const struct fetcher *fetcher, struct group *group, struct warehouse *table);
#endif
