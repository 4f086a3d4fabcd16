/* The part of `firn describe` that says what maintenance a table needs. */
#ifndef LOADER_CLI_TABLE_HEALTH_H
#define LOADER_CLI_TABLE_HEALTH_H
#include "warehouse/warehouse.h"

/* Adds "health" to the description. */
MUST_CHECK enum status table_health_add(struct warehouse *table, json_t *description,
                                        struct error *err);
/* Prints nothing for NULL. */
void table_health_print(const json_t *health);
#endif
