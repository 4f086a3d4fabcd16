#include "warehouse/lake/maintenance/rewrite.h"

#include "warehouse/lake/maintenance/packer.h"
#include "warehouse/lake/maintenance/sorter.h"
#include "warehouse/lake/reader.h"

#include <inttypes.h>

/* Of a group's memory, the reader gets a sixteenth to read ahead, the sorter a sixth, and the
 * writer a quarter, or half if there is no sorter. The rest is for the page of each column that is
 * being read, and for the program itself. */
enum { MIN_READER_BYTES = 1 << 20, MIN_WRITER_BYTES = 4 << 20, MIN_SORTER_BYTES = 64 << 10 };

struct rewrite {
    const struct rewriting *how;
    const struct file_group *group;
    int64_t rows_read;

    struct key_maker *keys;
    struct packer *packer;
    struct sorter *sorter;

    struct lake_target target;
    struct writer *writer;
    struct staged *out;
};

typedef enum status row_sink(struct rewrite *rewrite, const struct row *row, struct error *err);

static enum status read_file(struct rewrite *rewrite, struct lake_reader *reader,
                             const struct live_file *file, row_sink *sink, int64_t *rows,
                             struct error *err)
{
    const struct row *row;
    enum status status = lake_reader_start(reader, file, err);
    while (status == STATUS_OK && (status = lake_reader_next(reader, &row, err)) == STATUS_OK &&
           row) {
        ++*rows;
        status = maintenance_check_stop(rewrite->how->resources, err);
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

static enum status read_group(struct rewrite *rewrite, const struct field *columns, row_sink *sink,
                              struct error *err)
{
    const struct rewriting *how = rewrite->how;
    struct lake_reader *reader = lake_reader_new(how->lake->store, how->lake->retry, columns);
    lake_reader_limit(reader, MAX(how->memory_bytes / 16, MIN_READER_BYTES));
    enum status status = STATUS_OK;
    for (size_t i = 0; status == STATUS_OK && i < rewrite->group->count; i++) {
        int64_t rows = 0;
        status = read_file(rewrite, reader, rewrite->group->files[i], sink, &rows, err);
        if (sink != sample_row) {
            rewrite->rows_read += rows;
            how->on_file_read(how->context, rewrite->group->files[i], rows);
        }
    }
    lake_reader_free(reader);
    return status;
}

static enum status write_row(struct rewrite *rewrite, const struct row *row, struct error *err)
{
    return rewrite->writer->ops->append(rewrite->writer, row, err);
}

static enum status sort_row(struct rewrite *rewrite, const struct row *row, struct error *err)
{
    return sorter_add(rewrite->sorter, key_maker_key(rewrite->keys, row),
                      packer_pack(rewrite->packer, row), err);
}

static enum status write_sorted(struct rewrite *rewrite, struct error *err)
{
    const struct rewriting *how = rewrite->how;
    rewrite->keys = key_maker_new(&how->ordering, how->columns);
    rewrite->packer = packer_new(how->columns);
    rewrite->sorter =
        sorter_new(MAX(how->memory_bytes / 6, MIN_SORTER_BYTES), how->resources->is_stopping);

    const struct field *sampled = key_maker_sampled_columns(rewrite->keys);
    enum status status = sampled ? read_group(rewrite, sampled, sample_row, err) : STATUS_OK;
    if (status == STATUS_OK)
        status = read_group(rewrite, how->columns, sort_row, err);
    struct view packed;
    while (status == STATUS_OK &&
           (status = sorter_next(rewrite->sorter, &packed, err)) == STATUS_OK &&
           (status = maintenance_check_stop(how->resources, err)) == STATUS_OK && packed.data)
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
    *committed = ((const struct rewrite *)context)->how->columns;
    return STATUS_OK;
}

static void stage(void *context, struct data_file *file)
{
    staged_add(((struct rewrite *)context)->out, file);
}

static void start_writing(struct rewrite *rewrite)
{
    const struct rewriting *how = rewrite->how;
    rewrite->target = how->lake->target;
    rewrite->target.file_bytes = (size_t)how->file_bytes;
    rewrite->target.owner = rewrite;
    rewrite->target.evolve = keep_columns;
    rewrite->target.stage = stage;
    size_t memory_bytes = how->memory_bytes / (how->ordering.count ? 4 : 2);
    rewrite->writer = lake_writer_new(&rewrite->target, MAX(memory_bytes, MIN_WRITER_BYTES));
}

enum status rewrite_group(const struct rewriting *how, const struct file_group *group,
                          struct staged *out, struct error *err)
{
    struct rewrite rewrite = {.how = how, .group = group, .out = out};
    start_writing(&rewrite);
    enum status status = how->ordering.count ? write_sorted(&rewrite, err)
                                             : read_group(&rewrite, how->columns, write_row, err);
    if (status == STATUS_OK)
        status = rewrite.writer->ops->flush(rewrite.writer, err);
    if (status == STATUS_OK && out->rows != rewrite.rows_read)
        status = fail(err, STATUS_FATAL, "read %" PRId64 " rows, but wrote %" PRId64,
                      rewrite.rows_read, out->rows);
    rewrite.writer->ops->free(rewrite.writer);
    if (status != STATUS_OK) {
        staged_delete(out, how->lake->store);
        staged_release(out);
    }
    return status;
}
