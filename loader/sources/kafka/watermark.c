#include "loader/sources/kafka/watermark.h"

#include "loader/sources/kafka/checkpoints.h"

void watermark_start(struct watermark *watermark, const char *topic, const struct positions *all)
{
    VEC_EACH (position, all)
        if (shard_is_of(position->shard, topic) &&
            offset_of(&watermark->ends, position->shard) == OFFSET_NONE) {
            vec_push(&watermark->ends, (struct position){position->shard, 0});
            watermark->time = 0; /* It was noted without this partition's end. */
        }
}

void watermark_release(struct watermark *watermark)
{
    vec_release(&watermark->ends);
}

static bool has_passed(const struct positions *ends, struct fetcher *fetcher,
                       struct warehouse *table)
{
    bool is_shared = false;
    VEC_EACH (end, ends) {
        const struct cursor *cursor = fetcher_cursor(fetcher, end->shard);
        if (cursor && cursor->next < end->offset)
            return false;
        is_shared |= !cursor;
    }
    if (!is_shared)
        return true;

    struct positions stored = {0};
    struct error ignored;
    bool rolled_back;
    bool passed = checkpoints_of(table)->load(fetcher->consumer, table, &stored, &rolled_back,
                                              &ignored) == STATUS_OK;
    VEC_EACH (end, ends)
        passed &=
            fetcher_cursor(fetcher, end->shard) || offset_of(&stored, end->shard) >= end->offset;
    vec_release(&stored);
    return passed;
}

int64_t watermark_after(struct watermark *watermark, int64_t newest, struct fetcher *fetcher,
                        struct warehouse *table)
{
    watermark->newest = MAX(watermark->newest, newest);
    int64_t reached = watermark->time;
    if (reached && !has_passed(&watermark->ends, fetcher, table))
        return 0;
    watermark->time = 0;
    if (!watermark->newest || !consumer_try_ends(fetcher->consumer, &watermark->ends))
        return reached;
    if (has_passed(&watermark->ends, fetcher, table))
        return watermark->newest;
    watermark->time = watermark->newest;
    return reached;
}
