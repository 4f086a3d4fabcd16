#include "net/transport.h"

#include "base/alloc.h"
#include "base/environment.h"
#include "base/stop.h"

static void start_library(void)
{
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        xcheck(NULL);
}

CURL *transport_handle_new(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    return xcheck(curl_easy_init());
}

/* libcurl calls this at least once a second, and ends the transfer unless it returns 0. */
static int check_stop(void *context, curl_off_t to_receive, curl_off_t received, curl_off_t to_send,
                      curl_off_t sent)
{
    (void)to_receive, (void)to_send;
    struct transport *transport = context;
    if (received + sent != transport->moved)
        transport->last_heard_at = clock_monotonic();
    transport->moved = received + sent;
    return stop_abandons_request(transport->began_at, transport->last_heard_at);
}

/* The curl program reads these variables, but the library does not. */
const char *transport_certificates(void)
{
    const char *file = environment_get("CURL_CA_BUNDLE");
    return file ? file : environment_get("SSL_CERT_FILE");
}

void transport_prepare(struct transport *transport, CURL *curl, const char *url)
{
    int64_t now = clock_monotonic();
    *transport = (struct transport){.began_at = now, .last_heard_at = now};
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, transport->cause);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, check_stop);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, transport);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);

    const char *certificates = transport_certificates();
    if (certificates) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, certificates);
        curl_easy_setopt(curl, CURLOPT_PROXY_CAINFO, certificates);
    }
}

enum status transport_fail(const struct transport *transport, CURLcode result, struct error *err)
{
    error_set(err, "%s", transport->cause[0] ? transport->cause : curl_easy_strerror(result));
    switch (result) {
    case CURLE_ABORTED_BY_CALLBACK:
        return fail(err, STATUS_RETRY, "stopped by a signal while the server did not answer");
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_URL_MALFORMAT:
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
        return STATUS_SETUP;
    default:
        return STATUS_RETRY;
    }
}
