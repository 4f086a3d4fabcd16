/* An event of any form, taken apart into the text of its enriched fields. */
#ifndef TRANSFORM_ENVELOPE_H
#define TRANSFORM_ENVELOPE_H
#include "transform/atomic.h"
#include "transform/failure.h"
#include "transform/values.h"

enum form {
    FORM_TSV,
    FORM_ENRICHED_JSON,
    FORM_FLATTENED, /* The three JSON fields are empty until flattened_cast fills them. */
    FORM_SELF_DESCRIBING,
    FORM_FAILED_EVENT, /* Only `schema` and `data` are set. */
};

struct envelope {
    enum form form;
    /* VIEW_NONE for null. The three JSON fields and `data` lie in the indexed text. */
    struct view fields[ATOMIC_COUNT];
    struct field_set filled; /* For FORM_TSV only: the fields that are not null. */
    /* Self-describing JSON has these in place of unstruct_event. */
    struct view schema, data;
    struct view kept; /* A flattened row's `undeclared_keys`, as an array with items; or none. */
    struct drops drops;
    size_t lone_surrogates;
};

/* `fixed_schema` is the value of --schema, or VIEW_NONE. With it, a JSON object is the event's data
 * alone. */
MUST_CHECK enum status envelope_read(struct envelope *out, const struct text_index *index,
                                     struct view fixed_schema, struct arena *scratch,
                                     struct failure *failure);

static inline bool is_like_schema_column(struct view name)
{
    return view_starts(name, VIEW("contexts_")) || view_starts(name, VIEW("unstruct_event_"));
}

/* The value at a dotted path through the objects of well-formed `json`, or VIEW_NONE. */
struct view json_at(const struct text_index *index, struct view json, const char *path,
                    struct arena *scratch);
/* A string's value, or a number or boolean as written. VIEW_NONE for anything else. */
struct view json_scalar(const struct text_index *index, struct view json, struct arena *scratch);
#endif
