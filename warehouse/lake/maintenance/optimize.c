/* One plan may leave work: the small last files of several groups can be merged, and a group that
 * lost to another writer is done again. Later plans take only files that the first one saw or that
 * were written since by this optimize, so a stream beside it cannot keep it going. */
#include "warehouse/lake/maintenance/optimize.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/saturate.h"
#include "transform/atomic.h"
#include "warehouse/condition/condition.h"
#include "warehouse/lake/maintenance/rewrite_pool.h"
#include "warehouse/lake/stored_file.h"

enum {
    MAX_PLANS = 8,
    /* In files of the target size. Small groups keep threads busy; large ones sort better. */
    MERGED_GROUP_FILES = 4,
    SORTED_GROUP_FILES = 16,
    /* For less work than this, a lease's commit costs more than two instances both doing it. */
    MIN_LEASED_BYTES = 32 << 20,
};
#define MIN_GROUP_BYTES (INT64_C(1) << 30)

struct optimizer {
    struct rewrite_job job;
    const struct optimize_request *request;
    struct auto_optimize *automatic;
    struct plan_rules rules;
    struct arena arena;
    struct condition condition;
    /* The columns whose ranges are read: the load time for an auto-optimize, and otherwise those of
     * --where, then those of --by. */
    VEC(const char *) ranged;
    struct last_run arranged;
    struct map seen; /* The keys of the files that the first plan was offered. */
};

static bool clusters(const struct lake *lake, const struct optimize_request *request)
{
    return request->arrangement == ARRANGE_AS_TABLE && lake->clustering.keys.count;
}

struct plan_rules optimize_rules(const struct lake *lake, const struct optimize_request *request)
{
    struct plan_rules rules = {
        .selection = request->all || request->by ? SELECT_ALL
                     : clusters(lake, request)   ? SELECT_UNCLUSTERED
                                                 : SELECT_SMALL,
        .file_bytes = request->file_bytes ? request->file_bytes : (int64_t)lake->target.file_bytes,
        .group_bytes = request->group_bytes,
    };
    int64_t files =
        request->by || clusters(lake, request) ? SORTED_GROUP_FILES : MERGED_GROUP_FILES;
    if (!rules.group_bytes)
        rules.group_bytes = MAX(saturating_mul(rules.file_bytes, files), MIN_GROUP_BYTES);
    return rules;
}

static struct ordering table_ordering(struct arena *arena, const struct clustering *clustering)
{
    size_t count = clustering->keys.count;
    struct sort_field *fields = arena_new(arena, struct sort_field, count);
    for (size_t i = 0; i < count; i++)
        fields[i] = (struct sort_field){clustering->keys.fields[i],
                                        clustering->descending && clustering->descending[i],
                                        clustering->nulls_last && clustering->nulls_last[i]};
    return (struct ordering){fields, count, clustering->on_curve ? CURVE_HILBERT : CURVE_NONE};
}

static enum status choose_order(struct optimizer *optimizer, struct error *err)
{
    const struct optimize_request *request = optimizer->request;
    struct rewrite_job *job = &optimizer->job;
    struct ordering *ordering = &job->how.ordering;
    job->is_clustered = clusters(job->lake, request);
    job->result->strategy = job->is_clustered ? "cluster" : "binpack";
    if (job->is_clustered)
        *ordering = table_ordering(&optimizer->arena, &job->lake->clustering);
    if (request->by || request->file_bytes) {
        optimizer->arranged = (struct last_run){.mark = MARK_ARRANGED, .time = clock_now()};
        job->last_run = &optimizer->arranged;
    }
    if (!request->by)
        return STATUS_OK;

    bool is_z = request->arrangement == ARRANGE_ZORDER;
    job->result->strategy = is_z ? "zorder" : "sort";
    return ordering_parse(&optimizer->arena, request->by, is_z ? CURVE_Z : CURVE_NONE, ordering,
                          err);
}

static enum status choose_ranges(struct optimizer *optimizer, struct error *err)
{
    struct lake *lake = lake_lock(optimizer->job.lake);
    const struct ordering *ordering = &optimizer->job.how.ordering;
    const struct field *loaded = field_child(lake->columns, LOAD_TSTAMP);
    const char *where = optimizer->request->where;
    struct condition *condition = &optimizer->condition;
    enum status status = ordering_check(ordering, lake->columns, err);
    if (status == STATUS_OK && where)
        status = condition_parse(&optimizer->arena, view_of(where),
                                 field_copy(&optimizer->arena, lake->columns), QUOTING_LOOSE,
                                 condition, err);

    if (optimizer->automatic && loaded && loaded->type == TYPE_TIMESTAMP)
        vec_push(&optimizer->ranged, LOAD_TSTAMP);
    for (size_t i = 0; i < condition->subject_count; i++)
        vec_push(&optimizer->ranged, condition->subjects[i].path);
    for (size_t i = 0; optimizer->request->by && i < ordering->count; i++)
        vec_push(&optimizer->ranged, ordering->fields[i].value.source);
    pthread_mutex_unlock(&lake->lock);
    return status;
}

static void warn_of_missing_ranges(const struct optimizer *optimizer,
                                   const struct live_files *files)
{
    for (size_t i = 0; i < optimizer->ranged.count; i++) {
        bool is_known = !files->count;
        VEC_EACH (file, files)
            is_known |= !cell_is_null(&file->ranges[i].lower) || file->ranges[i].null_count >= 0;
        if (!is_known)
            log_warning(
                "the table has no statistics of '%s', so that column cannot be used to skip files",
                optimizer->ranged.items[i]);
    }
}

