/* Reads a Parquet file with the columns that its footer suggests, and writes the rows again, as
 * optimize would: row by row, and by column. What is written must read back as the same rows. */
#include "base/hash.h"
#include "formats/parquet/buffer_writer.h"
#include "formats/parquet/file_reader.h"
#include "formats/parquet/file_writer.h"
#include "warehouse/lake/row_printer.h"

enum { MAX_ROWS = 2000, MAX_CELLS = 50000, MAX_DEPTH = 16 };

static enum status read_bytes(void *context, uint64_t offset, size_t len, struct buf *out,
                              struct error *err)
{
    const struct view *file = context;
    (void)err;
    if (offset > file->len || len > file->len - offset)
        abort();
    buf_add(out, file->data + offset, len);
    return STATUS_OK;
}

static void choose_type(const struct footer_node *leaf, struct field *field)
{
    static const enum type types[] = {TYPE_BOOLEAN, TYPE_INT32,  TYPE_INT64,  TYPE_TIMESTAMP,
                                      TYPE_FLOAT,   TYPE_DOUBLE, TYPE_STRING, TYPE_FIXED};
    field->type = leaf->unit ? TYPE_TIME : types[leaf->physical];
    field->precision = leaf->fixed_bytes;
    if (leaf->scale > 0 && leaf->scale < 20) {
        field->type = TYPE_DECIMAL;
        field->precision = 30;
        field->scale = leaf->scale;
    }
}

/* `is_entry`: its list has accounted for the node's repeating. */
static const struct field *field_of(struct arena *arena, const struct footer_node *node,
                                    bool is_entry, int depth, uint32_t *last)
{
    struct field *field = arena_new(arena, struct field, 1);
    field->handle = ++*last;
    field->name = arena_printf(arena, "%u", field->handle);
    field->stored_name = node->name;
    field->id = node->id;
    field->required = node->repetition == REPETITION_REQUIRED;
    field->type = TYPE_STRUCT;
    const struct footer_node *parent = node;
    bool repeats = depth && node->repetition == REPETITION_REPEATED && !is_entry;
    if (depth > MAX_DEPTH || (depth && !repeats && !node->child_count)) {
        choose_type(node, field);
        return field;
    }
    if (repeats) {
        field->type = TYPE_LIST;
    } else if (depth && node->child_count == 1 &&
               node->children->repetition == REPETITION_REPEATED &&
               (node->children->child_count == 1 || node->children->child_count == 2)) {
        parent = node->children;
        field->type = parent->child_count == 1 ? TYPE_LIST : TYPE_MAP;
    }
    field->child_count = repeats ? 1 : parent->child_count;
    const struct field **children = arena_new(arena, const struct field *, field->child_count);
    for (size_t i = 0; i < field->child_count; i++)
        children[i] =
            field_of(arena, repeats ? node : &parent->children[i], repeats, depth + 1, last);
    field->children = children;
    return field;
}

/* Gives each field its own id, and its name as the stored one. */
static void make_distinct(const struct field *field)
{
    ((struct field *)field)->id = (int32_t)field->handle;
    ((struct field *)field)->stored_name = NULL;
    for (size_t i = 0; i < field->child_count; i++)
        make_distinct(field->children[i]);
}

/* A hash of the rows, as far as they can be read. They go to `writer` too, unless that is NULL. */
static uint64_t digest(struct file_reader *reader, struct view file, const struct field *columns,
                       struct buffer_writer *writer)
{
    struct row_printer printer = {0};
    struct error err = ERROR_INIT;
    uint64_t sum = 0;
    enum status status =
        file_reader_start(reader, (struct byte_source){read_bytes, &file, file.len},
                          (struct projection){.columns = columns}, &err);
    const struct row *row;
    for (size_t rows = 0, cells = 0; status == STATUS_OK && rows < MAX_ROWS; rows++) {
        status = file_reader_next(reader, &row, &err);
        if (!row || (cells += row->cell_count) > MAX_CELLS)
            break;
        sum = sum * 31 + hash_view(row_print(&printer, row));
        if (writer)
            buffer_writer_add(writer, row);
    }
    if (status != STATUS_OK && (!writer || !err.text[0]))
        abort();
    row_printer_release(&printer);
    return sum;
}

/* False if the copier gives up, or the file is too large. */
static bool copy_by_column(struct file_reader *reader, struct view file,
                           const struct field *columns, struct row_group *group,
                           struct page_writer *pages)
{
    struct row_batch batch = {0};
    struct error err = ERROR_INIT;
    enum status status =
        file_reader_start(reader, (struct byte_source){read_bytes, &file, file.len},
                          (struct projection){.columns = columns}, &err);
    int64_t ahead = 1;
    while (status == STATUS_OK && file_reader_footer(reader)->row_count <= MAX_ROWS &&
           (status = file_reader_rows_ahead(reader, &ahead, &err)) == STATUS_OK && ahead) {
        struct row_span span = {.count = (uint32_t)MIN(ahead, 300)};
        status =
            file_reader_copy(reader, &(struct copy_request){&span, 1, MAX_CELLS}, &batch, &err);
        if (status == STATUS_OK)
            row_group_add(group, &batch, pages);
    }
    row_batch_release(&batch);
    return status == STATUS_OK && !ahead && row_group_rows(group);
}

static void end_copy(struct row_group *group, struct page_writer *pages, struct buf *out)
{
    struct arena arena = ARENA_INIT;
    struct file_writer *file = file_writer_new(row_group_columns(group), out);
    row_group_finish(group, pages);
    while (file_writer_add_chunk(file, group, out))
        continue;
    file_writer_finish(file, row_group_columns(group), &arena, out);
    file_writer_free(file);
    arena_release(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct view file = {(const char *)data, size};
    struct file_reader *probe = file_reader_new(FILE_READER_USUAL_BYTES);
    struct file_reader *reader = file_reader_new(size % 2 ? FILE_READER_USUAL_BYTES : 1024);
    struct arena arena = ARENA_INIT;
    struct buf copy = BUF_INIT;
    struct error err = ERROR_INIT;
    if (file_reader_start(probe, (struct byte_source){read_bytes, &file, size},
                          (struct projection){0}, &err) == STATUS_OK &&
        file_reader_footer(probe)->column_count) {
        const struct field *columns =
            field_of(&arena, &file_reader_footer(probe)->root, false, 0, &(uint32_t){0});
        struct parquet_options options = {.codec = size % 3 ? PAGES_UNCOMPRESSED : PAGES_SNAPPY};
        struct buffer_writer *writer = buffer_writer_new(columns, options, &copy);
        uint64_t sum = digest(reader, file, columns, writer);
        struct page_writer pages = {.options = options};
        struct row_group *group = row_group_new();
        bool is_copied = copy_by_column(reader, file, columns, group, &pages);
        make_distinct(columns);
        buffer_writer_finish(writer);
        if (digest(reader, buf_view(&copy), columns, NULL) != sum)
            abort();
        copy.len = 0;
        if (is_copied)
            end_copy(group, &pages, &copy);
        if (is_copied && digest(reader, buf_view(&copy), columns, NULL) != sum)
            abort();
        row_group_free(group);
        page_writer_release(&pages);
    }
    file_reader_free(reader);
    file_reader_free(probe);
    buf_release(&copy);
    arena_release(&arena);
    return 0;
}
