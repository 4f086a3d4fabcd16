/* One HTTP/2 connection of a gRPC channel. libcurl makes the connection, with its proxy and its
 * TLS, and nghttp2 speaks the protocol: frames, flow control, pings and GOAWAY. libcurl's own
 * HTTP/2 client is not used, since it cannot send pings during a transfer. */
#ifndef NET_HTTP2_H
#define NET_HTTP2_H
#include "base/buf.h"
#include "net/grpc.h"
#include "net/transport.h"

#include <nghttp2/nghttp2.h>

/* It must not move once it is open. */
struct http2 {
    nghttp2_session *session; /* For submitting frames, which http2_exchange sends. */
    bool is_closed;
    struct error why_closed;
    int64_t last_moved_at; /* When bytes were last sent or received. */

    CURL *curl;
    struct transport transport;
    curl_socket_t socket;
    struct buf out; /* Frames that the socket has not taken yet, from `sent` on. */
    size_t sent;
    bool may_have_input; /* TLS may hold bytes that the socket no longer shows. */
    int64_t keepalive, last_heard_at, pinged_at;
};

/* A failure to connect leaves it closed. The callbacks get `http2` as their user data. */
void http2_open(struct http2 *http2, const char *url, struct grpc_timeouts timeouts,
                const nghttp2_session_callbacks *callbacks);
void http2_release(struct http2 *http2);
/* Sends and receives what it can without waiting, and runs the session's callbacks. */
void http2_exchange(struct http2 *http2);
/* Waits up to `micros` for more to exchange, and keeps the connection alive meanwhile. */
void http2_wait(struct http2 *http2, int64_t micros);
#endif
