/* The order that rows are rewritten in, and keys whose bytes compare in that order. */
#ifndef WAREHOUSE_LAKE_REWRITE_ORDERING_H
#define WAREHOUSE_LAKE_REWRITE_ORDERING_H
#include "model/partition.h"
#include "warehouse/lake/rewrite/curve.h"

struct sort_field {
    struct partition_field value;
    bool descending, nulls_last;
};

/* All zeros leaves rows as they come. */
struct ordering {
    const struct sort_field *fields;
    size_t count;
    enum curve curve; /* CURVE_NONE orders field by field. */
};

/* Reads "app_id,collector_tstamp desc". Fails with STATUS_USAGE. */
MUST_CHECK enum status ordering_parse(struct arena *arena, const char *text, enum curve curve,
                                      struct ordering *out, struct error *err);
/* Whether the root struct `columns` has what it needs. Fails with STATUS_USAGE. */
MUST_CHECK enum status ordering_check(const struct ordering *ordering, const struct field *columns,
                                      struct error *err);

/* Makes the keys of one set of rows. One thread uses it at a time.
 *
 * On a curve, a value counts by its rank among a sample. So skewed columns, and strings that begin
 * alike, spread over the whole curve. */
struct key_maker;

/* Borrows its arguments. `columns` have handles, and passed ordering_check. */
struct key_maker *key_maker_new(const struct ordering *ordering, const struct field *columns);
void key_maker_free(struct key_maker *maker);
/* A root struct with the columns to sample, or NULL if no sample is needed. */
const struct field *key_maker_sampled_columns(const struct key_maker *maker);
/* For every row, before the first key is made. */
void key_maker_sample(struct key_maker *maker, const struct row *row);
/* Valid until the next call. */
struct view key_maker_key(struct key_maker *maker, const struct row *row);
#endif
