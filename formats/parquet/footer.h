/* A Parquet file's footer: its schema, and where its columns lie. The bytes may be corrupt; every
 * failure in reading Parquet is STATUS_FATAL. */
#ifndef FORMATS_PARQUET_FOOTER_H
#define FORMATS_PARQUET_FOOTER_H
#include "base/arena.h"
#include "base/error.h"
#include "formats/parquet/format.h"

enum { FOOTER_TAIL_BYTES = 8 }; /* The footer's length and the magic, which end the file. */

enum time_unit { UNIT_NONE, UNIT_MILLIS, UNIT_MICROS, UNIT_NANOS };

struct footer_node {
    const char *name;
    int32_t id; /* Zero if it has none. */
    enum repetition repetition;
    /* The lowest definition level at which the node is present, and the repetition level at which
     * it repeats. */
    uint8_t definition_level, repetition_level;
    const struct footer_node *children;
    size_t child_count;

    /* For leaves, which are the nodes without children. */
    size_t column; /* The index of its chunk in each row group. */
    enum physical_type physical;
    int32_t fixed_bytes;
    int32_t scale;
    enum time_unit unit;
    bool is_unsigned, is_date;
};

struct footer_chunk {
    uint64_t offset, len; /* Of its pages, which lie before the footer. */
    int64_t entry_count;
    int32_t codec;
    bool is_all_null; /* By its statistics. */
};

struct footer_row_group {
    int64_t row_count;
    const struct footer_chunk *chunks;
};

struct footer {
    struct footer_node root;
    size_t column_count;
    int64_t row_count;
    const struct footer_row_group *row_groups;
    size_t row_group_count;
};

/* Where the footer lies, from the file's last FOOTER_TAIL_BYTES, or all of a shorter file. */
MUST_CHECK enum status footer_locate(struct view tail, uint64_t file_bytes, uint64_t *offset,
                                     size_t *len, struct error *err);
/* `bytes` were read at `offset`. The result lives in `arena`, and borrows nothing. */
MUST_CHECK enum status footer_parse(struct view bytes, uint64_t offset, struct arena *arena,
                                    struct footer *out, struct error *err);
#endif
