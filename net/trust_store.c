#include "net/trust_store.h"

#include "base/alloc.h"

#include <openssl/ssl.h>
#include <pthread.h>
#include <sys/stat.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* Guards the next two. */
static X509_STORE *store;
static struct stat parsed; /* The file that the store was made from. */

static bool is_parsed(const struct stat *file)
{
    return store && file->st_ino == parsed.st_ino && file->st_size == parsed.st_size &&
           file->st_mtim.tv_sec == parsed.st_mtim.tv_sec &&
           file->st_mtim.tv_nsec == parsed.st_mtim.tv_nsec;
}

static bool parse(const char *file, const char *folder, const struct stat *about)
{
    X509_STORE *fresh = xcheck(X509_STORE_new());
    if (!X509_STORE_load_locations(fresh, file, folder)) {
        X509_STORE_free(fresh);
        return false;
    }
    /* As in libcurl, a listed certificate is trusted even if it is not a root. */
    X509_STORE_set_flags(fresh, X509_V_FLAG_TRUSTED_FIRST | X509_V_FLAG_PARTIAL_CHAIN);
    X509_STORE_free(store);
    store = fresh;
    parsed = *about;
    return true;
}

static CURLcode use_store(CURL *curl, void *tls, void *context)
{
    (void)curl, (void)context;
    pthread_mutex_lock(&lock);
    SSL_CTX_set1_cert_store(tls, store);
    pthread_mutex_unlock(&lock);
    return CURLE_OK;
}

void trust_store_lend(CURL *curl, const char *file)
{
    char *own_file = NULL, *folder = NULL;
    curl_easy_getinfo(curl, CURLINFO_CAINFO, &own_file);
    curl_easy_getinfo(curl, CURLINFO_CAPATH, &folder);
    file = file ? file : own_file;
    struct stat about;
    if (!file || stat(file, &about) != 0)
        return;
    pthread_mutex_lock(&lock);
    bool is_ready = is_parsed(&about) || parse(file, folder, &about);
    pthread_mutex_unlock(&lock);
    if (is_ready && curl_easy_setopt(curl, CURLOPT_SSL_CTX_FUNCTION, use_store) == CURLE_OK)
        curl_easy_setopt(curl, CURLOPT_CAINFO, NULL);
}
