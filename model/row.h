/* A row: only the values that are present, typed, and pointing into the input where they can.
 *
 * Cells lie in depth-first order. A struct's or list's cell is followed by the cells of its
 * contents, so {"a": 1, "b": [null, "x"]} is
 *
 *     struct(size 4)  a(1)  b(size 2)  element(null)  element("x")
 *
 * Columns, and the fields of a struct, come in any order and at most once. Only list elements are
 * ever null cells: a null field is left out. A map's cell is followed by each key and, unless that
 * is null, its value. */
#ifndef MODEL_ROW_H
#define MODEL_ROW_H
#include "model/field.h"
#include "model/shard.h"

#define CELL_NULL UINT32_MAX

struct cell {
    uint32_t handle;
    /* The length of `bytes`, the number of cells within a struct or list, or CELL_NULL. For a
     * decimal that is to be written, this is its scale. A lake table's column has that same scale,
     * and a BigQuery column may have a larger one. */
    uint32_t size;
    union {
        int64_t integer;       /* Booleans, integers, dates, times and timestamps. */
        double real;           /* Floats and doubles. */
        const int128 *decimal; /* Unscaled. */
        const char *bytes;     /* The other leaves. */
        /* Of a struct, or 0. Among the rows that one writer gets, structs with the same identity
         * have the same handle and contents, so the writer need not encode each of them. */
        uint64_t identity;
    };
};

/* Where a row's event was read. `ticket` identifies the event to the pipeline if the warehouse
 * rejects the row. */
struct row_source {
    struct shard shard;
    uint32_t index; /* Among the events of its message. */
    int64_t offset;
    uint64_t ticket;
};

struct row {
    /* The root struct. It has every handle that the cells use, and outlives all writers. A later
     * row's columns only add fields to an earlier one's, or relax them. */
    const struct field *columns;
    const struct cell *cells;
    size_t cell_count;
    /* A readable range that contains most of the row's strings, or VIEW_NONE. A writer may read
     * past the end of a string within this range, which makes copying faster. */
    struct view text;
    struct row_source source; /* Set only for a warehouse that can reject single rows. */
};

static inline bool cell_is_null(const struct cell *cell)
{
    return cell->size == CELL_NULL;
}

static inline struct view cell_view(const struct cell *cell)
{
    return (struct view){cell->bytes, cell->size};
}

static inline bool type_has_bytes(enum type type)
{
    return type == TYPE_STRING || type == TYPE_JSON || type == TYPE_UUID || type == TYPE_FIXED ||
           type == TYPE_BINARY;
}

static inline bool type_is_real(enum type type)
{
    return type == TYPE_FLOAT || type == TYPE_DOUBLE;
}

/* The cell of a field that lies outside any list; a null cell if the row has none. */
static inline const struct cell *row_find(const struct row *row, uint32_t handle)
{
    static const struct cell null = {.size = CELL_NULL};
    for (size_t i = 0; i < row->cell_count; i++)
        if (row->cells[i].handle == handle)
            return &row->cells[i];
    return &null;
}

/* Orders two values of a leaf type, neither null nor NaN. -0.0 comes before +0.0. */
int cell_compare(enum type type, const struct cell *a, const struct cell *b);
/* A leaf's cell, with what it points to copied into `arena`. */
struct cell cell_copy(struct arena *arena, enum type type, const struct cell *cell);
/* A leaf's value as JSON. Binary values are hexadecimal; NaN and the infinities are strings. */
void buf_add_cell_json(struct buf *out, const struct field *field, const struct cell *cell);
#endif
