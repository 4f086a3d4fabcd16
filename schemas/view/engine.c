#include "schemas/view/engine.h"

#include <ctype.h>
#include <strings.h>

enum { NUMERIC_WHOLE_DIGITS = 29, NUMERIC_SCALE = 9 };

static const struct engine engines[] = {
    {ENGINE_BIGQUERY, "bigquery", 76, '`', "IF", "ARRAY_CONCAT", "[]", .list_type = {"ARRAY<", ">"},
     .map_type = {"MAP<", ">"}, .struct_type = {"STRUCT<", ">"}},
    {ENGINE_DUCKDB, "duckdb", 38, '"', "IF", "LIST_CONCAT", "[]", .list_type = {"", "[]"},
     .map_type = {"MAP(", ")"}, .struct_type = {"STRUCT(", ")"}},
    {ENGINE_SNOWFLAKE, "snowflake", 38, '"', "IFF", "ARRAY_CAT", "[]", .list_type = {"ARRAY(", ")"},
     .map_type = {"MAP(", ")"}, .struct_type = {"OBJECT(", ")"}},
    {ENGINE_SPARK, "spark", 38, '`', "IF", "CONCAT", "ARRAY()", .list_type = {"ARRAY<", ">"},
     .map_type = {"MAP<", ">"}, .struct_type = {"STRUCT<", ">"}},
    {ENGINE_TRINO, "trino", 38, '"', "IF", "CONCAT", "ARRAY[]", .list_type = {"ARRAY(", ")"},
     .map_type = {"MAP(", ")"}, .struct_type = {"ROW(", ")"}},
};

const struct engine *engine_find(const char *name)
{
    for (size_t i = 0; i < ARRAY_LEN(engines); i++)
        if (!strcasecmp(name, engines[i].name))
            return &engines[i];
    return NULL;
}

/* Within the quotes, either a backslash escapes a quote and itself, or a quote is doubled. */
static void add_quoted(struct view text, char quote, bool has_backslashes, struct buf *out)
{
    buf_add_char(out, quote);
    for (size_t i = 0; i < text.len; i++) {
        char c = text.data[i];
        if (has_backslashes && (c == quote || c == '\\'))
            buf_add_char(out, '\\');
        else if (c == quote)
            buf_add_char(out, quote);
        buf_add_char(out, c);
    }
    buf_add_char(out, quote);
}

void engine_add_name(const struct engine *engine, struct view name, struct buf *out)
{
    add_quoted(name, engine->quote, engine->kind == ENGINE_BIGQUERY, out);
}

static bool is_plain_name(struct view name)
{
    for (size_t i = 0; i < name.len; i++) {
        unsigned char c = name.data[i];
        if (!islower(c) && c != '_' && !(i && isdigit(c)))
            return false;
    }
    return name.len;
}

void engine_add_object_name(const struct engine *engine, struct view name, struct buf *out)
{
    if (engine->kind == ENGINE_SNOWFLAKE && is_plain_name(name))
        buf_add_view(out, name);
    else
        engine_add_name(engine, name, out);
}

void engine_add_string(const struct engine *engine, struct view text, struct buf *out)
{
    add_quoted(text, '\'', engine->kind != ENGINE_DUCKDB && engine->kind != ENGINE_TRINO, out);
}

void engine_add_leaf_type(const struct engine *engine, const struct field *type, struct buf *out)
{
    static const char *const names[][ENGINE_COUNT] = {
        [TYPE_BOOLEAN] = {"BOOL", "BOOLEAN", "BOOLEAN", "BOOLEAN", "BOOLEAN"},
        [TYPE_INT32] = {"INT64", "INTEGER", "NUMBER(10, 0)", "INT", "INTEGER"},
        [TYPE_INT64] = {"INT64", "BIGINT", "NUMBER(19, 0)", "BIGINT", "BIGINT"},
        [TYPE_DOUBLE] = {"FLOAT64", "DOUBLE", "DOUBLE", "DOUBLE", "DOUBLE"},
        [TYPE_DATE] = {"DATE", "DATE", "DATE", "DATE", "DATE"},
        [TYPE_TIMESTAMP] = {"TIMESTAMP", "TIMESTAMPTZ", "TIMESTAMP_LTZ(6)", "TIMESTAMP",
                            "TIMESTAMP(6) WITH TIME ZONE"},
        [TYPE_STRING] = {"STRING", "VARCHAR", "VARCHAR", "STRING", "VARCHAR"},
        [TYPE_JSON] = {"JSON", "JSON", "VARCHAR", "STRING", "VARCHAR"},
        [TYPE_FLOAT] = {"FLOAT64", "FLOAT", "FLOAT", "FLOAT", "REAL"},
        [TYPE_TIME] = {"TIME", "TIME", "TIME(6)", "TIME", "TIME(6)"},
        [TYPE_LOCAL_TIMESTAMP] = {"DATETIME", "TIMESTAMP", "TIMESTAMP_NTZ(6)", "TIMESTAMP_NTZ",
                                  "TIMESTAMP(6)"},
        [TYPE_UUID] = {"BYTES", "UUID", "BINARY", "STRING", "UUID"},
        [TYPE_FIXED] = {"BYTES", "BLOB", "BINARY", "BINARY", "VARBINARY"},
        [TYPE_BINARY] = {"BYTES", "BLOB", "BINARY", "BINARY", "VARBINARY"},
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
