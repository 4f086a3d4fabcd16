#include "formats/avro/records.h"

#include "base/alloc.h"
#include "base/json_members.h"
#include "formats/avro/binary.h"

#include <math.h>

enum { BLOCK_BYTES = 256 << 10 };

json_t *records_real(double value)
{
    return isfinite(value) ? json_real(value)
                           : json_string(isnan(value) ? "nan"
                                         : value < 0  ? "-inf"
                                                      : "inf");
}

double records_real_value(const json_t *real)
{
    return json_is_string(real) ? strtod(json_string_value(real), NULL) : json_real_value(real);
}

static void encode_real(double value, size_t size, struct buf *out)
{
    float single = (float)value;
    buf_add(out, size == sizeof single ? (void *)&single : (void *)&value, size);
}

/* Returns whether `from` fits the type. A union's first branch is null. */
static bool encode(const struct avro_type *type, const json_t *from, struct buf *out)
{
    bool is_null = !from || json_is_null(from), fits = true;
    struct view bytes = json_view(from);
    switch (type->kind) {
    case AVRO_KIND_NULL:
        return is_null;
    case AVRO_KIND_BOOLEAN:
        buf_add_char(out, json_is_true(from));
        return json_is_boolean(from);
    case AVRO_KIND_INTEGER:
        buf_add_zigzag(out, json_integer_value(from));
        return json_is_integer(from);
    case AVRO_KIND_REAL:
        encode_real(records_real_value(from), type->size, out);
        return json_is_real(from) || bytes.data;
    case AVRO_KIND_BYTES:
        buf_add_counted(out, bytes);
        return bytes.data;
    case AVRO_KIND_FIXED:
        buf_add_view(out, bytes);
        return bytes.data && bytes.len == type->size;
    case AVRO_KIND_UNION:
        buf_add_zigzag(out, !is_null);
        return type->part_count == 2 && encode(&type->parts[!is_null], from, out);
    case AVRO_KIND_RECORD:
        for (size_t i = 0; fits && i < type->part_count; i++)
            fits = encode(&type->parts[i], json_object_get(from, type->parts[i].name), out);
        return fits && json_is_object(from);
    case AVRO_KIND_ARRAY:
        if (type->is_map && bytes.data) {
            buf_add_view(out, bytes);
            return true;
        }
        if (json_array_size(from))
            buf_add_zigzag(out, (int64_t)json_array_size(from));
        for (size_t i = 0; fits && i < json_array_size(from); i++)
            fits = encode(type->parts, json_array_get(from, i), out);
        buf_add_zigzag(out, 0);
        return fits && json_is_array(from);
    }
    return false;
}

enum status records_begin(struct records_writer *writer, const struct container_header *header,
                          struct error *err)
{
    writer->container = container_begin(&writer->file, header);
    return avro_type_parse(&writer->arena, view_of(header->schema), &writer->type, err);
}

static void end_block(struct records_writer *writer)
{
    if (writer->block_count)
        container_add_block(&writer->container, buf_view(&writer->block), writer->block_count);
    writer->block.len = writer->block_count = 0;
}

enum status records_add(struct records_writer *writer, const json_t *record, struct error *err)
{
    if (!encode(&writer->type, record, &writer->block))
        return fail(err, STATUS_FATAL, "a record does not fit its Avro schema");
    writer->block_count++;
    if (writer->block.len >= BLOCK_BYTES)
        end_block(writer);
    return STATUS_OK;
}

struct view records_end(struct records_writer *writer)
{
    end_block(writer);
    return buf_view(&writer->file);
}

void records_release(struct records_writer *writer)
{
    buf_release(&writer->file);
    buf_release(&writer->block);
    arena_release(&writer->arena);
    *writer = (struct records_writer){0};
}

/* Takes a value of the type `had`, and gives it the shape of `wanted`; without that, it is only
 * skipped. `*out` starts as NULL, and is the caller's to release even if the value is damaged. */
static bool decode(struct view *rest, const struct avro_type *had, const struct avro_type *wanted,
                   json_t **out);

static const struct avro_type *field_with_id(const struct avro_type *record, int64_t id)
{
    for (size_t i = 0; record && record->kind == AVRO_KIND_RECORD && i < record->part_count; i++)
        if (record->parts[i].id == id)
            return &record->parts[i];
    return NULL;
}

static bool decode_record(struct view *rest, const struct avro_type *had,
                          const struct avro_type *wanted, json_t **out)
{
    *out = wanted ? json_object() : NULL;
    for (size_t i = 0; wanted && i < wanted->part_count; i++)
        if (wanted->parts[i].defaults_to_zero)
            json_object_set_new_nocheck(*out, wanted->parts[i].name, json_integer(0));
    bool whole = true;
    for (size_t i = 0; whole && i < had->part_count; i++) {
        const struct avro_type *field = field_with_id(wanted, had->parts[i].id);
        json_t *value = NULL;
        whole = decode(rest, &had->parts[i], field, &value);
        if (field && value)
            json_object_set_new_nocheck(*out, field->name, value);
    }
    return whole;
}

