#include "warehouse/iceberg/live_files.h"

#include "formats/avro/binary.h"
#include "warehouse/iceberg/branch.h"
#include "warehouse/iceberg/metrics.h"
#include "warehouse/iceberg/paths.h"
#include "warehouse/iceberg/schema.h"
#include "warehouse/iceberg/value.h"
#include "warehouse/lake/recovery_columns.h"

#include <strings.h>

#define NAME_MAPPING "schema.name-mapping.default"

struct listing {
    struct iceberg *table;
    struct live_files *out;
    struct deletes *deletes;
    const struct field **leaves; /* Whose ranges are wanted; NULL for one that the table lacks. */
    size_t leaf_count;
    const struct field *recovery_columns;
    struct map places;    /* Of the schemas' columns, if their rows are wanted. */
    struct map snapshots; /* By id. */
    struct map compared;  /* The columns of equality deletes, by the text of their ids. */
    const char *manifest_path;
    struct buf scratch;
};

static enum status read_columns(struct listing *listing, const json_t *schema, struct error *err)
{
    struct live_files *out = listing->out;
    const char *text = member_text(listing->table->lake.properties, NAME_MAPPING);
    enum status status = schema_from_json(&out->arena, schema, &out->columns, err);
    if (status != STATUS_OK || !*text)
        return status;
    json_t *mapping = json_pack("{s:o}", "fields", json_loads(text, 0, NULL));
    if (!mapping)
        return fail(err, STATUS_FATAL, "its property '" NAME_MAPPING "' is not JSON");
    out->columns = schema_with_mapping(&out->arena, out->columns, mapping);
    json_decref(mapping);
    return STATUS_OK;
}

/* A column that was dropped since still deletes rows. */
static enum status select_compared(struct listing *listing, const json_t *ids,
                                   const struct field **out, struct error *err)
{
    struct arena *arena = &listing->out->arena;
    const json_t *schemas = json_object_get(listing->table->metadata, "schemas");
    const struct field *columns = listing->out->columns;
    enum status status = STATUS_OK;
    for (size_t i = json_array_size(schemas); status == STATUS_OK;) {
        size_t found = 0;
        *out = schema_select(arena, columns, ids, &found);
        if (found && found == json_array_size(ids))
            return STATUS_OK;
        status = i ? schema_from_json(arena, json_array_get(schemas, --i), &columns, err)
                   : fail(err, STATUS_FATAL,
                          "no schema has the columns that an equality delete compares");
    }
    return status;
}

static enum status find_compared(struct listing *listing, const json_t *file,
                                 const struct field **out, struct error *err)
{
    const json_t *ids = json_object_get(file, "equality_ids");
    char *key = json_is_array(ids) ? json_text(ids) : xstrdup("");
    *out = map_get(&listing->compared, view_of(key));
    enum status status = *out ? STATUS_OK : select_compared(listing, ids, out, err);
    if (status == STATUS_OK)
        map_put(&listing->compared, view_of(key), (void *)*out);
    free(key);
    return status;
}

static struct view partition_key(struct listing *listing, const struct manifest_entry *entry)
{
    struct buf *key = &listing->scratch;
    key->len = 0;
    buf_add_zigzag(key, entry->partitioning->id);
    for (size_t i = 0; i < entry->partitioning->spec.count; i++) {
        const struct cell *value = &entry->partition[i];
        size_t start = key->len;
        if (!cell_is_null(value))
            buf_add_bound(key, entry->partitioning->values[i].type, value);
        uint32_t size = cell_is_null(value) ? CELL_NULL : (uint32_t)(key->len - start);
        buf_add(key, &size, sizeof size);
    }
    return buf_view(key);
}

static struct file_origin origin_of(struct listing *listing, const struct manifest_entry *entry)
{
    const char *path = member_text(entry->manifest, "manifest_path");
    if (!listing->manifest_path || strcmp(listing->manifest_path, path) != 0)
        listing->manifest_path = arena_string(&listing->out->arena, view_of(path));
    return (struct file_origin){listing->manifest_path, entry->sequence,
                                MAX(entry->file_sequence, entry->sequence)};
}

