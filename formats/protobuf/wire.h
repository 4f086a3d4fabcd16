/* Protobuf's wire format: a message is a run of fields, each a tag and a value. */
#ifndef FORMATS_PROTOBUF_WIRE_H
#define FORMATS_PROTOBUF_WIRE_H
#include "base/buf.h"

enum wire_type { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };

static inline void proto_add_tag(struct buf *out, uint32_t number, enum wire_type type)
{
    buf_add_varint(out, (uint64_t)number << 3 | type);
}

/* Any of bool, int32, int64 and enum. */
static inline void proto_add_integer(struct buf *out, uint32_t number, int64_t value)
{
    proto_add_tag(out, number, WIRE_VARINT);
    buf_add_varint(out, (uint64_t)value);
}

static inline void proto_add_double(struct buf *out, uint32_t number, double value)
{
    proto_add_tag(out, number, WIRE_FIXED64);
    buf_add(out, &value, sizeof value);
}

static inline void proto_add_bytes(struct buf *out, uint32_t number, struct view bytes)
{
    proto_add_tag(out, number, WIRE_BYTES);
    buf_add_varint(out, bytes.len);
    buf_add_view(out, bytes);
}

/* Begins a message or a string whose length is not yet known. Add its contents, and then pass the
 * result to proto_close. */
static inline size_t proto_open(struct buf *out, uint32_t number)
{
    proto_add_tag(out, number, WIRE_BYTES);
    buf_add_char(out, 0);
    return out->len;
}

void proto_close(struct buf *out, size_t contents);

struct proto_field {
    uint32_t number;
    uint64_t integer;  /* Zero if it has bytes. */
    struct view bytes; /* VIEW_NONE if it has an integer. */
};

/* Takes the next field off `rest`. False at the end, and at a malformed field: `rest` is then
 * not empty. */
bool proto_next(struct view *rest, struct proto_field *out);
/* The last field of that number, or one that is all zeros. */
struct proto_field proto_find(struct view message, uint32_t number);
/* Whether the message, not counting those within it, is well-formed. */
bool proto_is_whole(struct view message);
#endif
