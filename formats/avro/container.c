#include "formats/avro/container.h"

#include "base/uuid.h"
#include "formats/avro/binary.h"

#define MAGIC VIEW("Obj\1")

static void add_pair(struct buf *out, const char *key, const char *value)
{
    buf_add_counted(out, view_of(key));
    buf_add_counted(out, view_of(value));
}

struct container_writer container_begin(struct buf *out, const struct container_header *header)
{
    struct container_writer writer = {out, header->codec, {random_bits(), random_bits()}};
    buf_add_view(out, MAGIC);
    buf_add_zigzag(out, (int64_t)header->pair_count + 2);
    add_pair(out, "avro.schema", header->schema);
    add_pair(out, "avro.codec", block_codec_name(header->codec));
    for (size_t i = 0; i < header->pair_count; i++)
        add_pair(out, header->pairs[i].key, header->pairs[i].value);
    buf_add_zigzag(out, 0);
    buf_add(out, writer.sync, sizeof writer.sync);
    return writer;
}

void container_add_block(struct container_writer *writer, struct view records, size_t count)
{
    struct buf block = BUF_INIT;
    block_compress(writer->codec, records, &block);
    buf_add_zigzag(writer->out, (int64_t)count);
    buf_add_counted(writer->out, buf_view(&block));
    buf_add(writer->out, writer->sync, sizeof writer->sync);
    buf_release(&block);
}

/* Takes the header's pairs, and sets `*out` if one has the key `wanted`. */
static bool take_pairs(struct view *rest, const char *wanted, struct view *out)
{
    for (uint64_t count; take_run(rest, &count);) {
        if (count == 0)
            return true;
        while (count--) {
            struct view key, value;
            if (!take_bytes(rest, &key) || !take_bytes(rest, &value))
                return false;
            if (view_is(key, wanted))
                *out = value;
        }
    }
    return false;
}

struct view container_header_value(struct view file, const char *key)
{
    struct view value = VIEW_NONE;
    return view_skip(&file, MAGIC) && take_pairs(&file, key, &value) ? value : VIEW_NONE;
}

enum status container_open(struct container_reader *out, struct view file, struct error *err)
{
    *out = (struct container_reader){.schema = container_header_value(file, "avro.schema"),
                                     .rest = file};
    struct view codec = VIEW("null");
    if (!view_skip(&out->rest, MAGIC))
        return fail(err, STATUS_FATAL, "it is not an Avro file");
    if (!take_pairs(&out->rest, "avro.codec", &codec) || !out->schema.data ||
        !take_fixed(&out->rest, CONTAINER_SYNC_BYTES, &out->sync))
        return fail(err, STATUS_FATAL, "its Avro header is damaged");
    if (!block_codec_parse(codec, &out->codec))
        return fail(err, STATUS_FATAL, "its Avro codec '%.*s' is not supported",
                    VIEW_ARG(view_head(codec, 40)));
    return STATUS_OK;
}

enum status container_read_block(struct container_reader *reader, struct buf *records,
                                 int64_t *count, struct error *err)
{
    struct view block;
    records->len = 0;
    if (!take_long(&reader->rest, count) || *count < 0 || !take_bytes(&reader->rest, &block) ||
        !view_skip(&reader->rest, reader->sync))
        return fail(err, STATUS_FATAL, "an Avro block is damaged or cut short");
    if (!block_expand(reader->codec, block, records))
        return fail(err, STATUS_FATAL, "an Avro block is not valid %s",
                    block_codec_name(reader->codec));
    return STATUS_OK;
}
