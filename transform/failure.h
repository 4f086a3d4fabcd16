/* Why an event cannot be loaded. */
#ifndef TRANSFORM_FAILURE_H
#define TRANSFORM_FAILURE_H
#include "base/error.h"
#include "base/json_lexer.h"

enum failure_kind {
    FAILURE_FIELD_COUNT,
    FAILURE_FIELD,      /* One of the enriched fields is unreadable. */
    FAILURE_UNREADABLE, /* The event as a whole is unreadable. */
    FAILURE_SCHEMA,     /* A schema is missing or unusable, or the data does not fit it. */
    FAILURE_REFUSED,    /* The table has no room for it. */
    FAILURE_TOO_LARGE,
};

struct failure {
    enum failure_kind kind;
    /* Holds none of the event's values and no position, so that failures can be grouped by it. It
     * also describes the faults that stop the loader. */
    struct error cause;
    size_t field_count;     /* For FAILURE_FIELD_COUNT. */
    int field;              /* For FAILURE_FIELD. */
    struct view schema;     /* For FAILURE_SCHEMA, and FAILURE_REFUSED for lack of a column. */
    bool schema_is_missing; /* For FAILURE_SCHEMA. */
    const char *problem_at; /* Where the event's JSON breaks, or NULL. */
};

/* As fail(), for an event. */
#define fail_event(failure, its_kind, ...)                                                         \
    ((failure)->kind = (its_kind), fail(&(failure)->cause, STATUS_BAD_EVENT, __VA_ARGS__))
#define fail_field(failure, its_field, ...)                                                        \
    ((failure)->field = (its_field), fail_event(failure, FAILURE_FIELD, __VA_ARGS__))
#endif
