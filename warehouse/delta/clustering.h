/* Liquid clustering, recorded as Spark records it. */
#ifndef WAREHOUSE_DELTA_CLUSTERING_H
#define WAREHOUSE_DELTA_CLUSTERING_H
#include "warehouse/delta/layout.h"

/* None if the table is not clustered. */
struct partition_spec delta_clustering_read(struct arena *arena, const struct snapshot *snapshot,
                                            const struct field *columns);
/* STATUS_USAGE if Delta cannot cluster such a table by `keys`. */
MUST_CHECK enum status delta_clustering_check(const struct partition_spec *keys,
                                              const struct delta_layout *layout,
                                              const json_t *properties, struct error *err);
/* Appends the action that sets the keys, and makes `*protocol` one that allows it. */
void delta_clustering_set(const struct partition_spec *keys, const struct field *columns,
                          json_t **protocol, json_t *actions);

/* A new array of the keys' dotted paths. */
json_t *delta_clustering_names(const struct partition_spec *keys);
/* Marks an add as clustered together with the others of its commit. */
void delta_clustering_tag(json_t *add, const struct partition_spec *keys, int64_t commit_id);
/* Whether an add is clustered by `keys`, or by an implementation whose files must be left alone. */
bool delta_is_clustered(const json_t *add, const struct partition_spec *keys);
#endif
