#include "warehouse/lake/maintenance/policy.h"

#include "base/clock.h"
#include "warehouse/lake/maintenance/optimize.h"
#include "warehouse/lake/maintenance/vacuum.h"

/* Returns false at once if `*next_at` has not come. Otherwise it also sets `*next_at` to when to
 * ask again, and fills in the lease that the work must win. */
static bool is_due(struct lake *lake, const char *mark, int64_t every, int64_t *next_at,
                   struct last_run *lease)
{
    int64_t now = clock_now();
    if (!every || now < *next_at)
        return false;
    *lease = (struct last_run){mark, now, .is_lease = true, .previous = last_run_read(lake, mark)};
    /* A time far ahead came from a clock that was wrong. */
    bool is_recent = lease->previous > now - every && lease->previous < now + every;
    *next_at = (is_recent ? lease->previous : now) + every;
    return !is_recent;
}

static enum status optimize_if_due(struct lake *lake, int64_t every,
                                   const struct maintenance_resources *resources,
                                   struct policy_result *out, struct error *err)
{
    struct auto_optimize automatic;
    if (!is_due(lake, MARK_OPTIMIZED, every, &out->optimize_at, &automatic.lease))
        return STATUS_OK;
    int64_t now = automatic.lease.time, arranged_at = last_run_read(lake, MARK_ARRANGED);
    automatic.loaded_after = MAX(now - MICROS_PER_DAY - every, arranged_at);
    automatic.ripe_at = now - every;
    enum status status = lake_optimize(lake, &(struct optimize_request){0}, &automatic, resources,
                                       &out->optimized, err);
    if (automatic.ripe_at > now - every)
        out->optimize_at = MIN(automatic.ripe_at, now) + every;
    return status;
}

enum status lake_maintain(struct warehouse *warehouse, const struct maintenance_policy *policy,
                          const struct maintenance_resources *resources, struct policy_result *out,
                          struct error *err)
{
    struct lake *lake = lake_lock(warehouse);
    enum status status = lake_unlock(lake, lake_refresh(lake, err), "read", err);
    if (status == STATUS_OK)
        status = optimize_if_due(lake, policy->optimize_every, resources, out, err);
    struct last_run lease;
    if (status == STATUS_OK &&
        is_due(lake, MARK_VACUUMED, policy->vacuum_every, &out->vacuum_at, &lease))
        status = lake_vacuum(lake, &policy->vacuum, &lease, resources, &out->vacuumed, err);
    return status;
}
