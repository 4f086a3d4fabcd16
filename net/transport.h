/* The one place that decides how Firn connects: which proxy it uses, which certificates it trusts,
 * and when it gives up on a silent server. HTTP and gRPC both connect through libcurl, so
 * HTTPS_PROXY and NO_PROXY govern both. CURL_CA_BUNDLE, or else SSL_CERT_FILE, names the
 * certificates to trust. Only net/ includes this header. */
#ifndef NET_TRANSPORT_H
#define NET_TRANSPORT_H
#include "base/error.h"

#include <curl/curl.h>

/* One use of a libcurl handle. It must not move while libcurl works. */
struct transport {
    int64_t began_at, last_heard_at; /* On the monotonic clock. */
    curl_off_t moved;                /* The bytes sent and received so far. */
    char cause[CURL_ERROR_SIZE];
};

CURL *transport_handle_new(void); /* Never returns NULL. */
/* The file of certificates that the user has named, or NULL. */
const char *transport_certificates(void);
/* Sets the options that every connection shares. */
void transport_prepare(struct transport *transport, CURL *curl, const char *url);
/* Describes a failure of libcurl, and classes it as STATUS_RETRY or STATUS_SETUP. */
enum status transport_fail(const struct transport *transport, CURLcode result, struct error *err);
#endif
