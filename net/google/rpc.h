/* Calls to one of Google's gRPC APIs, with the headers that they all take. */
#ifndef NET_GOOGLE_RPC_H
#define NET_GOOGLE_RPC_H
#include "net/google/credentials.h"
#include "net/grpc.h"

/* Both pointers are borrowed. */
struct google_api {
    const char *endpoint;            /* As grpc_channel_new takes it. */
    struct credentials *credentials; /* NULL for an emulator. */
    int64_t connect_timeout;
};

/* Starts zeroed but for `api`, and has no lock. */
struct google_client {
    struct google_api api;
    struct grpc_channel *channel;
    struct buf token;
    struct grpc_reply reply; /* The latest. */
};

struct google_method {
    const char *path;        /* As "/google.pubsub.v1.Subscriber/Pull". */
    const char *routing_key; /* The request's field that names the resource. Google routes by it. */
};

/* Closes the connection, which must have no calls. The next call makes a new one. */
void google_disconnect(struct google_client *client);

/* Fails only if there is no token. `deadline` is as for grpc_call_new. */
MUST_CHECK enum status google_call_new(struct google_client *client, struct google_method method,
                                       const char *resource, int64_t deadline,
                                       struct grpc_call **out, struct error *err);
/* As grpc_await, into the client's `reply`. If the token was refused, the next call gets a new
 * one. */
void google_await(struct google_client *client, struct grpc_call *call, int64_t deadline);
/* Sends one request and waits for the reply. Releases `request`. Fails only if there is no token.
 */
MUST_CHECK enum status google_ask(struct google_client *client, struct google_method method,
                                  const char *resource, struct buf *request, int64_t timeout,
                                  struct error *err);
#endif
