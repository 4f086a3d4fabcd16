/* A commit that expires snapshots on its way deletes no file, so their manifest lists outlive them.
 * Each list is named for its snapshot and records the parent's id. That leads from the oldest
 * snapshot of the metadata back through the dropped ones. A vacuum then knows that their files were
 * committed, and need not wait until those are old enough to be orphans. */
#ifndef WAREHOUSE_ICEBERG_DROPPED_H
#define WAREHOUSE_ICEBERG_DROPPED_H
#include "warehouse/iceberg/table.h"

/* Appends a stand-in to the array `out` for each dropped snapshot that was replaced by the time
 * `until`. It has only a "manifest-list". The search ends at the lists written before `from`. */
MUST_CHECK enum status find_dropped_snapshots(struct iceberg *table, int64_t from, int64_t until,
                                              json_t *out, struct error *err);
#endif
