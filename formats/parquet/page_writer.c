#include "formats/parquet/page_writer.h"

#include "base/alloc.h"
#include "base/words.h"
#include "formats/parquet/thrift_writer.h"

#include <snappy-c.h>
#include <zlib.h>
#define ZSTD_STATIC_LINKING_ONLY /* For ZSTD_c_literalCompressionMode, which is only a number. */
#include <zstd.h>

/* By default, zstd's fastest level misses matches as short as the high bytes that neighbouring
 * numbers share. That can double the size of a column of timestamps. */
enum { USUAL_LEVEL = 1, NUMBERS_SHORTEST_MATCH = 5 };
enum { TINY_PAGE_BYTES = 128 }; /* A smaller page gains nothing by compression. */
enum { SMALL_PAGE_BITS = 12, SMALL_PAGE_BYTES = 1 << SMALL_PAGE_BITS };

/* Ends the zstd frame in `out` with a block that is not compressed (RFC 8878, 3.1.1.2). */
static struct view end_frame(struct buf *out, struct view raw)
{
    enum { LAST_BLOCK = 1, BLOCK_SIZE_SHIFT = 3, BLOCK_HEADER_BYTES = 3 };
    buf_add(out, &(size_t){raw.len << BLOCK_SIZE_SHIFT | LAST_BLOCK}, BLOCK_HEADER_BYTES);
    buf_add_view(out, raw);
    struct view frame = buf_view(out);
    out->len = 0;
    return frame;
}

/* A zstd frame of one raw block, for fewer than 256 bytes. */
static struct view frame_raw(struct buf *out, struct view body)
{
    enum { SINGLE_SEGMENT = 0x20 };
    buf_add(out, &(uint32_t){ZSTD_MAGICNUMBER}, sizeof(uint32_t));
    buf_add_char(out, SINGLE_SEGMENT);
    buf_add_char(out, (char)body.len);
    return end_frame(out, body);
}

/* Whether sequences of six bytes recur in a few stretches from all over the page. */
static bool seems_repetitive(struct view body)
{
    enum { STRETCHES = 4, STRETCH_BYTES = 256, SAMPLES = STRETCHES * STRETCH_BYTES };
    enum { SEQUENCE_BYTES = 6, SLOT_BITS = 10, LEAST_REPEATS = SAMPLES / 16 };
    if (body.len < SAMPLES + WORD_BYTES)
        return true;
    uint16_t seen[1 << SLOT_BITS] = {0};
    size_t repeats = 0, step = (body.len - WORD_BYTES - STRETCH_BYTES) / (STRETCHES - 1);
    for (size_t start = 0; start < STRETCHES * step; start += step)
        for (size_t at = start; at < start + STRETCH_BYTES; at++) {
            uint64_t sequence = word_at(body.data + at) & word_mask(0, SEQUENCE_BYTES);
            uint64_t hash = sequence * UINT64_C(0x9E3779B97F4A7C15);
            uint16_t *slot = &seen[hash >> (64 - SLOT_BITS)], tag = (uint16_t)(hash >> 32);
            repeats += *slot == tag;
            *slot = tag;
        }
    return repeats >= LEAST_REPEATS;
}

/* A wide table has thousands of small pages of indexes and levels. Searching those for matches
 * doubles their time, and saves about a tenth of their size. */
static bool is_worth_a_search(const struct page_content *page)
{
    bool is_small = page->encoding == ENCODING_RLE_DICTIONARY && page->body.len < SMALL_PAGE_BYTES;
    return !is_small && seems_repetitive(page->body);
}

/* Leaves only Huffman coding. For ids in hexadecimal that takes less than half the time, and gives
 * pages that are about a tenth larger. */
static void skip_match_search(ZSTD_CCtx *zstd)
{
    if (ZSTD_isError(ZSTD_CCtx_setParameter(zstd, ZSTD_c_literalCompressionMode, ZSTD_ps_enable)))
        return;
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_targetLength, ZSTD_TARGETLENGTH_MAX); /* The step. */
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_hashLog, ZSTD_HASHLOG_MIN);
}

