/* Partition specs: which columns split a table, and through which of Iceberg's transforms. */
#ifndef MODEL_PARTITION_H
#define MODEL_PARTITION_H
#include "base/error.h"
#include "model/row.h"

#define DEFAULT_PARTITIONING "day(load_tstamp)"

enum transform {
    TRANSFORM_IDENTITY,
    TRANSFORM_YEAR,
    TRANSFORM_MONTH,
    TRANSFORM_DAY,
    TRANSFORM_HOUR,
    TRANSFORM_BUCKET,
    TRANSFORM_TRUNCATE,
    TRANSFORM_VOID, /* Always null: what other engines leave of a dropped partition field. */
};

struct partition_field {
    const char *source; /* A dotted path to a leaf outside any list. */
    enum transform transform;
    int32_t argument; /* The number of buckets, or the width to truncate to. */
};

struct partition_spec {
    const struct partition_field *fields;
    size_t count;
};

/* Iceberg's name for it: "day", "bucket". */
const char *transform_name(enum transform transform);
/* Also takes plurals, such as "days", in any case. */
MUST_CHECK bool transform_parse(struct view name, enum transform *out);

static inline bool transform_takes_argument(enum transform transform)
{
    return transform == TRANSFORM_BUCKET || transform == TRANSFORM_TRUNCATE;
}

/* Whether the source is among `columns` and suits the transform. Fails with STATUS_USAGE. */
MUST_CHECK enum status partition_field_check(const struct partition_field *field,
                                             const struct field *columns, struct error *err);
/* Reads "day(collector_tstamp),bucket(16,user_id),event_name", or "none", and checks it against
 * the table's columns. Fails with STATUS_USAGE. */
MUST_CHECK enum status partition_spec_parse(struct arena *arena, const char *text,
                                            const struct field *columns, struct partition_spec *out,
                                            struct error *err);
/* As partition_spec_parse, for the value of a command-line option. An error names the option.
 * Leaves `out` unchanged if `text` is NULL. */
MUST_CHECK enum status partition_option_parse(struct arena *arena, const char *option,
                                              const char *text, const struct field *columns,
                                              struct partition_spec *out, struct error *err);
/* In the form that partition_spec_parse reads. */
void buf_add_partition_spec(struct buf *out, const struct partition_spec *spec);
void buf_add_partition_field(struct buf *out, const struct partition_field *field);

/* The type of the values that partition_apply gives. */
enum type partition_type(const struct partition_field *field, const struct field *source);
/* Transforms a value of `source`, which may be a null cell. The result may point into `value`'s
 * bytes or into `scratch`. */
struct cell partition_apply(const struct partition_field *field, const struct field *source,
                            const struct cell *value, struct arena *scratch);
#endif
