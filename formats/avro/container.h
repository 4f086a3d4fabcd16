/* Avro's object container file: a header of key-value pairs, then compressed blocks of records.
 * avro-c's implementation is not used, because it rewrites the schema without its field ids and
 * hides the header's other keys. */
#ifndef FORMATS_AVRO_CONTAINER_H
#define FORMATS_AVRO_CONTAINER_H
#include "base/buf.h"
#include "base/error.h"
#include "formats/avro/codec.h"

enum { CONTAINER_SYNC_BYTES = 16 };

struct container_pair {
    const char *key, *value;
};

struct container_header {
    const char *schema; /* As JSON text. */
    enum block_codec codec;
    const struct container_pair *pairs;
    size_t pair_count;
};

struct container_writer {
    struct buf *out;
    enum block_codec codec;
    uint64_t sync[CONTAINER_SYNC_BYTES / 8];
};

/* Appends the header to `out`, which the writer borrows. The file is whole after every block. */
struct container_writer container_begin(struct buf *out, const struct container_header *header);
void container_add_block(struct container_writer *writer, struct view records, size_t count);

/* Borrows the file, and holds nothing to release. */
struct container_reader {
    struct view schema;
    enum block_codec codec;
    struct view sync;
    struct view rest; /* The blocks that are left. */
};

MUST_CHECK enum status container_open(struct container_reader *out, struct view file,
                                      struct error *err);
/* The value of a key in the file's header; VIEW_NONE if the header lacks it or is damaged. */
struct view container_header_value(struct view file, const char *key);
/* Replaces `records` with the next block's. There must be one: `reader->rest` is not empty. */
MUST_CHECK enum status container_read_block(struct container_reader *reader, struct buf *records,
                                            int64_t *count, struct error *err);
#endif
