/* The 131 fields of an enriched event, in the order of its TSV form. */
#ifndef TRANSFORM_ATOMIC_H
#define TRANSFORM_ATOMIC_H
#include "model/field.h"

#define LOAD_TSTAMP "load_tstamp"

/* The fields that the code refers to. */
enum {
    ATOMIC_COLLECTOR_TSTAMP = 3,
    ATOMIC_EVENT = 5,
    ATOMIC_EVENT_ID = 6,
    ATOMIC_V_COLLECTOR = 10,
    ATOMIC_V_ETL = 11,
    ATOMIC_CONTEXTS = 52,
    ATOMIC_UNSTRUCT_EVENT = 58,
    ATOMIC_DERIVED_CONTEXTS = 122,
    ATOMIC_EVENT_VENDOR = 125,
    ATOMIC_EVENT_NAME = 126,
    ATOMIC_EVENT_VERSION = 128,
    ATOMIC_COUNT = 131,
};

struct atomic {
    const char *name;
    /* TYPE_JSON for contexts, unstruct_event and derived_contexts, which are not columns. */
    enum type type;
    bool required;
    /* The most characters that the schemas of failed events allow. Loading has no such limit. */
    size_t max_length;
};

extern const struct atomic atomic_fields[ATOMIC_COUNT];

/* The field's number, or -1. */
int atomic_find(struct view name);
/* The column that a new table has for a plain field. */
struct field atomic_column(const struct atomic *atomic);
/* The root struct of a new table: the plain fields, then LOAD_TSTAMP. */
const struct field *atomic_columns(struct arena *arena);
#endif