static bool decode_array(struct view *rest, const struct avro_type *had,
                         const struct avro_type *wanted, json_t **out)
{
    const struct avro_type *items =
        wanted && wanted->kind == AVRO_KIND_ARRAY ? wanted->parts : NULL;
    *out = items ? json_array() : NULL;
    for (uint64_t count; take_run(rest, &count);) {
        if (!count)
            return true;
        while (count--) {
            json_t *item = NULL;
            bool whole = decode(rest, had->parts, items, &item);
            if (item)
                json_array_append_new(*out, item);
            if (!whole)
                return false;
        }
    }
    return false;
}

/* A map that its writer laid out in another way is encoded anew, or left out if it does not fit. */
static bool decode_map(struct view *rest, const struct avro_type *had,
                       const struct avro_type *wanted, json_t **out)
{
    const char *start = rest->data;
    json_t *items = NULL;
    struct buf encoded = BUF_INIT;
    bool is_same = avro_type_equal(had, wanted);
    bool whole = decode_array(rest, had, is_same ? NULL : wanted, &items);
    if (is_same)
        *out = records_bytes(view_between(start, rest->data));
    else if (encode(wanted, items, &encoded))
        *out = records_bytes(buf_view(&encoded));
    buf_release(&encoded);
    json_decref(items);
    return whole;
}

static json_t *scalar_from(enum avro_kind kind, struct view bytes)
{
    float single;
    double real;
    if (kind == AVRO_KIND_BOOLEAN)
        return json_boolean(bytes.data[0]);
    if (kind != AVRO_KIND_REAL)
        return records_bytes(bytes);
    memcpy(bytes.len == sizeof single ? (void *)&single : (void *)&real, bytes.data, bytes.len);
    return records_real(bytes.len == sizeof single ? single : real);
}

static bool decode(struct view *rest, const struct avro_type *had, const struct avro_type *wanted,
                   json_t **out)
{
    int64_t number;
    struct view bytes;
    if (wanted && wanted->kind == AVRO_KIND_UNION)
        wanted = &wanted->parts[1];
    switch (had->kind) {
    case AVRO_KIND_NULL:
        *out = wanted ? json_null() : NULL;
        return true;
    case AVRO_KIND_UNION:
        return take_long(rest, &number) && (uint64_t)number < had->part_count &&
               decode(rest, &had->parts[number], wanted, out);
    case AVRO_KIND_RECORD:
        return decode_record(rest, had, wanted, out);
    case AVRO_KIND_ARRAY:
        return (wanted && wanted->is_map ? decode_map : decode_array)(rest, had, wanted, out);
    case AVRO_KIND_INTEGER:
        if (!take_long(rest, &number))
            return false;
        *out = wanted ? json_integer(number) : NULL;
        return true;
    default:
        if (had->kind == AVRO_KIND_BYTES
                ? !take_bytes(rest, &bytes)
                : !take_fixed(rest, had->kind == AVRO_KIND_BOOLEAN ? 1 : had->size, &bytes))
            return false;
        /* Maps are kept as bytes, so real bytes where a map is wanted would be mistaken for one. */
        *out = wanted && !wanted->is_map ? scalar_from(had->kind, bytes) : NULL;
        return true;
    }
}

struct reading {
    struct avro_type had, wanted;
    record_visitor *visit;
    void *context;
};

static enum status read_block(const struct reading *reading, struct view block, int64_t count,
                              struct error *err)
{
    if ((uint64_t)count > block.len)
        return fail(err, STATUS_FATAL, "an Avro block counts more records than bytes");
    enum status status = STATUS_OK;
    for (; status == STATUS_OK && count > 0; count--) {
        json_t *record = NULL;
        status = decode(&block, &reading->had, &reading->wanted, &record) && json_is_object(record)
                     ? reading->visit(reading->context, record, err)
                     : fail(err, STATUS_FATAL, "an Avro record is damaged");
        json_decref(record);
    }
    if (status == STATUS_OK && block.len)
        status = fail(err, STATUS_FATAL, "an Avro block holds more records than it counts");
    return status;
}

enum status records_read(struct view file, const char *wanted, record_visitor *visit, void *context,
                         struct error *err)
{
    struct arena arena = ARENA_INIT;
    struct buf block = BUF_INIT;
    struct container_reader reader;
    struct reading reading = {.visit = visit, .context = context};
    enum status status = container_open(&reader, file, err);
    if (status == STATUS_OK)
        status = avro_type_parse(&arena, reader.schema, &reading.had, err);
    if (status == STATUS_OK)
        status = avro_type_parse(&arena, view_of(wanted), &reading.wanted, err);
    while (status == STATUS_OK && reader.rest.len) {
        int64_t count;
        status = container_read_block(&reader, &block, &count, err);
        if (status == STATUS_OK)
            status = read_block(&reading, buf_view(&block), count, err);
    }
    buf_release(&block);
    arena_release(&arena);
    return status;
}

enum status records_collect(void *array, json_t *record, struct error *err)
{
    (void)err;
    json_array_append(array, record);
    return STATUS_OK;
}
