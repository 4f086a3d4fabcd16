#include "schemas/view/engine.h"

#include <strings.h>

enum { NUMERIC_WHOLE_DIGITS = 29, NUMERIC_SCALE = 9 };

static const struct engine engines[] = {
    {ENGINE_BIGQUERY, "bigquery", 76, "ARRAY_CONCAT", "[]"},
    {ENGINE_DUCKDB, "duckdb", 38, "LIST_CONCAT", "[]"},
    {ENGINE_SPARK, "spark", 38, "CONCAT", "ARRAY()"},
};

const struct engine *engine_find(const char *name)
{
    for (size_t i = 0; i < ARRAY_LEN(engines); i++)
        if (!strcasecmp(name, engines[i].name))
            return &engines[i];
    return NULL;
}

void engine_add_name(const struct engine *engine, struct view name, struct buf *out)
{
    char quote = engine->kind == ENGINE_DUCKDB ? '"' : '`';
    buf_add_char(out, quote);
    for (size_t i = 0; i < name.len; i++) {
        char c = name.data[i];
        if (engine->kind == ENGINE_BIGQUERY && (c == quote || c == '\\'))
            buf_add_char(out, '\\');
        else if (c == quote)
            buf_add_char(out, quote);
        buf_add_char(out, c);
    }
    buf_add_char(out, quote);
}

void engine_add_leaf_type(const struct engine *engine, const struct field *type, struct buf *out)
{
    static const char *const names[][ENGINE_COUNT] = {
        [TYPE_BOOLEAN] = {"BOOL", "BOOLEAN", "BOOLEAN"},
        [TYPE_INT32] = {"INT64", "INTEGER", "INT"},
        [TYPE_INT64] = {"INT64", "BIGINT", "BIGINT"},
        [TYPE_DOUBLE] = {"FLOAT64", "DOUBLE", "DOUBLE"},
        [TYPE_DATE] = {"DATE", "DATE", "DATE"},
        [TYPE_TIMESTAMP] = {"TIMESTAMP", "TIMESTAMPTZ", "TIMESTAMP"},
        [TYPE_STRING] = {"STRING", "VARCHAR", "STRING"},
        [TYPE_JSON] = {"JSON", "JSON", "STRING"},
        [TYPE_FLOAT] = {"FLOAT64", "FLOAT", "FLOAT"},
        [TYPE_TIME] = {"TIME", "TIME", "TIME"},
        [TYPE_LOCAL_TIMESTAMP] = {"DATETIME", "TIMESTAMP", "TIMESTAMP_NTZ"},
        [TYPE_UUID] = {"BYTES", "UUID", "STRING"},
        [TYPE_FIXED] = {"BYTES", "BLOB", "BINARY"},
        [TYPE_BINARY] = {"BYTES", "BLOB", "BINARY"},
    };
    if (type->type != TYPE_DECIMAL)
        buf_add_string(out, names[type->type][engine->kind]);
    else if (engine->kind != ENGINE_BIGQUERY)
        buf_printf(out, "DECIMAL(%d, %d)", type->precision, type->scale);
    else if (type->scale > NUMERIC_SCALE || type->precision - type->scale > NUMERIC_WHOLE_DIGITS)
        buf_add_string(out, "BIGNUMERIC");
    else
        buf_add_string(out, "NUMERIC");
}
