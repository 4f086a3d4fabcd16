/* The row that one thread is building. Its memory is reused, so a steady workload allocates none.
 */
#ifndef TRANSFORM_BUILDER_H
#define TRANSFORM_BUILDER_H
#include "base/calendar.h"
#include "base/number.h"
#include "base/vec.h"
#include "model/dialect.h"
#include "model/row.h"

#include <float.h>

struct cells {
    VEC_MEMBERS(struct cell);
};

struct builder {
    struct cells cells;
    /* For values that cannot point into the input, such as unescaped strings. */
    struct arena scratch;
};

static inline void builder_add_text(struct builder *builder, uint32_t handle, struct view text)
{
    vec_push(&builder->cells, (struct cell){handle, (uint32_t)text.len, .bytes = text.data});
}

static inline void builder_add_integer(struct builder *builder, uint32_t handle, int64_t value)
{
    vec_push(&builder->cells, (struct cell){handle, .integer = value});
}

/* Starts a struct or list. Add its contents, and then pass the result to builder_close. */
static inline size_t builder_open(struct builder *builder, uint32_t handle)
{
    builder_add_integer(builder, handle, 0);
    return builder->cells.count;
}

static inline void builder_close(struct builder *builder, size_t contents)
{
    builder->cells.items[contents - 1].size = (uint32_t)(builder->cells.count - contents);
}

/* The decimal type to parse a column's values as. An atomic column may be a BIGNUMERIC, which has
 * too many digits for an int128, so its type is narrowed on both sides of the point. */
static inline struct decimal_type decimal_within_int128(const struct field *field)
{
    if (likely(field->precision <= DECIMAL_MAX_PRECISION))
        return (struct decimal_type){field->precision, field->scale};
    int scale = MIN(field->scale, DECIMAL_MAX_PRECISION / 2);
    int precision = MIN(field->precision - field->scale + scale, DECIMAL_MAX_PRECISION);
    return (struct decimal_type){precision, scale};
}

typedef bool decimal_parser(struct view text, int precision, int scale, int128 *unscaled);

static inline bool builder_add_decimal(struct builder *builder, uint32_t handle,
                                       const struct field *field, struct view text,
                                       decimal_parser *parse)
{
    int128 *unscaled = arena_alloc(&builder->scratch, sizeof *unscaled);
    struct decimal_type type = decimal_within_int128(field);
    if (!parse(text, type.precision, type.scale, unscaled))
        return false;
    vec_push(&builder->cells, (struct cell){handle, (uint32_t)type.scale, .decimal = unscaled});
    return true;
}

/* Adds a number, date or timestamp from its text. Returns false, with nothing added, if it does not
 * fit. `type` is `field->type`. It is passed separately because `field` is seldom in the CPU cache,
 * and only a decimal needs to read it. */
static ALWAYS_INLINE bool builder_add_parsed(struct builder *builder, uint32_t handle,
                                             enum type type, const struct field *field,
                                             struct view text, enum time_syntax syntax)
{
    union {
        int64_t integer;
        double real;
    } value;
    bool fits = false;
    if (type == TYPE_INT64 || type == TYPE_INT32)
        fits = parse_int64(text, &value.integer) &&
               (type == TYPE_INT64 || value.integer == (int32_t)value.integer);
    else if (type_is_timestamp(type))
        fits = parse_timestamp(text, syntax, &value.integer);
    else if (type_is_real(type))
        fits = parse_double(text, &value.real) &&
               (type == TYPE_DOUBLE || (value.real >= -FLT_MAX && value.real <= FLT_MAX));
    else if (type == TYPE_DATE)
        fits = parse_date(text, &value.integer);
    else if (type == TYPE_DECIMAL)
        return builder_add_decimal(builder, handle, field, text, parse_decimal);
    if (likely(fits))
        builder_add_integer(builder, handle, value.integer);
    return fits;
}
#endif
