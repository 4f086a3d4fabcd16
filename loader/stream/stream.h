/* Kafka into a table, exactly once.
 *
 * 1. The table holds the next offset of each partition, committed together with the rows.
 * 2. Each commit names the offsets that it expects to find, and lands only if it finds them.
 * 3. Whenever anything is in doubt (a rebalance, a lost commit, any fault), the open window is
 *    committed or dropped, and reading starts over from what the table holds.
 *
 * So an instance that is stale, paused or twice started can waste work, but not repeat an event.
 *
 * For a table that lacks offsets, the group holds them and they follow the rows: see claims.h. */
#ifndef LOADER_STREAM_STREAM_H
#define LOADER_STREAM_STREAM_H
#include "loader/job.h"
#include "loader/kafka/starts.h"
#include "loader/stream/supervisor.h"

struct stream_config {
    struct kafka_input input;
    struct start_rules start;
    bool until_caught_up;
};

/* Returns once it is stopped or has caught up, or on a fault that the supervisor does not endure.
 * Adds what it committed to the job's result. */
MUST_CHECK enum status stream_run(const struct stream_config *config, struct job *job,
                                  struct supervisor *supervisor, struct error *err);
#endif
