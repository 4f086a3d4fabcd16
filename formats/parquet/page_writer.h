/* Compresses pages and gives them their headers. One serves all the columns of a thread. */
#ifndef FORMATS_PARQUET_PAGE_WRITER_H
#define FORMATS_PARQUET_PAGE_WRITER_H
#include "base/buf.h"
#include "formats/parquet/format.h"
#include "formats/parquet/options.h"

/* All zeros is ready for use. */
struct page_writer {
    struct parquet_options options;
    struct ZSTD_CCtx_s *zstd;
    struct z_stream_s *gzip;
    uint64_t plain_bytes, stored_bytes; /* Of the pages so far. */
    struct buf body;                    /* For callers to build a page in. */
    struct buf compressed;
    /* The latest levels that were compressed apart, and the unfinished zstd frame that has them. */
    struct buf levels, levels_frame;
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
    enum page_values values;
    struct view body;
    size_t level_bytes; /* At the start of the body. */
};

/* Appends the page, and returns its size without compression. */
size_t page_write(struct page_writer *writer, struct buf *out, struct page_content page);
enum codec page_writer_codec(const struct page_writer *writer);
/* What `len` bytes may compress to, judging by the pages so far. */
size_t page_guess_size(const struct page_writer *writer, size_t len);
void page_writer_release(struct page_writer *writer);
#endif
