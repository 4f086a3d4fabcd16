#include "formats/parquet/page_index.h"

enum boundary_order { UNORDERED, ASCENDING, DESCENDING };

void page_index_release(struct page_index *index)
{
    VEC_EACH (page, index)
        bounds_release(&page->bounds);
    vec_release(index);
}

void page_index_put_offsets(struct buf *out, const struct page_index *index, int64_t offset)
{
    enum { PAGE_LOCATIONS = 1 };
    enum { OFFSET = 1, SIZE, FIRST_ROW };
    struct thrift_out offsets = {.out = out};
    thrift_put_list(&offsets, PAGE_LOCATIONS, THRIFT_STRUCT, index->count);
    VEC_EACH (page, index) {
        struct thrift_out location = {.out = out};
        thrift_put_i64(&location, OFFSET, offset);
        thrift_put_i32(&location, SIZE, (int32_t)page->size);
        thrift_put_i64(&location, FIRST_ROW, page->first_row);
        thrift_put_end(&location);
        offset += page->size;
    }
    thrift_put_end(&offsets);
}

static bool has_only_nulls(const struct page_entry *page)
{
    return page->null_count == page->value_count;
}

/* Readers search the bounds as they are stored, and shortening can change their order. */
static enum boundary_order find_order(const struct bounds *stored, size_t count,
                                      struct stored_type type)
{
    bool rises = false, falls = false;
    const struct bounds *last = NULL;
    for (const struct bounds *page = stored; page < stored + count; page++) {
        if (!page->known)
            continue;
        rises |= last && bounds_have_less(type, last, page);
        falls |= last && bounds_have_less(type, page, last);
        last = page;
    }
    return !falls ? ASCENDING : rises ? UNORDERED : DESCENDING;
}

static void put_column_index(struct buf *out, const struct page_index *index,
                             const struct bounds *stored, struct stored_type type)
{
    enum { NULL_PAGES = 1, MIN_VALUES, MAX_VALUES, BOUNDARY_ORDER, NULL_COUNTS, NAN_COUNTS = 8 };
    struct thrift_out to = {.out = out};
    thrift_put_list(&to, NULL_PAGES, THRIFT_TRUE, index->count);
    VEC_EACH (page, index)
        buf_add_char(out, has_only_nulls(page) ? THRIFT_TRUE : THRIFT_FALSE);
    thrift_put_list(&to, MIN_VALUES, THRIFT_BINARY, index->count);
    for (size_t i = 0; i < index->count; i++)
        thrift_add_binary(out, buf_view(&stored[i].least));
    thrift_put_list(&to, MAX_VALUES, THRIFT_BINARY, index->count);
    for (size_t i = 0; i < index->count; i++)
        thrift_add_binary(out, buf_view(&stored[i].greatest));
    thrift_put_i32(&to, BOUNDARY_ORDER, find_order(stored, index->count, type));
    thrift_put_list(&to, NULL_COUNTS, THRIFT_I64, index->count);
    VEC_EACH (page, index)
        buf_add_zigzag(out, page->null_count);
    if (type.order == ORDER_REAL) {
        thrift_put_list(&to, NAN_COUNTS, THRIFT_I64, index->count);
        for (size_t i = 0; i < index->count; i++)
            buf_add_zigzag(out, 0);
    }
    thrift_put_end(&to);
}

void page_index_put_bounds(struct buf *out, const struct page_index *index, struct stored_type type)
{
    struct bounds *stored = xcalloc(index->count, sizeof *stored);
    bool is_whole = true;
    for (size_t i = 0; i < index->count; i++) {
        stored[i] = bounds_as_stored(&index->items[i].bounds, type);
        is_whole &= stored[i].known || has_only_nulls(&index->items[i]);
    }
    if (is_whole)
        put_column_index(out, index, stored, type);
    for (size_t i = 0; i < index->count; i++)
        bounds_release(&stored[i]);
    free(stored);
}
