/* The actions for new columns, and for a proposal. */
#include "base/clock.h"
#include "schemas/types/layout.h"
#include "warehouse/delta/clustering.h"
#include "warehouse/delta/masks.h"
#include "warehouse/delta/paths.h"
#include "warehouse/delta/protocol.h"
#include "warehouse/delta/row_tracking.h"
#include "warehouse/delta/schema.h"
#include "warehouse/delta/statistics.h"
#include "warehouse/delta/table.h"

#include <inttypes.h>

static int64_t highest_id(const struct field *field)
{
    int64_t highest = field->id;
    for (size_t i = 0; i < field->child_count; i++) {
        int64_t below = highest_id(field->children[i]);
        highest = MAX(highest, below);
    }
    return highest;
}

enum status delta_try_columns(struct lake *lake, const struct field *columns, bool *unsure,
                              struct error *err)
{
    struct delta *table = (struct delta *)lake;
    bool is_mapped = table->layout.is_mapped;
    int64_t last_id = member_number(lake->properties, PROPERTY_LAST_COLUMN_ID, -1);
    if (is_mapped && last_id < 0)
        return fail(
            err, STATUS_FATAL,
            "the table uses column mapping, but lacks the property '" PROPERTY_LAST_COLUMN_ID "'");
    /* An id that is given twice would make readers mix two columns up. */
    int64_t highest = highest_id(lake->columns);
    last_id = MAX(last_id, highest);
    if (is_mapped && last_id > INT32_MAX / 2)
        return fail(err, STATUS_FATAL,
                    "its '" PROPERTY_LAST_COLUMN_ID "' leaves no ids for new columns");

    json_t *schema = delta_schema_of(&table->snapshot);
    bool drops = columns->child_count < lake->columns->child_count;
    enum status status =
        drops ? delta_schema_shrink(schema, columns, lake->properties, err)
              : delta_schema_grow(schema, lake->columns, columns, is_mapped ? &last_id : NULL, err);
    if (status != STATUS_OK) {
        json_decref(schema);
        return status;
    }
    json_t *metadata = json_deep_copy(table->snapshot.metadata);
    json_object_set_new(metadata, "schemaString", json_as_string(schema));
    if (is_mapped)
        json_object_set_new(json_object_get(metadata, "configuration"), PROPERTY_LAST_COLUMN_ID,
                            json_sprintf("%" PRId64, last_id));
    json_t *actions =
        delta_commit_begin(table, drops ? "DROP COLUMNS" : "ADD COLUMNS", json_object(), NULL);
    delta_action_add(actions, "metaData", metadata);
    return delta_try(table, actions, unsure, err);
}

static json_t *tags_of(const struct data_file *file)
{
    struct buf names = BUF_INIT, rows = BUF_INIT;
    VEC_EACH (schema, &file->schemas) {
        if (is_recovery_column(schema->column->name))
            buf_printf(&names, "%s,", field_stored_name(schema->column));
        buf_printf(&rows, "%" PRIx64 ":%" PRId64 ",", delta_column_hash(schema->column),
                   schema->rows);
    }
    json_t *tags = json_pack("{s:s, s:s}", TAG_RECOVERY_COLUMNS, buf_string(&names),
                             TAG_SCHEMA_ROWS, buf_string(&rows));
    buf_release(&names);
    buf_release(&rows);
    return tags;
}

static json_t *add_of(const struct delta *table, const struct proposal *proposal,
                      const struct data_file *file, struct row_id_counter *row_ids)
{
    const struct lake *lake = &table->lake;
    const struct partition_spec *keys = &lake->clustering.keys;
    /* Firn's own keys need no URI encoding. */
    /* clang-format off */
    json_t *add = xcheck(json_pack(
        "{s:s, s:o, s:I, s:I, s:b, s:o*, s:o}",
        "path", file->key,
        "partitionValues", delta_partition_to_json(&table->layout, file->partition_values),
        "size", (json_int_t)file->size_bytes,
        "modificationTime", (json_int_t)(clock_now() / MICROS_PER_MILLI),
        "dataChange", proposal->kind != CHANGE_REARRANGE,
        "stats", delta_statistics_of(lake->properties, &table->layout, keys, file),
        "tags", tags_of(file)));
    /* clang-format on */
    if (proposal->is_clustered && keys->count)
        delta_clustering_tag(add, keys, proposal->id);
    delta_row_ids_assign(row_ids, add, file->row_count);
    return add;
}

json_t *delta_remove_of(const json_t *add, bool changes_data)
{
    /* clang-format off */
    return xcheck(json_pack(
        "{s:O*, s:I, s:b, s:b, s:O*, s:O*, s:O*, s:O*, s:O*}",
        "path", json_object_get(add, "path"),
        "deletionTimestamp", (json_int_t)(clock_now() / MICROS_PER_MILLI),
        "dataChange", changes_data,
        "extendedFileMetadata", true,
        "partitionValues", json_object_get(add, "partitionValues"),
        "size", json_object_get(add, "size"),
        "baseRowId", json_object_get(add, "baseRowId"),
        "defaultRowCommitVersion", json_object_get(add, "defaultRowCommitVersion"),
        "deletionVector", delta_vector_of(add)));
    /* clang-format on */
}

static void add_marks(json_t *actions, const json_t *stored, const json_t *wanted)
{
    const char *name;
    const json_t *value;
    json_object_foreach ((json_t *)wanted, name, value)
        if (!json_equal(value, json_object_get(stored, name)))
            delta_add_txn(actions, MARK_PREFIX, name, json_integer_value(value));
    json_object_foreach ((json_t *)stored, name, value)
        if (!json_object_get(wanted, name))
            delta_add_txn(actions, MARK_PREFIX, name, -1);
}

