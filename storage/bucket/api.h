/* What S3 and Cloud Storage each supply to make a store. A `name` is an object's whole name in its
 * bucket. An API does not retry, and its errors give the cause but not the object. */
#ifndef STORAGE_BUCKET_API_H
#define STORAGE_BUCKET_API_H
#include "base/arena.h"
#include "base/vec.h"
#include "net/http.h"
#include "storage/store.h"

#include <stdatomic.h>

struct bucket {
    struct store store;
    const struct bucket_api *api;
    struct arena arena;
    const char *name;
    const char *root; /* What precedes each key: "", or a path that ends in a slash. */
    struct retry_policy retry;
    struct http_client *http;
    const char *endpoint;        /* With no slash at the end; NULL for the cloud's own. */
    struct access_cache *access; /* NULL if requests are anonymous. */
    const char *headers[TRANSFERS][MAX_TRANSFER_HEADERS];
    atomic_bool honours_conditions;
    atomic_size_t held_bytes; /* By uploads. */
    void *own;                /* The API's. */
};

/* One request and its answer. */
struct bucket_call {
    const char *method;
    const char *target;                            /* What the API makes a URL of. */
    const char *headers[4 + MAX_TRANSFER_HEADERS]; /* Up to a NULL. */
    enum transfer transfer;                        /* Chooses the headers that the bucket adds. */
    struct view body;
    size_t max_bytes;       /* Of the answer, if that may be large. */
    long expected[3];       /* Codes beyond 2xx that are no failure. */
    const char *permission; /* For the hint, if access is denied. */

    struct http_response response;
    struct buf answer_headers;
    struct arena arena;
};

struct bucket_error {
    enum status status; /* The usual one for the code, until the API knows better. */
    bool access_is_stale;
    bool is_redirected; /* The API has learnt where to ask. */
};

/* A whole object, unless it has a `len`. */
struct byte_range {
    uint64_t offset;
    size_t len;
    const char *etag; /* Of the only version that will do, or NULL. */
};

struct object_stat {
    const char *etag; /* NULL if there is no such object. */
    uint64_t size_bytes;
    const char *tag; /* As it was created with, or "". */
};

struct page_query {
    const char *prefix;
    const char *after; /* Or NULL. A server may ignore it. */
    bool is_shallow;   /* Then folders come as objects whose names end in a slash. */
    const char *token; /* NULL for the first page. */
};

struct listing_page {
    VEC_MEMBERS(struct store_object);
    const char *next_token; /* NULL after the last page. */
    struct arena arena;
};

/* An upload in parts. */
struct session {
    const char *name;
    const char *id;
    uint64_t sent_bytes; /* Before the part at hand. */
    size_t sent_parts;
    bool is_repeat;   /* The part at hand has failed before. */
    struct buf notes; /* The API's. */
    struct arena arena;
};

struct bucket_api {
    const char *scheme;
    /* Sets `own`; and `endpoint` and `access`, unless the options have. */
    enum status (*open)(struct bucket *bucket, const struct store_options *options,
                        struct error *err);
    void (*close)(struct bucket *bucket); /* Also after `open` has failed. */
    /* Fills in the URL and the headers, from the call's arena. */
    void (*address)(struct bucket *bucket, struct bucket_call *call, const struct access *access,
                    struct http_request *out);
    /* Describes an answer with a code beyond 2xx. */
    void (*explain)(struct bucket *bucket, struct bucket_call *call, struct bucket_error *refusal,
                    struct error *err);

    /* With a `tag`, which it stores with the object, a taken name is STATUS_CONFLICT. */
    enum status (*put)(struct bucket *bucket, const char *name, struct view body, const char *tag,
                       struct error *err);
    /* Fills in `target`, `permission`, and headers for the stamp. */
    void (*prepare_get)(struct bucket *bucket, const char *name, const char *etag,
                        struct bucket_call *call);
    enum status (*head)(struct bucket *bucket, const char *name, struct arena *arena,
                        struct object_stat *out, struct error *err);
    enum status (*list)(struct bucket *bucket, const struct page_query *query,
                        struct listing_page *out, struct error *err);
    enum status (*remove)(struct bucket *bucket, const char *name, struct error *err);

    /* Sets `id`. */
    enum status (*begin)(struct bucket *bucket, struct session *session, struct error *err);
    /* The last part, which is not empty, makes the object appear. */
    enum status (*send)(struct bucket *bucket, struct session *session, struct view part,
                        bool is_last, struct error *err);
    enum status (*cancel)(struct bucket *bucket, struct session *session, struct error *err);
};

extern const struct bucket_api s3_api, gcs_api;

/* Asks a second time only if that was refused for stale credentials, or at the wrong address. */
MUST_CHECK enum status call_send(struct bucket *bucket, struct bucket_call *call,
                                 struct error *err);
void call_add_header(struct bucket_call *call, const char *header);
/* Escaped for a query, in the call's arena. */
const char *call_escape(struct bucket_call *call, const char *text);
void call_release(struct bucket_call *call);

/* Says, unless all is well, that the object `name` cannot be read or written. Returns `status`. */
enum status bucket_prefix_error(const struct bucket *bucket, const char *verb, const char *name,
                                enum status status, struct error *err);
/* For the caller to free. */
char *bucket_name_of(const struct bucket *bucket, const char *key);

/* These retry. */
MUST_CHECK enum status bucket_list(struct store *store, const char *folder, store_visitor *visit,
                                   void *context, struct error *err);
MUST_CHECK enum status bucket_walk(struct store *store, const char *prefix, const char *after,
                                   store_walker *visit, void *context, struct error *err);
MUST_CHECK enum status bucket_put(struct bucket *bucket, const char *name, struct view body,
                                  struct error *err);
struct upload *bucket_upload_new(struct bucket *bucket, const char *key);
#endif
