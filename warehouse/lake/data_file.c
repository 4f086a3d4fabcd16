/* Before compression, the metrics are their array, followed by what each bound points to. */
#include "warehouse/lake/data_file.h"

#include "base/log.h"
#include "base/number.h"
#include "base/temp_file.h"
#include "schemas/types/names.h"

#include <stdatomic.h>
#include <zstd.h>

enum { MAX_UNSPOOLED_BYTES = 1 << 20 };

struct metrics_spool {
    struct temp_file file;
    size_t offered_bytes;
    atomic_size_t holders;
};

void data_file_count_rows(struct data_file *file, const struct field *column, size_t rows)
{
    if (!rows || !column_name_parse(column->name, &(struct column_name){0}))
        return;
    int64_t *count = map_get(&file->counted_rows, view_of(column->name));
    if (!count) {
        count = arena_new(&file->arena, int64_t, 1);
        map_put(&file->counted_rows, view_of(column->name), count);
    }
    *count += (int64_t)rows;
}

void data_file_set_columns(struct data_file *file, const struct field *columns)
{
    file->columns = columns;
    for (size_t i = 0; i < columns->child_count; i++) {
        const int64_t *count = map_get(&file->counted_rows, view_of(columns->children[i]->name));
        if (count)
            vec_push(&file->schemas, (struct schema_rows){columns->children[i], *count});
    }
    map_release(&file->counted_rows, NULL);
}

static size_t bytes_behind(enum type type, const struct cell *bound)
{
    if (cell_is_null(bound))
        return 0;
    return type == TYPE_DECIMAL ? sizeof *bound->decimal : type_has_bytes(type) ? bound->size : 0;
}

static bool has_pointer(enum type type)
{
    return type == TYPE_DECIMAL || type_has_bytes(type);
}

static void move_bound_out(enum type type, struct cell *bound, struct buf *out)
{
    if (!has_pointer(type))
        return;
    buf_add(out, type == TYPE_DECIMAL ? (const void *)bound->decimal : bound->bytes,
            bytes_behind(type, bound));
    bound->bytes = NULL;
}

static void move_bound_in(enum type type, struct cell *bound, const char **from,
                          struct arena *arena)
{
    size_t len = bytes_behind(type, bound);
    if (type == TYPE_DECIMAL)
        bound->decimal = arena_copy(arena, *from, len);
    else if (has_pointer(type))
        bound->bytes = *from;
    *from += len;
}

void data_file_set_metrics(struct data_file *file, const struct column_metrics *metrics,
                           size_t count)
{
    struct buf plain = BUF_INIT, bounds = BUF_INIT;
    for (size_t i = 0; i < count; i++) {
        struct column_metrics leaf = metrics[i];
        move_bound_out(leaf.field->type, &leaf.lower, &bounds);
        move_bound_out(leaf.field->type, &leaf.upper, &bounds);
        buf_add(&plain, &leaf, sizeof leaf);
    }
    buf_add_view(&plain, buf_view(&bounds));

    size_t room = ZSTD_compressBound(plain.len);
    char *packed = xmalloc(room);
    file->packed_bytes = ZSTD_compress(packed, room, plain.data, plain.len, 1);
    xcheck(ZSTD_isError(file->packed_bytes) ? NULL : packed); /* Only memory can be lacking. */
    file->packed_metrics = memcpy(xmalloc(file->packed_bytes), packed, file->packed_bytes);
    file->metric_count = count;
    free(packed);
    buf_release(&bounds);
    buf_release(&plain);
}

const struct column_metrics *data_file_metrics(const struct data_file *file, struct arena *arena)
{
    if (!file->metric_count)
        return NULL;
    struct buf spooled = BUF_INIT;
    struct error err;
    if (file->spool && temp_file_read(&file->spool->file, file->spool_offset, file->packed_bytes,
                                      &spooled, &err) != STATUS_OK) {
        log_warning("'%s' gets no statistics: %s", file->key, err.text);
        buf_release(&spooled);
        return NULL;
    }
    const void *packed = file->spool ? spooled.data : file->packed_metrics;
    size_t size = ZSTD_getFrameContentSize(packed, file->packed_bytes);
    struct column_metrics *metrics = arena_alloc(arena, size);
    size = ZSTD_decompress(metrics, size, packed, file->packed_bytes);
    xcheck(ZSTD_isError(size) ? NULL : metrics);
    buf_release(&spooled);

    const char *bounds = (const char *)(metrics + file->metric_count);
    for (size_t i = 0; i < file->metric_count; i++) {
        move_bound_in(metrics[i].field->type, &metrics[i].lower, &bounds, arena);
        move_bound_in(metrics[i].field->type, &metrics[i].upper, &bounds, arena);
    }
    return metrics;
}

void data_file_free(struct data_file *file)
{
    metrics_spool_release(file->spool);
    free(file->packed_metrics);
    map_release(&file->counted_rows, NULL);
    vec_release(&file->schemas);
    arena_release(&file->arena);
    free(file);
}

struct metrics_spool *metrics_spool_new(void)
{
    struct metrics_spool *spool = xcalloc(1, sizeof *spool);
    spool->holders = 1;
    return spool;
}

void metrics_spool_release(struct metrics_spool *spool)
{
    if (!spool || --spool->holders)
        return;
    temp_file_release(&spool->file);
    free(spool);
}

void metrics_spool_offer(struct metrics_spool *spool, struct data_file *file)
{
    struct view packed = {file->packed_metrics, file->packed_bytes};
    struct error ignored;
    spool->offered_bytes += packed.len;
    if (spool->offered_bytes <= MAX_UNSPOOLED_BYTES ||
        temp_file_append(&spool->file, packed, &ignored) != STATUS_OK)
        return;
    spool->holders++;
    file->spool = spool;
    file->spool_offset = spool->file.size - packed.len;
    free(file->packed_metrics);
    file->packed_metrics = NULL;
}
