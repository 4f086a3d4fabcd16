#include "warehouse/iceberg/retention.h"

#include "base/clock.h"
#include "base/saturate.h"
#include "warehouse/iceberg/branch.h"

const char *const statistics_lists[2] = {"statistics", "partition-statistics"};

bool selection_keeps(const struct kept_snapshots *selection, const json_t *naming)
{
    return snapshot_named_in(&selection->kept, naming, "snapshot-id") != NULL;
}

void selection_keep(struct kept_snapshots *selection, const json_t *naming)
{
    int64_t id = member_number(naming, "snapshot-id", SNAPSHOT_NONE);
    json_t *snapshot = map_get(&selection->snapshots, VIEW_OF_OBJECT(id));
    if (snapshot)
        map_put(&selection->kept, VIEW_OF_OBJECT(id), snapshot);
}

/* Keeps `snapshot`, and the ancestors that were the head of its branch at `since` or later. */
static void keep_branch(struct kept_snapshots *selection, const json_t *snapshot,
                        struct retention retention)
{
    /* Counted, so that damaged parent ids cannot make it go round for ever. */
    for (size_t count = 1; snapshot && count <= selection->snapshots.count; count++) {
        selection_keep(selection, snapshot);
        if ((int64_t)count >= retention.count && metadata_time(snapshot) <= retention.since)
            return;
        snapshot = snapshot_named_in(&selection->snapshots, snapshot, "parent-snapshot-id");
    }
}

/* The time that lies `millis` back, or `otherwise` if that is negative. */
static int64_t time_ago(int64_t millis, int64_t otherwise)
{
    return millis < 0 ? otherwise
                      : saturating_sub(clock_now(), saturating_mul(millis, MICROS_PER_MILLI));
}

static void keep_ref(struct kept_snapshots *selection, const char *name, json_t *ref,
                     struct retention retention)
{
    const json_t *head = snapshot_named_in(&selection->snapshots, ref, "snapshot-id");
    int64_t max_age = member_number(ref, "max-ref-age-ms",
                                    member_amount(metadata_properties(selection->metadata),
                                                  "history.expire.max-ref-age-ms", -1));
    bool is_main = !strcmp(name, "main");
    if (!is_main && metadata_time(head) < time_ago(max_age, 0))
        return;
    json_object_set(selection->refs, name, ref);
    selection_keep(selection, head);
    if (is_main) /* Its log tells better what the retention keeps. */
        retention = (struct retention){INT64_MAX, 1};
    if (!strcmp(member_text(ref, "type"), "branch"))
        keep_branch(selection, head,
                    (struct retention){
                        time_ago(member_number(ref, "max-snapshot-age-ms", -1), retention.since),
                        member_number(ref, "min-snapshots-to-keep", retention.count)});
}

static void keep_main(struct kept_snapshots *selection, struct retention retention)
{
    const json_t *log = json_object_get(selection->metadata, "snapshot-log");
    size_t length = json_array_size(log);
    for (size_t i = 0; i < length; i++)
        if ((int64_t)(length - i) <= retention.count ||
            metadata_time(json_array_get(log, i + 1)) > retention.since)
            selection_keep(selection, json_array_get(log, i));
    keep_branch(selection, metadata_current_snapshot(selection->metadata),
                length ? (struct retention){INT64_MAX, 1} : retention);
}

struct kept_snapshots select_kept(const struct iceberg *table, const json_t *metadata,
                                  struct retention retention)
{
    struct kept_snapshots selection = {metadata, metadata_snapshots_by_id(metadata),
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
            selection_keep(&selection, each);
    return selection;
}

void kept_snapshots_release(struct kept_snapshots *selection)
{
    json_decref(selection->refs);
    map_release(&selection->kept, NULL);
    map_release(&selection->snapshots, NULL);
}

/* Takes what is not kept out of an array. With `drops_earlier`, all before it goes too. */
static void drop_expired(const struct kept_snapshots *selection, json_t *next, const char *key,
                         bool drops_earlier)
{
    json_t *kept = json_array(), *each;
    size_t i;
    json_array_foreach (json_object_get(next, key), i, each) {
        if (selection_keeps(selection, each))
            json_array_append(kept, each);
        else if (drops_earlier)
            json_array_clear(kept);
    }
    if (json_object_get(next, key))
        json_object_set(next, key, kept);
    json_decref(kept);
}

void selection_apply(const struct kept_snapshots *selection, json_t *next)
{
    drop_expired(selection, next, "snapshots", false);
    /* A gap in the log would make a time lead to a snapshot that was not current then. */
    drop_expired(selection, next, "snapshot-log", true);
    for (size_t i = 0; i < ARRAY_LEN(statistics_lists); i++)
        drop_expired(selection, next, statistics_lists[i], false);
    metadata_prune_schemas(next);
}
