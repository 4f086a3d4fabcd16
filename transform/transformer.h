/* One event's bytes to one row, or to one failed event. Each thread has its own transformer. */
#ifndef TRANSFORM_TRANSFORMER_H
#define TRANSFORM_TRANSFORMER_H
#include "model/row.h"
#include "schemas/types/planner.h"
#include "schemas/validation/validator.h"
#include "transform/event.h"
#include "transform/failure.h"

struct transform_rules {
    const char *schema;                /* Of JSON events that have no envelope, or NULL. */
    const char *id_field, *time_field; /* Or NULL. */
    /* Or NULL. With it, `schema` is for the events that have no value there, and may be empty. */
    const char *schema_field;
    enum validation validation;
    bool exit_on_missing_schema;
    bool assumes_utc;          /* For a date-time in the data that has no offset. */
    bool adjusts_plain_fields; /* But for those that a replay's key or time column needs. */
    bool bypasses_cache;       /* Casts each entity anew, so that tests can compare the results. */
    size_t max_event_bytes;
    /* For replays. With `needs_own_id` or `needs_own_time`, an event fails if Firn would have to
     * generate its id or its collector_tstamp. `placing_field` is the number of the replay's time
     * column, or 0 for none. An event that lacks that field fails. */
    bool needs_own_id, needs_own_time;
    int placing_field;
    /* The fields of the replay's unique key other than the time column. If there are any, an event
     * that has none of them fails. */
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

/* Called for the keys of a loaded event that no field holds. `schema` is "event" for keys of the
 * envelope. */
typedef void drop_listener(void *context, struct view schema, size_t count, struct view example);

/* What became of an event. It points into the event and the transformer, until its next call. */
struct outcome {
    struct row row;             /* On STATUS_OK. */
    int64_t collector_time;     /* On STATUS_OK. 0 if the table's column is not a timestamp. */
    struct view failed_event;   /* On STATUS_BAD_EVENT. */
    const char *cause;          /* On STATUS_BAD_EVENT. The same text for events that fail alike. */
    struct view missing_schema; /* On STATUS_BAD_EVENT, if no registry has the schema. */
    struct view mark; /* For a reloaded failed event of Firn's: where it first came from. */
    bool repaired;    /* It had invalid UTF-8 or lone surrogates. */
    struct lacks lacks;
    const struct adjustment *adjustments; /* On STATUS_OK. */
    size_t adjustment_count;
    const struct use *uses; /* On STATUS_OK. The self-describing event comes before the entities. */
    size_t use_count;
    enum failure_kind failure_kind; /* On STATUS_BAD_EVENT. */
    struct view schema;             /* On STATUS_BAD_EVENT, if one schema is the cause. */
};

struct transformer;

/* Borrows its arguments. The planner's columns come from plain_complete. If `planner` is NULL, only
 * transformer_peek may be used. */
struct transformer *transformer_new(struct planner *planner, const struct transform_rules *rules,
                                    drop_listener *on_drop, void *context);
void transformer_free(struct transformer *transformer); /* Accepts NULL. */
/* Sets the load_tstamp of the events that follow. */
void transformer_begin(struct transformer *transformer, int64_t load_time);
/* Returns STATUS_OK for a row, and STATUS_BAD_EVENT for a failed event. Any other status stops the
 * loader, and the event has produced neither. */
MUST_CHECK enum status transformer_run(struct transformer *transformer, const struct event *event,
                                       struct outcome *out, struct error *err);

/* Returns the text of at least the first `count` enriched fields, or NULL if the event is
 * unreadable. This is much cheaper than transformer_run: it checks little, and makes up no
 * time. Its only default id is that of a failed event's mark, and not in a replay.
 * The result is valid until the transformer's next call. */
const struct view *transformer_peek(struct transformer *transformer, const struct event *event,
                                    size_t count);

/* Why the table refused a row. */
struct row_rejection {
    const char *cause;
    struct view detail;      /* Goes into the failed event, but not into `outcome.cause`. */
    size_t size, size_limit; /* Not 0 for a size violation. */
};

/* Makes a failed event for an event whose row, from transformer_run, the table has rejected. */
void transformer_refuse(struct transformer *transformer, const struct event *event,
                        const struct row_rejection *rejection, struct outcome *out);
#endif
