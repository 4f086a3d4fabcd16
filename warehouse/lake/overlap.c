#include "warehouse/lake/overlap.h"

#include "base/calendar.h"
#include "base/map.h"
#include "model/key_set.h"
#include "warehouse/columns.h"
#include "warehouse/lake/reader.h"
#include "warehouse/lake/stored_file.h"

enum { KEY_TIME, KEY_ID, KEY_COLUMNS };
static const char *const key_names[KEY_COLUMNS] = {"collector_tstamp", "event_id"};
const struct file_query overlap_query = {.columns = &key_names[KEY_TIME], .column_count = 1};

enum { IN_BRANCH = 1, IN_BASE = 2 };

struct candidate {
    const struct live_file *file;
    bool is_read;
};

struct candidates {
    VEC_MEMBERS(struct candidate);
};

struct overlap {
    const struct lake *lake;
    struct candidates of_branch, of_base;
    struct map checked; /* The keys of the base's files, and of main's that have been checked. */
    struct key_set keys;

    struct arena arena;
    const struct field *columns, *key[KEY_COLUMNS]; /* NULL until the first check. */
    struct buf scratch;
};

struct overlap *overlap_new(const struct lake *lake, const struct live_files *base,
                            const struct file_changes *of_branch)
{
    struct overlap *overlap = xcalloc(1, sizeof *overlap);
    overlap->lake = lake;
    VEC_EACH (file, base) {
        vec_push(&overlap->of_base, (struct candidate){.file = file});
        map_put(&overlap->checked, view_of(file->key), overlap);
    }
    VEC_EACH (change, of_branch)
        if (!change->before)
            vec_push(&overlap->of_branch, (struct candidate){.file = change->after});
    return overlap;
}

void overlap_free(struct overlap *overlap)
{
    if (!overlap)
        return;
    vec_release(&overlap->of_branch);
    vec_release(&overlap->of_base);
    map_release(&overlap->checked, NULL);
    key_set_release(&overlap->keys);
    arena_release(&overlap->arena);
    buf_release(&overlap->scratch);
    free(overlap);
}

static bool ends_before(const struct live_file *first, const struct live_file *second)
{
    const struct cell *end = &first->ranges->upper, *start = &second->ranges->lower;
    return !cell_is_null(end) && !cell_is_null(start) && end->integer < start->integer;
}

static bool times_overlap(const struct live_file *a, const struct live_file *b)
{
    return !ends_before(a, b) && !ends_before(b, a);
}

static bool any_overlaps(const struct candidates *files, const struct live_file *other)
{
    VEC_EACH (each, files)
        if (times_overlap(each->file, other))
            return true;
    return false;
}

static struct lake_reader *new_reader(const struct overlap *overlap)
{
    return lake_reader_new(overlap->lake->store, overlap->lake->retry, overlap->columns);
}

static struct row_key key_of(struct overlap *overlap, const struct row *row)
{
    return row_key_of(row, overlap->key, KEY_COLUMNS, &overlap->scratch);
}

/* Sets `flag` on the keys of each of these files that overlaps `other`, unless it has been read. */
static enum status note_keys(struct overlap *overlap, struct candidates *files,
                             const struct live_file *other, unsigned flag, struct error *err)
{
    struct lake_reader *reader = new_reader(overlap);
    enum status status = STATUS_OK;
    VEC_EACH (each, files) {
        if (status != STATUS_OK || each->is_read || !times_overlap(each->file, other))
            continue;
        const struct row *row;
        status = lake_reader_start(reader, each->file, err);
        while (status == STATUS_OK && (status = lake_reader_next(reader, &row, err)) == STATUS_OK &&
               row)
            if (!cell_is_null(row_find(row, overlap->key[KEY_ID]->handle)))
                key_set_mark(&overlap->keys, key_of(overlap, row), flag);
        each->is_read = status == STATUS_OK;
    }
    lake_reader_free(reader);
    return status;
}

static enum status refuse(const struct overlap *overlap, const struct row *row, struct error *err)
{
    struct buf time = BUF_INIT;
    const struct cell *cell = row_find(row, overlap->key[KEY_TIME]->handle);
    if (!cell_is_null(cell))
        buf_add_timestamp(&time, cell->integer);
    error_set(err, "main has since got events that the branch adds too%s%s",
              time.len ? ", such as one collected at " : "", buf_string(&time));
    buf_release(&time);
    return STATUS_CONFLICT;
}

/* A new file of main may just be a rewrite, so an event that the base had does not count. */
static enum status check_rows(struct overlap *overlap, const struct live_file *file,
                              struct error *err)
{
    struct lake_reader *reader = new_reader(overlap);
    const struct row *row;
    enum status status = lake_reader_start(reader, file, err);
    while (status == STATUS_OK && (status = lake_reader_next(reader, &row, err)) == STATUS_OK &&
           row) {
        struct row_key key = key_of(overlap, row);
        if (key_set_flags(&overlap->keys, key) == IN_BRANCH)
            status = note_keys(overlap, &overlap->of_base, file, IN_BASE, err);
        if (status == STATUS_OK && key_set_flags(&overlap->keys, key) == IN_BRANCH)
            status = refuse(overlap, row, err);
    }
    lake_reader_free(reader);
    return status;
}

/* False for another engine's table that lacks the columns. */
static bool choose_columns(struct overlap *overlap, const struct field *columns)
{
    columns = columns_for_reading(&overlap->arena, field_copy(&overlap->arena, columns));
    for (size_t i = 0; i < KEY_COLUMNS; i++)
        if (!(overlap->key[i] = field_child(columns, key_names[i])))
            return false;
    if (!type_is_timestamp(overlap->key[KEY_TIME]->type))
        return false;
    overlap->columns = without_children(&overlap->arena, columns);
    for (size_t i = 0; i < KEY_COLUMNS; i++)
        overlap->columns = field_with_child(&overlap->arena, overlap->columns, overlap->key[i]);
    return true;
}

enum status overlap_check(struct overlap *overlap, const struct live_files *of_main,
                          struct error *err)
{
    if (!overlap->columns && !choose_columns(overlap, of_main->columns))
        return STATUS_OK;
    enum status status = STATUS_OK;
    VEC_EACH (file, of_main) {
        if (status != STATUS_OK || map_get(&overlap->checked, view_of(file->key)))
            continue;
        if (any_overlaps(&overlap->of_branch, file)) {
            status = note_keys(overlap, &overlap->of_branch, file, IN_BRANCH, err);
            if (status == STATUS_OK)
                status = check_rows(overlap, file, err);
        }
        if (status == STATUS_OK)
            map_put(&overlap->checked, view_of(file->key), overlap);
    }
    return status;
}
