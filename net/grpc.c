#include "net/grpc.h"

#include "base/stop.h"
#include "base/vec.h"
#include "base/version.h"
#include "net/http2.h"

#include <inttypes.h>

enum { MAX_TIMEOUT_MILLIS = 99999999 }; /* The header allows eight digits. */

/* Shared by the channel, while this is its current connection, and by each call that is on it. */
struct connection {
    struct http2 http2;
    size_t users;
};

struct grpc_channel {
    char *url;
    struct grpc_timeouts timeouts;
    nghttp2_session_callbacks *callbacks;
    struct connection *current; /* For new calls; or NULL. */
};

struct request {
    uint8_t prefix[GRPC_PREFIX_BYTES];
    struct buf message;
};

struct grpc_call {
    struct connection *connection;
    int32_t stream_id; /* 0 unless the stream is open. */
    int64_t deadline, last_sent_at;

    VEC(struct request) requests; /* Those that are not sent whole, oldest first. */
    size_t sent;                  /* Of the oldest, with its prefix. */
    bool has_last_request;
    struct grpc_response response;
};

/* NULL for a call that was freed. */
static struct grpc_call *call_of(nghttp2_session *session, int32_t stream_id)
{
    return nghttp2_session_get_stream_user_data(session, stream_id);
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_len, const uint8_t *value, size_t value_len, uint8_t flags,
                     void *context)
{
    (void)flags, (void)context;
    struct grpc_call *call = call_of(session, frame->hd.stream_id);
    if (call)
        grpc_response_add_header(&call->response, (struct view){(const char *)name, name_len},
                                 (struct view){(const char *)value, value_len});
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t stream_id, const uint8_t *data,
                   size_t len, void *context)
{
    (void)flags, (void)context;
    struct grpc_call *call = call_of(session, stream_id);
    if (call)
        grpc_response_add_data(&call->response, (struct view){(const char *)data, len});
    return 0;
}

/* A server may end a call while the client's half of the stream is still open. */
static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    (void)context;
    struct grpc_call *call = call_of(session, frame->hd.stream_id);
    bool can_end = frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA;
    if (call && can_end && frame->hd.flags & NGHTTP2_FLAG_END_STREAM)
        grpc_response_end(&call->response);
    return 0;
}

/* As gRPC's specification maps them. A stream that GOAWAY left unserved counts as refused. */
static enum grpc_code code_of_reset(uint32_t error)
{
    switch (error) {
    case NGHTTP2_REFUSED_STREAM:
        return GRPC_UNAVAILABLE;
    case NGHTTP2_CANCEL:
        return GRPC_CANCELLED;
    case NGHTTP2_ENHANCE_YOUR_CALM:
        return GRPC_RESOURCE_EXHAUSTED;
    case NGHTTP2_INADEQUATE_SECURITY:
        return GRPC_PERMISSION_DENIED;
    default:
        return GRPC_INTERNAL;
    }
}

static int on_stream_close(nghttp2_session *session, int32_t stream_id, uint32_t error,
                           void *context)
{
    (void)context;
    struct grpc_call *call = call_of(session, stream_id);
    if (call) {
        grpc_response_fail(&call->response, code_of_reset(error), "the stream was reset with %s",
                           nghttp2_http2_strerror(error));
        call->stream_id = 0;
    }
    return 0;
}

/* Copies the next bytes of the oldest request, and drops the request once it is sent whole. */
static size_t take_request_bytes(struct grpc_call *call, uint8_t *out, size_t room)
{
    struct request *request = call->requests.items;
    struct view rest =
        call->sent < GRPC_PREFIX_BYTES
            ? view_after((struct view){(const char *)request->prefix, GRPC_PREFIX_BYTES},
                         call->sent)
            : view_after(buf_view(&request->message), call->sent - GRPC_PREFIX_BYTES);
    size_t len = MIN(rest.len, room);
    memcpy(out, rest.data, len);
    call->sent += len;
    if (call->sent == GRPC_PREFIX_BYTES + request->message.len) {
        buf_release(&request->message);
        memmove(request, request + 1, --call->requests.count * sizeof *request);
        call->sent = 0;
    }
    return len;
}

