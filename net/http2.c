#include "net/http2.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/environment.h"

#include <openssl/ssl.h>
#include <poll.h>

enum { SEND_BYTES = 256 * 1024, RECEIVE_BYTES = 32 * 1024, WINDOW_BYTES = 4 << 20 };
/* So that a server that never stops sending cannot keep the caller from its deadline. */
enum { MAX_READS_AT_ONCE = 64 };

/* libcurl would run its own HTTP/2 on the connection if it had offered "h2" itself. */
static CURLcode offer_http2(CURL *curl, void *tls, void *context)
{
    (void)curl, (void)context;
    static const unsigned char protocols[] = {2, 'h', '2'};
    return SSL_CTX_set_alpn_protos(tls, protocols, sizeof protocols) ? CURLE_OUT_OF_MEMORY
                                                                     : CURLE_OK;
}

/* Release 0.1.0 used libgrpc, which has variables of its own. They keep their meaning. */
static void follow_libgrpc_variables(CURL *curl)
{
    const char *proxy = environment_get("grpc_proxy");
    if (!proxy && !environment_get("https_proxy") && !environment_get("HTTPS_PROXY"))
        proxy = environment_get("http_proxy");
    if (proxy)
        curl_easy_setopt(curl, CURLOPT_PROXY, proxy);
    if (environment_get("no_grpc_proxy"))
        curl_easy_setopt(curl, CURLOPT_NOPROXY, environment_get("no_grpc_proxy"));
    if (environment_get("GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"))
        curl_easy_setopt(curl, CURLOPT_CAINFO, environment_get("GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"));
}

static CURLcode connect_to(struct http2 *http2, const char *url, int64_t timeout)
{
    CURL *curl = http2->curl = transport_handle_new();
    transport_prepare(&http2->transport, curl, url);
    follow_libgrpc_variables(curl);
    if (view_starts(view_of(url), VIEW("http://")))
        curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_CONNECT_ONLY, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)MAX(timeout / MICROS_PER_MILLI, 1));
    curl_easy_setopt(curl, CURLOPT_SSL_ENABLE_ALPN, 0L);
    CURLcode result = curl_easy_setopt(curl, CURLOPT_SSL_CTX_FUNCTION, offer_http2);
    if (!result)
        result = curl_easy_perform(curl);
    return result ? result : curl_easy_getinfo(curl, CURLINFO_ACTIVESOCKET, &http2->socket);
}

static void check_transport(struct http2 *http2, CURLcode result)
{
    if (result == CURLE_OK || result == CURLE_AGAIN)
        return;
    transport_fail(&http2->transport, result, &http2->why_closed);
    http2->is_closed = true;
}

static void close_for(struct http2 *http2, const char *why)
{
    if (!http2->is_closed)
        error_set(&http2->why_closed, "%s", why);
    http2->is_closed = true;
}

void http2_open(struct http2 *http2, const char *url, struct grpc_timeouts timeouts,
                const nghttp2_session_callbacks *callbacks)
{
    static const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, WINDOW_BYTES},
    };
    *http2 = (struct http2){.keepalive = timeouts.keepalive};
    if (nghttp2_session_client_new(&http2->session, callbacks, http2) ||
        nghttp2_submit_settings(http2->session, 0, settings, ARRAY_LEN(settings)) ||
        nghttp2_session_set_local_window_size(http2->session, 0, 0, WINDOW_BYTES))
        xcheck(NULL);
    check_transport(http2, connect_to(http2, url, timeouts.connect));
    http2->last_heard_at = http2->last_moved_at = clock_monotonic();
}

void http2_release(struct http2 *http2)
{
    nghttp2_session_del(http2->session);
    curl_easy_cleanup(http2->curl);
    buf_release(&http2->out);
}

/* Gathers frames, so that one write takes many. False if there is nothing to send. */
static bool gather_frames(struct http2 *http2)
{
    if (http2->sent < http2->out.len)
        return true; /* TLS needs the same bytes again after a write that would have blocked. */
    http2->out.len = http2->sent = 0;
    while (http2->out.len < SEND_BYTES) {
        const uint8_t *frame;
        ssize_t len = nghttp2_session_mem_send(http2->session, &frame);
        if (len < 0)
            close_for(http2, nghttp2_strerror((int)len));
        if (len <= 0)
            break;
        buf_add(&http2->out, frame, (size_t)len);
    }
    return http2->out.len > 0;
}

static void send_frames(struct http2 *http2)
{
    while (!http2->is_closed && gather_frames(http2)) {
        size_t len = 0;
        CURLcode result = curl_easy_send(http2->curl, http2->out.data + http2->sent,
                                         http2->out.len - http2->sent, &len);
        check_transport(http2, result);
        if (result != CURLE_OK)
            return;
        http2->sent += len;
        http2->last_moved_at = clock_monotonic();
    }
}

/* False if it stopped before the socket was empty. */
static bool receive_frames(struct http2 *http2)
{
    for (int reads = 0; reads < MAX_READS_AT_ONCE && !http2->is_closed; reads++) {
        uint8_t bytes[RECEIVE_BYTES];
        size_t len = 0;
        CURLcode result = curl_easy_recv(http2->curl, bytes, sizeof bytes, &len);
        check_transport(http2, result);
        if (result != CURLE_OK)
            return true;
        http2->last_heard_at = http2->last_moved_at = clock_monotonic();
        http2->pinged_at = 0;
        if (!len)
            close_for(http2, "the server closed the connection");
        else if (nghttp2_session_mem_recv(http2->session, bytes, len) < 0)
            close_for(http2, "the server does not speak HTTP/2 as it should");
    }
    return http2->is_closed;
}

/* Receiving comes first, so that a server's last words are read before a write can fail. */
void http2_exchange(struct http2 *http2)
{
    http2->may_have_input = !receive_frames(http2);
    send_frames(http2);
    if (!nghttp2_session_want_read(http2->session) && !nghttp2_session_want_write(http2->session))
        close_for(http2, "the server ended the connection, or does not speak HTTP/2");
}

void http2_wait(struct http2 *http2, int64_t micros)
{
    int64_t now = clock_monotonic();
    if (http2->pinged_at &&
        now - MAX(http2->pinged_at, http2->last_moved_at) > http2->keepalive / 3) {
        close_for(http2, "the server did not answer a ping");
    } else if (!http2->pinged_at && now - http2->last_heard_at > http2->keepalive) {
        http2->pinged_at = now;
        nghttp2_submit_ping(http2->session, 0, NULL);
    } else if (!http2->may_have_input) {
        struct pollfd socket = {http2->socket,
                                POLLIN | (http2->sent < http2->out.len ? POLLOUT : 0), 0};
        poll(&socket, 1, (int)(MAX(micros, 0) / MICROS_PER_MILLI) + 1);
    }
}
