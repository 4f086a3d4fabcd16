/* Expiring a lake table's old versions, and deleting the files that no other version needs. */
#ifndef WAREHOUSE_LAKE_MAINTENANCE_VACUUM_H
#define WAREHOUSE_LAKE_MAINTENANCE_VACUUM_H
#include "warehouse/lake/maintenance/last_run.h"
#include "warehouse/maintenance.h"

/* `lease` is NULL for a command. With one, the vacuum runs only if there is enough to do and this
 * instance wins the lease. */
MUST_CHECK enum status lake_vacuum(struct lake *lake, const struct vacuum_request *request,
                                   struct last_run *lease,
                                   const struct maintenance_resources *resources,
                                   struct vacuum_result *out, struct error *err);
#endif
