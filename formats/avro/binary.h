/* Avro's binary encoding. Each take_ function consumes one value from `rest`, and returns false if
 * `rest` does not start with a whole value. */
#ifndef FORMATS_AVRO_BINARY_H
#define FORMATS_AVRO_BINARY_H
#include "base/buf.h"
#include "base/varint.h"

static inline void buf_add_counted(struct buf *out, struct view bytes)
{
    buf_add_zigzag(out, (int64_t)bytes.len);
    buf_add_view(out, bytes);
}

static inline bool take_long(struct view *rest, int64_t *out)
{
    uint64_t bits;
    if (!take_varint(rest, &bits))
        return false;
    *out = zigzag_decode(bits);
    return true;
}

static inline bool take_fixed(struct view *rest, uint64_t len, struct view *out)
{
    if (len > rest->len)
        return false;
    *out = view_head(*rest, len);
    *rest = view_after(*rest, len);
    return true;
}

static inline bool take_bytes(struct view *rest, struct view *out)
{
    int64_t len;
    return take_long(rest, &len) && take_fixed(rest, (uint64_t)len, out);
}

/* An array or a map is a series of blocks, which ends with an empty block. This reads one block's
 * item count. A negative count is followed by the block's size in bytes. */
static inline bool take_run(struct view *rest, uint64_t *count)
{
    int64_t stated, size;
    if (!take_long(rest, &stated) || (stated < 0 && !take_long(rest, &size)))
        return false;
    *count = stated < 0 ? -(uint64_t)stated : (uint64_t)stated;
    return *count <= rest->len;
}
#endif
