/* An Apache Iceberg table of format version 2. */
#ifndef WAREHOUSE_ICEBERG_ICEBERG_H
#define WAREHOUSE_ICEBERG_ICEBERG_H
#include "storage/store.h"
#include "warehouse/warehouse.h"

/* Takes over `store`, even when it fails. It is NULL for a table in a catalog. */
MUST_CHECK enum status iceberg_open(struct store *store, const struct table_options *options,
                                    struct warehouse **out, struct error *err);
#endif
