#include "formats/parquet/rle_reader.h"

#include "formats/parquet/thrift_reader.h"

enum { SURE_BITS = 56 }; /* Of those that load_bits gives. */

bool rle_start_run(struct rle_reader *reader)
{
    while (!reader->run_left) {
        uint64_t header;
        if (!take_varint(&reader->rest, &header) || header > UINT32_MAX)
            return false;
        bool packed = header & 1;
        size_t len = packed ? (header >> 1) * reader->width : (reader->width + 7) / 8;
        struct view bytes = view_head(reader->rest, len);
        reader->rest = view_after(reader->rest, bytes.len);
        reader->packed = packed && reader->width ? bytes.data : NULL;
        reader->repeated = (uint32_t)low_bits(load_bits(bytes.data, 0), reader->width);
        reader->bit = 0;
        if (bytes.len == len)
            reader->run_left = (header >> 1) * (packed ? 8 : 1);
        else if (packed) /* Some writers leave out the padding of the last group. */
            reader->run_left = bytes.len * 8 / reader->width;
    }
    return true;
}

bool rle_take_equal(struct rle_reader *reader, uint32_t *value, uint64_t *count)
{
    if (!reader->run_left && !rle_start_run(reader))
        return false;
    *value = reader->repeated;
    *count = reader->run_left;
    if (reader->packed) {
        unsigned width = reader->width;
        uint64_t bits = load_bits(reader->packed, reader->bit);
        uint64_t changes = (bits ^ bits >> width) | UINT64_C(1) << (SURE_BITS - width);
        *value = (uint32_t)low_bits(bits, width);
        *count = MIN(*count, 1 + (unsigned)__builtin_ctzll(changes) / width);
        reader->bit += *count * width;
    }
    reader->run_left -= *count;
    return true;
}

bool rle_take_many(struct rle_reader *reader, uint32_t *values, size_t count)
{
    while (count) {
        if (!rle_start_run(reader))
            return false;
        const struct rle_reader run = *reader;
        size_t taken = MIN(count, run.run_left);
        for (size_t i = 0; run.packed && i < taken; i++)
            values[i] =
                (uint32_t)low_bits(load_bits(run.packed, run.bit + i * run.width), run.width);
        for (size_t i = 0; !run.packed && i < taken; i++)
            values[i] = run.repeated;
        reader->bit += taken * run.width;
        reader->run_left -= taken;
        values += taken;
        count -= taken;
    }
    return true;
}
