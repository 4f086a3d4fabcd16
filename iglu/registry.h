/* One place that holds schemas. */
#ifndef IGLU_REGISTRY_H
#define IGLU_REGISTRY_H
#include "base/buf.h"
#include "base/error.h"
#include "iglu/versions.h"

/* More versions of one schema than this are taken for a registry that answers to anything. */
enum { REGISTRY_MAX_VERSIONS = 2000 };

struct registry {
    const struct registry_ops *ops;
    char *label; /* Its path or URL, safe to print. */
};

enum schema_presence {
    SCHEMA_ABSENT,
    SCHEMA_FOUND,
    SCHEMA_DENIED, /* Object stores also say this of what they lack, to those who may not list. */
};

/* Methods are thread-safe except close, and neither cache nor retry. */
struct registry_ops {
    /* Fills `text`, which is empty. Absence and denial are STATUS_OK, with the registry's answer in
     * `err`. A schema that is too large is STATUS_BAD_EVENT. */
    enum status (*fetch)(struct registry *registry, const struct schema_key *key, struct buf *text,
                         enum schema_presence *presence, struct error *err);
    /* Adds the versions of `key`'s schema from its model on. Without `*listed`, the registry
     * could not tell, and may have others. */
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
