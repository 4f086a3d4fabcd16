/* The column that a schema version's data belongs in, going by the registries alone. It depends
 * on no table, and on no other event. */
#ifndef SCHEMAS_TYPES_PLACEMENT_H
#define SCHEMAS_TYPES_PLACEMENT_H
#include "iglu/resolver.h"
#include "model/dialect.h"

#define SCHEMA_VERSION_FIELD "_schema_version"

enum role {
    ROLE_EVENT,  /* In unstruct_event: the column has the schema's type. */
    ROLE_ENTITY, /* In contexts: the column is a list of it. */
};

struct criteria {
    const struct criterion *items;
    size_t count;
};

struct column_rules {
    bool legacy_mode;
    struct criteria legacy_columns;
    struct criteria skip_schemas;
    bool respect_nullability;
};

enum placement_kind {
    PLACEMENT_MAIN,
    PLACEMENT_LEGACY,
    PLACEMENT_RECOVERY,
    PLACEMENT_SKIPPED, /* By skipSchemas, without a look-up. */
    PLACEMENT_ABSENT,  /* From every registry. */
};

/* The fields are whole columns, named and nullable; within them, `required` is as the schemas have
 * it. An entity's struct begins with SCHEMA_VERSION_FIELD, which has no keys, except in a legacy
 * column. An event whose schema can hold nothing has NULL for a field. */
struct placement {
    enum placement_kind kind;
    /* Where the data goes: `own`, merged onto the earlier versions that share the column. */
    const struct field *column;
    const struct field *own; /* What this version alone defines, under the same name. */
    /* The version's recovery column, which also serves if `column` does not fit a table. */
    const struct field *recovery;
    /* How Snowplow's programs begin the name of that column; their own hash follows. */
    const char *foreign_recovery_prefix;
    bool refuses_null; /* As the data of an event, although its column is nullable. */

    /* For PLACEMENT_RECOVERY: the first field that broke, and the version that gave its type. */
    struct field_clash clash;
    struct version clashes_with;

    struct view schema; /* The version's own text. */
    bool superseded;
    struct version superseded_by; /* The end of the chain, which a registry has. */
    /* Changes whenever the text of a schema that was consulted does. */
    uint64_t fingerprint;
};

/* Remembers what the versions of a schema have in common. Thread-safe. Borrows `resolver`. */
struct families *families_new(struct resolver *resolver);
void families_free(struct families *families); /* Accepts NULL. */

/* Thread-safe. `out` points into `arena` and `families`. With PLACEMENT_ABSENT the status is
 * STATUS_OK, and `err` has each registry's answer. An unusable schema is STATUS_BAD_EVENT; an
 * unusable earlier version is passed over, like a missing one. */
MUST_CHECK enum status placement_find(struct families *families, const struct column_rules *rules,
                                      const struct schema_key *key, enum role role,
                                      struct arena *arena, struct placement *out,
                                      struct error *err);
/* Makes the fields those that data is cast to for a table of this dialect. */
void placement_adapt(struct placement *placement, const struct dialect *dialect,
                     struct arena *arena);
/* For PLACEMENT_RECOVERY, as "'a' is string, but was int64 in 1-0-0". */
void buf_add_breakage(struct buf *out, const struct placement *placement);
/* For PLACEMENT_RECOVERY: one sentence with the ways out, a new model or a superseding version. */
void buf_add_ways_out(struct buf *out, const struct schema_key *key);
#endif
