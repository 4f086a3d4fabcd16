/* The numbers of members are those of parquet.thrift. */
#include "formats/parquet/footer.h"

#include "formats/parquet/thrift_reader.h"

enum { MAGIC_LEN = sizeof PARQUET_MAGIC - 1 };
enum { MAX_DEPTH = UINT8_MAX }; /* So that a level fits a byte. */
enum { CONVERTED_TIME_MILLIS = 7, CONVERTED_UINT_32 = 13, CONVERTED_UINT_64 = 14 };
enum { MIN_NODE_BYTES = 3 }; /* A name's header and length, and the stop. */

struct parser {
    struct thrift_reader reader;
    struct arena *arena;
    struct footer *footer;
    uint64_t data_end;
    size_t nodes_unclaimed; /* In the flat list, by a parent's count of children. */
    const char *unsupported;
};

enum status footer_locate(struct view tail, uint64_t file_bytes, uint64_t *offset, size_t *len,
                          struct error *err)
{
    uint32_t stated;
    if (tail.len != FOOTER_TAIL_BYTES)
        return fail(err, STATUS_FATAL, "it is too short for a Parquet file");
    if (view_is(view_after(tail, sizeof stated), "PARE"))
        return fail(err, STATUS_FATAL, "it is encrypted, which Firn does not read");
    if (!view_is(view_after(tail, sizeof stated), PARQUET_MAGIC))
        return fail(err, STATUS_FATAL, "the file is cut short, or is not Parquet");
    memcpy(&stated, tail.data, sizeof stated);
    if ((uint64_t)stated + MAGIC_LEN + FOOTER_TAIL_BYTES > file_bytes)
        return fail(err, STATUS_FATAL, "its footer is corrupt");
    *len = stated;
    *offset = file_bytes - FOOTER_TAIL_BYTES - stated;
    return STATUS_OK;
}

/* A TimeType or a TimestampType. */
static enum time_unit read_time_unit(struct thrift_reader *reader)
{
    enum time_unit unit = UNIT_NONE;
    for (struct thrift_member member = {0}; thrift_next_member(reader, &member);) {
        if (member.id != 2 || member.type != THRIFT_STRUCT) {
            thrift_skip(reader, member.type);
            continue;
        }
        for (struct thrift_member choice = {0}; thrift_next_member(reader, &choice);) {
            if (thrift_require(reader, choice.id >= UNIT_MILLIS && choice.id <= UNIT_NANOS))
                unit = choice.id;
            thrift_skip(reader, choice.type);
        }
    }
    return unit;
}

/* Reads only a part of a LogicalType. Writers must repeat everything else that Firn needs in the
 * older members, such as converted_type. */
static void read_logical_type(struct thrift_reader *reader, struct footer_node *node)
{
    for (struct thrift_member member = {0}; thrift_next_member(reader, &member);)
        if (member.id == LOGICAL_TIME || member.id == LOGICAL_TIMESTAMP)
            node->unit = read_time_unit(reader);
        else
            thrift_skip(reader, member.type);
}

static void apply_converted_type(struct footer_node *node, int32_t type)
{
    node->is_unsigned = type == CONVERTED_UINT_32 || type == CONVERTED_UINT_64;
    node->is_date = type == CONVERTED_DATE;
    if (type == CONVERTED_TIME_MILLIS || type == CONVERTED_TIMESTAMP_MILLIS)
        node->unit = UNIT_MILLIS;
    else if (type == CONVERTED_TIME_MICROS || type == CONVERTED_TIMESTAMP_MICROS)
        node->unit = UNIT_MICROS;
}

