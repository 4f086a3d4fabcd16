/* Kafka as a source.
 *
 * 1. A checkpoint is the next offset of a partition. A lake table commits it with the rows.
 * 2. Each commit names the offsets that it expects to find, and lands only if it finds them.
 * 3. Whenever anything is in doubt (a rebalance, a lost commit, any fault), the open window is
 *    committed or dropped, and reading starts over from the stored offsets.
 *
 * So an instance that is stale, paused or started twice can waste work, but cannot repeat an event.
 * A table that cannot store offsets promises less: see group_checkpoints.c. */
#ifndef LOADER_SOURCES_KAFKA_SOURCE_H
#define LOADER_SOURCES_KAFKA_SOURCE_H
#include "loader/sources/kafka/offsets.h"
#include "loader/sources/kafka/starts.h"
#include "loader/sources/source.h"

struct kafka_config {
    struct source_request request;
    const struct kafka_source_settings *settings;
    struct kafka_input input;
    struct start_rules start;
    struct offsets_request offsets;
};

/* Takes over the input's list of topics. */
struct source *kafka_source_new(struct kafka_config config);
#endif
