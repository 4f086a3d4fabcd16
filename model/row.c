#include "model/row.h"

#include "base/calendar.h"
#include "base/json_write.h"
#include "base/number.h"
#include "base/uuid.h"

#include <inttypes.h>
#include <math.h>

int cell_compare(enum type type, const struct cell *a, const struct cell *b)
{
    if (type_has_bytes(type))
        return view_compare(cell_view(a), cell_view(b));
    if (type == TYPE_DECIMAL)
        return COMPARE(*a->decimal, *b->decimal);
    if (!type_is_real(type))
        return COMPARE(a->integer, b->integer);
    if (a->real == b->real)
        return COMPARE(!signbit(a->real), !signbit(b->real));
    return COMPARE(a->real, b->real);
}

struct cell cell_copy(struct arena *arena, enum type type, const struct cell *cell)
{
    struct cell copy = *cell;
    if (cell_is_null(cell))
        return copy;
    if (type_has_bytes(type))
        copy.bytes = arena_string(arena, cell_view(cell));
    else if (type == TYPE_DECIMAL)
        copy.decimal = arena_copy(arena, cell->decimal, sizeof *cell->decimal);
    return copy;
}

/* The values that JSON has no type for, and that need no escapes. */
static void add_as_text(struct buf *out, enum type type, const struct cell *cell)
{
    if (type_is_real(type)) {
        buf_add_string(out, isnan(cell->real) ? "NaN" : cell->real < 0 ? "-Infinity" : "Infinity");
    } else if (type == TYPE_DATE) {
        buf_add_date(out, cell->integer);
    } else if (type == TYPE_TIME) {
        buf_add_time(out, cell->integer);
    } else if (type_is_timestamp(type)) {
        buf_add_timestamp(out, cell->integer);
        out->len -= type == TYPE_LOCAL_TIMESTAMP; /* It has no Z. */
    } else if (type == TYPE_UUID && cell->size == UUID_BYTES) {
        struct uuid uuid = uuid_from_bytes((const unsigned char *)cell->bytes);
        buf_add_string(out, uuid.text);
    } else {
        for (size_t i = 0; i < cell->size; i++)
            buf_printf(out, "%02x", (unsigned char)cell->bytes[i]);
    }
}

void buf_add_cell_json(struct buf *out, const struct field *field, const struct cell *cell)
{
    enum type type = field->type;
    if (cell_is_null(cell)) {
        buf_add_string(out, "null");
    } else if (type == TYPE_STRING || type == TYPE_JSON) {
        buf_add_json_string(out, cell_view(cell));
    } else if (type == TYPE_BOOLEAN) {
        buf_add_string(out, cell->integer ? "true" : "false");
    } else if (type == TYPE_INT32 || type == TYPE_INT64) {
        buf_printf(out, "%" PRId64, cell->integer);
    } else if (type == TYPE_DECIMAL) {
        buf_add_decimal(out, *cell->decimal, field->scale);
    } else if (type_is_real(type) && isfinite(cell->real)) {
        buf_add_double(out, cell->real);
    } else {
        buf_add_char(out, '"');
        add_as_text(out, type, cell);
        buf_add_char(out, '"');
    }
}
