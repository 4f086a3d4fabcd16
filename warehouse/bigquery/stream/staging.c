#include "warehouse/bigquery/stream/staging.h"

struct encoded_row {
    size_t end;
    struct row_source source;
};

struct stream_writer {
    struct writer writer;
    struct row_encoder encoder;
    struct buf bytes;
    VEC(struct encoded_row) rows;
    size_t flushed_count;
    bool is_taken;
};

static enum status writer_append(struct writer *base, const struct row *row, struct error *err)
{
    (void)err;
    struct stream_writer *writer = (struct stream_writer *)base;
    row_encode(&writer->encoder, row, &writer->bytes);
    vec_push(&writer->rows, (struct encoded_row){writer->bytes.len, row->source});
    return STATUS_OK;
}

static size_t writer_size(const struct writer *base)
{
    return ((const struct stream_writer *)base)->bytes.len;
}

static enum status writer_flush(struct writer *base, struct error *err)
{
    (void)err;
    struct stream_writer *writer = (struct stream_writer *)base;
    writer->flushed_count = writer->rows.count;
    return STATUS_OK;
}

static void writer_free(struct writer *base)
{
    struct stream_writer *writer = (struct stream_writer *)base;
    buf_recycle(&writer->bytes);
    writer->rows.count = writer->flushed_count = 0;
    writer->is_taken = false;
}

struct writer *staging_writer_new(struct staging *staging)
{
    static const struct writer_ops ops = {
        .append = writer_append,
        .size = writer_size,
        .flush = writer_flush,
        .free = writer_free,
    };
    size_t i = 0;
    while (i < staging->writers.count && staging->writers.items[i]->is_taken)
        i++;
    if (i == staging->writers.count)
        vec_push(&staging->writers, xcalloc(1, sizeof(struct stream_writer)));
    struct stream_writer *writer = staging->writers.items[i];
    writer->writer.ops = &ops;
    writer->is_taken = true;
    return &writer->writer;
}

/* Rises whenever a field is added or relaxed. */
static size_t growth_of(const struct field *field)
{
    size_t growth = 1 + !field->required;
    for (size_t i = 0; i < field->child_count; i++)
        growth += growth_of(field->children[i]);
    return growth;
}

static void gather_writer(struct staging *staging, const struct stream_writer *writer)
{
    const struct field *columns = writer->encoder.columns;
    if (!staging->columns ||
        (columns != staging->columns && growth_of(columns) > growth_of(staging->columns)))
        staging->columns = columns;
    row_encoder_note_used(&writer->encoder, &staging->used);

    size_t start = 0;
    for (size_t i = 0; i < writer->flushed_count; i++) {
        const struct encoded_row *row = &writer->rows.items[i];
        struct view bytes = view_after(view_head(buf_view(&writer->bytes), row->end), start);
        vec_push(&staging->rows, (struct staged_row){bytes, row->source, false});
        start = row->end;
    }
}

void staging_gather(struct staging *staging, const struct transaction *transaction)
{
    staging->rows.count = 0;
    VEC_EACH (base, &transaction->writers) {
        const struct stream_writer *writer = (const struct stream_writer *)*base;
        if (writer->flushed_count)
            gather_writer(staging, writer);
    }
}

void staging_release(struct staging *staging)
{
    VEC_EACH (writer, &staging->writers) {
        row_encoder_release(&(*writer)->encoder);
        buf_release(&(*writer)->bytes);
        vec_release(&(*writer)->rows);
        free(*writer);
    }
    vec_release(&staging->writers);
    vec_release(&staging->rows);
    vec_release(&staging->used);
    staging->columns = NULL;
}
