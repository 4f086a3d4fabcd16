/* What a table's metadata asks of writers, as the settings of the lake. */
#include "base/uuid.h"
#include "warehouse/iceberg/layout.h"
#include "warehouse/iceberg/metrics.h"
#include "warehouse/iceberg/paths.h"
#include "warehouse/iceberg/table.h"

#include <strings.h>

#define PARQUET "write.parquet."

static enum status refuse(const json_t *properties, const char *key, const char *supported,
                          struct error *err)
{
    error_set(err, "the property '%s' is '%s', which is not supported", key,
              member_text(properties, key));
    error_hint(err, "Firn takes %s", supported);
    return STATUS_USAGE;
}

static size_t size_property(const json_t *properties, const char *key, size_t otherwise)
{
    int64_t size = member_amount(properties, key, 0);
    return size > 0 ? (size_t)size : otherwise;
}

static enum status read_blooms(struct lake *lake, json_t *properties, struct error *err)
{
    struct parquet_options *options = &lake->target.parquet;
    struct bloom_option *blooms =
        arena_new(&lake->arena, struct bloom_option, json_object_size(properties));
    options->blooms = blooms;
    options->bloom_count = 0;
    const char *key;
    json_t *value;
    json_object_foreach (properties, key, value) {
        struct view column = view_of(key);
        if (!view_skip(&column, VIEW(PARQUET "bloom-filter-enabled.column.")) ||
            !property_is_on(properties, key, false))
            continue;
        struct bloom_option *bloom = &blooms[options->bloom_count++];
        bloom->column = arena_string(&lake->arena, column);
        bloom->max_bytes = size_property(properties, PARQUET "bloom-filter-max-bytes", 0);
        const char *share_key =
            arena_printf(&lake->arena, PARQUET "bloom-filter-fpp.column.%s", bloom->column);
        const char *share = member_text(properties, share_key);
        if (*share && !(parse_double(view_of(share), &bloom->false_positives) &&
                        bloom->false_positives > 0 && bloom->false_positives < 1))
            return refuse(properties, share_key, "a number between 0 and 1", err);
    }
    return STATUS_OK;
}

static enum status read_encoding(struct lake *lake, json_t *properties, struct error *err)
{
    struct parquet_options *options = &lake->target.parquet;
    const char *format = member_text(properties, "write.format.default");
    const char *codec = member_text(properties, PARQUET "compression-codec");
    const char *of_metadata = member_text(properties, PROPERTY_METADATA_CODEC);
    if (json_object_get(properties, "encryption.key-id"))
        return fail(err, STATUS_USAGE, "encryption ('encryption.key-id') is not supported");
    if (*format && strcasecmp(format, "parquet") != 0)
        return refuse(properties, "write.format.default", "parquet", err);
    if (*codec && !page_codec_parse(codec, &options->codec))
        return refuse(properties, PARQUET "compression-codec", "zstd, snappy, gzip or uncompressed",
                      err);
    if (*of_metadata && strcasecmp(of_metadata, "none") != 0 &&
        strcasecmp(of_metadata, "gzip") != 0)
        return refuse(properties, PROPERTY_METADATA_CODEC, "none or gzip", err);
    options->level = (int)MIN(size_property(properties, PARQUET "compression-level", 0), 22);
    options->row_group_bytes = size_property(properties, PARQUET "row-group-size-bytes", 0);
    return read_blooms(lake, properties, err);
}

/* Leaves `*folder` as it is unless the property is set. */
static enum status read_folder(struct lake *lake, const json_t *metadata, const char *property,
                               const char **folder, struct error *err)
{
    const json_t *properties = metadata_properties(metadata);
    const char *key;
    if (!json_object_get(properties, property))
        return STATUS_OK;
    if (path_to_key(lake->store, metadata, member_text(properties, property), &key, err) !=
        STATUS_OK)
        return refuse(properties, property, "only a folder within the table's own", err);
    *folder = arena_string(&lake->arena, without_end_slashes(key));
    return STATUS_OK;
}

/* A bucket spreads its load by prefix. The 20 bits of "0101/1101/0010/10011010" are how Iceberg's
 * library does that; nothing reads them, so they need not be its hash of the name. */