static void read_schema_element(struct parser *parser, struct footer_node *node)
{
    struct thrift_reader *reader = &parser->reader;
    *node = (struct footer_node){.name = ""};
    for (struct thrift_member member = {0}; thrift_next_member(reader, &member);) {
        if (member.id == 1)
            node->physical = thrift_read_count(reader, member.type);
        else if (member.id == 2)
            node->fixed_bytes = thrift_read_count(reader, member.type);
        else if (member.id == 3)
            node->repetition = thrift_read_count(reader, member.type);
        else if (member.id == 4)
            node->name = arena_string(parser->arena, thrift_read_binary(reader, member.type));
        else if (member.id == 5)
            node->child_count = (size_t)thrift_read_count(reader, member.type);
        else if (member.id == 6)
            apply_converted_type(node, thrift_read_count(reader, member.type));
        else if (member.id == 7)
            node->scale = (int32_t)thrift_read_integer(reader, member.type);
        else if (member.id == 9)
            node->id = (int32_t)thrift_read_integer(reader, member.type);
        else if (member.id == 10 && member.type == THRIFT_STRUCT)
            read_logical_type(reader, node);
        else
            thrift_skip(reader, member.type);
    }
    thrift_require(reader, node->physical <= PHYSICAL_FIXED &&
                               node->repetition <= REPETITION_REPEATED &&
                               (node->physical != PHYSICAL_FIXED || node->fixed_bytes));
}

/* The schema is a flat list, each node followed by its descendants. */
static void read_children(struct parser *parser, struct footer_node *parent, int depth)
{
    if (!thrift_require(&parser->reader,
                        parent->child_count <= parser->nodes_unclaimed && depth < MAX_DEPTH))
        return;
    parser->nodes_unclaimed -= parent->child_count;
    struct footer_node *children =
        arena_new(parser->arena, struct footer_node, parent->child_count);
    parent->children = children;
    for (size_t i = 0; i < parent->child_count && !parser->reader.failed; i++) {
        struct footer_node *node = &children[i];
        read_schema_element(parser, node);
        node->definition_level =
            parent->definition_level + (node->repetition != REPETITION_REQUIRED);
        node->repetition_level =
            parent->repetition_level + (node->repetition == REPETITION_REPEATED);
        if (node->child_count)
            read_children(parser, node, depth + 1);
        else
            node->column = parser->footer->column_count++;
    }
}

static void read_schema(struct parser *parser, enum thrift_type type)
{
    struct thrift_reader *reader = &parser->reader;
    size_t count = thrift_read_structs(reader, type);
    if (!thrift_require(reader, count && count <= reader->rest.len / MIN_NODE_BYTES))
        return;
    parser->nodes_unclaimed = count - 1;
    read_schema_element(parser, &parser->footer->root);
    read_children(parser, &parser->footer->root, 0);
    thrift_require(reader, !parser->nodes_unclaimed);
}

/* From Statistics. Negative if they lack it. */
static int64_t read_null_count(struct thrift_reader *reader)
{
    int64_t count = -1;
    for (struct thrift_member member = {0}; thrift_next_member(reader, &member);)
        if (member.id == 3)
            count = thrift_read_integer(reader, member.type);
        else
            thrift_skip(reader, member.type);
    return count;
}

static struct footer_chunk read_column_metadata(struct parser *parser)
{
    struct thrift_reader *reader = &parser->reader;
    struct footer_chunk chunk = {0};
    uint64_t dictionary_offset = 0;
    int64_t null_count = -1;
    for (struct thrift_member member = {0}; thrift_next_member(reader, &member);) {
        if (member.id == 4)
            chunk.codec = thrift_read_count(reader, member.type);
        else if (member.id == 5)
            chunk.entry_count = thrift_read_integer(reader, member.type);
        else if (member.id == 7)
            chunk.len = (uint64_t)thrift_read_integer(reader, member.type);
        else if (member.id == 9)
            chunk.offset = (uint64_t)thrift_read_integer(reader, member.type);
        else if (member.id == 11)
            dictionary_offset = (uint64_t)thrift_read_integer(reader, member.type);
        else if (member.id == 12 && member.type == THRIFT_STRUCT)
            null_count = read_null_count(reader);
        else
            thrift_skip(reader, member.type);
    }
    chunk.is_all_null = null_count > 0 && null_count == chunk.entry_count;
    /* Some writers give zero for a page that is not there. */
    if (dictionary_offset && (dictionary_offset < chunk.offset || !chunk.offset))
        chunk.offset = dictionary_offset;
    thrift_require(reader, chunk.offset <= parser->data_end &&
                               chunk.len <= parser->data_end - chunk.offset);
    return chunk;
}

