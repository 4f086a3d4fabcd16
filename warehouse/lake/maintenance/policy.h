/* Automatic maintenance: optimizes and vacuums a lake table when the policy says that it is due. */
#ifndef WAREHOUSE_LAKE_MAINTENANCE_POLICY_H
#define WAREHOUSE_LAKE_MAINTENANCE_POLICY_H
#include "warehouse/maintenance.h"

MUST_CHECK enum status lake_maintain(struct warehouse *warehouse,
                                     const struct maintenance_policy *policy,
                                     const struct maintenance_resources *resources,
                                     struct policy_result *out, struct error *err);
#endif
