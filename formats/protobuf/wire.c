#include "formats/protobuf/wire.h"

#include "base/varint.h"

#define HIGHEST_NUMBER ((1 << 29) - 1)

void proto_close(struct buf *out, size_t contents)
{
    size_t len = out->len - contents, extra = 0;
    for (size_t high = len >> 7; high; high >>= 7)
        extra++;
    if (extra) {
        buf_reserve(out, extra);
        memmove(out->data + contents + extra, out->data + contents, len);
        out->len += extra;
    }
    char *at = out->data + contents - 1;
    for (; len >= 0x80; len >>= 7)
        *at++ = (char)(len | 0x80);
    *at = (char)len;
}

static bool take_value(struct view *rest, uint64_t type, struct proto_field *out)
{
    if (type == WIRE_VARINT)
        return take_varint(rest, &out->integer);
    uint64_t len = type == WIRE_FIXED64 ? 8 : 4;
    bool is_fixed = type == WIRE_FIXED64 || type == WIRE_FIXED32;
    if (!(is_fixed || (type == WIRE_BYTES && take_varint(rest, &len))) || len > rest->len)
        return false;
    if (is_fixed)
        memcpy(&out->integer, rest->data, len);
    else
        out->bytes = view_head(*rest, len);
    *rest = view_after(*rest, len);
    return true;
}

bool proto_next(struct view *rest, struct proto_field *out)
{
    struct view unread = *rest;
    uint64_t tag;
    if (!take_varint(&unread, &tag) || tag >> 3 == 0 || tag >> 3 > HIGHEST_NUMBER)
        return false;
    *out = (struct proto_field){.number = (uint32_t)(tag >> 3)};
    if (!take_value(&unread, tag & 7, out))
        return false;
    *rest = unread;
    return true;
}

struct proto_field proto_find(struct view message, uint32_t number)
{
    struct proto_field found = {0};
    for (struct proto_field field; proto_next(&message, &field);)
        if (field.number == number)
            found = field;
    return found;
}

bool proto_is_whole(struct view message)
{
    for (struct proto_field field; proto_next(&message, &field);)
        continue;
    return message.len == 0;
}
