/* Parquet's hybrid of run-length encoding and bit-packing, for levels and dictionary indexes. */
#ifndef FORMATS_PARQUET_RLE_WRITER_H
#define FORMATS_PARQUET_RLE_WRITER_H
#include "base/buf.h"
#include "base/vec.h"

/* The bits that the values up to `largest` need. */
static inline int bits_for(uint32_t largest)
{
    return largest ? 32 - __builtin_clz(largest) : 0;
}

void rle_encode(struct buf *out, const uint16_t *values, size_t count, int width);

struct rle_run {
    uint16_t value;
    size_t count;
};

/* The same encoding for values that come as runs. Set `out` and `width`; the rest starts zeroed. */
struct rle_writer {
    struct buf *out;
    int width;
    struct rle_run growing;
    /* What precedes it and is not yet written. At most one of the two has values. */
    struct rle_run short_run;
    VEC(uint16_t) literals;
};

void rle_end_run(struct rle_writer *writer);
/* Writes what is pending and frees the writer's memory. */
void rle_finish(struct rle_writer *writer);

static inline void rle_add(struct rle_writer *writer, uint16_t value, size_t count)
{
    if (value != writer->growing.value)
        rle_end_run(writer);
    writer->growing.value = value;
    writer->growing.count += count;
}
#endif
