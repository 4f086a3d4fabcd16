/* The page index of one column chunk. With its ColumnIndex a reader finds the pages that a filter
 * can match, and with the OffsetIndex of each other column it finds the same rows there. */
#ifndef FORMATS_PARQUET_PAGE_INDEX_H
#define FORMATS_PARQUET_PAGE_INDEX_H
#include "base/vec.h"
#include "formats/parquet/bounds.h"

/* A data page. It starts with a row's first entry. */
struct page_entry {
    uint32_t size; /* As stored, with its header. */
    uint32_t first_row;
    uint32_t value_count, null_count; /* The values include the nulls. */
    struct bounds bounds;
};

/* All zeros is empty. It owns the bounds of its pages. */
struct page_index {
    VEC_MEMBERS(struct page_entry);
};

void page_index_release(struct page_index *index);
/* Appends the OffsetIndex. The first data page lies at `offset` in the file. */
void page_index_put_offsets(struct buf *out, const struct page_index *index, int64_t offset);
/* Appends the ColumnIndex of a chunk without NaN; or nothing, if a page has no upper bound. */
void page_index_put_bounds(struct buf *out, const struct page_index *index,
                           struct stored_type type);
#endif
