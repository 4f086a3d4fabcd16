/* The methods of struct warehouse and struct lake_target that have files of their own. */
#ifndef WAREHOUSE_LAKE_METHODS_H
#define WAREHOUSE_LAKE_METHODS_H
#include "warehouse/lake/lake.h"

/* As a target's `evolve`. `*committed` lasts as long as any transaction that is open now. */
enum status lake_evolve(struct lake *lake, const struct field *wanted,
                        const struct field **committed, struct error *err);
enum status lake_activity(struct warehouse *warehouse, struct table_activity *out,
                          struct error *err);
enum status lake_describe(struct warehouse *warehouse, json_t **out, struct error *err);
enum status lake_history(struct warehouse *warehouse, json_t **out, struct error *err);
#endif
