/* An Avro schema, reduced to what encoding needs, and to the field ids that avro-c drops. */
#ifndef FORMATS_AVRO_TYPE_H
#define FORMATS_AVRO_TYPE_H
#include "base/arena.h"
#include "base/error.h"

enum avro_kind {
    AVRO_KIND_NULL,
    AVRO_KIND_BOOLEAN,
    AVRO_KIND_INTEGER,
    AVRO_KIND_REAL,
    AVRO_KIND_BYTES,
    AVRO_KIND_FIXED,
    AVRO_KIND_RECORD,
    AVRO_KIND_ARRAY,
    AVRO_KIND_UNION,
};

struct avro_type {
    enum avro_kind kind;
    size_t size;                   /* Of a real or a fixed, in bytes. */
    bool is_map;                   /* An array of that logical type. */
    const struct avro_type *parts; /* Its fields, its branches, or its one type of item. */
    size_t part_count;

    /* Of a record's field. */
    const char *name;
    int64_t id; /* Or -1. */
    bool defaults_to_zero;
};

MUST_CHECK enum status avro_type_parse(struct arena *arena, struct view schema,
                                       struct avro_type *out, struct error *err);
/* Whether the two types have the same binary encoding. */
bool avro_type_equal(const struct avro_type *a, const struct avro_type *b);
#endif
