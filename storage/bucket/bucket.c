#include "storage/bucket/bucket.h"

#include "base/calendar.h"
#include "base/log.h"
#include "base/uuid.h"
#include "storage/bucket/api.h"

#include <inttypes.h>

#define USUAL_RETRY ((struct retry_policy){.delay_micros = MICROS_PER_SECOND, .attempts = 5})

enum { MAX_CONNECTIONS = 64, MAX_OBJECT_BYTES = INT32_MAX };

/* A short retry policy, since even a healthy cloud fails a request now and then. Outages are left
 * to the caller. */
static struct retry briefly(const struct bucket *bucket)
{
    return (struct retry){.policy = {.delay_micros = bucket->retry.delay_micros / 10,
                                     .attempts = MIN(bucket->retry.attempts, 3)}};
}

static struct retry patiently(const struct bucket *bucket)
{
    return (struct retry){.policy = bucket->retry};
}

char *bucket_name_of(const struct bucket *bucket, const char *key)
{
    return xasprintf("%s%s", bucket->root, key);
}

/* libcurl repeats a request by itself if an idle connection breaks, so even a first attempt can
 * conflict with its own write. The object's tag shows whether the write was ours. */
static enum status create_once(struct bucket *bucket, const char *name, struct view body,
                               struct error *err)
{
    struct uuid tag = uuid_random();
    enum status status = bucket->api->put(bucket, name, body, tag.text, err);
    if (status != STATUS_CONFLICT)
        return status;
    struct arena arena = ARENA_INIT;
    struct object_stat seen = {0};
    status = bucket->api->head(bucket, name, &arena, &seen, err);
    if (status == STATUS_OK && (!seen.etag || strcmp(seen.tag, tag.text) != 0))
        status = fail(err, STATUS_CONFLICT, "it exists already");
    arena_release(&arena);
    return status;
}

/* A server that ignores the condition would let one writer's commit replace another's. */
static enum status probe(struct bucket *bucket, struct error *err)
{
    char *name = xasprintf("%s.%s.tmp", bucket->root, uuid_random().text);
    enum status status = create_once(bucket, name, VIEW("first"), err);
    if (status != STATUS_OK)
        goto out;
    status = bucket->api->put(bucket, name, VIEW("second"), "second", err);
    if (status == STATUS_OK) {
        status = fail(err, STATUS_SETUP,
                      "the server overwrites an object when it is asked to "
                      "create it only if it is absent, so commits could be lost");
        error_hint(err, "use a server that has conditional writes, gs:// for Cloud Storage, or an "
                        "Iceberg REST catalog");
    } else if (status == STATUS_CONFLICT) {
        bucket->honours_conditions = true;
        status = STATUS_OK;
    }
    struct error left = ERROR_INIT;
    if (bucket_prefix_error(bucket, "remove", name, bucket->api->remove(bucket, name, &left),
                            &left) != STATUS_OK)
        log_failure(LOG_WARNING, &left);
out:
    free(name);
    return status;
}

static enum status bucket_create(struct store *store, const char *key, struct view body,
                                 struct error *err)
{
    struct bucket *bucket = (struct bucket *)store;
    char *name = bucket_name_of(bucket, key);
    enum status status = bucket->honours_conditions ? STATUS_OK : probe(bucket, err);
    if (status == STATUS_OK)
        status = create_once(bucket, name, body, err);
    bucket_prefix_error(bucket, "create", name, status, err);
    free(name);
    return status;
}

static enum status bucket_replace(struct store *store, const char *key, struct view body,
                                  struct error *err)
{
    struct bucket *bucket = (struct bucket *)store;
    char *name = bucket_name_of(bucket, key);
    enum status status = bucket_put(bucket, name, body, err);
    free(name);
    return status;
}

static enum status bucket_upload(struct store *store, const char *key, struct upload **out,
                                 struct error *err)
{
    (void)err;
    *out = bucket_upload_new((struct bucket *)store, key);
    return STATUS_OK;
}

