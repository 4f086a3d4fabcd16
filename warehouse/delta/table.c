/* Following a table's versions, and adding to them. */
#include "warehouse/delta/table.h"

#include "base/calendar.h"
#include "base/clock.h"
#include "base/version.h"
#include "warehouse/delta/protocol.h"
#include "warehouse/delta/row_tracking.h"

#include <inttypes.h>

static void replace(json_t **kept, json_t *value)
{
    json_decref(*kept);
    *kept = value;
}

static enum status check_successor(const struct delta *table, const struct delta_layout *next,
                                   struct error *err)
{
    if (strcmp(member_text(table->layout_metadata, "id"),
               member_text(table->snapshot.metadata, "id")) != 0)
        return fail(err, STATUS_FATAL, "another table has taken its place");
    if (table->lake.access == TABLE_READ || delta_layouts_split_alike(&table->layout, next))
        return STATUS_OK;
    error_set(err, "another engine has changed how it is partitioned");
    error_hint(err, "start again; nothing was lost");
    return STATUS_FATAL;
}

static enum status update_layout(struct delta *table, struct error *err)
{
    const struct snapshot *snapshot = &table->snapshot;
    struct lake *lake = &table->lake;
    if (json_equal(snapshot->metadata, table->layout_metadata) &&
        json_equal(snapshot->protocol, table->layout_protocol))
        return STATUS_OK;

    struct arena arena = ARENA_INIT;
    struct delta_layout next;
    enum status status =
        delta_layout_read(&arena, snapshot, lake->access != TABLE_READ, &next, err);
    if (status == STATUS_OK && table->layout_metadata)
        status = check_successor(table, &next, err);
    if (status != STATUS_OK) {
        arena_release(&arena);
        return status;
    }
    arena_release(&table->layout_arena);
    table->layout_arena = arena;
    table->layout = next;
    replace(&table->layout_metadata, json_incref(snapshot->metadata));
    replace(&table->layout_protocol, json_incref(snapshot->protocol));
    lake->columns = field_copy(&lake->schemas, next.columns);
    replace(&lake->properties, json_object());
    json_object_update(lake->properties, delta_properties(snapshot));
    return STATUS_OK;
}

/* Brings the lake's members up to date with the snapshot. */
static enum status update_lake(struct delta *table, struct error *err)
{
    struct lake *lake = &table->lake;
    enum status status = update_layout(table, err);
    if (status == STATUS_OK && !table->knows_row_marks) {
        replace(&table->row_marks, NULL);
        status = delta_row_marks(lake->store, &table->snapshot, &table->row_marks, err);
    }
    if (status != STATUS_OK)
        return status;
    table->knows_row_marks = true;
    lake->files_version = table->snapshot.version;
    replace(&lake->stored_marks, delta_stored_marks(&table->snapshot));
    if (json_equal(table->row_marks, lake->stored_marks))
        replace(&table->row_marks, NULL);
    replace(&lake->marks, json_incref(table->row_marks ? table->row_marks : lake->stored_marks));
    return STATUS_OK;
}

static void advance(struct delta *table, const json_t *actions)
{
    const json_t *note = delta_commit_note(actions);
    delta_snapshot_advance(&table->snapshot, actions);
    table->committed_at = delta_commit_time(actions);
    if (note)
        replace(&table->row_marks, json_incref(json_object_get(note, "rowMarks")));
    if (note || delta_commit_is_foreign_restore(actions))
        table->knows_row_marks = note != NULL;
}

enum status delta_adopt(struct delta *table, const json_t *actions, struct error *err)
{
    advance(table, actions);
    return update_lake(table, err);
}

static enum status probe(const struct delta *table, int64_t version, enum commit_part part,
                         json_t **actions, struct error *err)
{
    struct delta_key key = delta_log_key(version, DELTA_COMMIT);
    return delta_log_probe(table->lake.store, key.text, part, actions, err);
}

