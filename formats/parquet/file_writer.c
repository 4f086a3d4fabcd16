#include "formats/parquet/file_writer.h"

#include "base/vec.h"
#include "base/version.h"
#include "formats/parquet/schema_writer.h"

/* A part of a buffer, which is written to the file later. It is absent if its size is zero. */
struct extent {
    int64_t offset, size;
};

struct written_chunk {
    enum physical_type physical;
    int64_t offset, size, dictionary_size, uncompressed_size;
    int64_t value_count;
    struct view statistics; /* The struct, without a member's header. */
    struct extent bloom, column_index, offset_index;
};

struct written_group {
    int64_t row_count, blooms_offset;
    struct written_chunk *chunks; /* One for each leaf. */
};

struct leaf_path {
    const struct field **fields; /* From a column down to the leaf. */
    size_t depth;
};

struct written_file {
    const struct field *columns;
    enum codec codec;
    int64_t row_count;
    VEC(struct leaf_path) leaves;
    VEC(struct written_group) groups;
    /* Where the two kinds of page index start; zero in a file without them. */
    int64_t column_indexes_offset, offset_indexes_offset;
};

static void put_path(struct thrift_out *to, int id, struct leaf_path leaf)
{
    size_t count = leaf.depth;
    for (size_t i = 0; i < leaf.depth; i++)
        count += parquet_middle_name(leaf.fields[i]) != NULL;
    thrift_put_list(to, id, THRIFT_BINARY, count);
    for (size_t i = 0; i < leaf.depth; i++) {
        thrift_add_binary(to->out, view_of(field_stored_name(leaf.fields[i])));
        if (parquet_middle_name(leaf.fields[i]))
            thrift_add_binary(to->out, view_of(parquet_middle_name(leaf.fields[i])));
    }
}

/* As two members: the offset in the file, and the size. */
static void put_extent(struct thrift_out *to, int id, int64_t base, struct extent extent)
{
    if (!base || !extent.size)
        return;
    thrift_put_i64(to, id, base + extent.offset);
    thrift_put_i32(to, id + 1, (int32_t)extent.size);
}

static void put_chunk(struct buf *out, const struct written_file *file,
                      const struct written_group *group, size_t leaf)
{
    enum { FILE_OFFSET = 2, META_DATA, OFFSET_INDEX, COLUMN_INDEX = 6 };
    enum { TYPE = 1, ENCODINGS, PATH, CODEC, VALUE_COUNT, UNCOMPRESSED_SIZE, COMPRESSED_SIZE };
    enum { DATA_PAGE_OFFSET = 9, DICTIONARY_PAGE_OFFSET = 11, STATISTICS };
    enum { BLOOM = 14 };
    const struct written_chunk *chunk = &group->chunks[leaf];

    struct thrift_out outer = {.out = out};
    thrift_put_i64(&outer, FILE_OFFSET, 0);
    struct thrift_out meta = thrift_put_struct(&outer, META_DATA);
    thrift_put_i32(&meta, TYPE, chunk->physical);
    thrift_put_list(&meta, ENCODINGS, THRIFT_I32, chunk->dictionary_size ? 3 : 2);
    buf_add_zigzag(out, ENCODING_PLAIN);
    buf_add_zigzag(out, ENCODING_RLE);
    if (chunk->dictionary_size)
        buf_add_zigzag(out, ENCODING_RLE_DICTIONARY);
    put_path(&meta, PATH, file->leaves.items[leaf]);
    thrift_put_i32(&meta, CODEC, file->codec);
    thrift_put_i64(&meta, VALUE_COUNT, chunk->value_count);
    thrift_put_i64(&meta, UNCOMPRESSED_SIZE, chunk->uncompressed_size);
    thrift_put_i64(&meta, COMPRESSED_SIZE, chunk->size);
    thrift_put_i64(&meta, DATA_PAGE_OFFSET, chunk->offset + chunk->dictionary_size);
    if (chunk->dictionary_size)
        thrift_put_i64(&meta, DICTIONARY_PAGE_OFFSET, chunk->offset);
    thrift_put_header(&meta, STATISTICS, THRIFT_STRUCT);
    buf_add_view(out, chunk->statistics);
    put_extent(&meta, BLOOM, group->blooms_offset, chunk->bloom);
    thrift_put_end(&meta);
    put_extent(&outer, OFFSET_INDEX, file->offset_indexes_offset, chunk->offset_index);
    put_extent(&outer, COLUMN_INDEX, file->column_indexes_offset, chunk->column_index);
    thrift_put_end(&outer);
}

