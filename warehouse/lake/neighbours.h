/* Other tables in or around a table's folder. Two tables must never keep files in one folder,
 * because a vacuum of either takes the other's files for orphans. */
#ifndef WAREHOUSE_LAKE_NEIGHBOURS_H
#define WAREHOUSE_LAKE_NEIGHBOURS_H
#include "storage/store.h"

/* The format whose metadata lies at `key`, if a table starts there; or NULL. */
const char *table_format_at(const char *key);
/* Whether a table of either format starts in `folder`, which is "" or ends with a slash. */
MUST_CHECK enum status folder_holds_table(struct store *store, const char *folder, bool *found,
                                          struct error *err);
/* STATUS_SETUP if the store's root is a folder in which an enclosing table keeps its own files,
 * such as that table's data/ or one of its partitions. */
MUST_CHECK enum status check_not_enclosed(const struct store *store, struct retry_policy retry,
                                          struct error *err);
#endif