/* Reads the commits that follow the snapshot. A name may be free because the log was cleaned up,
 * or be another table's, so the result counts only if the commit that it started from is still
 * there afterwards. */
static enum status catch_up(struct delta *table, bool *is_newest, struct error *err)
{
    int64_t base = table->snapshot.version, base_time = table->committed_at;
    json_t *actions;
    enum status status;
    while ((status = probe(table, table->snapshot.version + 1, COMMIT_WITHOUT_FILES, &actions,
                           err)) == STATUS_OK &&
           actions) {
        advance(table, actions);
        json_decref(actions);
    }
    if (status == STATUS_OK)
        status = probe(table, base, COMMIT_INFO, &actions, err);
    *is_newest = actions && delta_commit_time(actions) == base_time;
    json_decref(actions);
    return status;
}

static enum status load_afresh(struct delta *table, struct error *err)
{
    json_t *actions = NULL;
    enum status status =
        delta_snapshot_load(table->lake.store, VERSION_NEWEST, &table->snapshot, err);
    if (status == STATUS_OK && table->snapshot.version != VERSION_NONE)
        status = probe(table, table->snapshot.version, COMMIT_INFO, &actions, err);
    table->committed_at = delta_commit_time(actions);
    table->knows_row_marks = false;
    json_decref(actions);
    return status;
}

enum status delta_load(struct lake *lake, struct error *err)
{
    struct delta *table = (struct delta *)lake;
    bool is_newest = table->is_imagined;
    enum status status = STATUS_OK;
    if (!is_newest && table->snapshot.version != VERSION_NONE)
        status = catch_up(table, &is_newest, err);
    if (status == STATUS_OK && !is_newest)
        status = load_afresh(table, err);
    if (status != STATUS_OK)
        delta_snapshot_release(&table->snapshot);
    else if (table->snapshot.version != VERSION_NONE)
        status = update_lake(table, err);
    else if (table->layout_metadata)
        status = fail(err, STATUS_FATAL, "it has been removed");
    return status;
}

json_t *delta_commit_begin(const struct delta *table, const char *operation, json_t *parameters,
                           json_t *note)
{
    const struct snapshot *base = &table->snapshot;
    json_int_t millis = MAX(clock_now(), table->committed_at + MICROS_PER_MILLI) / MICROS_PER_MILLI;
    /* clang-format off */
    json_t *info = xcheck(json_pack(
        "{s:I, s:s, s:o, s:s, s:o}",
        "timestamp", millis,
        "operation", operation,
        "operationParameters", parameters,
        "engineInfo", "firn/" FIRN_VERSION,
        "firn", note ? note : json_pack("{s:O*}", "rowMarks", table->row_marks)));
    /* clang-format on */
    if (base->version != VERSION_NONE)
        json_object_set_new(info, "readVersion", json_integer(base->version));
    if (delta_keeps_row_ids(base))
        json_object_set_new(info, "tags", json_pack("{s:s}", TAG_ROW_IDS_KEPT, "true"));
    json_t *actions = json_array();
    delta_action_add(actions, "commitInfo", info);
    return actions;
}

void delta_add_txn(json_t *actions, const char *prefix, const char *name, int64_t version)
{
    /* So that it never expires: Spark takes one without a time for older than any retention. */
    json_int_t last_day = days_from_civil((struct civil_date){9999, 12, 31});
    delta_action_add(actions, "txn",
                     json_pack("{s:s+, s:I, s:I}", "appId", prefix, name, "version",
                               (json_int_t)version, "lastUpdated",
                               last_day * (MICROS_PER_DAY / MICROS_PER_MILLI)));
}

static void stamp_commit(const struct delta *table, const json_t *actions)
{
    const json_t *first = table->snapshot.metadata ? NULL : delta_action_find(actions, "metaData");
    const json_t *properties =
        first ? json_object_get(first, "configuration") : table->lake.properties;
    json_t *info = delta_action_find(actions, "commitInfo");
    if (delta_property_is(properties, "delta.enableInCommitTimestamps", "true"))
        json_object_set(info, "inCommitTimestamp", json_object_get(info, "timestamp"));
}

