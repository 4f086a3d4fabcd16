#include "warehouse/lake/maintenance/maintenance.h"

#include "base/clock.h"
#include "warehouse/lake/maintenance/optimize.h"
#include "warehouse/lake/maintenance/rollback.h"
#include "warehouse/lake/maintenance/vacuum.h"
#include "warehouse/maintenance.h"

static enum status optimize(struct warehouse *warehouse, const struct optimize_request *request,
                            const struct maintenance_resources *resources,
                            struct optimize_result *out, struct error *err)
{
    return lake_optimize((struct lake *)warehouse, request, NULL, resources, out, err);
}

static enum status rewrite_manifests(struct warehouse *warehouse, bool dry_run, struct error *err)
{
    struct lake *lake = (struct lake *)warehouse;
    if (!lake->format->has_manifests)
        return fail(err, STATUS_USAGE, "--manifests is for Iceberg tables, and '%s' has none",
                    warehouse->name);
    struct lake_change change = {
        .kind = CHANGE_REARRANGE, .operation = "optimize", .rewrites_manifests = true};
    return dry_run ? STATUS_OK : lake_commit_metadata(lake, &change, err);
}

static enum status vacuum(struct warehouse *warehouse, const struct vacuum_request *request,
                          const struct maintenance_resources *resources, struct vacuum_result *out,
                          struct error *err)
{
    return lake_vacuum((struct lake *)warehouse, request, NULL, resources, out, err);
}

static int compare_sizes(const void *a, const void *b)
{
    return COMPARE(((const struct live_file *)a)->size_bytes,
                   ((const struct live_file *)b)->size_bytes);
}

static enum status health(struct warehouse *warehouse, struct table_health *out, struct error *err)
{
    struct lake *lake = (struct lake *)warehouse;
    struct plan_rules rules = optimize_rules(lake, &(struct optimize_request){0});
    struct live_files files = {0};
    struct optimize_plan plan = {0};
    enum status status = lake_files(lake, &(struct file_query){0}, &files, err);
    out->target_bytes = rules.file_bytes;
    VEC_EACH (file, &files) {
        out->small_files += file_is_small(file, rules.file_bytes);
        out->files_with_deletes += file->deletion_count > 0;
        out->unclustered_files += rules.selection == SELECT_UNCLUSTERED && !file->is_clustered;
        vec_push(&plan.offered, file);
    }
    plan_make(&plan, &rules);
    VEC_EACH (group, &plan.groups)
        out->files_to_optimize += (int64_t)group->count;
    plan_release(&plan);

    vec_sort(&files, compare_sizes);
    if (files.count) {
        out->smallest_bytes = files.items[0].size_bytes;
        out->median_bytes = files.items[files.count / 2].size_bytes;
        out->largest_bytes = vec_last(&files)->size_bytes;
    }
    live_files_release(&files);
    return status;
}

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
    automatic.loaded_by = now - every;
    enum status status = lake_optimize(lake, &(struct optimize_request){0}, &automatic, resources,
                                       &out->optimized, err);
    if (automatic.loaded_by > now - every)
        out->optimize_at = MIN(automatic.loaded_by, now) + every;
    return status;
}

/* Automatic maintenance: optimizes and vacuums the table when the policy says that each is due. */
static enum status maintain(struct warehouse *warehouse, const struct maintenance_policy *policy,
                            const struct maintenance_resources *resources,
                            struct policy_result *out, struct error *err)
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

const struct maintenance_ops lake_maintenance_ops = {
    optimize, rewrite_manifests, vacuum, lake_rollback, health, maintain};