static void tune_zstd(ZSTD_CCtx *zstd, int stated_level, const struct page_content *page)
{
    int level = stated_level ? stated_level : USUAL_LEVEL;
    ZSTD_CCtx_reset(zstd, ZSTD_reset_session_and_parameters);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, level);
    if (level == USUAL_LEVEL && page->values == HOLDS_NUMBERS)
        ZSTD_CCtx_setParameter(zstd, ZSTD_c_minMatch, NUMBERS_SHORTEST_MATCH);
    if (!stated_level && page->values == HOLDS_SHORT_VARIED_VALUES && !is_worth_a_search(page))
        skip_match_search(zstd);
}

static bool is_small_and_mostly_levels(const struct page_content *page)
{
    return page->body.len < SMALL_PAGE_BYTES && page->level_bytes >= page->body.len / 4 * 3;
}

/* The pages of a rare struct's leaves are mostly levels, and those are the same from leaf to leaf.
 * So the levels are compressed once, and each leaf's few values follow them as they are. */
static struct view compress_levels_apart(struct page_writer *writer,
                                         const struct page_content *page)
{
    struct view levels = view_head(page->body, page->level_bytes);
    if (!view_equal(levels, buf_view(&writer->levels))) {
        writer->levels.len = writer->levels_frame.len = 0;
        buf_add_view(&writer->levels, levels);
        tune_zstd(writer->zstd, 0, page);
        ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_windowLog, SMALL_PAGE_BITS);
        size_t room = ZSTD_compressBound(levels.len);
        ZSTD_outBuffer out = {buf_reserve(&writer->levels_frame, room), room, 0};
        size_t left = ZSTD_compressStream2(
            writer->zstd, &out, &(ZSTD_inBuffer){levels.data, levels.len, 0}, ZSTD_e_flush);
        xcheck(left ? NULL : out.dst); /* With this much room, only an allocation can fail. */
        writer->levels_frame.len = out.pos;
    }
    buf_add_view(&writer->compressed, buf_view(&writer->levels_frame));
    return end_frame(&writer->compressed, view_after(page->body, levels.len));
}

static struct view compress_zstd(struct page_writer *writer, const struct page_content *page)
{
    if (page->body.len < TINY_PAGE_BYTES)
        return frame_raw(&writer->compressed, page->body);
    if (!writer->zstd)
        writer->zstd = xcheck(ZSTD_createCCtx());
    if (!writer->options.level && is_small_and_mostly_levels(page))
        return compress_levels_apart(writer, page);
    tune_zstd(writer->zstd, writer->options.level, page);
    struct view body = page->body;
    size_t room = ZSTD_compressBound(body.len);
    char *into = buf_reserve(&writer->compressed, room);
    size_t size = ZSTD_compress2(writer->zstd, into, room, body.data, body.len);
    /* With this much room, only an allocation can fail. */
    return (struct view){xcheck(ZSTD_isError(size) ? NULL : into), size};
}

