/* Cloud Storage's JSON API. A call's target is a path below the endpoint, or an upload's URL. */
#include "base/calendar.h"
#include "base/environment.h"
#include "base/json_members.h"
#include "base/json_write.h"
#include "base/uuid.h"
#include "net/google/credentials.h"
#include "storage/bucket/api.h"

#include <inttypes.h>

#define ENDPOINT "https://storage.googleapis.com"
#define SCOPE "https://www.googleapis.com/auth/devstorage.read_write"
#define TAG_KEY "firn-write"
#define BINARY "application/octet-stream"
#define TO_WRITE "storage.objects.create and storage.objects.delete"

enum { MAX_PAGE_BYTES = 16 << 20, HTTP_INCOMPLETE = 308, HTTP_CANCELLED = 499 };

static enum status gcs_open(struct bucket *bucket, const struct store_options *options,
                            struct error *err)
{
    (void)options;
    const char *host = environment_get("STORAGE_EMULATOR_HOST");
    if (!bucket->endpoint && host)
        bucket->endpoint =
            uri_scheme(host).len ? host : arena_printf(&bucket->arena, "http://%s", host);
    /* The user's own credentials never travel in the clear. */
    if (bucket->access || (bucket->endpoint && !view_is(uri_scheme(bucket->endpoint), "https")))
        return STATUS_OK;
    struct credentials *credentials;
    enum status status = credentials_open(NULL, SCOPE, &credentials, err);
    if (status == STATUS_OK) {
        bucket->own = credentials;
        bucket->access = access_cache_new(credentials_fetch, credentials);
    }
    return status;
}

static void gcs_close(struct bucket *bucket)
{
    credentials_free(bucket->own);
}

static void gcs_address(struct bucket *bucket, struct bucket_call *call,
                        const struct access *access, struct http_request *out)
{
    struct arena *arena = &call->arena;
    const char *payer = bucket->own ? credentials_quota_project(bucket->own) : NULL;
    const char **line = arena_new(arena, const char *, ARRAY_LEN(call->headers) + 2);
    out->headers = line;
    for (const char **header = call->headers; *header; header++)
        *line++ = *header;
    if (access->token.len)
        *line++ =
            arena_printf(arena, "authorization: Bearer %.*s", VIEW_ARG(buf_view(&access->token)));
    if (payer)
        *line = arena_printf(arena, "x-goog-user-project: %s", payer);
    const char *endpoint = bucket->endpoint ? bucket->endpoint : ENDPOINT;
    out->url = arena_printf(arena, "%s%s", *call->target == '/' ? endpoint : "", call->target);
}

/* Or NULL. For the caller to release. */
static json_t *answer_of(const struct bucket_call *call)
{
    return json_loadb(buf_view(&call->response.body).data, call->response.body.len, 0, NULL);
}

static void gcs_explain(struct bucket *bucket, struct bucket_call *call,
                        struct bucket_error *refusal, struct error *err)
{
    (void)bucket;
    json_t *answer = answer_of(call);
    const char *message = member_text(json_object_get(answer, "error"), "message");
    error_set(err, "%.500s", *message ? message : "the server refused");
    json_decref(answer);
    refusal->access_is_stale = call->response.code == 401;
    if (refusal->access_is_stale)
        error_hint(err, "check the Google credentials");
    if (call->response.code == 404)
        error_hint(err, "create the bucket, or correct its name");
}

static void aim(struct bucket *bucket, struct bucket_call *call, const char *name,
                const char *query)
{
    call->target = arena_printf(&call->arena, "/storage/v1/b/%s/o/%s%s", bucket->name,
                                call_escape(call, name), query);
}

static void aim_upload(struct bucket *bucket, struct bucket_call *call, const char *name,
                       const char *query)
{
    call->target = arena_printf(&call->arena, "/upload/storage/v1/b/%s/o?name=%s&%s", bucket->name,
                                call_escape(call, name), query);
}

