/* How the SQL of one engine differs from that of the others. */
#ifndef SCHEMAS_VIEW_ENGINE_H
#define SCHEMAS_VIEW_ENGINE_H
#include "model/field.h"

enum engine_kind { ENGINE_BIGQUERY, ENGINE_DUCKDB, ENGINE_SPARK, ENGINE_COUNT };

struct engine {
    enum engine_kind kind;
    const char *name;
    int max_precision;
    const char *concat; /* The function that joins lists. */
    const char *empty_list;
};

/* NULL if there is none of that name. */
const struct engine *engine_find(const char *name);
/* Appends a quoted identifier. The name may hold any character. */
void engine_add_name(const struct engine *engine, struct view name, struct buf *out);
void engine_add_leaf_type(const struct engine *engine, const struct field *type, struct buf *out);
#endif
