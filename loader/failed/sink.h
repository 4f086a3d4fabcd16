/* Where failed events go. A sink has no lock. */
#ifndef LOADER_FAILED_SINK_H
#define LOADER_FAILED_SINK_H
#include "base/checklist.h"
#include "storage/store.h"

/* For a table that has no folder of its own for failed events. */
#define DEFAULT_FAILED_FILE "failed-events.jsonl"

enum { SMALL_FAILED_EVENT_BYTES = 1000 }; /* Any broker or service takes one of this size. */

struct sink {
    const struct sink_ops *ops;
    const char *name; /* For messages. */
};

struct sink_ops {
    /* Copies one failed event. */
    enum status (*add)(struct sink *sink, struct view event, struct error *err);
    /* On STATUS_OK, all that was added is durable. */
    enum status (*flush)(struct sink *sink, struct error *err);
    /* Drops the events added since the last flush, as far as it can, because they will be read
     * again. */
    void (*discard)(struct sink *sink);
    void (*close)(struct sink *sink); /* Frees `sink` too. */
    /* For `firn check`: tries what storing an event needs, and stores none. */
    void (*check)(struct sink *sink, struct checklist *list);
};

/* Opens a sink that appends JSON lines to one file. If `where` is a folder or a URI, or ends in a
 * slash, the sink makes new files in that folder instead. Nothing is created until an event
 * fails. */
MUST_CHECK enum status file_sink_open(const char *where, struct retry_policy retry,
                                      struct sink **out, struct error *err);
/* A sink that makes new files under `prefix` in a store that is already open, such as a table's
 * store with its own credentials. Borrows `store` and `prefix`. Never returns NULL. */
struct sink *folder_sink_new(struct store *store, const char *prefix, const char *name);
#endif
