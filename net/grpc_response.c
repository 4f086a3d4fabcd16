#include "net/grpc_response.h"

#include "base/base64.h"
#include "base/number.h"
#include "base/uri.h"

#include <stdarg.h>
#include <stdio.h>

enum { HTTP_OK = 200, MAX_UNREAD_BYTES = 2 * GRPC_MAX_REPLY_BYTES };

void grpc_response_release(struct grpc_response *response)
{
    buf_release(&response->bytes);
    buf_release(&response->ending.body);
}

void grpc_response_fail(struct grpc_response *response, enum grpc_code code, const char *format,
                        ...)
{
    if (response->has_ended)
        return;
    struct grpc_reply *ending = &response->ending;
    va_list args;
    va_start(args, format);
    vsnprintf(ending->message, sizeof ending->message, format, args);
    va_end(args);
    ending->code = code;
    ending->body.len = 0;
    response->has_ended = true;
}

static void set_message(struct grpc_reply *ending, struct view escaped)
{
    struct buf text = BUF_INIT;
    buf_add_percent_decoded(&text, view_head(escaped, 3 * sizeof ending->message));
    snprintf(ending->message, sizeof ending->message, "%s", buf_string(&text));
    buf_release(&text);
}

void grpc_response_add_header(struct grpc_response *response, struct view name, struct view value)
{
    struct grpc_reply *ending = &response->ending;
    int64_t number;
    if (response->has_ended)
        return;
    if (view_is(name, ":status")) {
        response->http_status =
            parse_int64(value, &number) && number > 0 && number < 1000 ? (int)number : 0;
    } else if (view_is(name, "content-type")) {
        response->is_grpc = view_starts(value, VIEW("application/grpc"));
    } else if (view_is(name, "grpc-status")) {
        bool is_known =
            parse_int64(value, &number) && number >= 0 && number <= GRPC_UNAUTHENTICATED;
        ending->code = is_known ? (enum grpc_code)number : GRPC_UNKNOWN;
        response->has_status = true;
    } else if (view_is(name, "grpc-message")) {
        set_message(ending, value);
    } else if (view_is(name, "grpc-status-details-bin")) {
        ending->body.len = 0;
        if (!base64_decode(value, &ending->body))
            ending->body.len = 0; /* The code and the message still tell what happened. */
    }
}

void grpc_response_add_data(struct grpc_response *response, struct view data)
{
    /* Any other body is a proxy's error page. */
    if (response->has_ended || response->http_status != HTTP_OK || !response->is_grpc)
        return;
    struct buf *bytes = &response->bytes;
    if (response->taken && response->taken >= bytes->len / 2) {
        bytes->len -= response->taken;
        memmove(bytes->data, bytes->data + response->taken, bytes->len);
        response->taken = 0;
    }
    if (bytes->len - response->taken + data.len > MAX_UNREAD_BYTES)
        grpc_response_fail(response, GRPC_RESOURCE_EXHAUSTED,
                           "the server sent more than %d bytes that nobody asked for",
                           MAX_UNREAD_BYTES);
    else
        buf_add_view(bytes, data);
}

/* As gRPC's specification maps them, for a proxy that answers in place of the server. */
static enum grpc_code code_of_http_status(int status)
{
    switch (status) {
    case 400:
        return GRPC_INTERNAL;
    case 401:
        return GRPC_UNAUTHENTICATED;
    case 403:
        return GRPC_PERMISSION_DENIED;
    case 404:
        return GRPC_UNIMPLEMENTED;
    case 429:
    case 502:
    case 503:
    case 504:
        return GRPC_UNAVAILABLE;
    default:
        return GRPC_UNKNOWN;
    }
}

void grpc_response_end(struct grpc_response *response)
{
    if (!response->has_status)
        grpc_response_fail(response, code_of_http_status(response->http_status),
                           "the answer has HTTP status %d, and no gRPC status",
                           response->http_status);
    else if (response->ending.code == GRPC_OK)
        grpc_response_fail(response, GRPC_UNAVAILABLE, "the call ended without an answer");
    response->has_ended = true;
}

/* Nothing after a message that cannot be read can be trusted, the server's status included. */
static void reject_message(struct grpc_response *response, enum grpc_code code, const char *why)
{
    response->has_ended = false;
    response->bytes.len = response->taken = 0;
    grpc_response_fail(response, code, "the server sent a message that %s", why);
}

static bool peek_message(struct grpc_response *response, struct view *out)
{
    if (response->bytes.len - response->taken < GRPC_PREFIX_BYTES)
        return false;
    struct view unread = view_after(buf_view(&response->bytes), response->taken);
    size_t len = 0;
    for (size_t i = 1; i < GRPC_PREFIX_BYTES; i++)
        len = len << 8 | (unsigned char)unread.data[i];
    if (unread.data[0]) {
        reject_message(response, GRPC_INTERNAL, "is compressed, which was not asked for");
    } else if (len > GRPC_MAX_REPLY_BYTES) {
        reject_message(response, GRPC_RESOURCE_EXHAUSTED, "is larger than 32 MiB");
    } else if (unread.len - GRPC_PREFIX_BYTES >= len) {
        *out = (struct view){unread.data + GRPC_PREFIX_BYTES, len};
        return true;
    }
    return false;
}

bool grpc_response_has_next(struct grpc_response *response)
{
    struct view bytes;
    return peek_message(response, &bytes) || response->has_ended;
}

bool grpc_response_next(struct grpc_response *response, struct grpc_reply *reply)
{
    struct buf body = reply->body;
    struct view bytes;
    if (peek_message(response, &bytes)) {
        response->taken += GRPC_PREFIX_BYTES + bytes.len;
        *reply = (struct grpc_reply){0};
    } else if (response->has_ended) {
        *reply = response->ending;
        bytes = buf_view(&response->ending.body);
    } else {
        return false;
    }
    reply->body = body;
    reply->body.len = 0;
    buf_add_view(&reply->body, bytes);
    return true;
}
