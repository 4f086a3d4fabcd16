/* A lake table's activity, from the metadata of its live files. It opens no other file. */
#include "warehouse/activity.h"
#include "base/clock.h"
#include "formats/avro/binary.h"
#include "schemas/types/layout.h"
#include "transform/atomic.h"
#include "warehouse/lake/methods.h"
#include "warehouse/lake/recovery_columns.h"

enum { LOAD_RANGE, DAY_RANGE, RANGES };

/* Files do not cross the days of the time that the table is partitioned by. */
static const char *choose_day_column(const struct lake *lake)
{
    const struct partition_spec *spec = &lake->target.spec;
    for (size_t i = 0; i < spec->count; i++) {
        const struct field *source = field_at(lake->columns, view_of(spec->fields[i].source));
        if (source && source->type == TYPE_TIMESTAMP &&
            (spec->fields[i].transform == TRANSFORM_DAY ||
             spec->fields[i].transform == TRANSFORM_HOUR))
            return spec->fields[i].source;
    }
    return LOAD_TSTAMP;
}

/* Two deletions may name the same row. */
static struct figure deleted_rows(const struct live_file *file)
{
    struct figure deleted = {0};
    for (size_t i = 0; i < file->deletion_count; i++) {
        int64_t rows = file->deletions[i].row_count;
        deleted.least = MAX(deleted.least, rows);
        deleted.most = saturating_add(deleted.most, rows > 0 ? rows : UNBOUNDED);
    }
    return deleted;
}

/* What the file's deletions leave of some of its stored rows. */
static struct figure live_rows(const struct live_file *file, struct figure stored)
{
    struct figure deleted = deleted_rows(file);
    stored.least = MAX(stored.least - deleted.most, 0);
    if (file->row_count >= 0)
        stored.most = MIN(stored.most, MAX(file->row_count - deleted.least, 0));
    stored.least = MIN(stored.least, stored.most);
    return stored;
}

static struct figure stored_rows(const struct live_file *file)
{
    return file->row_count < 0 ? FIGURE_UNKNOWN : figure_exact(file->row_count);
}

static struct figure times_of(const struct value_range *range)
{
    return (struct figure){.least = cell_is_null(&range->lower) ? INT64_MIN : range->lower.integer,
                           .most = cell_is_null(&range->upper) ? UNBOUNDED : range->upper.integer};
}

/* Those of the file's `stored` rows that are live, and whose time in this range is not null. */
static struct dated_rows dated_rows_of(const struct live_file *file, int which,
                                       struct figure stored)
{
    int64_t nulls = file->ranges[which].null_count;
    stored.least = nulls < 0 ? 0 : MAX(stored.least - nulls, 0);
    if (nulls > 0 && file->row_count >= 0)
        stored.most = MIN(stored.most, MAX(file->row_count - nulls, 0));
    return (struct dated_rows){live_rows(file, stored), times_of(&file->ranges[which])};
}

/* When the last of these `stored` rows was loaded. */
static struct figure last_load_of(const struct live_file *file, struct figure stored)
{
    struct dated_rows part = dated_rows_of(file, LOAD_RANGE, stored);
    struct figure time = part.times;
    if (!part.rows.most)
        return figure_exact(0);
    if (!part.rows.least || time.most == UNBOUNDED)
        return (struct figure){.least = part.rows.least ? MAX(time.least, 0) : 0,
                               .most = time.most};
    /* Statistics end at a row's time, but a partition's value gives whole hours. */
    bool is_of_partition = time.least % MICROS_PER_HOUR == 0 &&
                           saturating_sub(time.most, time.least) >= MICROS_PER_HOUR - 1;
    /* Delta rounds its bounds outwards to milliseconds. */
    bool is_instant = saturating_sub(time.most, time.least) <= 2 * MICROS_PER_MILLI;
    if (is_instant || (part.rows.least == file->row_count && !is_of_partition))
        time.least = time.most;
    return time;
}

static void add_schema(const struct table_activity *activity, struct schema_activity *schema,
                       const struct live_file *file, struct figure stored)
{
    figure_add(&schema->rows, live_rows(file, stored));
    figure_add(&schema->recent_rows, rows_within_days(dated_rows_of(file, DAY_RANGE, stored),
                                                      activity->first_day, activity->day_count));
    figure_raise(&schema->last_load, last_load_of(file, stored));
}

/* Without counts, the only upper bound is all of a file's rows, which is not worth showing. */
static void forget_upper_bounds(struct schema_activity *schema)
{
    schema->rows.most = schema->rows.most ? UNBOUNDED : 0;
    schema->recent_rows.most = schema->recent_rows.most ? UNBOUNDED : 0;
}

/* For the files of other engines and of releases up to 0.3.0, which may have values in any column.
 * They are summed once, not for each of thousands of columns. */
static void add_uncounted(struct table_activity *activity, const struct live_files *files)
{
    struct schema_activity any = {0}, *schemas = activity->schemas;
    VEC_EACH (file, files) {
        if (!file->schema_rows.data) {
            add_schema(activity, &any, file, FIGURE_UNKNOWN);
            activity->uncounted_files++;
        }
    }
    forget_upper_bounds(&any);

    for (size_t i = 0; any.rows.most && i < files->columns->child_count; i++) {
        const struct field *column = files->columns->children[i];
        if (!is_recovery_column(column->name)) {
            schemas[i] = any;
            continue;
        }
        VEC_EACH (file, files)
            if (!file->schema_rows.data && live_file_may_hold(file, column))
                add_schema(
                    activity, &schemas[i], file,
                    (struct figure){.least = file->recovery_columns != NULL, .most = UNBOUNDED});
        forget_upper_bounds(&schemas[i]);
    }
}

static void count_rows(struct table_activity *activity, const struct live_files *files)
{
    struct dated_parts parts = {0};
    VEC_EACH (file, files) {
        figure_add(&activity->rows, live_rows(file, stored_rows(file)));
        figure_raise(&activity->last_load, last_load_of(file, stored_rows(file)));
        vec_push(&parts, dated_rows_of(file, DAY_RANGE, stored_rows(file)));
    }
    activity_count_days(activity, &parts);
    vec_release(&parts);

    activity->schemas =
        arena_new(&activity->arena, struct schema_activity, files->columns->child_count);
    add_uncounted(activity, files);
    VEC_EACH (file, files) {
        struct view pairs = file->schema_rows;
        for (int64_t place, rows; take_long(&pairs, &place) && take_long(&pairs, &rows);)
            add_schema(activity, &activity->schemas[place], file, figure_exact(MAX(rows, 0)));
    }
}

enum status lake_activity(struct warehouse *warehouse, struct table_activity *out,
                          struct error *err)
{
    struct lake *lake = lake_lock(warehouse);
    const char *times[RANGES] = {[LOAD_RANGE] = LOAD_TSTAMP, [DAY_RANGE] = choose_day_column(lake)};
    pthread_mutex_unlock(&lake->lock);

    struct file_query query = {.columns = times, .column_count = RANGES, .wants_schema_rows = true};
    struct live_files files = {0};
    enum status status = lake_files(lake, &query, &files, err);
    if (status == STATUS_OK) {
        out->format = lake->format->name;
        out->columns = field_copy(&out->arena, files.columns);
        out->day_column = times[DAY_RANGE];
        count_rows(out, &files);
    }
    live_files_release(&files);
    return status;
}
