/* Decompression of pages. */
#ifndef FORMATS_PARQUET_PAGE_EXPANDER_H
#define FORMATS_PARQUET_PAGE_EXPANDER_H
#include "formats/parquet/decoding.h"

/* Decompresses `stored` into `out`. Fails unless the result is exactly `len` bytes long. */
MUST_CHECK enum status page_expand(struct decoding *decoding, int32_t codec, struct view stored,
                                   char *out, size_t len);
#endif
