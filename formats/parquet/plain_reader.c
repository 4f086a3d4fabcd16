#include "formats/parquet/plain_reader.h"

#include "base/calendar.h"
#include "base/number.h"
#include "base/uuid.h"

enum { INT96_BYTES = 12, JULIAN_DAY_OF_1970 = 2440588, NANOS_PER_MICRO = 1000 };

static bool holds(const struct footer_node *leaf, const struct field *field)
{
    enum physical_type stored = leaf->physical;
    bool integer = stored == PHYSICAL_INT32 || stored == PHYSICAL_INT64;
    bool bytes = stored == PHYSICAL_BYTE_ARRAY || stored == PHYSICAL_FIXED;
    if (leaf->scale < 0 || leaf->scale > field->scale)
        return false;
    switch (field->type) {
    case TYPE_BOOLEAN:
        return stored == PHYSICAL_BOOLEAN;
    case TYPE_INT32:
    case TYPE_DATE:
        return stored == PHYSICAL_INT32 && !leaf->unit && !leaf->is_unsigned;
    case TYPE_INT64:
        return integer && !leaf->unit;
    case TYPE_FLOAT:
        return stored == PHYSICAL_FLOAT;
    case TYPE_DOUBLE:
        return stored == PHYSICAL_FLOAT || stored == PHYSICAL_DOUBLE ||
               (stored == PHYSICAL_INT32 && !leaf->unit && !leaf->is_date);
    case TYPE_DECIMAL:
        return (integer && !leaf->unit) || bytes;
    case TYPE_TIME:
        return integer && leaf->unit;
    case TYPE_TIMESTAMP:
    case TYPE_LOCAL_TIMESTAMP:
        return (stored == PHYSICAL_INT64 && leaf->unit) || stored == PHYSICAL_INT96 ||
               (stored == PHYSICAL_INT32 && leaf->is_date);
    case TYPE_UUID:
        return stored == PHYSICAL_FIXED && leaf->fixed_bytes == UUID_BYTES;
    case TYPE_FIXED:
        return stored == PHYSICAL_FIXED && leaf->fixed_bytes == field->precision;
    default:
        return bytes && type_has_bytes(field->type);
    }
}

enum status plain_check_type(const struct footer_node *leaf, const struct field *field,
                             struct error *err)
{
    static const char *const names[] = {"BOOLEAN", "INT32",  "INT64",      "INT96",
                                        "FLOAT",   "DOUBLE", "BYTE_ARRAY", "FIXED_LEN_BYTE_ARRAY"};
    if (holds(leaf, field))
        return STATUS_OK;
    error_set(err, "it is stored as %s%s", leaf->is_unsigned ? "unsigned " : "",
              names[leaf->physical]);
    if (leaf->scale)
        error_append(err, " with scale %d", leaf->scale);
    struct buf type = BUF_INIT;
    buf_add_type_name(&type, field);
    error_append(err, "%s, which cannot be read as %s", leaf->unit ? " time" : "",
                 buf_string(&type));
    buf_release(&type);
    return STATUS_FATAL;
}

size_t plain_value_bytes(const struct footer_node *leaf)
{
    static const size_t sizes[] = {
        [PHYSICAL_BOOLEAN] = 1,    [PHYSICAL_INT32] = 4,  [PHYSICAL_INT64] = 8,
        [PHYSICAL_FLOAT] = 4,      [PHYSICAL_DOUBLE] = 8, [PHYSICAL_INT96] = INT96_BYTES,
        [PHYSICAL_BYTE_ARRAY] = 4,
    };
    return leaf->physical == PHYSICAL_FIXED ? (size_t)leaf->fixed_bytes : sizes[leaf->physical];
}

struct plain_reader plain_over(const struct footer_node *leaf, const struct field *field,
                               struct view bytes)
{
    struct plain_reader reader = {.rest = bytes, .kind = PLAIN_OTHER, .leaf = leaf, .field = field};
    bool in_micros = leaf->unit == UNIT_NONE || leaf->unit == UNIT_MICROS;
    if (field->type == TYPE_DECIMAL || leaf->is_unsigned)
        return reader;
    if (leaf->physical == PHYSICAL_BYTE_ARRAY)
        reader.kind = PLAIN_STRING;
    else if (leaf->physical == PHYSICAL_DOUBLE || (leaf->physical == PHYSICAL_INT64 && in_micros))
        reader.kind = PLAIN_64_BITS;
    return reader;
}

