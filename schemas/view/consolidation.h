/* Works out the columns of a view, and which of the table's columns feed each. At any depth, fields
 * with the same name become one field of the view if one type can hold the values of all. Otherwise
 * they stay separate fields. */
#ifndef SCHEMAS_VIEW_CONSOLIDATION_H
#define SCHEMAS_VIEW_CONSOLIDATION_H
#include "model/field.h"

/* A field of the table, whose values go to one of the view. */
struct feed {
    const struct field *field;
    const struct feed *parent; /* NULL for a column. */
    /* Entities in a legacy column have no _schema_version. For them, this is the version from the
     * column's name. Otherwise NULL. */
    const char *version;
    struct feed *next;
};

/* A field of the view. */
struct consolidated {
    struct field type;  /* Without children. Its name is unique among its siblings. */
    const char *origin; /* Its name before any renaming to avoid a clash. */
    struct feed *feeds; /* From the main column, the legacy ones, then the recovery ones. */
    struct consolidated *children, *next;
};

/* Builds the view of the root struct `columns` in `arena`, and returns its first column. Decimals
 * are widened to at most `max_precision` digits. */
const struct consolidated *consolidate(struct arena *arena, const struct field *columns,
                                       int max_precision);
#endif
