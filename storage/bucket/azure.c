/* Azure's Blob API, which also serves Data Lake accounts. A bucket is a container, and a call's
 * target is the path and query below it. */
#include "base/clock.h"
#include "net/azure/credentials.h"
#include "net/azure/shared_key.h"
#include "net/azure/storage_account.h"
#include "net/xml.h"
#include "storage/bucket/azure_listing.h"

#include <strings.h>
#include <time.h>

#define SCOPE "https://storage.azure.com/.default"
#define VERSION "x-ms-version: 2023-11-03"
#define TAG_HEADER "x-ms-meta-firn_write" /* Azure refuses a hyphen in the name. */
#define BINARY "content-type: application/octet-stream"
#define NEEDS(role, letter)                                                                        \
    "the role 'Storage Blob Data " role "', or a SAS with the permission '" letter "'"
#define TO_WRITE NEEDS("Contributor", "w")
/* Ids must be base64 of one length, which any eight digits are. */
#define BLOCK_ID "%08zu"

/* A page has up to 5,000 blobs, and each may have 8 KiB of metadata. */
enum { MAX_PAGE_BYTES = 64 << 20 };

struct azure {
    struct azure_account account;
    const char *container;
    const char *usual_endpoint;
};

static bool azure_add_canonical_name(struct buf *out, struct view name)
{
    struct azure_container container;
    if (!azure_container_parse(name, &container))
        return false;
    buf_printf(out, "%.*s@%.*s.dfs.%.*s", VIEW_ARG(container.name), VIEW_ARG(container.account),
               VIEW_ARG(container.domain));
    return true;
}

static enum status choose_login(struct bucket *bucket, struct azure_account *account,
                                struct error *err)
{
    if (account->key || account->sas) {
        bucket->access = access_cache_new(azure_account_access, account);
        /* This needs no request, so a malformed key or SAS is refused at once. */
        struct access access = {0};
        enum status status = access_get(bucket->access, &access, err);
        access_release(&access);
        return status;
    }
    /* A token opens every account that the identity may use, so it never travels in the clear. */
    if (bucket->endpoint && !view_is(uri_scheme(bucket->endpoint), "https"))
        return STATUS_OK;
    bucket->access = access_cache_new(azure_find_access, (void *)SCOPE);
    return azure_check_login(err);
}

static enum status azure_open(struct bucket *bucket, const struct store_options *options,
                              struct error *err)
{
    struct arena *arena = &bucket->arena;
    struct azure *azure = bucket->own = arena_new(arena, struct azure, 1);
    struct azure_container container;
    if (!azure_container_parse(view_of(bucket->name), &container))
        abort(); /* azure_add_canonical_name has accepted this name. */
    azure->container = arena_string(arena, container.name);
    azure->usual_endpoint = arena_printf(arena, "https://%.*s.blob.%.*s",
                                         VIEW_ARG(container.account), VIEW_ARG(container.domain));
    enum status status =
        azure_account_find(arena, container.account, options->endpoint, &azure->account, err);
    bucket->endpoint = azure->account.endpoint;
    return status != STATUS_OK || bucket->access ? status
                                                 : choose_login(bucket, &azure->account, err);
}

static void azure_address(struct bucket *bucket, struct bucket_call *call,
                          const struct access *access, struct http_request *out)
{
    const struct azure *azure = bucket->own;
    struct arena *arena = &call->arena;
    out->url = arena_printf(arena, "%s/%s%s%s",
                            bucket->endpoint ? bucket->endpoint : azure->usual_endpoint,
                            azure->container, *call->target == '?' ? "" : "/", call->target);

    char date[64];
    time_t now = clock_now() / MICROS_PER_SECOND;
    strftime(date, sizeof date, HTTP_DATE, gmtime_r(&now, &(struct tm){0}));
    const char **line = arena_new(arena, const char *, ARRAY_LEN(call->headers) + 3);
    out->headers = line;
    for (const char **header = call->headers; *header; header++)
        *line++ = *header;
    *line++ = VERSION;
    *line++ = arena_printf(arena, "x-ms-date: %s", date);

    struct view token = buf_view(&access->token);
    if (access->key_id.len)
        *line = azure_sign(arena, call->method, out, call->body.len, access);
    else if (view_skip(&token, VIEW("?")))
        out->url = arena_printf(arena, "%s%c%.*s", out->url, strchr(call->target, '?') ? '&' : '?',
                                VIEW_ARG(token));
    else if (token.len)
        *line = arena_printf(arena, "authorization: Bearer %.*s", VIEW_ARG(token));
}

