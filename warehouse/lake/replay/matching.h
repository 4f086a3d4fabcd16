/* Finds the table's rows that a batch may match or replace. Files are ruled out by the range of
 * their time column. Of the remaining files, only that column and the key's columns are read. */
#ifndef WAREHOUSE_LAKE_REPLAY_MATCHING_H
#define WAREHOUSE_LAKE_REPLAY_MATCHING_H
#include "warehouse/lake/reader.h"
#include "warehouse/lake/replay/batch.h"

bool file_may_match(const struct replay_batch *batch, const struct live_file *file);
/* The earliest time, from `time` on, at which one of the files may have a row; or INT64_MAX. */
int64_t files_next_time(const struct live_files *files, int64_t time);
/* The interval that an overwrite takes all the file's rows from, if its metadata shows that. */
const struct replayed_interval *file_lies_within(const struct replay_batch *batch,
                                                 const struct live_file *file);

/* Goes through files row by row. It must not be moved in memory. */
struct matcher {
    const struct lake_replay *replay;
    struct arena arena;
    struct lake_reader *reader;
    const struct field *time, **key;
    const struct field *event_id; /* NULL unless rows are shown, and the column is text. */
    struct buf scratch;
};

struct file_match {
    const struct row *row; /* NULL at the file's end. */
    /* The interval that the row is in or near; NULL if the batch has nothing to do with it. */
    const struct replayed_interval *interval;
    struct row_key key; /* In a merge, if there is an interval. */
    bool is_removed;    /* By the batch, once all its rows are written. */
};

/* Its reader gives only those of the table's `columns` that matching needs. The matcher must be
 * released even after a failure. */
MUST_CHECK enum status matcher_init(struct matcher *matcher, const struct lake_replay *replay,
                                    const struct field *columns, struct error *err);
void matcher_release(struct matcher *matcher);
/* For a row from another reader. That reader must have the same `columns`, with handles. */
struct file_match matcher_match(struct matcher *matcher, const struct row *row);
/* Matches the next row of the matcher's own reader, on which lake_reader_start has been called. */
MUST_CHECK enum status matcher_next(struct matcher *matcher, struct file_match *out,
                                    struct error *err);
#endif
