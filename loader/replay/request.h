/* What `firn replay` was asked for, checked. */
#ifndef LOADER_REPLAY_REQUEST_H
#define LOADER_REPLAY_REQUEST_H
#include "loader/config/options.h"
#include "loader/replay/span.h"
#include "transform/atomic.h"
#include "warehouse/replay.h"

/* Strings point into the options. */
struct request {
    const char *archive;
    const struct strings *paths;
    enum unit unit;
    struct span range; /* Whole intervals that have begun; it may be empty. */
    int64_t now;       /* With --cron, when that last came due. */
    int64_t batch_size, shard, shard_count, settle;
    bool batches_may_grow; /* Nothing that the user chose depends on where a batch ends. */
    bool allows_partial, restates;
    bool ignores_stream, allows_shrink, allows_unmatched; /* Each lifts one guard. */

    enum strategy strategy;
    bool is_static;
    int time_field;
    const char *key[ATOMIC_COUNT]; /* None unless it is a merge. */
    size_t key_count;
    int naming_fields[ATOMIC_COUNT]; /* Those of the key but for the time column. */
    size_t naming_count;
    int64_t lookback;
};

/* Fails with STATUS_USAGE. */
MUST_CHECK enum status request_read(struct request *out, const struct options *options,
                                    struct error *err);
bool request_key_has(const struct request *request, int field);
const char *strategy_name(enum strategy strategy);

/* Reads --from and --to, which must lie between intervals. Leaves alone what is not given. */
MUST_CHECK enum status request_read_range(const struct options *options, enum unit unit,
                                          struct span *range, struct error *err);
#endif