/* When the file's newest row was loaded, which a rewrite does not change. For auto-optimize. */
static int64_t loaded_at(const struct optimizer *optimizer, const struct live_file *file)
{
    bool is_known = optimizer->ranged.count && !cell_is_null(&file->ranges[0].upper);
    return is_known ? file->ranges[0].upper.integer : file->added_at;
}

static bool is_offered(struct optimizer *optimizer, const struct live_file *file, bool is_first)
{
    struct view key = view_of(file->key);
    if (!is_first)
        return map_get(&optimizer->seen, key) || (optimizer->rules.selection == SELECT_SMALL &&
                                                  map_get(&optimizer->job.written, key));
    if (optimizer->automatic
            ? loaded_at(optimizer, file) <= optimizer->automatic->loaded_after
            : !condition_may_match(&optimizer->condition, file->ranges, file->row_count))
        return false;
    map_put(&optimizer->seen, key, optimizer);
    return true;
}

/* Empties the plan if its time has not come. */
static enum status lease_auto_optimize(struct optimizer *optimizer, struct optimize_plan *plan,
                                       struct error *err)
{
    struct auto_optimize *automatic = optimizer->automatic;
    int64_t oldest = INT64_MAX, bytes = 0;
    VEC_EACH (group, &plan->groups) {
        bytes = saturating_add(bytes, group->bytes);
        for (size_t i = 0; i < group->count; i++)
            oldest = MIN(oldest, loaded_at(optimizer, group->files[i]));
    }
    if (plan->groups.count && oldest > automatic->loaded_by) {
        automatic->loaded_by = oldest;
        plan->groups.count = 0;
    }
    if (!plan->groups.count || bytes < MIN_LEASED_BYTES)
        return STATUS_OK;
    struct lake_change change = {.kind = CHANGE_REARRANGE, .operation = "optimize"};
    last_run_attach(&automatic->lease, &change);
    return lake_commit_metadata(optimizer->job.lake, &change, err);
}

static void count_plan(const struct optimize_plan *plan, struct optimize_result *out)
{
    VEC_EACH (group, &plan->groups) {
        out->removed.files += (int64_t)group->count;
        out->removed.bytes = saturating_add(out->removed.bytes, group->bytes);
        out->rows = saturating_add(out->rows, group->rows);
    }
}

static enum status plan_and_rewrite(struct optimizer *optimizer, bool is_first, bool *is_done,
                                    struct error *err)
{
    struct rewrite_job *job = &optimizer->job;
    struct live_files files = {0};
    struct optimize_plan plan = {0};
    struct file_query query = {.columns = optimizer->ranged.items,
                               .column_count = optimizer->ranged.count};
    enum status status = lake_files(job->lake, &query, &files, err);
    if (status == STATUS_OK)
        status = ordering_check(&job->how.ordering, files.columns, err);
    if (status != STATUS_OK)
        goto out;
    VEC_EACH (file, &files)
        if (is_offered(optimizer, file, is_first))
            vec_push(&plan.offered, file);
    plan_make(&plan, &optimizer->rules);
    if (is_first && optimizer->automatic)
        status = lease_auto_optimize(optimizer, &plan, err);
    else if (is_first)
        warn_of_missing_ranges(optimizer, &files);

    *is_done = !plan.groups.count || optimizer->request->dry_run;
    if (optimizer->request->dry_run)
        count_plan(&plan, job->result);
    if (status == STATUS_OK && !*is_done) {
        job->how.columns = columns_for_rewriting(&files.arena, files.columns);
        status = rewrite_pool_run(job, &plan, err);
    }
out:
    plan_release(&plan);
    live_files_release(&files);
    return status;
}

static enum status rewrite_until_done(struct optimizer *optimizer, struct error *err)
{
    struct rewrite_job *job = &optimizer->job;
    bool is_done = false;
    enum status status = STATUS_OK;
    for (int plans = 0; !is_done && plans < MAX_PLANS; plans++) {
        if (status == STATUS_CONFLICT) {
            log_note("%s; planning again", err->text);
            job->commit_bytes = 0; /* Commit each group alone, so a conflict drops no other. */
        }
        status = plan_and_rewrite(optimizer, !plans, &is_done, err);
        if (job->last_run && job->last_run->is_overtaken)
            return STATUS_OK;
        is_done |= status != STATUS_OK && status != STATUS_CONFLICT;
    }
    if (status == STATUS_CONFLICT)
        error_hint(err, "other writers keep changing these files; optimize again later, or leave "
                        "them out with --where");
    return status;
}

enum status lake_optimize(struct lake *lake, const struct optimize_request *request,
                          struct auto_optimize *automatic,
                          const struct maintenance_resources *resources,
                          struct optimize_result *out, struct error *err)
{
    struct plan_rules rules = optimize_rules(lake, request);
    rules.is_automatic = automatic != NULL;
    struct optimizer optimizer = {
        .job = {.lake = lake,
                .resources = resources,
                .how = {.lake = lake, .file_bytes = (size_t)rules.file_bytes},
                .last_run = automatic ? &automatic->lease : NULL,
                .commit_bytes = rules.group_bytes / 2,
                .result = out},
        .request = request,
        .automatic = automatic,
        .rules = rules,
    };
    enum status status = choose_order(&optimizer, err);
    if (status == STATUS_OK)
        status = choose_ranges(&optimizer, err);
    if (status == STATUS_OK)
        status = rewrite_until_done(&optimizer, err);
    map_release(&optimizer.job.written, NULL);
    map_release(&optimizer.seen, NULL);
    vec_release(&optimizer.ranged);
    arena_release(&optimizer.arena);
    return status;
}
