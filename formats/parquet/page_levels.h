/* The encoded levels at the start of a data page. Most leaves of a struct are either always present
 * or never, so they have the same levels. The encoding for one leaf is therefore cached for its
 * siblings. */
#ifndef FORMATS_PARQUET_PAGE_LEVELS_H
#define FORMATS_PARQUET_PAGE_LEVELS_H
#include "formats/parquet/levels.h"
#include "formats/parquet/page_content.h"

struct page_levels {
    struct encoded_levels encoded;
    size_t value_count; /* Nulls included. */
    size_t null_count;

    const struct levels *parent;
    uint32_t from_row, to_row;
};

/* For the leaves of one row group. All zeros is empty. */
struct level_cache {
    struct page_levels latest[PRESENCE_COUNT][2]; /* Of required leaves, and of optional ones. */
};

/* Takes the leaf's levels since its last page. They are valid until the next call. */
struct page_levels *page_levels_take(struct level_cache *cache, struct levels *leaf);
void level_cache_release(struct level_cache *cache);
#endif
