#include "warehouse/delta/snapshot.h"

#include "base/log.h"
#include "warehouse/delta/paths.h"

#include <inttypes.h>

void delta_snapshot_release(struct snapshot *snapshot)
{
    json_decref(snapshot->protocol);
    json_decref(snapshot->metadata);
    json_decref(snapshot->txns);
    json_decref(snapshot->domains);
    json_decref(snapshot->checkpoint_parts);
    *snapshot = SNAPSHOT_INIT;
}

static void keep_latest(json_t **kept, json_t *body)
{
    if (!json_is_object(body))
        return;
    json_decref(*kept);
    *kept = json_incref(body);
}

static void keep_by_name(json_t **kept, json_t *body, const char *naming_member)
{
    if (!json_is_object(body))
        return;
    if (!*kept)
        *kept = json_object();
    if (json_is_true(json_object_get(body, "removed")))
        json_object_del(*kept, member_text(body, naming_member));
    else
        json_object_set(*kept, member_text(body, naming_member), body);
}

static void apply(struct snapshot *snapshot, const json_t *action)
{
    keep_latest(&snapshot->protocol, json_object_get(action, "protocol"));
    keep_latest(&snapshot->metadata, json_object_get(action, "metaData"));
    keep_by_name(&snapshot->txns, json_object_get(action, "txn"), "appId");
    keep_by_name(&snapshot->domains, json_object_get(action, "domainMetadata"), "domain");
}

void delta_snapshot_advance(struct snapshot *snapshot, const json_t *actions)
{
    for (size_t i = 0; i < json_array_size(actions); i++)
        apply(snapshot, json_array_get(actions, i));
    snapshot->version++;
}

static enum status apply_from_checkpoint(void *context, json_t *action, struct error *err)
{
    (void)err;
    struct snapshot *snapshot = context;
    const json_t *sidecar = json_object_get(action, "sidecar");
    apply(snapshot, action);
    if (json_is_object(sidecar)) {
        const char *path = member_text(sidecar, "path"), *slash = strrchr(path, '/');
        char *key = xasprintf(DELTA_LOG "_sidecars/%s", slash ? slash + 1 : path);
        json_object_set_new(snapshot->checkpoint_parts, key,
                            json_integer(delta_member_count(sidecar, "sizeInBytes")));
        free(key);
    }
    return STATUS_OK;
}

static enum status check_whole(const struct snapshot *snapshot, struct error *err)
{
    if (snapshot->protocol && snapshot->metadata)
        return STATUS_OK;
    return fail(err, STATUS_FATAL, "version %" PRId64 " lacks a protocol or metadata",
                snapshot->version);
}

/* Starts from the newest good checkpoint up to `version`, and leaves `out` empty without one. */
static enum status start_from_checkpoint(struct store *store, const struct delta_listing *listing,
                                         int64_t version, struct snapshot *out, struct error *err)
{
    for (size_t i = listing->count; i--;) {
        const struct delta_log_file *file = &listing->items[i];
        json_t *parts = file->version <= version ? delta_listing_checkpoint(listing, file) : NULL;
        if (!parts)
            continue;
        out->version = out->checkpoint_version = file->version;
        out->checkpoint_parts = json_copy(parts);
        enum status status =
            delta_checkpoint_read(store, parts, ACTIONS_HEAD, apply_from_checkpoint, out, err);
        json_decref(parts);
        if (status == STATUS_OK)
            status = check_whole(out, err);
        if (status != STATUS_FATAL)
            return status;
        log_warning("passing over the checkpoint of version %" PRId64 ": %s", file->version,
                    err->text);
        delta_snapshot_release(out);
    }
    return STATUS_OK;
}

/* _last_checkpoint only saves listing the whole log, so whatever is wrong with it is no matter. */
static int64_t hinted_version(struct store *store)
{
    struct error ignored;
    json_t *lines;
    enum status status =
        delta_log_probe(store, DELTA_LAST_CHECKPOINT, COMMIT_WHOLE, &lines, &ignored);
    int64_t version = member_number(json_array_get(lines, 0), "version", 0);
    json_decref(lines);
    return status == STATUS_OK ? MAX(version, 0) : 0;
}

static int64_t newest_in(const struct delta_listing *listing)
{
    for (size_t i = listing->count; i--;)
        if (listing->items[i].is_commit || listing->items[i].part)
            return listing->items[i].version;
    return VERSION_NONE;
}

