/* Which stretches of time a table's replays have loaded, as its ledgers tell. */
#ifndef LOADER_REPLAY_COVERAGE_H
#define LOADER_REPLAY_COVERAGE_H
#include "base/error.h"
#include "loader/replay/span.h"

/* The ledger of settled failed events (loader/backlog/ledger.h), which is no replay's. */
#define FAILED_LEDGER "failed"

struct warehouse;

/* Of one ledger, or of several together. All zeros is empty. */
struct coverage {
    struct spans loaded, with_failures, with_events;
    struct spans known; /* Finished or begun, even if reopened since. */
    json_t *unreadable; /* The names of such files; NULL if there are none. */
    enum unit unit;     /* Of the latest interval. */
};

/* A new object with the records of each replay's ledger. It warns of those that are lost, counts
 * them, and leaves them out, since nothing records which archive they belonged to. */
MUST_CHECK enum status coverage_read_ledgers(struct warehouse *table, json_t **out, int64_t *lost,
                                             struct error *err);
/* A ledger's "archive" or "time_column". */
const char *ledger_member(const json_t *records, const char *key);

MUST_CHECK enum status coverage_add(struct coverage *coverage, const json_t *records,
                                    struct error *err);
/* The parts of `range` that are not loaded. The caller releases them. */
struct spans coverage_missing(const struct coverage *coverage, struct span range);
void coverage_release(struct coverage *coverage);
#endif
