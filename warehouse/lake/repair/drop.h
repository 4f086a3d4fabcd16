/* Dropping recovery and legacy columns without losing a value.
 *
 * 1. A column is dropped from the very version whose files were all found to have no value in it.
 * 2. Files that were written with the column cannot be committed (staged_check_columns) or
 *    restored after that. */
#ifndef WAREHOUSE_LAKE_REPAIR_DROP_H
#define WAREHOUSE_LAKE_REPAIR_DROP_H
#include "warehouse/lake/live_file.h"
#include "warehouse/lake/staged.h"

struct warehouse;
struct repair_request;
struct row_result;

/* The `drop_empty` of `struct repair_ops`. */
enum status lake_drop_empty(struct warehouse *warehouse, const struct repair_request *request,
                            struct row_result *out, struct error *err);

/* Fails if the files of `then` may have values in a recovery or legacy column that the table has
 * lost since. Nobody could read those values. */
MUST_CHECK enum status check_columns_restorable(const struct live_files *then,
                                                const struct live_files *now, struct error *err);
#endif
