#include "warehouse/lake/reader.h"

#include "warehouse/lake/deletions.h"

#include <inttypes.h>
#include <roaring/roaring.h>

struct lake_reader {
    const struct field *columns;
    struct stored_file input;
    struct deletions *deletions;

    const struct live_file *file;
    struct arena arena;
    int64_t row_number; /* Of the next, deleted rows included. */
    roaring_bitmap_t *deleted_rows;

    /* The tracking columns among `columns`, or NULL; and the last row, with those filled. */
    const struct field *id_column, *version_column;
    struct row tracked;
    VEC(struct cell) cells;
};

struct lake_reader *lake_reader_new(struct store *store, struct retry_policy retry,
                                    const struct field *columns)
{
    struct lake_reader *reader = xmalloc(sizeof *reader);
    *reader = (struct lake_reader){.columns = columns,
                                   .input = {.store = store, .retry = retry},
                                   .deletions = deletions_new(store, retry),
                                   .deleted_rows = xcheck(roaring_bitmap_create())};
    return reader;
}

void lake_reader_free(struct lake_reader *reader)
{
    if (!reader)
        return;
    stored_file_release(&reader->input);
    deletions_free(reader->deletions);
    roaring_bitmap_free(reader->deleted_rows);
    vec_release(&reader->cells);
    arena_release(&reader->arena);
    free(reader);
}

void lake_reader_limit(struct lake_reader *reader, size_t read_ahead_bytes)
{
    reader->input.rows = file_reader_new(MIN(read_ahead_bytes, FILE_READER_USUAL_BYTES));
}

static enum status explain(const struct lake_reader *reader, enum status status, struct error *err)
{
    if (status != STATUS_OK)
        error_prefix(err, "cannot read '%s'", reader->file->key);
    if (status == STATUS_FATAL && !err->hint[0])
        error_hint(err,
                   "restore the file if it is damaged; otherwise another engine may be able to "
                   "rewrite it");
    return status;
}

static enum status check_row_count(const struct live_file *file, int64_t count, struct error *err)
{
    if (file->row_count > 0 && file->row_count != count)
        return fail(err, STATUS_FATAL, "it has %" PRId64 " rows, but the table says %" PRId64,
                    count, file->row_count);
    if (file->deletion_count && count > UINT32_MAX)
        return fail(err, STATUS_FATAL, "it has deletions, and more than 4 billion rows");
    return STATUS_OK;
}

enum status lake_reader_start(struct lake_reader *reader, const struct live_file *file,
                              struct error *err)
{
    reader->file = file;
    reader->row_number = 0;
    roaring_bitmap_clear(reader->deleted_rows);
    const struct tracking_columns *hidden = file->tracking.columns;
    reader->id_column = hidden ? field_child(reader->columns, hidden->id.name) : NULL;
    reader->version_column = hidden ? field_child(reader->columns, hidden->version.name) : NULL;
    arena_reset(&reader->arena);
    enum status status =
        stored_file_open(&reader->input, file->key, file->size_bytes,
                         live_file_projection(file, reader->columns, &reader->arena), err);
    if (status == STATUS_OK)
        status = check_row_count(file, lake_reader_row_count(reader), err);
    if (status == STATUS_OK && file->deletion_count)
        status = deletions_find(reader->deletions, file, err);
    return explain(reader, status, err);
}

static void add_stored_or(struct lake_reader *reader, const struct cell *stored,
                          const struct field *column, int64_t otherwise)
{
    if (!cell_is_null(stored))
        vec_push(&reader->cells, *stored);
    else if (otherwise >= 0)
        vec_push(&reader->cells, (struct cell){.handle = column->handle, .integer = otherwise});
}

static const struct row *with_tracking(struct lake_reader *reader, const struct row *row,
                                       int64_t row_number)
{
    const struct row_tracking *tracking = &reader->file->tracking;
    const struct cell *id = row_find(row, reader->id_column->handle);
    const struct cell *version = row_find(row, reader->version_column->handle);
    reader->cells.count = 0;
    for (const struct cell *cell = row->cells; cell < row->cells + row->cell_count; cell++)
        if (cell != id && cell != version)
            vec_push(&reader->cells, *cell);
    add_stored_or(reader, id, reader->id_column,
                  tracking->first_id < 0 ? -1 : tracking->first_id + row_number);
    add_stored_or(reader, version, reader->version_column, tracking->version);
    reader->tracked = *row;
    reader->tracked.cells = reader->cells.items;
    reader->tracked.cell_count = reader->cells.count;
    return &reader->tracked;
}

enum status lake_reader_next(struct lake_reader *reader, const struct row **out, struct error *err)
{
    for (;;) {
        int64_t number = reader->row_number++;
        enum status status = file_reader_next(reader->input.rows, out, err);
        if (*out && reader->file->deletion_count &&
            deletions_have(reader->deletions, (uint32_t)number)) {
            lake_reader_delete_row(reader);
            continue;
        }
        if (*out && reader->id_column && reader->version_column)
            *out = with_tracking(reader, *out, number);
        return explain(reader, status, err);
    }
}

int64_t lake_reader_position(const struct lake_reader *reader)
{
    return reader->row_number;
}

static bool is_dropped(const struct lake_reader *reader, const struct copy_limits *limits,
                       uint32_t number)
{
    return (reader->file->deletion_count && deletions_have(reader->deletions, number)) ||
           (limits->dropped_rows && roaring_bitmap_contains(limits->dropped_rows, number));
}

bool lake_reader_copy(struct lake_reader *reader, const struct copy_limits *limits,
                      struct row_batch *batch)
{
    struct error ignored = ERROR_INIT;
    int64_t ahead;
    if (lake_reader_row_count(reader) > UINT32_MAX ||
        file_reader_rows_ahead(reader->input.rows, &ahead, &ignored) != STATUS_OK)
        return false;

    VEC(struct row_span) spans = {0};
    for (size_t kept = 0; ahead && kept < limits->rows; ahead--) {
        bool drops = is_dropped(reader, limits, (uint32_t)reader->row_number++);
        if (!spans.count || vec_last(&spans)->is_dropped != drops)
            vec_push(&spans, (struct row_span){.is_dropped = drops});
        vec_last(&spans)->count++;
        kept += !drops;
    }
    struct copy_request request = {spans.items, spans.count, limits->weight};
    enum status status = file_reader_copy(reader->input.rows, &request, batch, &ignored);
    vec_release(&spans);
    return status == STATUS_OK;
}

void lake_reader_delete_row(struct lake_reader *reader)
{
    roaring_bitmap_add(reader->deleted_rows, (uint32_t)(reader->row_number - 1));
}

const roaring_bitmap_t *lake_reader_deleted_rows(const struct lake_reader *reader)
{
    return reader->deleted_rows;
}

int64_t lake_reader_row_count(const struct lake_reader *reader)
{
    return file_reader_footer(reader->input.rows)->row_count;
}
