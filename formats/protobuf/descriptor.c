/* The numbers are those of google/protobuf/descriptor.proto. Every message type is declared in the
 * root, and is named for its field's handle. */
#include "formats/protobuf/rows.h"
#include "formats/protobuf/wire.h"

enum { MESSAGE_NAME = 1, MESSAGE_FIELD = 2, MESSAGE_NESTED_TYPE = 3 };
enum {
    FIELD_NAME = 1,
    FIELD_NUMBER = 3,
    FIELD_LABEL = 4,
    FIELD_TYPE = 5,
    FIELD_TYPE_NAME = 6,
    FIELD_OPTIONS = 8,
    OPTION_COLUMN_NAME = 454943157, /* BigQuery's, for a name that protobuf does not allow. */
};
enum { LABEL_OPTIONAL = 1, LABEL_REPEATED = 3 };
enum proto_type {
    PROTO_DOUBLE = 1,
    PROTO_INT64 = 3,
    PROTO_INT32 = 5,
    PROTO_BOOL = 8,
    PROTO_STRING = 9,
    PROTO_MESSAGE = 11,
    PROTO_BYTES = 12,
};

static enum proto_type proto_type_of(enum type type)
{
    switch (type) {
    case TYPE_BOOLEAN:
        return PROTO_BOOL;
    case TYPE_DATE:
        return PROTO_INT32;
    case TYPE_INT32:
    case TYPE_INT64:
    case TYPE_TIMESTAMP:
        return PROTO_INT64;
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return PROTO_DOUBLE;
    case TYPE_UUID:
    case TYPE_FIXED:
    case TYPE_BINARY:
        return PROTO_BYTES;
    case TYPE_STRUCT:
        return PROTO_MESSAGE;
    default:
        return PROTO_STRING;
    }
}

static bool is_identifier(const char *name)
{
    return name[0] && !is_digit(name[0]) &&
           !name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")];
}

/* `kind` starts with a capital, so the name cannot clash with a schema's lower-case fields. */
static void add_made_up_name(struct buf *out, uint32_t number, const char *kind, uint32_t handle)
{
    size_t name = proto_open(out, number);
    buf_printf(out, "%s%u", kind, handle);
    proto_close(out, name);
}

static void add_field(struct buf *out, const struct field *field, uint32_t number)
{
    const struct field *value = field_without_list(field);
    size_t start = proto_open(out, MESSAGE_FIELD);
    if (is_identifier(field->name)) {
        proto_add_bytes(out, FIELD_NAME, view_of(field->name));
    } else {
        add_made_up_name(out, FIELD_NAME, "Column", field->handle);
        size_t options = proto_open(out, FIELD_OPTIONS);
        proto_add_bytes(out, OPTION_COLUMN_NAME, view_of(field->name));
        proto_close(out, options);
    }
    proto_add_integer(out, FIELD_NUMBER, number);
    proto_add_integer(out, FIELD_LABEL, field == value ? LABEL_OPTIONAL : LABEL_REPEATED);
    proto_add_integer(out, FIELD_TYPE, proto_type_of(value->type));
    if (value->type == TYPE_STRUCT)
        add_made_up_name(out, FIELD_TYPE_NAME, "Record", value->handle);
    proto_close(out, start);
}

static bool is_wanted(const struct field *field, const struct handle_set *wanted)
{
    return handle_set_has(wanted, field_without_list(field)->handle);
}

static void add_fields(struct buf *out, const struct field *parent, const struct handle_set *wanted)
{
    for (size_t i = 0; i < parent->child_count; i++)
        if (is_wanted(parent->children[i], wanted))
            add_field(out, parent->children[i], (uint32_t)i + 1);
}

static void want_some_field(const struct field *record, struct handle_set *wanted)
{
    for (size_t i = 0; i < record->child_count; i++)
        if (is_wanted(record->children[i], wanted))
            return;
    if (record->child_count)
        handle_set_add(wanted, field_without_list(record->children[0])->handle);
}

static void add_types(struct buf *out, const struct field *parent, struct handle_set *wanted)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        const struct field *record = field_without_list(parent->children[i]);
        if (record->type != TYPE_STRUCT || !is_wanted(record, wanted))
            continue;
        want_some_field(record, wanted);
        add_types(out, record, wanted);
        size_t start = proto_open(out, MESSAGE_NESTED_TYPE);
        add_made_up_name(out, MESSAGE_NAME, "Record", record->handle);
        add_fields(out, record, wanted);
        proto_close(out, start);
    }
}

void descriptor_write(struct buf *out, const struct field *columns, struct handle_set *wanted)
{
    proto_add_bytes(out, MESSAGE_NAME, VIEW("Event"));
    add_types(out, columns, wanted);
    add_fields(out, columns, wanted);
}

void descriptor_add_leaf(struct buf *out, const struct field *leaf, uint32_t number)
{
    add_field(out, leaf, number);
}
