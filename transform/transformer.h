/* One event's bytes to one row, or to one failed event. Each thread has its own transformer. */
#ifndef TRANSFORM_TRANSFORMER_H
#define TRANSFORM_TRANSFORMER_H
#include "model/row.h"
#include "schemas/types/planner.h"
#include "schemas/validation/validator.h"
#include "transform/event.h"

struct transform_rules {
    const char *schema;                /* Of JSON events that have no envelope, or NULL. */
    const char *id_field, *time_field; /* Or NULL. */
    enum validation validation;
    bool exit_on_missing_schema;
    size_t max_event_bytes;
    /* For a replay, an event fails if Firn would have to make up its id or its collector_tstamp, or
     * if it lacks the field that places it in time. That is 0 for none. */
    bool needs_own_id, needs_own_time;
    int placing_field;
    /* It also fails if there are such fields, the rest of its unique key, and it has none of them.
     */
    const int *naming_fields;
    size_t naming_count;
};

static inline bool lacks_naming_fields(const struct transform_rules *rules,
                                       const struct view *fields)
{
    for (size_t i = 0; i < rules->naming_count; i++)
        if (fields[rules->naming_fields[i]].data)
            return false;
    return rules->naming_count;
}

/* Told of the keys in a loaded event that no field takes. `schema` is "event" for its envelope. */
typedef void drop_listener(void *context, struct view schema, size_t count, struct view example);

/* What became of an event. It points into the event and the transformer, until its next call. */
struct outcome {
    struct row row;             /* On STATUS_OK. */
    int64_t collector_time;     /* Then too; 0 if the table does not keep it as a time. */
    struct view failed_event;   /* On STATUS_BAD_EVENT. */
    const char *cause;          /* Then too; the same for events that fail alike. */
    struct view missing_schema; /* Then too, if the cause is that no registry has it. */
    struct view mark;           /* If it was a failed event of Firn's: where it first came from. */
    bool repaired;              /* It had invalid UTF-8 or lone surrogates. */
    struct lacks lacks;
};

struct transformer;

/* Borrows its arguments. The planner's columns come from plain_complete. Without a planner, it can
 * only glance. */
struct transformer *transformer_new(struct planner *planner, const struct transform_rules *rules,
                                    drop_listener *on_drop, void *context);
void transformer_free(struct transformer *transformer); /* Accepts NULL. */
/* Before each run of events: sets their load_tstamp. */
void transformer_begin(struct transformer *transformer, int64_t load_time);
/* Any status but those two stops the loader, with nothing made of the event. */
MUST_CHECK enum status transformer_run(struct transformer *transformer, const struct event *event,
                                       struct outcome *out, struct error *err);

/* The text of at least the first `count` enriched fields, for much less than a run costs; or NULL
 * if the event is unreadable. Nothing is made up, and little is checked. Valid as an outcome is. */
const struct view *transformer_peek(struct transformer *transformer, const struct event *event,
                                    size_t count);

/* Why the table refused a row. */
struct row_rejection {
    const char *cause;
    struct view detail;      /* Goes into the failed event, but not into `outcome.cause`. */
    size_t size, size_limit; /* Not 0 for a size violation. */
};

/* Makes a failed event of one that transformer_run has made a row of. */
void transformer_refuse(struct transformer *transformer, const struct event *event,
                        const struct row_rejection *rejection, struct outcome *out);
#endif
