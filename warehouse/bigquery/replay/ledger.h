/* The ledgers of a table's replays, in a table beside it.
 *
 * BigQuery cannot change two tables in one step while a stream writes to one of them. But it never
 * runs a job id twice, and it remembers how each job ended. So the commits of all replays into a
 * table are numbered, and each such *epoch* (a "turn" in the docs, the messages and the ledger's
 * table) has two jobs whose ids follow from its number:
 *
 *   1. The *claim* job inserts the epoch's record. Whoever submits it first owns the epoch.
 *   2. The *change* job alters the events. The record counts if, and only if, this job succeeds.
 *
 * Afterwards a *mark* is stored, which says how the change ended, so that nobody has to ask
 * BigQuery about that job again.
 *
 * No epoch is claimed before all earlier ones have ended. A process that finds a claim without a
 * mark waits for its change job, and stores the mark. If no change job appears for a while, the
 * process *voids* the epoch: it submits a job with that id which does nothing. The epoch's owner,
 * if still alive, then claims another.
 *
 * One thread uses a ledger at a time. */
#ifndef WAREHOUSE_BIGQUERY_REPLAY_LEDGER_H
#define WAREHOUSE_BIGQUERY_REPLAY_LEDGER_H
#include "base/uuid.h"
#include "warehouse/bigquery/table.h"

struct ledger {
    struct bigquery *table;
    json_t *records; /* An array for each name, from the epochs that were done. */

    struct arena arena;
    struct address address;
    struct uuid scope; /* Of job ids. Empty until the ledger's table is found. */
    int64_t read;      /* The last epoch that `records` accounts for. */
    int64_t claimed;   /* The last epoch whose claim is known to have ended. */
    int voided;        /* The epochs that this process has voided. */
};

/* All zeros is no epoch. */
struct epoch {
    int64_t number;
    struct uuid owner;
    const char *name; /* Of the ledger. */
    char *record;
    char *sql; /* The change, or NULL if there is only the record. */
};

/* Borrows the table, and reads nothing yet. */
struct ledger *ledger_new(struct bigquery *table);
void ledger_free(struct ledger *ledger); /* Accepts NULL. */
/* Brings `records` up to date. If the table is open for writing, this first waits for the epoch
 * in progress to end, or voids it.
 */
MUST_CHECK enum status ledger_read(struct ledger *ledger, struct error *err);
/* Makes the ledger's table if it is absent. */
MUST_CHECK enum status ledger_create(struct ledger *ledger, struct error *err);

/* The epoch that follows what was last read. Takes `record` and `sql`. */
struct epoch ledger_next_epoch(const struct ledger *ledger, const char *name, char *record,
                               char *sql);
void epoch_release(struct epoch *epoch);
/* Runs an epoch, and gives a new reference to the change's job, if there is one. STATUS_CONFLICT:
 * the epoch was another process's, or was voided. Once its outcome is certain, the epoch is
 * released; until then, calling again goes on with it. */
MUST_CHECK enum status ledger_play(struct ledger *ledger, struct epoch *epoch, json_t **job,
                                   struct error *err);
#endif