/* nghttp2 asks for no more than the server's window allows. */
static ssize_t fill_frame(nghttp2_session *session, int32_t stream_id, uint8_t *out, size_t room,
                          uint32_t *flags, nghttp2_data_source *source, void *context)
{
    (void)source, (void)context;
    struct grpc_call *call = call_of(session, stream_id);
    size_t len = 0;
    while (call && call->requests.count && len < room)
        len += take_request_bytes(call, out + len, room - len);
    if (call && call->has_last_request && !call->requests.count)
        *flags |= NGHTTP2_DATA_FLAG_EOF;
    return len ? (ssize_t)len : NGHTTP2_ERR_DEFERRED;
}

struct grpc_channel *grpc_channel_new(const char *url, struct grpc_timeouts timeouts)
{
    struct grpc_channel *channel = xmalloc(sizeof *channel);
    *channel = (struct grpc_channel){.url = xstrdup(url), .timeouts = timeouts};
    if (nghttp2_session_callbacks_new(&channel->callbacks))
        xcheck(NULL);
    nghttp2_session_callbacks_set_on_header_callback(channel->callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(channel->callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(channel->callbacks, on_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(channel->callbacks, on_stream_close);
    return channel;
}

static void connection_leave(struct connection *connection)
{
    if (!connection || --connection->users)
        return;
    http2_release(&connection->http2);
    free(connection);
}

void grpc_channel_free(struct grpc_channel *channel)
{
    if (!channel)
        return;
    connection_leave(channel->current);
    nghttp2_session_callbacks_del(channel->callbacks);
    free(channel->url);
    free(channel);
}

/* A call beyond the server's limit of streams would wait for another to end, perhaps for ever. */
static bool has_room(struct connection *connection)
{
    struct http2 *http2 = &connection->http2;
    http2_exchange(http2); /* It may have been closed while it was idle. */
    size_t calls = connection->users - 1;
    return !http2->is_closed && nghttp2_session_check_request_allowed(http2->session) &&
           calls < nghttp2_session_get_remote_settings(http2->session,
                                                       NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
}

static struct connection *connection_join(struct grpc_channel *channel)
{
    if (!channel->current || !has_room(channel->current)) {
        connection_leave(channel->current);
        channel->current = xmalloc(sizeof *channel->current);
        channel->current->users = 1;
        http2_open(&channel->current->http2, channel->url, channel->timeouts, channel->callbacks);
    }
    channel->current->users++;
    return channel->current;
}

static bool is_printable_ascii(const char *text)
{
    while (*text >= ' ' && *text <= '~')
        text++;
    return !*text;
}

static nghttp2_nv header_field(const char *name, const char *value)
{
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), 0};
}

static void open_stream(struct grpc_call *call, const char *url, const char *method,
                        const struct grpc_header *headers, size_t header_count)
{
    int64_t millis = (call->deadline - clock_monotonic()) / MICROS_PER_MILLI + 1;
    char timeout[32];
    snprintf(timeout, sizeof timeout, "%" PRId64 "m", MAX(MIN(millis, MAX_TIMEOUT_MILLIS), 1));
    VEC(nghttp2_nv) fields = {0};
    vec_push(&fields, header_field(":method", "POST"));
    vec_push(&fields, header_field(":scheme", strncmp(url, "http:", 5) ? "https" : "http"));
    vec_push(&fields, header_field(":path", method));
    vec_push(&fields, header_field(":authority", strrchr(url, '/') + 1));
    vec_push(&fields, header_field("te", "trailers"));
    vec_push(&fields, header_field("grpc-timeout", timeout));
    vec_push(&fields, header_field("content-type", "application/grpc"));
    vec_push(&fields, header_field("user-agent", "firn/" FIRN_VERSION));
    for (const struct grpc_header *header = headers; header < headers + header_count; header++) {
        if (header->value && !is_printable_ascii(header->value))
            grpc_response_fail(&call->response, GRPC_UNAUTHENTICATED,
                               "a header has characters that HTTP does not allow");
        else if (header->value)
            vec_push(&fields, header_field(header->name, header->value));
    }
    int32_t id = call->response.has_ended
                     ? 0
                     : nghttp2_submit_request(
                           call->connection->http2.session, NULL, fields.items, fields.count,
                           &(nghttp2_data_provider){.read_callback = fill_frame}, call);
    if (id < 0)
        grpc_response_fail(&call->response, GRPC_UNAVAILABLE, "%s", nghttp2_strerror(id));
    call->stream_id = MAX(id, 0);
    vec_release(&fields);
}

struct grpc_call *grpc_call_new(struct grpc_channel *channel, const char *method,
                                const struct grpc_header *headers, size_t header_count,
                                int64_t deadline)
{
    struct grpc_call *call = xmalloc(sizeof *call);
    *call = (struct grpc_call){.last_sent_at = clock_monotonic(), .deadline = deadline};
    call->connection = connection_join(channel);
    open_stream(call, channel->url, method, headers, header_count);
    return call;
}

static void cancel_stream(struct grpc_call *call)
{
    struct http2 *http2 = &call->connection->http2;
    if (!call->stream_id)
        return;
    nghttp2_session_set_stream_user_data(http2->session, call->stream_id, NULL);
    nghttp2_submit_rst_stream(http2->session, 0, call->stream_id, NGHTTP2_CANCEL);
    call->stream_id = 0;
    http2_exchange(http2);
}

void grpc_call_free(struct grpc_call *call)
{
    if (!call)
        return;
    cancel_stream(call);
    connection_leave(call->connection);
    VEC_EACH (request, &call->requests)
        buf_release(&request->message);
    vec_release(&call->requests);
    grpc_response_release(&call->response);
    free(call);
}

void grpc_send(struct grpc_call *call, struct buf *message, bool is_last)
{
    struct request request = {.message = *message};
    *message = BUF_INIT;
    for (size_t i = GRPC_PREFIX_BYTES - 1, len = request.message.len; i > 0; i--, len >>= 8)
        request.prefix[i] = (uint8_t)len;
    vec_push(&call->requests, request);
    call->has_last_request = is_last;
    call->last_sent_at = clock_monotonic();
    if (call->stream_id)
        nghttp2_session_resume_data(call->connection->http2.session, call->stream_id);
    http2_exchange(&call->connection->http2);
}

bool grpc_poll(struct grpc_call *call, int64_t micros)
{
    struct http2 *http2 = &call->connection->http2;
    if (!http2->is_closed && !grpc_response_has_next(&call->response)) {
        http2_wait(http2, micros);
        http2_exchange(http2);
    }
    return http2->is_closed || grpc_response_has_next(&call->response) ||
           clock_monotonic() >= call->deadline;
}

void grpc_await(struct grpc_call *call, int64_t deadline, struct grpc_reply *reply)
{
    struct http2 *http2 = &call->connection->http2;
    deadline = MIN(deadline, call->deadline);
    for (http2_exchange(http2); !grpc_response_next(&call->response, reply);
         http2_exchange(http2)) {
        int64_t left = deadline - clock_monotonic();
        if (http2->is_closed)
            grpc_response_fail(&call->response, GRPC_UNAVAILABLE, "%.400s", http2->why_closed.text);
        else if (left <= 0 || stop_abandons_request(call->last_sent_at,
                                                    MAX(call->last_sent_at, http2->last_moved_at)))
            grpc_response_fail(&call->response, GRPC_DEADLINE_EXCEEDED, "no answer in time");
        else
            http2_wait(http2, MIN(left, STOP_POLL_MICROS));
    }
    if (reply->code != GRPC_OK)
        cancel_stream(call);
}
