#include "storage/store.h"

#include "base/alloc.h"

#include <stdlib.h>

struct view uri_scheme(const char *where)
{
    size_t len = strspn(where, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-.");
    return (struct view){where, view_starts(view_of(where + len), VIEW("://")) ? len : 0};
}

bool uri_is_s3(const char *where)
{
    struct view scheme = uri_scheme(where);
    return view_is(scheme, "s3") || view_is(scheme, "s3a") || view_is(scheme, "s3n");
}

const char *uri_local_path(const char *where)
{
    struct view path = view_of(where);
    if (view_skip(&path, VIEW("file://localhost")) || view_skip(&path, VIEW("file://")))
        return path.data[0] == '/' ? path.data : NULL;
    if (view_starts(path, VIEW("file:/")))
        return where + strlen("file:");
    return uri_scheme(where).len ? NULL : where;
}

struct view uri_comparable(const char *where)
{
    const char *path = uri_local_path(where);
    struct view uri = view_of(path ? path : where);
    return uri_is_s3(where) ? view_after(uri, uri_scheme(where).len) : uri;
}

enum status store_remove_checksum(struct store *store, const char *key, struct error *err)
{
    if (!uri_local_path(store->uri))
        return STATUS_OK;
    const char *slash = strrchr(key, '/'), *name = slash ? slash + 1 : key;
    char *checksum = xasprintf("%.*s.%s.crc", (int)(name - key), key, name);
    enum status status = store->ops->remove(store, checksum, err);
    free(checksum);
    return status;
}