static void put_group(struct buf *out, const struct written_file *file,
                      const struct written_group *group)
{
    enum { COLUMNS = 1, BYTES, ROWS, OFFSET = 5, COMPRESSED_BYTES };
    struct thrift_out to = {.out = out};
    int64_t bytes = 0, compressed_bytes = 0;
    thrift_put_list(&to, COLUMNS, THRIFT_STRUCT, file->leaves.count);
    for (size_t i = 0; i < file->leaves.count; i++) {
        put_chunk(out, file, group, i);
        bytes += group->chunks[i].uncompressed_size;
        compressed_bytes += group->chunks[i].size;
    }
    thrift_put_i64(&to, BYTES, bytes);
    thrift_put_i64(&to, ROWS, group->row_count);
    thrift_put_i64(&to, OFFSET, group->chunks[0].offset);
    thrift_put_i64(&to, COMPRESSED_BYTES, compressed_bytes);
    thrift_put_end(&to);
}

/* `committed` supplies the field ids and stored names, and is matched by name. The paths in
 * `file->leaves` must point into `committed`. */
static void footer_write(const struct written_file *file, const struct field *committed,
                         struct buf *out)
{
    enum { VERSION = 1, SCHEMA, ROW_COUNT, ROW_GROUPS, CREATED_BY = 6, COLUMN_ORDERS };
    enum { TYPE_DEFINED_ORDER = 1 };
    size_t start = out->len;
    struct thrift_out footer = {.out = out};
    thrift_put_i32(&footer, VERSION, 1);
    parquet_put_schema(&footer, SCHEMA, file->columns, committed);
    thrift_put_i64(&footer, ROW_COUNT, file->row_count);
    thrift_put_list(&footer, ROW_GROUPS, THRIFT_STRUCT, file->groups.count);
    VEC_EACH (group, &file->groups)
        put_group(out, file, group);
    /* Java's reader trusts the statistics of strings only if it can parse this. */
    thrift_put_binary(&footer, CREATED_BY, VIEW("firn version " FIRN_VERSION " (build release)"));
    thrift_put_list(&footer, COLUMN_ORDERS, THRIFT_STRUCT, file->leaves.count);
    for (size_t i = 0; i < file->leaves.count; i++) {
        struct thrift_out order = {.out = out};
        thrift_put_empty(&order, TYPE_DEFINED_ORDER);
        thrift_put_end(&order);
    }
    thrift_put_end(&footer);

    uint32_t size = (uint32_t)(out->len - start);
    buf_add(out, &size, sizeof size);
    buf_add_string(out, PARQUET_MAGIC);
}

/* Of one leaf, over all row groups. */
struct totals {
    struct column_metrics metrics; /* Its bounds wait in `bounds`. */
    struct bounds bounds;
};

struct file_writer {
    struct arena arena;
    struct written_file written;
    struct totals *totals;
    size_t size;
    size_t next_leaf;
    struct buf blooms;                         /* They follow their row group. */
    struct buf column_indexes, offset_indexes; /* They precede the footer. */
    struct buf scratch;
};

static void collect_leaves(struct file_writer *file, const struct field *parent,
                           struct leaf_path above)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        const struct field *child = parent->children[i];
        if (child->is_unstored)
            continue;
        struct leaf_path path = {arena_new(&file->arena, const struct field *, above.depth + 1),
                                 above.depth + 1};
        for (size_t k = 0; k < above.depth; k++)
            path.fields[k] = above.fields[k];
        path.fields[above.depth] = child;
        if (field_is_leaf(child))
            vec_push(&file->written.leaves, path);
        collect_leaves(file, child, path);
    }
}

struct file_writer *file_writer_new(const struct field *columns, struct buf *out)
{
    struct file_writer *file = xcalloc(1, sizeof *file);
    file->written.columns = columns;
    collect_leaves(file, columns, (struct leaf_path){0});
    file->totals = arena_new(&file->arena, struct totals, file->written.leaves.count);
    buf_add_string(out, PARQUET_MAGIC);
    file->size = strlen(PARQUET_MAGIC);
    return file;
}

void file_writer_free(struct file_writer *file)
{
    if (!file)
        return;
    for (size_t i = 0; i < file->written.leaves.count; i++)
        bounds_release(&file->totals[i].bounds);
    vec_release(&file->written.leaves);
    vec_release(&file->written.groups);
    buf_release(&file->blooms);
    buf_release(&file->column_indexes);
    buf_release(&file->offset_indexes);
    buf_release(&file->scratch);
    arena_release(&file->arena);
    free(file);
}

const struct field *file_writer_columns(const struct file_writer *file)
{
    return file->written.columns;
}

size_t file_writer_size(const struct file_writer *file)
{
    return file->size;
}

static void open_group(struct file_writer *file, const struct row_group *group)
{
    struct written_file *written = &file->written;
    int64_t rows = (int64_t)row_group_rows(group);
    vec_push(&written->groups,
             (struct written_group){rows, .chunks = arena_new(&file->arena, struct written_chunk,
                                                              written->leaves.count)});
    written->row_count += rows;
}

/* Moves a buffer into the file, and returns its offset there. */
static int64_t put_buffer(struct file_writer *file, struct buf *buffer, struct buf *out)
{
    size_t offset = file->size;
    buf_add_view(out, buf_view(buffer));
    file->size += buffer->len;
    buf_release(buffer);
    return (int64_t)offset;
}

