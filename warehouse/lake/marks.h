/* The marks of streams, which every format shares. They are a stored format:
 *
 *     offset.TOPIC.PARTITION   The next offset to read
 *     checkpoint.STREAM.N      The checkpoint of a source other than Kafka (marks_json.h)
 *     stream-time.TOPIC        The watermark; just "stream-time" while the table has one topic
 *     seen-partition.TOPIC, seen-offset.TOPIC, seen-digest.TOPIC   The fingerprint */
#ifndef WAREHOUSE_LAKE_MARKS_H
#define WAREHOUSE_LAKE_MARKS_H
#include "warehouse/lake/lake.h"
#include "warehouse/replay.h"

#define MARK_PREFIX "firn."            /* Of a mark's name, where a format stores it. */
#define MARK_LOAD_SERIAL "load-serial" /* See `struct warehouse`. */
/* Each commit stores the marks that go with the rows, which would hide another engine's rollback.
 * This mark records that rollback until the offsets are reset. */
#define MARK_ROLLED_BACK "rolled-back"

/* A new object with {"<partition>": offset} for each Kafka topic, and the checkpoint of each other
 * stream. A damaged checkpoint is null. `marks` may be NULL. */
json_t *offsets_to_json(const json_t *marks);
/* Replaces `out`, in the order of the shards. */
void offsets_of_topics(const json_t *marks, const struct strings *topics, struct positions *out);
/* A new object, which is empty if the stream has no checkpoint. */
MUST_CHECK enum status checkpoint_of_stream(const json_t *marks, const char *stream, json_t **out,
                                            struct error *err);
struct fingerprint fingerprint_of_topic(const json_t *marks, const char *topic);
struct stream_progress slowest_stream(const json_t *marks);
/* STATUS_CONFLICT if the streams are behind the watermark or the offsets, which may be NULL. */
MUST_CHECK enum status streams_check_reached(const json_t *marks, int64_t watermark,
                                             const struct positions *offsets, struct error *err);
/* Whether another engine has undone commits of a stream since the offsets were last reset. */
bool offsets_rolled_back(const struct lake *lake);
/* STATUS_CONFLICT unless the commit starts from the offsets that the table holds. */
MUST_CHECK enum status offsets_advance(const struct lake *lake, const struct commit *commit,
                                       json_t *marks, struct error *err);

/* A new copy of the marks, for the next version to start from. */
json_t *marks_next(const struct lake *lake);
#endif
