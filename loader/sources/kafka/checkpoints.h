/* Where a stream's offsets are stored: in the table's commits if the table can hold them, and else
 * in the consumer group. */
#ifndef LOADER_SOURCES_KAFKA_CHECKPOINTS_H
#define LOADER_SOURCES_KAFKA_CHECKPOINTS_H
#include "loader/sources/kafka/fetcher.h"
#include "loader/sources/kafka/group.h"

/* One instance's part in reading the topics. */
struct group_member {
    struct warehouse *table;
    struct fetcher fetcher;
    struct group *group;    /* NULL until it is joined, and in a dry run. */
    struct positions owned; /* The partitions that the group gave it, and where they start. */
    struct positions ends;  /* Of all partitions at the start, if reading stops there. */
    int64_t commit_timeout; /* input.commitTimeout */
};

struct checkpoint_store {
    /* Whether offsets and rows are one commit, so that a rollback takes the offsets back. */
    bool is_in_commit;

    /* As the warehouse's `positions`, for the consumer's topics. */
    enum status (*load)(struct consumer *consumer, struct warehouse *table, struct positions *out,
                        bool *rolled_back, struct error *err);
    /* Stores starting offsets, or a reset: a commit without rows. */
    enum status (*set)(struct consumer *consumer, struct warehouse *table,
                       const struct commit *commit, struct error *err);
    /* Makes the owned partitions this member's, and assigns them to its fetcher. They come with the
     * loaded offsets, which this call moves on if it knows better. */
    enum status (*take_over)(struct group_member *member, struct error *err);
    /* After a window's commit: gives the group the fetcher's offsets. */
    void (*publish)(struct group_member *member);
};

extern const struct checkpoint_store table_checkpoints, group_checkpoints;

static inline const struct checkpoint_store *checkpoints_of(const struct warehouse *table)
{
    return table->ops->positions ? &table_checkpoints : &group_checkpoints;
}
#endif
