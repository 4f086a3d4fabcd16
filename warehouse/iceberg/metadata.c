#include "warehouse/iceberg/metadata.h"

#include "base/clock.h"
#include "base/saturate.h"
#include "base/uuid.h"
#include "warehouse/iceberg/folded.h"
#include "warehouse/iceberg/layout.h"

#include <inttypes.h>
#include <strings.h>

enum { FORMAT_VERSION = 2 };

json_t *metadata_properties(const json_t *metadata)
{
    return json_object_get(metadata, "properties");
}

bool property_is_on(const json_t *properties, const char *key, bool otherwise)
{
    const char *text = member_text(properties, key);
    return *text ? !strcasecmp(text, "true") : otherwise;
}

json_t *metadata_schema(const json_t *metadata)
{
    return member_item(metadata, "schemas", "schema-id",
                       member_number(metadata, "current-schema-id", -1));
}

json_t *metadata_partition_spec(const json_t *metadata)
{
    return member_item(metadata, "partition-specs", "spec-id",
                       member_number(metadata, "default-spec-id", -1));
}

json_t *metadata_sort_order(const json_t *metadata)
{
    return member_item(metadata, "sort-orders", "order-id",
                       member_number(metadata, "default-sort-order-id", -1));
}

json_t *metadata_snapshot(const json_t *metadata, int64_t id)
{
    return id == SNAPSHOT_NONE ? NULL : member_item(metadata, "snapshots", "snapshot-id", id);
}

static int64_t current_snapshot_id(const json_t *metadata)
{
    return member_number(metadata, "current-snapshot-id", SNAPSHOT_NONE);
}

json_t *metadata_current_snapshot(const json_t *metadata)
{
    return metadata_snapshot(metadata, current_snapshot_id(metadata));
}

struct map metadata_snapshots_by_id(const json_t *metadata)
{
    struct map snapshots = MAP_INIT;
    json_t *snapshot;
    size_t i;
    json_array_foreach (json_object_get(metadata, "snapshots"), i, snapshot) {
        int64_t id = member_number(snapshot, "snapshot-id", SNAPSHOT_NONE);
        if (id != SNAPSHOT_NONE)
            map_put(&snapshots, VIEW_OF_OBJECT(id), snapshot);
    }
    return snapshots;
}

static int oldest_first(const void *a, const void *b)
{
    const json_t *first = *(const json_t *const *)a, *second = *(const json_t *const *)b;
    int order = COMPARE(snapshot_sequence(first), snapshot_sequence(second));
    return order ? order : COMPARE(metadata_time(first), metadata_time(second));
}

struct snapshots metadata_snapshots_in_order(const json_t *metadata)
{
    struct snapshots snapshots = {0};
    bool is_sorted = true;
    const json_t *snapshot;
    size_t i;
    json_array_foreach (json_object_get(metadata, "snapshots"), i, snapshot) {
        is_sorted = is_sorted && (!i || oldest_first(vec_last(&snapshots), &snapshot) <= 0);
        vec_push(&snapshots, snapshot);
    }
    if (!is_sorted)
        vec_sort(&snapshots, oldest_first);
    return snapshots;
}

bool metadata_knows_snapshot(const json_t *metadata, int64_t id)
{
    return metadata_snapshot(metadata, id) ||
           (id != SNAPSHOT_NONE && member_item(metadata, "snapshots", "parent-snapshot-id", id));
}

json_t *metadata_parent(const json_t *metadata, const json_t *snapshot)
{
    return metadata_snapshot(metadata,
                             member_number(snapshot, "parent-snapshot-id", SNAPSHOT_NONE));
}

int64_t metadata_time(const json_t *stamped)
{
    int64_t millis = member_number(stamped, "timestamp-ms", 0);
    return saturating_mul(MAX(millis, 0), MICROS_PER_MILLI);
}

/* By the log, which also knows when a rollback made an old snapshot current again. */
static int64_t snapshot_id_at(const json_t *metadata, int64_t time)
{
    int64_t id = SNAPSHOT_NONE;
    const json_t *entry;
    size_t i;
    json_array_foreach (json_object_get(metadata, "snapshot-log"), i, entry)
        if (metadata_time(entry) <= time)
            id = member_number(entry, "snapshot-id", SNAPSHOT_NONE);
    return id;
}

enum status metadata_snapshot_as_of(const json_t *metadata, const char *as_of, const json_t **out,
                                    struct error *err)
{
    int64_t id, time;
    bool is_time = parse_timestamp(view_of(as_of), TIME_ARGUMENT, &time);
    if (is_time)
        id = snapshot_id_at(metadata, time);
    else if (!parse_int64(view_of(as_of), &id))
        return fail(err, STATUS_USAGE, "'%s' must be a commit's id or a time like 2026-01-01T05:00",
                    as_of);
    *out = metadata_snapshot(metadata, id);
    if (*out)
        return STATUS_OK;
    error_set(err, "it has no commit %s %s", is_time ? "at or before" : "with the id", as_of);
    error_hint(err, "'firn history' lists the commits");
    return STATUS_USAGE;
}

