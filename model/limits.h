/* What a table can hold. The limits are BigQuery's. The limit on leaves applies to lake tables too,
 * so that a table can move between warehouses. */
#ifndef MODEL_LIMITS_H
#define MODEL_LIMITS_H

enum { MAX_NAME_LENGTH = 300, MAX_STRUCT_DEPTH = 15, MAX_TABLE_LEAVES = 10000 };
/* From this many leaf columns on, a table is near its limit, and Firn warns of that. */
enum { MANY_TABLE_LEAVES = 8000 };

/* No name may start with one of these. In lower case, for an array's initialiser. */
#define RESERVED_PREFIXES                                                                          \
    "_table_", "_file_", "_partition", "_row_timestamp", "__root__", "_colidentifier",             \
        "_change_sequence_number", "_change_type", "_change_timestamp"
#endif
