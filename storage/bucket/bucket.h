/* A store in an S3 or Cloud Storage bucket. */
#ifndef STORAGE_BUCKET_BUCKET_H
#define STORAGE_BUCKET_BUCKET_H
#include "base/arena.h"
#include "storage/store.h"

/* Whether its scheme is that of a bucket. */
bool is_bucket_uri(const char *where);
MUST_CHECK enum status bucket_open(const char *where, const struct store_options *options,
                                   struct store **out, struct error *err);

/* For input, which must outlast a fault: these two retry in full. `store` is a bucket. */

/* Gives the size and the stamp, which is NULL if there is no such object. */
MUST_CHECK enum status bucket_head(struct store *store, const char *key, struct arena *arena,
                                   struct store_object *out, struct error *err);
/* As read_range, but fails if the object no longer has this stamp. */
MUST_CHECK enum status bucket_read_version(struct store *store, const char *key, const char *etag,
                                           uint64_t offset, size_t len, struct buf *out,
                                           struct error *err);
#endif
