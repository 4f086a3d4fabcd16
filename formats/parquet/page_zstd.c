/* A frame is a header and some blocks (RFC 8878, 3.1.1). Unless the table states a level, a page's
 * levels and its values get blocks of their own, which are joined here into one frame. So siblings
 * share the block of their levels, and a few values are stored without a call to zstd. */
#include "formats/parquet/page_zstd.h"

#include "base/alloc.h"
#include "base/words.h"
#include "formats/parquet/rle_writer.h"

#define ZSTD_STATIC_LINKING_ONLY /* For ZSTD_c_literalCompressionMode, which is only a number. */
#include <zstd.h>

/* By default, zstd's fastest level misses matches as short as the high bytes that neighbouring
 * numbers share. That can double the size of a column of timestamps. */
enum { USUAL_LEVEL = 1, NUMBERS_SHORTEST_MATCH = 5 };
enum { WINDOW_BITS = 19 }; /* That of USUAL_LEVEL. */

/* A call to zstd takes as long as encoding some hundred values, so less than this is stored as it
 * is. Packed indexes shrink least. */
enum { FEW_BYTES = 128, FEW_VALUE_BYTES = 512, FEW_INDEX_BYTES = 1024 };
/* A wide table has thousands of small pages of indexes and levels. Searching those for matches
 * doubles their time, and saves about a tenth of their size. */
enum { SMALL_BYTES = 4096 };

enum { FRAME_HEADER_BYTES = 6, BLOCK_HEADER_BYTES = 3 };
enum { LAST_BLOCK = 1, COMPRESSED_BLOCK = 2 << 1, BLOCK_SIZE_SHIFT = 3 };

/* Whether sequences of six bytes recur in a few stretches from all over `bytes`. */
static bool seems_repetitive(struct view bytes)
{
    enum { STRETCHES = 4, STRETCH_BYTES = 256, SAMPLES = STRETCHES * STRETCH_BYTES };
    enum { SEQUENCE_BYTES = 6, SLOT_BITS = 10, LEAST_REPEATS = SAMPLES / 16 };
    if (bytes.len < SAMPLES + WORD_BYTES)
        return true;
    uint16_t seen[1 << SLOT_BITS] = {0};
    size_t repeats = 0, step = (bytes.len - WORD_BYTES - STRETCH_BYTES) / (STRETCHES - 1);
    for (size_t stretch = 0; stretch < STRETCHES && repeats < LEAST_REPEATS; stretch++)
        for (size_t at = stretch * step; at < stretch * step + STRETCH_BYTES; at++) {
            uint64_t sequence = word_at(bytes.data + at) & word_mask(0, SEQUENCE_BYTES);
            uint64_t hash = sequence * UINT64_C(0x9E3779B97F4A7C15);
            uint16_t *slot = &seen[hash >> (64 - SLOT_BITS)], tag = (uint16_t)(hash >> 32);
            repeats += *slot == tag;
            *slot = tag;
        }
    return repeats >= LEAST_REPEATS;
}

static bool is_packed_worth_a_search(struct view packed)
{
    return packed.len >= SMALL_BYTES && seems_repetitive(packed);
}

/* Leaves only Huffman coding. For ids in hexadecimal that takes less than half the time, and gives
 * pages that are about a tenth larger. */
static void skip_match_search(ZSTD_CCtx *context)
{
    if (ZSTD_isError(
            ZSTD_CCtx_setParameter(context, ZSTD_c_literalCompressionMode, ZSTD_ps_enable)))
        return;
    ZSTD_CCtx_setParameter(context, ZSTD_c_targetLength, ZSTD_TARGETLENGTH_MAX); /* The step. */
    ZSTD_CCtx_setParameter(context, ZSTD_c_hashLog, ZSTD_HASHLOG_MIN);
}

static ZSTD_CCtx *start_frame(struct page_zstd *zstd, int level, enum page_values kind)
{
    if (!zstd->context)
        zstd->context = xcheck(ZSTD_createCCtx());
    ZSTD_CCtx_reset(zstd->context, ZSTD_reset_session_and_parameters);
    ZSTD_CCtx_setParameter(zstd->context, ZSTD_c_compressionLevel, level);
    if (level == USUAL_LEVEL && kind == HOLDS_NUMBERS)
        ZSTD_CCtx_setParameter(zstd->context, ZSTD_c_minMatch, NUMBERS_SHORTEST_MATCH);
    return zstd->context;
}

