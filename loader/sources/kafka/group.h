/* Membership of the consumer group, which only says which instance should read which partitions.
 * The table's offsets, not the group, keep events from being repeated.
 *
 * The member fetches nothing, and a thread of its own keeps it in the group. So no commit, outage
 * or backlog gets it evicted. Its offsets follow the table's, for the tools that show lag; for a
 * table that lacks offsets, they are the only ones. */
#ifndef LOADER_SOURCES_KAFKA_GROUP_H
#define LOADER_SOURCES_KAFKA_GROUP_H
#include "loader/sources/kafka/consumer.h"

struct group;

/* Borrows `input`. Offsets are committed at most every `commit_interval`. */
MUST_CHECK enum status group_join(const struct kafka_input *input, const struct warehouse *table,
                                  int64_t commit_interval, struct group **out, struct error *err);
/* Commits the latest offsets, for up to `timeout`, as the process ends. Accepts NULL. */
void group_leave(struct group *group, int64_t timeout);

/* Whether group_take has news. Partitions that are leaving wait a few seconds for that call, so
 * that their events can be committed first. */
bool group_has_changed(struct group *group);
/* Replaces `out` with this instance's partitions, without offsets. `*is_member` is false until the
 * group has answered. Fails, once, for each problem that the member has met. */
MUST_CHECK enum status group_take(struct group *group, struct positions *out, bool *is_member,
                                  struct error *err);
/* Sets the offset to commit, and its note or NULL, if the partition has been ours ever since
 * group_take gave it. */
void group_publish(struct group *group, struct position position, const char *note);
/* What was last published for a partition while it was ours; OFFSET_NONE if nothing was. */
struct assignment group_assignment(struct group *group, struct shard shard, struct arena *arena);
/* Asks for the published offsets to be committed as soon as that is safe. */
void group_hurry(struct group *group);
/* The same, and waits for it. STATUS_CONFLICT: the partitions have changed. */
MUST_CHECK enum status group_store(struct group *group, int64_t timeout, struct error *err);
#endif
