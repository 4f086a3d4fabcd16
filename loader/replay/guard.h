/* Decides whether an overwrite may remove the rows that it is about to remove.
 *
 * It refuses to leave an interval with less than half its rows. If the replay has seen only a part
 * of the archive, it also refuses to remove a row whose event the batch has not read,
 * unless the interval holds just the rows that an earlier replay loaded from the same files.
 *
 * An event that an earlier replay has read, and that fails now, either failed then too or has a row
 * that is about to go. Only the table can tell which. So the guard holds such failed events back,
 * and stores those whose rows go. */
#ifndef LOADER_REPLAY_GUARD_H
#define LOADER_REPLAY_GUARD_H
#include "loader/failed/sink.h"
#include "loader/replay/plan.h"
#include "model/key_set.h"

/* What overwrites have removed without replacing it. All zeros is nothing. */
struct losses {
    struct spans shrunk;             /* The intervals that have fewer rows than they had. */
    int64_t rows_before, rows_after; /* In those. */
    struct spans with_unmatched;
    int64_t unmatched; /* Rows whose events the replay has not read, if it has checked that. */
};

void losses_release(struct losses *losses);

/* What an event and its row have in common. `event_id` is VIEW_NONE if Firn makes the id up. */
struct row_key event_identity(struct view event_id, int64_t time);

struct guard;

/* Borrows its arguments. `sink` is NULL in a dry run. `blind_spot` is NULL if the replay has seen
 * the whole archive; otherwise it ends the sentence "their events may be in ...". */
struct guard *guard_new(const struct request *request, struct sink *sink, const char *blind_spot);
void guard_free(struct guard *guard); /* Accepts NULL. */

/* Forgets the previous batch, and sets the `check` of this one. Borrows both arguments. */
void guard_begin(struct guard *guard, const struct planned_batch *planned,
                 struct replay_batch *batch);
/* For each event of the batch that has a time. */
void guard_note_event(struct guard *guard, struct row_key identity);
/* Copies a failed event, or returns false if it cannot. One thread at a time may call this while
 * another calls guard_note_event. */
bool guard_hold(struct guard *guard, struct row_key identity, struct view failed_event);
/* Once the batch is committed. */
void guard_add_losses(const struct guard *guard, struct losses *losses);
#endif
