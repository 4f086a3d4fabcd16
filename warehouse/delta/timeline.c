#include "warehouse/delta/timeline.h"

#include "base/calendar.h"
#include "base/thread.h"
#include "warehouse/delta/paths.h"

#include <pthread.h>

json_t *delta_commit_note(const json_t *actions)
{
    return json_object_get(delta_action_find(actions, "commitInfo"), "firn");
}

int64_t delta_commit_time(const json_t *actions)
{
    const json_t *info = delta_action_find(actions, "commitInfo");
    int64_t time = delta_member_time(info, "inCommitTimestamp");
    return time ? time : delta_member_time(info, "timestamp");
}

bool delta_commit_is_foreign_restore(const json_t *actions)
{
    const json_t *info = delta_action_find(actions, "commitInfo");
    return !delta_commit_note(actions) && !strcmp(member_text(info, "operation"), "RESTORE");
}

static bool take_time(void *out, const struct store_object *object)
{
    *(int64_t *)out = object->modified_at;
    return false;
}

enum status delta_commit_read(struct store *store, int64_t version, enum commit_part part,
                              struct past_commit *out, struct error *err)
{
    struct delta_key key = delta_log_key(version, DELTA_COMMIT);
    enum status status = delta_log_probe(store, key.text, part, &out->actions, err);
    const json_t *note = delta_commit_note(out->actions);
    out->is_listed = !note || json_object_get(note, "id");
    out->time = delta_commit_time(out->actions);
    key = delta_log_key(version, out->actions ? DELTA_COMMIT : ".");
    if (status == STATUS_OK && !out->time)
        status = store->ops->walk(store, key.text, NULL, take_time, &out->time, err);
    return status;
}

struct fetch {
    struct store *store;
    int64_t version;
    enum commit_part part;
    struct thread thread;
    bool has_thread;
    struct past_commit commit;
    enum status status;
    struct error err;
};

static void *fetch_commit(void *context)
{
    struct fetch *fetch = context;
    fetch->status =
        delta_commit_read(fetch->store, fetch->version, fetch->part, &fetch->commit, &fetch->err);
    return NULL;
}

static enum status take_fetched(struct fetch *fetch, struct snapshot *snapshot, struct error *err)
{
    if (!fetch->has_thread)
        fetch_commit(fetch);
    if (fetch->status != STATUS_OK)
        *err = fetch->err;
    if (fetch->status != STATUS_OK || fetch->version == snapshot->version)
        return fetch->status;
    if (!fetch->commit.actions)
        return delta_log_missing(delta_log_key(fetch->version, DELTA_COMMIT).text, err);
    delta_snapshot_advance(snapshot, fetch->commit.actions);
    return STATUS_OK;
}

enum status delta_commits_follow(struct store *store, int64_t first, int64_t last,
                                 enum commit_part part, struct snapshot *snapshot,
                                 delta_commit_visitor *visit, void *context, struct error *err)
{
    /* A month of commits is tens of thousands of requests to a bucket. */
    enum { AT_ONCE = 32 };
    struct fetch *fetches = xcalloc(AT_ONCE, sizeof *fetches);
    enum status status = STATUS_OK;
    for (; status == STATUS_OK && first <= last; first += AT_ONCE) {
        struct fetch *end = fetches + MIN(last - first + 1, AT_ONCE);
        for (struct fetch *fetch = fetches; fetch < end; fetch++) {
            *fetch =
                (struct fetch){.store = store, .version = first + (fetch - fetches), .part = part};
            fetch->has_thread =
                !uri_local_path(store->uri) && thread_start(&fetch->thread, fetch_commit, fetch);
        }
        for (struct fetch *fetch = fetches; fetch < end; fetch++) {
            thread_join(&fetch->thread);
            if (status == STATUS_OK)
                status = take_fetched(fetch, snapshot, err);
            if (status == STATUS_OK)
                status = visit(context, &fetch->commit, snapshot, err);
            json_decref(fetch->commit.actions);
        }
    }
    free(fetches);
    return status;
}

static enum status count_listed(void *count, const struct past_commit *commit,
                                struct snapshot *snapshot, struct error *err)
{
    (void)snapshot, (void)err;
    *(int64_t *)count += commit->is_listed;
    return STATUS_OK;
}

enum status delta_commits_count(struct store *store, int64_t first, int64_t last, int64_t *out,
                                struct error *err)
{
    struct snapshot at = SNAPSHOT_INIT;
    at.version = first;
    *out = 0;
    enum status status =
        delta_commits_follow(store, first, last, COMMIT_INFO, &at, count_listed, out, err);
    delta_snapshot_release(&at);
    return status;
}

int64_t delta_oldest_kept(const struct snapshot *snapshot)
{
    int64_t kept = member_number(json_object_get(snapshot->txns, APP_OLDEST_KEPT), "version", 0);
    /* No vacuum wrote a version that is yet to come. Trusting it would expire all the others. */
    return kept >= 0 && kept <= snapshot->version ? kept : 0;
}

enum status delta_oldest_version(struct store *store, const struct snapshot *newest, int64_t *out,
                                 struct error *err)
{
    enum status status = delta_snapshot_oldest(store, out, err);
    *out = MIN(MAX(*out, delta_oldest_kept(newest)), newest->version);
    return status;
}