/* The first member that a commit relies on and that is missing or leads nowhere, or NULL. */
static const char *first_flaw(const json_t *metadata)
{
    static const char *const texts[] = {"table-uuid", "location"};
    static const struct {
        const char *key;
        int64_t limit; /* A commit must be able to count on from the value. */
    } counters[] = {{"format-version", INT32_MAX},
                    {"last-sequence-number", INT64_MAX},
                    {"last-updated-ms", INT64_MAX},
                    {"last-column-id", INT32_MAX}};
    for (size_t i = 0; i < ARRAY_LEN(counters); i++) {
        int64_t value = member_number(metadata, counters[i].key, -1);
        if (value < 0 || value >= counters[i].limit)
            return counters[i].key;
    }
    for (size_t i = 0; i < ARRAY_LEN(texts); i++)
        if (!*member_text(metadata, texts[i]))
            return texts[i];
    if (!metadata_schema(metadata))
        return "current-schema-id";
    if (!metadata_partition_spec(metadata))
        return "default-spec-id";
    json_t *current = unfold(metadata_current_snapshot(metadata));
    bool lacks_current = current_snapshot_id(metadata) != SNAPSHOT_NONE && !current;
    json_decref(current);
    return lacks_current ? "current-snapshot-id" : NULL;
}

enum status metadata_check(const json_t *metadata, struct error *err)
{
    int64_t version = member_number(metadata, "format-version", FORMAT_VERSION);
    if (version != FORMAT_VERSION) {
        error_set(err, "Iceberg format version %" PRId64 " is not supported", version);
        error_hint(err, "Firn works with tables whose 'format-version' is %d%s", FORMAT_VERSION,
                   version < FORMAT_VERSION ? "; another engine can upgrade this one in place"
                                            : "");
        return STATUS_FATAL;
    }
    const char *flaw = first_flaw(metadata);
    return flaw ? fail(err, STATUS_FATAL, "its metadata has no valid '%s'", flaw) : STATUS_OK;
}

static void set_number(json_t *object, const char *key, int64_t number)
{
    json_object_set_new(object, key, json_integer(number));
}

json_t *metadata_new(json_t *location, json_t *schema_fields, int64_t last_column_id,
                     json_t *properties)
{
    /* clang-format off */
    return xcheck(json_pack(
        "{s:i, s:s, s:o, s:i, s:I, s:I, s:i, s:[{s:s, s:i, s:o}], s:o, s:{}, s:[], s:[], s:[]}",
        "format-version", FORMAT_VERSION,
        "table-uuid", uuid_random().text,
        "location", location,
        "last-sequence-number", 0,
        "last-updated-ms", (json_int_t)(clock_now() / MICROS_PER_MILLI),
        "last-column-id", (json_int_t)last_column_id,
        "current-schema-id", 0,
        "schemas", "type", "struct", "schema-id", 0, "fields", schema_fields,
        "properties", properties,
        "refs", "snapshots", "snapshot-log", "metadata-log"));
    /* clang-format on */
}

json_t *metadata_next(const json_t *base)
{
    /* Java refuses logs that go back in time, and a commit's time should name it alone. */
    int64_t now = clock_now() / MICROS_PER_MILLI, last = member_number(base, "last-updated-ms", 0);
    json_t *next = xcheck(json_copy((json_t *)base));
    set_number(next, "last-updated-ms", MAX(now, last + 1));
    return next;
}

json_t *metadata_edit_array(json_t *next, const char *key)
{
    json_t *array = json_array();
    json_array_extend(array, json_object_get(next, key));
    json_object_set_new(next, key, array);
    return array;
}

json_t *metadata_edit_object(json_t *next, const char *key)
{
    json_t *object = json_object();
    json_object_update(object, json_object_get(next, key));
    json_object_set_new(next, key, object);
    return object;
}

/* One more than the highest `key` among the items of `list`, and at least `least`. */
static int64_t unused_id(const json_t *list, const char *key, int64_t least)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        least = MAX(least, (int32_t)member_number(json_array_get(list, i), key, 0) + INT64_C(1));
    return least;
}

void metadata_add_schema(json_t *next, json_t *fields, int64_t last_column_id)
{
    json_t *schema = json_copy(metadata_schema(next));
    json_t *schemas = metadata_edit_array(next, "schemas");
    int64_t id = unused_id(schemas, "schema-id", 0);
    set_number(schema, "schema-id", id);
    json_object_set_new(schema, "fields", fields);
    json_array_append_new(schemas, schema);
    set_number(next, "current-schema-id", id);
    set_number(next, "last-column-id", last_column_id);
    /* Otherwise N columns that are added one by one would leave N schemas of up to N columns. */
    metadata_prune_schemas(next);
}

/* Adds the ids of the fields of a struct, and of the structs within it. */
static void collect_ids(const json_t *type, struct map *ids)
{
    json_t *field;
    size_t i;
    json_array_foreach (json_object_get(type, "fields"), i, field) {
        int64_t id = member_number(field, "id", 0);
        map_put(ids, VIEW_OF_OBJECT(id), field);
        collect_ids(json_object_get(field, "type"), ids);
    }
}

