#include "formats/parquet/transcoder.h"

#include "base/varint.h"
#include "formats/parquet/plain_reader.h"
#include "formats/parquet/rle_reader.h"

enum { MAX_BLOCK_VALUES = 1 << 20, MAX_PAGE_VALUES = 1 << 25 };

/* DELTA_BINARY_PACKED: after the first value come blocks, each with its least difference, the
 * widths of its miniblocks, and those. */
struct deltas {
    struct view *bytes;
    uint64_t miniblocks, miniblock_values;
    uint64_t value, left;
    size_t size; /* Of a plain value. */
    struct buf *out;
};

static bool take_zigzag(struct view *bytes, uint64_t *value)
{
    bool found = take_varint(bytes, value);
    *value = (uint64_t)zigzag_decode(*value);
    return found;
}

static uint64_t unpack(const char *bytes, size_t bit, unsigned width)
{
    uint64_t low = low_bits(load_bits(bytes, bit), MIN(width, 32));
    return width <= 32 ? low : low | low_bits(load_bits(bytes, bit + 32), width - 32) << 32;
}

static void put_value(struct deltas *deltas)
{
    buf_add(deltas->out, &deltas->value, deltas->size);
    deltas->left--;
}

static bool take_block(struct deltas *deltas)
{
    struct view *bytes = deltas->bytes;
    uint64_t least;
    if (!take_zigzag(bytes, &least) || deltas->miniblocks > bytes->len)
        return false;
    const char *widths = bytes->data;
    *bytes = view_after(*bytes, deltas->miniblocks);
    for (size_t i = 0; i < deltas->miniblocks && deltas->left; i++) {
        unsigned width = (unsigned char)widths[i];
        size_t count = MIN(deltas->left, deltas->miniblock_values);
        struct view packed = view_head(*bytes, deltas->miniblock_values * width / 8);
        if (width > 64 || count * width > packed.len * 8)
            return false;
        for (size_t k = 0; k < count; k++) {
            deltas->value += least + unpack(packed.data, k * width, width);
            put_value(deltas);
        }
        *bytes = view_after(*bytes, packed.len);
    }
    return true;
}

/* Appends at most `most` integers of `size` bytes. */
static bool take_integers(struct view *bytes, size_t size, size_t most, struct buf *out)
{
    struct deltas deltas = {.bytes = bytes, .size = size, .out = out};
    uint64_t block_values;
    if (!take_varint(bytes, &block_values) || !take_varint(bytes, &deltas.miniblocks) ||
        !take_varint(bytes, &deltas.left) || !take_zigzag(bytes, &deltas.value) ||
        !deltas.miniblocks || block_values > MAX_BLOCK_VALUES ||
        deltas.left > MIN(most, MAX_PAGE_VALUES))
        return false;
    deltas.miniblock_values = block_values / deltas.miniblocks;
    if (deltas.left)
        put_value(&deltas);
    while (deltas.left)
        if (!take_block(&deltas))
            return false;
    return true;
}

static size_t length_at(const struct buf *lengths, size_t offset)
{
    uint32_t len = 0;
    if (lengths->len)
        memcpy(&len, lengths->data + offset, sizeof len);
    return len;
}

/* Each string is a prefix of the one before it, if there are `prefixes`, and then its own bytes. */
static bool join_strings(const struct footer_node *leaf, const struct buf *prefixes,
                         const struct buf *lengths, struct view bytes, struct buf *out)
{
    size_t last_len = 0;
    for (size_t at = 0; at < lengths->len; at += sizeof(uint32_t)) {
        size_t shared = length_at(prefixes, at), own = length_at(lengths, at);
        size_t last = out->len - last_len;
        uint32_t len = (uint32_t)(shared + own);
        if (shared > last_len || own > bytes.len || out->len + len > PAGE_MAX_BYTES)
            return false;
        if (leaf->physical == PHYSICAL_BYTE_ARRAY)
            buf_add(out, &len, sizeof len);
        else if (len != plain_value_bytes(leaf))
            return false;
        buf_reserve(out, len); /* So that the prefix does not move while it is copied. */
        buf_add(out, out->data + last, shared);
        buf_add(out, bytes.data, own);
        bytes = view_after(bytes, own);
        last_len = len;
    }
    return true;
}

static bool transcode_strings(const struct footer_node *leaf, const struct page_parts *page,
                              struct buf *out)
{
    struct buf prefixes = BUF_INIT, lengths = BUF_INIT;
    struct view bytes = page->values;
    bool has_prefixes = page->encoding == ENCODING_DELTA_BYTE_ARRAY;
    bool valid =
        (!has_prefixes || take_integers(&bytes, sizeof(uint32_t), page->count, &prefixes)) &&
        take_integers(&bytes, sizeof(uint32_t), page->count, &lengths) &&
        (!has_prefixes || prefixes.len == lengths.len) &&
        join_strings(leaf, &prefixes, &lengths, bytes, out);
    buf_release(&prefixes);
    buf_release(&lengths);
    return valid;
}

/* BYTE_STREAM_SPLIT: the first bytes of all values, then their second bytes, and so on. */
static bool join_streams(struct view bytes, size_t size, struct buf *out)
{
    size_t count = bytes.len / size;
    char *at = buf_reserve(out, bytes.len);
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < size; k++)
            *at++ = bytes.data[k * count + i];
    out->len += count * size;
    return count * size == bytes.len;
}

enum status transcode_to_plain(const struct footer_node *leaf, const struct page_parts *page,
                               struct buf *out, struct error *err)
{
    enum physical_type stored = leaf->physical;
    struct view bytes = page->values;
    bool valid;
    switch (page->encoding) {
    case ENCODING_DELTA_BINARY_PACKED:
        valid = (stored == PHYSICAL_INT32 || stored == PHYSICAL_INT64) &&
                take_integers(&bytes, plain_value_bytes(leaf), page->count, out);
        break;
    case ENCODING_DELTA_LENGTH_BYTE_ARRAY:
    case ENCODING_DELTA_BYTE_ARRAY:
        valid = (stored == PHYSICAL_BYTE_ARRAY || stored == PHYSICAL_FIXED) &&
                transcode_strings(leaf, page, out);
        break;
    case ENCODING_BYTE_STREAM_SPLIT:
        valid = stored != PHYSICAL_BOOLEAN && stored != PHYSICAL_BYTE_ARRAY &&
                join_streams(bytes, plain_value_bytes(leaf), out);
        break;
    default:
        return refuse_encoding(page->encoding, err);
    }
    return valid ? STATUS_OK : fail_corrupt_page(err);
}
