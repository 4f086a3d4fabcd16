/* The state of reading one shard, and what each reply of Kinesis does to it. */
#ifndef LOADER_SOURCES_KINESIS_READER_H
#define LOADER_SOURCES_KINESIS_READER_H
#include "loader/sources/kinesis/fetch.h"
#include "loader/sources/kinesis/settings.h"

struct shard_reader {
    int32_t number;
    /* Four positions, each at or after the one before. The first two differ only for BigQuery,
     * whose checkpoint is written some time after its rows. */
    struct shard_position stored; /* The checkpoint has it. */
    struct shard_position loaded; /* The table has the events up to it. */
    struct shard_position cut;    /* The window that is being committed has the events up to it. */
    struct shard_position read;   /* The open window has the events up to it. */
    int64_t oldest_cut, oldest_read; /* When the first record of those windows arrived, or 0. */

    struct buf iterator;  /* For the records after `read`. If it is empty, a new one is made. */
    bool is_iterator_new; /* It has not yet shown whether it begins where `read` is. */
    bool is_fetching;
    bool is_at_tip;          /* The last reply left no backlog. */
    int64_t due_at;          /* For the next fetch, on the monotonic clock. */
    int failures, throttles; /* Since the last good reply. */
    int64_t warned_at;
};

/* What the readers of one stream have in common. */
struct reader_context {
    const struct kinesis_client *client;
    const struct kinesis_settings *settings;
    struct kinesis_stream *stream; /* A reader lists the shards again when its own ends. */
    int64_t end_time; /* A shard that was read up to this time is left alone. Or INT64_MAX. */
};

/* Fills in the request for the reader's next records. */
void reader_prepare(struct shard_reader *reader, const struct reader_context *context,
                    struct shard_fetch *fetch);
/* After a fetch that failed with `status` and `err`. STATUS_OK if the reader will try again. */
MUST_CHECK enum status reader_recover(struct shard_reader *reader,
                                      const struct reader_context *context,
                                      const struct shard_fetch *fetch, enum status status,
                                      struct error *err);
/* Before the records of a good reply are read. STATUS_FATAL if records before them have expired
 * unread. */
MUST_CHECK enum status reader_accept(struct shard_reader *reader,
                                     const struct reader_context *context,
                                     const struct shard_fetch *fetch, struct error *err);
/* After each of those records. */
void reader_pass(struct shard_reader *reader, const struct kinesis_record *record);
/* After the last of them. */
void reader_end_batch(struct shard_reader *reader, const struct reader_context *context,
                      const struct shard_fetch *fetch);
/* Forgets both windows. */
void reader_rewind(struct shard_reader *reader);
/* How far the table is behind the shard. */
int64_t reader_lag(const struct shard_reader *reader);
#endif
