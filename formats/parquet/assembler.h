/* Assembles rows from the columns of one row group. The work for a row is proportional to the
 * values that it has: a column that is null for a stretch of rows is not touched until the stretch
 * ends. */
#ifndef FORMATS_PARQUET_ASSEMBLER_H
#define FORMATS_PARQUET_ASSEMBLER_H
#include "formats/parquet/pairing.h"

/* Starts zeroed but for `decoding`, which receives any failure. */
struct assembler {
    struct decoding *decoding;
    struct part root;
    int64_t rows;           /* So far. */
    VEC(int64_t) next_rows; /* For each child of the root, the next in which it may have a value. */
    VEC(struct cell) cells; /* Of the last row, with the fields of each struct in order. */
};

/* The column readers of `root` must have their chunks. Then call assembler_next_row once for each
 * row of the group. Last, call assembler_finish, which checks that no value is left over. */
void assembler_start(struct assembler *assembler, struct part root);
void assembler_next_row(struct assembler *assembler);
void assembler_finish(struct assembler *assembler);
void assembler_release(struct assembler *assembler);
#endif
