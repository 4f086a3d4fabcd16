/* Reads what buf_add_varint and buf_add_zigzag write: the integers of Thrift, Avro, Parquet and
 * protobuf. */
#ifndef BASE_VARINT_H
#define BASE_VARINT_H
#include "base/view.h"

#include <stdint.h>

/* Takes a varint off the front. Returns false, and takes nothing, if it is cut or too long. */
MUST_CHECK static inline bool take_varint(struct view *bytes, uint64_t *value)
{
    *value = 0;
    for (size_t i = 0; i < MIN(bytes->len, 10); i++) {
        *value |= (uint64_t)(bytes->data[i] & 0x7F) << (7 * i);
        if (!(bytes->data[i] & 0x80)) {
            *bytes = view_after(*bytes, i + 1);
            return true;
        }
    }
    return false;
}

static inline int64_t zigzag_decode(uint64_t bits)
{
    return (int64_t)(bits >> 1) ^ -(int64_t)(bits & 1);
}
#endif
