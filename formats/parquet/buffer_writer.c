#include "formats/parquet/buffer_writer.h"

#include "formats/parquet/file_writer.h"

enum { BATCH_WEIGHT = 1 << 20, GROUP_MEMORY_BYTES = 32 << 20 };

struct buffer_writer {
    struct page_writer pages;
    struct file_writer *file;
    struct row_group *group;
    struct row_batch batch;
    struct buf *out;
};

struct buffer_writer *buffer_writer_new(const struct field *columns, struct parquet_options options,
                                        struct buf *out)
{
    struct buffer_writer *writer = xmalloc(sizeof *writer);
    *writer = (struct buffer_writer){.pages.options = options, .out = out};
    writer->file = file_writer_new(columns, out);
    writer->group = row_group_new();
    return writer;
}

static void end_group(struct buffer_writer *writer)
{
    if (writer->batch.rows)
        row_group_add(writer->group, &writer->batch, &writer->pages);
    if (row_group_rows(writer->group)) {
        row_group_finish(writer->group, &writer->pages);
        while (file_writer_add_chunk(writer->file, writer->group, writer->out))
            continue;
    }
    row_group_free(writer->group);
}

void buffer_writer_add(struct buffer_writer *writer, const struct row *row)
{
    row_batch_add(&writer->batch, row);
    if (writer->batch.weight >= BATCH_WEIGHT)
        row_group_add(writer->group, &writer->batch, &writer->pages);
    if (row_group_memory(writer->group) > GROUP_MEMORY_BYTES) {
        end_group(writer);
        writer->group = row_group_new();
    }
}

void buffer_writer_finish(struct buffer_writer *writer)
{
    struct arena summary = ARENA_INIT;
    end_group(writer);
    file_writer_finish(writer->file, file_writer_columns(writer->file), &summary, writer->out);
    arena_release(&summary);
    file_writer_free(writer->file);
    row_batch_release(&writer->batch);
    page_writer_release(&writer->pages);
    free(writer);
}
