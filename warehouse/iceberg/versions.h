/* The files of a table's versions in its own folder: metadata/v<N>.metadata.json, or gzipped,
 * metadata/v<N>.gz.metadata.json. */
#ifndef WAREHOUSE_ICEBERG_VERSIONS_H
#define WAREHOUSE_ICEBERG_VERSIONS_H
#include "base/vec.h"
#include "storage/store.h"

struct metadata_version {
    int64_t number;
    bool is_gzipped;
};

struct metadata_versions {
    VEC_MEMBERS(struct metadata_version);
};

struct version_key {
    char text[64];
};

struct version_key version_key(struct metadata_version version);
/* 0 unless `digits` is a version's number. */
int64_t version_number(struct view digits);

/* Looks for the version under both names, and corrects `is_gzipped`. */
MUST_CHECK enum status version_find(struct store *store, struct metadata_version *version,
                                    bool *found, struct error *err);
/* Its number is 0 if there is none. Fails if the folder holds a catalog's metadata. */
MUST_CHECK enum status version_list_newest(struct store *store, struct metadata_version *out,
                                           struct error *err);
/* The versions before the number `below` that may be deleted, oldest first: those that are an hour
 * old, or far behind `newest`. */
MUST_CHECK enum status version_list_stale(struct store *store, int64_t below,
                                          struct metadata_version newest,
                                          struct metadata_versions *out, struct error *err);
/* The same, but it need not list the folder, which may hold millions of manifests. Then it misses
 * any version that lies behind a gap. */
MUST_CHECK enum status version_find_stale(struct store *store, int64_t below,
                                          struct metadata_version newest,
                                          struct metadata_versions *out, struct error *err);
#endif
