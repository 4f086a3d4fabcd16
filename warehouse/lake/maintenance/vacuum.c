/* The order of the steps is what makes this safe beside other writers:
 *
 * 1. List the files, and read which of them the old versions name. A file that appears later is
 *    never deleted.
 * 2. Expire the old versions, with a commit. A rollback to one of them lands before it, or fails.
 * 3. Load the table again, and read what every version that is left needs.
 * 4. Delete the listed files that none needs, if an expired version named them or they are too old
 *    for any writer to commit.
 * 5. If people were erased from the table, delete what else describes the expired versions.
 *
 * A failure before step 4 deletes nothing. What a crash leaves is taken as orphans later. */
#include "warehouse/lake/maintenance/vacuum.h"

#include "base/clock.h"
#include "base/json_members.h"
#include "base/map.h"
#include "base/saturate.h"
#include "warehouse/lake/erasures.h"
#include "warehouse/lake/maintenance/inventory.h"
#include "warehouse/lake/maintenance/rewrite_pool.h"
#include "warehouse/lake/replay/ledger.h"
#include "warehouse/lake/side_file.h"

#include <strings.h>

enum { DELETING_THREADS = 16 }; /* In a bucket, each mostly waits for an answer. */

struct vacuum {
    struct lake *lake;
    const struct vacuum_request *request;
    struct retention retention;
    int64_t orphans_before;
    struct inventory inventory;

    struct map expired; /* Keys. */
    /* Names without their folders, so that a path which is spelled in some other way than the
     * store's still protects its file. */
    struct map needed;
    json_t *ledgers; /* The marks of the ledgers that are needed, each set of them once. */
    int64_t expired_versions;
};

static struct view name_of(const char *key)
{
    const char *slash = strrchr(key, '/');
    return view_of(slash ? slash + 1 : key);
}

static void note_file(void *context, const char *key, bool is_kept)
{
    struct vacuum *vacuum = context;
    if (is_kept)
        map_put(&vacuum->needed, name_of(key), vacuum);
    else
        map_put(&vacuum->expired, view_of(key), vacuum);
}

static void note_marks(void *context, const json_t *marks, bool is_kept)
{
    struct vacuum *vacuum = context;
    json_t *ledgers = json_object(), *id;
    const char *name;
    json_object_foreach ((json_t *)marks, name, id)
        if (is_kept && view_starts(view_of(name), VIEW(LEDGER_MARK_PREFIX)))
            json_object_set(ledgers, name, id);
    char *text = json_text(ledgers);
    json_object_set_new(vacuum->ledgers, text, ledgers);
    free(text);
}

static void note_skipped(void *context, int64_t since)
{
    struct vacuum *vacuum = context;
    vacuum->orphans_before = MIN(vacuum->orphans_before, since);
}

static void note_side_file(void *context, const char *key)
{
    note_file(context, key, true);
}

static enum status visit(struct vacuum *vacuum, struct retention retention, int64_t *expired,
                         struct error *err)
{
    struct lake *lake = vacuum->lake;
    struct version_visitor visitor = {.context = vacuum, .file = note_file, .marks = note_marks};
    if (vacuum->request->is_estimate && vacuum->request->dry_run)
        visitor.skipped = note_skipped;
    const char *may_collect = member_text(lake->properties, "gc.enabled");
    if (*may_collect && strcasecmp(may_collect, "true") != 0) {
        error_set(err, "its property 'gc.enabled' is false, so other tables may use its files");
        error_hint(err, "set that property to true if none does");
        return STATUS_SETUP;
    }
    map_release(&vacuum->needed, NULL);
    json_object_clear(vacuum->ledgers);
    *expired = 0;
    enum status status = lake->format->visit_versions(lake, retention, &visitor, expired, err);
    note_marks(vacuum, lake->stored_marks, true);
    struct side_file_visitor side_files = {note_side_file, vacuum};
    /* A source deletes its own side files when it is done with them, so earlier versions have none
     * to keep. */
    if (status == STATUS_OK)
        status = side_files_of_sources(lake, lake->stored_marks, side_files, err);
    if (status == STATUS_OK && !json_equal(lake->marks, lake->stored_marks))
        status = side_files_of_sources(lake, lake->marks, side_files, err);
    side_file_visit(lake, SIDE_ERASURES, lake_erasure_revision(lake), NULL, side_files);
    const char *text;
    json_t *marks;
    json_object_foreach (vacuum->ledgers, text, marks)
        if (status == STATUS_OK)
            status = lake_ledger_files(lake, marks, side_files, err);
    return status;
}