static enum status check_range(const struct bucket_call *call, struct byte_range range,
                               struct error *err)
{
    long code = call->response.code;
    size_t len = code == 416 ? 0 : call->response.body.len;
    if (range.etag && (code == 404 || code == 412))
        return fail(err, STATUS_FATAL, "it was changed or removed after it was listed");
    if (code == 404)
        return fail(err, STATUS_SETUP, "there is no such object");
    if (len > range.len || (code == 200 && range.offset))
        return fail(err, STATUS_FATAL, "the server does not honour ranges");
    if (len < range.len)
        return fail(err, STATUS_FATAL, "it is cut short: it has no byte %" PRIu64,
                    range.offset + len);
    return STATUS_OK;
}

static enum status get_once(struct bucket *bucket, const char *key, struct byte_range range,
                            struct buf *out, bool *found, struct error *err)
{
    char *name = bucket_name_of(bucket, key);
    struct bucket_call call = {.method = "GET",
                               .transfer = TRANSFER_READ,
                               .max_bytes = MAX_OBJECT_BYTES,
                               .expected = {404}};
    bucket->api->prepare_get(bucket, name, range.etag, &call);
    if (range.len) {
        call_add_header(&call, arena_printf(&call.arena, "range: bytes=%" PRIu64 "-%" PRIu64,
                                            range.offset, range.offset + range.len - 1));
        call.max_bytes = range.len;
        call.expected[1] = 416;
        call.expected[2] = range.etag ? 412 : 0;
    }
    enum status status = call_send(bucket, &call, err);
    if (status == STATUS_OK && range.len)
        status = check_range(&call, range, err);
    *found = status == STATUS_OK && call.response.code != 404;
    if (*found)
        buf_add_view(out, buf_view(&call.response.body));
    bucket_prefix_error(bucket, "read", name, status, err);
    call_release(&call);
    free(name);
    return status;
}

static enum status get(struct bucket *bucket, struct retry retry, const char *key,
                       struct byte_range range, struct buf *out, bool *found, struct error *err)
{
    enum status status;
    do
        status = get_once(bucket, key, range, out, found, err);
    while (retry_again(&retry, status, err));
    return status;
}

static enum status bucket_read(struct store *store, const char *key, struct buf *out, bool *found,
                               struct error *err)
{
    struct bucket *bucket = (struct bucket *)store;
    return get(bucket, briefly(bucket), key, (struct byte_range){0}, out, found, err);
}

static enum status bucket_read_range(struct store *store, const char *key, uint64_t offset,
                                     size_t len, struct buf *out, struct error *err)
{
    struct bucket *bucket = (struct bucket *)store;
    struct byte_range range = {offset, len, NULL};
    bool found;
    return len ? get(bucket, briefly(bucket), key, range, out, &found, err) : STATUS_OK;
}

static enum status bucket_read_version(struct store *store, const char *key, const char *etag,
                                       uint64_t offset, size_t len, struct buf *out,
                                       struct error *err)
{
    struct bucket *bucket = (struct bucket *)store;
    struct byte_range range = {offset, len, etag};
    bool found;
    return get(bucket, patiently(bucket), key, range, out, &found, err);
}

static enum status head(struct bucket *bucket, struct retry retry, const char *key,
                        struct arena *arena, struct object_stat *out, struct error *err)
{
    const char *name = arena_printf(arena, "%s%s", bucket->root, key);
    *out = (struct object_stat){0};
    enum status status;
    do {
        status = bucket->api->head(bucket, name, arena, out, err);
        bucket_prefix_error(bucket, "look for", name, status, err);
    } while (retry_again(&retry, status, err));
    return status;
}

static enum status bucket_exists(struct store *store, const char *key, bool *found,
                                 struct error *err)
{
    struct bucket *bucket = (struct bucket *)store;
    struct arena arena = ARENA_INIT;
    struct object_stat seen;
    enum status status = head(bucket, briefly(bucket), key, &arena, &seen, err);
    *found = seen.etag;
    arena_release(&arena);
    return status;
}