static const struct node *error_of(struct bucket_call *call)
{
    return node_get(xml_parse(&call->arena, buf_view(&call->response.body)), "Error");
}

static void azure_explain(struct bucket *bucket, struct bucket_call *call,
                          struct bucket_error *refusal, struct error *err)
{
    static const struct {
        const char *code;
        bool access_is_stale;
        const char *hint;
    } known[] = {
        {"ContainerNotFound", false, "create the container, or correct its name"},
        {"AuthenticationFailed", true,
         "check the account's key, or the SAS and its expiry, and this machine's clock"},
        {"InvalidAuthenticationInfo", true, "check that the identity is in the account's tenant"},
        {"AuthorizationFailure", true,
         "check the key or the SAS, and that the account's firewall admits this machine"},
        {"KeyBasedAuthenticationNotPermitted", false,
         "unset the account's key or SAS, and log in with an identity"},
        {"BlobArchived", false, "rehydrate the blob from the archive tier first"},
        {"SnapshotsPresent", false, "delete the blob's snapshots first"},
    };
    const struct azure *azure = bucket->own;
    const struct node *error = error_of(call);
    const char *code = xml_text(error, "Code"), *message = xml_text(error, "Message");
    /* The other elements stay unread, since they can quote a signature. */
    error_set(err, "%.80s%s%.*s", *code ? code : "the server refused", *message ? ": " : "",
              (int)MIN(strcspn(message, "\r\n"), 500), message);

    long http = call->response.code;
    /* Azure also answers 404 for a missing container, and to a caller without credentials. */
    if (http == 404 && strcmp(code, "BlobNotFound") != 0) {
        refusal->status = STATUS_SETUP;
        error_hint(err, "check the account's name and its endpoint");
    }
    refusal->access_is_stale = http == 401;
    for (size_t i = 0; i < ARRAY_LEN(known); i++) {
        if (!strcmp(code, known[i].code)) {
            refusal->access_is_stale = known[i].access_is_stale;
            error_hint(err, "%s", known[i].hint);
        }
    }
    bool is_denied = http == 401 || http == 403;
    if (!bucket->access && (is_denied || !strcmp(code, "ResourceNotFound")))
        error_hint(err, "set the account's key or a SAS, since an http:// endpoint gets no token");
    if (is_denied)
        error_hint(err, "%sin the container '%s', Firn needs %s",
                   *err->hint ? arena_printf(&call->arena, "%s; ", err->hint) : "",
                   azure->container, call->permission);
}

static enum status azure_put(struct bucket *bucket, const char *name, struct view body,
                             const char *tag, struct error *err)
{
    struct bucket_call call = {.method = "PUT",
                               .headers = {BINARY, "x-ms-blob-type: BlockBlob"},
                               .transfer = TRANSFER_CREATE,
                               .body = body,
                               .permission = TO_WRITE};
    call_aim(&call, name, "");
    if (tag) {
        call_add_header(&call, "if-none-match: *");
        call_add_header(&call, arena_printf(&call.arena, TAG_HEADER ": %s", tag));
    }
    enum status status = call_send(bucket, &call, err);
    /* Azure's manual promises 412 for a name that is taken, but the service answers 409. */
    if (tag && status != STATUS_OK &&
        (call.response.code == 412 ||
         !strcmp(xml_text(error_of(&call), "Code"), "BlobAlreadyExists")))
        status = STATUS_CONFLICT;
    call_release(&call);
    return status;
}

static void azure_prepare_get(struct bucket *bucket, const char *name, const char *etag,
                              struct bucket_call *call)
{
    (void)bucket;
    call_aim(call, name, "");
    call->permission = NEEDS("Reader", "r");
    if (etag && *etag)
        call_add_header(call, arena_printf(&call->arena, "if-match: \"%s\"", etag));
}

/* Uses a GET of one byte, since an error response to HEAD has no body with the reason. */
static enum status azure_head(struct bucket *bucket, const char *name, struct arena *arena,
                              struct object_stat *out, struct error *err)
{
    struct bucket_call call = {
        .method = "GET", .headers = {"range: bytes=0-0"}, .expected = {404, 416}};
    azure_prepare_get(bucket, name, NULL, &call);
    enum status status = call_send(bucket, &call, err);
    /* The blob is empty. Only a read without a range shows whether it stands for a folder. */
    if (status == STATUS_OK && call.response.code == 416) {
        call.headers[0] = NULL;
        status = call_send(bucket, &call, err);
    }
    const char *is_folder = arena_string(
        &call.arena, http_header(buf_view(&call.answer_headers), "x-ms-meta-hdi_isfolder"));
    if (status == STATUS_OK && strcasecmp(is_folder, "true") != 0)
        status = call_read_stat(&call, TAG_HEADER, arena, out, err);
    call_release(&call);
    return status;
}

