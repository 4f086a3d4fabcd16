#include "warehouse/iceberg/manifest_writer.h"

#include "base/saturate.h"
#include "base/uuid.h"
#include "warehouse/iceberg/paths.h"
#include "warehouse/iceberg/value.h"

#include <inttypes.h>
#include <math.h>

enum { DEFAULT_TARGET_BYTES = 8 << 20 };

/* The values that a manifest has in one partition field. */
struct partition_range {
    bool has_null, has_nan, has_bounds;
    struct cell lower, upper;
};

int64_t manifest_target_bytes(const json_t *properties)
{
    return member_amount(properties, "commit.manifest.target-size-bytes", DEFAULT_TARGET_BYTES);
}

enum status manifest_writer_open(struct manifest_writer *writer, int64_t spec_id, struct error *err)
{
    return partitioning_find(&writer->arena, writer->table->metadata, writer->table->lake.columns,
                             spec_id, &writer->partitioning, err);
}

static enum status begin_manifest(struct manifest_writer *writer, struct error *err)
{
    const struct partitioning *partitioning = &writer->partitioning;
    struct arena *arena = &writer->arena;
    char *avro_schema = manifest_schema(partitioning), *schema = json_text(partitioning->schema);
    char *spec = json_text(json_object_get(partitioning->json, "fields"));
    int64_t schema_id = member_number(partitioning->schema, "schema-id", 0);
    const struct container_pair pairs[] = {
        {"schema", schema},
        {"schema-id", arena_printf(arena, "%" PRId64, schema_id)},
        {"partition-spec", spec},
        {"partition-spec-id", arena_printf(arena, "%" PRId64, partitioning->id)},
        {"format-version", "2"},
        {"content", writer->has_deletes ? "deletes" : "data"},
    };
    struct container_header header = {avro_schema, BLOCK_DEFLATE, pairs, ARRAY_LEN(pairs)};
    enum status status = records_begin(&writer->records, &header, err);
    free(spec);
    free(schema);
    free(avro_schema);

    memset(writer->files, 0, sizeof writer->files);
    memset(writer->rows, 0, sizeof writer->rows);
    writer->min_sequence = SEQUENCE_NONE;
    writer->ranges = arena_new(arena, struct partition_range, partitioning->spec.count);
    return status;
}

static void widen(struct arena *arena, struct partition_range *range, enum type type,
                  const struct cell *value)
{
    if (cell_is_null(value)) {
        range->has_null = true;
    } else if (type_is_real(type) && isnan(value->real)) {
        range->has_nan = true;
    } else {
        if (!range->has_bounds || cell_compare(type, value, &range->lower) < 0)
            range->lower = cell_copy(arena, type, value);
        if (!range->has_bounds || cell_compare(type, value, &range->upper) > 0)
            range->upper = cell_copy(arena, type, value);
        range->has_bounds = true;
    }
}

static json_t *bound_to_json(enum type type, const struct cell *value)
{
    struct buf bytes = BUF_INIT;
    buf_add_bound(&bytes, type, value);
    json_t *bound = records_bytes(buf_view(&bytes));
    buf_release(&bytes);
    return bound;
}

static json_t *range_to_json(const struct partition_range *range, enum type type)
{
    return json_pack("{s:b, s:b, s:o*, s:o*}", "contains_null", range->has_null, "contains_nan",
                     range->has_nan, "lower_bound",
                     range->has_bounds ? bound_to_json(type, &range->lower) : NULL, "upper_bound",
                     range->has_bounds ? bound_to_json(type, &range->upper) : NULL);
}

