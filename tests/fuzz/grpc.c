/* What a server sends on a gRPC call. Each line is a step, and its first byte says which: a header,
 * data, the end of the stream, or the client's next read. */
#include "net/grpc_response.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct grpc_response response = {0};
    struct grpc_reply reply = {0};
    struct view rest = {(const char *)data, size}, step, name;
    while (view_split(&rest, '\n', &step)) {
        if (view_skip(&step, VIEW("h")) && view_split(&step, ' ', &name))
            grpc_response_add_header(&response, name, step.data ? step : VIEW(""));
        else if (view_skip(&step, VIEW("d")))
            grpc_response_add_data(&response, step);
        else if (view_is(step, "e"))
            grpc_response_end(&response);
        else if (grpc_response_next(&response, &reply))
            REQUIRE(reply.body.len <= size && reply.code <= GRPC_UNAUTHENTICATED);
    }

    /* A call that has ended never leaves its reader waiting, and never ends in GRPC_OK. */
    grpc_response_end(&response);
    size_t messages = 0;
    do
        REQUIRE(grpc_response_next(&response, &reply) && messages++ <= size / GRPC_PREFIX_BYTES);
    while (reply.code == GRPC_OK);
    grpc_response_release(&response);
    buf_release(&reply.body);
    return 0;
}
