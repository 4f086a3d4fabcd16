#include "warehouse/lake/stored_file.h"

enum status read_patiently(struct store *store, struct retry_policy policy, const char *key,
                           struct buf *out, bool *found, struct error *err)
{
    struct retry retry = {.policy = policy};
    enum status status;
    do {
        out->len = 0;
        status = store->ops->read(store, key, out, found, err);
    } while (retry_again(&retry, status, err));
    return status;
}

enum status read_range_patiently(struct store *store, struct retry_policy policy, const char *key,
                                 uint64_t offset, size_t len, struct buf *out, struct error *err)
{
    struct retry retry = {.policy = policy};
    size_t start = out->len;
    enum status status;
    do {
        out->len = start;
        status = store->ops->read_range(store, key, offset, len, out, err);
    } while (retry_again(&retry, status, err));
    return status;
}

static enum status read_part(void *context, uint64_t offset, size_t len, struct buf *out,
                             struct error *err)
{
    struct stored_file *file = context;
    if (!file->whole.len)
        return read_range_patiently(file->store, file->retry, file->key, offset, len, out, err);
    buf_add(out, file->whole.data + offset, len);
    return STATUS_OK;
}

static enum status read_whole(struct stored_file *file, struct error *err)
{
    bool found;
    enum status status =
        read_patiently(file->store, file->retry, file->key, &file->whole, &found, err);
    return status == STATUS_OK && !found ? fail(err, STATUS_FATAL, "it is missing") : status;
}

enum status stored_file_open(struct stored_file *file, const char *key, int64_t size_bytes,
                             struct projection wanted, struct error *err)
{
    if (!file->rows)
        file->rows = file_reader_new(FILE_READER_USUAL_BYTES);
    file->key = key;
    buf_release(&file->whole);
    enum status status = size_bytes < 0 ? read_whole(file, err) : STATUS_OK;
    struct byte_source source = {read_part, file,
                                 size_bytes < 0 ? file->whole.len : (uint64_t)size_bytes};
    return status == STATUS_OK ? file_reader_start(file->rows, source, wanted, err) : status;
}

void stored_file_release(struct stored_file *file)
{
    file_reader_free(file->rows);
    file->rows = NULL;
    buf_release(&file->whole);
}

static const struct field *renumber(struct arena *arena, const struct field *field, bool relaxes,
                                    uint32_t *last)
{
    struct field *copy = field_clone(arena, field);
    const struct field **children = arena_new(arena, const struct field *, field->child_count);
    copy->handle = ++*last;
    copy->required &= !relaxes;
    copy->children = children;
    for (size_t i = 0; i < field->child_count; i++)
        children[i] = renumber(arena, field->children[i], relaxes, last);
    return copy;
}

const struct field *columns_for_reading(struct arena *arena, const struct field *columns)
{
    return renumber(arena, columns, true, &(uint32_t){0});
}

const struct field *columns_for_rewriting(struct arena *arena, const struct field *columns)
{
    return renumber(arena, columns, false, &(uint32_t){0});
}
