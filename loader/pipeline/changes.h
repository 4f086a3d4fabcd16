/* What a batch changed in the table's columns. All zeros is nothing. */
#ifndef LOADER_PIPELINE_CHANGES_H
#define LOADER_PIPELINE_CHANGES_H
#include "base/vec.h"
#include "model/limits.h"
#include "warehouse/describe.h"

/* What monitoring shows of a table's columns. All zeros is a census that was not taken. */
struct census {
    struct column_counts counts;
    char widest[MAX_NAME_LENGTH + 1]; /* The column with the most leaves. */
    size_t widest_leaves;
    struct buf recovery_names; /* Of the newest recovery columns. A NUL ends each name. */
};

/* `columns` is a table's root struct. Replaces what the census held. */
void census_take(struct census *census, const struct field *columns);
/* Does nothing if `from` was not taken. */
void census_update(struct census *into, const struct census *from);
void census_release(struct census *census);

struct change {
    char *path; /* A column's name, or as "column[].a.b". */
    char *type; /* NULL if the field was there, and is no longer required. */
    bool is_column, is_recovery;
};

struct changes {
    VEC_MEMBERS(struct change);
    struct census after;
};

/* Adds what the root struct `after` has added to `before` or relaxed, in order of path. */
void changes_find(struct changes *changes, const struct field *before, const struct field *after);
/* Keeps only the additions of columns that the root struct `columns` has, with their types there.
 */
void changes_keep_columns_of(struct changes *changes, const struct field *columns);
/* Appends `from` to `into`, and empties it. */
void changes_take(struct changes *into, struct changes *from);
void changes_release(struct changes *changes);
#endif
