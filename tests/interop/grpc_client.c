/* Drives Firn's gRPC client for test_grpc.py. Usage: grpc_client URL KEEPALIVE_MILLIS
 * It reads commands, and answers each with one line:
 *
 *     open CALL METHOD MILLIS
 *     send CALL TEXT TIMES       The message is TEXT, that many times
 *     last CALL TEXT TIMES
 *     await CALL - MILLIS        Prints CODE, LENGTH, the body's start in base64, and MESSAGE
 *     free CALL - 0 */
#include "base/base64.h"
#include "base/clock.h"
#include "net/grpc.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_CALLS = 16, SHOWN_BYTES = 600 };

static void print_reply(struct grpc_call *call, int64_t deadline)
{
    struct grpc_reply reply = {0};
    struct buf start = BUF_INIT;
    grpc_await(call, deadline, &reply);
    buf_add_base64(&start, view_head(buf_view(&reply.body), SHOWN_BYTES));
    printf("%d\t%zu\t%s\t%s", reply.code, reply.body.len, buf_string(&start), reply.message);
    buf_release(&start);
    buf_release(&reply.body);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return EXIT_FAILURE;
    signal(SIGPIPE, SIG_IGN);
    struct grpc_timeouts timeouts = {MICROS_PER_MINUTE,
                                     strtol(argv[2], NULL, 10) * MICROS_PER_MILLI};
    struct grpc_channel *channel = grpc_channel_new(argv[1], timeouts);
    struct grpc_call *calls[MAX_CALLS] = {0};
    for (char verb[16], index[16], text[256], count[16];
         scanf("%15s %15s %255s %15s", verb, index, text, count) == 4;) {
        struct grpc_call **call = &calls[strtoul(index, NULL, 10) % MAX_CALLS];
        int64_t number = strtol(count, NULL, 10);
        int64_t deadline = clock_monotonic() + number * MICROS_PER_MILLI;
        if (!strcmp(verb, "open")) {
            grpc_call_free(*call);
            *call =
                grpc_call_new(channel, text, &(struct grpc_header){"x-test", "a b"}, 1, deadline);
        } else if (!strcmp(verb, "await")) {
            print_reply(*call, deadline);
        } else if (!strcmp(verb, "free")) {
            grpc_call_free(*call);
            *call = NULL;
        } else {
            struct buf message = BUF_INIT;
            while (number--)
                buf_add_string(&message, text);
            grpc_send(*call, &message, !strcmp(verb, "last"));
        }
        putchar('\n');
        fflush(stdout);
    }
    for (size_t i = 0; i < MAX_CALLS; i++)
        grpc_call_free(calls[i]);
    grpc_channel_free(channel);
    return EXIT_SUCCESS;
}
