/* Single values as the log spells them, in partition values and statistics. */
#ifndef WAREHOUSE_DELTA_VALUES_H
#define WAREHOUSE_DELTA_VALUES_H
#include "model/row.h"

/* False if `text` is no value of the leaf. A time without an offset is in UTC. */
MUST_CHECK bool delta_value_parse(struct arena *arena, const struct field *leaf, struct view text,
                                  struct cell *out);
/* As a partition value: a null cell adds nothing. */
void buf_add_delta_value(struct buf *out, const struct field *leaf, const struct cell *cell);
#endif
