/* The trusted certificates, parsed once for all connections. libcurl parses them for each handle,
 * and a system's 140 take 30 ms, which is longer than most requests. Thread-safe. */
#ifndef NET_TRUST_STORE_H
#define NET_TRUST_STORE_H
#include <curl/curl.h>

/* Has the handle trust what it would by itself: `file`, or libcurl's own if that is NULL, and
 * libcurl's folder. The file is read again whenever it has changed. If it cannot be read, the
 * handle is left as it is, so that libcurl says why. */
void trust_store_lend(CURL *curl, const char *file);
#endif
