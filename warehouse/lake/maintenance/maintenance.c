#include "warehouse/lake/maintenance/maintenance.h"

#include "warehouse/lake/maintenance/optimize.h"
#include "warehouse/lake/maintenance/policy.h"
#include "warehouse/lake/maintenance/rollback.h"
#include "warehouse/lake/maintenance/vacuum.h"

static enum status optimize(struct warehouse *warehouse, const struct optimize_request *request,
                            const struct maintenance_resources *resources,
                            struct optimize_result *out, struct error *err)
{
    return lake_optimize((struct lake *)warehouse, request, NULL, resources, out, err);
}

static enum status rewrite_manifests(struct warehouse *warehouse, bool dry_run, struct error *err)
{
    struct lake *lake = (struct lake *)warehouse;
    if (strcmp(lake->format->name, "iceberg") != 0)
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

const struct maintenance_ops lake_maintenance_ops = {
    optimize, rewrite_manifests, vacuum, lake_rollback, health, lake_maintain};
