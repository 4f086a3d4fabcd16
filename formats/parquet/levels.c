#include "formats/parquet/levels.h"

void notes_release(struct level_notes *notes)
{
    vec_release(&notes->gaps);
    vec_release(&notes->starts);
}

size_t notes_memory(const struct level_notes *notes)
{
    return notes->gaps.capacity * sizeof(struct gap) + notes->starts.capacity * sizeof(uint32_t);
}

void levels_init(struct levels *levels, struct levels *parent, bool optional, bool repeated)
{
    *levels = (struct levels){
        .parent = parent,
        .repeated = repeated,
        .repetition = (uint16_t)(parent->repetition + repeated),
        .definition = (uint16_t)(parent->definition + optional + repeated),
    };
}

void levels_release(struct levels *levels)
{
    notes_release(&levels->notes);
    vec_release(&levels->runs);
}

size_t levels_memory(const struct levels *levels)
{
    return notes_memory(&levels->notes) + levels->runs.capacity * sizeof(struct level_run);
}

void levels_add_batch(struct levels *levels, const struct level_notes *batch)
{
    struct level_notes *notes = &levels->notes;
    uint32_t first = levels->parent->batch_slot;
    notes_skip_to(notes, first);
    levels->filled += batch->next_slot;
    if (batch->gaps.count)
        vec_reserve(&notes->gaps, batch->gaps.count);
    if (batch->starts.count)
        vec_reserve(&notes->starts, batch->starts.count);
    VEC_EACH (gap, &batch->gaps) {
        vec_push(&notes->gaps, (struct gap){first + gap->from, first + gap->to});
        levels->filled -= gap->to - gap->from;
    }
    VEC_EACH (start, &batch->starts)
        vec_push(&notes->starts, notes->slots + *start);
    notes->next_slot = first + batch->next_slot;
    levels->batch_slot = notes->slots;
    notes->slots += batch->slots;
}

static inline void add_run(struct levels *levels, uint16_t repetition, uint16_t definition,
                           uint32_t count)
{
    struct level_run *last = levels->runs.count ? vec_last(&levels->runs) : NULL;
    if (last && last->repetition == repetition && last->definition == definition)
        last->count += count;
    else if (count)
        vec_push(&levels->runs, (struct level_run){count, repetition, definition});
}

/* The notes that are not yet used. Each kind ends in a sentinel. */
struct unread {
    const struct gap *gap;
    const uint32_t *start;
};

static void add_lists(struct levels *levels, struct unread *unread, uint16_t repetition,
                      uint32_t count)
{
    for (; count--; unread->start++) {
        uint32_t length = unread->start[1] - unread->start[0];
        add_run(levels, repetition, levels->definition - (length == 0), 1);
        if (length > 1)
            add_run(levels, levels->repetition, levels->definition, length - 1);
    }
}

/* Works out the levels for a run of the parent's slots. */
static void fill_slots(struct levels *levels, struct unread *unread, struct level_run run)
{
    while (run.count) {
        bool present = levels->slots_done < unread->gap->from;
        uint32_t until = present ? unread->gap->from : unread->gap->to;
        uint32_t count = MIN(run.count, until - levels->slots_done);
        if (present && levels->repeated)
            add_lists(levels, unread, run.repetition, count);
        else
            add_run(levels, run.repetition, present ? levels->definition : run.definition, count);
        levels->slots_done += count;
        run.count -= count;
        unread->gap += levels->slots_done == unread->gap->to;
    }
}

void levels_catch_up(struct levels *levels)
{
    struct levels *parent = levels->parent;
    if (!parent) {
        add_run(levels, 0, 0, levels->notes.slots - levels->slots_done);
        levels->slots_done = levels->rows_done = levels->notes.slots;
        return;
    }
    levels_catch_up(parent);
    notes_skip_to(&levels->notes, parent->notes.slots);
    static const struct gap no_gap = {UINT32_MAX, UINT32_MAX};
    if (levels->notes.gaps.count)
        vec_push(&levels->notes.gaps, no_gap);
    if (levels->repeated)
        vec_push(&levels->notes.starts, levels->notes.slots);
    struct unread unread = {levels->notes.gaps.count ? levels->notes.gaps.items : &no_gap,
                            levels->notes.starts.items};

    vec_reserve(&levels->runs,
                parent->runs.count - levels->parent_run + 2 * levels->notes.gaps.count);
    /* The parent's last run may yet grow, so reading resumes within it. */
    for (size_t i = levels->parent_run; i < parent->runs.count; i++) {
        struct level_run run = parent->runs.items[i];
        uint32_t used = i == levels->parent_run ? levels->parent_run_used : 0;
        levels->parent_run = i;
        levels->parent_run_used = run.count;
        run.count -= used;
        if (run.definition < parent->definition)
            add_run(levels, run.repetition, run.definition, run.count);
        else
            fill_slots(levels, &unread, run);
    }
    levels->notes.gaps.count = levels->notes.starts.count = 0;
    levels->rows_done = parent->rows_done;
}

enum presence levels_presence(const struct levels *levels)
{
    if (levels->notes.next_slot == levels->slots_done)
        return PRESENCE_NEVER;
    return levels->notes.gaps.count || levels->notes.next_slot < levels->parent->notes.slots
               ? PRESENCE_SOMETIMES
               : PRESENCE_ALWAYS;
}

void levels_pass_over(struct levels *leaf)
{
    const struct levels *parent = leaf->parent;
    if (parent->runs.count) {
        leaf->parent_run = parent->runs.count - 1;
        leaf->parent_run_used = vec_last(&parent->runs)->count;
    }
    leaf->notes.next_slot = leaf->slots_done = parent->notes.slots;
    leaf->rows_done = parent->rows_done;
}
