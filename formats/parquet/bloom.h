/* Split-block Bloom filters. The hashes are gathered first, so that the filter can be sized. */
#ifndef FORMATS_PARQUET_BLOOM_H
#define FORMATS_PARQUET_BLOOM_H
#include "base/buf.h"
#include "base/vec.h"
#include "formats/parquet/options.h"

/* All zeros is a column without a filter. */
struct bloom {
    const struct bloom_option *option;
    VEC(uint64_t) hashes;
};

/* Adds plain-encoded values. `width` is the size of each, or 0 for strings. */
void bloom_add_plain(struct bloom *bloom, struct view plain, uint32_t width);
/* Appends the filter with its header; or nothing, if it has no values. */
void bloom_write(const struct bloom *bloom, struct buf *out);
#endif