static enum status gcs_put(struct bucket *bucket, const char *name, struct view body,
                           const char *tag, struct error *err)
{
    struct uuid boundary = uuid_random();
    struct buf form = BUF_INIT;
    buf_printf(&form, "--%s\r\nContent-Type: application/json; charset=UTF-8\r\n\r\n{\"name\":",
               boundary.text);
    buf_add_json_string(&form, view_of(name));
    if (tag)
        buf_printf(&form, ",\"metadata\":{\"" TAG_KEY "\":\"%s\"}", tag);
    buf_printf(&form, "}\r\n--%s\r\nContent-Type: " BINARY "\r\n\r\n", boundary.text);
    buf_add_view(&form, body);
    buf_printf(&form, "\r\n--%s--\r\n", boundary.text);

    struct bucket_call call = {.method = "POST",
                               .transfer = TRANSFER_CREATE,
                               .body = buf_view(&form),
                               .permission = TO_WRITE};
    aim_upload(bucket, &call, name,
               tag ? "uploadType=multipart&ifGenerationMatch=0" : "uploadType=multipart");
    call_add_header(&call, arena_printf(&call.arena, "content-type: multipart/related; boundary=%s",
                                        boundary.text));
    enum status status = call_send(bucket, &call, err);
    if (tag && call.response.code == 412)
        status = STATUS_CONFLICT;
    call_release(&call);
    buf_release(&form);
    return status;
}

static void gcs_prepare_get(struct bucket *bucket, const char *name, const char *etag,
                            struct bucket_call *call)
{
    aim(bucket, call, name,
        etag ? arena_printf(&call->arena, "?alt=media&generation=%s", call_escape(call, etag))
             : "?alt=media");
    call->permission = "storage.objects.get";
    /* Otherwise an object that is marked as gzip comes unpacked, and whole whatever the range. */
    call_add_header(call, "accept-encoding: gzip");
}

static const char *copy_member(struct arena *arena, const json_t *object, const char *key)
{
    return arena_string(arena, view_of(member_text(object, key)));
}

static bool read_object(struct arena *arena, const json_t *item, struct store_object *out)
{
    int64_t size = member_number(item, "size", 0);
    *out = (struct store_object){.key = copy_member(arena, item, "name"),
                                 .size_bytes = (uint64_t)size,
                                 .etag = copy_member(arena, item, "generation")};
    return *out->key && *out->etag && size >= 0 &&
           parse_timestamp(view_of(member_text(item, "updated")), TIME_RFC3339, &out->modified_at);
}

static enum status gcs_head(struct bucket *bucket, const char *name, struct arena *arena,
                            struct object_stat *out, struct error *err)
{
    struct bucket_call call = {
        .method = "GET", .expected = {404}, .permission = "storage.objects.get"};
    aim(bucket, &call, name, "");
    enum status status = call_send(bucket, &call, err);
    if (status == STATUS_OK && call.response.code != 404) {
        json_t *answer = answer_of(&call);
        struct store_object object;
        if (read_object(arena, answer, &object))
            *out = (struct object_stat){
                object.etag, object.size_bytes,
                copy_member(arena, json_object_get(answer, "metadata"), TAG_KEY)};
        else
            status = fail(err, STATUS_RETRY, "the answer does not describe an object");
        json_decref(answer);
    }
    call_release(&call);
    return status;
}

static bool read_page(const json_t *answer, struct listing_page *page)
{
    size_t i;
    const json_t *item;
    json_array_foreach (json_object_get(answer, "items"), i, item)
        if (!read_object(&page->arena, item, vec_next(page)))
            return false;
    json_array_foreach (json_object_get(answer, "prefixes"), i, item)
        if (json_is_string(item))
            vec_push(page,
                     (struct store_object){
                         .key = arena_string(&page->arena, view_of(json_string_value(item)))});
    if (*member_text(answer, "nextPageToken"))
        page->next_token = copy_member(&page->arena, answer, "nextPageToken");
    return !strcmp(member_text(answer, "kind"), "storage#objects");
}

static enum status gcs_list(struct bucket *bucket, const struct page_query *query,
                            struct listing_page *out, struct error *err)
{
    struct bucket_call call = {
        .method = "GET", .max_bytes = MAX_PAGE_BYTES, .permission = "storage.objects.list"};
    struct buf target = BUF_INIT;
    buf_printf(
        &target, "/storage/v1/b/%s/o?prefix=%s%s&fields=%s", bucket->name,
        call_escape(&call, query->prefix), query->is_shallow ? "&delimiter=%2F" : "",
        call_escape(&call, "kind,nextPageToken,prefixes,items(name,size,updated,generation)"));
    if (query->after)
        buf_printf(&target, "&startOffset=%s", call_escape(&call, query->after));
    if (query->token)
        buf_printf(&target, "&pageToken=%s", call_escape(&call, query->token));
    call.target = buf_string(&target);
    enum status status = call_send(bucket, &call, err);
    json_t *answer = answer_of(&call);
    if (status == STATUS_OK && !read_page(answer, out))
        status = fail(err, STATUS_RETRY, "the answer is not a whole Cloud Storage listing");
    json_decref(answer);
    buf_release(&target);
    call_release(&call);
    return status;
}

