#include "warehouse/lake/replay/matching.h"

#include "warehouse/columns.h"

/* The first interval that a row of this time or later may match in, or NULL. */
static const struct replayed_interval *interval_from(const struct replay_batch *batch, int64_t time)
{
    size_t low = 0, high = batch->interval_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (batch->intervals[middle].to + batch->lookback > time)
            high = middle;
        else
            low = middle + 1;
    }
    return low < batch->interval_count ? &batch->intervals[low] : NULL;
}

static bool is_replaced(const struct replay_batch *batch, const struct replayed_interval *interval)
{
    return batch->strategy == STRATEGY_OVERWRITE && (batch->is_static || interval->rows);
}

static int64_t bound_or(const struct cell *bound, int64_t unknown)
{
    return cell_is_null(bound) ? unknown : bound->integer;
}

bool file_may_match(const struct replay_batch *batch, const struct live_file *file)
{
    const struct value_range *range = file->ranges;
    const struct replayed_interval *interval =
        interval_from(batch, bound_or(&range->lower, INT64_MIN));
    return interval && interval->from - batch->lookback <= bound_or(&range->upper, INT64_MAX) &&
           (file->row_count < 0 || range->null_count != file->row_count);
}

int64_t files_next_time(const struct live_files *files, int64_t time)
{
    int64_t next = INT64_MAX;
    VEC_EACH (file, files)
        if (bound_or(&file->ranges->upper, INT64_MAX) >= time)
            next = MIN(next, MAX(bound_or(&file->ranges->lower, INT64_MIN), time));
    return next;
}

const struct replayed_interval *file_lies_within(const struct replay_batch *batch,
                                                 const struct live_file *file)
{
    int64_t lower = bound_or(&file->ranges->lower, INT64_MIN);
    const struct replayed_interval *interval = interval_from(batch, lower);
    bool is_within = interval && is_replaced(batch, interval) && lower >= interval->from &&
                     bound_or(&file->ranges->upper, INT64_MAX) < interval->to;
    /* Otherwise its rows must be counted. */
    bool is_plain = !file->ranges->null_count && !file->deletion_count && file->row_count >= 0;
    return is_within && is_plain ? interval : NULL;
}

enum status matcher_init(struct matcher *matcher, const struct lake_replay *replay,
                         const struct field *columns, struct error *err)
{
    const struct replay_batch *batch = replay->batch;
    *matcher = (struct matcher){.replay = replay};
    struct arena *arena = &matcher->arena;
    columns = field_with_handles(arena, columns, &(uint32_t){0});
    const struct field *needed = without_children(arena, columns);
    const struct field **leaves = arena_new(arena, const struct field *, batch->key_count + 1);
    for (size_t i = 0; i <= batch->key_count; i++) {
        const char *name = i < batch->key_count ? batch->key[i] : batch->time_column;
        leaves[i] = field_child(columns, name);
        if (!leaves[i])
            return fail(err, STATUS_CONFLICT, "its column '%s' was dropped", name);
        needed = field_with_child(arena, needed, leaves[i]);
    }
    const struct field *event_id = field_child(columns, "event_id");
    if (replay->shows_rows && event_id && event_id->type == TYPE_STRING) {
        matcher->event_id = event_id;
        needed = field_with_child(arena, needed, event_id);
    }
    matcher->key = leaves;
    matcher->time = leaves[batch->key_count];
    matcher->reader = lake_reader_new(replay->lake->store, replay->lake->retry, needed);
    return STATUS_OK;
}

void matcher_release(struct matcher *matcher)
{
    lake_reader_free(matcher->reader);
    buf_release(&matcher->scratch);
    arena_release(&matcher->arena);
}

struct file_match matcher_match(struct matcher *matcher, const struct row *row)
{
    const struct replay_batch *batch = matcher->replay->batch;
    struct file_match match = {.row = row};
    const struct cell *time = row_find(row, matcher->time->handle);
    if (cell_is_null(time))
        return match;
    const struct replayed_interval *interval = interval_from(batch, time->integer);
    if (!interval || time->integer < interval->from - batch->lookback)
        return match;

    match.interval = interval;
    if (batch->strategy == STRATEGY_MERGE)
        match.key = row_key_of(row, matcher->key, batch->key_count, &matcher->scratch);
    match.is_removed = batch->replaces
                           ? key_set_flags(&matcher->replay->keys, match.key) & KEY_WRITTEN
                           : is_replaced(batch, interval);
    return match;
}

enum status matcher_next(struct matcher *matcher, struct file_match *out, struct error *err)
{
    const struct row *row = NULL;
    enum status status = lake_reader_next(matcher->reader, &row, err);
    *out = status == STATUS_OK && row ? matcher_match(matcher, row) : (struct file_match){0};
    return status;
}
