/* Up to some thousand rows, turned into one vector of values for each field. A thread fills a batch
 * while the rows are in its cache, and a row group then takes it vector by vector. The work for a
 * row is proportional to the values that it has, however many fields there are.
 *
 * One thread fills and seals a batch. Any number may then read it, until it is cleared. */
#ifndef FORMATS_PARQUET_ROW_BATCH_H
#define FORMATS_PARQUET_ROW_BATCH_H
#include "base/buf.h"
#include "formats/parquet/levels.h"
#include "model/row.h"

/* Leaves are dealt out to this many stripes, which are encoded independently of each other. */
enum { STRIPE_COUNT = 64 };

struct picks {
    VEC_MEMBERS(uint32_t);
};

/* What the rows have of one field. */
struct vector {
    struct buf plain; /* A leaf's values, with a byte for a boolean. */
    struct vector *parent;
    uint8_t input; /* How a cell becomes a stored value. */
    uint8_t width; /* Of an integer. */
    bool is_element;
    struct level_notes notes;

    /* Structs with the same identity are stored once. If `picks` is set, it says which of the
     * stored values, or a group's stored slots, each of the real ones is. */
    const struct picks *picks;
    struct picks own_picks;

    const struct field *field; /* As some row had it. */
    uint32_t position;         /* Among its parent's children. */
    uint64_t stripes;          /* A bit for each stripe that needs it. */
    size_t capacity;           /* Of its buffers, when they were last counted. */
};

struct vectors {
    VEC_MEMBERS(struct vector *);
};

/* All zeros is empty. It must not move once it has had a row. */
struct row_batch {
    const struct field *columns; /* The latest row's. They may be replaced by newer ones. */
    size_t rows;
    size_t weight; /* About the bytes of all values, repeated ones included. */
    /* Once it is sealed: the vectors that have values, with each parent before its children. */
    struct vectors stripes[STRIPE_COUNT];
    size_t first_row; /* In the row group that admitted it. */
    size_t capacity;  /* The memory that it kept when it was last cleared. */

    struct vector root;
    struct vectors by_handle, used;
    struct known_struct *known;
};

/* Copies a row in. */
void row_batch_add(struct row_batch *batch, const struct row *row);
void row_batch_seal(struct row_batch *batch);
/* Empties the batch for later rows of the same table, and keeps its memory. */
void row_batch_clear(struct row_batch *batch);
void row_batch_release(struct row_batch *batch);

/* The next three are for a batch that is filled by column (copier.h), and has its `columns`. */

/* The empty vector of a field, which is a child of the field of `parent`. */
struct vector *row_batch_use(struct row_batch *batch, struct vector *parent,
                             const struct field *field);
/* Stores a leaf's value, and leaves its notes and picks to the caller. */
void vector_add_value(struct vector *leaf, const struct cell *cell);
/* Reads the stored value at `*at`, and advances that. False for a float or a decimal. */
MUST_CHECK bool vector_read_value(const struct vector *leaf, size_t *at, struct cell *out);

/* The stripes in which the leaves of a column lie, and the one of them that has a given leaf. */
uint64_t stripes_of_column(const struct field *column);
uint64_t stripe_of_leaf(const struct field *column, const struct field *leaf);
#endif