static bool take_stored(struct plain_reader *reader, struct view *stored)
{
    if (reader->leaf->physical == PHYSICAL_BYTE_ARRAY)
        return take_sized(&reader->rest, stored);
    size_t len = plain_value_bytes(reader->leaf);
    *stored = view_head(reader->rest, len);
    reader->rest = view_after(reader->rest, stored->len);
    return stored->len == len;
}

/* Of four or eight bytes. */
static int128 to_integer(struct view stored, bool is_unsigned)
{
    int32_t narrow;
    int64_t wide;
    if (stored.len == sizeof narrow) {
        memcpy(&narrow, stored.data, sizeof narrow);
        return is_unsigned ? (int128)(uint32_t)narrow : narrow;
    }
    memcpy(&wide, stored.data, sizeof wide);
    return is_unsigned ? (int128)(uint64_t)wide : wide;
}

static double to_real(struct view stored)
{
    float narrow;
    double wide;
    if (stored.len == sizeof narrow) {
        memcpy(&narrow, stored.data, sizeof narrow);
        return narrow;
    }
    memcpy(&wide, stored.data, sizeof wide);
    return wide;
}

static bool from_big_endian(struct view stored, int128 *out)
{
    *out = stored.len && (signed char)stored.data[0] < 0 ? -1 : 0;
    for (size_t i = 0; i < stored.len; i++) {
        int128 wider = (int128)((uint128)*out << 8 | (unsigned char)stored.data[i]);
        if (wider >> 8 != *out)
            return false;
        *out = wider;
    }
    return true;
}

static int128 power_of_ten(int exponent)
{
    int128 power = 1;
    for (int i = 0; i < MIN(exponent, DECIMAL_MAX_PRECISION); i++)
        power *= 10;
    return power;
}

static bool to_decimal(const struct plain_reader *reader, struct view stored, int128 *out)
{
    const struct footer_node *leaf = reader->leaf;
    if (leaf->physical == PHYSICAL_INT32 || leaf->physical == PHYSICAL_INT64)
        *out = to_integer(stored, leaf->is_unsigned);
    else if (!from_big_endian(stored, out))
        return false;
    int added_places = reader->field->scale - leaf->scale;
    int128 limit = power_of_ten(reader->field->precision - added_places);
    if (*out >= limit || *out <= -limit)
        return false;
    *out *= power_of_ten(added_places);
    return true;
}

/* Times become microseconds; other integers stay as they are. */
static bool to_scaled_integer(const struct plain_reader *reader, struct view stored, int64_t *out)
{
    const struct footer_node *leaf = reader->leaf;
    enum type type = reader->field->type;
    int128 value = to_integer(view_head(stored, sizeof(int64_t)), leaf->is_unsigned);
    if (leaf->physical == PHYSICAL_INT96 || leaf->unit == UNIT_NANOS)
        value = floor_div((int64_t)value, NANOS_PER_MICRO);
    else if (leaf->unit == UNIT_MILLIS)
        value *= MICROS_PER_MILLI;
    else if (leaf->is_date && type_is_timestamp(type))
        value *= MICROS_PER_DAY;
    if (leaf->physical == PHYSICAL_INT96) {
        int128 days = to_integer(view_after(stored, sizeof(int64_t)), false) - JULIAN_DAY_OF_1970;
        value += days * MICROS_PER_DAY;
    }
    *out = (int64_t)value;
    return *out == value;
}

static bool read_boolean(struct plain_reader *reader, struct cell *cell)
{
    if (!reader->rest.len)
        return false;
    cell->integer = reader->rest.data[0] >> reader->bit & 1;
    reader->bit = (reader->bit + 1) % 8;
    reader->rest = view_after(reader->rest, !reader->bit);
    return true;
}

bool plain_convert(struct plain_reader *reader, struct cell *out, struct arena *arena)
{
    const struct field *field = reader->field;
    if (field->type == TYPE_BOOLEAN)
        return read_boolean(reader, out);
    struct view stored;
    if (!take_stored(reader, &stored))
        return false;
    if (type_has_bytes(field->type)) {
        out->size = (uint32_t)stored.len;
        out->bytes = stored.data;
        return true;
    }
    if (type_is_real(field->type)) {
        out->real = reader->leaf->physical == PHYSICAL_INT32
                        ? (double)to_integer(stored, reader->leaf->is_unsigned)
                        : to_real(stored);
        return true;
    }
    if (field->type != TYPE_DECIMAL)
        return to_scaled_integer(reader, stored, &out->integer);
    int128 *decimal = arena_alloc(arena, sizeof *decimal);
    out->size = (uint32_t)field->scale;
    out->decimal = decimal;
    return to_decimal(reader, stored, decimal);
}