static enum status survey(struct lake *lake, void *context, bool *lost, struct error *err)
{
    (void)lake;
    struct vacuum *vacuum = context;
    *lost = false;
    return visit(vacuum, vacuum->retention, &vacuum->expired_versions, err);
}

/* This is a step of its own, because the survey may take longer than the time between a stream's
 * commits, and would then always lose to them. */
static enum status expire(struct lake *lake, void *context, bool *lost, struct error *err)
{
    const struct vacuum *vacuum = context;
    bool unsure = false; /* The next attempt finds those versions gone, or tries again. */
    return lake_try(lake->format->try_expire(lake, vacuum->retention, &unsure, err), lost);
}

static enum status index_remains(struct lake *lake, void *context, bool *lost, struct error *err)
{
    (void)lake;
    int64_t none;
    *lost = false;
    return visit(context, (struct retention){.since = 0, .count = INT64_MAX}, &none, err);
}

static enum status purge_expired(struct lake *lake, void *context, bool *lost, struct error *err)
{
    (void)context;
    *lost = false;
    return lake_erasure_revision(lake) ? lake->format->purge_expired(lake, err) : STATUS_OK;
}

static enum status update(struct vacuum *vacuum, lake_attempt *attempt, struct error *err)
{
    struct lake *lake = lake_lock(vacuum->lake);
    return lake_unlock(lake, lake_update(lake, attempt, vacuum, err), "vacuum", err);
}

struct retention lake_retention(const struct lake *lake, int64_t retain, int64_t retain_last)
{
    int64_t now = clock_now();
    if (retain < 0)
        retain = MAX(lake->retained_micros, DEFAULT_RETENTION);
    return (struct retention){
        .since = now - MIN(retain, now),
        .count = retain_last ? retain_last : MAX(lake->retained_versions, 1),
    };
}

static void choose_times(struct vacuum *vacuum)
{
    const struct vacuum_request *request = vacuum->request;
    struct lake *lake = lake_lock(vacuum->lake);
    int64_t now = clock_now(), write_age = lake_max_write_age(lake);
    vacuum->retention = lake_retention(lake, request->retain, request->retain_last);
    /* The margin is for clocks, and for a commit that has just passed its check of the age. */
    int64_t longest_write = saturating_add(write_age, write_age / 100);
    vacuum->orphans_before = MIN(vacuum->retention.since, saturating_sub(now, longest_write));
    pthread_mutex_unlock(&lake->lock);
}

enum verdict { VERDICT_KEEP, VERDICT_EXPIRED, VERDICT_ORPHAN };

static enum verdict judge(const struct vacuum *vacuum, const struct inventory_file *file)
{
    if (map_get(&vacuum->needed, name_of(file->key)))
        return VERDICT_KEEP;
    if (map_get(&vacuum->expired, view_of(file->key)))
        return VERDICT_EXPIRED;
    bool is_old = file->modified_at > 0 && file->modified_at < vacuum->orphans_before;
    bool is_known = is_temporary_file(file->key) || is_side_file(vacuum->lake, file->key) ||
                    vacuum->lake->format->may_be_orphan(vacuum->lake, file->key);
    return is_old && is_known ? VERDICT_ORPHAN : VERDICT_KEEP;
}

/* Taking the lease commits a version. If one expired version were enough, each vacuum would cause
 * the next, even on an idle table. */
static bool is_worthwhile(const struct vacuum *vacuum)
{
    VEC_EACH (file, &vacuum->inventory)
        if (judge(vacuum, file) == VERDICT_ORPHAN)
            return true;
    return vacuum->expired_versions > 1;
}

static enum status delete_file(const struct lake *lake, const char *key, struct error *err)
{
    struct retry retry = {.policy = lake->retry};
    enum status status;
    do
        status = lake->store->ops->remove(lake->store, key, err);
    while (retry_again(&retry, status, err));
    return status;
}

struct sweep {
    const struct vacuum *vacuum;
    const struct maintenance_resources *resources;
    bool takes_versions; /* True: only Iceberg's metadata.json files. False: only the others. */

    pthread_mutex_t lock; /* Guards the rest. */
    size_t next;
    struct vacuum_result *result;
    enum status status;
    struct error *err;
};