static json_t *list_record(const struct manifest_writer *writer, const char *key, size_t bytes)
{
    const struct partitioning *partitioning = &writer->partitioning;
    json_t *ranges = json_array();
    for (size_t i = 0; i < partitioning->spec.count; i++)
        json_array_append_new(ranges,
                              range_to_json(&writer->ranges[i], partitioning->values[i].type));
    /* clang-format off */
    return xcheck(json_pack(
        "{s:o, s:I, s:I, s:i, s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:o}",
        "manifest_path", path_from_key(writer->table->metadata, key),
        "manifest_length", (json_int_t)bytes,
        "partition_spec_id", (json_int_t)partitioning->id,
        "content", writer->has_deletes,
        "sequence_number", (json_int_t)SEQUENCE_NONE,
        "min_sequence_number", (json_int_t)writer->min_sequence,
        "added_snapshot_id", (json_int_t)writer->snapshot_id,
        "added_files_count", (json_int_t)writer->files[ENTRY_ADDED],
        "existing_files_count", (json_int_t)writer->files[ENTRY_EXISTING],
        "deleted_files_count", (json_int_t)writer->files[ENTRY_DELETED],
        "added_rows_count", (json_int_t)writer->rows[ENTRY_ADDED],
        "existing_rows_count", (json_int_t)writer->rows[ENTRY_EXISTING],
        "deleted_rows_count", (json_int_t)writer->rows[ENTRY_DELETED],
        "partitions", ranges));
    /* clang-format on */
}

static enum status end_manifest(struct manifest_writer *writer, struct error *err)
{
    struct store *store = writer->table->lake.store;
    char *key = xasprintf("%s/%s-m0.avro", writer->table->metadata_folder, uuid_random().text);
    vec_push(writer->written, key);
    struct view file = records_end(&writer->records);
    json_array_append_new(writer->manifests, list_record(writer, key, file.len));
    enum status status = store->ops->replace(store, key, file, err);
    records_release(&writer->records);
    return status;
}

static json_t *sequence_to_json(int64_t sequence)
{
    return sequence == SEQUENCE_NONE ? NULL : json_integer(sequence);
}

static void count_entry(struct manifest_writer *writer, const struct manifest_entry *entry)
{
    writer->files[entry->status]++;
    writer->rows[entry->status] =
        saturating_add(writer->rows[entry->status], member_number(entry->file, "record_count", 0));
    if (entry->status == ENTRY_EXISTING &&
        (writer->min_sequence == SEQUENCE_NONE || entry->sequence < writer->min_sequence))
        writer->min_sequence = entry->sequence;
}

enum status manifest_writer_add(struct manifest_writer *writer, const struct manifest_entry *entry,
                                struct error *err)
{
    enum status status = writer->records.file.len ? STATUS_OK : begin_manifest(writer, err);
    if (status != STATUS_OK)
        return status;
    count_entry(writer, entry);
    /* From the cells, since the type of a value may have been promoted. */
    json_t *partition = json_object();
    for (size_t i = 0; i < writer->partitioning.spec.count; i++) {
        const struct field *field = &writer->partitioning.values[i];
        json_object_set_new(partition, field->name, value_to_avro(field, &entry->partition[i]));
        widen(&writer->arena, &writer->ranges[i], field->type, &entry->partition[i]);
    }
    json_object_set_new(entry->file, "partition", partition);
    /* clang-format off */
    json_t *record = json_pack(
        "{s:i, s:I, s:o*, s:o*, s:O}",
        "status", (int)entry->status,
        "snapshot_id", (json_int_t)entry->snapshot_id,
        "sequence_number", sequence_to_json(entry->sequence),
        "file_sequence_number", sequence_to_json(entry->file_sequence),
        "data_file", entry->file);
    /* clang-format on */
    status = records_add(&writer->records, record, err);
    json_decref(record);
    bool is_full =
        (int64_t)writer->records.file.len >= manifest_target_bytes(writer->table->lake.properties);
    return status == STATUS_OK && is_full ? end_manifest(writer, err) : status;
}

enum status manifest_writer_close(struct manifest_writer *writer, enum status status,
                                  struct error *err)
{
    if (status == STATUS_OK && writer->records.file.len)
        status = end_manifest(writer, err);
    records_release(&writer->records);
    arena_release(&writer->arena);
    return status;
}