static void add_frame(ZSTD_CCtx *context, struct view bytes, struct buf *out)
{
    size_t room = ZSTD_compressBound(bytes.len);
    size_t size = ZSTD_compress2(context, buf_reserve(out, room), room, bytes.data, bytes.len);
    xcheck(ZSTD_isError(size) ? NULL : out); /* With this much room, only an allocation can fail. */
    out->len += size;
}

/* As add_frame, without the header. */
static void add_blocks(ZSTD_CCtx *context, struct view bytes, struct buf *out)
{
    ZSTD_CCtx_setParameter(context, ZSTD_c_contentSizeFlag, false); /* So FRAME_HEADER_BYTES. */
    ZSTD_CCtx_setParameter(context, ZSTD_c_windowLog, WINDOW_BITS);
    size_t start = out->len;
    add_frame(context, bytes, out);
    out->len -= FRAME_HEADER_BYTES;
    memmove(out->data + start, out->data + start + FRAME_HEADER_BYTES, out->len - start);
}

static void add_raw_block(struct view bytes, struct buf *out)
{
    buf_add(out, &(size_t){bytes.len << BLOCK_SIZE_SHIFT | LAST_BLOCK}, BLOCK_HEADER_BYTES);
    buf_add_view(out, bytes);
}

static void add_frame_header(size_t content_bytes, struct buf *out)
{
    enum { NO_OPTIONAL_FIELDS = 0, EXPONENT_SHIFT = 3 };
    int window_bits = bits_for((uint32_t)MIN(content_bytes, (1 << WINDOW_BITS) - 1));
    buf_add(out, &(uint32_t){ZSTD_MAGICNUMBER}, sizeof(uint32_t));
    buf_add_char(out, NO_OPTIONAL_FIELDS);
    buf_add_char(out, (char)(MAX(window_bits - ZSTD_WINDOWLOG_MIN, 0) << EXPONENT_SHIFT));
}

/* A compressed block ends in its count of matches if that is zero, and otherwise in a set bit. */
static bool is_one_block_without_matches(struct view blocks)
{
    return blocks.data[0] & LAST_BLOCK &&
           !(blocks.data[0] & COMPRESSED_BLOCK && blocks.data[blocks.len - 1]);
}

/* Gives the levels their block, or returns false if they are better compressed with the values.
 * The block must have no matches. A decoder remembers their distances, and the values' blocks were
 * compressed for a decoder that has seen none. */
static bool compress_levels(struct page_zstd *zstd, struct encoded_levels *levels)
{
    struct view bytes = buf_view(&levels->bytes);
    struct buf *block = &levels->zstd_block;
    if (block->len || !bytes.len)
        return true;
    if (bytes.len < FEW_BYTES) {
        add_raw_block(bytes, block);
    } else if (bytes.len < ZSTD_BLOCKSIZE_MAX && !is_packed_worth_a_search(bytes)) {
        ZSTD_CCtx *context = start_frame(zstd, USUAL_LEVEL, HOLDS_ANYTHING);
        skip_match_search(context);
        add_blocks(context, bytes, block);
    }
    if (block->len && is_one_block_without_matches(buf_view(block)))
        block->data[0] &= ~LAST_BLOCK;
    else
        block->len = 0;
    return block->len;
}

static void add_values(struct page_zstd *zstd, const struct page_content *page, struct buf *out)
{
    bool has_indexes = page->encoding == ENCODING_RLE_DICTIONARY;
    if (page->values.len < (has_indexes ? FEW_INDEX_BYTES : FEW_VALUE_BYTES)) {
        add_raw_block(page->values, out);
        return;
    }
    ZSTD_CCtx *context = start_frame(zstd, USUAL_LEVEL, page->kind);
    if (has_indexes ? !is_packed_worth_a_search(page->values)
                    : page->kind == HOLDS_SHORT_VARIED_VALUES && !seems_repetitive(page->values))
        skip_match_search(context);
    add_blocks(context, page->values, out);
}

void page_zstd_compress(struct page_zstd *zstd, int level, const struct page_content *page,
                        struct buf *out)
{
    size_t size = page_level_bytes(page).len + page->values.len;
    if ((level && size >= FEW_BYTES) || (page->levels && !compress_levels(zstd, page->levels))) {
        add_frame(start_frame(zstd, level ? level : USUAL_LEVEL, page->kind),
                  page_body(page, &zstd->body), out);
        return;
    }
    add_frame_header(size, out);
    if (page->levels)
        buf_add_view(out, buf_view(&page->levels->zstd_block));
    add_values(zstd, page, out);
}

void page_zstd_release(struct page_zstd *zstd)
{
    ZSTD_freeCCtx(zstd->context);
    buf_release(&zstd->body);
}