static void *sweep_files(void *context)
{
    struct sweep *sweep = context;
    const struct vacuum *vacuum = sweep->vacuum;
    const struct vacuum_request *request = vacuum->request;
    pthread_mutex_lock(&sweep->lock);
    while (sweep->status == STATUS_OK && sweep->next < vacuum->inventory.count) {
        const struct inventory_file *file = &vacuum->inventory.items[sweep->next++];
        bool is_version = strstr(file->key, ".metadata.json");
        enum verdict verdict =
            is_version == sweep->takes_versions ? judge(vacuum, file) : VERDICT_KEEP;
        if (verdict == VERDICT_KEEP)
            continue;
        pthread_mutex_unlock(&sweep->lock);
        struct error err = ERROR_INIT;
        enum status status = maintenance_check_stop(sweep->resources, &err);
        if (status == STATUS_OK && !request->dry_run)
            status = delete_file(vacuum->lake, file->key, &err);
        pthread_mutex_lock(&sweep->lock);
        if (status != STATUS_OK) {
            sweep->status = status;
            *sweep->err = err;
            break;
        }
        bool is_orphan = verdict == VERDICT_ORPHAN;
        file_totals_add(is_orphan ? &sweep->result->orphans : &sweep->result->expired,
                        file->size_bytes);
        if (request->on_file)
            request->on_file(request->context, file->key, file->size_bytes, is_orphan);
    }
    pthread_mutex_unlock(&sweep->lock);
    return NULL;
}

static enum status sweep(const struct vacuum *vacuum, const struct maintenance_resources *resources,
                         struct vacuum_result *out, struct error *err)
{
    struct sweep sweep = {vacuum, resources, .lock = PTHREAD_MUTEX_INITIALIZER, .result = out,
                          .err = err};
    out->expired_versions = vacuum->expired_versions;
    work_together(vacuum->request->dry_run ? 1 : DELETING_THREADS, sweep_files, &sweep);
    /* One by one and oldest first: writers rely on there being no gap among them. */
    sweep.takes_versions = true;
    sweep.next = 0;
    sweep_files(&sweep);
    pthread_mutex_destroy(&sweep.lock);
    return sweep.status;
}

static enum status run(struct vacuum *vacuum, struct last_run *lease,
                       const struct maintenance_resources *resources, struct vacuum_result *out,
                       struct error *err)
{
    bool dry_run = vacuum->request->dry_run;
    enum status status = update(vacuum, survey, err);
    if (status == STATUS_OK && lease) {
        if (!is_worthwhile(vacuum))
            return STATUS_OK;
        struct lake_change change = {.kind = CHANGE_REARRANGE, .operation = "vacuum"};
        last_run_attach(lease, &change);
        status = lake_commit_metadata(vacuum->lake, &change, err);
        if (lease->is_overtaken)
            return STATUS_OK;
        if (status == STATUS_OK) /* One more version may have to go. */
            status = update(vacuum, survey, err);
    }
    if (status == STATUS_OK)
        status = maintenance_check_stop(resources, err);
    if (status == STATUS_OK && !dry_run)
        status = update(vacuum, expire, err);
    if (status == STATUS_OK && !dry_run)
        status = update(vacuum, index_remains, err);
    if (status == STATUS_OK)
        status = sweep(vacuum, resources, out, err);
    if (status == STATUS_OK && !dry_run && vacuum->lake->format->purge_expired)
        status = update(vacuum, purge_expired, err);
    return status;
}

enum status lake_vacuum(struct lake *lake, const struct vacuum_request *request,
                        struct last_run *lease, const struct maintenance_resources *resources,
                        struct vacuum_result *out, struct error *err)
{
    struct vacuum vacuum = {.lake = lake, .request = request, .ledgers = json_object()};
    choose_times(&vacuum);
    enum status status =
        inventory_take(lake, request->is_estimate && request->dry_run, &vacuum.inventory, err);
    if (status == STATUS_OK)
        status = run(&vacuum, lease, resources, out, err);
    else
        error_prefix(err, "cannot vacuum '%s'", lake->warehouse.name);
    inventory_release(&vacuum.inventory);
    json_decref(vacuum.ledgers);
    map_release(&vacuum.expired, NULL);
    map_release(&vacuum.needed, NULL);
    return status;
}
