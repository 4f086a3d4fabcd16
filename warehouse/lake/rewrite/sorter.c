/* Records gather in memory, and leave it as sorted runs, which are merged through a heap. A run is
 * a series of compressed blocks of whole records, so merging holds one block of each. */
#include "warehouse/lake/rewrite/sorter.h"

#include "base/temp_file.h"
#include "base/vec.h"

#include <zstd.h>

enum { BLOCK_BYTES = 64 * 1024, COMPRESSION_LEVEL = -1 };

/* A record is this, its key and its value. */
struct header {
    uint32_t key_bytes, value_bytes;
};

/* The part of the file that is still to be read: blocks, each after its size. */
struct run {
    uint64_t offset, end;
    struct buf block;
    size_t at; /* Of its least record, in the block. */
};

struct runs {
    VEC_MEMBERS(struct run);
    struct temp_file file;
};

struct sorter {
    size_t memory_bytes;
    bool (*is_stopping)(void);
    bool is_reading;

    struct buf records;
    VEC(size_t) offsets;
    size_t next_offset; /* If nothing was spilled: the one to read. */

    struct runs runs;
    VEC(struct run *) heap;
    bool is_top_taken;

    struct buf block, compressed;
    size_t largest_block;
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
};

static struct view key_of(const char *record)
{
    struct header header;
    memcpy(&header, record, sizeof header);
    return (struct view){record + sizeof header, header.key_bytes};
}

static struct view value_of(const char *record)
{
    struct header header;
    memcpy(&header, record, sizeof header);
    return (struct view){record + sizeof header + header.key_bytes, header.value_bytes};
}

static size_t size_of(const char *record)
{
    return sizeof(struct header) + key_of(record).len + value_of(record).len;
}

struct sorter *sorter_new(size_t memory_bytes, bool (*is_stopping)(void))
{
    struct sorter *sorter = xmalloc(sizeof *sorter);
    *sorter = (struct sorter){.memory_bytes = memory_bytes,
                              .is_stopping = is_stopping,
                              .compressor = xcheck(ZSTD_createCCtx()),
                              .decompressor = xcheck(ZSTD_createDCtx())};
    return sorter;
}

static void runs_release(struct runs *runs)
{
    VEC_EACH (run, runs)
        buf_release(&run->block);
    vec_release(runs);
    temp_file_release(&runs->file);
}

void sorter_free(struct sorter *sorter)
{
    buf_release(&sorter->records);
    vec_release(&sorter->offsets);
    runs_release(&sorter->runs);
    vec_release(&sorter->heap);
    buf_release(&sorter->block);
    buf_release(&sorter->compressed);
    ZSTD_freeCCtx(sorter->compressor);
    ZSTD_freeDCtx(sorter->decompressor);
    free(sorter);
}

static void start_run(struct runs *runs)
{
    vec_push(runs, (struct run){.offset = runs->file.size, .end = runs->file.size});
}

/* Appends the gathered records to the last of `runs`. */
static enum status write_block(struct sorter *sorter, struct runs *runs, struct error *err)
{
    struct buf *block = &sorter->block, *out = &sorter->compressed;
    if (!block->len)
        return STATUS_OK;
    size_t size, room = ZSTD_compressBound(block->len);
    out->len = 0;
    size = ZSTD_compressCCtx(sorter->compressor, buf_reserve(out, sizeof size + room) + sizeof size,
                             room, block->data, block->len, COMPRESSION_LEVEL);
    if (ZSTD_isError(size))
        return fail(err, STATUS_FATAL, "cannot compress rows: %s", ZSTD_getErrorName(size));
    memcpy(out->data, &size, sizeof size);
    out->len = sizeof size + size;
    sorter->largest_block = MAX(sorter->largest_block, block->len);
    block->len = 0;
    vec_last(runs)->end += out->len;
    return temp_file_append(&runs->file, buf_view(out), err);
}

static enum status write_record(struct sorter *sorter, struct runs *runs, const char *record,
                                struct error *err)
{
    buf_add(&sorter->block, record, size_of(record));
    return sorter->block.len >= BLOCK_BYTES ? write_block(sorter, runs, err) : STATUS_OK;
}

/* Leaves the block empty at the run's end. */
static enum status read_block(struct sorter *sorter, struct run *run, struct error *err)
{
    struct buf *in = &sorter->compressed;
    size_t size;
    run->at = 0;
    buf_release(&run->block);
    if (run->offset == run->end)
        return STATUS_OK;
    enum status status = temp_file_read(&sorter->runs.file, run->offset, sizeof size, in, err);
    if (status != STATUS_OK)
        return status;
    memcpy(&size, in->data, sizeof size);
    status = temp_file_read(&sorter->runs.file, run->offset + sizeof size, size, in, err);
    if (status != STATUS_OK)
        return status;
    run->offset += sizeof size + size;
    size_t len = MIN(ZSTD_getFrameContentSize(in->data, size), sorter->largest_block);
    if (ZSTD_decompressDCtx(sorter->decompressor, buf_reserve(&run->block, len), len, in->data,
                            size) != len)
        return fail(err, STATUS_FATAL, "a temporary file was damaged");
    run->block.len = len;
    return STATUS_OK;
}

static int compare_records(const void *a, const void *b, void *records)
{
    size_t first = *(const size_t *)a, second = *(const size_t *)b;
    int order = view_compare(key_of((char *)records + first), key_of((char *)records + second));
    return order ? order : COMPARE(first, second);
}

