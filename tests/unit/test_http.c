#include "base/calendar.h"
#include "net/http.h"
#include "tests/unit/unit.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <unistd.h>

TEST(urls_are_shown_without_secrets)
{
    static const char *const cases[][2] = {
        {"http://host:80/api", "http://host:80/api"},
        {"https://ann:secret@host/api?token=secret#secret", "https://host/api"},
        {"https://ann:se/cr@et@host", "https://host"},
        {"https://ann:se?cret@host", "https://..."},
        {"ann:secret@host", "host"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct buf shown = BUF_INIT;
        buf_add_public_url(&shown, cases[i][0]);
        CHECK_BUF(&shown, cases[i][1]);
    }
}

TEST(a_server_that_never_answers_meets_the_deadline)
{
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    CHECK(!bind(listener, (struct sockaddr *)&address, size) && !listen(listener, 1) &&
              !getsockname(listener, (struct sockaddr *)&address, &size),
          "a socket on loopback");
    char url[64];
    snprintf(url, sizeof url, "http://127.0.0.1:%d/", ntohs(address.sin_port));

    struct http_client *client = http_client_new(1);
    struct http_request request = {.url = url, .timeout_micros = 50 * MICROS_PER_MILLI};
    struct http_response response = {0};
    struct error err = ERROR_INIT;
    assert_int_equal(http_get(client, &request, &response, &err), STATUS_RETRY);
    CHECK(strcasestr(err.text, "time"), "%s", err.text);
    http_client_free(client);
    close(listener);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(urls_are_shown_without_secrets),
        cmocka_unit_test(a_server_that_never_answers_meets_the_deadline),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
