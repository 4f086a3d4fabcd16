/* The SQL that fills a view's columns from a table's. */
#ifndef SCHEMAS_VIEW_SELECT_H
#define SCHEMAS_VIEW_SELECT_H
#include "schemas/view/consolidation.h"
#include "schemas/view/engine.h"

/* Appends all that comes before FROM. */
void buf_add_select(struct buf *out, const struct engine *engine,
                    const struct consolidated *columns);
#endif
