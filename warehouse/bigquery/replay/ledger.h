/* The ledgers of a table's replays, in a table beside it.
 *
 * BigQuery cannot change two tables in one step while a stream writes to one of them. But it runs
 * no job id twice, and remembers how each job ended. So all replays of a table take numbered turns,
 * and the ids of a turn's two jobs follow from its number:
 *
 *   1. The *claim* inserts the turn's record. Whoever submits that job first has the turn.
 *   2. The *change* alters the events. The record counts if, and only if, this job succeeds.
 *   3. A *mark* says how it ended, so that nobody need ask BigQuery again.
 *
 * Nobody claims a turn before all earlier ones have ended. Whoever finds a claim without a mark
 * follows its change and marks it. If there is no change after a while, they *void* the turn, with
 * a job of that id that does nothing; its owner, if alive, claims another.
 *
 * One thread uses a ledger at a time. */
#ifndef WAREHOUSE_BIGQUERY_REPLAY_LEDGER_H
#define WAREHOUSE_BIGQUERY_REPLAY_LEDGER_H
#include "base/uuid.h"
#include "warehouse/bigquery/table.h"

/* All zeros, but for `table`, is a ledger that has not been read. */
struct ledger {
    struct bigquery *table;
    json_t *records; /* An array for each name, from the turns that were done. */

    struct arena arena;
    struct address address;
    struct uuid scope; /* Of job ids. Empty until the ledger's table is found. */
    int64_t read;      /* The last turn that `records` accounts for. */
    int64_t claimed;   /* The last turn whose claim is known to have ended. */
    int voided;        /* The turns that this process has voided. */
};

/* All zeros is no turn. */
struct epoch {
    int64_t number;
    struct uuid owner;
    const char *name; /* Of the ledger. */
    char *record;
    char *sql; /* The change, or NULL if there is only the record. */
};

void ledger_release(struct ledger *ledger);
/* Brings `records` up to date. If the table is open for writing, that ends the turn in progress. */
MUST_CHECK enum status ledger_read(struct ledger *ledger, struct error *err);
/* Makes the ledger's table if it is absent. */
MUST_CHECK enum status ledger_create(struct ledger *ledger, struct error *err);

/* The turn that follows what was last read. Takes `record` and `sql`. */
struct epoch ledger_next_epoch(const struct ledger *ledger, const char *name, char *record,
                               char *sql);
void epoch_release(struct epoch *epoch);
/* Plays a turn, and gives a new reference to the change's job, if there is one. STATUS_CONFLICT:
 * the turn was another's, or was voided. Once its outcome is certain, the turn is released; until
 * then, calling again goes on with it. */
MUST_CHECK enum status ledger_play(struct ledger *ledger, struct epoch *epoch, json_t **job,
                                   struct error *err);
#endif
