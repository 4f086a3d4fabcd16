/* The failed events that are stored in one place, and what has become of each. One thread uses a
 * backlog at a time.
 *
 * A failed event is *settled* once a retry has loaded it, or has found that the table has its row.
 * Until then it is *pending*. The same event may be stored several times; it is counted once. */
#ifndef LOADER_BACKLOG_BACKLOG_H
#define LOADER_BACKLOG_BACKLOG_H
#include "loader/backlog/report.h"
#include "loader/config/options.h"
#include "loader/sources/chunk.h"
#include "loader/sources/files/listing.h"
#include "model/key_set.h"
#include "warehouse/warehouse.h"

/* The pending events that have failed for one reason. */
struct failure_cause {
    const char *text;
    const char *schema; /* The key of the schema that the events have failed on, or NULL. */
    int64_t count;
};

/* One stored line. */
struct backlog_item {
    struct row_key identity; /* The same for all copies of an event. */
    uint64_t checksum;       /* Of its bytes. */
    struct failure_cause *cause;
    int32_t day;     /* Of its collector_tstamp, or NO_DAY. */
    bool is_copy;    /* A later item is the same event. */
    bool is_damaged; /* It is no failed event, or is too large to be read whole. */
};

/* The items of the listing's file with the same index. */
struct backlog_file {
    size_t first, count;
};

struct backlog_counts {
    int64_t pending, settled, copies;
};

/* All zeros is empty. */
struct backlog {
    char *where;
    size_t max_event_bytes;
    struct listing listing;
    bool is_partial; /* Older files were left out. */
    VEC(struct backlog_file) files;
    VEC(struct backlog_item) items;
    struct key_set settled; /* Of identities. */
    struct map causes;      /* By text. */
    struct arena arena;
};

/* Reads the failed events at --bad, or else those in the table's usual place. Without a table
 * (NULL), all are pending. Replaces what `backlog` had. The table must outlive it.
 * STATUS_CONFLICT: a file was replaced meanwhile, and reading again can succeed. */
MUST_CHECK enum status backlog_read(struct backlog *backlog, const struct options *options,
                                    struct warehouse *table, struct error *err);
/* As backlog_read, but only as many of the last files by name as take about `bytes` to read. */
MUST_CHECK enum status backlog_read_newest(struct backlog *backlog, const struct options *options,
                                           struct warehouse *table, uint64_t bytes,
                                           struct error *err);
/* As backlog_read for `place`, or NULL for the usual one, but with all events pending. */
MUST_CHECK enum status backlog_read_files(struct backlog *backlog, const struct options *options,
                                          const char *place, const struct warehouse *table,
                                          struct error *err);
void backlog_release(struct backlog *backlog);

static inline bool backlog_is_settled(const struct backlog *backlog,
                                      const struct backlog_item *item)
{
    return key_set_flags(&backlog->settled, item->identity);
}

/* True for only one copy of a pending event. */
static inline bool backlog_is_pending(const struct backlog *backlog,
                                      const struct backlog_item *item)
{
    return !item->is_copy && !backlog_is_settled(backlog, item);
}

static inline void backlog_settle(struct backlog *backlog, const struct backlog_item *item)
{
    key_set_mark(&backlog->settled, item->identity, 1);
}

/* Also sets the `count` of each cause. */
struct backlog_counts backlog_count(struct backlog *backlog);

/* Gets the item with the index `item`, which is event number `event` of the chunk. */
typedef enum status backlog_visitor(void *context, size_t item, const struct chunk *chunk,
                                    size_t event, struct error *err);
/* Reads one file again, and visits all of its items. STATUS_CONFLICT: the file has changed. */
MUST_CHECK enum status backlog_visit_file(const struct backlog *backlog, size_t file,
                                          backlog_visitor *visit, void *context, struct error *err);
/* As backlog_visit_file, for the pending items of all files. */
MUST_CHECK enum status backlog_visit_pending(const struct backlog *backlog, backlog_visitor *visit,
                                             void *context, struct error *err);
#endif
