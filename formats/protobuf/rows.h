/* Rows as protobuf messages, in the types that BigQuery takes, and the descriptor that names them.
 *
 * A field's protobuf number is its position in its struct, from 1. Structs grow only at the end, so
 * an encoded row stays valid after columns are added. A list is a repeated field: it loses its null
 * elements, and cannot hold another list. Decimals, times of day and local timestamps are encoded
 * as text. */
#ifndef FORMATS_PROTOBUF_ROWS_H
#define FORMATS_PROTOBUF_ROWS_H
#include "base/vec.h"
#include "model/row.h"

/* All zeros is an empty set. */
struct handle_set {
    VEC_MEMBERS(bool);
};

void handle_set_add(struct handle_set *set, uint32_t handle);

static inline bool handle_set_has(const struct handle_set *set, uint32_t handle)
{
    return handle < set->count && set->items[handle];
}

/* Starts zeroed, and has no lock. */
struct row_encoder {
    const struct field *columns; /* Of the latest row. */
    VEC(struct proto_slot) slots;
};

/* Appends the row's fields. */
void row_encode(struct row_encoder *encoder, const struct row *row, struct buf *out);
/* Adds the fields that any row so far has had a value for. */
void row_encoder_note_used(const struct row_encoder *encoder, struct handle_set *used);
void row_encoder_release(struct row_encoder *encoder);

/* Appends a self-contained DescriptorProto, with only those of `columns` that are in `wanted`. No
 * message may be empty, so a struct with no wanted field keeps its first field. */
void descriptor_write(struct buf *out, const struct field *columns, struct handle_set *wanted);
/* Adds a leaf to the descriptor that ends `out`. */
void descriptor_add_leaf(struct buf *out, const struct field *leaf, uint32_t number);
#endif
