/* Options for writing Parquet files. All zeros gives Firn's defaults. */
#ifndef FORMATS_PARQUET_OPTIONS_H
#define FORMATS_PARQUET_OPTIONS_H
#include "base/compiler.h"

enum page_codec { PAGES_ZSTD, PAGES_SNAPPY, PAGES_GZIP, PAGES_UNCOMPRESSED };

/* A split-block Bloom filter for each chunk of a leaf, sized by the values that the chunk has. */
struct bloom_option {
    const char *column;     /* The dotted names down to the leaf, as "items.element.sku". */
    double false_positives; /* The false positive rate; 0 for 0.01. */
    size_t max_bytes;       /* 0 for 1 MiB. */
};

struct parquet_options {
    enum page_codec codec;
    int level;              /* Of zstd or gzip; 0 for a quick one. */
    size_t row_group_bytes; /* Approximate, after compression. 0 for as large as memory allows. */
    /* The bounds in a file's metrics are truncated to this many characters of a string, or bytes of
     * a binary. 0 means 64, and SIZE_MAX means no truncation. */
    size_t bound_length;
    const struct bloom_option *blooms;
    size_t bloom_count;
};

/* Takes "zstd", "snappy", "gzip", "uncompressed" or "none", in any case. */
MUST_CHECK bool page_codec_parse(const char *name, enum page_codec *out);
#endif
