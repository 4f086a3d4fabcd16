#include "warehouse/lake/change/change.h"

#include "base/log.h"
#include "base/output.h"
#include "warehouse/lake/change/revision.h"
#include "warehouse/lake/maintenance/rewrite_pool.h"
#include "warehouse/lake/mask.h"
#include "warehouse/lake/transaction.h"

#include <inttypes.h>

enum { MAX_PLANS = 10 };

struct revisions {
    VEC_MEMBERS(struct revision *);
};

struct changer {
    struct lake *lake;
    /* All are kept to the end, since new files point to the columns of the plan that wrote them. */
    VEC(struct change_plan *) plans;
    struct revisions revisions; /* One for each file that the last plan selected. */
};

/* The threads that prepare the files which no earlier plan has. */
struct crew {
    const struct change_plan *plan;
    struct revisions tasks;
    uint64_t total_bytes;

    pthread_mutex_t lock; /* Guards the rest. */
    size_t next;
    uint64_t rows_read, bytes_read;
    struct metrics_spool *spool;
    enum status status;
    struct error *err;
};

static void note_prepared(struct crew *crew, const struct revision *revision)
{
    const struct maintenance_resources *resources = crew->plan->request->resources;
    VEC_EACH (file, &revision->written)
        if (!(*file)->spool)
            metrics_spool_offer(crew->spool, *file);
    crew->rows_read += (uint64_t)revision->rows;
    crew->bytes_read += (uint64_t)revision->file->size_bytes;
    if (resources->on_progress)
        resources->on_progress(resources->context, crew->rows_read, crew->bytes_read,
                               crew->total_bytes);
}

static void *work(void *context)
{
    struct crew *crew = context;
    const struct change_plan *plan = crew->plan;
    struct lake_reader *finder =
        lake_reader_new(plan->how.lake->store, plan->how.lake->retry, plan->examined);
    lake_reader_limit(finder, plan->how.reader_bytes);
    pthread_mutex_lock(&crew->lock);
    while (crew->status == STATUS_OK && crew->next < crew->tasks.count) {
        struct revision *revision = crew->tasks.items[crew->next++];
        pthread_mutex_unlock(&crew->lock);
        struct error err = ERROR_INIT;
        enum status status = revision_prepare(revision, plan, finder, &err);
        pthread_mutex_lock(&crew->lock);
        if (status == STATUS_OK) {
            note_prepared(crew, revision);
        } else if (crew->status == STATUS_OK) {
            crew->status = status;
            *crew->err = err;
        }
    }
    pthread_mutex_unlock(&crew->lock);
    lake_reader_free(finder);
    return NULL;
}

static bool is_reusable(const struct revision *revision, const struct change_plan *plan,
                        const struct live_file *file, int64_t max_age)
{
    struct error ignored;
    return live_file_is_unchanged(revision->file, file) &&
           (plan->writes_masks || revision->fate != FILE_MASKED) &&
           staged_check_age(&revision->written, max_age, &ignored) == STATUS_OK &&
           staged_check_columns(&revision->written, plan->selection.columns, &ignored) == STATUS_OK;
}

static bool must_be_read(const struct change_plan *plan, const struct live_file *file)
{
    const struct row_editor *editor = plan->editor;
    if (editor && editor->may_concern && !editor->may_concern(editor->context, file))
        return false;
    return selection_has(&plan->selection, file) || may_hide_matches(plan, file);
}

/* Makes `revisions` those of the plan's files, and gives the new ones to the crew. */
static void assign_files(struct changer *changer, struct crew *crew)
{
    const struct row_selection *selection = &crew->plan->selection;
    int64_t max_age = lake_max_write_age(lake_lock(changer->lake));
    pthread_mutex_unlock(&changer->lake->lock);
    struct map earlier = MAP_INIT;
    VEC_EACH (revision, &changer->revisions)
        map_put(&earlier, view_of((*revision)->file->key), *revision);
    changer->revisions.count = 0;

    struct revision *revision;
    VEC_EACH (file, &selection->files) {
        if (!must_be_read(crew->plan, file))
            continue;
        revision = map_get(&earlier, view_of(file->key));
        if (revision && is_reusable(revision, crew->plan, file, max_age)) {
            map_remove(&earlier, view_of(file->key));
        } else {
            revision = revision_new(crew->plan, file);
            vec_push(&crew->tasks, revision);
            crew->total_bytes += (uint64_t)file->size_bytes;
        }
        vec_push(&changer->revisions, revision);
    }
    for (size_t cursor = 0; (revision = map_next(&earlier, &cursor));)
        revision_free(revision, changer->lake->store);
    map_release(&earlier, NULL);
}

static enum status prepare_files(struct changer *changer, struct change_plan *plan,
                                 struct error *err)
{
    struct crew crew = {plan, .lock = PTHREAD_MUTEX_INITIALIZER, .spool = metrics_spool_new(),
                        .err = err};
    assign_files(changer, &crew);
    work_together(rewrite_share_resources(&plan->how, plan->request->resources, crew.tasks.count),
                  work, &crew);
    metrics_spool_release(crew.spool);
    vec_release(&crew.tasks);
    pthread_mutex_destroy(&crew.lock);
    return crew.status;
}

static enum status choose_columns(struct change_plan *plan, struct error *err)
{
    struct row_selection *selection = &plan->selection;
    struct arena *arena = &selection->files.arena;
    const struct row_editor *editor = plan->editor;
    plan->how.columns = selection->columns;
    plan->examined = condition_columns(arena, &selection->condition, selection->columns);
    if (!editor)
        return STATUS_OK;
    const struct field *wanted;
    enum status status = editor->start(editor->context, selection->columns, &wanted, err);
    for (size_t i = 0; status == STATUS_OK && i < wanted->child_count; i++)
        plan->examined = field_with_child(
            arena, plan->examined, field_child(selection->columns, wanted->children[i]->name));
    return status;
}