static enum status add_delete_file(struct listing *listing, const struct manifest_entry *entry,
                                   const char *path, const char *key, struct error *err)
{
    struct delete_file *file = arena_new(&listing->out->arena, struct delete_file, 1);
    file->path = path;
    file->origin = origin_of(listing, entry);
    file->deletion = (struct deletion){
        .kind = entry->content == CONTENT_VALUES ? DELETION_VALUES : DELETION_POSITIONS,
        .key = key,
        .size_bytes = member_number(entry->file, "file_size_in_bytes", -1),
    };
    deletes_add(listing->deletes, file, entry, partition_key(listing, entry));
    return entry->content == CONTENT_VALUES
               ? find_compared(listing, entry->file, &file->deletion.values, err)
               : STATUS_OK;
}

/* Files that were imported from Hive lack their partition columns. */
static void add_constants(struct live_files *out, const struct manifest_entry *entry,
                          struct live_file *file)
{
    const struct partitioning *partitioning = entry->partitioning;
    struct file_constant *constants = NULL;
    for (size_t i = 0; i < partitioning->spec.count; i++) {
        if (partitioning->spec.fields[i].transform != TRANSFORM_IDENTITY ||
            cell_is_null(&entry->partition[i]))
            continue;
        for (size_t j = 0; j < out->columns->child_count; j++) {
            const struct field *column = out->columns->children[j];
            if (column->id != partitioning->source_ids[i])
                continue;
            if (!constants)
                constants = arena_new(&out->arena, struct file_constant, partitioning->spec.count);
            constants[file->constant_count++] = (struct file_constant){
                column->name, cell_copy(&out->arena, column->type, &entry->partition[i])};
        }
    }
    file->constants = constants;
}

/* Whether `id` is the spec or the order that this process writes with, or one that another has made
 * the default since. */
static bool is_in_use(const struct iceberg *table, int64_t id, int64_t ours,
                      const char *default_key)
{
    return id == ours || (table->lake.access != TABLE_PREVIEW &&
                          id == member_number(table->metadata, default_key, -1));
}

static void add_data_file(struct listing *listing, const struct manifest_entry *entry,
                          const char *path, const char *key)
{
    const struct iceberg *table = listing->table;
    struct arena *arena = &listing->out->arena;
    struct value_range *ranges = arena_new(arena, struct value_range, listing->leaf_count);
    for (size_t i = 0; i < listing->leaf_count; i++)
        ranges[i] = listing->leaves[i]
                        ? metrics_range(arena, entry, listing->leaves[i])
                        : (struct value_range){{.size = CELL_NULL}, {.size = CELL_NULL}, -1};
    struct file_origin origin = origin_of(listing, entry);
    int64_t order_id = member_number(entry->file, "sort_order_id", 0);
    struct live_file file = {
        .key = key,
        .path = path,
        .size_bytes = member_number(entry->file, "file_size_in_bytes", -1),
        .row_count = member_number(entry->file, "record_count", -1),
        .added_at = metadata_time(map_get(&listing->snapshots, VIEW_OF_OBJECT(entry->snapshot_id))),
        .partition = arena_view(arena, partition_key(listing, entry)),
        .has_old_spec =
            !is_in_use(table, entry->partitioning->id, table->spec_id, "default-spec-id"),
        .is_clustered =
            order_id && is_in_use(table, order_id, table->order_id, "default-sort-order-id"),
        .ranges = ranges,
        .recovery_columns = metrics_recovery_columns(arena, entry->file, listing->recovery_columns),
        .entry = arena_copy(arena, &origin, sizeof origin),
    };
    add_constants(listing->out, entry, &file);
    listing->scratch.len = 0;
    if (listing->places.count &&
        metrics_schema_rows(entry->file, &listing->places, &listing->scratch))
        file.schema_rows = arena_view(arena, buf_view(&listing->scratch));
    vec_push(listing->out, file);
}

static enum status add_file(void *context, const struct manifest_entry *entry, struct error *err)
{
    struct listing *listing = context;
    const char *format = member_text(entry->file, "file_format"), *key;
    if (strcasecmp(format, "parquet") != 0)
        return fail(err, STATUS_FATAL, "'%s' is %s, but Firn reads only Parquet", entry->path,
                    format);
    if (json_is_string(json_object_get(entry->file, "key_metadata")))
        return fail(err, STATUS_FATAL, "'%s' is encrypted, which is not supported", entry->path);
    const char *path = arena_string(&listing->out->arena, view_of(entry->path));
    enum status status =
        path_to_key(listing->table->lake.store, listing->table->metadata, path, &key, err);
    if (status != STATUS_OK)
        return status;
    if (entry->content != CONTENT_DATA)
        return add_delete_file(listing, entry, path, key, err);
    add_data_file(listing, entry, path, key);
    return STATUS_OK;
}

