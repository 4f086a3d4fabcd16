#include "net/http.h"

#include "base/clock.h"
#include "base/uri.h"
#include "base/vec.h"
#include "base/version.h"
#include "net/transport.h"
#include "net/trust_store.h"

#include <ctype.h>
#include <stdatomic.h>

enum { MAX_REDIRECTS = 5, MAX_HEADER_BYTES = 256 * 1024 };

struct http_client {
    pthread_mutex_t lock;
    pthread_cond_t returned;
    VEC(CURL *) idle; /* Each handle holds its connections open. */
    int unborn;       /* Handles that may still be made. */
    /* Set once a stop signal has ended a request that got no response. Later requests, such as
     * those that delete a dropped window's files, then fail at once instead of waiting as long
     * again. */
    atomic_bool is_abandoned;
};

struct http_client *http_client_new(int max_connections)
{
    struct http_client *client = xcalloc(1, sizeof *client);
    pthread_mutex_init(&client->lock, NULL);
    pthread_cond_init(&client->returned, NULL);
    client->unborn = MAX(max_connections, 1);
    return client;
}

void http_client_free(struct http_client *client)
{
    if (!client)
        return;
    VEC_EACH (curl, &client->idle)
        curl_easy_cleanup(*curl);
    vec_release(&client->idle);
    pthread_cond_destroy(&client->returned);
    pthread_mutex_destroy(&client->lock);
    free(client);
}

static CURL *borrow_handle(struct http_client *client)
{
    pthread_mutex_lock(&client->lock);
    while (!client->idle.count && !client->unborn)
        pthread_cond_wait(&client->returned, &client->lock);
    if (!client->idle.count) {
        client->unborn--;
        vec_push(&client->idle, transport_handle_new());
    }
    CURL *curl = client->idle.items[--client->idle.count];
    pthread_mutex_unlock(&client->lock);
    return curl;
}

static void return_handle(struct http_client *client, CURL *curl)
{
    curl_easy_reset(curl);
    pthread_mutex_lock(&client->lock);
    vec_push(&client->idle, curl);
    pthread_cond_signal(&client->returned);
    pthread_mutex_unlock(&client->lock);
}

/* As "https://example.com:443", for the caller to free. NULL if the URL is malformed. */
static char *origin_of(const char *text)
{
    CURLU *url = xcheck(curl_url());
    char *scheme = NULL, *host = NULL, *port = NULL, *origin = NULL;
    if (!curl_url_set(url, CURLUPART_URL, text, 0) &&
        !curl_url_get(url, CURLUPART_SCHEME, &scheme, 0) &&
        !curl_url_get(url, CURLUPART_HOST, &host, 0) &&
        !curl_url_get(url, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT))
        origin = xasprintf("%s://%s:%s", scheme, host, port);
    curl_free(scheme);
    curl_free(host);
    curl_free(port);
    curl_url_cleanup(url);
    return origin;
}

static bool same_origin(const char *a, const char *b)
{
    char *first = origin_of(a), *second = origin_of(b);
    bool same = first && second && !strcasecmp(first, second);
    free(first);
    free(second);
    return same;
}

bool is_http_url(const char *text)
{
    char *origin = origin_of(text);
    bool valid = origin && (!strncasecmp(text, "http://", 7) || !strncasecmp(text, "https://", 8));
    free(origin);
    return valid;
}

void buf_add_public_url(struct buf *out, const char *url)
{
    const char *slashes = strstr(url, "://"), *rest = slashes ? slashes + 3 : url;
    buf_add_view(out, view_between(url, rest));
    const char *end = rest + strcspn(rest, "?#"), *at_sign = strrchr(rest, '@');
    /* An @ behind a ? may end a password or lie in a token, so neither side is safe to show. */
    if (at_sign && at_sign > end)
        buf_add_string(out, "...");
    else
        buf_add_view(out, view_between(at_sign ? at_sign + 1 : rest, end));
}

void buf_add_url_escaped(struct buf *out, struct view text)
{
    for (size_t i = 0; i < text.len; i++) {
        unsigned char c = (unsigned char)text.data[i];
        buf_printf(out, isalnum(c) || (c && strchr("-._~", c)) ? "%c" : "%%%02X", c);
    }
}

void buf_add_url_path(struct buf *out, struct view path)
{
    for (struct view step; view_split(&path, '/', &step);) {
        buf_add_url_escaped(out, step);
        buf_add_string(out, path.data ? "/" : "");
    }
}

void buf_add_url_unescaped(struct buf *out, struct view text)
{
    for (struct view word; view_split(&text, '+', &word);) {
        buf_add_percent_decoded(out, word);
        buf_add_string(out, text.data ? " " : "");
    }
}