static const char *name_file(void *lake, const char *name, struct arena *arena)
{
    const struct iceberg *table = lake;
    char hashed[] = "0000/0000/0000/00000000/";
    uint64_t bits = random_bits();
    for (char *at = hashed; *at; at++, bits >>= 1)
        if (*at == '0' && bits & 1)
            *at = '1';
    return arena_printf(arena, "%s/%s%s", table->data_folder, table->hashes_paths ? hashed : "",
                        name);
}

static enum status read_places(struct iceberg *table, const json_t *metadata, struct error *err)
{
    const json_t *properties = metadata_properties(metadata);
    table->data_folder = "data";
    table->metadata_folder = "metadata";
    if (json_object_get(properties, "write.location-provider.impl"))
        return refuse(properties, "write.location-provider.impl",
                      "no custom location provider, so remove that property", err);
    table->lake.target.name_file = name_file;
    table->hashes_paths = property_is_on(properties, "write.object-storage.enabled", false);
    enum status status =
        read_folder(&table->lake, metadata, "write.data.path", &table->data_folder, err);
    if (status != STATUS_OK)
        return status;
    return read_folder(&table->lake, metadata, "write.metadata.path", &table->metadata_folder, err);
}

/* A sort order is only advice to writers, so one that Firn cannot follow is none. */
static struct clustering read_clustering(struct arena *arena, const json_t *order,
                                         const struct field *columns)
{
    struct partition_spec keys;
    struct error ignored;
    if (layout_from_json(arena, order, columns, &keys, &ignored) != STATUS_OK)
        return (struct clustering){0};
    bool *descending = arena_new(arena, bool, keys.count);
    bool *nulls_last = arena_new(arena, bool, keys.count);
    for (size_t i = 0; i < keys.count; i++) {
        const json_t *field = json_array_get(json_object_get(order, "fields"), i);
        descending[i] = !strcmp(member_text(field, "direction"), "desc");
        nulls_last[i] = !strcmp(member_text(field, "null-order"), "nulls-last");
    }
    return (struct clustering){.keys = keys, .descending = descending, .nulls_last = nulls_last};
}

static enum status read_for_writing(struct iceberg *table, const json_t *metadata,
                                    const struct field *columns, struct error *err)
{
    struct lake *lake = &table->lake;
    struct metrics_modes modes;
    enum status status = metrics_modes_choose(metadata, columns, &modes, err);
    lake->target.parquet.bound_length = modes.longest_bound;
    metrics_modes_release(&modes);
    if (status == STATUS_OK)
        status = read_encoding(lake, metadata_properties(metadata), err);
    if (status == STATUS_OK)
        status = read_places(table, metadata, err);
    if (status == STATUS_OK)
        status = layout_from_json(&lake->arena, metadata_partition_spec(metadata), columns,
                                  &lake->target.spec, err);
    return status;
}

enum status table_configure(struct iceberg *table, const json_t *metadata,
                            const struct field *columns, struct error *err)
{
    struct lake *lake = &table->lake;
    const json_t *properties = metadata_properties(metadata);
    table->spec_id = member_number(metadata, "default-spec-id", 0);
    table->order_id = member_number(metadata, "default-sort-order-id", 0);
    lake->clustering = read_clustering(&lake->arena, metadata_sort_order(metadata), columns);
    lake->target.file_bytes =
        size_property(properties, "write.target-file-size-bytes", lake->target.file_bytes);
    lake->target.has_files_per_writer =
        !strcasecmp(member_text(properties, "write.distribution-mode"), "none");
    if (lake->access != TABLE_READ)
        return read_for_writing(table, metadata, columns, err);
    /* A reader needs the folders only to estimate a vacuum, for which the usual ones will do. */
    read_places(table, metadata, &(struct error){0});
    /* A reader needs the spec only to choose the time that `firn status` counts days by. */
    struct partition_spec spec;
    if (layout_from_json(&lake->arena, metadata_partition_spec(metadata), columns, &spec,
                         &(struct error){0}) == STATUS_OK)
        lake->target.spec = spec;
    return STATUS_OK;
}
