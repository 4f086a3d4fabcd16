#include "formats/avro/codec.h"

#include "base/alloc.h"

#include <isa-l/igzip_lib.h>
#include <snappy-c.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

enum { MAX_PLAIN_BYTES = 256 << 20, STEP_BYTES = 64 << 10, RAW_DEFLATE = -MAX_WBITS };

/* With room for the worst case, a library can only fail for want of memory. */
static void require(bool succeeded)
{
    if (!succeeded)
        xcheck(NULL);
}

static void null_compress(struct view plain, struct buf *out)
{
    buf_add_view(out, plain);
}

static bool null_expand(struct view block, struct buf *out)
{
    buf_add_view(out, block);
    return true;
}

/* Uses ISA-L, since zlib would take most of the time of a load into BigQuery. */
static void deflate_compress(struct view plain, struct buf *out)
{
    struct isal_zstream *stream = xmalloc(sizeof *stream);
    isal_deflate_stateless_init(stream);
    stream->level = 2;
    stream->level_buf_size = ISAL_DEF_LVL2_DEFAULT;
    stream->level_buf = xmalloc(stream->level_buf_size);
    stream->next_in = (uint8_t *)plain.data;
    stream->avail_in = (uint32_t)plain.len;
    stream->avail_out = (uint32_t)compressBound(plain.len) + ISAL_DEF_MAX_HDR_SIZE;
    stream->next_out = (uint8_t *)buf_reserve(out, stream->avail_out);
    require(isal_deflate_stateless(stream) == COMP_OK);
    out->len += stream->total_out;
    free(stream->level_buf);
    free(stream);
}

static bool deflate_expand(struct view block, struct buf *out)
{
    z_stream stream = {.next_in = (const Bytef *)block.data, .avail_in = (uInt)block.len};
    int result = inflateInit2(&stream, RAW_DEFLATE);
    while (result == Z_OK && stream.total_out <= MAX_PLAIN_BYTES) {
        stream.next_out = (Bytef *)buf_reserve(out, STEP_BYTES);
        stream.avail_out = STEP_BYTES;
        result = inflate(&stream, Z_NO_FLUSH);
        out->len += STEP_BYTES - stream.avail_out;
    }
    inflateEnd(&stream);
    return result == Z_STREAM_END;
}

/* A Snappy block ends in the big-endian CRC-32 of its plain bytes. */
static uint32_t checksum(struct view plain)
{
    return __builtin_bswap32((uint32_t)crc32_z(0, (const Bytef *)plain.data, plain.len));
}

static void checked_snappy_compress(struct view plain, struct buf *out)
{
    size_t len = snappy_max_compressed_length(plain.len);
    require(snappy_compress(plain.data, plain.len, buf_reserve(out, len), &len) == SNAPPY_OK);
    out->len += len;
    uint32_t sum = checksum(plain);
    buf_add(out, &sum, sizeof sum);
}

static bool checked_snappy_expand(struct view block, struct buf *out)
{
    uint32_t sum;
    size_t len;
    if (block.len < sizeof sum)
        return false;
    block.len -= sizeof sum;
    memcpy(&sum, block.data + block.len, sizeof sum);
    if (snappy_uncompressed_length(block.data, block.len, &len) != SNAPPY_OK ||
        len > MAX_PLAIN_BYTES)
        return false;
    char *plain = buf_reserve(out, len);
    if (snappy_uncompress(block.data, block.len, plain, &len) != SNAPPY_OK)
        return false;
    out->len += len;
    return checksum((struct view){plain, len}) == sum;
}

static void zstandard_compress(struct view plain, struct buf *out)
{
    size_t room = ZSTD_compressBound(plain.len);
    size_t len =
        ZSTD_compress(buf_reserve(out, room), room, plain.data, plain.len, ZSTD_CLEVEL_DEFAULT);
    require(!ZSTD_isError(len));
    out->len += len;
}

/* As a stream, because Java's frames do not state their size. */
static bool zstandard_expand(struct view block, struct buf *out)
{
    ZSTD_DCtx *context = xcheck(ZSTD_createDCtx());
    ZSTD_inBuffer input = {block.data, block.len, 0};
    size_t limit = out->len + MAX_PLAIN_BYTES, pending;
    bool more;
    do {
        ZSTD_outBuffer output = {buf_reserve(out, STEP_BYTES), STEP_BYTES, 0};
        pending = ZSTD_decompressStream(context, &output, &input);
        out->len += output.pos;
        more = input.pos < input.size || (pending && output.pos == output.size);
    } while (more && !ZSTD_isError(pending) && out->len <= limit);
    ZSTD_freeDCtx(context);
    return !pending && !more;
}

static const struct {
    const char *name;
    void (*compress)(struct view plain, struct buf *out);
    bool (*expand)(struct view block, struct buf *out);
} codecs[] = {
    [BLOCK_NULL] = {"null", null_compress, null_expand},
    [BLOCK_DEFLATE] = {"deflate", deflate_compress, deflate_expand},
    [BLOCK_SNAPPY] = {"snappy", checked_snappy_compress, checked_snappy_expand},
    [BLOCK_ZSTANDARD] = {"zstandard", zstandard_compress, zstandard_expand},
};

const char *block_codec_name(enum block_codec codec)
{
    return codecs[codec].name;
}

bool block_codec_parse(struct view name, enum block_codec *out)
{
    for (size_t i = 0; i < ARRAY_LEN(codecs); i++) {
        if (view_is(name, codecs[i].name)) {
            *out = (enum block_codec)i;
            return true;
        }
    }
    return false;
}

void block_compress(enum block_codec codec, struct view plain, struct buf *out)
{
    codecs[codec].compress(plain, out);
}

bool block_expand(enum block_codec codec, struct view block, struct buf *out)
{
    return codecs[codec].expand(block, out);
}
