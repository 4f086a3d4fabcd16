/* How the SQL of one engine differs from that of the others. */
#ifndef SCHEMAS_VIEW_ENGINE_H
#define SCHEMAS_VIEW_ENGINE_H
#include "model/field.h"

enum engine_kind {
    ENGINE_BIGQUERY,
    ENGINE_DUCKDB,
    ENGINE_SNOWFLAKE,
    ENGINE_SPARK,
    ENGINE_TRINO,
    ENGINE_COUNT
};

#define ENGINE_NAMES "bigquery, duckdb, snowflake, spark or trino"

/* What stands around the parts of a nested type. */
struct brackets {
    const char *open, *close;
};

struct engine {
    enum engine_kind kind;
    const char *name;
    int max_precision;
    char quote;         /* Of identifiers. */
    const char *choose; /* The function of a condition and two values. */
    const char *concat; /* The function that joins two lists. */
    const char *empty_list;
    struct brackets list_type, map_type, struct_type;
};

/* NULL if there is none of that name. */
const struct engine *engine_find(const char *name);
/* Appends a quoted identifier. The name may hold any character. */
void engine_add_name(const struct engine *engine, struct view name, struct buf *out);
/* The same for the name of a table or a column, which Snowflake stores in upper case. */
void engine_add_object_name(const struct engine *engine, struct view name, struct buf *out);
/* Appends a string literal. */
void engine_add_string(const struct engine *engine, struct view text, struct buf *out);
void engine_add_leaf_type(const struct engine *engine, const struct field *type, struct buf *out);
#endif
