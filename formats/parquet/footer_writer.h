/* Writes a file's footer, from what was noted while its row groups went by. */
#ifndef FORMATS_PARQUET_FOOTER_WRITER_H
#define FORMATS_PARQUET_FOOTER_WRITER_H
#include "base/vec.h"
#include "formats/parquet/schema_writer.h"

struct written_chunk {
    enum physical_type physical;
    int64_t offset, size, dictionary_size, uncompressed_size;
    int64_t value_count;
    struct view statistics;           /* The struct, without a member's header. */
    int64_t bloom_offset, bloom_size; /* The size is zero if it has no filter. */
};

struct written_group {
    int64_t row_count;
    struct written_chunk *chunks; /* One for each leaf. */
};

struct leaf_path {
    const struct field **fields; /* From a column down to the leaf. */
    size_t depth;
};

struct written_file {
    const struct field *columns;
    enum codec codec;
    int64_t row_count;
    VEC(struct leaf_path) leaves;
    VEC(struct written_group) groups;
};

/* `committed` supplies the field ids and stored names, and is matched by name. The paths in
 * `file->leaves` must point into `committed`. */
void footer_write(const struct written_file *file, const struct field *committed, struct buf *out);
#endif
