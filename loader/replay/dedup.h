/* Between an archive and the pipeline: lets one event of each key through, and counts what becomes
 * of each interval's events.
 *
 * The event that gets through is the first in the archive's order that does not fail. So later
 * events with its key are held back until the first has been loaded or has failed. */
#ifndef LOADER_REPLAY_DEDUP_H
#define LOADER_REPLAY_DEDUP_H
#include "loader/pipeline/pipeline.h"
#include "loader/replay/guard.h"
#include "loader/replay/plan.h"
#include "loader/replay/spill_file.h"

/* The tag of an event's origin. If it fails, it is stored only if `is_new`, or if an overwrite
 * removes its row. */
static inline uint64_t dedup_tag(const struct replay_plan *plan, const struct task *task,
                                 bool is_new)
{
    return (uint64_t)(task - plan->tasks.items) << 1 | is_new;
}

struct dedup;

/* Borrows its arguments, and watches the pipeline until it is freed, which must be between batches.
 * Keys are remembered from batch to batch for `memory` microseconds of event time. An overwrite has
 * a `guard`, which is told of the events, and all of them are let through. */
struct dedup *dedup_new(struct pipeline *pipeline, const struct key_rules *key_rules,
                        struct replay_plan *plan, struct guard *guard, int64_t memory);
void dedup_free(struct dedup *dedup);

void dedup_begin(struct dedup *dedup, const struct planned_batch *batch);
/* Leaves in the chunk the events that go to the pipeline now. Chunks must come in the archive's
 * order, one at a time. */
MUST_CHECK enum status dedup_admit(struct dedup *dedup, struct chunk *chunk, struct error *err);
/* On return, the counts of the batch's tasks are final. */
MUST_CHECK enum status dedup_end(struct dedup *dedup, struct error *err);
/* Whether an event with this key has given a row in an ended batch that is still remembered. */
bool dedup_has_row(const struct dedup *dedup, struct row_key key);
#endif