static enum status gcs_remove(struct bucket *bucket, const char *name, struct error *err)
{
    struct bucket_call call = {
        .method = "DELETE", .expected = {404}, .permission = "storage.objects.delete"};
    aim(bucket, &call, name, "");
    enum status status = call_send(bucket, &call, err);
    call_release(&call);
    return status;
}

static enum status gcs_begin(struct bucket *bucket, struct session *session, struct error *err)
{
    struct bucket_call call = {
        .method = "POST",
        .transfer = TRANSFER_CREATE,
        .headers = {"content-type: application/json", "x-upload-content-type: " BINARY},
        .body = VIEW("{}"),
        .permission = TO_WRITE};
    aim_upload(bucket, &call, session->name, "uploadType=resumable");
    enum status status = call_send(bucket, &call, err);
    const char *url =
        arena_string(&session->arena, http_header(buf_view(&call.answer_headers), "location"));
    if (status == STATUS_OK && !is_http_url(url))
        status = fail(err, STATUS_RETRY, "the answer has no URL to upload to");
    session->id = status == STATUS_OK ? url : NULL;
    call_release(&call);
    return status;
}

/* Sends `bytes` at the offset `*stored`, and sets `*stored` to how many bytes the server holds.
 * With no bytes, it only asks for that count. */
static enum status put_range(struct bucket *bucket, struct session *session, struct view bytes,
                             bool is_last, uint64_t *stored, bool *is_done, struct error *err)
{
    struct bucket_call call = {.method = "PUT",
                               .transfer = TRANSFER_PART,
                               .target = session->id,
                               .headers = {"content-type: " BINARY},
                               .body = bytes,
                               .expected = {HTTP_INCOMPLETE},
                               .permission = TO_WRITE};
    uint64_t end = *stored + bytes.len;
    const char *span =
        bytes.len ? arena_printf(&call.arena, "%" PRIu64 "-%" PRIu64, *stored, end - 1) : "*";
    const char *total = is_last ? arena_printf(&call.arena, "%" PRIu64, end) : "*";
    call_add_header(&call, arena_printf(&call.arena, "content-range: bytes %s/%s", span, total));
    enum status status = call_send(bucket, &call, err);
    struct view held = http_header(buf_view(&call.answer_headers), "range");
    int64_t last;
    *stored =
        view_skip(&held, VIEW("bytes=0-")) && parse_int64(held, &last) ? (uint64_t)last + 1 : 0;
    *is_done = status == STATUS_OK && call.response.code != HTTP_INCOMPLETE;
    call_release(&call);
    return status;
}

static enum status gcs_send(struct bucket *bucket, struct session *session, struct view part,
                            bool is_last, struct error *err)
{
    uint64_t start = session->sent_bytes, end = start + part.len, stored = start;
    bool is_done = false;
    enum status status = session->is_repeat
                             ? put_range(bucket, session, VIEW(""), false, &stored, &is_done, err)
                             : STATUS_OK;
    if (status == STATUS_OK && !is_done && stored >= start && stored <= end &&
        (is_last || stored < end))
        status = put_range(bucket, session, view_after(part, stored - start), is_last, &stored,
                           &is_done, err);
    if (status != STATUS_OK || (is_last ? is_done : !is_done && stored == end))
        return status;
    /* The server may keep only the beginning of a part; the next attempt sends the rest. */
    return fail(err, !is_done && stored >= start && stored <= end ? STATUS_RETRY : STATUS_FATAL,
                "the server holds %" PRIu64 " of the %" PRIu64 " bytes that were sent", stored,
                end);
}

static enum status gcs_cancel(struct bucket *bucket, struct session *session, struct error *err)
{
    struct bucket_call call = {.method = "DELETE",
                               .target = session->id,
                               .body = VIEW(""),
                               .expected = {HTTP_CANCELLED, 404, 410},
                               .permission = TO_WRITE};
    enum status status = call_send(bucket, &call, err);
    call_release(&call);
    return status;
}

const struct bucket_api gcs_api = {
    .schemes = {"gs"},
    .name_pattern = "BUCKET",
    .add_canonical_name = add_plain_bucket_name,
    .open = gcs_open,
    .close = gcs_close,
    .address = gcs_address,
    .explain = gcs_explain,
    .put = gcs_put,
    .prepare_get = gcs_prepare_get,
    .head = gcs_head,
    .list = gcs_list,
    .remove = gcs_remove,
    .begin = gcs_begin,
    .send = gcs_send,
    .cancel = gcs_cancel,
};
