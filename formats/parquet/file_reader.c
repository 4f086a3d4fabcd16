#include "formats/parquet/file_reader.h"

#include "formats/parquet/assembler.h"

enum {
    SMALL_FILE_SHARE = 32, /* A file of up to 1/32 of the read-ahead is read whole. */
    /* Of a larger file, a tail of 1/256 of the read-ahead is read first, since it may hold the
     * whole footer. */
    TAIL_SHARE = 256,
    MAX_FOOTER_BYTES = 256 << 20,
    MIN_STEP_BYTES = 256,
};

struct file_reader {
    size_t read_ahead_bytes;
    struct decoding decoding;
    struct projection wanted;
    struct buf tail; /* The end of the file, or all of it. */
    struct arena file_arena;
    struct footer footer;

    size_t next_group;
    int64_t rows_left;
    struct arena group_arena;
    struct buf chunks; /* Those that are read whole. */
    struct assembler assembler;
    struct copier copier;
    struct row row;
};

struct file_reader *file_reader_new(size_t read_ahead_bytes)
{
    struct file_reader *reader = xcalloc(1, sizeof *reader);
    reader->read_ahead_bytes = read_ahead_bytes;
    reader->assembler.decoding = reader->copier.decoding = &reader->decoding;
    return reader;
}

static void leave_group(struct file_reader *reader)
{
    struct part *root = &reader->assembler.root;
    for (struct column_reader *column = root->first; column != root->end; column++)
        column_reader_release(column);
    *root = (struct part){0};
    arena_reset(&reader->group_arena);
    reader->rows_left = 0;
}

void file_reader_free(struct file_reader *reader)
{
    if (!reader)
        return;
    leave_group(reader);
    assembler_release(&reader->assembler);
    copier_release(&reader->copier);
    decoding_release(&reader->decoding);
    buf_release(&reader->tail);
    buf_release(&reader->chunks);
    arena_release(&reader->file_arena);
    arena_release(&reader->group_arena);
    free(reader);
}

static uint64_t tail_offset(const struct file_reader *reader)
{
    return reader->decoding.source.size - reader->tail.len;
}

static enum status read_tail(struct file_reader *reader, size_t len, struct error *err)
{
    const struct byte_source *source = &reader->decoding.source;
    reader->tail.len = 0;
    return len ? source->read(source->context, source->size - len, len, &reader->tail, err)
               : STATUS_OK;
}

static enum status read_footer(struct file_reader *reader, struct error *err)
{
    uint64_t size = reader->decoding.source.size, offset;
    size_t len = size <= reader->read_ahead_bytes / SMALL_FILE_SHARE
                     ? size
                     : MIN(size, MAX(reader->read_ahead_bytes / TAIL_SHARE, FOOTER_TAIL_BYTES));
    enum status status = read_tail(reader, len, err);
    if (status == STATUS_OK)
        status =
            footer_locate(view_after(buf_view(&reader->tail), len - MIN(len, FOOTER_TAIL_BYTES)),
                          size, &offset, &len, err);
    if (status != STATUS_OK)
        return status;
    if (len > MAX_FOOTER_BYTES)
        return fail(err, STATUS_FATAL, "its footer is corrupt, or larger than 256 MiB");
    if (offset < tail_offset(reader))
        status = read_tail(reader, size - offset, err);
    if (status != STATUS_OK)
        return status;
    struct view bytes = {reader->tail.data + (offset - tail_offset(reader)), len};
    return footer_parse(bytes, offset, &reader->file_arena, &reader->footer, err);
}

enum status file_reader_start(struct file_reader *reader, struct byte_source source,
                              struct projection wanted, struct error *err)
{
    leave_group(reader);
    arena_reset(&reader->file_arena);
    reader->decoding.source = source;
    reader->decoding.status = STATUS_OK;
    reader->wanted = wanted;
    reader->row.columns = wanted.columns;
    reader->next_group = 0;
    return read_footer(reader, err);
}

const struct footer *file_reader_footer(const struct file_reader *reader)
{
    return &reader->footer;
}

/* The most that each chunk may have in memory, if together they are to fit. */
static size_t choose_step(const struct file_reader *reader, const struct part *root)
{
    for (size_t step = reader->read_ahead_bytes;; step /= 2) {
        uint64_t total = 0;
        for (const struct column_reader *column = root->first; column != root->end; column++)
            total += MIN(column->chunk.unread, step);
        if (total <= reader->read_ahead_bytes || step <= MIN_STEP_BYTES)
            return step;
    }
}

