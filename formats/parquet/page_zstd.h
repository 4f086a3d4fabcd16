/* Compresses pages with zstd. */
#ifndef FORMATS_PARQUET_PAGE_ZSTD_H
#define FORMATS_PARQUET_PAGE_ZSTD_H
#include "formats/parquet/page_content.h"

/* All zeros is ready for use. */
struct page_zstd {
    struct ZSTD_CCtx_s *context;
    struct buf body;
};

/* Appends the page as one frame. A `level` of 0 spends time only where that pays. */
void page_zstd_compress(struct page_zstd *zstd, int level, const struct page_content *page,
                        struct buf *out);
void page_zstd_release(struct page_zstd *zstd);
#endif
