#include "warehouse/bigquery/stream/rpc.h"

#include "base/alloc.h"
#include "base/stop.h"
#include "base/version.h"

#include <grpc/byte_buffer_reader.h>
#include <grpc/grpc.h>
#include <grpc/grpc_security.h>
#include <grpc/support/log.h>
#include <stdio.h>

struct rpc_channel {
    grpc_channel *channel;
    grpc_completion_queue *queue;
};

struct rpc_call {
    grpc_call *call;
    grpc_completion_queue *queue;
    grpc_metadata *headers;
    size_t header_count;
    grpc_metadata_array reply_headers;
    grpc_byte_buffer *request; /* NULL unless a reply is awaited. */
    grpc_byte_buffer *reply;
    int64_t sent_at;
    bool has_begun;
};

static void drop_log_line(gpr_log_func_args *line)
{
    (void)line;
}

/* It is never shut down, which takes seconds. */
static void start_library(void)
{
    /* Failures reach the user as a call's status, in the format of the other messages. */
    if (!getenv("GRPC_VERBOSITY"))
        gpr_set_log_function(drop_log_line);
    grpc_init();
}

static grpc_arg integer_argument(char *name, int value)
{
    return (grpc_arg){GRPC_ARG_INTEGER, name, .value.integer = value};
}

struct rpc_channel *rpc_channel_new(const char *url)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);

    struct view host = view_of(url);
    bool plain = view_skip(&host, VIEW("http://"));
    view_skip(&host, VIEW("https://"));
    host.len = strcspn(host.data, "/");
    bool has_port = memchr(host.data, ':', host.len) && host.data[host.len - 1] != ']';
    char *target = xasprintf("dns:///%.*s%s", VIEW_ARG(host), plain && !has_port ? ":80" : "");

    grpc_arg arguments[] = {
        {GRPC_ARG_STRING, GRPC_ARG_PRIMARY_USER_AGENT_STRING, .value.string = "firn/" FIRN_VERSION},
        integer_argument(GRPC_ARG_KEEPALIVE_TIME_MS, 60000),
        integer_argument(GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, 32 << 20),
        integer_argument(GRPC_ARG_MAX_METADATA_SIZE, 1 << 20),
        integer_argument(GRPC_ARG_ENABLE_HTTP_PROXY, !plain),
        /* The caller does the retrying, with a new channel if it wants a new connection. */
        integer_argument(GRPC_ARG_ENABLE_RETRIES, 0),
        integer_argument(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1),
    };
    grpc_channel_credentials *credentials =
        plain ? grpc_insecure_credentials_create()
              : grpc_ssl_credentials_create(NULL, NULL, NULL, NULL);
    struct rpc_channel *channel = xmalloc(sizeof *channel);
    channel->channel = grpc_channel_create(target, credentials,
                                           &(grpc_channel_args){ARRAY_LEN(arguments), arguments});
    channel->queue = grpc_completion_queue_create_for_pluck(NULL);
    grpc_channel_credentials_release(credentials);
    free(target);
    return channel;
}

void rpc_channel_free(struct rpc_channel *channel)
{
    if (!channel)
        return;
    grpc_channel_destroy(channel->channel);
    grpc_completion_queue_shutdown(channel->queue);
    grpc_completion_queue_destroy(channel->queue);
    free(channel);
}

static gpr_timespec to_grpc_time(int64_t deadline)
{
    return gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC),
                        gpr_time_from_micros(deadline - clock_monotonic(), GPR_TIMESPAN));
}

struct rpc_call *rpc_call_new(struct rpc_channel *channel, const char *method,
                              const struct rpc_header *headers, size_t header_count,
                              int64_t deadline)
{
    struct rpc_call *call = xcalloc(1, sizeof *call);
    grpc_slice path = grpc_slice_from_copied_string(method);
    call->queue = channel->queue;
    call->call = grpc_channel_create_call(channel->channel, NULL, GRPC_PROPAGATE_DEFAULTS,
                                          call->queue, path, NULL, to_grpc_time(deadline), NULL);
    grpc_slice_unref(path);
    call->headers = xcalloc(header_count, sizeof *call->headers);
    for (const struct rpc_header *header = headers; header < headers + header_count; header++)
        if (header->value)
            call->headers[call->header_count++] =
                (grpc_metadata){.key = grpc_slice_from_copied_string(header->name),
                                .value = grpc_slice_from_copied_string(header->value)};
    return call;
}

/* Waits for the call's one batch of operations. False if the deadline or a stop signal made it
 * cancel the call. */