/* Old partition specs and delete files can name a dropped column, whose type is only there. */
static bool has_dropped_column(const json_t *schema, const json_t *current)
{
    struct map ids = MAP_INIT;
    collect_ids(current, &ids);
    size_t current_count = ids.count;
    collect_ids(schema, &ids);
    bool has_more = ids.count > current_count;
    map_release(&ids, NULL);
    return has_more;
}

void metadata_prune_schemas(json_t *next)
{
    json_t *schemas = metadata_edit_array(next, "schemas");
    const json_t *current = metadata_schema(next);
    int64_t highest = unused_id(schemas, "schema-id", 0) - 1; /* It keeps ids from being reused. */
    for (size_t i = json_array_size(schemas); i--;) {
        const json_t *schema = json_array_get(schemas, i);
        int64_t id = member_number(schema, "schema-id", 0);
        if (schema != current && id != highest &&
            !member_item(next, "snapshots", "schema-id", id) &&
            !has_dropped_column(schema, current))
            json_array_remove(schemas, i);
    }
}

/* The id of the item of `list` that has these fields. It is added, as `new_id`, if there is none.
 */
static int64_t find_or_add(json_t *list, const char *id_key, int64_t new_id, json_t *fields)
{
    const json_t *item;
    size_t i;
    json_array_foreach (list, i, item) {
        if (json_equal(json_object_get(item, "fields"), fields)) {
            json_decref(fields);
            return member_number(item, id_key, 0);
        }
    }
    json_array_append_new(list,
                          json_pack("{s:I, s:o}", id_key, (json_int_t)new_id, "fields", fields));
    return new_id;
}

void metadata_set_partition_spec(json_t *next, json_t *fields)
{
    json_t *specs = metadata_edit_array(next, "partition-specs");
    set_number(next, "last-partition-id",
               unused_id(fields, "field-id", partition_id_after(next)) - 1);
    set_number(next, "default-spec-id",
               find_or_add(specs, "spec-id", unused_id(specs, "spec-id", 0), fields));
}

void metadata_set_sort_order(json_t *next, json_t *fields)
{
    json_t *orders = metadata_edit_array(next, "sort-orders");
    /* 0 is reserved for "unsorted". */
    int64_t id = json_array_size(fields) ? unused_id(orders, "order-id", 1) : 0;
    set_number(next, "default-sort-order-id", find_or_add(orders, "order-id", id, fields));
}

void metadata_add_snapshot(json_t *next, const char *branch, json_t *snapshot)
{
    json_t *id = json_object_get(snapshot, "snapshot-id");
    json_t *ref =
        metadata_edit_object(metadata_edit_object(next, "refs"), branch ? branch : "main");
    json_object_set(ref, "snapshot-id", id);
    json_object_set_new(ref, "type", json_string("branch"));
    json_object_set(next, "last-sequence-number", json_object_get(snapshot, "sequence-number"));
    json_array_append_new(metadata_edit_array(next, "snapshots"), fold(snapshot));
    if (branch)
        return;
    json_object_set(next, "current-snapshot-id", id);
    json_t *entry = json_pack("{s:O, s:O}", "timestamp-ms",
                              json_object_get(snapshot, "timestamp-ms"), "snapshot-id", id);
    json_array_append_new(metadata_edit_array(next, "snapshot-log"), fold(entry));
    json_decref(entry);
}

bool metadata_is_gzipped(const json_t *metadata)
{
    return !strcasecmp(member_text(metadata_properties(metadata), PROPERTY_METADATA_CODEC), "gzip");
}

bool metadata_deletes_old_versions(const json_t *metadata)
{
    return property_is_on(metadata_properties(metadata),
                          "write.metadata.delete-after-commit.enabled", false);
}

int64_t metadata_log_length(const json_t *metadata)
{
    enum { DEFAULT_LENGTH = 100 };
    int64_t most = member_amount(metadata_properties(metadata),
                                 "write.metadata.previous-versions-max", DEFAULT_LENGTH);
    return MIN(MAX(most, 1), INT32_MAX);
}

bool metadata_has_logged(const json_t *metadata, const char *name)
{
    const json_t *entry;
    size_t i;
    json_array_foreach (json_object_get(metadata, "metadata-log"), i, entry) {
        const char *slash = strrchr(member_text(entry, "metadata-file"), '/');
        if (slash && !strcmp(slash + 1, name))
            return true;
    }
    return false;
}

void metadata_log_base(json_t *next, const json_t *base, json_t *path)
{
    json_t *log = metadata_edit_array(next, "metadata-log");
    json_array_append_new(log, json_pack("{s:O, s:o}", "timestamp-ms",
                                         json_object_get(base, "last-updated-ms"), "metadata-file",
                                         path));
    while ((int64_t)json_array_size(log) > metadata_log_length(next))
        json_array_remove(log, 0);
}
