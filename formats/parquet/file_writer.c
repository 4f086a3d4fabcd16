#include "formats/parquet/file_writer.h"

#include "formats/parquet/footer_writer.h"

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
    struct buf blooms; /* They follow their row group. */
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
             (struct written_group){
                 rows, arena_new(&file->arena, struct written_chunk, written->leaves.count)});
    written->row_count += rows;
}

static void close_group(struct file_writer *file, struct buf *out)
{
    for (size_t i = 0; i < file->written.leaves.count; i++)
        vec_last(&file->written.groups)->chunks[i].bloom_offset += (int64_t)file->size;
    buf_add_view(out, buf_view(&file->blooms));
    file->size += file->blooms.len;
    buf_release(&file->blooms);
    file->next_leaf = 0;
}

static struct written_chunk note_chunk(struct file_writer *file, struct finished_chunk chunk,
                                       size_t size)
{
    const struct column_writer *column = chunk.column;
    size_t bloom_offset = file->blooms.len;
    bloom_write(&column->bloom, &file->blooms);
    /* A chunk with a NaN gets no bounds. Some readers sort NaN highest, and would wrongly skip the
     * chunk if its bounds left the NaN out. */
    file->scratch.len = 0;
    bounds_put_statistics(&file->scratch, column->nan_count ? &(struct bounds){0} : &column->bounds,
                          column->type, column->null_count);
    return (struct written_chunk){
        .physical = column->type.physical,
        .offset = (int64_t)file->size,
        .size = (int64_t)size,
        .dictionary_size = (int64_t)chunk.dictionary_size,
        .uncompressed_size = column->uncompressed_bytes,
        .value_count = column->value_count,
        .statistics = arena_view(&file->arena, buf_view(&file->scratch)),
        .bloom_offset = (int64_t)bloom_offset,
        .bloom_size = (int64_t)(file->blooms.len - bloom_offset),
    };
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

    size_t start = out->len;
    footer_write(written, committed, out);
    file->size += out->len - start;
    return (struct file_summary){written->row_count, metrics, written->leaves.count, offsets,
                                 written->groups.count};
}
