/* Each kind of statistic is a map from column ids, which stays in Avro's encoding. */
#include "warehouse/iceberg/metrics.h"

#include "base/calendar.h"
#include "base/json_members.h"
#include "formats/avro/binary.h"
#include "formats/avro/records.h"
#include "schemas/types/layout.h"
#include "warehouse/iceberg/value.h"
#include "warehouse/lake/recovery_columns.h"

#include <math.h>

enum statistic { SIZES, VALUES, NULLS, NANS, LOWER, UPPER, STATISTICS };

static const char *const names[] = {
    [SIZES] = "column_sizes",    [VALUES] = "value_counts", [NULLS] = "null_value_counts",
    [NANS] = "nan_value_counts", [LOWER] = "lower_bounds",  [UPPER] = "upper_bounds",
};

/* Iceberg has no place for a writer's own notes on a file, but readers ignore the ids that no
 * column has, as they do those of dropped columns. So each recovery column with a value in the file
 * has a size, and each schema's column has its rows with a value as the value count of
 * metrics_rows_id. In either map, this id has a 0 to say that the other columns are null. It is the
 * highest id that a table may give. */
enum { LIST_IS_COMPLETE = INT32_MAX - 200 };

int64_t metrics_rows_id(const struct field *column)
{
    return (int64_t)LIST_IS_COMPLETE - column->id;
}

struct id_map {
    struct buf pairs;
    int64_t count;
};

/* Returns where the value goes. */
static struct buf *add_key(struct id_map *map, int32_t id)
{
    map->count++;
    buf_add_zigzag(&map->pairs, id);
    return &map->pairs;
}

static void add_column(struct id_map *maps, const struct column_metrics *metrics,
                       size_t bound_length, struct buf *scratch)
{
    const struct field *leaf = metrics->field;
    buf_add_zigzag(add_key(&maps[SIZES], leaf->id), metrics->stored_bytes);
    buf_add_zigzag(add_key(&maps[VALUES], leaf->id), metrics->value_count);
    buf_add_zigzag(add_key(&maps[NULLS], leaf->id), metrics->null_count);
    if (type_is_real(leaf->type))
        buf_add_zigzag(add_key(&maps[NANS], leaf->id), metrics->nan_count);
    for (enum statistic side = LOWER; bound_length && side <= UPPER; side++) {
        const struct cell *value = side == UPPER ? &metrics->upper : &metrics->lower;
        scratch->len = 0;
        if (!cell_is_null(value) &&
            buf_add_short_bound(scratch, leaf->type, value, bound_length, side == UPPER))
            buf_add_counted(add_key(&maps[side], leaf->id), buf_view(scratch));
    }
}

static int64_t stored_bytes(const struct field *field, const struct column_metrics *all,
                            size_t count)
{
    int64_t bytes = 0;
    for (size_t i = 0; i < field->child_count; i++)
        bytes += stored_bytes(field->children[i], all, count);
    for (size_t i = 0; i < count && field_is_leaf(field); i++)
        if (all[i].field == field)
            return all[i].stored_bytes;
    return bytes;
}

static void add_schema_columns(struct id_map *maps, const struct data_file *file,
                               const struct column_metrics *all)
{
    VEC_EACH (schema, &file->schemas) {
        const struct field *column = schema->column;
        if (is_recovery_column(column->name))
            buf_add_zigzag(add_key(&maps[SIZES], column->id),
                           stored_bytes(column, all, file->metric_count));
        buf_add_zigzag(add_key(&maps[VALUES], (int32_t)metrics_rows_id(column)), schema->rows);
    }
    buf_add_zigzag(add_key(&maps[SIZES], LIST_IS_COMPLETE), 0);
    buf_add_zigzag(add_key(&maps[VALUES], LIST_IS_COMPLETE), 0);
}

void metrics_store(const struct metrics_modes *modes, const struct data_file *from, json_t *file)
{
    struct id_map maps[STATISTICS] = {0};
    struct buf scratch = BUF_INIT;
    struct arena arena = ARENA_INIT;
    const struct column_metrics *all = data_file_metrics(from, &arena);
    for (size_t i = 0; all && i < from->metric_count; i++) {
        const struct column_metrics *metrics = &all[i];
        const struct metrics_mode *mode =
            map_get(&modes->by_id, VIEW_OF_OBJECT(metrics->field->id));
        if (mode)
            add_column(maps, metrics, mode->bound_length, &scratch);
    }
    if (all && !from->masked)
        add_schema_columns(maps, from, all);
    for (size_t i = 0; i < STATISTICS; i++) {
        scratch.len = 0;
        if (maps[i].count)
            buf_add_zigzag(&scratch, maps[i].count);
        buf_add_view(&scratch, buf_view(&maps[i].pairs));
        buf_add_zigzag(&scratch, 0);
        json_object_set_new(file, names[i], records_bytes(buf_view(&scratch)));
        buf_release(&maps[i].pairs);
    }
    arena_release(&arena);
    buf_release(&scratch);
}

/* The map from the value of this id on; empty if it has none. */
static struct view find(const json_t *file, enum statistic statistic, int32_t id)
{
    struct view rest = json_view(json_object_get(file, names[statistic])), bytes;
    for (uint64_t count; take_run(&rest, &count) && count;) {
        for (int64_t key, number; count-- && take_long(&rest, &key);) {
            if (key == id)
                return rest;
            (void)(statistic < LOWER ? take_long(&rest, &number) : take_bytes(&rest, &bytes));
        }
    }
    return VIEW_NONE;
}