/* Also lowers VERSION_NEWEST in `*version` to the newest that there is. */
static enum status find_start(struct store *store, int64_t *version, struct snapshot *out,
                              struct error *err)
{
    struct delta_listing listing = {0};
    int64_t hint = hinted_version(store), from = hint <= *version ? hint : 0;
    enum status status = delta_log_list(store, from, &listing, err);
    if (status == STATUS_OK)
        status = start_from_checkpoint(store, &listing, *version, out, err);
    if (status == STATUS_OK && from && out->version == VERSION_NONE) {
        status = delta_log_list(store, 0, &listing, err);
        if (status == STATUS_OK)
            status = start_from_checkpoint(store, &listing, from - 1, out, err);
    }
    if (*version == VERSION_NEWEST)
        *version = newest_in(&listing);
    delta_listing_release(&listing);
    return status;
}

enum status delta_snapshot_load(struct store *store, int64_t version, struct snapshot *out,
                                struct error *err)
{
    struct snapshot snapshot = SNAPSHOT_INIT;
    enum status status = find_start(store, &version, &snapshot, err);
    while (status == STATUS_OK && snapshot.version < version) {
        json_t *actions;
        status = delta_log_read(store, snapshot.version + 1, COMMIT_WITHOUT_FILES, &actions, err);
        delta_snapshot_advance(&snapshot, actions);
        json_decref(actions);
    }
    if (status == STATUS_OK && version != VERSION_NONE)
        status = check_whole(&snapshot, err);
    delta_snapshot_release(status == STATUS_OK ? out : &snapshot);
    if (status == STATUS_OK)
        *out = snapshot;
    return status;
}

enum status delta_snapshot_oldest(struct store *store, int64_t *out, struct error *err)
{
    struct delta_listing listing = {0};
    enum status status = delta_log_list(store, 0, &listing, err);
    int64_t first_commit = VERSION_NONE; /* From which on none is missing. */
    *out = 0;
    for (size_t i = listing.count; i--;) {
        const struct delta_log_file *file = &listing.items[i];
        if (first_commit != VERSION_NONE && file->version < first_commit - 1)
            break;
        if (file->is_commit)
            first_commit = file->version;
        json_t *parts = delta_listing_checkpoint(&listing, file);
        if (parts || !first_commit)
            *out = file->version;
        json_decref(parts);
    }
    delta_listing_release(&listing);
    return status;
}

struct replay {
    struct store *store;
    json_t *recent; /* The latest action on each file since the checkpoint, by its identity. */
    struct buf identity;
    enum delta_actions wanted;
    delta_visitor *visit;
    void *context;
};

static enum status collect_recent(struct replay *replay, int64_t version, struct error *err)
{
    json_t *actions, *action;
    size_t i;
    enum status status = delta_log_read(replay->store, version, COMMIT_WHOLE, &actions, err);
    json_array_foreach (actions, i, action) {
        const json_t *file = delta_action_file(action);
        if (!file)
            continue;
        struct view id = delta_file_identity(replay->store, file, &replay->identity);
        json_object_setn_nocheck(replay->recent, id.data, id.len, action);
    }
    json_decref(actions);
    return status;
}

static enum status visit_if_wanted(struct replay *replay, json_t *action, struct error *err)
{
    bool is_add = json_is_object(json_object_get(action, "add"));
    return replay->wanted & (is_add ? ACTIONS_ADD : ACTIONS_REMOVE)
               ? replay->visit(replay->context, action, err)
               : STATUS_OK;
}

static enum status visit_unless_recent(void *context, json_t *action, struct error *err)
{
    struct replay *replay = context;
    const json_t *file = delta_action_file(action);
    if (!file)
        return STATUS_OK;
    struct view id = delta_file_identity(replay->store, file, &replay->identity);
    return json_object_getn(replay->recent, id.data, id.len) ? STATUS_OK
                                                             : visit_if_wanted(replay, action, err);
}

enum status delta_snapshot_files(struct store *store, const struct snapshot *snapshot,
                                 enum delta_actions wanted, delta_visitor *visit, void *context,
                                 struct error *err)
{
    struct replay replay = {store, json_object(), BUF_INIT, wanted, visit, context};
    enum status status = STATUS_OK;
    for (int64_t at = snapshot->checkpoint_version; status == STATUS_OK && at < snapshot->version;)
        status = collect_recent(&replay, ++at, err);
    if (status == STATUS_OK)
        status = delta_checkpoint_read(store, snapshot->checkpoint_parts, wanted,
                                       visit_unless_recent, &replay, err);
    const char *id;
    json_t *action;
    json_object_foreach (replay.recent, id, action)
        if (status == STATUS_OK)
            status = visit_if_wanted(&replay, action, err);
    json_decref(replay.recent);
    buf_release(&replay.identity);
    return status;
}
