/* How far in event time a stream has come in one topic, which tells replays what is safe to do.
 *
 * The newest event that was read says nothing of a partition that lags, least of all of another
 * instance's. So its time is noted together with the ends of all the topic's partitions, and counts
 * only once the table's offsets have passed those ends. */
#ifndef LOADER_SOURCES_KAFKA_WATERMARK_H
#define LOADER_SOURCES_KAFKA_WATERMARK_H
#include "loader/sources/kafka/fetcher.h"

/* Starts zeroed. */
struct watermark {
    struct positions ends; /* Of all the topic's partitions. */
    int64_t newest;        /* Among the topic's events that were read so far. */
    int64_t time;          /* What was newest when `ends` were noted; 0 if none are. */
};

/* Follows the partitions of `topic` among `all`. */
void watermark_start(struct watermark *watermark, const char *topic, const struct positions *all);
void watermark_release(struct watermark *watermark);
/* The event time for a commit of all that the fetcher has read, or 0 if there is no news. `newest`
 * is the newest event time in that commit, or 0. A broker or table that does not answer only delays
 * the news. */
int64_t watermark_after(struct watermark *watermark, int64_t newest, struct fetcher *fetcher,
                        struct warehouse *table);
#endif
