#include "warehouse/bigquery/stream/source_columns.h"

#include "formats/protobuf/rows.h"
#include "formats/protobuf/wire.h"

/* Past the numbers that a table's columns can have, and those that protobuf reserves. */
enum { FIRST_NUMBER = 20000 };
enum { TOPIC, PARTITION, OFFSET, INDEX };

static const struct field fields[] = {
    [TOPIC] = {TOPIC_COLUMN, "The Kafka topic that the event came from", .type = TYPE_STRING},
    [PARTITION] = {PARTITION_COLUMN, "The partition of that topic", .type = TYPE_INT64},
    [OFFSET] = {OFFSET_COLUMN, "The offset of the event's message", .type = TYPE_INT64},
    [INDEX] = {INDEX_COLUMN, "The event's place in its message, from 0", .type = TYPE_INT64},
};

const struct field *source_columns_add(struct arena *arena, const struct field *columns)
{
    for (const struct field *field = fields; field < fields + ARRAY_LEN(fields); field++) {
        const struct field *existing = field_child(columns, field->name);
        if (existing && existing->type != field->type)
            return NULL;
        if (!existing)
            columns = field_with_child(arena, columns, field);
    }
    return columns;
}

void source_columns_describe(struct buf *out)
{
    for (uint32_t i = 0; i < ARRAY_LEN(fields); i++)
        descriptor_add_leaf(out, &fields[i], FIRST_NUMBER + i);
}

void source_columns_encode(struct buf *out, struct row_source source)
{
    proto_add_bytes(out, FIRST_NUMBER + TOPIC, view_of(source.shard.topic));
    proto_add_integer(out, FIRST_NUMBER + PARTITION, source.shard.partition);
    proto_add_integer(out, FIRST_NUMBER + OFFSET, source.offset);
    proto_add_integer(out, FIRST_NUMBER + INDEX, source.index);
}
