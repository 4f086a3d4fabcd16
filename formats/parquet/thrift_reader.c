#include "formats/parquet/thrift_reader.h"

enum { MAX_NESTING = 32, LONG_LIST = 15 };

bool thrift_require(struct thrift_reader *reader, bool condition)
{
    if (!condition) {
        reader->failed = true;
        reader->rest.len = 0;
    }
    return condition;
}

static struct view read_bytes(struct thrift_reader *reader, uint64_t len)
{
    if (!thrift_require(reader, len <= reader->rest.len))
        return VIEW("");
    struct view bytes = view_head(reader->rest, len);
    reader->rest = view_after(reader->rest, len);
    return bytes;
}

static unsigned read_byte(struct thrift_reader *reader)
{
    return (unsigned char)read_bytes(reader, 1).data[0];
}

static uint64_t read_varint(struct thrift_reader *reader)
{
    uint64_t value;
    return thrift_require(reader, take_varint(&reader->rest, &value)) ? value : 0;
}

int64_t thrift_read_integer(struct thrift_reader *reader, enum thrift_type type)
{
    thrift_require(reader, type == THRIFT_I16 || type == THRIFT_I32 || type == THRIFT_I64);
    return zigzag_decode(read_varint(reader));
}

int32_t thrift_read_count(struct thrift_reader *reader, enum thrift_type type)
{
    int64_t value = thrift_read_integer(reader, type);
    return thrift_require(reader, value >= 0 && value <= INT32_MAX) ? (int32_t)value : 0;
}

struct view thrift_read_binary(struct thrift_reader *reader, enum thrift_type type)
{
    thrift_require(reader, type == THRIFT_BINARY);
    return read_bytes(reader, read_varint(reader));
}

bool thrift_next_member(struct thrift_reader *reader, struct thrift_member *member)
{
    unsigned header = read_byte(reader), step = header >> 4;
    member->type = header & 0x0F;
    if (member->type == THRIFT_STOP)
        return false;
    member->id = (int16_t)(step ? member->id + step : thrift_read_integer(reader, THRIFT_I16));
    return !reader->failed;
}

static size_t read_list_header(struct thrift_reader *reader, enum thrift_type *item_type)
{
    unsigned header = read_byte(reader);
    *item_type = header & 0x0F;
    uint64_t count = header >> 4 == LONG_LIST ? read_varint(reader) : header >> 4;
    return thrift_require(reader, count <= reader->rest.len) ? count : 0;
}

size_t thrift_read_structs(struct thrift_reader *reader, enum thrift_type type)
{
    enum thrift_type item_type;
    thrift_require(reader, type == THRIFT_LIST);
    size_t count = read_list_header(reader, &item_type);
    return thrift_require(reader, !count || item_type == THRIFT_STRUCT) ? count : 0;
}

static void skip_value(struct thrift_reader *reader, enum thrift_type type, int nesting);

/* Outside a struct, a boolean takes a byte of its own. */
static void skip_item(struct thrift_reader *reader, enum thrift_type type, int nesting)
{
    skip_value(reader, type == THRIFT_TRUE || type == THRIFT_FALSE ? THRIFT_BYTE : type, nesting);
}

static void skip_value(struct thrift_reader *reader, enum thrift_type type, int nesting)
{
    if (!thrift_require(reader, nesting < MAX_NESTING))
        return;
    if (type == THRIFT_BYTE || type == THRIFT_DOUBLE) {
        read_bytes(reader, type == THRIFT_BYTE ? 1 : sizeof(double));
    } else if (type == THRIFT_BINARY) {
        thrift_read_binary(reader, type);
    } else if (type == THRIFT_LIST || type == THRIFT_SET) {
        for (size_t left = read_list_header(reader, &type); left && !reader->failed; left--)
            skip_item(reader, type, nesting + 1);
    } else if (type == THRIFT_MAP) {
        uint64_t left = read_varint(reader);
        for (unsigned types = left ? read_byte(reader) : 0; left && !reader->failed; left--) {
            skip_item(reader, types >> 4, nesting + 1);
            skip_item(reader, types & 0x0F, nesting + 1);
        }
    } else if (type == THRIFT_STRUCT) {
        for (struct thrift_member member = {0}; thrift_next_member(reader, &member);)
            skip_value(reader, member.type, nesting + 1);
    } else if (type != THRIFT_TRUE && type != THRIFT_FALSE) {
        thrift_read_integer(reader, type);
    }
}

void thrift_skip(struct thrift_reader *reader, enum thrift_type type)
{
    skip_value(reader, type, 0);
}