static int compare_offsets(const void *a, const void *b)
{
    return COMPARE((*(struct chunk_input *const *)a)->offset,
                   (*(struct chunk_input *const *)b)->offset);
}

static void hand_over(struct chunk_input *chunk, const char *bytes)
{
    chunk->at_hand = (struct view){bytes, chunk->unread};
    chunk->unread = 0;
}

/* Neighbours are read together, and so is a small gap between them. */
static enum status read_whole(struct file_reader *reader, struct chunk_input **chunks, size_t count)
{
    const struct byte_source *source = &reader->decoding.source;
    size_t *places = arena_new(&reader->group_arena, size_t, count);
    uint64_t max_gap = reader->read_ahead_bytes / MAX(count, TAIL_SHARE);
    qsort(chunks, count, sizeof *chunks, compare_offsets);
    reader->chunks.len = 0;
    for (size_t i = 0; i < count;) {
        uint64_t start = chunks[i]->offset, end = start;
        for (; i < count && chunks[i]->offset <= end + max_gap; i++) {
            places[i] = reader->chunks.len + (chunks[i]->offset - start);
            end = MAX(end, chunks[i]->offset + chunks[i]->unread);
        }
        enum status status = source->read(source->context, start, end - start, &reader->chunks,
                                          reader->decoding.err);
        if (status != STATUS_OK)
            return status;
    }
    for (size_t i = 0; i < count; i++)
        hand_over(chunks[i], reader->chunks.data + places[i]);
    return STATUS_OK;
}

static enum status read_chunks(struct file_reader *reader, const struct footer_row_group *group,
                               const struct part *root)
{
    for (struct column_reader *column = root->first; column != root->end; column++) {
        const struct footer_chunk *chunk = &group->chunks[column->leaf->column];
        column->chunk = (struct chunk_input){.at_hand = VIEW(""),
                                             .offset = chunk->offset,
                                             .unread = chunk->len,
                                             .codec = chunk->codec};
        if (chunk->offset >= tail_offset(reader))
            hand_over(&column->chunk, reader->tail.data + (chunk->offset - tail_offset(reader)));
    }
    size_t step = choose_step(reader, root), count = 0;
    struct chunk_input **small =
        arena_new(&reader->group_arena, struct chunk_input *, (size_t)(root->end - root->first));
    for (struct column_reader *column = root->first; column != root->end; column++) {
        column->chunk.step = step;
        if (column->chunk.unread && column->chunk.unread <= step)
            small[count++] = &column->chunk;
    }
    return read_whole(reader, small, count);
}

static void start_group(struct file_reader *reader, const struct footer_row_group *group)
{
    struct decoding *decoding = &reader->decoding;
    struct part root =
        pair_fields(decoding, &reader->wanted, &reader->footer, group, &reader->group_arena);
    if (decoding->status == STATUS_OK)
        decoding->status = read_chunks(reader, group, &root);
    assembler_start(&reader->assembler, root);
    reader->rows_left = group->row_count;
}

enum status file_reader_rows_ahead(struct file_reader *reader, int64_t *count, struct error *err)
{
    reader->decoding.err = err;
    decoding_forget_row(&reader->decoding);
    while (!reader->rows_left) {
        leave_group(reader);
        if (reader->next_group == reader->footer.row_group_count)
            break;
        const struct footer_row_group *group = &reader->footer.row_groups[reader->next_group++];
        if (group->row_count)
            start_group(reader, group);
    }
    *count = reader->rows_left;
    return reader->decoding.status;
}

enum status file_reader_copy(struct file_reader *reader, const struct copy_request *request,
                             struct row_batch *batch, struct error *err)
{
    reader->decoding.err = err;
    copier_fill(&reader->copier, &reader->assembler.root, request, batch);
    for (size_t i = 0; i < request->span_count; i++)
        reader->rows_left -= request->spans[i].count;
    if (!reader->rows_left)
        assembler_finish(&reader->assembler);
    return reader->decoding.status;
}

enum status file_reader_next(struct file_reader *reader, const struct row **out, struct error *err)
{
    struct decoding *decoding = &reader->decoding;
    struct assembler *assembler = &reader->assembler;
    int64_t ahead;
    *out = NULL;
    if (file_reader_rows_ahead(reader, &ahead, err) != STATUS_OK || !ahead)
        return decoding->status;
    assembler_next_row(assembler);
    if (!--reader->rows_left)
        assembler_finish(assembler);
    reader->row.cells = assembler->cells.items;
    reader->row.cell_count = assembler->cells.count;
    if (decoding->status == STATUS_OK)
        *out = &reader->row;
    return decoding->status;
}
