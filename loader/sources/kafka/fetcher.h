/* Reads given partitions from given offsets, and keeps track of how far it has come. It belongs to
 * no consumer group, so nothing moves its partitions but its one calling thread. */
#ifndef LOADER_SOURCES_KAFKA_FETCHER_H
#define LOADER_SOURCES_KAFKA_FETCHER_H
#include "loader/sources/kafka/lane.h"

enum { MAX_LANES = 8 };

struct cursor {
    struct shard shard;
    int64_t committed; /* What the table holds. */
    int64_t cut;       /* Where the open window begins. */
    int64_t next;      /* After the last message that was handed out. */
    int64_t limit;     /* Where to stop, or NO_LIMIT. */
    int64_t end;       /* Of the partition, when last heard. */
    bool is_at_end;
    uint32_t skipped; /* Events to leave out of the first message. Set it before the first read. */
};

/* All zeros is closed. It must not move once open. */
struct fetcher {
    struct consumer *consumer; /* For questions to the brokers. */
    VEC(struct cursor) cursors;
    struct fingerprint *latest; /* For each topic. */

    const struct kafka_input *input;
    const struct warehouse *table;
    struct unpacking unpacking; /* A copy, since the lanes read ahead until they are closed. */
    struct dock dock;
    struct lane lanes[MAX_LANES];
    size_t open_count;
    size_t lane_count; /* In use. They take the cursors in turn. */
    size_t next_lane;  /* The first to be asked for a haul. */
    bool is_started;
};

/* Borrows its arguments. To be closed even after a failure. */
MUST_CHECK enum status fetcher_open(struct fetcher *fetcher, const struct kafka_input *input,
                                    const struct warehouse *table,
                                    const struct unpacking *unpacking, struct error *err);
void fetcher_close(struct fetcher *fetcher); /* Once all that it has read is freed. */
/* Forgets what was read, and starts on these partitions alone. `limits` may be empty. */
MUST_CHECK enum status fetcher_assign(struct fetcher *fetcher, const struct positions *starts,
                                      const struct positions *limits, struct error *err);

/* NULL unless the partition is assigned. */
struct cursor *fetcher_cursor(struct fetcher *fetcher, struct shard shard);
/* As a source's `read`. After a failure, the partitions must be assigned again. */
MUST_CHECK enum status fetcher_read(struct fetcher *fetcher, int millis, struct producer **out,
                                    struct error *err);

struct advances {
    VEC_MEMBERS(struct advance);
};

bool fetcher_has_window(const struct fetcher *fetcher);
/* Ends the open window, and replaces `out` with the partitions that moved in it. */
void fetcher_cut(struct fetcher *fetcher, struct advances *out);
void fetcher_mark_committed(struct fetcher *fetcher); /* Up to the last cut. */
/* Whether every partition is at its limit or, if it has none, at its end. */
bool fetcher_is_caught_up(const struct fetcher *fetcher);
/* The messages between a partition's committed offset and its end. */
int64_t fetcher_lag(struct fetcher *fetcher, struct cursor *cursor);
/* The fingerprint of a topic's last message since the previous call, or an empty one. */
struct fingerprint fetcher_take_fingerprint(struct fetcher *fetcher, size_t topic);
#endif