enum status delta_version_at(struct store *store, int64_t oldest, int64_t newest, int64_t time,
                             int64_t *out, struct error *err)
{
    enum status status = STATUS_OK;
    for (*out = oldest - 1; status == STATUS_OK && *out < newest;) {
        int64_t middle = newest - (newest - *out) / 2;
        struct past_commit commit;
        status = delta_commit_read(store, middle, COMMIT_INFO, &commit, err);
        json_decref(commit.actions);
        if (commit.time <= time)
            *out = middle;
        else
            newest = middle - 1;
    }
    return status;
}

enum status delta_snapshot_as_of(struct store *store, const struct snapshot *newest,
                                 const char *as_of, struct snapshot *out, struct error *err)
{
    int64_t oldest, version, time;
    bool is_time = parse_timestamp(view_of(as_of), TIME_ARGUMENT, &time);
    if (!is_time && !parse_int64(view_of(as_of), &version))
        return fail(err, STATUS_USAGE, "'%s' must be a commit's id or a time like 2026-01-01T05:00",
                    as_of);
    enum status status = delta_oldest_version(store, newest, &oldest, err);
    if (status == STATUS_OK && is_time)
        status = delta_version_at(store, oldest, newest->version, time, &version, err);
    if (status != STATUS_OK)
        return status;
    if (version >= oldest && version <= newest->version)
        return delta_snapshot_load(store, version, out, err);
    error_set(err, "it has no commit %s %s", is_time ? "at or before" : "with the id", as_of);
    error_hint(err, "'firn history' lists the commits");
    return STATUS_USAGE;
}

json_t *delta_stored_marks(const struct snapshot *snapshot)
{
    json_t *marks = json_object();
    const char *app;
    const json_t *txn;
    json_object_foreach (snapshot->txns, app, txn) {
        struct view name = view_of(app);
        int64_t value = member_number(txn, "version", -1);
        if (value >= 0 && view_skip(&name, VIEW(MARK_PREFIX)))
            json_object_set_new(marks, name.data, json_integer(value));
    }
    return marks;
}

/* Flips, in the set `differing`, each file that the commit brought in or took out. */
static void flip_files(struct store *store, const json_t *actions, json_t *differing)
{
    bool removes = delta_action_find(actions, "remove");
    struct buf room = BUF_INIT;
    const json_t *action;
    size_t i;
    json_array_foreach (actions, i, action) {
        const json_t *file = delta_action_file(action);
        /* Adding without a change of data, and without removing, only renews statistics. */
        if (!file || (!removes && json_is_false(json_object_get(file, "dataChange"))))
            continue;
        struct view id = delta_file_identity(store, file, &room);
        if (json_object_deln(differing, id.data, id.len))
            json_object_setn_new_nocheck(differing, id.data, id.len, json_true());
    }
    buf_release(&room);
}

/* Moves `*version` from a RESTORE back to the latest version with the same files, or to
 * VERSION_NONE. The RESTORE's parameters will not do: they may give a time, in an unknown zone. */
static enum status find_restored(struct store *store, int64_t *version, struct error *err)
{
    json_t *differing = json_object(), *actions;
    enum status status;
    do {
        struct delta_key key = delta_log_key(*version, DELTA_COMMIT);
        status = delta_log_probe(store, key.text, COMMIT_WHOLE, &actions, err);
        flip_files(store, actions, differing);
        *version = actions ? *version - 1 : VERSION_NONE;
        json_decref(actions);
    } while (*version != VERSION_NONE && json_object_size(differing));
    json_decref(differing);
    return status;
}

static enum status restored_marks(struct store *store, int64_t version, json_t **out,
                                  struct error *err)
{
    struct snapshot restored = SNAPSHOT_INIT;
    int64_t oldest = 0;
    enum status status = find_restored(store, &version, err);
    if (status == STATUS_OK)
        status = delta_snapshot_oldest(store, &oldest, err);
    if (status == STATUS_OK && version >= oldest)
        status = delta_snapshot_load(store, version, &restored, err);
    if (status == STATUS_OK)
        status = delta_row_marks(store, &restored, out, err);
    delta_snapshot_release(&restored);
    return status;
}

static bool has_had_marks(const struct snapshot *snapshot)
{
    const char *app;
    const json_t *txn;
    json_object_foreach (snapshot->txns, app, txn)
        if (view_starts(view_of(app), VIEW(MARK_PREFIX)))
            return true;
    return false;
}

enum status delta_row_marks(struct store *store, const struct snapshot *snapshot, json_t **out,
                            struct error *err)
{
    enum status status = STATUS_OK;
    bool goes_on = has_had_marks(snapshot);
    *out = NULL;
    for (int64_t version = snapshot->version; goes_on && version >= 0; version--) {
        struct delta_key key = delta_log_key(version, DELTA_COMMIT);
        json_t *actions;
        status = delta_log_probe(store, key.text, COMMIT_INFO, &actions, err);
        const json_t *note = delta_commit_note(actions);
        bool restores = delta_commit_is_foreign_restore(actions);
        if (restores)
            status = restored_marks(store, version, out, err);
        else
            *out = json_incref(json_object_get(note, "rowMarks"));
        goes_on = actions && !note && !restores;
        json_decref(actions);
    }
    if (status == STATUS_OK && !*out)
        *out = delta_stored_marks(snapshot);
    return status;
}
