/* Parquet's plain encoding: values back to back, with each string preceded by its length. `width`
 * is the size of one value in bytes, or 0 for strings. */
#ifndef FORMATS_PARQUET_PLAIN_H
#define FORMATS_PARQUET_PLAIN_H
#include "base/buf.h"

/* The plain_add functions leave PLAIN_ROOM_BYTES of room after the values. So these can be read in
 * whole blocks, and a short string is copied as that many bytes, whatever its length. */
enum { PLAIN_BLOCK_BYTES = 16, PLAIN_ROOM_BYTES = 3 * PLAIN_BLOCK_BYTES };

static ALWAYS_INLINE char *plain_reserve(struct buf *plain, size_t size)
{
    if (unlikely(plain->len + size + PLAIN_ROOM_BYTES > plain->capacity))
        buf_grow(plain, MAX(size, plain->len) + PLAIN_ROOM_BYTES);
    return plain->data + plain->len;
}

/* For values that are encoded already. */
static ALWAYS_INLINE void plain_add(struct buf *plain, const void *encoded, size_t size)
{
    memcpy(plain_reserve(plain, size), encoded, size);
    plain->len += size;
}

/* The lowest `width` bytes of `bits`. */
static ALWAYS_INLINE void plain_add_bits(struct buf *plain, int64_t bits, uint32_t width)
{
    char *at = plain_reserve(plain, sizeof bits);
    plain->len += width;
    memcpy(at, &bits, sizeof bits);
}

/* `may_overread`: PLAIN_ROOM_BYTES can be read at the start of `text`. */
static ALWAYS_INLINE void plain_add_string(struct buf *plain, struct view text, bool may_overread)
{
    uint32_t len = (uint32_t)text.len;
    char *at = plain_reserve(plain, sizeof len + text.len);
    plain->len += sizeof len + text.len;
    memcpy(at, &len, sizeof len);
    if (likely(may_overread && len <= PLAIN_ROOM_BYTES))
        memcpy(at + sizeof len, text.data, PLAIN_ROOM_BYTES);
    else if (len)
        memcpy(at + sizeof len, text.data, len);
}

static ALWAYS_INLINE struct view plain_at(const char *at, uint32_t width)
{
    if (width)
        return (struct view){at, width};
    uint32_t len;
    memcpy(&len, at, sizeof len);
    return (struct view){at + sizeof len, len};
}

/* The size of the value at `at`, including any length prefix. */
static ALWAYS_INLINE size_t plain_size(const char *at, uint32_t width)
{
    return width ? width : sizeof(uint32_t) + plain_at(at, 0).len;
}
#endif
