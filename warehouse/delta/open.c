/* Finding or creating a table, and checking that it is the one that the user means. */
#include "base/clock.h"
#include "base/uuid.h"
#include "warehouse/columns.h"
#include "warehouse/delta/clustering.h"
#include "warehouse/delta/protocol.h"
#include "warehouse/delta/row_tracking.h"
#include "warehouse/delta/schema.h"
#include "warehouse/delta/statistics.h"
#include "warehouse/delta/table.h"

#include <inttypes.h>
#include <strings.h>

/* Gives the metadata of `first` its schema and partition columns. */
static enum status shape(struct arena *arena, const struct field *columns,
                         const struct partition_spec *spec, struct snapshot *first,
                         struct error *err)
{
    json_t *schema = json_pack("{s:s, s:[]}", "type", "struct", "fields"), *names = json_array();
    int64_t last_id = 0;
    enum status status = delta_layout_plan(arena, spec, &columns, names, err);
    if (status == STATUS_OK)
        status =
            delta_schema_grow(schema, NULL, columns, delta_is_mapped(first) ? &last_id : NULL, err);
    if (status == STATUS_OK)
        delta_layout_mark_days(schema, spec, names);
    if (last_id)
        json_object_set_new(delta_properties(first), PROPERTY_LAST_COLUMN_ID,
                            json_sprintf("%" PRId64, last_id));
    json_object_set_new(first->metadata, "schemaString", json_as_string(schema));
    json_object_set_new(first->metadata, "partitionColumns", names);
    return status;
}

static enum status plan_first(const struct table_options *options, json_t *actions,
                              struct error *err)
{
    struct arena arena = ARENA_INIT;
    struct snapshot first = SNAPSHOT_INIT;
    struct partition_spec spec, keys = {0};
    struct delta_layout layout;
    first.metadata = json_pack("{s:s, s:{s:s, s:{}}, s:{}, s:I}", "id", uuid_random().text,
                               "format", "provider", "parquet", "options", "configuration",
                               "createdTime", (json_int_t)(clock_now() / MICROS_PER_MILLI));
    json_t *properties = delta_properties(&first);

    enum status status = partition_option_parse(&arena, "--cluster-by", options->cluster_by,
                                                options->columns, &keys, err);
    const char *usual = keys.count ? "none" : DEFAULT_PARTITIONING;
    if (status == STATUS_OK)
        status = partition_option_parse(&arena, "--partition-by",
                                        options->partition_by ? options->partition_by : usual,
                                        options->columns, &spec, err);
    if (status == STATUS_OK)
        status = lake_new_properties(options, properties, err);
    if (status == STATUS_OK)
        status = delta_protocol_new(properties, &first.protocol, err);
    delta_row_tracking_declare(properties);
    if (status == STATUS_OK)
        status = shape(&arena, options->columns, &spec, &first, err);
    if (status == STATUS_OK)
        status = delta_layout_read(&arena, &first, true, &layout, err);
    if (status == STATUS_OK) {
        delta_statistics_declare(properties, &layout, &keys);
        status = delta_clustering_check(&keys, &layout, properties, err);
    }
    if (status == STATUS_OK) {
        if (keys.count)
            delta_clustering_set(&keys, layout.columns, &first.protocol, actions);
        delta_action_add(actions, "protocol", json_incref(first.protocol));
        delta_action_add(actions, "metaData", json_incref(first.metadata));
    }
    delta_snapshot_release(&first);
    arena_release(&arena);
    return status;
}

static enum status attempt_create(struct lake *lake, void *actions, bool *lost, struct error *err)
{
    struct delta *table = (struct delta *)lake;
    bool unsure = false;
    return table->snapshot.version == VERSION_NONE
               ? lake_try(delta_try(table, json_incref(actions), &unsure, err), lost)
               : STATUS_OK;
}

static enum status create(struct delta *table, const struct table_options *options,
                          struct error *err)
{
    json_t *actions = delta_commit_begin(table, "CREATE TABLE", json_object(), NULL);
    enum status status = plan_first(options, actions, err);
    table->is_imagined = options->access == TABLE_PREVIEW;
    if (status == STATUS_OK)
        status = table->is_imagined ? delta_adopt(table, actions, err)
                                    : lake_update(&table->lake, attempt_create, actions, err);
    table->lake.warehouse.created =
        json_equal(json_object_get(delta_action_find(actions, "metaData"), "id"),
                   json_object_get(table->snapshot.metadata, "id"));
    json_decref(actions);
    return status;
}

