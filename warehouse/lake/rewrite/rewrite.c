#include "warehouse/lake/rewrite/rewrite.h"

#include "formats/parquet/row_batch.h"
#include "warehouse/lake/reader.h"
#include "warehouse/lake/rewrite/packer.h"
#include "warehouse/lake/rewrite/sorter.h"

#include <inttypes.h>

struct rewrite {
    const struct rewrite_options *options;
    const struct live_file *const *files;
    size_t file_count;
    int64_t rows_kept;

    /* The columns of the options, and any tracking columns. Rows have the first tree, in which all
     * fields have handles. The new files' statistics point to the leaves of the second. */
    const struct field *row_columns, *file_columns;
    struct arena arena;
    const struct field *version_column; /* Among `row_columns`, or NULL. */
    struct row edited;                  /* The last row that `map_row` changed. */
    VEC(struct cell) edited_cells;

    size_t batch_rows; /* For the next copy by column. */

    struct key_maker *keys;
    struct packer *packer;
    struct sorter *sorter;

    struct lake_target target;
    struct writer *writer;
    struct staged *out;
};

typedef enum status row_sink(struct rewrite *rewrite, const struct row *row, struct error *err);

static enum status check_stop(const struct rewrite_options *options, struct error *err)
{
    if (options->is_stopping && options->is_stopping())
        return fail(err, STATUS_FATAL, "stopped by a signal");
    return STATUS_OK;
}

/* A batch's weight is known only once it is read, so its rows are reckoned from the last batch. */
static void plan_next_batch(struct rewrite *rewrite, const struct row_batch *last, size_t weight)
{
    enum { MAX_GROWTH = 8, MAX_ROWS = 8192 };
    size_t rows = last->rows * weight / last->weight;
    rows = MIN(rows, MIN(rewrite->batch_rows * MAX_GROWTH, MAX_ROWS));
    rewrite->batch_rows = MAX(rows, 1);
}

/* Copies rows from the start of the file by column, as far as that works. `*done` is the number of
 * rows that need not be read again, and `*rows` that of the rows that were written. */
static enum status copy_by_column(struct rewrite *rewrite, struct lake_reader *reader,
                                  int64_t *done, int64_t *rows, struct error *err)
{
    enum { MAX_EXCESS = 4 };
    size_t weight = lake_writer_batch_weight(rewrite->writer);
    while (*done < lake_reader_row_count(reader)) {
        struct row_batch *batch;
        struct copy_limits limits = {rewrite->batch_rows, weight * MAX_EXCESS,
                                     rewrite->options->dropped_rows};
        enum status status = check_stop(rewrite->options, err);
        if (status == STATUS_OK)
            status = lake_writer_lend_batch(rewrite->writer, rewrite->row_columns, &batch, err);
        if (status != STATUS_OK)
            return status;
        bool is_copied = lake_reader_copy(reader, &limits, batch);
        int64_t count = (int64_t)batch->rows;
        if (count)
            plan_next_batch(rewrite, batch, weight);
        if (is_copied)
            status = lake_writer_take_batch(rewrite->writer, &is_copied, err);
        if (!is_copied) {
            row_batch_clear(batch);
            rewrite->batch_rows = 1;
        }
        if (!is_copied || status != STATUS_OK)
            return status;
        *done = lake_reader_position(reader);
        *rows += count;
        rewrite->rows_kept += count;
    }
    return STATUS_OK;
}

static bool can_copy_by_column(const struct rewrite *rewrite)
{
    const struct rewrite_options *options = rewrite->options;
    return !options->ordering.count && !rewrite->version_column &&
           (!options->map_row || options->dropped_rows);
}

static enum status read_file(struct rewrite *rewrite, struct lake_reader *reader,
                             const struct live_file *file, row_sink *sink, int64_t *rows,
                             struct error *err)
{
    int64_t done = 0;
    enum status status = lake_reader_start(reader, file, err);
    if (status == STATUS_OK && can_copy_by_column(rewrite)) {
        status = copy_by_column(rewrite, reader, &done, rows, err);
        if (status != STATUS_OK || done == lake_reader_row_count(reader))
            return status;
        status = lake_reader_start(reader, file, err);
    }
    const struct row *row;
    while (status == STATUS_OK && (status = lake_reader_next(reader, &row, err)) == STATUS_OK &&
           row) {
        if (lake_reader_position(reader) <= done)
            continue;
        ++*rows;
        status = check_stop(rewrite->options, err);
        if (status == STATUS_OK)
            status = sink(rewrite, row, err);
    }
    return status;
}

static enum status sample_row(struct rewrite *rewrite, const struct row *row, struct error *err)
{
    (void)err;
    key_maker_sample(rewrite->keys, row);
    return STATUS_OK;
}

static enum status read_files(struct rewrite *rewrite, const struct field *columns, row_sink *sink,
                              struct error *err)
{
    const struct rewrite_options *options = rewrite->options;
    struct lake_reader *reader =
        lake_reader_new(options->lake->store, options->lake->retry, columns);
    lake_reader_limit(reader, options->reader_bytes);
    enum status status = STATUS_OK;
    for (size_t i = 0; status == STATUS_OK && i < rewrite->file_count; i++) {
        int64_t rows = 0;
        status = read_file(rewrite, reader, rewrite->files[i], sink, &rows, err);
        if (sink != sample_row && options->on_file_read)
            options->on_file_read(options->context, rewrite->files[i], rows);
    }
    lake_reader_free(reader);
    return status;
}

