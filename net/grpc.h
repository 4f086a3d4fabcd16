/* A gRPC client. One thread uses a channel, and may have many calls open on it. Bytes move only
 * while that thread is inside one of these functions. The client never retries a call. */
#ifndef NET_GRPC_H
#define NET_GRPC_H
#include "net/grpc_response.h"

struct grpc_channel;
struct grpc_call;

/* Durations are in microseconds. */
struct grpc_timeouts {
    int64_t connect;
    /* After this much silence the client sends a ping, and gives the connection up if a third as
     * much again passes without an answer. Google's servers allow one ping a minute. */
    int64_t keepalive;
};

/* `url` is https://HOST[:PORT], or http:// for no TLS and no proxy. The channel connects when a
 * call needs it, and again whenever the server has closed the connection or has no room on it. */
struct grpc_channel *grpc_channel_new(const char *url, struct grpc_timeouts timeouts);
void grpc_channel_free(struct grpc_channel *channel); /* Free its calls first. Accepts NULL. */

struct grpc_header {
    const char *name, *value; /* Left out if the value is NULL. */
};

/* Deadlines are on the monotonic clock. `deadline` ends the whole call. A failure to connect is
 * reported by grpc_await. */
struct grpc_call *grpc_call_new(struct grpc_channel *channel, const char *method,
                                const struct grpc_header *headers, size_t header_count,
                                int64_t deadline);
void grpc_call_free(struct grpc_call *call); /* Cancels the call. Accepts NULL. */

/* Queues a message, starts to send it, and leaves `message` empty. */
void grpc_send(struct grpc_call *call, struct buf *message, bool is_last);
/* Waits a little, up to `micros`. Returns whether grpc_await has something to report. A caller that
 * may want to give the call up asks this first. */
bool grpc_poll(struct grpc_call *call, int64_t micros);
/* Waits for the call's next message, or for its end. Reaching `deadline` ends the call. */
void grpc_await(struct grpc_call *call, int64_t deadline, struct grpc_reply *reply);
#endif