static bool complete(struct rpc_call *call, int64_t deadline)
{
    do {
        gpr_timespec until = to_grpc_time(MIN(deadline, clock_monotonic() + STOP_POLL_MICROS));
        if (grpc_completion_queue_pluck(call->queue, call, until, NULL).type == GRPC_OP_COMPLETE)
            return true;
    } while (clock_monotonic() < deadline && !stop_abandons_request(call->sent_at, call->sent_at));
    grpc_call_cancel_with_status(call->call, GRPC_STATUS_DEADLINE_EXCEEDED, "no answer in time",
                                 NULL);
    grpc_completion_queue_pluck(call->queue, call, gpr_inf_future(GPR_CLOCK_MONOTONIC), NULL);
    return false;
}

static void forget_exchange(struct rpc_call *call)
{
    grpc_byte_buffer_destroy(call->request);
    grpc_byte_buffer_destroy(call->reply);
    call->request = call->reply = NULL;
}

void rpc_call_free(struct rpc_call *call)
{
    if (!call)
        return;
    if (call->request)
        complete(call, 0);
    forget_exchange(call);
    grpc_call_unref(call->call);
    for (size_t i = 0; i < call->header_count; i++) {
        grpc_slice_unref(call->headers[i].key);
        grpc_slice_unref(call->headers[i].value);
    }
    grpc_metadata_array_destroy(&call->reply_headers);
    free(call->headers);
    free(call);
}

void rpc_send(struct rpc_call *call, struct buf *request, bool is_last)
{
    size_t len = request->len;
    grpc_slice slice = grpc_slice_new(buf_detach(request), len, free);
    call->request = grpc_raw_byte_buffer_create(&slice, 1);
    grpc_slice_unref(slice);

    grpc_op ops[5], *op = ops;
    if (!call->has_begun) {
        *op++ = (grpc_op){
            GRPC_OP_SEND_INITIAL_METADATA,
            .data.send_initial_metadata = {.count = call->header_count, .metadata = call->headers}};
        *op++ = (grpc_op){GRPC_OP_RECV_INITIAL_METADATA,
                          .data.recv_initial_metadata = {&call->reply_headers}};
    }
    *op++ = (grpc_op){GRPC_OP_SEND_MESSAGE, .data.send_message = {call->request}};
    *op++ = (grpc_op){GRPC_OP_RECV_MESSAGE, .data.recv_message = {&call->reply}};
    if (is_last)
        *op++ = (grpc_op){.op = GRPC_OP_SEND_CLOSE_FROM_CLIENT};
    call->has_begun = true;
    call->sent_at = clock_monotonic();
    /* Only a header that HTTP does not allow can make it refuse. */
    if (grpc_call_start_batch(call->call, ops, (size_t)(op - ops), call, NULL) != GRPC_CALL_OK)
        forget_exchange(call);
}

static struct view slice_view(const grpc_slice *slice)
{
    return (struct view){(const char *)GRPC_SLICE_START_PTR(*slice), GRPC_SLICE_LENGTH(*slice)};
}

static bool copy_message(grpc_byte_buffer *message, struct buf *out)
{
    grpc_byte_buffer_reader reader;
    if (!message || !grpc_byte_buffer_reader_init(&reader, message))
        return false;
    for (grpc_slice *slice; grpc_byte_buffer_reader_peek(&reader, &slice);)
        buf_add_view(out, slice_view(slice));
    grpc_byte_buffer_reader_destroy(&reader);
    return true;
}

static void read_ending(struct rpc_call *call, int64_t deadline, struct rpc_reply *reply)
{
    grpc_metadata_array trailers = {0};
    grpc_slice message = grpc_empty_slice();
    grpc_op op = {GRPC_OP_RECV_STATUS_ON_CLIENT,
                  .data.recv_status_on_client = {&trailers, &reply->code, &message, NULL}};
    if (grpc_call_start_batch(call->call, &op, 1, call, NULL) == GRPC_CALL_OK)
        complete(call, deadline);
    struct view text = slice_view(&message);
    if (reply->code == GRPC_STATUS_OK) {
        reply->code = GRPC_STATUS_UNAVAILABLE;
        text = VIEW("the call ended without an answer");
    }
    snprintf(reply->message, sizeof reply->message, "%.*s", VIEW_ARG(text));
    for (size_t i = 0; i < trailers.count; i++)
        if (view_is(slice_view(&trailers.metadata[i].key), "grpc-status-details-bin"))
            buf_add_view(&reply->body, slice_view(&trailers.metadata[i].value));
    grpc_slice_unref(message);
    grpc_metadata_array_destroy(&trailers);
}

void rpc_await(struct rpc_call *call, int64_t deadline, struct rpc_reply *reply)
{
    *reply = (struct rpc_reply){.body = reply->body};
    reply->body.len = 0;
    if (!call->request)
        grpc_call_cancel_with_status(call->call, GRPC_STATUS_UNAUTHENTICATED,
                                     "a header has characters that HTTP does not allow", NULL);
    if (!call->request || !complete(call, deadline) || !copy_message(call->reply, &reply->body))
        read_ending(call, deadline, reply);
    forget_exchange(call);
}
