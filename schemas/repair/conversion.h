/* How the values of one column become values of another, and why a value may have to stay. A
 * conversion is a tree that follows the two columns' fields, which are matched by name. It is only
 * a description: a lake table applies it to rows, and BigQuery turns it into SQL. */
#ifndef SCHEMAS_REPAIR_CONVERSION_H
#define SCHEMAS_REPAIR_CONVERSION_H
#include "base/vec.h"
#include "model/field.h"

enum conversion_method {
    CONVERT_COPY,
    CONVERT_LEAF, /* To another type. It can fail for a value. */
    CONVERT_STRUCT,
    CONVERT_LIST,    /* Also for a map, which has the two children of its keys and values. */
    CONVERT_VERSION, /* Fills an entity's _schema_version with a constant. */
    CONVERT_NOTHING, /* Only a null fits. */
};

/* What a leaf of the source holds. A lake table stores JSON as strings, so only a schema tells. */
enum leaf_content {
    HOLDS_PLAIN,
    HOLDS_JSON,
    HOLDS_MIXED, /* As in a legacy column: a string as it is, and any other value as JSON text. */
    /* The schema was overwritten, so the strings are either all plain or all JSON text. */
    HOLDS_UNKNOWN,
};

/* The texts of the reasons for which values stay. A reason is an index here, and 0 is none. */
struct reasons {
    VEC_MEMBERS(const char *);
};

struct conversion {
    enum conversion_method method;
    const struct field *from, *to; /* As the table declares them. One of the two may be NULL. */
    const struct field *type;      /* The schema's type for `to`, which can be narrower. */
    enum leaf_content content;
    const char *version; /* For CONVERT_VERSION. */

    size_t if_null;   /* The reason for a value that is absent. */
    size_t if_misfit; /* The reason for a value that cannot be converted without loss. */
    /* The reason for a value that only --cast may convert. If the source is JSON, it applies only
     * to values of another JSON type than the target's. */
    size_t if_cast;

    /* A struct has one for each field of either side. Those with a `to` are in its order. */
    struct conversion *children;
    size_t child_count;
    uint32_t from_handle, to_handle; /* For the warehouse to set. */
};

/* The fields that describe one place in the two columns. */
struct conversion_ends {
    const struct field *from, *to;   /* The table's. */
    const struct field *from_schema; /* NULL if the source's schema is not known. */
    const struct field *type, *own;  /* As `merged` and `own` in `struct fit`. */
};

struct conversion_rules {
    bool casts;
    bool is_entity;      /* Both columns are lists of entities. */
    bool is_from_legacy; /* The source is a legacy column. */
    bool is_to_legacy;   /* The target is a legacy column. */
    bool stores_json;    /* The table has a type for JSON. */
    const char *version; /* For the target's _schema_version. */
    struct arena *arena;
    struct reasons *reasons; /* Gets the new reasons. */
};

struct conversion conversion_make(const struct conversion_rules *rules,
                                  struct conversion_ends columns);

/* Returns the new reason. `text` must outlive the list. */
size_t reasons_add(struct reasons *reasons, const char *text);

#endif
