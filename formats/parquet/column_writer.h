/* Writes one leaf's column chunk in a row group. Values are buffered until they fill a page, which
 * is then compressed at once.
 *
 * A chunk starts with dictionary encoding. It switches to plain encoding for good when the
 * dictionary is full or turns out to save nothing. Values are looked up in the dictionary in
 * batches. That is faster than looking up row by row, because the values of one column take the
 * same branches and touch the same memory. */
#ifndef FORMATS_PARQUET_COLUMN_WRITER_H
#define FORMATS_PARQUET_COLUMN_WRITER_H
#include "formats/parquet/bloom.h"
#include "formats/parquet/dictionary.h"
#include "formats/parquet/page_index.h"
#include "formats/parquet/page_levels.h"
#include "formats/parquet/page_writer.h"
#include "formats/parquet/plain.h"

struct column_writer {
    struct buf plain; /* Values that are not yet looked up, or not yet in a page. */
    struct stored_type type;

    bool uses_dictionary;
    bool is_distinct; /* The dictionary was given up because hardly any value recurred. */
    struct dictionary dictionary;
    struct indexes indexes; /* Not yet in a page. They precede the values in `plain`. */
    size_t indexed_bytes;   /* The size of the values that `indexes` stand for. */
    /* The part of the dictionary that finished pages refer to. */
    uint32_t entries_used;
    size_t entry_bytes_used;

    struct buf dictionary_page, pages;
    struct page_index page_index;
    int64_t value_count; /* Nulls included. */
    int64_t null_count, nan_count;
    int64_t uncompressed_bytes;
    struct bounds bounds;
    struct bloom bloom;
};

/* What the columns of a row group share for making pages. */
struct page_tools {
    struct page_writer *writer;
    struct level_cache levels;
};

/* Plain-encoded values, from the plain_add functions. A boolean is a byte. */
struct column_values {
    struct view plain;
    /* NULL to take the values as they are. Otherwise the positions among them of the values to
     * take, which must name each value at least once. */
    const uint32_t *picks;
    size_t pick_count;
    size_t chunk_values, chunk_rows; /* How many the chunk has of each, with these. */
};

void column_init(struct column_writer *column, const struct field *leaf);
void column_release(struct column_writer *column);
size_t column_memory(const struct column_writer *column);
/* A guess at the size that the chunk would have now. */
size_t column_size(const struct column_writer *column, const struct page_writer *writer);

void column_add(struct column_writer *column, const struct column_values *values);
/* Finishes a page if one is full, and returns whether it did. Call it only between rows. */
bool column_work_off(struct column_writer *column, struct levels *levels, struct page_tools *tools);
/* Finishes the page if it is at least half full. Call it only between rows. */
void column_cut_early(struct column_writer *column, struct levels *levels,
                      struct page_tools *tools);
/* Encodes and compresses all that is left. No value can be added afterwards. */
void column_finish(struct column_writer *column, struct levels *levels, struct page_tools *tools);
/* Appends the finished chunk to `out`, and returns the size of its dictionary page, or 0. */
size_t column_put(const struct column_writer *column, struct buf *out);
#endif