static void sort_records(struct sorter *sorter)
{
    if (sorter->offsets.count)
        qsort_r(sorter->offsets.items, sorter->offsets.count, sizeof *sorter->offsets.items,
                compare_records, sorter->records.data);
}

static enum status spill(struct sorter *sorter, struct error *err)
{
    enum status status = STATUS_OK;
    sort_records(sorter);
    start_run(&sorter->runs);
    VEC_EACH (offset, &sorter->offsets)
        if (status == STATUS_OK)
            status = write_record(sorter, &sorter->runs, sorter->records.data + *offset, err);
    sorter->records.len = sorter->offsets.count = 0;
    return status == STATUS_OK ? write_block(sorter, &sorter->runs, err) : status;
}

enum status sorter_add(struct sorter *sorter, struct view key, struct view value, struct error *err)
{
    if (key.len > UINT32_MAX || value.len > UINT32_MAX)
        return fail(err, STATUS_FATAL, "a row of %zu bytes is too large to sort", value.len);
    struct header header = {(uint32_t)key.len, (uint32_t)value.len};
    vec_push(&sorter->offsets, sorter->records.len);
    buf_add(&sorter->records, &header, sizeof header);
    buf_add_view(&sorter->records, key);
    buf_add_view(&sorter->records, value);
    /* Sorting the offsets takes a copy of them. */
    size_t used = sorter->records.len + 2 * sorter->offsets.count * sizeof(size_t);
    return used >= sorter->memory_bytes ? spill(sorter, err) : STATUS_OK;
}

static bool comes_first(const struct run *a, const struct run *b)
{
    int order = view_compare(key_of(a->block.data + a->at), key_of(b->block.data + b->at));
    return order ? order < 0 : a < b;
}

static void sift_down(struct sorter *sorter, size_t parent)
{
    struct run **heap = sorter->heap.items;
    for (size_t child; (child = 2 * parent + 1) < sorter->heap.count; parent = child) {
        child += child + 1 < sorter->heap.count && comes_first(heap[child + 1], heap[child]);
        struct run *sinking = heap[parent];
        if (comes_first(sinking, heap[child]))
            return;
        heap[parent] = heap[child];
        heap[child] = sinking;
    }
}

static enum status start_merge(struct sorter *sorter, size_t first, size_t count, struct error *err)
{
    sorter->heap.count = 0;
    sorter->is_top_taken = false;
    for (size_t i = first; i < MIN(first + count, sorter->runs.count); i++) {
        struct run *run = &sorter->runs.items[i];
        enum status status = read_block(sorter, run, err);
        if (status != STATUS_OK)
            return status;
        if (run->block.len)
            vec_push(&sorter->heap, run);
    }
    for (size_t i = sorter->heap.count / 2; i--;)
        sift_down(sorter, i);
    return STATUS_OK;
}

/* `*record` is NULL at the end. */
static enum status merge_next(struct sorter *sorter, const char **record, struct error *err)
{
    struct run **top = sorter->heap.items;
    *record = NULL;
    if (sorter->is_top_taken) {
        struct run *run = *top;
        run->at += size_of(run->block.data + run->at);
        enum status status = run->at == run->block.len ? read_block(sorter, run, err) : STATUS_OK;
        if (status != STATUS_OK)
            return status;
        if (!run->block.len)
            *top = top[--sorter->heap.count];
        sift_down(sorter, 0);
    }
    sorter->is_top_taken = sorter->heap.count && !(sorter->is_stopping && sorter->is_stopping());
    if (sorter->is_top_taken)
        *record = (*top)->block.data + (*top)->at;
    return STATUS_OK;
}

/* Merges each `width` runs into one. */
static enum status merge_pass(struct sorter *sorter, size_t width, struct error *err)
{
    struct runs merged = {0};
    enum status status = STATUS_OK;
    for (size_t first = 0; status == STATUS_OK && first < sorter->runs.count; first += width) {
        const char *record;
        start_run(&merged);
        status = start_merge(sorter, first, width, err);
        while (status == STATUS_OK && (status = merge_next(sorter, &record, err)) == STATUS_OK &&
               record)
            status = write_record(sorter, &merged, record, err);
        if (status == STATUS_OK)
            status = write_block(sorter, &merged, err);
    }
    runs_release(&sorter->runs);
    sorter->runs = merged;
    return status;
}

static enum status start_reading(struct sorter *sorter, struct error *err)
{
    sorter->is_reading = true;
    if (!sorter->runs.count) {
        sort_records(sorter);
        return STATUS_OK;
    }
    enum status status = spill(sorter, err);
    buf_release(&sorter->records);
    vec_release(&sorter->offsets);
    size_t width = MAX(sorter->memory_bytes / MAX(sorter->largest_block, BLOCK_BYTES), 2);
    while (status == STATUS_OK && sorter->runs.count > width)
        status = merge_pass(sorter, width, err);
    return status == STATUS_OK ? start_merge(sorter, 0, width, err) : status;
}

enum status sorter_next(struct sorter *sorter, struct view *value, struct error *err)
{
    const char *record = NULL;
    enum status status = sorter->is_reading ? STATUS_OK : start_reading(sorter, err);
    if (status == STATUS_OK && sorter->runs.count)
        status = merge_next(sorter, &record, err);
    else if (status == STATUS_OK && sorter->next_offset < sorter->offsets.count)
        record = sorter->records.data + sorter->offsets.items[sorter->next_offset++];
    *value = record ? value_of(record) : VIEW_NONE;
    return status;
}
