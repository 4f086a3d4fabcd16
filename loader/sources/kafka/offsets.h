/* `firn offsets`: shows a topic's stored offsets and lag, or resets them. */
#ifndef LOADER_SOURCES_KAFKA_OFFSETS_H
#define LOADER_SOURCES_KAFKA_OFFSETS_H
#include "loader/sources/kafka/consumer.h"
#include "loader/sources/source.h"

struct offsets_request {
    int64_t partition; /* Or -1 for all. */
    bool resets, dry_run, as_json;
    struct landmark landmark;
    int64_t offset; /* With LANDMARK_NONE. */
};

MUST_CHECK enum status offsets_read_request(const struct options *options,
                                            struct offsets_request *out, struct error *err);
MUST_CHECK enum status offsets_run(const struct offsets_request *request,
                                   const struct kafka_input *input, struct warehouse *table,
                                   struct error *err);
MUST_CHECK enum status offsets_measure_lag(const struct kafka_input *input, struct warehouse *table,
                                           struct stream_lag *lag, struct error *err);
#endif
