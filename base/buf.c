#include "base/buf.h"

#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>

void buf_grow(struct buf *buf, size_t extra)
{
    size_t needed = buf->len + extra + 1; /* One more, for buf_string. */
    buf->capacity = MAX(needed, buf->capacity + buf->capacity / 2 + 32);
    buf->data = xrealloc(buf->data, buf->capacity, 1);
}

void buf_release(struct buf *buf)
{
    free(buf->data);
    *buf = BUF_INIT;
}

void buf_recycle(struct buf *buf)
{
    size_t room = buf->len + buf->len / 8 + 1;
    if (room < buf->capacity) {
        buf->data = xrealloc(buf->data, room, 1);
        buf->capacity = room;
    }
    buf->len = 0;
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    size_t len = (size_t)vsnprintf(NULL, 0, format, args);
    va_end(args);

    va_start(args, format);
    vsnprintf(buf_reserve(buf, len), len + 1, format, args);
    va_end(args);
    buf->len += len;
}

const char *buf_string(struct buf *buf)
{
    *buf_reserve(buf, 0) = '\0';
    return buf->data;
}

char *buf_detach(struct buf *buf)
{
    buf_string(buf);
    char *text = buf->data;
    *buf = BUF_INIT;
    return text;
}
