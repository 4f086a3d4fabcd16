/* What a vacuum may delete.
 *
 * Versions expire by a commit that names the oldest one kept. A rollback checks that number in the
 * version that it builds on, so of the two, one comes first and the other knows. The log itself
 * stays until it is old, since deleting it frees names that a slow writer could win. */
#include "base/clock.h"
#include "warehouse/delta/paths.h"
#include "warehouse/delta/protocol.h"
#include "warehouse/delta/table.h"

/* Moves `*version` back to the `count`th commit that the history lists, itself included; or to
 * the one before `oldest`. */
static enum status count_back(struct store *store, int64_t oldest, int64_t count, int64_t *version,
                              struct error *err)
{
    if (count > *version - oldest + 1)
        *version = oldest - 1;
    for (; *version >= oldest; --*version) {
        struct past_commit commit;
        enum status status = delta_commit_read(store, *version, COMMIT_INFO, &commit, err);
        json_decref(commit.actions);
        count -= commit.is_listed;
        if (status != STATUS_OK || count <= 0)
            return status;
    }
    return STATUS_OK;
}

/* `*kept` is the oldest version to keep. It is `*oldest` unless a listed commit expires. */
static enum status find_kept(const struct delta *table, struct retention retention, int64_t *oldest,
                             int64_t *kept, struct error *err)
{
    struct store *store = table->lake.store;
    int64_t by_count = table->snapshot.version, by_time = 0;
    enum status status = delta_oldest_version(store, &table->snapshot, oldest, err);
    if (status == STATUS_OK)
        status = delta_version_at(store, *oldest, by_count, retention.since, &by_time, err);
    if (status == STATUS_OK)
        status = count_back(store, *oldest, 1, &by_time, err);
    if (status == STATUS_OK)
        status = count_back(store, *oldest, MAX(retention.count, 1), &by_count, err);
    *kept = MIN(by_time, by_count);
    int64_t last_expired = *kept - 1;
    if (status == STATUS_OK)
        status = count_back(store, *oldest, 1, &last_expired, err);
    if (last_expired < *oldest)
        *kept = *oldest;
    return status;
}

struct tour {
    struct store *store;
    const struct version_visitor *visitor;
    int64_t oldest, kept, expired;
    bool is_kept; /* The version in hand. */
    int64_t time; /* Of its commit. */
    int64_t tombstones_kept_since;
};

static enum status visit_key(void *context, const char *key, struct error *err)
{
    (void)err;
    const struct tour *tour = context;
    tour->visitor->file(tour->visitor->context, key, tour->is_kept);
    return STATUS_OK;
}

static enum status visit_action(void *context, json_t *action, struct error *err)
{
    struct tour tour = *(struct tour *)context;
    const json_t *remove = json_object_get(action, "remove"), *file = delta_action_file(action);
    if (json_is_object(remove))
        tour.is_kept = delta_member_time(remove, "deletionTimestamp") > tour.tombstones_kept_since;
    if (!file)
        file = json_object_get(action, "cdc");
    if (!json_is_object(file))
        return STATUS_OK;
    enum status status = delta_visit_keys(tour.store, file, visit_key, &tour, err);
    return tour.is_kept ? status : STATUS_OK;
}

static void visit_marks(const struct tour *tour, json_t *marks)
{
    tour->visitor->marks(tour->visitor->context, marks, tour->is_kept);
    json_decref(marks);
}

static enum status visit_row_marks(const struct tour *tour, const struct snapshot *snapshot,
                                   struct error *err)
{
    json_t *marks;
    enum status status = delta_row_marks(tour->store, snapshot, &marks, err);
    if (status == STATUS_OK)
        visit_marks(tour, marks);
    return status;
}