/* A writer that was held up for long can win a name that a clean-up has freed. A clean-up
 * deletes oldest first and stops at a checkpoint. So the commit counts if the version before it is
 * still there, or if a checkpoint has taken that version's place. */
static enum status confirm(struct store *store, int64_t version, struct error *err)
{
    struct delta_key base = delta_log_key(version - 1, DELTA_COMMIT);
    bool holds = version == 0;
    enum status status = holds ? STATUS_OK : store->ops->exists(store, base.text, &holds, err);
    struct delta_listing listing = {0};
    if (status == STATUS_OK && !holds)
        status = delta_log_list(store, version - 1, &listing, err);
    VEC_EACH (file, &listing)
        holds |= file->part && file->version <= version;
    delta_listing_release(&listing);
    if (status != STATUS_OK || holds)
        return status;
    struct delta_key ours = delta_log_key(version, DELTA_COMMIT);
    remove_unused(store, ours.text); /* Or another such writer would build on it. */
    return fail(err, STATUS_FATAL, "its log was cleaned up past version %" PRId64 " meanwhile",
                version);
}

enum status delta_encode(const struct delta *table, const json_t *actions, struct buf *text,
                         struct error *err)
{
    enum status status = STATUS_OK;
    stamp_commit(table, actions);
    for (size_t i = 0; status == STATUS_OK && i < json_array_size(actions); i++)
        status = delta_action_encode(json_array_get(actions, i), text, err);
    return status;
}

enum status delta_try_encoded(struct delta *table, const json_t *actions, struct view text,
                              bool *unsure, struct error *err)
{
    struct lake *lake = &table->lake;
    int64_t version = table->snapshot.version + 1;
    struct delta_key key = delta_log_key(version, DELTA_COMMIT);
    enum status status = lake->store->ops->create(lake->store, key.text, text, err);
    if (status == STATUS_OK)
        status = confirm(lake->store, version, err);
    if (status == STATUS_OK)
        status = delta_adopt(table, actions, err);
    if (status == STATUS_OK)
        delta_checkpoint_if_due(&table->keeper, lake->store, &table->snapshot,
                                lake_max_write_age(lake));
    *unsure = *unsure || (status != STATUS_OK && status != STATUS_CONFLICT);
    return status;
}

enum status delta_try(struct delta *table, json_t *actions, bool *unsure, struct error *err)
{
    struct buf text = BUF_INIT;
    enum status status = delta_encode(table, actions, &text, err);
    if (status == STATUS_OK)
        status = delta_try_encoded(table, actions, buf_view(&text), unsure, err);
    buf_release(&text);
    json_decref(actions);
    return status;
}

enum status delta_has_landed(struct lake *lake, int64_t id, const void *state, bool *found,
                             struct error *err)
{
    const struct delta *table = (struct delta *)lake;
    int64_t version = ((const struct delta_pending *)state)->attempted_version;
    *found = false;
    if (version > table->snapshot.version)
        return STATUS_OK;
    json_t *actions;
    enum status status = delta_log_read(lake->store, version, COMMIT_INFO, &actions, err);
    *found = member_number(delta_commit_note(actions), "id", 0) == id;
    json_decref(actions);
    return *found ? confirm(lake->store, version, err) : status;
}

enum status delta_marks_as_of(struct lake *lake, const char *as_of, json_t **out, struct error *err)
{
    struct snapshot then = SNAPSHOT_INIT;
    enum status status =
        delta_snapshot_as_of(lake->store, &((struct delta *)lake)->snapshot, as_of, &then, err);
    if (status == STATUS_OK)
        status = delta_row_marks(lake->store, &then, out, err);
    delta_snapshot_release(&then);
    return status;
}
