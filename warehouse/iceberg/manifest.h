/* Manifests: the Avro files that list data or delete files, with their partitions and statistics.
 */
#ifndef WAREHOUSE_ICEBERG_MANIFEST_H
#define WAREHOUSE_ICEBERG_MANIFEST_H
#include "warehouse/iceberg/partitioning.h"

enum entry_status { ENTRY_EXISTING, ENTRY_ADDED, ENTRY_DELETED };
enum content { CONTENT_DATA, CONTENT_POSITIONS, CONTENT_VALUES };

#define SEQUENCE_NONE INT64_C(-1)

struct manifest_entry {
    enum entry_status status;
    int64_t snapshot_id;
    /* Of the file's rows, which decides what deletes them, and of the file itself. A new file has
     * none: it inherits them, so its manifest serves every attempt at a commit. */
    int64_t sequence, file_sequence;
    json_t *file; /* Its "data_file", with the names of the Iceberg specification. */
    const struct cell *partition;

    /* Set by reading. */
    enum content content;
    const char *path;
    const json_t *manifest; /* As the manifest list has it. */
    const struct partitioning *partitioning;
};

/* `entry` lasts for the call. A failure ends the reading. */
typedef enum status entry_visitor(void *context, const struct manifest_entry *entry,
                                  struct error *err);

/* The Avro schema of entries, for the caller to free. */
char *manifest_schema(const struct partitioning *partitioning);
/* Visits the live entries, with what they inherit from `manifest` filled in. */
MUST_CHECK enum status manifest_read(struct view file, const json_t *manifest,
                                     const struct partitioning *partitioning, entry_visitor *visit,
                                     void *context, struct error *err);
#endif