/* Loads a version, and visits all that it refers to. */
static enum status visit_whole(struct tour *tour, int64_t version, enum delta_actions wanted,
                               struct snapshot *out, struct error *err)
{
    enum status status = delta_snapshot_load(tour->store, version, out, err);
    if (status == STATUS_OK)
        status = visit_row_marks(tour, out, err);
    if (status == STATUS_OK)
        status = delta_snapshot_files(tour->store, out, wanted, visit_action, tour, err);
    return status;
}

static enum status visit_commit(void *context, const struct past_commit *commit,
                                struct snapshot *snapshot, struct error *err)
{
    struct tour *tour = context;
    enum status status = STATUS_OK;
    tour->is_kept = snapshot->version >= tour->kept;
    tour->time = commit->time;
    tour->expired += commit->is_listed && !tour->is_kept;
    for (size_t i = 0; status == STATUS_OK && i < json_array_size(commit->actions); i++)
        status = visit_action(tour, json_array_get(commit->actions, i), err);
    visit_marks(tour, delta_stored_marks(snapshot));
    if (status == STATUS_OK && delta_commit_is_foreign_restore(commit->actions))
        status = visit_row_marks(tour, snapshot, err);
    if (status != STATUS_OK || snapshot->version != tour->kept || tour->kept == tour->oldest)
        return status;
    return visit_whole(tour, tour->kept, ACTIONS_ADD, snapshot, err);
}

enum status delta_visit_versions(struct lake *lake, struct retention retention,
                                 const struct version_visitor *visitor, int64_t *expired,
                                 struct error *err)
{
    const struct delta *table = (struct delta *)lake;
    struct tour tour = {.store = lake->store, .visitor = visitor};
    *expired = 0;
    /* A dry run may only have read the table, but has to understand it as a writer does. */
    enum status status = delta_protocol_check(table->snapshot.protocol, true, err);
    if (status == STATUS_OK)
        status = find_kept(table, retention, &tour.oldest, &tour.kept, err);
    if (status != STATUS_OK)
        return status;

    /* If no vacuum gave up the versions before these, only their log is gone, and a reader may
     * still be at work on one. */
    tour.is_kept = tour.kept == tour.oldest;
    tour.tombstones_kept_since = tour.is_kept && tour.oldest > delta_oldest_kept(&table->snapshot)
                                     ? clock_now() - delta_tombstone_retention(lake->properties)
                                     : INT64_MAX;
    int64_t last = table->snapshot.version;
    if (visitor->skipped && last - tour.oldest > ESTIMATE_VERSIONS) {
        /* The files of the expired versions are old enough to count as orphans. */
        status = delta_commits_count(lake->store, tour.oldest, tour.kept - 1, &tour.expired, err);
        tour.oldest = tour.kept;
        tour.is_kept = true;
        last = MIN(last, tour.kept + ESTIMATE_VERSIONS);
    }
    struct snapshot at = SNAPSHOT_INIT;
    if (status == STATUS_OK)
        status = visit_whole(&tour, tour.oldest, ACTIONS_FILES, &at, err);
    tour.tombstones_kept_since = INT64_MAX;
    if (status == STATUS_OK)
        status = delta_commits_follow(lake->store, tour.oldest, last, COMMIT_WHOLE, &at,
                                      visit_commit, &tour, err);
    if (status == STATUS_OK && last < table->snapshot.version) {
        visitor->skipped(visitor->context, tour.time);
        status = visit_whole(&tour, table->snapshot.version, ACTIONS_ADD, &at, err);
    }
    *expired = tour.expired;
    delta_snapshot_release(&at);
    return status;
}

enum status delta_try_expire(struct lake *lake, struct retention retention, bool *unsure,
                             struct error *err)
{
    struct delta *table = (struct delta *)lake;
    int64_t oldest, kept;
    enum status status = find_kept(table, retention, &oldest, &kept, err);
    if (status != STATUS_OK || kept == oldest)
        return status;
    json_t *actions = delta_commit_begin(table, "VACUUM START", json_object(), NULL);
    delta_add_txn(actions, APP_OLDEST_KEPT, "", kept);
    return delta_try(table, actions, unsure, err);
}
