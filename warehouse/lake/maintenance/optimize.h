/* Optimizing a lake table: plans, until one is empty. */
#ifndef WAREHOUSE_LAKE_MAINTENANCE_OPTIMIZE_H
#define WAREHOUSE_LAKE_MAINTENANCE_OPTIMIZE_H
#include "warehouse/lake/maintenance/last_run.h"
#include "warehouse/lake/maintenance/plan.h"
#include "warehouse/maintenance.h"

/* How the policy narrows a plain optimize. */
struct auto_optimize {
    int64_t loaded_after; /* Only files with rows that were loaded since. */
    /* Nothing is done unless some file was loaded by this time. If none was, it is moved on to
     * when the oldest was. */
    int64_t ripe_at;
    struct last_run lease;
};

/* `automatic` is NULL for a command. */
MUST_CHECK enum status lake_optimize(struct lake *lake, const struct optimize_request *request,
                                     struct auto_optimize *automatic,
                                     const struct maintenance_resources *resources,
                                     struct optimize_result *out, struct error *err);
/* What a request plans by. */
struct plan_rules optimize_rules(const struct lake *lake, const struct optimize_request *request);
#endif
