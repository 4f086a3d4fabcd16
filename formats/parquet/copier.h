/* Copies rows from the columns of a row group into a row batch, one column after another, without
 * assembling them. A dictionary's entry is copied once for a batch, however many rows have it.
 *
 * This is a quick pass. It fails on all that the assembler would refuse, and also on rows that are
 * far larger than expected. The caller then has the assembler read those rows, and decide. */
#ifndef FORMATS_PARQUET_COPIER_H
#define FORMATS_PARQUET_COPIER_H
#include "formats/parquet/pairing.h"
#include "formats/parquet/row_batch.h"

/* Consecutive rows. */
struct row_span {
    uint32_t count;
    bool is_dropped;
};

struct copy_request {
    const struct row_span *spans;
    size_t span_count;
    size_t max_weight; /* Of the batch. */
};

struct level_runs {
    VEC_MEMBERS(struct level_run);
};

/* Starts zeroed but for `decoding`, which receives any failure. */
struct copier {
    struct decoding *decoding;
    const struct copy_request *request;
    struct row_batch *batch;
    struct level_runs clipped[2];

    /* For the leaf that is being read. */
    uint32_t stored_count;
    VEC(struct copied_entry) entries; /* All zeros between leaves. */
    VEC(uint32_t) used_entries;
};

/* Fills the empty `batch` from the readers of `root`, which must be at the start of a row. A
 * failure leaves the batch fit only to be cleared. */
void copier_fill(struct copier *copier, const struct part *root, const struct copy_request *request,
                 struct row_batch *batch);
void copier_release(struct copier *copier);
#endif