struct view http_header(struct view headers, const char *name)
{
    size_t len = strlen(name);
    for (struct view line; view_split(&headers, '\n', &line);)
        if (line.len > len && line.data[len] == ':' && !strncasecmp(line.data, name, len))
            return view_trim(view_after(line, len + 1));
    return VIEW_NONE;
}

struct transfer {
    struct http_client *client;
    const struct http_request *request;
    struct http_response *response;
    int64_t deadline;
    struct transport transport;
};

static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    struct http_response *response = transfer->response;
    response->too_large = size * count > transfer->request->max_bytes - response->body.len;
    if (response->too_large)
        return 0;
    buf_add(&response->body, bytes, size * count);
    return size * count;
}

/* libcurl limits the length of each header line. This function limits their total. */
static size_t receive_header(char *bytes, size_t size, size_t count, void *context)
{
    struct buf *headers = context;
    if (headers->len > MAX_HEADER_BYTES)
        return 0;
    buf_add(headers, bytes, size * count);
    return size * count;
}

/* One request and its answer, which may be a redirect. */
static enum status exchange(CURL *curl, const char *url, struct transfer *transfer,
                            struct error *err)
{
    const struct http_request *request = transfer->request;
    struct http_response *response = transfer->response;
    /* Without this, libcurl waits for "100 Continue" before it sends a large body. */
    struct curl_slist *headers = xcheck(curl_slist_append(NULL, "Expect:"));
    if (request->headers && same_origin(url, request->url))
        for (const char *const *header = request->headers; *header; header++)
            headers = xcheck(curl_slist_append(headers, *header));
    long millis_left = (transfer->deadline - clock_monotonic()) / MICROS_PER_MILLI;

    transport_prepare(&transfer->transport, curl, url);
    if (!strncasecmp(url, "https://", 8))
        trust_store_lend(curl, transport_certificates());
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "firn/" FIRN_VERSION);
    curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, request->verbatim ? NULL : "");
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, MAX(millis_left, 1L));
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    if (request->stall_micros) {
        long seconds = request->stall_micros / MICROS_PER_SECOND;
        curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, seconds);
        curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, seconds);
        curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    }
    curl_easy_setopt(curl, CURLOPT_FRESH_CONNECT, (long)request->needs_new_connection);
    if (request->without_proxy)
        curl_easy_setopt(curl, CURLOPT_PROXY, "");
    if (request->answer_headers) {
        request->answer_headers->len = 0;
        curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, receive_header);
        curl_easy_setopt(curl, CURLOPT_HEADERDATA, request->answer_headers);
    }
    response->body.len = 0;
    response->too_large = false;
    CURLcode result =
        transfer->client->is_abandoned ? CURLE_ABORTED_BY_CALLBACK : curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &response->code);
    curl_slist_free_all(headers);

    if (result == CURLE_OK || response->too_large)
        return STATUS_OK;
    if (result == CURLE_ABORTED_BY_CALLBACK)
        transfer->client->is_abandoned = true;
    return transport_fail(&transfer->transport, result, err);
}

enum status http_get(struct http_client *client, const struct http_request *request,
                     struct http_response *response, struct error *err)
{
    CURL *curl = borrow_handle(client);
    struct transfer transfer = {client, request, response,
                                .deadline = clock_monotonic() + request->timeout_micros};
    enum status status = exchange(curl, request->url, &transfer, err);

    /* Followed here, because libcurl would send our headers to any host. */
    for (int redirects = 0; status == STATUS_OK; redirects++) {
        char *location = NULL;
        curl_easy_getinfo(curl, CURLINFO_REDIRECT_URL, &location);
        if (!location)
            break;
        location = xstrdup(location);
        if (redirects == MAX_REDIRECTS)
            status = fail(err, STATUS_SETUP, "more than %d redirects", MAX_REDIRECTS);
        else
            status = exchange(curl, location, &transfer, err);
        free(location);
    }
    return_handle(client, curl);
    return status;
}

enum status http_post(struct http_client *client, const struct http_request *request,
                      struct view body, struct http_response *response, struct error *err)
{
    return http_send(client, "POST", request, body, response, err);
}

enum status http_send(struct http_client *client, const char *method,
                      const struct http_request *request, struct view body,
                      struct http_response *response, struct error *err)
{
    CURL *curl = borrow_handle(client);
    struct transfer transfer = {client, request, response,
                                .deadline = clock_monotonic() + request->timeout_micros};
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method);
    /* The path may be signed, so libcurl must not normalise it. */
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    if (body.data) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body.data);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.len);
    }
    enum status status = exchange(curl, request->url, &transfer, err);
    return_handle(client, curl);
    return status;
}
