#include "warehouse/iceberg/value.h"

#include "base/json_members.h"
#include "base/number.h"
#include "base/utf8.h"
#include "base/uuid.h"
#include "formats/avro/records.h"

#include <math.h>

#define NULL_CELL ((struct cell){.size = CELL_NULL})

static size_t integer_width(enum type type)
{
    return type == TYPE_BOOLEAN ? 1 : type == TYPE_INT32 || type == TYPE_DATE ? 4 : 8;
}

void buf_add_bound(struct buf *out, enum type type, const struct cell *value)
{
    char room[16];
    if (type_has_bytes(type))
        buf_add_view(out, cell_view(value));
    else if (type == TYPE_DECIMAL)
        buf_add_view(out, decimal_to_bytes(*value->decimal, room));
    else if (type == TYPE_FLOAT)
        buf_add(out, &(float){(float)value->real}, sizeof(float));
    else /* Little-endian, so the first bytes of a wide integer are the narrow one. */
        buf_add(out, &value->integer, integer_width(type));
}

static bool add_raised_bytes(struct buf *out, struct view head)
{
    while (head.len && head.data[head.len - 1] == '\xFF')
        head.len--;
    if (!head.len)
        return false;
    buf_add(out, head.data, head.len - 1);
    buf_add_char(out, (char)(head.data[head.len - 1] + 1));
    return true;
}

bool buf_add_short_bound(struct buf *out, enum type type, const struct cell *value, size_t length,
                         bool upper)
{
    bool is_text = type == TYPE_STRING || type == TYPE_JSON;
    if ((!is_text && type != TYPE_BINARY) || value->size <= length) {
        buf_add_bound(out, type, value);
        return true;
    }
    struct view whole = cell_view(value);
    if (upper)
        return is_text ? utf8_add_upper_bound(out, whole, length)
                       : add_raised_bytes(out, view_head(whole, length));
    buf_add_view(out, is_text ? utf8_head(whole, length) : view_head(whole, length));
    return true;
}

static struct cell decimal_from(struct arena *arena, int scale, struct view big_endian)
{
    if (!big_endian.len || big_endian.len > sizeof(int128))
        return NULL_CELL;
    uint128 bits = big_endian.data[0] & 0x80 ? ~(uint128)0 : 0;
    for (size_t i = 0; i < big_endian.len; i++)
        bits = bits << 8 | (unsigned char)big_endian.data[i];
    return (struct cell){.size = (uint32_t)scale, .decimal = arena_copy(arena, &bits, sizeof bits)};
}

struct cell value_from_bound(struct arena *arena, const struct field *field, struct view bound)
{
    enum type type = field->type;
    if (!bound.data)
        return NULL_CELL;
    if (type_has_bytes(type))
        return (struct cell){.size = (uint32_t)bound.len, .bytes = arena_string(arena, bound)};
    if (type == TYPE_DECIMAL)
        return decimal_from(arena, field->scale, bound);

    union {
        int32_t int32;
        int64_t int64;
        float single;
        double real;
    } got = {.int64 = 0};
    bool is_narrow = bound.len == 4 && (type == TYPE_INT64 || type_is_real(type));
    if (!is_narrow && bound.len != integer_width(type))
        return NULL_CELL;
    memcpy(&got, bound.data, bound.len);
    if (!type_is_real(type))
        return (struct cell){.integer = bound.len == 4 ? got.int32 : got.int64};
    double real = is_narrow ? got.single : got.real;
    return isnan(real) ? NULL_CELL : (struct cell){.real = real};
}

/* The fewest bytes that hold every decimal of this precision, and its sign. */
static int decimal_width(int precision)
{
    uint128 limit = 1;
    while (precision--)
        limit *= 10;
    int width = 1;
    while (limit > (uint128)1 << (8 * width - 1))
        width++;
    return width;
}

static json_t *fixed_type(const struct field *field, int size, const char *logical)
{
    return json_pack("{s:s, s:o, s:i, s:s*}", "type", "fixed", "name",
                     json_sprintf("fixed_%d", field->id), "size", size, "logicalType", logical);
}

json_t *value_avro_type(const struct field *field)
{
    switch (field->type) {
    case TYPE_BOOLEAN:
        return json_string("boolean");
    case TYPE_INT32:
        return json_string("int");
    case TYPE_INT64:
        return json_string("long");
    case TYPE_FLOAT:
        return json_string("float");
    case TYPE_DOUBLE:
        return json_string("double");
    case TYPE_BINARY:
        return json_string("bytes");
    case TYPE_DATE:
        return json_pack("{s:s, s:s}", "type", "int", "logicalType", "date");
    case TYPE_TIME:
        return json_pack("{s:s, s:s}", "type", "long", "logicalType", "time-micros");
    case TYPE_TIMESTAMP:
    case TYPE_LOCAL_TIMESTAMP:
        return json_pack("{s:s, s:s, s:b}", "type", "long", "logicalType", "timestamp-micros",
                         "adjust-to-utc", field->type == TYPE_TIMESTAMP);
    case TYPE_UUID:
        return fixed_type(field, UUID_BYTES, "uuid");
    case TYPE_FIXED:
        return fixed_type(field, field->precision, NULL);
    case TYPE_DECIMAL: {
        json_t *type = fixed_type(field, decimal_width(field->precision), "decimal");
        json_object_set_new(type, "precision", json_integer(field->precision));
        json_object_set_new(type, "scale", json_integer(field->scale));
        return type;
    }
    default:
        return json_string("string");
    }
}

json_t *value_to_avro(const struct field *field, const struct cell *value)
{
    if (cell_is_null(value))
        return NULL;
    if (type_has_bytes(field->type))
        return records_bytes(cell_view(value));
    if (type_is_real(field->type))
        return records_real(value->real);
    if (field->type == TYPE_BOOLEAN)
        return json_boolean(value->integer);
    if (field->type != TYPE_DECIMAL)
        return json_integer(value->integer);

    char big_endian[16];
    int width = decimal_width(field->precision);
    for (int i = 0; i < width; i++)
        big_endian[i] = (char)(*value->decimal >> 8 * (width - 1 - i));
    return records_bytes((struct view){big_endian, (size_t)width});
}

bool value_from_avro(struct arena *arena, const struct field *field, const json_t *avro,
                     struct cell *out)
{
    *out = NULL_CELL;
    if (json_is_null(avro))
        return true;
    if (type_has_bytes(field->type) || field->type == TYPE_DECIMAL)
        *out = value_from_bound(arena, field, json_view(avro));
    else if (type_is_real(field->type) && (json_is_real(avro) || json_is_string(avro)))
        *out = (struct cell){.real = records_real_value(avro)};
    else if (!type_is_real(field->type) && (json_is_integer(avro) || json_is_boolean(avro)))
        *out = (struct cell){.integer = json_integer_value(avro) + json_is_true(avro)};
    return !cell_is_null(out);
}