/* A tracked row without a version of its own has that of the commit which adds its file. */
static const struct row *without_version(struct rewrite *rewrite, const struct row *row)
{
    rewrite->edited_cells.count = 0;
    vec_reserve(&rewrite->edited_cells, row->cell_count);
    for (size_t i = 0; i < row->cell_count; i++)
        if (row->cells[i].handle != rewrite->version_column->handle)
            vec_push(&rewrite->edited_cells, row->cells[i]);
    rewrite->edited = *row;
    rewrite->edited.cells = rewrite->edited_cells.items;
    rewrite->edited.cell_count = rewrite->edited_cells.count;
    return &rewrite->edited;
}

/* Counts the row too, if it is kept. */
static const struct row *map_row(struct rewrite *rewrite, const struct row *row)
{
    const struct rewrite_options *options = rewrite->options;
    const struct row *mapped = options->map_row ? options->map_row(options->context, row) : row;
    rewrite->rows_kept += mapped != NULL;
    return mapped && mapped != row && rewrite->version_column ? without_version(rewrite, mapped)
                                                              : mapped;
}

static enum status write_row(struct rewrite *rewrite, const struct row *row, struct error *err)
{
    return rewrite->writer->ops->append(rewrite->writer, row, err);
}

static enum status copy_row(struct rewrite *rewrite, const struct row *row, struct error *err)
{
    row = map_row(rewrite, row);
    return row ? write_row(rewrite, row, err) : STATUS_OK;
}

static enum status sort_row(struct rewrite *rewrite, const struct row *row, struct error *err)
{
    row = map_row(rewrite, row);
    if (!row)
        return STATUS_OK;
    return sorter_add(rewrite->sorter, key_maker_key(rewrite->keys, row),
                      packer_pack(rewrite->packer, row), err);
}

static enum status write_sorted(struct rewrite *rewrite, struct error *err)
{
    const struct rewrite_options *options = rewrite->options;
    rewrite->keys = key_maker_new(&options->ordering, rewrite->row_columns);
    rewrite->packer = packer_new();
    rewrite->sorter = sorter_new(options->sorter_bytes, options->is_stopping);

    const struct field *sampled = key_maker_sampled_columns(rewrite->keys);
    enum status status = sampled ? read_files(rewrite, sampled, sample_row, err) : STATUS_OK;
    if (status == STATUS_OK)
        status = read_files(rewrite, rewrite->row_columns, sort_row, err);
    struct view packed;
    while (status == STATUS_OK &&
           (status = sorter_next(rewrite->sorter, &packed, err)) == STATUS_OK &&
           (status = check_stop(options, err)) == STATUS_OK && packed.data)
        status = write_row(rewrite, packer_unpack(rewrite->packer, packed), err);

    sorter_free(rewrite->sorter);
    packer_free(rewrite->packer);
    key_maker_free(rewrite->keys);
    return status;
}

/* The table is never asked, so a column that is dropped meanwhile does not come back. */
static enum status keep_columns(void *context, const struct field *wanted,
                                const struct field **committed, struct error *err)
{
    (void)wanted, (void)err;
    *committed = ((const struct rewrite *)context)->file_columns;
    return STATUS_OK;
}

static void stage(void *context, struct data_file *file)
{
    struct rewrite *rewrite = context;
    file->columns = rewrite->options->columns; /* The table does not list tracking columns. */
    staged_add(rewrite->out, file);
}

static uint32_t highest_handle(const struct field *field)
{
    uint32_t highest = field->handle;
    for (size_t i = 0; i < field->child_count; i++) {
        uint32_t handle = highest_handle(field->children[i]);
        highest = MAX(highest, handle);
    }
    return highest;
}

static void choose_columns(struct rewrite *rewrite)
{
    const struct field *columns = rewrite->options->columns;
    const struct tracking_columns *hidden =
        rewrite->file_count ? rewrite->files[0]->tracking.columns : NULL;
    if (hidden) {
        columns = field_with_child(&rewrite->arena, columns, &hidden->id);
        columns = field_with_child(&rewrite->arena, columns, &hidden->version);
    }
    uint32_t last_handle = highest_handle(columns);
    rewrite->file_columns = columns;
    rewrite->row_columns = field_with_handles(&rewrite->arena, columns, &last_handle);
    if (hidden)
        rewrite->version_column = field_child(rewrite->row_columns, hidden->version.name);
}

static void start_writing(struct rewrite *rewrite)
{
    const struct rewrite_options *options = rewrite->options;
    rewrite->target = options->lake->target;
    rewrite->target.file_bytes = options->file_bytes;
    /* Rewritten files are kept for long, so they get all of zstd's quickest level. */
    if (!rewrite->target.parquet.level)
        rewrite->target.parquet.level = 1;
    rewrite->target.owner = rewrite;
    rewrite->target.evolve = keep_columns;
    rewrite->target.stage = stage;
    rewrite->writer = lake_writer_new(&rewrite->target, options->writer_bytes);
}

enum status rewrite_files(const struct rewrite_options *options,
                          const struct live_file *const *files, size_t count, struct staged *out,
                          struct error *err)
{
    struct rewrite rewrite = {
        .options = options, .files = files, .file_count = count, .batch_rows = 1, .out = out};
    choose_columns(&rewrite);
    start_writing(&rewrite);
    enum status status = options->ordering.count
                             ? write_sorted(&rewrite, err)
                             : read_files(&rewrite, rewrite.row_columns, copy_row, err);
    if (status == STATUS_OK)
        status = rewrite.writer->ops->flush(rewrite.writer, err);
    if (status == STATUS_OK && out->rows != rewrite.rows_kept)
        status = fail(err, STATUS_FATAL, "read %" PRId64 " rows, but wrote %" PRId64,
                      rewrite.rows_kept, out->rows);
    rewrite.writer->ops->free(rewrite.writer);
    vec_release(&rewrite.edited_cells);
    arena_release(&rewrite.arena);
    if (status != STATUS_OK) {
        staged_delete(out, options->lake->store);
        staged_release(out);
    }
    return status;
}
