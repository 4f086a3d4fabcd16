/* The counts in a snapshot's summary. */
#ifndef WAREHOUSE_ICEBERG_SUMMARY_H
#define WAREHOUSE_ICEBERG_SUMMARY_H
#include "base/compiler.h"

#include <jansson.h>

#define SUMMARY_OPERATION "firn.operation"

enum count {
    COUNT_DATA_FILES,
    COUNT_ROWS,
    COUNT_BYTES,
    COUNT_DELETE_FILES,
    COUNT_POSITION_FILES,
    COUNT_POSITIONS,
    COUNT_VALUE_FILES,
    COUNT_VALUES,
    COUNTS,
};

struct snapshot_totals {
    int64_t counts[COUNTS];
};

/* Counts the "data_file" of a manifest's entry. */
void totals_add(struct snapshot_totals *totals, const json_t *file);

/* A new reference to the summary of a snapshot. NULL if it has none, or is NULL itself. */
json_t *snapshot_summary(const json_t *snapshot);
/* `parent` may be NULL. */
json_t *summary_new(const json_t *parent, const struct snapshot_totals *added,
                    const struct snapshot_totals *removed);
/* Notes how a rollback's files differ from those of the snapshot that was current, which is not its
 * parent. */
void summary_note_restored(json_t *summary, const struct snapshot_totals *added,
                           const struct snapshot_totals *removed);
/* What the commit changed for the table's readers. */
void summary_read(const json_t *summary, struct snapshot_totals *added,
                  struct snapshot_totals *removed);
#endif