struct place {
    int64_t sequence;
    size_t index;
};

static int by_place(const void *a, const void *b)
{
    const struct place *first = a, *second = b;
    return first->sequence != second->sequence ? COMPARE(first->sequence, second->sequence)
                                               : COMPARE(first->index, second->index);
}

/* Merges move entries between manifests, and people expect rows in the order of their loading. */
static void sort_oldest_first(struct live_files *files)
{
    VEC(struct place) places = {0};
    VEC_EACH (file, files)
        vec_push(&places, (struct place){((const struct file_origin *)file->entry)->file_sequence,
                                         places.count});
    vec_sort(&places, by_place);
    struct live_file *unsorted = files->items;
    files->items = NULL;
    files->count = 0;
    VEC_EACH (place, &places)
        vec_push(files, unsorted[place->index]);
    free(unsorted);
    vec_release(&places);
}

static void attach_deletions(struct live_files *files, const struct deletes *deletes)
{
    struct applying applying = {0};
    VEC_EACH (file, files) {
        deletes_find(deletes, file, &applying);
        struct deletion *deletions = arena_new(&files->arena, struct deletion, applying.count);
        VEC_EACH (each, &applying)
            deletions[file->deletion_count++] = (*each)->deletion;
        file->deletions = deletions;
    }
    files->deletion_files = (int64_t)deletes->count;
    vec_release(&applying);
}

static enum status list_files(struct listing *listing, const struct file_query *query,
                              struct error *err)
{
    const json_t *metadata = listing->table->metadata;
    const json_t *snapshot = table_head(listing->table, metadata), *schema = NULL;
    enum status status = STATUS_OK;
    if (query->as_of && listing->table->branch)
        return fail(err, STATUS_USAGE, "--as-of cannot be combined with --branch");
    if (query->as_of) {
        status = metadata_snapshot_as_of(metadata, query->as_of, &snapshot, err);
        schema =
            member_item(metadata, "schemas", "schema-id", member_number(snapshot, "schema-id", -1));
    }
    if (status == STATUS_OK)
        status = read_columns(listing, schema ? schema : metadata_schema(metadata), err);
    if (status != STATUS_OK)
        return status;

    listing->recovery_columns = recovery_columns_in(&listing->out->arena, listing->out->columns);
    if (query->wants_schema_rows)
        listing->places =
            schema_column_places(&listing->out->arena, listing->out->columns, metrics_rows_id);
    listing->leaf_count = query->column_count;
    listing->leaves = arena_new(&listing->out->arena, const struct field *, query->column_count);
    for (size_t i = 0; i < query->column_count; i++) {
        const struct field *field = field_at(listing->out->columns, view_of(query->columns[i]));
        listing->leaves[i] = field && field_is_leaf(field) ? field : NULL;
    }
    listing->snapshots = metadata_snapshots_by_id(metadata);
    status = table_all_entries(listing->table, snapshot, add_file, listing, err);
    map_release(&listing->snapshots, NULL);
    map_release(&listing->compared, NULL);
    map_release(&listing->places, NULL);
    buf_release(&listing->scratch);
    return status;
}

enum status table_files_and_deletes(struct iceberg *table, struct live_files *out,
                                    struct deletes *deletes, struct error *err)
{
    return list_files(&(struct listing){.table = table, .out = out, .deletes = deletes},
                      &(struct file_query){0}, err);
}

enum status iceberg_files(struct lake *lake, const struct file_query *query, struct live_files *out,
                          struct error *err)
{
    struct deletes deletes = {0};
    struct listing listing = {.table = (struct iceberg *)lake, .out = out, .deletes = &deletes};
    enum status status = list_files(&listing, query, err);
    if (status == STATUS_OK) {
        sort_oldest_first(out);
        attach_deletions(out, &deletes);
    }
    deletes_release(&deletes);
    return status;
}
