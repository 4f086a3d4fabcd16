/* Parquet's repetition and definition levels, computed lazily and in runs.
 *
 * Each struct that is present, and each entry of a list or map, is one *slot* for the fields below
 * it. While rows arrive, a field records only which of its parent's slots it skipped (its gaps),
 * and a list records where each of its values starts. An absent field is not touched at all. For
 * example, a column that has values only in rows 0 and 5 records one gap, from 1 up to 5.
 *
 * When a page is finished, the levels are computed from the parent's runs and those records. So a
 * field that appears late catches up in one step for each run of its parent, however many rows it
 * missed. */
#ifndef FORMATS_PARQUET_LEVELS_H
#define FORMATS_PARQUET_LEVELS_H
#include "base/vec.h"

struct level_run {
    uint32_t count;
    uint16_t repetition, definition;
};

/* The parent's slots from `from` up to `to` hold null. */
struct gap {
    uint32_t from, to;
};

/* What a field records while rows arrive. */
struct level_notes {
    uint32_t next_slot; /* The parent's slot after the last one that is accounted for. */
    uint32_t slots;     /* Handed out so far. */
    VEC(struct gap) gaps;
    VEC(uint32_t) starts; /* The first slot of each list. */
};

/* All zeros is the root, whose slots are the rows. */
struct levels {
    struct level_notes notes; /* Since it last caught up. */
    uint32_t batch_slot;      /* Its first slot in the latest batch. */
    uint32_t filled;          /* The parent's slots in which it has had a value. */

    VEC(struct level_run) runs; /* Worked out so far. A leaf's reader may empty it. */
    size_t parent_run;          /* How far the parent's runs were read. */
    uint32_t parent_run_used;
    uint32_t slots_done, rows_done;

    uint16_t repetition, definition; /* The highest that the field has. */
    struct levels *parent;
    bool repeated;
};

/* In how many of its parent's slots a field had a value, since it last caught up. */
enum presence { PRESENCE_NEVER, PRESENCE_SOMETIMES, PRESENCE_ALWAYS, PRESENCE_COUNT };

/* The field has no value in the parent's slots before `slot` that are not yet accounted for. */
static inline void notes_skip_to(struct level_notes *notes, uint32_t slot)
{
    if (slot != notes->next_slot)
        vec_push(&notes->gaps, (struct gap){notes->next_slot, slot});
    notes->next_slot = slot;
}

void notes_release(struct level_notes *notes);
size_t notes_memory(const struct level_notes *notes);

void levels_init(struct levels *levels, struct levels *parent, bool optional, bool repeated);
void levels_release(struct levels *levels);
size_t levels_memory(const struct levels *levels);
/* Adds the notes of a batch of rows, in which slots count from zero. The parent's come first. */
void levels_add_batch(struct levels *levels, const struct level_notes *batch);
/* Brings `runs` up to date. Only between rows. */
void levels_catch_up(struct levels *levels);
enum presence levels_presence(const struct levels *levels);
/* A cheaper alternative to levels_catch_up, for a leaf without gaps whose runs are not needed. Its
 * parent must have caught up. */
void levels_pass_over(struct levels *leaf);
#endif
