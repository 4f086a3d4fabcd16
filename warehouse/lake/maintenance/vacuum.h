/* Expiring a lake table's old versions, and deleting the files that no other version needs. */
#ifndef WAREHOUSE_LAKE_MAINTENANCE_VACUUM_H
#define WAREHOUSE_LAKE_MAINTENANCE_VACUUM_H
#include "warehouse/lake/maintenance/last_run.h"
#include "warehouse/maintenance.h"

/* With a `claim`, it does nothing unless there is enough to do, and it wins that claim. */
MUST_CHECK enum status lake_vacuum(struct lake *lake, const struct vacuum_request *request,
                                   struct last_run *claim,
                                   const struct maintenance_resources *resources,
                                   struct vacuum_result *out, struct error *err);
#endif
