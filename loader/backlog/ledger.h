/* The table's record of the failed events that are settled. Each commit of a retry adds one record
 * to the ledger FAILED_LEDGER (warehouse/replay.h). This is a stored format:
 *
 *     {"version": 1, "id": UUID, "settled": {DIGEST: BITS, ...}}
 *
 * An entry describes the first N events of a file. DIGEST is a hash of their identities in order,
 * and BITS has a bit for each of them, lowest bit first, set if the event is settled. Both are
 * Base64. No file is named, so an entry still holds after its file was renamed, compressed or
 * appended to. It holds nothing of an event's values. */
#ifndef LOADER_BACKLOG_LEDGER_H
#define LOADER_BACKLOG_LEDGER_H
#include "loader/backlog/backlog.h"
#include "loader/replay/coverage.h"

/* The identity of an event with this mark, or with these bytes if it has no mark. */
struct row_key failed_identity(struct view mark_or_bytes);
/* Settles the items that the table's ledger has. */
MUST_CHECK enum status failed_ledger_apply(struct backlog *backlog, struct warehouse *table,
                                           struct error *err);
/* A new record that says that the events with these identities are settled. */
json_t *failed_ledger_record(const struct backlog *backlog, const struct key_set *identities);
/* The `record` of a batch whose `context` is such a record. */
enum status failed_ledger_give_record(void *record, const json_t *records, json_t **out,
                                      struct error *err);
/* Comes before a purge of other events than the table's settled ones, as in an erasure. The purge
 * will move settled events to other places in their files, so this commits a record of those
 * places, if there are any. It adds to `*commits`. */
MUST_CHECK enum status failed_ledger_prepare_purge(const struct backlog *to_purge,
                                                   struct warehouse *table, int64_t *commits,
                                                   struct error *err);
#endif
