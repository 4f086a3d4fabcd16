/* The live files of a version, in the words that all formats share. */
#include "base/calendar.h"
#include "warehouse/delta/clustering.h"
#include "warehouse/delta/paths.h"
#include "warehouse/delta/row_tracking.h"
#include "warehouse/delta/schema.h"
#include "warehouse/delta/statistics.h"
#include "warehouse/delta/table.h"
#include "warehouse/delta/values.h"
#include "warehouse/lake/recovery_columns.h"

struct gatherer {
    const struct lake *lake;
    const struct file_query *query;
    struct delta_layout layout;
    const struct tracking_columns *hidden;
    const struct field *recovery_columns;
    struct map places; /* Of the schemas' columns, if their rows are wanted. */
    struct live_files *out;
    struct arena scratch;
};

/* Whatever time zone a writer made the date in, it is within a day of the one in UTC. */
static struct value_range range_of_day(int64_t day)
{
    return (struct value_range){
        {.integer = (day - 1) * MICROS_PER_DAY}, {.integer = (day + 2) * MICROS_PER_DAY}, 0};
}

static struct value_range range_of(struct gatherer *gatherer, const struct live_file *file,
                                   const struct node *statistics, const char *path)
{
    const struct delta_layout *layout = &gatherer->layout;
    struct value_range range =
        delta_statistics_range(&gatherer->out->arena, statistics, layout->columns, path);
    for (size_t i = 0; i < layout->spec.count; i++) {
        struct cell value = file->constants[i].value;
        if (!strcmp(layout->partitions[i]->name, path))
            return (struct value_range){value, value, cell_is_null(&value) ? file->row_count : 0};
        if (layout->is_generated[i] && !strcmp(layout->spec.fields[i].source, path) &&
            type_is_timestamp(field_at(layout->columns, view_of(path))->type) &&
            cell_is_null(&range.lower) && !cell_is_null(&value))
            range = range_of_day(value.integer);
    }
    return range;
}

static enum status read_partition(struct gatherer *gatherer, const json_t *add,
                                  struct live_file *file, struct error *err)
{
    const struct delta_layout *layout = &gatherer->layout;
    struct arena *arena = &gatherer->out->arena;
    struct cell *values;
    enum status status = delta_partition_parse(arena, layout, add, &values, err);
    if (status != STATUS_OK)
        return status;
    struct file_constant *constants = arena_new(arena, struct file_constant, layout->spec.count);
    for (size_t i = 0; i < layout->spec.count; i++)
        constants[i] = (struct file_constant){layout->partitions[i]->name, values[i]};
    file->constants = constants;
    file->constant_count = layout->spec.count;
    file->partition = delta_partition_key(arena, layout, values);
    return STATUS_OK;
}

static bool is_named(const void *names, const struct field *column)
{
    return strstr(names, field_stored_name(column));
}

static const struct field *recovery_columns_of(const struct gatherer *gatherer, const json_t *add)
{
    const char *names =
        json_string_value(json_object_get(json_object_get(add, "tags"), TAG_RECOVERY_COLUMNS));
    return names ? columns_where(&gatherer->out->arena, gatherer->recovery_columns, is_named, names)
                 : NULL;
}

static struct view schema_rows_of(const struct gatherer *gatherer, const json_t *add)
{
    const char *text =
        json_string_value(json_object_get(json_object_get(add, "tags"), TAG_SCHEMA_ROWS));
    if (!text || !gatherer->places.count)
        return VIEW_NONE;
    struct buf pairs = BUF_INIT;
    for (char *end; *text; text = end + 1) {
        int64_t hash = strtoll(text, &end, 16),
                rows = *end == ':' ? strtoll(end + 1, &end, 10) : -1;
        if (rows < 0 || *end != ',')
            break;
        const int64_t *place = map_get(&gatherer->places, VIEW_OF_OBJECT(hash));
        if (place) {
            buf_add_zigzag(&pairs, *place);
            buf_add_zigzag(&pairs, rows);
        }
    }
    struct view whole = *text ? VIEW_NONE : arena_view(&gatherer->out->arena, buf_view(&pairs));
    buf_release(&pairs);
    return whole;
}

