/* The rows of the open transactions, encoded and waiting in memory. Writers are used again, so a
 * steady workload allocates nothing. All zeros is empty. Only the writers may be used by other
 * threads. */
#ifndef WAREHOUSE_BIGQUERY_STREAM_STAGING_H
#define WAREHOUSE_BIGQUERY_STREAM_STAGING_H
#include "formats/protobuf/rows.h"
#include "warehouse/warehouse.h"

struct staged_row {
    struct view bytes;
    struct row_source source;
    bool is_refused;
};

struct staging {
    VEC(struct stream_writer *) writers;
    VEC(struct staged_row) rows; /* From staging_gather until their transaction is freed. */
    const struct field *columns; /* The latest of any row so far. */
    struct handle_set used;      /* The fields that any row so far has had a value for. */
};

struct writer *staging_writer_new(struct staging *staging);
/* Lists the flushed rows of a transaction whose writers are all from staging_writer_new. */
void staging_gather(struct staging *staging, const struct transaction *transaction);
/* Once its writers are freed. Leaves it empty. */
void staging_release(struct staging *staging);
#endif
