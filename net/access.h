/* What a cloud lets a request in by, and a cache that renews it before it expires. */
#ifndef NET_ACCESS_H
#define NET_ACCESS_H
#include "base/buf.h"
#include "base/error.h"

/* AWS has a key, and a token if the key is temporary. Google has only the token. All zeros is
 * anonymous. */
struct access {
    struct buf key_id, secret, token;
    int64_t expires_at; /* As clock_now counts; 0 for never. */
};

void access_release(struct access *access);

/* Makes one attempt to fill `out`, which starts zeroed. It is called from any thread, but by one
 * at a time for each cache. */
typedef enum status access_source(void *context, struct access *out, struct error *err);

struct access_cache; /* Thread-safe. */

/* Borrows `context`. Fetches nothing before the first use. */
struct access_cache *access_cache_new(access_source *fetch, void *context);
void access_cache_free(struct access_cache *cache); /* Accepts NULL. */
/* Replaces `out` with a copy. If renewal fails, the old access serves until it expires. */
MUST_CHECK enum status access_get(struct access_cache *cache, struct access *out,
                                  struct error *err);
/* A server has refused the access with this token, so the next one is fetched anew. */
void access_refused(struct access_cache *cache, struct view token);
#endif
