/* A page before it is compressed. */
#ifndef FORMATS_PARQUET_PAGE_CONTENT_H
#define FORMATS_PARQUET_PAGE_CONTENT_H
#include "base/buf.h"
#include "formats/parquet/format.h"

/* The start of a data page. The leaves of a struct often have the same levels, and then the first
 * of their pages compresses them for all. */
struct encoded_levels {
    struct buf bytes;
    struct buf zstd_block; /* Whoever changes `bytes` empties this. */
};

/* What is known of a page's values. It decides how hard zstd searches for matches. */
enum page_values {
    HOLDS_ANYTHING,
    HOLDS_NUMBERS, /* Plain ones. */
    /* Dictionary indexes, or short values that are nearly all distinct. If these have anything in
     * common, a small sample shows it. */
    HOLDS_SHORT_VARIED_VALUES,
};

struct page_content {
    enum page_type type; /* A dictionary page, or a version 1 data page. */
    enum encoding encoding;
    size_t value_count;
    struct encoded_levels *levels; /* NULL in a dictionary page. */
    struct view values;
    enum page_values kind;
};

static inline struct view page_level_bytes(const struct page_content *page)
{
    return page->levels ? buf_view(&page->levels->bytes) : VIEW("");
}

/* The levels and the values in one piece, which may lie in `scratch`. */
static inline struct view page_body(const struct page_content *page, struct buf *scratch)
{
    if (!page_level_bytes(page).len)
        return page->values;
    scratch->len = 0;
    buf_add_view(scratch, page_level_bytes(page));
    buf_add_view(scratch, page->values);
    return buf_view(scratch);
}
#endif
