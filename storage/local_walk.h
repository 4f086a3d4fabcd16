/* Walking the files below a local store's root, and the etags that tell a file's versions apart. */
#ifndef STORAGE_LOCAL_WALK_H
#define STORAGE_LOCAL_WALK_H
#include "storage/store.h"

#include <sys/stat.h>

struct local_etag {
    char text[64];
};

/* Replay's ledger stores these, so the form must not change. */
struct local_etag local_etag_of(const struct stat *file);
/* The store's `walk`. */
MUST_CHECK enum status local_walk(struct store *store, const char *prefix, const char *after,
                                  store_walker *visit, void *context, struct error *err);
#endif