static struct row_result add_up(const struct revisions *revisions)
{
    struct row_result result = {0};
    VEC_EACH (each, revisions) {
        const struct revision *revision = *each;
        result.rows += revision->changed_rows;
        file_totals_add(&result.scanned, revision->file->size_bytes);
        if (revision->fate == FILE_MASKED)
            file_totals_add(&result.masked, revision->file->size_bytes);
        if (revision->fate != FILE_REMOVED)
            continue;
        file_totals_add(&result.removed, revision->file->size_bytes);
        result.added.files += (int64_t)revision->written.count;
        result.added.bytes += revision->written.bytes;
    }
    return result;
}

static enum status commit_changes(struct changer *changer, const struct change_plan *plan,
                                  struct error *err)
{
    struct lake_transaction *transaction = lake_begin(changer->lake);
    VEC(const struct live_file *) removed = {0};
    /* Leaving rows out keeps the others in order. */
    bool is_clustered = !plan->editor && changer->lake->clustering.keys.count;
    VEC_EACH (revision, &changer->revisions) {
        VEC_EACH (file, &(*revision)->written)
            staged_add(&transaction->staged, *file);
        if ((*revision)->fate != FILE_REMOVED)
            continue;
        vec_push(&removed, (*revision)->file);
        is_clustered &= (*revision)->file->is_clustered;
    }
    struct lake_change commit = {.kind = CHANGE_OVERWRITE,
                                 .operation = plan->request->operation,
                                 .is_clustered = is_clustered,
                                 .removed = removed.items,
                                 .removed_count = removed.count,
                                 .listed = &plan->selection.files};
    enum status status = lake_commit(transaction, &commit, err);

    /* Both the transaction and the revisions list the new files. Only one of them may own those. */
    if (status == STATUS_CONFLICT && !transaction->pending.may_have_landed) {
        vec_release(&transaction->staged);
    } else {
        VEC_EACH (revision, &changer->revisions)
            vec_release(&(*revision)->written);
    }
    if (status == STATUS_CONFLICT && transaction->pending.may_have_landed)
        while (changer->revisions.count)
            revision_free(changer->revisions.items[--changer->revisions.count],
                          changer->lake->store);
    if (status != STATUS_OK && transaction->pending.may_have_landed)
        error_hint(err, "it is safe to run the command again");
    transaction_free(&transaction->base);
    vec_release(&removed);
    return status;
}

static enum status check_may_change(struct lake *lake, struct error *err)
{
    if (!lake->format->check_may_remove)
        return STATUS_OK;
    enum status status = lake->format->check_may_remove(lake_lock(lake), CHANGE_OVERWRITE, err);
    pthread_mutex_unlock(&lake->lock);
    return status;
}

static enum status run_plan(struct changer *changer, struct change_plan *plan,
                            struct row_result *out, struct error *err)
{
    enum status status =
        lake_select(changer->lake, plan->request->where, NULL, &plan->selection, err);
    if (status == STATUS_OK)
        status = choose_columns(plan, err);
    plan->writes_masks = status == STATUS_OK && !plan->editor && !plan->request->rewrites_files &&
                         lake_wants_masks(changer->lake, PROPERTY_DELETE_MODE);
    struct error refusal = ERROR_INIT;
    enum status permission = check_may_change(changer->lake, &refusal);
    plan->only_counts = plan->request->dry_run || permission != STATUS_OK;
    if (status == STATUS_OK)
        status = prepare_files(changer, plan, err);
    struct row_result result = add_up(&changer->revisions);
    bool has_changes = result.removed.files || result.masked.files;
    if (status == STATUS_OK && has_changes && permission != STATUS_OK) {
        *err = refusal;
        error_prefix(err, "cannot change %" PRId64 " row%s of '%s'", result.rows,
                     plural(result.rows), changer->lake->warehouse.name);
        return permission;
    }
    result.commits = has_changes && !plan->only_counts;
    if (status == STATUS_OK && result.commits)
        status = commit_changes(changer, plan, err);
    if (status == STATUS_OK)
        *out = result;
    return status;
}

enum status lake_change_rows(struct lake *lake, const struct row_request *request,
                             const struct row_editor *editor, struct row_result *out,
                             struct error *err)
{
    struct changer changer = {.lake = lake};
    enum status status;
    do {
        if (changer.plans.count)
            log_note("%s; planning again", err->text);
        struct change_plan *plan = xmalloc(sizeof *plan);
        *plan = (struct change_plan){request, editor,
                                     .how = {.lake = lake, .file_bytes = lake->target.file_bytes}};
        vec_push(&changer.plans, plan);
        status = run_plan(&changer, plan, out, err);
    } while (status == STATUS_CONFLICT && changer.plans.count < MAX_PLANS);
    if (status == STATUS_CONFLICT)
        error_hint(err, "no row was changed, because other writers keep replacing these files; "
                        "try again later, or narrow --where");

    VEC_EACH (revision, &changer.revisions) {
        for (size_t i = 0; status == STATUS_OK && editor && i < editor->tally_count; i++)
            editor->tallies[i] += (*revision)->tallies[i];
        revision_free(*revision, lake->store);
    }
    VEC_EACH (plan, &changer.plans) {
        selection_release(&(*plan)->selection);
        free(*plan);
    }
    vec_release(&changer.revisions);
    vec_release(&changer.plans);
    return status;
}
