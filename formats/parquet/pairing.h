/* Matches the fields of a table with the schema nodes of a file, for one row group. A field that is
 * null in the whole row group is left out, so that it is neither read nor visited. */
#ifndef FORMATS_PARQUET_PAIRING_H
#define FORMATS_PARQUET_PAIRING_H
#include "formats/parquet/column_reader.h"

enum part_kind { PART_LEAF, PART_STRUCT, PART_ENTRIES, PART_CONSTANT };

struct part {
    enum part_kind kind;
    uint8_t definition;       /* The least level at which it is not null. */
    uint8_t entry_definition; /* The same for the entries of a list or map. */
    uint8_t repetition;       /* Of those entries; or else of the list that it lies in. */
    /* None of its leaves is wanted, so one of them is read only to tell whether this part is
     * null. */
    bool has_probe;
    bool has_lists;
    /* The readers below it: at least one, unless it is a constant or the root. */
    struct column_reader *first, *end;
    const struct field *field;
    /* For a struct: the fields that the file has. For a list or map: all children, and a child that
     * the file lacks has no readers. */
    struct part *children;
    size_t child_count;
    const struct cell *constant;
    /* A required child that the file leaves null, so that a row in which this part is present is an
     * error. Or NULL. */
    const struct field *unfilled;
};

/* The columns to read from a file. */
struct projection {
    /* The root struct, with handles. A field is matched by id if both it and the file have ids.
     * Otherwise it is matched by its stored name or its name, and a match in the same letter case
     * is preferred. */
    const struct field *columns;
    /* Columns that have the same value, perhaps null, in every row. Each cell's handle names its
     * column. */
    const struct cell *constants;
    size_t constant_count;
    bool needs_all; /* A field that the file lacks is a failure, not null. */
};

/* Returns the root part, in `arena`. The caller must still give each reader its chunk. Failures are
 * recorded in `decoding`. */
struct part pair_fields(struct decoding *decoding, const struct projection *wanted,
                        const struct footer *footer, const struct footer_row_group *group,
                        struct arena *arena);
#endif
