/* A version's columns, and how they partition it.
 *
 * Delta partitions by whole columns, which the log holds in place of the files. A partition by day
 * is a date column that is marked as the day of another, by Firn or by a generation expression. */
#ifndef WAREHOUSE_DELTA_LAYOUT_H
#define WAREHOUSE_DELTA_LAYOUT_H
#include "model/partition.h"
#include "warehouse/delta/snapshot.h"

#define PROPERTY_LAST_COLUMN_ID "delta.columnMapping.maxColumnId"

struct delta_layout {
    const struct field *columns; /* The root struct. */
    bool is_mapped;
    struct partition_spec spec;
    /* One of each for a field of the spec. */
    const struct field **partitions;
    bool *is_generated; /* Then every writer keeps it true, though in its own time zone. */
};

bool delta_is_mapped(const struct snapshot *snapshot);
/* A new reference to the schema's JSON, or NULL. */
json_t *delta_schema_of(const struct snapshot *snapshot);

/* Fails if Firn cannot read such a table or, with `writes`, write to it. */
MUST_CHECK enum status delta_layout_read(struct arena *arena, const struct snapshot *snapshot,
                                         bool writes, struct delta_layout *out, struct error *err);
bool delta_specs_are_equal(const struct partition_spec *a, const struct partition_spec *b);
/* Whether a partition of one is a partition of the other. */
bool delta_layouts_split_alike(const struct delta_layout *a, const struct delta_layout *b);

/* For a new table: gives `*columns` what `spec` needs, and appends the partition columns' names. */
MUST_CHECK enum status delta_layout_plan(struct arena *arena, const struct partition_spec *spec,
                                         const struct field **columns, json_t *names,
                                         struct error *err);
/* Then marks the days among them in their schema. */
void delta_layout_mark_days(json_t *schema, const struct partition_spec *spec, const json_t *names);

/* An add's partitionValues, from one value for each field of the spec. */
json_t *delta_partition_to_json(const struct delta_layout *layout, const struct cell *values);
MUST_CHECK enum status delta_partition_parse(struct arena *arena, const struct delta_layout *layout,
                                             const json_t *add, struct cell **out,
                                             struct error *err);
/* Equal for equal values, however an engine has spelt them. */
struct view delta_partition_key(struct arena *arena, const struct delta_layout *layout,
                                const struct cell *values);
#endif