static void close_group(struct file_writer *file, struct buf *out)
{
    vec_last(&file->written.groups)->blooms_offset = put_buffer(file, &file->blooms, out);
    file->next_leaf = 0;
}

static void note_page_index(struct file_writer *file, const struct column_writer *column,
                            struct written_chunk *chunk)
{
    chunk->offset_index.offset = (int64_t)file->offset_indexes.len;
    page_index_put_offsets(&file->offset_indexes, &column->page_index,
                           chunk->offset + chunk->dictionary_size);
    chunk->offset_index.size = (int64_t)file->offset_indexes.len - chunk->offset_index.offset;

    /* The footer has the bounds of a single page. For NaN, see bounds_put_statistics. */
    chunk->column_index.offset = (int64_t)file->column_indexes.len;
    if (column->page_index.count > 1 && !column->nan_count)
        page_index_put_bounds(&file->column_indexes, &column->page_index, column->type);
    chunk->column_index.size = (int64_t)file->column_indexes.len - chunk->column_index.offset;
}

static struct written_chunk note_chunk(struct file_writer *file, struct finished_chunk chunk,
                                       size_t size)
{
    const struct column_writer *column = chunk.column;
    file->scratch.len = 0;
    bounds_put_statistics(&file->scratch, &column->bounds, column->type, column->null_count,
                          column->nan_count);
    struct written_chunk written = {
        .physical = column->type.physical,
        .offset = (int64_t)file->size,
        .size = (int64_t)size,
        .dictionary_size = (int64_t)chunk.dictionary_size,
        .uncompressed_size = column->uncompressed_bytes,
        .value_count = column->value_count,
        .statistics = arena_view(&file->arena, buf_view(&file->scratch)),
    };
    written.bloom.offset = (int64_t)file->blooms.len;
    bloom_write(&column->bloom, &file->blooms);
    written.bloom.size = (int64_t)file->blooms.len - written.bloom.offset;
    note_page_index(file, column, &written);
    return written;
}

bool file_writer_add_chunk(struct file_writer *file, struct row_group *group, struct buf *out)
{
    size_t leaf = file->next_leaf++, start = out->len;
    if (leaf == 0)
        open_group(file, group);
    struct leaf_path path = file->written.leaves.items[leaf];
    struct finished_chunk chunk = row_group_finish_leaf(group, path.fields, path.depth, out);
    size_t size = out->len - start;
    vec_last(&file->written.groups)->chunks[leaf] = note_chunk(file, chunk, size);
    file->written.codec = chunk.codec;
    file->size += size;

    struct totals *totals = &file->totals[leaf];
    totals->metrics.stored_bytes += (int64_t)size;
    totals->metrics.value_count += chunk.column->value_count;
    totals->metrics.null_count += chunk.column->null_count;
    totals->metrics.nan_count += chunk.column->nan_count;
    bounds_merge(&totals->bounds, chunk.column->type, &chunk.column->bounds);

    if (file->next_leaf < file->written.leaves.count)
        return true;
    close_group(file, out);
    return false;
}

/* Makes the path lead through `committed`. */
static struct column_metrics commit_leaf(struct leaf_path path, const struct totals *totals,
                                         const struct field *committed, struct arena *arena)
{
    struct column_metrics metrics = totals->metrics;
    metrics.field = committed;
    for (size_t i = 0; i < path.depth; i++)
        metrics.field = path.fields[i] = field_child(metrics.field, path.fields[i]->name);
    bounds_to_cells(&totals->bounds, metrics.field, arena, &metrics.lower, &metrics.upper);
    return metrics;
}

struct file_summary file_writer_finish(struct file_writer *file, const struct field *committed,
                                       struct arena *arena, struct buf *out)
{
    const struct written_file *written = &file->written;
    struct column_metrics *metrics = arena_new(arena, struct column_metrics, written->leaves.count);
    for (size_t i = 0; i < written->leaves.count; i++)
        metrics[i] = commit_leaf(written->leaves.items[i], &file->totals[i], committed, arena);
    int64_t *offsets = arena_new(arena, int64_t, written->groups.count);
    for (size_t i = 0; i < written->groups.count; i++)
        offsets[i] = written->groups.items[i].chunks[0].offset;

    /* Without a ColumnIndex no page can be skipped. With one, readers need every OffsetIndex. */
    if (file->column_indexes.len) {
        file->written.column_indexes_offset = put_buffer(file, &file->column_indexes, out);
        file->written.offset_indexes_offset = put_buffer(file, &file->offset_indexes, out);
    }
    size_t start = out->len;
    footer_write(written, committed, out);
    file->size += out->len - start;
    return (struct file_summary){written->row_count, metrics, written->leaves.count, offsets,
                                 written->groups.count};
}
