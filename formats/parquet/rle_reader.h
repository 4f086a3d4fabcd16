/* Reads Parquet's hybrid of run-length encoding and bit-packing. The bytes must be followed by
 * PAGE_PADDING_BYTES of readable memory. */
#ifndef FORMATS_PARQUET_RLE_READER_H
#define FORMATS_PARQUET_RLE_READER_H
#include "base/view.h"
#include "base/words.h"

enum { RLE_MAX_WIDTH = 32 };

/* Starts as {.rest = bytes, .width = bits}. */
struct rle_reader {
    struct view rest;
    unsigned width;
    uint32_t repeated; /* The run's value, unless it is packed. */
    uint64_t run_left;
    const char *packed; /* Or NULL. */
    size_t bit;         /* Of the next value in `packed`. */
};

static ALWAYS_INLINE uint64_t low_bits(uint64_t bits, unsigned width)
{
    return bits & ((UINT64_C(1) << width) - 1);
}

/* The four functions below return false if the bytes hold no more values. */

/* Starts the next run. The others call it when a run is used up. */
MUST_CHECK bool rle_start_run(struct rle_reader *reader);
/* Takes one or more consecutive values that are equal. */
MUST_CHECK bool rle_take_equal(struct rle_reader *reader, uint32_t *value, uint64_t *count);
MUST_CHECK bool rle_take_many(struct rle_reader *reader, uint32_t *values, size_t count);

MUST_CHECK static ALWAYS_INLINE bool rle_take(struct rle_reader *reader, uint32_t *value)
{
    if (unlikely(!reader->run_left) && !rle_start_run(reader))
        return false;
    reader->run_left--;
    *value = reader->packed
                 ? (uint32_t)low_bits(load_bits(reader->packed, reader->bit), reader->width)
                 : reader->repeated;
    reader->bit += reader->width;
    return true;
}
#endif
