#include "formats/parquet/rle_writer.h"

#include "base/words.h"

/* Bit-packed values come in whole groups, except at the very end. */
enum { GROUP = 8 };

/* A run of fewer bits saves less than the two headers that it costs. */
enum { RUN_BITS = 48 };

static bool is_worth_a_run(size_t count, int width)
{
    return count >= GROUP && count * (size_t)width >= RUN_BITS;
}

static size_t groups_for(size_t count)
{
    return (count + GROUP - 1) / GROUP;
}

/* Closes up four values: first each pair, then the two pairs. */
static ALWAYS_INLINE uint64_t pack_four(const uint16_t *values, int width)
{
    const uint64_t evens = UINT64_C(0x0000FFFF0000FFFF);
    uint64_t spread = word_at((const char *)values);
    uint64_t pairs = (spread & evens) | (spread >> 16 & evens) << width;
    return (uint32_t)pairs | pairs >> 32 << 2 * width;
}

static ALWAYS_INLINE void pack_group(char *at, const uint16_t *values, int width)
{
    /* In two steps, since a shift by 64 is undefined. */
    uint64_t low = pack_four(values, width), high = pack_four(values + 4, width);
    uint64_t bits[] = {low | high << 2 * width << 2 * width, high >> (64 - 4 * width)};
    memcpy(at, bits, sizeof bits);
}

/* Appends the values with `width` bits each, padded with zeros to a whole group. */
static void pack(struct buf *out, const uint16_t *values, size_t count, int width)
{
    size_t size = groups_for(count) * (size_t)width;
    char *at = buf_reserve(out, size + sizeof(uint128));
    size_t whole = count / GROUP * GROUP;
    for (size_t i = 0; i < whole; i += GROUP, at += width)
        pack_group(at, values + i, width);
    if (whole < count) {
        uint16_t last[GROUP] = {0};
        memcpy(last, values + whole, (count - whole) * sizeof *values);
        pack_group(at, last, width);
    }
    out->len += size;
}

static void put_literals(struct buf *out, const uint16_t *values, size_t count, int width)
{
    if (!count)
        return;
    buf_add_varint(out, groups_for(count) << 1 | 1);
    pack(out, values, count, width);
}

static void put_run(struct buf *out, uint16_t value, size_t count, int width)
{
    buf_add_varint(out, count << 1);
    memcpy(buf_reserve(out, sizeof value), &value, sizeof value);
    out->len += width > 8 ? 2 : 1;
}

void rle_encode(struct buf *out, const uint16_t *values, size_t count, int width)
{
    /* Looks for runs only where a group would begin, one comparison for eight values. */
    size_t written = 0;
    for (size_t i = 0; i + GROUP <= count;) {
        if (memcmp(values + i, values + i + 1, (GROUP - 1) * sizeof *values) != 0) {
            i += GROUP;
            continue;
        }
        size_t end = i + GROUP;
        while (end + GROUP <= count && !memcmp(values + end, values + i, GROUP * sizeof *values))
            end += GROUP;
        while (end < count && values[end] == values[i])
            end++;
        if (!is_worth_a_run(end - i, width)) {
            i += (end - i) / GROUP * GROUP;
            continue;
        }
        put_literals(out, values + written, i - written, width);
        put_run(out, values[i], end - i, width);
        written = i = end;
    }
    put_literals(out, values + written, count - written, width);
}

/* Storing the most that there can be is quicker than a loop that ends unpredictably. */
static ALWAYS_INLINE void add_literals(struct rle_writer *writer, struct rle_run run)
{
    vec_reserve(&writer->literals, GROUP + RUN_BITS);
    uint16_t *literals = writer->literals.items + writer->literals.count;
    for (size_t i = 0; i < GROUP + RUN_BITS; i++)
        literals[i] = run.value;
    writer->literals.count += run.count;
}

/* A short run between two long ones is smaller as a run than as a group of literals. The levels of
 * a rare field are nearly all like that. */
static void end_run_without_literals(struct rle_writer *writer)
{
    struct rle_run run = writer->growing, before = writer->short_run;
    writer->short_run.count = 0;
    if (is_worth_a_run(run.count, writer->width)) {
        if (before.count)
            put_run(writer->out, before.value, before.count, writer->width);
        put_run(writer->out, run.value, run.count, writer->width);
    } else if (before.count) {
        add_literals(writer, before);
        add_literals(writer, run);
    } else {
        writer->short_run = run;
    }
}

static void end_run_after_literals(struct rle_writer *writer)
{
    struct rle_run run = writer->growing;
    size_t padding = -writer->literals.count % GROUP;
    bool is_long = run.count > padding && is_worth_a_run(run.count - padding, writer->width);
    add_literals(writer, (struct rle_run){run.value, is_long ? padding : run.count});
    if (is_long) {
        put_literals(writer->out, writer->literals.items, writer->literals.count, writer->width);
        put_run(writer->out, run.value, run.count - padding, writer->width);
        writer->literals.count = 0;
    }
}

void rle_end_run(struct rle_writer *writer)
{
    if (writer->literals.count)
        end_run_after_literals(writer);
    else
        end_run_without_literals(writer);
    writer->growing.count = 0;
}

void rle_finish(struct rle_writer *writer)
{
    rle_end_run(writer);
    if (writer->short_run.count)
        put_run(writer->out, writer->short_run.value, writer->short_run.count, writer->width);
    put_literals(writer->out, writer->literals.items, writer->literals.count, writer->width);
    vec_release(&writer->literals);
}
