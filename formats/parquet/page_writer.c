#include "formats/parquet/page_writer.h"

#include "base/alloc.h"
#include "formats/parquet/thrift_writer.h"

#include <snappy-c.h>
#include <zlib.h>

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
    enum page_codec codec = writer->options.codec;
    writer->compressed.len = 0;
    if (codec == PAGES_ZSTD) {
        page_zstd_compress(&writer->zstd, writer->options.level, page, &writer->compressed);
        return buf_view(&writer->compressed);
    }
    struct view body = page_body(page, &writer->body);
    return codec == PAGES_SNAPPY ? compress_snappy(writer, body)
           : codec == PAGES_GZIP ? compress_gzip(writer, body)
                                 : body;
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
    size_t size = page_level_bytes(&page).len + page.values.len;
    writer->plain_bytes += size;
    writer->stored_bytes += compressed.len;
    size_t start = out->len;
    buf_reserve(out, MAX_HEADER_BYTES + compressed.len);

    struct thrift_out header = {.out = out};
    thrift_put_i32(&header, TYPE, page.type);
    thrift_put_i32(&header, UNCOMPRESSED_SIZE, (int32_t)size);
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
    return header_size + size;
}

void page_writer_release(struct page_writer *writer)
{
    page_zstd_release(&writer->zstd);
    if (writer->gzip)
        deflateEnd(writer->gzip);
    free(writer->gzip);
    buf_release(&writer->body);
    buf_release(&writer->compressed);
    buf_release(&writer->scratch);
    *writer = (struct page_writer){0};
}