enum status delta_check_may_remove(const struct lake *lake, enum change_kind kind,
                                   struct error *err)
{
    const char *property = "delta.appendOnly";
    if (kind == CHANGE_REARRANGE)
        return STATUS_OK;
    if (!delta_property_is(lake->properties, property, "true")) {
        /* The feed would show a rewritten file's remaining rows as deleted and inserted. A rollback
         * is allowed, because Spark's RESTORE writes no change files either. */
        property = "delta.enableChangeDataFeed";
        if (kind == CHANGE_RESTORE || !delta_property_is(lake->properties, property, "true"))
            return STATUS_OK;
    }
    error_set(err, "rows would be taken out of it, which Firn cannot do while '%s' is true",
              property);
    error_hint(err, "only add rows, or turn that property off");
    return STATUS_SETUP;
}

/* A rewrite computes a date partition again from its timestamp, in UTC. Another engine may have
 * used another time zone, and optimize must not change a row's date. */
static enum status check_stays_in_partition(const struct delta *table,
                                            const struct proposal *proposal,
                                            const struct data_file *file, struct error *err)
{
    struct arena arena = ARENA_INIT;
    struct view partition = delta_partition_key(&arena, &table->layout, file->partition_values);
    size_t i = 0;
    while (i < proposal->removed_count && !view_equal(proposal->removed[i]->partition, partition))
        i++;
    arena_release(&arena);
    if (i < proposal->removed_count)
        return STATUS_OK;
    error_set(err, "some rows lie in a date partition that is not their day in UTC");
    error_hint(err, "compact those with the engine that wrote them; --where leaves them out");
    return STATUS_SETUP;
}

static enum status check_added(const struct delta *table, const struct proposal *proposal,
                               const struct data_file *file, struct error *err)
{
    if (!delta_schema_holds(table->layout.columns, file->columns)) {
        error_set(err, "another engine has removed or changed columns that the new rows have");
        error_hint(err, "start again; nothing was lost");
        return STATUS_FATAL;
    }
    return proposal->kind == CHANGE_REARRANGE ? check_stays_in_partition(table, proposal, file, err)
                                              : STATUS_OK;
}

static json_t *begin(const struct delta *table, const struct proposal *proposal)
{
    static const struct {
        const char *operation, *mode;
    } kinds[] = {[CHANGE_APPEND] = {"WRITE", "Append"},
                 [CHANGE_OVERWRITE] = {"WRITE", "Overwrite"},
                 [CHANGE_REARRANGE] = {"OPTIMIZE", NULL},
                 [CHANGE_RESTORE] = {"RESTORE", NULL}};
    json_t *note = json_pack("{s:o, s:s*}", "id", json_sprintf("%" PRId64, proposal->id),
                             "operation", proposal->operation);
    json_t *actions =
        delta_commit_begin(table, kinds[proposal->kind].operation,
                           json_pack("{s:s*}", "mode", kinds[proposal->kind].mode), note);
    json_object_set_new(delta_action_find(actions, "commitInfo"), "isBlindAppend",
                        json_boolean(proposal->kind == CHANGE_APPEND));
    return actions;
}

/* Takes over `body`. */
static enum status encode_file(const char *kind, json_t *body, struct buf *text, struct error *err)
{
    json_t *action = xcheck(json_pack("{s:o}", kind, body));
    enum status status = delta_action_encode(action, text, err);
    json_decref(action);
    return status;
}

static enum status encode_files(const struct delta *table, const struct proposal *proposal,
                                struct row_id_counter *row_ids, struct buf *text, struct error *err)
{
    enum status status = STATUS_OK;
    for (size_t i = 0; status == STATUS_OK && i < proposal->removed_count; i++) {
        json_t *add = xcheck(json_loads(proposal->removed[i]->entry, JSON_ALLOW_NUL, NULL));
        status = encode_file("remove", delta_remove_of(add, proposal->kind != CHANGE_REARRANGE),
                             text, err);
        json_decref(add);
    }
    VEC_EACH (file, proposal->added) {
        if ((*file)->masked)
            continue;
        if (status == STATUS_OK)
            status = check_added(table, proposal, *file, err);
        if (status == STATUS_OK)
            status = encode_file("add", add_of(table, proposal, *file, row_ids), text, err);
    }
    return status;
}

enum status delta_try_commit(struct lake *lake, const struct proposal *proposal, bool *unsure,
                             struct error *err)
{
    struct delta *table = (struct delta *)lake;
    json_t *actions = begin(table, proposal);
    add_marks(actions, lake->stored_marks, proposal->marks);
    enum status status = proposal->kind == CHANGE_RESTORE
                             ? delta_plan_restore(table, proposal->restores, actions, err)
                             : STATUS_OK;
    if (status == STATUS_OK && proposal->added->mask_count)
        status = delta_plan_masks(table, proposal->added, actions, err);
    if (status == STATUS_OK && (proposal->removed_count || delta_action_find(actions, "remove")))
        status = delta_check_may_remove(lake, proposal->kind, err);
    struct row_id_counter row_ids;
    if (status == STATUS_OK)
        status =
            delta_row_ids_reserve(&table->snapshot, actions, proposal->added->rows, &row_ids, err);
    struct buf text = BUF_INIT;
    if (status == STATUS_OK)
        status = delta_encode(table, actions, &text, err);
    if (status == STATUS_OK)
        status = encode_files(table, proposal, &row_ids, &text, err);
    if (status == STATUS_OK) {
        ((struct delta_pending *)proposal->state)->attempted_version = table->snapshot.version + 1;
        status = delta_try_encoded(table, actions, buf_view(&text), unsure, err);
    }
    buf_release(&text);
    json_decref(actions);
    return status;
}
