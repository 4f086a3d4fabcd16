/* Bringing back an earlier version of a lake table. */
#ifndef WAREHOUSE_LAKE_MAINTENANCE_ROLLBACK_H
#define WAREHOUSE_LAKE_MAINTENANCE_ROLLBACK_H
#include "warehouse/maintenance.h"

MUST_CHECK enum status lake_rollback(struct warehouse *warehouse, const char *to, bool dry_run,
                                     struct rollback_result *out, struct error *err);
#endif