static enum status bucket_head(struct store *store, const char *key, struct arena *arena,
                               struct store_object *out, struct error *err)
{
    struct bucket *bucket = (struct bucket *)store;
    struct object_stat seen;
    enum status status = head(bucket, patiently(bucket), key, arena, &seen, err);
    *out = (struct store_object){.key = key, .size_bytes = seen.size_bytes, .etag = seen.etag};
    return status;
}

static enum status bucket_remove(struct store *store, const char *key, struct error *err)
{
    struct bucket *bucket = (struct bucket *)store;
    struct retry retry = briefly(bucket);
    char *name = bucket_name_of(bucket, key);
    enum status status;
    do
        status = bucket_prefix_error(bucket, "remove", name, bucket->api->remove(bucket, name, err),
                                     err);
    while (retry_again(&retry, status, err));
    free(name);
    return status;
}

static void bucket_close(struct store *store)
{
    struct bucket *bucket = (struct bucket *)store;
    access_cache_free(bucket->access);
    if (bucket->api->close)
        bucket->api->close(bucket);
    http_client_free(bucket->http);
    arena_release(&bucket->arena);
    free(bucket);
}

static bool takes_uri(const char *where)
{
    return bucket_api_for(where);
}

static enum status check_endpoint(struct bucket *bucket, struct error *err)
{
    if (!is_http_url(bucket->endpoint) || strpbrk(bucket->endpoint, "@?#"))
        return fail(err, STATUS_USAGE,
                    "the endpoint for %s:// must be an http:// or https:// URL, "
                    "with no password and no query",
                    bucket->api->schemes[0]);
    struct view url = view_of(bucket->endpoint);
    while (url.data[url.len - 1] == '/')
        url.len--;
    bucket->endpoint = arena_string(&bucket->arena, url);
    return STATUS_OK;
}

static enum status bucket_open(const char *where, const struct store_options *options,
                               struct store **out, struct error *err)
{
    static const struct store_ops ops = {
        .create = bucket_create,
        .replace = bucket_replace,
        .upload = bucket_upload,
        .read = bucket_read,
        .read_range = bucket_read_range,
        .exists = bucket_exists,
        .list = bucket_list,
        .walk = bucket_walk,
        .head = bucket_head,
        .read_version = bucket_read_version,
        .remove = bucket_remove,
        .check_write = bucket_check_write,
        .close = bucket_close,
    };
    struct retry_policy retry = options->retry.attempts ? options->retry : USUAL_RETRY;
    struct bucket *bucket = xmalloc(sizeof *bucket);
    *bucket = (struct bucket){
        .store.ops = &ops,
        .api = bucket_api_for(where),
        .retry = {.delay_micros = retry.delay_micros, .attempts = retry.attempts},
        .http = http_client_new(MAX_CONNECTIONS),
        .endpoint = options->endpoint,
    };
    for (enum transfer transfer = 0; transfer < TRANSFERS; transfer++)
        for (size_t i = 0; i < MAX_TRANSFER_HEADERS && options->headers[transfer][i]; i++)
            bucket->headers[transfer][i] =
                arena_string(&bucket->arena, view_of(options->headers[transfer][i]));
    if (options->fetch_access)
        bucket->access = access_cache_new(options->fetch_access, options->access_context);
    enum status status = bucket_read_uri(bucket, where, err);
    if (status == STATUS_OK)
        status = bucket->api->open(bucket, options, err);
    if (status == STATUS_OK && bucket->endpoint)
        status = check_endpoint(bucket, err);
    bucket->honours_conditions = !bucket->endpoint; /* A cloud's own endpoint needs no probe. */
    if (status == STATUS_OK)
        *out = &bucket->store;
    else
        bucket_close(&bucket->store);
    return status;
}

const struct store_driver bucket_driver = {takes_uri, bucket_open};
