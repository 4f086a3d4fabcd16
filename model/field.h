/* The field tree: a table's columns, or the shape that a schema gives its data.
 *
 * Fields are immutable and live in arenas. A changed tree shares its unchanged branches with the
 * old one, so equal pointers mean equal branches, and any thread may read any tree it was given. */
#ifndef MODEL_FIELD_H
#define MODEL_FIELD_H
#include "base/arena.h"
#include "base/buf.h"

enum type {
    TYPE_BOOLEAN,
    TYPE_INT32,
    TYPE_INT64,
    TYPE_DOUBLE,
    TYPE_DECIMAL,
    TYPE_DATE,
    TYPE_TIMESTAMP,
    TYPE_STRING,
    TYPE_JSON,
    TYPE_STRUCT,
    TYPE_LIST, /* One child, named "element". */
    TYPE_MAP,  /* Two children, "key" and "value". */
    /* The remaining types occur only in columns that other engines made. */
    TYPE_FLOAT,
    TYPE_TIME,
    TYPE_LOCAL_TIMESTAMP,
    TYPE_UUID,
    TYPE_FIXED,
    TYPE_BINARY,
};

struct field {
    const char *name;
    const char *doc; /* Or NULL. */
    enum type type;
    bool required;
    int precision; /* Digits of a decimal, bytes of a fixed, bits of a narrower int32. */
    int scale;
    const struct field *const *children;
    size_t child_count;

    /* In a tree made from a schema: the JSON keys that can fill the field, in order of
     * preference. */
    const struct view *keys;
    size_t key_count;
    bool takes_other_keys; /* It is filled from the keys of its object that no sibling has. */
    bool holds_entries;    /* A list of keys and values that stands for a map. */
    bool is_addition;      /* Snowplow's loaders make no such field. */
    bool is_tentative;     /* Only some alternatives declare it, so a value need not fit. */
    /* The number by which a row's cells refer to the field. It is small, stable within the process,
     * and zero until assigned. */
    uint32_t handle;
    /* The field id in the table's data files. Zero until the field is committed. */
    int32_t id;
    const char *stored_name; /* Its name in data files, if that is not `name`; or NULL. */
    /* Other names that data files may use for it: a NULL-terminated list, or NULL. */
    const char *const *stored_aliases;
    bool is_unstored; /* Data files lack the field, as for a Delta partition column. */
};

/* The numeric types that a schema can give. TYPE_FLOAT is not one of them. */
static inline bool type_is_number(enum type type)
{
    return type == TYPE_INT32 || type == TYPE_INT64 || type == TYPE_DECIMAL || type == TYPE_DOUBLE;
}

static inline bool type_is_timestamp(enum type type)
{
    return type == TYPE_TIMESTAMP || type == TYPE_LOCAL_TIMESTAMP;
}

static inline bool field_is_leaf(const struct field *field)
{
    return field->type != TYPE_STRUCT && field->type != TYPE_LIST && field->type != TYPE_MAP;
}

/* The element of a list; any other field itself. */
static inline const struct field *field_without_list(const struct field *field)
{
    return field->type == TYPE_LIST ? field->children[0] : field;
}

static inline const char *field_stored_name(const struct field *field)
{
    return field->stored_name ? field->stored_name : field->name;
}

/* NULL if there is no such child. */
const struct field *field_child(const struct field *parent, const char *name);
/* Follows a dotted path through structs; NULL if it leads nowhere. */
const struct field *field_at(const struct field *root, struct view path);
size_t field_leaf_count(const struct field *field);
/* Appends the type without its children: "int64", "decimal(18,2)", "struct". */
void buf_add_type_name(struct buf *out, const struct field *field);
/* Appends the whole type: "list<struct<a: int64, b: string not null>>". */
void buf_add_type(struct buf *out, const struct field *field);

/* A copy of the one field, which shares its children, for the caller to change. */
struct field *field_clone(struct arena *arena, const struct field *field);
/* A copy that shares nothing. */
struct field *field_copy(struct arena *arena, const struct field *field);
/* Returns `parent` with `child` replacing the child of the same name, or else appended. */
const struct field *field_with_child(struct arena *arena, const struct field *parent,
                                     const struct field *child);
/* Returns `field` with a new handle for every field in it that lacks one. `*last` is the last
 * handle that was given out, and is updated. */
const struct field *field_with_handles(struct arena *arena, const struct field *field,
                                       uint32_t *last);

/* Puts a name or "[]" in front of `path`. Paths for messages, such as "items[].price", are built
 * from the innermost field outwards as a recursion returns. */
void path_prefix(char *path, size_t size, struct view step);

/* The first place where two trees cannot be merged. */
struct field_clash {
    char path[256]; /* As "items[].price"; empty at the root. */
    const struct field *had;
    const struct field *wanted;
};

/* A field that holds the values of both. New fields go at the end of their struct; a field is
 * required only if both require it. Returns `base` itself if it needs no change, and NULL, with
 * `clash` filled, if a type differs. Names, handles and ids are those of `base`. */
const struct field *field_merge(struct arena *arena, const struct field *base,
                                const struct field *other, struct field_clash *clash);
/* As "'items[].price' is string, but was int64". */
void buf_add_clash(struct buf *out, const struct field_clash *clash);
#endif