static int64_t find_count(const json_t *file, enum statistic statistic, int32_t id)
{
    struct view rest = find(file, statistic, id);
    int64_t count;
    return take_long(&rest, &count) ? count : -1;
}

static struct view find_bound(const json_t *file, enum statistic side, int32_t id)
{
    struct view rest = find(file, side, id), bound;
    return take_bytes(&rest, &bound) ? bound : VIEW_NONE;
}

struct view metrics_only_value(const json_t *file, int32_t id)
{
    struct view lower = find_bound(file, LOWER, id);
    return lower.len && view_equal(lower, find_bound(file, UPPER, id)) ? lower : VIEW_NONE;
}

static bool has_size(const void *file, const struct field *column)
{
    return find_count(file, SIZES, column->id) >= 0;
}

const struct field *metrics_recovery_columns(struct arena *arena, const json_t *file,
                                             const struct field *recovery_columns)
{
    bool is_listed =
        recovery_columns->child_count && find_count(file, SIZES, LIST_IS_COMPLETE) == 0;
    return is_listed ? columns_where(arena, recovery_columns, has_size, file) : NULL;
}

bool metrics_schema_rows(const json_t *file, const struct map *places, struct buf *out)
{
    struct view rest = json_view(json_object_get(file, names[VALUES]));
    bool is_complete = false;
    for (uint64_t count; take_run(&rest, &count) && count;) {
        for (int64_t id, rows; count-- && take_long(&rest, &id) && take_long(&rest, &rows);) {
            const int64_t *place = map_get(places, VIEW_OF_OBJECT(id));
            is_complete |= id == LIST_IS_COMPLETE;
            if (place) {
                buf_add_zigzag(out, *place);
                buf_add_zigzag(out, rows);
            }
        }
    }
    return is_complete;
}

/* The first date or timestamp of a period, which is counted from 1970. */
static int64_t start_of(enum transform transform, enum type type, int64_t period)
{
    if (transform == TRANSFORM_HOUR)
        return period * MICROS_PER_HOUR;
    int months = (int)(transform == TRANSFORM_YEAR ? period * 12 : period);
    int years = (int)floor_div(months, 12);
    int64_t days =
        transform == TRANSFORM_DAY
            ? period
            : days_from_civil((struct civil_date){1970 + years, months - years * 12 + 1, 1});
    return type == TYPE_DATE ? days : days * MICROS_PER_DAY;
}

/* Whether start_of can count that far. Early Java writers put times before 1970 a period late. */
static bool is_sound_period(enum transform transform, int64_t period)
{
    enum { YEARS = 10000 };
    int64_t per_year = transform == TRANSFORM_YEAR    ? 1
                       : transform == TRANSFORM_MONTH ? 12
                                                      : 366 * 24;
    return period > 0 && period < YEARS * per_year;
}

static struct value_range partition_range(const struct partition_field *field, enum type type,
                                          const struct cell *value)
{
    struct value_range range = {.lower.size = CELL_NULL, .upper.size = CELL_NULL};
    if (field->transform == TRANSFORM_IDENTITY) {
        if (!type_is_real(type) || !isnan(value->real))
            range.lower = range.upper = *value;
    } else if (field->transform == TRANSFORM_TRUNCATE) {
        /* Next to an integer type's minimum, truncation wraps around. */
        if (type_has_bytes(type))
            range.lower = *value;
    } else if (field->transform != TRANSFORM_BUCKET &&
               is_sound_period(field->transform, value->integer)) {
        range.lower = (struct cell){.integer = start_of(field->transform, type, value->integer)};
        range.upper =
            (struct cell){.integer = start_of(field->transform, type, value->integer + 1) - 1};
    }
    return range;
}

/* Fills in what `range` lacks. */
static void apply_partition(struct arena *arena, const struct manifest_entry *entry, size_t i,
                            enum type type, struct value_range *range)
{
    const struct cell *value = &entry->partition[i];
    range->null_count = cell_is_null(value) ? member_number(entry->file, "record_count", -1) : 0;
    if (cell_is_null(value))
        return;
    struct value_range known = partition_range(&entry->partitioning->spec.fields[i], type, value);
    /* Statistics may be shortened, where the value itself is exact. */
    bool is_exact = entry->partitioning->spec.fields[i].transform == TRANSFORM_IDENTITY;
    if (!cell_is_null(&known.lower) && (is_exact || cell_is_null(&range->lower)))
        range->lower = cell_copy(arena, type, &known.lower);
    if (!cell_is_null(&known.upper) && (is_exact || cell_is_null(&range->upper)))
        range->upper = cell_copy(arena, type, &known.upper);
}

struct value_range metrics_range(struct arena *arena, const struct manifest_entry *entry,
                                 const struct field *leaf)
{
    /* NaN is never a bound, but sorts above them all. */
    bool may_have_nan = type_is_real(leaf->type) && find_count(entry->file, NANS, leaf->id) != 0;
    struct value_range range = {
        value_from_bound(arena, leaf, find_bound(entry->file, LOWER, leaf->id)),
        value_from_bound(arena, leaf,
                         may_have_nan ? VIEW_NONE : find_bound(entry->file, UPPER, leaf->id)),
        find_count(entry->file, NULLS, leaf->id),
    };
    const struct partitioning *partitioning = entry->partitioning;
    for (size_t i = 0; i < partitioning->spec.count; i++)
        if (partitioning->source_ids[i] == leaf->id &&
            partitioning->spec.fields[i].transform != TRANSFORM_VOID)
            apply_partition(arena, entry, i, leaf->type, &range);
    return range;
}