/* This version of the API cannot start a listing after a name. */
static enum status azure_list(struct bucket *bucket, const struct page_query *query,
                              struct listing_page *out, struct error *err)
{
    struct bucket_call call = {
        .method = "GET", .max_bytes = MAX_PAGE_BYTES, .permission = NEEDS("Reader", "l")};
    struct buf target = BUF_INIT;
    buf_printf(&target, "?restype=container&comp=list&include=metadata%s",
               query->is_shallow ? "&delimiter=%2F" : "");
    if (*query->prefix)
        buf_printf(&target, "&prefix=%s", call_escape(&call, query->prefix));
    if (query->token)
        buf_printf(&target, "&marker=%s", call_escape(&call, query->token));
    call.target = buf_string(&target);
    enum status status = call_send(bucket, &call, err);
    if (status == STATUS_OK && !azure_read_listing(buf_view(&call.response.body), out))
        status = fail(err, STATUS_RETRY, "the answer is not a whole Azure listing");
    buf_release(&target);
    call_release(&call);
    return status;
}

static enum status azure_remove(struct bucket *bucket, const char *name, struct error *err)
{
    struct bucket_call call = {
        .method = "DELETE", .expected = {404}, .permission = NEEDS("Contributor", "d")};
    call_aim(&call, name, "");
    enum status status = call_send(bucket, &call, err);
    call_release(&call);
    return status;
}

static enum status commit_blocks(struct bucket *bucket, const char *name, size_t count,
                                 struct error *err)
{
    struct buf list = BUF_INIT;
    buf_add_string(&list, "<?xml version=\"1.0\" encoding=\"utf-8\"?><BlockList>");
    for (size_t i = 0; i < count; i++)
        buf_printf(&list, "<Latest>" BLOCK_ID "</Latest>", i);
    buf_add_string(&list, "</BlockList>");
    struct bucket_call call = {.method = "PUT",
                               .headers = {"content-type: application/xml"},
                               .transfer = TRANSFER_CREATE,
                               .body = buf_view(&list),
                               .permission = TO_WRITE};
    call_aim(&call, name, "?comp=blocklist");
    enum status status = call_send(bucket, &call, err);
    call_release(&call);
    buf_release(&list);
    return status;
}

/* Azure has no sessions: blocks gather under the blob's name until they are committed. */
static enum status azure_begin(struct bucket *bucket, struct session *session, struct error *err)
{
    (void)bucket, (void)err;
    session->id = session->name;
    return STATUS_OK;
}

static enum status azure_send(struct bucket *bucket, struct session *session, struct view part,
                              bool is_last, struct error *err)
{
    struct bucket_call call = {.method = "PUT",
                               .headers = {BINARY},
                               .transfer = TRANSFER_PART,
                               .body = part,
                               .permission = TO_WRITE};
    call_aim(&call, session->name,
             arena_printf(&call.arena, "?comp=block&blockid=" BLOCK_ID, session->sent_parts));
    enum status status = call_send(bucket, &call, err);
    call_release(&call);
    if (status == STATUS_OK && is_last)
        status = commit_blocks(bucket, session->name, session->sent_parts + 1, err);
    return status;
}

/* Deleting a blob also drops its uncommitted blocks. */
static enum status azure_cancel(struct bucket *bucket, struct session *session, struct error *err)
{
    return azure_remove(bucket, session->name, err);
}

const struct bucket_api azure_api = {
    .schemes = {"abfss", "abfs", "wasbs", "wasb"},
    .name_pattern = "CONTAINER@ACCOUNT.dfs.core.windows.net",
    .add_canonical_name = azure_add_canonical_name,
    .keeps_scheme = true,
    .open = azure_open,
    .address = azure_address,
    .explain = azure_explain,
    .put = azure_put,
    .prepare_get = azure_prepare_get,
    .head = azure_head,
    .list = azure_list,
    .remove = azure_remove,
    .begin = azure_begin,
    .send = azure_send,
    .cancel = azure_cancel,
};
