/* Questions about a table's columns that every warehouse asks alike. */
#ifndef WAREHOUSE_COLUMNS_H
#define WAREHOUSE_COLUMNS_H
#include "base/error.h"
#include "model/field.h"

/* A copy of a struct or a list, for field_with_child to give some of its children back. */
const struct field *without_children(struct arena *arena, const struct field *field);
/* A root struct with the columns that `names` has, with commas between; all, if it is NULL. */
MUST_CHECK enum status columns_select(struct arena *arena, const struct field *all,
                                      const char *names, const struct field **out,
                                      struct error *err);
/* Fails if a column is required that is not among `ours`, since events have no value for it. */
MUST_CHECK enum status columns_check_fillable(const struct field *columns, const struct field *ours,
                                              struct error *err);
#endif
