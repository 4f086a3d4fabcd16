/* The interface to one Iglu registry: a folder or an HTTP server. */
#ifndef IGLU_REGISTRY_H
#define IGLU_REGISTRY_H
#include "base/buf.h"
#include "base/error.h"
#include "iglu/versions.h"

/* If a schema seems to have more versions than this, the registry is assumed to answer every
 * request with success. */
enum { REGISTRY_MAX_VERSIONS = 2000 };

struct registry {
    const struct registry_ops *ops;
    char *label; /* Its path or URL, safe to print. */
};

enum schema_presence {
    SCHEMA_ABSENT,
    SCHEMA_FOUND,
    /* Object stores also deny a missing key to a caller that may not list the bucket. */
    SCHEMA_DENIED,
};

/* Methods are thread-safe except close, and neither cache nor retry. */
struct registry_ops {
    /* Fills `text`, which is empty. Absence and denial are STATUS_OK, with the registry's answer in
     * `err`. A schema that is too large is STATUS_BAD_EVENT. */
    enum status (*fetch)(struct registry *registry, const struct schema_key *key, struct buf *text,
                         enum schema_presence *presence, struct error *err);
    /* Adds the versions of `key`'s schema, from its model on. If `*listed` is false, the registry
     * cannot list, and may have versions that were not added. */
    enum status (*list)(struct registry *registry, const struct schema_key *key,
                        struct versions *versions, bool *listed, struct error *err);
    void (*close)(struct registry *registry); /* Frees `registry` too. */
};

/* Both fail with STATUS_USAGE. `apikey` may be VIEW_NONE. */
MUST_CHECK enum status folder_registry_open(const char *path, struct registry **out,
                                            struct error *err);
MUST_CHECK enum status http_registry_open(const char *url, struct view apikey, int connections,
                                          struct registry **out, struct error *err);
#endif
