/* Buffers rows column by column, until they are written to a file. A field is set up only when it
 * first gets a value.
 *
 * The leaves lie in stripes that share nothing, so threads can encode different stripes at once.
 * Each stripe must get the batches in the order in which they were admitted. */
#ifndef FORMATS_PARQUET_ROW_GROUP_H
#define FORMATS_PARQUET_ROW_GROUP_H
#include "formats/parquet/column_writer.h"
#include "formats/parquet/row_batch.h"

struct row_group;

struct row_group *row_group_new(void);
void row_group_free(struct row_group *group); /* Accepts NULL. */

/* Gives the rows of a sealed batch their place. One thread calls it at a time. A batch's columns
 * may only add fields to an earlier one's, or relax them. Returns false if the batch must go into a
 * new row group. That happens when this group is full, or when the batch's columns make a field
 * nullable, which would change the levels of finished pages. */
MUST_CHECK bool row_group_admit(struct row_group *group, struct row_batch *batch);
/* Encodes what an admitted batch has for the stripe of that number. `pages` is the calling
 * thread's. */
void row_group_encode(struct row_group *group, size_t number, const struct row_batch *batch,
                      struct page_writer *pages);
/* Encodes the last pages of a stripe. No batch can be admitted afterwards. */
void row_group_finish_stripe(struct row_group *group, size_t number, struct page_writer *pages);

/* For a row group that one thread fills: seals, admits, encodes and clears a batch whose columns
 * are those of the earlier ones. */
void row_group_add(struct row_group *group, struct row_batch *batch, struct page_writer *pages);
void row_group_finish(struct row_group *group, struct page_writer *pages); /* All stripes. */

size_t row_group_rows(const struct row_group *group);
/* The columns of the latest batch. */
const struct field *row_group_columns(const struct row_group *group);
/* Any thread may ask for these three at any time. */
size_t row_group_leaves(const struct row_group *group); /* Those that have had a value. */
size_t row_group_memory(const struct row_group *group);
size_t row_group_size(const struct row_group *group); /* A guess at the size in a file. */

/* The rest is for a row group whose stripes are all finished. */

/* The rows in which a column of the root is not null. */
size_t row_group_rows_with(const struct row_group *group, const struct field *column);

struct finished_chunk {
    const struct column_writer *column; /* Valid until the next call. */
    size_t dictionary_size;
    enum codec codec;
};

/* Appends the chunk of the leaf at the end of `path`, which leads down from a column, and frees
 * its memory. */
struct finished_chunk row_group_finish_leaf(struct row_group *group,
                                            const struct field *const *path, size_t depth,
                                            struct buf *out);
#endif
