/* The parts of a table's description that are alike in every warehouse. */
#ifndef WAREHOUSE_DESCRIBE_H
#define WAREHOUSE_DESCRIBE_H
#include "model/field.h"

#include <jansson.h>

/* A new array, with the name, type and `required` of each child, and the `fields` within it. */
json_t *describe_fields(const struct field *parent);

struct column_counts {
    size_t leaves, recovery_columns;
    bool is_near_limit; /* Of MAX_TABLE_LEAVES. */
};

/* `columns` is a table's root struct. */
struct column_counts count_columns(const struct field *columns);
/* Sets "leaf_columns", "leaf_column_limit" and "near_column_limit". */
void describe_leaves(json_t *report, const struct field *columns);
#endif