static void read_column_chunk(struct parser *parser, struct footer_chunk *chunk)
{
    struct thrift_reader *reader = &parser->reader;
    for (struct thrift_member member = {0}; thrift_next_member(reader, &member);) {
        if (member.id == 1 && thrift_read_binary(reader, member.type).len)
            parser->unsupported = "columns that lie in other files";
        else if (member.id == 3 && member.type == THRIFT_STRUCT)
            *chunk = read_column_metadata(parser);
        else if (member.id != 1)
            thrift_skip(reader, member.type);
        if (member.id == 8)
            parser->unsupported = "encrypted columns";
    }
}

static const struct footer_chunk *read_column_chunks(struct parser *parser, enum thrift_type type)
{
    size_t count = thrift_read_structs(&parser->reader, type);
    struct footer_chunk *chunks = arena_new(parser->arena, struct footer_chunk, count);
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        read_column_chunk(parser, &chunks[i]);
        total += chunks[i].len;
        thrift_require(&parser->reader, total <= parser->data_end);
    }
    thrift_require(&parser->reader, count == parser->footer->column_count);
    return chunks;
}

/* Every row has an entry in every column. */
static bool is_possible(const struct footer *footer, const struct footer_row_group *group)
{
    if (!group->chunks || group->row_count < 0 || group->row_count > INT64_MAX - footer->row_count)
        return false;
    for (size_t i = 0; i < footer->column_count; i++)
        if (group->chunks[i].entry_count < group->row_count)
            return false;
    return true;
}

static void read_row_groups(struct parser *parser, enum thrift_type type)
{
    struct thrift_reader *reader = &parser->reader;
    struct footer *footer = parser->footer;
    size_t count = thrift_read_structs(reader, type);
    struct footer_row_group *groups = arena_new(parser->arena, struct footer_row_group, count);
    for (struct footer_row_group *group = groups; group < groups + count; group++) {
        for (struct thrift_member member = {0}; thrift_next_member(reader, &member);)
            if (member.id == 1)
                group->chunks = read_column_chunks(parser, member.type);
            else if (member.id == 3)
                group->row_count = thrift_read_integer(reader, member.type);
            else
                thrift_skip(reader, member.type);
        thrift_require(reader, !reader->failed && is_possible(footer, group));
        footer->row_count += reader->failed ? 0 : group->row_count;
    }
    footer->row_groups = groups;
    footer->row_group_count = count;
}

enum status footer_parse(struct view bytes, uint64_t offset, struct arena *arena,
                         struct footer *out, struct error *err)
{
    struct parser parser = {
        .reader.rest = bytes, .arena = arena, .footer = out, .data_end = offset};
    struct thrift_reader *reader = &parser.reader;
    *out = (struct footer){0};
    for (struct thrift_member member = {0}; thrift_next_member(reader, &member);)
        if (member.id == 2 && !out->root.name)
            read_schema(&parser, member.type);
        else if (member.id == 4 && thrift_require(reader, out->root.name && !out->row_groups))
            read_row_groups(&parser, member.type);
        else
            thrift_skip(reader, member.type);

    if (reader->failed || !out->row_groups)
        return fail(err, STATUS_FATAL, "its footer is corrupt");
    if (parser.unsupported)
        return fail(err, STATUS_FATAL, "it has %s, which Firn does not read", parser.unsupported);
    return STATUS_OK;
}
