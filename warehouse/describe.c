#include "warehouse/describe.h"

#include "model/limits.h"
#include "schemas/types/layout.h"

json_t *describe_fields(const struct field *parent)
{
    json_t *fields = json_array();
    struct buf type = BUF_INIT;
    for (size_t i = 0; i < parent->child_count; i++) {
        const struct field *field = parent->children[i];
        type.len = 0;
        buf_add_type_name(&type, field);
        json_array_append_new(
            fields, json_pack("{s:s, s:s, s:b, s:s*, s:o*}", "name", field->name, "type",
                              buf_string(&type), "required", field->required, "doc", field->doc,
                              "fields", field_is_leaf(field) ? NULL : describe_fields(field)));
    }
    buf_release(&type);
    return fields;
}

struct column_counts count_columns(const struct field *columns)
{
    struct column_counts counts = {.leaves = field_leaf_count(columns)};
    for (size_t i = 0; i < columns->child_count; i++)
        counts.recovery_columns += is_recovery_column(columns->children[i]->name);
    counts.is_near_limit = counts.leaves >= MANY_TABLE_LEAVES;
    return counts;
}

void describe_leaves(json_t *report, const struct field *columns)
{
    struct column_counts counts = count_columns(columns);
    json_object_update_new(report,
                           json_pack("{sI si sb}", "leaf_columns", (json_int_t)counts.leaves,
                                     "leaf_column_limit", MAX_TABLE_LEAVES, "near_column_limit",
                                     counts.is_near_limit));
}
