/* Where failed events go. A sink has no lock. */
#ifndef LOADER_FAILED_SINK_H
#define LOADER_FAILED_SINK_H
#include "loader/config/settings.h"
#include "storage/store.h"

struct sink {
    const struct sink_ops *ops;
    const char *name; /* For messages. */
};

struct sink_ops {
    /* Copies one failed event. */
    enum status (*add)(struct sink *sink, struct view event, struct error *err);
    /* On STATUS_OK, all that was added is durable. */
    enum status (*flush)(struct sink *sink, struct error *err);
    /* Forgets what it can of the events since the last flush, as they will be read again. */
    void (*discard)(struct sink *sink);
    void (*close)(struct sink *sink); /* Frees `sink` too. */
};

/* Appends JSON lines to one file; or, if `where` is a folder, a URI or ends in a slash, makes new
 * files in it. Nothing is created until an event fails. */
MUST_CHECK enum status file_sink_open(const char *where, struct retry_policy retry,
                                      struct sink **out, struct error *err);
/* Makes new files behind `prefix` in a store that has credentials of its own, as a table's may.
 * Borrows both. Never returns NULL. */
struct sink *folder_sink_new(struct store *store, const char *prefix, const char *name);
#endif