static enum status gather(void *context, json_t *action, struct error *err)
{
    struct gatherer *gatherer = context;
    const struct store *store = gatherer->lake->store;
    const struct file_query *query = gatherer->query;
    struct arena *arena = &gatherer->out->arena;
    const json_t *add = delta_action_file(action), *vector = delta_vector_of(add);
    arena_reset(&gatherer->scratch);
    const struct node *statistics = delta_statistics_parse(&gatherer->scratch, add);
    char *remove = json_take_text(delta_remove_of(add, true));
    struct live_file file = {
        .path = arena_string(arena, view_of(member_text(add, "path"))),
        .size_bytes = delta_member_count(add, "size"),
        .row_count = delta_statistics_rows(statistics),
        .added_at = delta_member_time(add, "modificationTime"),
        .is_clustered = delta_is_clustered(add, &gatherer->lake->clustering.keys),
        .recovery_columns = recovery_columns_of(gatherer, add),
        .schema_rows = schema_rows_of(gatherer, add),
        .tracking = delta_row_tracking_of(add, gatherer->hidden),
        .entry = arena_string(arena, view_of(remove)), /* All that removing it will need. */
    };
    free(remove);

    enum status status = delta_path_to_key(store, file.path, arena, &file.key, err);
    if (status == STATUS_OK)
        status = read_partition(gatherer, add, &file, err);
    if (status == STATUS_OK && vector) {
        struct deletion *deletion = arena_new(arena, struct deletion, 1);
        status = delta_vector_locate(store, vector, arena, deletion, err);
        file.deletions = deletion;
        file.deletion_count = 1;
        gatherer->out->deletion_files++;
    }
    if (status != STATUS_OK)
        return status;
    struct value_range *ranges = arena_new(arena, struct value_range, query->column_count);
    for (size_t i = 0; i < query->column_count; i++)
        ranges[i] = range_of(gatherer, &file, statistics, query->columns[i]);
    file.ranges = ranges;
    vec_push(gatherer->out, file);
    return STATUS_OK;
}

enum status delta_visit_live(struct delta *table, delta_visitor *visit, void *context,
                             struct error *err)
{
    struct store *store = table->lake.store;
    struct snapshot *snapshot = &table->snapshot;
    if (table->is_imagined)
        return STATUS_OK;
    /* Other writers may have made later checkpoints, and cleaned this one up. */
    int64_t start = MAX(snapshot->checkpoint_version, 0);
    struct delta_key key = delta_log_key(start, DELTA_COMMIT);
    bool is_good = (snapshot->version - start) / 2 < delta_checkpoint_interval(snapshot);
    enum status status = is_good ? store->ops->exists(store, key.text, &is_good, err) : STATUS_OK;
    if (status == STATUS_OK && !is_good)
        status = delta_snapshot_load(store, snapshot->version, snapshot, err);
    if (status != STATUS_OK)
        return status;
    return delta_snapshot_files(store, snapshot, ACTIONS_ADD, visit, context, err);
}

enum status delta_files(struct lake *lake, const struct file_query *query, struct live_files *out,
                        struct error *err)
{
    struct delta *table = (struct delta *)lake;
    struct gatherer gatherer = {.lake = lake, .query = query, .out = out};
    struct snapshot then = SNAPSHOT_INIT;
    enum status status =
        query->as_of ? delta_snapshot_as_of(lake->store, &table->snapshot, query->as_of, &then, err)
                     : STATUS_OK;
    if (status == STATUS_OK)
        status = delta_layout_read(&out->arena, query->as_of ? &then : &table->snapshot, false,
                                   &gatherer.layout, err);
    out->columns = gatherer.layout.columns;
    if (status == STATUS_OK)
        gatherer.recovery_columns = recovery_columns_in(&out->arena, out->columns);
    if (status == STATUS_OK && query->wants_schema_rows)
        gatherer.places = schema_column_places(&out->arena, out->columns, delta_column_hash);
    /* Only a rewrite needs row ids, and it works on the newest version. */
    if (status == STATUS_OK && !query->as_of && lake->access != TABLE_READ)
        status = delta_hidden_columns(&out->arena, &table->snapshot, out->columns, &gatherer.hidden,
                                      err);
    if (status == STATUS_OK)
        status = query->as_of
                     ? delta_snapshot_files(lake->store, &then, ACTIONS_ADD, gather, &gatherer, err)
                     : delta_visit_live(table, gather, &gatherer, err);
    arena_release(&gatherer.scratch);
    map_release(&gatherer.places, NULL);
    delta_snapshot_release(&then);
    return status;
}
