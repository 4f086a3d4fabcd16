/* Offsets in the table's commits. The group's offsets only follow them, for tools that show lag. */
#include "loader/sources/kafka/checkpoints.h"

static enum status load(struct consumer *consumer, struct warehouse *table, struct positions *out,
                        bool *rolled_back, struct error *err)
{
    return table->ops->positions(table, consumer->topics, out, rolled_back, err);
}

static enum status set(struct consumer *consumer, struct warehouse *table,
                       const struct commit *commit, struct error *err)
{
    (void)consumer;
    return commit_without_rows(table, commit, err);
}

static void publish(struct group_member *member)
{
    VEC_EACH (cursor, &member->fetcher.cursors)
        group_publish(member->group, (struct position){cursor->shard, cursor->committed}, NULL);
}

/* The last owner needs no fence: its next commit will not find the offsets that it expects. */
static enum status take_over(struct group_member *member, struct error *err)
{
    enum status status = fetcher_assign(&member->fetcher, &member->owned, &member->ends, err);
    publish(member);
    return status;
}

const struct checkpoint_store table_checkpoints = {true, load, set, take_over, publish};
