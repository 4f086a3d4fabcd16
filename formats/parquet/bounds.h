/* The least and the greatest of a column's values, in their plain encoding. */
#ifndef FORMATS_PARQUET_BOUNDS_H
#define FORMATS_PARQUET_BOUNDS_H
#include "formats/parquet/schema_writer.h"
#include "model/row.h"

/* All zeros means that no value was added. Of a long string, only the prefix that a bound needs is
 * kept. */
struct bounds {
    bool known;
    size_t length; /* As bound_length in the options. */
    struct buf least, greatest;
};

/* Adds plain-encoded values, and ignores NaN. */
void bounds_add_plain(struct bounds *bounds, struct stored_type type, struct view plain);
void bounds_merge(struct bounds *bounds, struct stored_type type, const struct bounds *other);
void bounds_release(struct bounds *bounds);
/* Whether either of the bounds in `a` is less than its counterpart in `b`. */
bool bounds_have_less(struct stored_type type, const struct bounds *a, const struct bounds *b);
size_t count_nans(struct stored_type type, struct view plain);

/* New bounds, as a file stores them: shortened, and unknown if no short upper bound exists. */
struct bounds bounds_as_stored(const struct bounds *bounds, struct stored_type type);
/* Appends the footer's Statistics. */
void bounds_put_statistics(struct buf *out, const struct bounds *bounds, struct stored_type type,
                           int64_t null_count, int64_t nan_count);
/* The bounds as cells in `arena`, null where there is none. */
void bounds_to_cells(const struct bounds *bounds, const struct field *leaf, struct arena *arena,
                     struct cell *lower, struct cell *upper);
#endif
