/* Sorts any number of records by the bytes of their keys, within a bound on memory. What does not
 * fit goes to temporary files, compressed. Equal keys keep their order. One thread uses a sorter
 * at a time, and only free may follow a failure. */
#ifndef WAREHOUSE_LAKE_REWRITE_SORTER_H
#define WAREHOUSE_LAKE_REWRITE_SORTER_H
#include "base/error.h"
#include "base/view.h"

struct sorter;

/* Once `is_stopping` returns true, sorter_next may end before the last record. It may be NULL. */
struct sorter *sorter_new(size_t memory_bytes, bool (*is_stopping)(void));
void sorter_free(struct sorter *sorter);
/* Copies both. */
MUST_CHECK enum status sorter_add(struct sorter *sorter, struct view key, struct view value,
                                  struct error *err);
/* The next value in order, valid until the next call; or VIEW_NONE. None can be added afterwards.
 */
MUST_CHECK enum status sorter_next(struct sorter *sorter, struct view *value, struct error *err);
#endif
