/* Compresses pages and gives them their headers. One serves all the columns of a thread. */
#ifndef FORMATS_PARQUET_PAGE_WRITER_H
#define FORMATS_PARQUET_PAGE_WRITER_H
#include "formats/parquet/options.h"
#include "formats/parquet/page_zstd.h"

/* All zeros is ready for use. */
struct page_writer {
    struct parquet_options options;
    struct page_zstd zstd;
    struct z_stream_s *gzip;
    uint64_t plain_bytes, stored_bytes; /* Of the pages so far. */
    struct buf scratch;                 /* For callers to encode a page's values in. */
    struct buf body, compressed;
};

/* Appends the page, and returns its size without compression. */
size_t page_write(struct page_writer *writer, struct buf *out, struct page_content page);
enum codec page_writer_codec(const struct page_writer *writer);
/* What `len` bytes may compress to, judging by the pages so far. */
size_t page_guess_size(const struct page_writer *writer, size_t len);
void page_writer_release(struct page_writer *writer);
#endif
