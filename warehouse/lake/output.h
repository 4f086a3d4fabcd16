/* The row groups and files that several writers fill together: one of each for a partition, so the
 * files do not depend on the number of threads. An output has no thread of its own. A thread that
 * brings a batch encodes each stripe of the row group that no other thread is at, and leaves the
 * rest to the threads that are. All functions but the last are thread-safe. */
#ifndef WAREHOUSE_LAKE_OUTPUT_H
#define WAREHOUSE_LAKE_OUTPUT_H
#include "warehouse/lake/partition_writer.h"

struct lake_output;

/* What one thread needs to encode rows and write files. */
struct output_tools {
    struct page_writer pages;
    struct metrics_spool *spool;
    size_t encoded_bytes; /* By how much the thread has made row groups grow. */
};

/* All zeros is empty. */
struct output_batch {
    struct row_batch rows;
    /* The rest belongs to the output. */
    bool is_filling;
    size_t stripes_left; /* That have yet to encode it. */
};

struct output_tools output_tools_new(const struct lake_target *target);
void output_tools_release(struct output_tools *tools);

/* Borrows `target`. Unless it `is_shared`, it is for one writer, whose row groups may be larger. */
struct lake_output *lake_output_new(const struct lake_target *target, bool is_shared);
const struct lake_target *lake_output_target(const struct lake_output *output);
/* Lets the row groups hold that much more memory. */
void lake_output_allow(struct lake_output *output, size_t memory_bytes);

/* A writer calls this before it takes its first row, and lake_output_leave after its last batch. */
void lake_output_join(struct lake_output *output);
/* Takes a sealed batch of rows of one partition. After a failure, every later call fails too. */
MUST_CHECK enum status lake_output_add(struct lake_output *output, const struct partition_key *key,
                                       struct output_batch *batch, struct output_tools *tools,
                                       struct error *err);
/* Returns a batch that is not in use, for the caller to clear, fill and add. Waits while there is
 * none, or while those that other threads are still encoding weigh too much. */
struct output_batch *lake_output_take(struct lake_output *output, struct output_batch *batches,
                                      size_t count, size_t max_queued_weight,
                                      struct output_tools *tools);
/* The last writer to leave finishes and stages all files, with a thread for each that joined. */
MUST_CHECK enum status lake_output_leave(struct lake_output *output, struct error *err);
/* Fails unless every row that a writer has taken is staged. */
MUST_CHECK enum status lake_output_check(struct lake_output *output, struct error *err);

/* Drops the rows that were not staged. Accepts NULL. */
void lake_output_free(struct lake_output *output);
#endif
