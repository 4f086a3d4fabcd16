#include "base/decompress.h"

#include "base/alloc.h"

#include <isa-l/igzip_lib.h>
#include <zstd.h>

enum { GZIP_STEP_BYTES = 1 << 30 }; /* ISA-L counts in 32 bits. */

struct decompressor {
    bool in_member;
    ZSTD_DCtx *zstd; /* NULL for gzip. */
    struct inflate_state *gzip;
    /* Kept here because ISA-L's own copy forgets a header that spans two calls. */
    struct isal_gzip_header header;
    bool in_header;
};

enum compression compression_of(struct view start)
{
    if (view_starts(start, VIEW("\x1F\x8B")))
        return COMPRESSION_GZIP;
    uint32_t magic = 0;
    if (start.len >= sizeof magic)
        memcpy(&magic, start.data, sizeof magic);
    bool skippable = (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
    return magic == ZSTD_MAGICNUMBER || skippable ? COMPRESSION_ZSTD : COMPRESSION_NONE;
}

struct decompressor *decompressor_new(enum compression compression)
{
    struct decompressor *decompressor = xcalloc(1, sizeof *decompressor);
    if (compression == COMPRESSION_ZSTD)
        decompressor->zstd = xcheck(ZSTD_createDCtx());
    else
        decompressor->gzip = xmalloc(sizeof *decompressor->gzip);
    return decompressor;
}

void decompressor_free(struct decompressor *decompressor)
{
    if (!decompressor)
        return;
    ZSTD_freeDCtx(decompressor->zstd);
    free(decompressor->gzip);
    free(decompressor);
}

size_t decompressor_held_bytes(const struct decompressor *decompressor)
{
    return decompressor->zstd ? ZSTD_sizeof_DCtx(decompressor->zstd) : sizeof *decompressor->gzip;
}

static enum status step_zstd(struct decompressor *decompressor, struct view *in, struct buf *out,
                             size_t room, struct error *err)
{
    ZSTD_inBuffer from = {.src = in->data, .size = in->len};
    ZSTD_outBuffer to = {.dst = buf_reserve(out, room), .size = room};
    size_t result = ZSTD_decompressStream(decompressor->zstd, &to, &from);
    if (ZSTD_isError(result))
        return fail(err, STATUS_FATAL, "the zstd data is corrupt or unsupported (%s)",
                    ZSTD_getErrorName(result));
    *in = view_after(*in, from.pos);
    out->len += to.pos;
    decompressor->in_member = result != 0;
    return STATUS_OK;
}

static enum status step_gzip(struct decompressor *decompressor, struct view *in, struct buf *out,
                             size_t room, struct error *err)
{
    struct inflate_state *state = decompressor->gzip;
    if (!decompressor->in_member) {
        if (view_skip(in, VIEW("\0"))) /* Padding, which gzip itself allows. */
            return STATUS_OK;
        isal_inflate_init(state);
        state->crc_flag = ISAL_GZIP_NO_HDR_VER;
        decompressor->header = (struct isal_gzip_header){0};
        decompressor->in_member = decompressor->in_header = true;
    }
    state->next_in = (uint8_t *)in->data;
    state->avail_in = MIN(in->len, GZIP_STEP_BYTES);
    state->next_out = (uint8_t *)buf_reserve(out, room);
    state->avail_out = MIN(room, GZIP_STEP_BYTES);

    int result = decompressor->in_header ? isal_read_gzip_header(state, &decompressor->header)
                                         : isal_inflate(state);
    if (result < 0)
        return fail(err, STATUS_FATAL, "the gzip data is corrupt%s",
                    result == ISAL_INCORRECT_CHECKSUM ? " (wrong checksum)" : "");
    *in = view_after(*in, (size_t)((char *)state->next_in - in->data));
    out->len = (size_t)((char *)state->next_out - out->data);
    decompressor->in_header &= result != ISAL_DECOMP_OK;
    decompressor->in_member = state->block_state != ISAL_BLOCK_FINISH;
    return STATUS_OK;
}

enum status decompressor_run(struct decompressor *decompressor, struct view *in, struct buf *out,
                             size_t wanted, struct error *err)
{
    for (size_t goal = out->len + wanted;
         out->len < goal && (in->len || decompressor->in_member);) {
        size_t unread = in->len, written = out->len;
        enum status status = decompressor->zstd
                                 ? step_zstd(decompressor, in, out, goal - written, err)
                                 : step_gzip(decompressor, in, out, goal - written, err);
        if (status != STATUS_OK || (!unread && out->len == written))
            return status;
    }
    return STATUS_OK;
}

enum status decompressor_finish(const struct decompressor *decompressor, struct error *err)
{
    if (decompressor->in_member)
        return fail(err, STATUS_FATAL, "the %s data is cut short",
                    decompressor->zstd ? "zstd" : "gzip");
    return STATUS_OK;
}
