/* Kinesis as a source. A commit names the position from which it read each shard, and lands only if
 * the table's checkpoint still has that position. So a lake table gets each record once, whatever
 * other instances do. */
#ifndef LOADER_SOURCES_KINESIS_SOURCE_H
#define LOADER_SOURCES_KINESIS_SOURCE_H
#include "loader/sources/kinesis/input.h"
#include "loader/sources/source.h"

/* Takes over what `input` owns. Never returns NULL. */
struct source *kinesis_source_new(struct kinesis_input input, const struct source_request *request);
void kinesis_input_release(struct kinesis_input *input);

/* What the source does for `firn offsets` and for `firn check`. */
MUST_CHECK enum status kinesis_manage_offsets(const struct kinesis_input *input, struct error *err);
MUST_CHECK enum status kinesis_measure_lag(const struct kinesis_input *input,
                                           struct stream_lag *lag, struct error *err);
void kinesis_check_access(const struct kinesis_input *input, struct checklist *list);
#endif