static enum status check_partitioning(struct delta *table, const char *text, struct error *err)
{
    const struct delta_layout *layout = &table->layout;
    struct partition_spec given = layout->spec;
    enum status status = partition_option_parse(&table->lake.arena, "--partition-by", text,
                                                layout->columns, &given, err);
    if (status != STATUS_OK || delta_specs_are_equal(&given, &layout->spec))
        return status;
    struct buf actual = BUF_INIT;
    buf_add_partition_spec(&actual, &layout->spec);
    error_set(err, "--partition-by is '%s', but the table has '%s'", text, buf_string(&actual));
    error_hint(err, "a Delta table keeps the partitioning that it was made with; leave it out");
    buf_release(&actual);
    return STATUS_USAGE;
}

static enum status attempt_clustering(struct lake *lake, void *text, bool *lost, struct error *err)
{
    struct delta *table = (struct delta *)lake;
    const struct delta_layout *layout = &table->layout;
    struct partition_spec *keys = &lake->clustering.keys;
    struct partition_spec had =
        delta_clustering_read(&lake->arena, &table->snapshot, layout->columns);
    enum status status =
        partition_option_parse(&lake->arena, "--cluster-by", text, layout->columns, keys, err);
    if (status != STATUS_OK || delta_specs_are_equal(keys, &had))
        return status;
    status = delta_clustering_check(keys, layout, lake->properties, err);
    if (status != STATUS_OK || lake->access != TABLE_WRITE)
        return status;

    json_t *parameters =
        json_pack("{s:o}", "newClusteringColumns", json_as_string(delta_clustering_names(keys)));
    json_t *actions = delta_commit_begin(table, "CLUSTER BY", parameters, NULL);
    json_t *protocol = json_incref(table->snapshot.protocol);
    delta_clustering_set(keys, layout->columns, &protocol, actions);
    if (!delta_protocol_has(table->snapshot.protocol, "clustering"))
        delta_action_add(actions, "protocol", json_incref(protocol));
    json_decref(protocol);
    bool unsure = false;
    return lake_try(delta_try(table, actions, &unsure, err), lost);
}

static enum status prepare_to_write(struct delta *table, const struct table_options *options,
                                    struct error *err)
{
    enum status status = check_partitioning(table, options->partition_by, err);
    if (status == STATUS_OK)
        status = columns_check_fillable(table->lake.columns, options->columns, err);
    if (status == STATUS_OK && options->cluster_by)
        status = lake_update(&table->lake, attempt_clustering, (void *)options->cluster_by, err);
    return status;
}

/* Of a text such as "104857600" or "100mb"; or 0. */
static int64_t parse_file_size(const char *text)
{
    static const char *const units[] = {"", "b", "k", "kb", "m", "mb", "g", "gb"};
    size_t digits = strspn(text, "0123456789");
    int64_t count;
    if (!parse_int64((struct view){text, digits}, &count))
        return 0;
    for (size_t i = 0; i < ARRAY_LEN(units); i++)
        if (!strcasecmp(text + digits, units[i]))
            return MIN(count, INT64_MAX >> (i / 2 * 10)) << (i / 2 * 10);
    return 0;
}

/* Fills in what callers and writers read without the lock. */
static void publish(struct delta *table, bool has_keys)
{
    struct lake *lake = &table->lake;
    const struct partition_spec *spec = &table->layout.spec;
    struct partition_field *fields = arena_new(&lake->arena, struct partition_field, spec->count);
    for (size_t i = 0; i < spec->count; i++) {
        fields[i] = spec->fields[i];
        fields[i].source = arena_string(&lake->arena, view_of(fields[i].source));
    }
    lake->target.spec = (struct partition_spec){fields, spec->count};
    int64_t file_bytes = parse_file_size(member_text(lake->properties, "delta.targetFileSize"));
    if (file_bytes > 0)
        lake->target.file_bytes = (size_t)file_bytes;
    if (!has_keys)
        lake->clustering.keys =
            delta_clustering_read(&lake->arena, &table->snapshot, lake->columns);
    lake->clustering.on_curve = true;
    lake->retained_micros = delta_tombstone_retention(lake->properties);
    lake->warehouse.identity =
        arena_string(&lake->arena, view_of(member_text(table->snapshot.metadata, "id")));
}

enum status delta_open_or_create(struct delta *table, const struct table_options *options,
                                 struct error *err)
{
    bool writes = options->access != TABLE_READ;
    enum status status = lake_refresh(&table->lake, err);
    if (status == STATUS_OK && table->snapshot.version == VERSION_NONE) {
        if (!writes || !options->columns) {
            error_set(err, "there is no table there");
            error_hint(err, "check the path; 'firn load' and 'firn run' create tables");
            return STATUS_SETUP;
        }
        status = create(table, options, err);
    }
    if (status == STATUS_OK && writes)
        status = prepare_to_write(table, options, err);
    if (status == STATUS_OK)
        publish(table, writes && options->cluster_by);
    return status;
}