static struct view compress_gzip(struct page_writer *writer, struct view body)
{
    enum { WITH_GZIP_HEADER = 16, MEMORY_LEVEL = 8 };
    if (!writer->gzip) {
        int level = MIN(MAX(writer->options.level, Z_BEST_SPEED), Z_BEST_COMPRESSION);
        writer->gzip = xcalloc(1, sizeof *writer->gzip);
        int result = deflateInit2(writer->gzip, level, Z_DEFLATED, MAX_WBITS + WITH_GZIP_HEADER,
                                  MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
        xcheck(result == Z_OK ? writer->gzip : NULL);
    }
    z_stream *gzip = writer->gzip;
    deflateReset(gzip);
    gzip->next_in = (Bytef *)body.data;
    gzip->avail_in = (uInt)body.len;
    gzip->avail_out = (uInt)deflateBound(gzip, body.len);
    gzip->next_out = (Bytef *)buf_reserve(&writer->compressed, gzip->avail_out);
    deflate(gzip, Z_FINISH); /* With this much room, it cannot fail. */
    return (struct view){writer->compressed.data, gzip->total_out};
}

static struct view compress_snappy(struct page_writer *writer, struct view body)
{
    size_t size = snappy_max_compressed_length(body.len);
    char *into = buf_reserve(&writer->compressed, size);
    snappy_compress(body.data, body.len, into, &size);
    return (struct view){into, size};
}

static struct view compress_page(struct page_writer *writer, const struct page_content *page)
{
    switch (writer->options.codec) {
    case PAGES_ZSTD:
        return compress_zstd(writer, page);
    case PAGES_SNAPPY:
        return compress_snappy(writer, page->body);
    case PAGES_GZIP:
        return compress_gzip(writer, page->body);
    default:
        return page->body;
    }
}

enum codec page_writer_codec(const struct page_writer *writer)
{
    static const enum codec codecs[] = {
        [PAGES_ZSTD] = CODEC_ZSTD,
        [PAGES_SNAPPY] = CODEC_SNAPPY,
        [PAGES_GZIP] = CODEC_GZIP,
        [PAGES_UNCOMPRESSED] = CODEC_NONE,
    };
    return codecs[writer->options.codec];
}

size_t page_guess_size(const struct page_writer *writer, size_t len)
{
    if (!writer->plain_bytes)
        return writer->options.codec == PAGES_UNCOMPRESSED ? len : len / 2;
    return (size_t)((double)len * (double)writer->stored_bytes / (double)writer->plain_bytes);
}

size_t page_write(struct page_writer *writer, struct buf *out, struct page_content page)
{
    enum { TYPE = 1, UNCOMPRESSED_SIZE, COMPRESSED_SIZE, DATA_HEADER = 5, DICTIONARY_HEADER = 7 };
    enum { VALUE_COUNT = 1, VALUE_ENCODING, DEFINITION_ENCODING, REPETITION_ENCODING };
    enum { MAX_HEADER_BYTES = 32 };
    struct view compressed = compress_page(writer, &page);
    writer->plain_bytes += page.body.len;
    writer->stored_bytes += compressed.len;
    size_t start = out->len;
    buf_reserve(out, MAX_HEADER_BYTES + compressed.len);

    struct thrift_out header = {.out = out};
    thrift_put_i32(&header, TYPE, page.type);
    thrift_put_i32(&header, UNCOMPRESSED_SIZE, (int32_t)page.body.len);
    thrift_put_i32(&header, COMPRESSED_SIZE, (int32_t)compressed.len);
    struct thrift_out details =
        thrift_put_struct(&header, page.type == PAGE_DATA ? DATA_HEADER : DICTIONARY_HEADER);
    thrift_put_i32(&details, VALUE_COUNT, (int32_t)page.value_count);
    thrift_put_i32(&details, VALUE_ENCODING, page.encoding);
    if (page.type == PAGE_DATA) {
        thrift_put_i32(&details, DEFINITION_ENCODING, ENCODING_RLE);
        thrift_put_i32(&details, REPETITION_ENCODING, ENCODING_RLE);
    }
    thrift_put_end(&details);
    thrift_put_end(&header);

    size_t header_size = out->len - start;
    buf_add_view(out, compressed);
    return header_size + page.body.len;
}

void page_writer_release(struct page_writer *writer)
{
    ZSTD_freeCCtx(writer->zstd);
    if (writer->gzip)
        deflateEnd(writer->gzip);
    free(writer->gzip);
    buf_release(&writer->body);
    buf_release(&writer->compressed);
    buf_release(&writer->levels);
    buf_release(&writer->levels_frame);
    *writer = (struct page_writer){0};
}
