/* From values as a file stores them, in the PLAIN encoding, to cells of a table's type. */
#ifndef FORMATS_PARQUET_PLAIN_READER_H
#define FORMATS_PARQUET_PLAIN_READER_H
#include "formats/parquet/page_reader.h"
#include "model/row.h"

/* The commonest values need no converting. */
enum plain_kind { PLAIN_STRING, PLAIN_64_BITS, PLAIN_OTHER };

struct plain_reader {
    struct view rest;
    enum plain_kind kind;
    unsigned bit; /* Of the next boolean, in the first byte. */
    const struct footer_node *leaf;
    const struct field *field;
};

/* Fails unless the values of `leaf` are of the field's type, or of one that it was widened from. */
MUST_CHECK enum status plain_check_type(const struct footer_node *leaf, const struct field *field,
                                        struct error *err);
/* The size of one value. For a byte array, the size of its length prefix. */
size_t plain_value_bytes(const struct footer_node *leaf);

struct plain_reader plain_over(const struct footer_node *leaf, const struct field *field,
                               struct view bytes);
/* The slow path of plain_take, for PLAIN_OTHER. */
MUST_CHECK bool plain_convert(struct plain_reader *reader, struct cell *out, struct arena *arena);

/* Cells get the field's handle. They point into the bytes, and decimals into `arena`. False if the
 * bytes are corrupt, or the value is too large for the field. */
MUST_CHECK static ALWAYS_INLINE bool plain_take(struct plain_reader *reader, struct cell *out,
                                                struct arena *arena)
{
    *out = (struct cell){.handle = reader->field->handle};
    if (reader->kind == PLAIN_STRING) {
        struct view text;
        if (!take_sized(&reader->rest, &text))
            return false;
        out->size = (uint32_t)text.len;
        out->bytes = text.data;
        return true;
    }
    if (reader->kind == PLAIN_OTHER || reader->rest.len < sizeof out->integer)
        return plain_convert(reader, out, arena);
    memcpy(&out->integer, reader->rest.data, sizeof out->integer);
    reader->rest = view_after(reader->rest, sizeof out->integer);
    return true;
}
#endif
