/* A version of a table's metadata. It stays the JSON that was read, so that whatever Firn does not
 * know is carried forward. A version is never changed: the next one shares its unchanged parts.
 * Snapshots are folded (folded.h): their ids and times are at hand, and the rest needs `unfold`. */
#ifndef WAREHOUSE_ICEBERG_METADATA_H
#define WAREHOUSE_ICEBERG_METADATA_H
#include "base/error.h"
#include "base/json_members.h"
#include "base/map.h"
#include "base/vec.h"

#define SNAPSHOT_NONE INT64_C(-1)
#define PROPERTY_METADATA_CODEC "write.metadata.compression-codec"

struct snapshots {
    VEC_MEMBERS(const json_t *);
};

/* Fails if the format version is not supported, or a required member is not valid. */
MUST_CHECK enum status metadata_check(const json_t *metadata, struct error *err);

/* These borrow from `metadata`, and give NULL for what it lacks. */
json_t *metadata_properties(const json_t *metadata);
json_t *metadata_schema(const json_t *metadata);
json_t *metadata_partition_spec(const json_t *metadata);
json_t *metadata_sort_order(const json_t *metadata);
json_t *metadata_snapshot(const json_t *metadata, int64_t id);
json_t *metadata_current_snapshot(const json_t *metadata);
struct map metadata_snapshots_by_id(const json_t *metadata); /* The keys are int64_t. */
/* Oldest first; some catalogs keep them in no order. The caller releases the vector. */
struct snapshots metadata_snapshots_in_order(const json_t *metadata);
json_t *metadata_parent(const json_t *metadata, const json_t *snapshot);
/* `as_of` is a time or a snapshot's id. Fails with STATUS_USAGE. */
MUST_CHECK enum status metadata_snapshot_as_of(const json_t *metadata, const char *as_of,
                                               const json_t **out, struct error *err);

/* Whether the table has had this snapshot: it is there, or it has expired and its child is. */
bool metadata_knows_snapshot(const json_t *metadata, int64_t id);

/* What the table's properties say of the files that hold its versions. */
bool metadata_is_gzipped(const json_t *metadata);
bool metadata_deletes_old_versions(const json_t *metadata); /* Once they have left the log. */
int64_t metadata_log_length(const json_t *metadata);
/* Whether the log of earlier versions has a file of this name, in any folder. */
bool metadata_has_logged(const json_t *metadata, const char *name);

bool property_is_on(const json_t *properties, const char *key, bool otherwise);

static inline int64_t snapshot_sequence(const json_t *snapshot)
{
    return member_number(snapshot, "sequence-number", 0);
}

/* Of a snapshot or an entry of a log, in microseconds; 0 for NULL. */
int64_t metadata_time(const json_t *stamped);

/* A table with no rows, which still needs a partition spec and a sort order. Takes over the JSON
 * arguments. */
json_t *metadata_new(json_t *location, json_t *schema_fields, int64_t last_column_id,
                     json_t *properties);

/* The start of the version after `base`, for the functions below to change. */
json_t *metadata_next(const json_t *base);
/* The array or object `key` of `next`, unshared so that it can be changed, and made if absent. */
json_t *metadata_edit_array(json_t *next, const char *key);
json_t *metadata_edit_object(json_t *next, const char *key);
/* Makes a schema with these fields the current one. Takes over `fields`. */
void metadata_add_schema(json_t *next, json_t *fields, int64_t last_column_id);
/* Drops the schemas that nothing can need. */
void metadata_prune_schemas(json_t *next);
/* Makes the partition spec, or the sort order, with these fields the default. Takes them over. */
void metadata_set_partition_spec(json_t *next, json_t *fields);
void metadata_set_sort_order(json_t *next, json_t *fields);
/* Adds `base` to the log of earlier versions. Takes over `path`, which is that of its file. */
void metadata_log_base(json_t *next, const json_t *base, json_t *path);
/* Makes `snapshot` the head of `branch`, which is NULL for main. */
void metadata_add_snapshot(json_t *next, const char *branch, json_t *snapshot);
#endif
