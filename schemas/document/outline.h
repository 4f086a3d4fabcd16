/* The part of a JSON Schema that decides its type in a table. Outlines are immutable, share their
 * branches, and point into the document that they were read from. */
#ifndef SCHEMAS_DOCUMENT_OUTLINE_H
#define SCHEMAS_DOCUMENT_OUTLINE_H
#include "base/json_doc.h"
#include "base/number.h"

enum {
    ADMITS_NULL = 1 << 0,
    ADMITS_BOOLEAN = 1 << 1,
    ADMITS_INTEGER = 1 << 2,
    ADMITS_NUMBER = 1 << 3,
    ADMITS_STRING = 1 << 4,
    ADMITS_ARRAY = 1 << 5,
    ADMITS_OBJECT = 1 << 6,
    ADMITS_ANYTHING = 2 * ADMITS_OBJECT - 1,
};

enum { TYPE_NAME_COUNT = 7 };
/* In the order of those bits. */
extern const char *const type_names[TYPE_NAME_COUNT];

enum string_format { FORMAT_UNSTATED, FORMAT_DATE, FORMAT_DATE_TIME, FORMAT_OTHER };

/* What additionalProperties says. */
enum extras { EXTRAS_UNSTATED, EXTRAS_ALLOWED, EXTRAS_FORBIDDEN, EXTRAS_TYPED };

/* A key that `properties` or `required` names. */
struct property {
    struct view key;
    const struct outline *outline; /* NULL if only `required` names the key, or it is a boolean. */
    bool required;
};

/* All zeros admits anything. A keyword that is not stated is NULL. */
struct outline {
    bool typed;
    unsigned types; /* ADMITS_... */
    struct view description;
    const struct node *const *constants; /* Of `enum`, in the order of constant_compare. */
    size_t constant_count;
    const struct outline *const *alternatives; /* Of oneOf, and then of anyOf. */
    size_t alternative_count;

    enum string_format format;
    const struct number *minimum, *maximum, *multiple_of;
    bool fractional; /* Whether multipleOf is fractional, or was before folding. */
    const struct outline *items;

    const struct property *properties; /* In the order of their keys. */
    size_t property_count;
    enum extras extras;
    const struct outline *extra; /* For EXTRAS_TYPED. */
};

/* Folding can multiply a schema's size, so all work on outlines shares one memory budget. Once the
 * budget is spent, every recursion ends early, and the results must be discarded. */
struct workspace {
    struct arena arena;
    size_t spent;
};

enum { WORKSPACE_BYTES = 64 << 20 };

#define workspace_new(work, type, count) ((type *)workspace_take(work, sizeof(type) * (count)))

static inline void *workspace_take(struct workspace *work, size_t size)
{
    work->spent += size;
    return arena_zeroed(&work->arena, size);
}

static inline bool workspace_exhausted(const struct workspace *work)
{
    return work->spent > WORKSPACE_BYTES;
}

enum tuples { TUPLES_FOLDED, TUPLES_IGNORED };

/* A malformed keyword is STATUS_BAD_EVENT, with its line and column. */
MUST_CHECK enum status outline_read(struct workspace *work, const struct doc *doc,
                                    enum tuples tuples, const struct outline **out,
                                    struct error *err);
/* Returns the ADMITS_ bit for a type's name, or 0 for an unknown name. */
unsigned type_named(const struct node *name);
/* `name` is VIEW_NONE if no format is stated. */
enum string_format string_format_named(struct view name);
/* The value of a number's node. */
struct number constant_number(const struct node *constant);
/* The ADMITS_ bit of a value. A number is an integer if it is whole, however it is written. */
unsigned constant_type(const struct node *constant);
/* Numbers are equal by their value; arrays and objects, by their text. */
int constant_compare(const struct node *a, const struct node *b);

/* The lesser of two bounds if `sign` is -1, and the greater if it is 1. Either may be NULL. */
static inline const struct number *extreme_bound(const struct number *a, const struct number *b,
                                                 int sign)
{
    return !a || (b && number_compare(b, a) == sign) ? b : a;
}
#endif
