/* The columns of a view, each with the table's columns that feed it. Fields of one name share a
 * place, at any depth, if one type holds the values of all. Otherwise they are kept apart. */
#ifndef SCHEMAS_VIEW_CONSOLIDATION_H
#define SCHEMAS_VIEW_CONSOLIDATION_H
#include "model/field.h"

/* A field of the table, whose values go to one of the view. */
struct feed {
    const struct field *field;
    const struct feed *parent; /* NULL for a column. */
    /* In a legacy column of entities, which do not say their version: that version. Or NULL. */
    const char *version;
    struct feed *next;
};

/* A field of the view. */
struct consolidated {
    struct field type;  /* Without children. Its name is unique among its siblings. */
    const char *origin; /* The name that it would have had, but for a clash. */
    struct feed *feeds; /* From the main column, the legacy ones, then the recovery ones. */
    struct consolidated *children, *next;
};

/* The first column of the view of a root struct, in `arena`. Decimals are widened to at most
 * `max_precision` digits. */
const struct consolidated *consolidate(struct arena *arena, const struct field *columns,
                                       int max_precision);
#endif
