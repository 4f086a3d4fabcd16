/* Which snapshots a retention keeps, the files that they need, and dropping the others. */
#include "base/clock.h"
#include "warehouse/iceberg/marks.h"
#include "warehouse/iceberg/paths.h"
#include "warehouse/iceberg/table.h"
#include "base/saturate.h"

static const char *const statistics_lists[] = {"statistics", "partition-statistics"};

struct selection {
    const json_t *metadata;
    struct map snapshots, kept; /* By id. */
    json_t *refs;               /* Those that have not expired. */
};

static json_t *named_in(const struct map *snapshots, const json_t *object, const char *key)
{
    int64_t id = member_number(object, key, SNAPSHOT_NONE);
    return map_get(snapshots, VIEW_OF_OBJECT(id));
}

static bool is_kept(const struct selection *selection, const json_t *naming)
{
    return named_in(&selection->kept, naming, "snapshot-id") != NULL;
}

/* `naming` is a snapshot, or something else with a "snapshot-id". */
static void keep(struct selection *selection, const json_t *naming)
{
    int64_t id = member_number(naming, "snapshot-id", SNAPSHOT_NONE);
    json_t *snapshot = map_get(&selection->snapshots, VIEW_OF_OBJECT(id));
    if (snapshot)
        map_put(&selection->kept, VIEW_OF_OBJECT(id), snapshot);
}

/* Keeps `snapshot`, and the ancestors that were the head of its branch at `since` or later. */
static void keep_branch(struct selection *selection, const json_t *snapshot,
                        struct retention retention)
{
    /* Counted, so that damaged parent ids cannot make it go round for ever. */
    for (size_t count = 1; snapshot && count <= selection->snapshots.count; count++) {
        keep(selection, snapshot);
        if ((int64_t)count >= retention.count && metadata_time(snapshot) <= retention.since)
            return;
        snapshot = named_in(&selection->snapshots, snapshot, "parent-snapshot-id");
    }
}

/* The time that lies `millis` back, or `otherwise` if that is negative. */
static int64_t time_ago(int64_t millis, int64_t otherwise)
{
    return millis < 0 ? otherwise
                      : saturating_sub(clock_now(), saturating_mul(millis, MICROS_PER_MILLI));
}

static void keep_ref(struct selection *selection, const char *name, json_t *ref,
                     struct retention retention)
{
    const json_t *head = named_in(&selection->snapshots, ref, "snapshot-id");
    int64_t max_age = member_number(ref, "max-ref-age-ms",
                                    member_amount(metadata_properties(selection->metadata),
                                                  "history.expire.max-ref-age-ms", -1));
    bool is_main = !strcmp(name, "main");
    if (!is_main && metadata_time(head) < time_ago(max_age, 0))
        return;
    json_object_set(selection->refs, name, ref);
    keep(selection, head);
    if (is_main) /* Its log tells better what the retention keeps. */
        retention = (struct retention){INT64_MAX, 1};
    if (!strcmp(member_text(ref, "type"), "branch"))
        keep_branch(selection, head,
                    (struct retention){
                        time_ago(member_number(ref, "max-snapshot-age-ms", -1), retention.since),
                        member_number(ref, "min-snapshots-to-keep", retention.count)});
}

static void keep_main(struct selection *selection, struct retention retention)
{
    const json_t *log = json_object_get(selection->metadata, "snapshot-log");
    size_t length = json_array_size(log);
    for (size_t i = 0; i < length; i++)
        if ((int64_t)(length - i) <= retention.count ||
            metadata_time(json_array_get(log, i + 1)) > retention.since)
            keep(selection, json_array_get(log, i));
    keep_branch(selection, metadata_current_snapshot(selection->metadata),
                length ? (struct retention){INT64_MAX, 1} : retention);
}

static struct selection select_kept(const struct iceberg *table, struct retention retention)
{
    const json_t *metadata = table->metadata;
    struct selection selection = {metadata, metadata_snapshots_by_id(metadata),
                                  .refs = json_object()};
    /* Until Firn's next commit, only the snapshots show that another engine has rolled back. */
    if (!json_equal(table->lake.marks, table->lake.stored_marks))
        retention.since = 0;
    keep_main(&selection, retention);
    json_t *each;
    const char *name;
    json_object_foreach (json_object_get(metadata, "refs"), name, each)
        keep_ref(&selection, name, each, retention);
    /* A young snapshot on no branch may be staged, for an audit. */
    for (size_t cursor = 0; (each = map_next(&selection.snapshots, &cursor));)
        if (metadata_time(each) >= retention.since)
            keep(&selection, each);
    return selection;
}

static void selection_release(struct selection *selection)
{
    json_decref(selection->refs);
    map_release(&selection->kept, NULL);
    map_release(&selection->snapshots, NULL);
}

struct visit {
    struct iceberg *table;
    const struct version_visitor *visitor;
    bool is_kept;
    struct map seen; /* The paths of manifests. */
};

static enum status visit_path(struct visit *visit, const char *path, struct error *err)
{
    const char *key;
    enum status status =
        path_to_key(visit->table->lake.store, visit->table->metadata, path, &key, err);
    if (status == STATUS_OK)
        visit->visitor->file(visit->visitor->context, key, visit->is_kept);
    return status;
}

