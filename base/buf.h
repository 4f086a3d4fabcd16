/* A growable byte buffer. All zeros is an empty buffer. */
#ifndef BASE_BUF_H
#define BASE_BUF_H
#include "base/view.h"

struct buf {
    char *data;
    size_t len;
    size_t capacity;
};

#define BUF_INIT ((struct buf){0})

void buf_grow(struct buf *buf, size_t extra);
/* Frees the bytes and leaves an empty buffer. */
void buf_release(struct buf *buf);
/* Empties the buffer for another use of about the same size, and frees any room beyond that. */
void buf_recycle(struct buf *buf);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2);
/* Returns the bytes as a NUL-terminated string, valid until the buffer next changes. */
const char *buf_string(struct buf *buf);
/* As buf_string, but the caller owns the string and frees it. Leaves an empty buffer. */
char *buf_detach(struct buf *buf);

/* Makes room for `extra` more bytes, and returns where they start. The caller adds the number that
 * it wrote to `len`. */
static inline char *buf_reserve(struct buf *buf, size_t extra)
{
    if (unlikely(!buf->data || buf->capacity - buf->len <= extra))
        buf_grow(buf, extra);
    return buf->data + buf->len;
}

static inline void buf_add(struct buf *buf, const void *bytes, size_t len)
{
    if (len)
        memcpy(buf_reserve(buf, len), bytes, len);
    buf->len += len;
}

static inline void buf_add_view(struct buf *buf, struct view view)
{
    buf_add(buf, view.data, view.len);
}

static inline void buf_add_string(struct buf *buf, const char *text)
{
    buf_add(buf, text, strlen(text));
}

static inline void buf_add_char(struct buf *buf, char c)
{
    buf_add(buf, &c, 1);
}

/* Seven bits a byte, lowest first: the varint of Thrift, Avro, Parquet and protobuf. */
static inline void buf_add_varint(struct buf *buf, uint64_t value)
{
    char *at = buf_reserve(buf, 10);
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at++ = (char)value;
    buf->len = (size_t)(at - buf->data);
}

static inline void buf_add_zigzag(struct buf *buf, int64_t value)
{
    buf_add_varint(buf, ((uint64_t)value << 1) ^ (uint64_t)(value >> 63));
}

static inline struct view buf_view(const struct buf *buf)
{
    return (struct view){buf->data ? buf->data : "", buf->len};
}
#endif