static enum status visit_entry(void *visit, const struct entry *entry, struct error *err)
{
    return visit_path(visit, entry->path, err);
}

static enum status visit_snapshot(struct visit *visit, const json_t *snapshot, struct error *err)
{
    json_t *manifests, *marks = marks_among(json_object_get(snapshot, "summary"));
    visit->visitor->marks(visit->visitor->context, marks, visit->is_kept);
    json_decref(marks);
    enum status status = table_manifests(visit->table, snapshot, &manifests, err);
    if (status == STATUS_OK)
        status = visit_path(visit, member_text(snapshot, "manifest-list"), err);
    for (size_t i = 0; status == STATUS_OK && i < json_array_size(manifests); i++) {
        const json_t *manifest = json_array_get(manifests, i);
        const char *path = member_text(manifest, "manifest_path");
        if (map_get(&visit->seen, view_of(path)))
            continue;
        map_put(&visit->seen, view_of(path), visit);
        status = visit_path(visit, path, err);
        if (status == STATUS_OK)
            status = table_entries(visit->table, manifest, visit_entry, visit, err);
    }
    json_decref(manifests);
    return status;
}

/* Visits the files of the snapshots that are kept, or of those that are not. */
static enum status visit_part(struct visit *visit, const struct selection *selection,
                              struct error *err)
{
    enum status status = STATUS_OK;
    const json_t *each;
    size_t i;
    json_array_foreach (json_object_get(selection->metadata, "snapshots"), i, each)
        if (status == STATUS_OK && is_kept(selection, each) == visit->is_kept)
            status = visit_snapshot(visit, each, err);
    for (size_t list = 0; list < ARRAY_LEN(statistics_lists); list++)
        json_array_foreach (json_object_get(selection->metadata, statistics_lists[list]), i, each)
            if (status == STATUS_OK && is_kept(selection, each) == visit->is_kept)
                status = visit_path(visit, member_text(each, "statistics-path"), err);
    return status;
}

static void visit_stale(void *context, const char *key)
{
    const struct version_visitor *visitor = context;
    visitor->file(visitor->context, key, false);
}

enum status iceberg_visit_versions(struct lake *lake, struct retention retention,
                                   const struct version_visitor *visitor, int64_t *expired,
                                   struct error *err)
{
    struct iceberg *table = (struct iceberg *)lake;
    struct selection selection = select_kept(table, retention);
    *expired = (int64_t)(selection.snapshots.count - selection.kept.count);
    visitor->marks(visitor->context, lake->marks, true);
    visitor->marks(visitor->context, lake->stored_marks, true);
    /* The kept ones first, so that each manifest is read once. */
    struct visit visit = {table, visitor, .is_kept = true};
    enum status status = visit_part(&visit, &selection, err);
    visit.is_kept = false;
    if (status == STATUS_OK)
        status = visit_part(&visit, &selection, err);
    if (status == STATUS_OK && table->catalog && table->catalog->ops->visit_stale)
        status =
            table->catalog->ops->visit_stale(table->catalog, visit_stale, (void *)visitor, err);
    map_release(&visit.seen, NULL);
    selection_release(&selection);
    return status;
}

/* Takes what is not kept out of an array. With `drops_earlier`, all before it goes too. */
static void drop_expired(const struct selection *selection, json_t *next, const char *key,
                         bool drops_earlier)
{
    json_t *kept = json_array(), *each;
    size_t i;
    json_array_foreach (json_object_get(next, key), i, each) {
        if (is_kept(selection, each))
            json_array_append(kept, each);
        else if (drops_earlier)
            json_array_clear(kept);
    }
    if (json_object_get(next, key))
        json_object_set(next, key, kept);
    json_decref(kept);
}

enum status iceberg_try_expire(struct lake *lake, struct retention retention, bool *unsure,
                               struct error *err)
{
    struct iceberg *table = (struct iceberg *)lake;
    struct selection selection = select_kept(table, retention);
    json_t *next = NULL;
    if (selection.kept.count < selection.snapshots.count) {
        next = metadata_next(table->metadata);
        json_object_set(next, "refs", selection.refs);
        drop_expired(&selection, next, "snapshots", false);
        /* A gap in the log would make a time lead to a snapshot that was not current then. */
        drop_expired(&selection, next, "snapshot-log", true);
        for (size_t i = 0; i < ARRAY_LEN(statistics_lists); i++)
            drop_expired(&selection, next, statistics_lists[i], false);
        metadata_prune_schemas(next);
    }
    selection_release(&selection);
    return next ? table_try(table, next, unsure, err) : STATUS_OK;
}

/* Versions of the metadata are the catalog's business, and other folders may be anybody's. */
bool iceberg_may_be_orphan(const char *key)
{
    const char *name = strrchr(key, '/'), *suffix = strrchr(key, '.');
    bool is_data = view_starts(view_of(key), VIEW("data/"));
    if (!suffix || (!is_data && !view_starts(view_of(key), VIEW("metadata/"))))
        return false;
    return !strcmp(suffix, name[1] == '.' ? ".tmp" : is_data ? ".parquet" : ".avro");
}
